"""Which events are listed, in what order, and which is selected.

The selection is an id, and only the person moves it. Whatever happens to the selected event, it
keeps its row, so no other event can slide under the cursor.
"""

import time
from collections.abc import Callable, Iterable
from datetime import datetime
from typing import NamedTuple

from ace_hitl.model.choices import labels_of
from ace_hitl.model.describe import place
from ace_hitl.model.values import PRIORITIES, Event, Summary
from ace_hitl.people.inbox.cursor import Cursor

_RANKS = {name: -rank for rank, name in enumerate(PRIORITIES)}
_PRESSING = ("high", "urgent")
_RECEIPT_S = 30


def needs_person(row: Summary) -> bool:
    return (row.open and not row.for_others) or "escalated" in row.marks


class Filters(NamedTuple):
    search: str = ""
    settled: bool = False
    waiting: bool = False
    pressing: bool = False
    place: str | None = None

    @property
    def narrowing(self) -> bool:
        return bool(self.search.strip() or self.waiting or self.pressing or self.place)


class Counts(NamedTuple):
    open: int = 0
    waiting: int = 0
    escalated: int = 0
    for_others: int = 0


class EventList(Cursor[Summary]):
    def __init__(self, has_draft: Callable[[str], bool]):
        super().__init__()
        self._has_draft = has_draft
        self._all: dict[str, Summary] = {}
        self._sorted: list[Summary] = []
        self._words: dict[str, str] = {}
        self._gone: set[str] = set()
        self._receipts: dict[str, float] = {}
        # Those that came, or got another priority, and have not been selected since.
        self._unopened: dict[str, None] = {}
        self.filters, self.counts = Filters(), Counts()

    def find(self, event_id: str) -> Summary | None:
        """Even one that a filter hides."""
        return None if event_id in self._gone else self._all.get(event_id)

    def note_arrivals(self, changed: Iterable[Summary]) -> None:
        """Before they are taken."""
        for row in changed:
            if not (was := self.find(row.id)) or was.priority != row.priority:
                self._unopened[row.id] = None

    def note_opened(self) -> None:
        self._unopened.pop(self.selected_id or "", None)

    def _arrivals(self) -> list[Summary]:
        rows = [row for row in map(self.find, self._unopened) if row and row.open]
        self._unopened = {row.id: None for row in rows}
        return [row for row in rows if not row.for_others]

    @property
    def urgent(self) -> list[Summary]:
        """Those that have come and not been opened, even if a filter hides them."""
        return [row for row in self._arrivals() if row.priority == "urgent"]

    def move_on(self) -> bool:
        """To a question that has come in above the selection, or else to the next."""
        arrived = {row.id for row in self._arrivals()}
        above = next((row for row in self.rows[: self.index] if row.id in arrived), None)
        if above and self.selected and needs_person(self.selected):
            return self.select(above.id)
        return self.move_to_next(needs_person)

    def take(self, changed: Iterable[Summary], gone: Iterable[str] = ()) -> None:
        selected = self.selected
        for row in changed:
            was = self._all.get(row.id)
            if selected and row.id == selected.id and was and (was.open or needs_person(was)):
                self._receipts[row.id] = time.monotonic()
            self._all[row.id] = row
            self._words.pop(row.id, None)
            self._gone.discard(row.id)
        for event_id in gone:
            if event_id in self._all:
                self._all[event_id] = self._all[event_id]._replace(open=False, waiting=False)
                self._gone.add(event_id)
        self._sorted = sorted(self._all.values(), key=_urgency)
        live = [row for row in self._sorted if row.id not in self._gone]
        self.counts = Counts(
            sum([row.open and not row.for_others for row in live]),
            sum([row.waiting and not row.for_others for row in live if row.open]),
            sum(["escalated" in row.marks for row in live]),
            sum([row.open and row.for_others for row in live]),
        )
        self._arrange(keep_selected=True)

    def learn(self, event: Event) -> None:
        """An event that was read by itself is ahead of the listing."""
        row = self._all.get(event.id)
        if not row or event.open:
            return
        escalated = bool(event.effect and event.effect.needs_person)
        if row.open or escalated != ("escalated" in row.marks):
            settled = row._replace(
                open=False,
                status=event.status,
                outcome=event.outcome,
                marks=("escalated",) if escalated else (),
                lapses_at=event.lapses_at,
                settled_at=event.settled_at,
                expired=event.expired,
                chosen=labels_of(event.selected, event.choices),
            )
            self.take([settled])

    def outcome(self, row: Summary) -> str:
        if row.id in self._gone and not row.outcome:
            return "gone"
        return row.ran_out or (row.outcome != "continue" and row.outcome) or row.status

    def filter(self, filters: Filters) -> None:
        if filters.settled != self.filters.settled:
            self._receipts.clear()
        self.filters = filters
        self._arrange(keep_selected=False)

    def clear_receipts(self) -> None:
        self._receipts.clear()
        self._arrange(keep_selected=False)

    def expire_receipts(self) -> None:
        """What was settled while selected keeps its row for a while, to be looked back at."""
        before, selected = time.monotonic() - _RECEIPT_S, self.selected_id
        kept = {name: at for name, at in self._receipts.items() if at > before or name == selected}
        if len(kept) < len(self._receipts):
            self._receipts = kept
            self._arrange(keep_selected=True)

    def _arrange(self, keep_selected: bool) -> None:
        kept = self.selected_id if keep_selected else None
        rows = [row for row in self._sorted if row.id == kept or self._is_listed(row)]
        if self.filters.narrowing:
            words = self.filters.search.casefold().split()
            rows = [row for row in rows if row.id == kept or self._matches(row, words)]
        if self.filters.settled:
            rows = self._history_last(rows)
        self.set_rows(rows, by_person=not keep_selected)

    def _is_listed(self, row: Summary) -> bool:
        if row.id in self._gone:
            return self._has_draft(row.id)
        return self.filters.settled or self._is_current(row)

    def _is_current(self, row: Summary) -> bool:
        is_live = row.open or needs_person(row)
        return is_live or row.id in self._receipts or self._has_draft(row.id)

    def _history_last(self, rows: list[Summary]) -> list[Summary]:
        history = [row for row in rows if not self._is_current(row)]
        history.sort(key=lambda row: row.dated_at, reverse=True)
        return [row for row in rows if self._is_current(row)] + history

    def _matches(self, row: Summary, words: list[str]) -> bool:
        filters = self.filters
        if (
            (filters.waiting and not row.waiting)
            or (filters.pressing and row.priority not in _PRESSING)
            or (filters.place and place(row) != filters.place)
        ):
            return False
        if words and row.id not in self._words:
            folder = (row.worktree or "").rpartition("/")[2]
            about = (row.id, row.title, place(row), folder, row.requester, row.session)
            traits = (row.priority, row.kind, row.status, row.answered_by, *row.chosen, *row.tags)
            self._words[row.id] = " ".join(filter(None, (*about, *traits))).casefold()
        return all(word in self._words[row.id] for word in words)


def _urgency(row: Summary) -> tuple[int, datetime, str]:
    return _RANKS.get(row.priority, 0), row.created_at, row.id
