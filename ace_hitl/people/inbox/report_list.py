"""The reports, newest first, and which of them the person has yet to open."""

import time

from ace_hitl.model.sessions import LEVELS, Report
from ace_hitl.people.inbox.cursor import Cursor
from ace_hitl.people.shared.watcher import REPORTS_PAGE, Reports, ReportsWanted

_TOAST_S = 8
_ALARMING = ("warning", "error")
_FILTERS = (None, *reversed(LEVELS))


class ReportList(Cursor[Report]):
    """`new` has the unread ones of any level. The store is yet to be told of those in `unsaved`."""

    def __init__(self) -> None:
        super().__init__()
        self._known: set[str] | None = None
        self._opened: set[str] = set()
        self._toast: Report | None = None
        self._toast_until = 0.0
        self.new: dict[str, Report] = {}
        self.unsaved: set[str] = set()
        self.wanted, self._listed = ReportsWanted(), ReportsWanted()
        self.has_older = False
        self.trouble: str | None = None

    def take(self, reports: Reports) -> None:
        known, selected, every = self._known, self.selected, (*reports.latest, *reports.listed)
        self.new = {each.id: each for each in every if each.is_new and each.id not in self._opened}
        for report in reports.latest:
            is_alarm = report.level in _ALARMING and report.id in self.new
            # A warning does not push an error off the screen.
            is_worst = _rank(report) >= _rank(self.toast or report)
            if known is not None and report.id not in known and is_alarm and is_worst:
                self._toast, self._toast_until = report, time.monotonic() + _TOAST_S
        self._known = {report.id for report in every}.union(known or ())
        is_refiltered = reports.wanted.level != self._listed.level
        self._listed, self.has_older = reports.wanted, reports.has_older
        rows = {report.id: report for report in reports.listed}
        if selected and not is_refiltered:  # An old error that has just been read keeps its row.
            rows.setdefault(selected.id, selected)
        self.set_rows(sorted(rows.values(), key=lambda report: report.created_at)[::-1])

    @property
    def toast(self) -> Report | None:
        is_due = self._toast and self._toast.id in self.new
        return self._toast if is_due and time.monotonic() < self._toast_until else None

    @property
    def worst_new(self) -> str | None:
        return max(self.new.values(), key=_rank).level if self.new else None

    def mark_read(self, reports: list[Report]) -> None:
        ids = {report.id for report in reports if not report.read} - self._opened
        self._opened |= ids
        self.unsaved |= ids
        self.new = {key: report for key, report in self.new.items() if key not in ids}

    @property
    def to_mark_at_once(self) -> list[Report]:
        """An error is not swept away with the rest, among which it may not have been seen."""
        new = [row for row in self.rows if row.id in self.new]
        return [row for row in new if self._listed.level or row.level != "error"]

    def move_to_new(self) -> None:
        """Errors come first."""
        others = [row for row in self.rows if row.id in self.new and row.id != self.selected_id]
        wanted = {row.id for row in others if row.level == "error"} or {row.id for row in others}
        self.move_to_next(lambda report: report.id in wanted)

    def filter_further(self) -> None:
        after = _FILTERS.index(self.wanted.level) + 1
        self.wanted = ReportsWanted(level=_FILTERS[after % len(_FILTERS)])

    def page_on(self) -> None:
        """Once the selection has reached the last of a page."""
        if self.has_older and self.wanted == self._listed and self.index >= self.wanted.limit - 1:
            self.wanted = self.wanted._replace(limit=self.wanted.limit + REPORTS_PAGE)


def _rank(report: Report) -> int:
    return LEVELS.index(report.level) if report.level in LEVELS else 0
