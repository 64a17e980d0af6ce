"""A report as a row of the list, as a toast, and as the lines of the reading pane."""

from rich.segment import Segment
from rich.style import Style

from ace_hitl.model.describe import age, place
from ace_hitl.model.sessions import Report, short_session
from ace_hitl.model.text import one_line
from ace_hitl.people.inbox import detail, rows, styles
from ace_hitl.people.inbox.detail import Detail
from ace_hitl.people.inbox.styles import (
    ACCENT,
    BAD,
    BOLD,
    CAUTION,
    DIM,
    GOOD,
    PLAIN,
    Line,
    span,
)

# Each has a sign of its own, for terminals with no colour.
_LEVELS = {
    "info": ("i", ACCENT),
    "success": ("✓", GOOD),
    "warning": ("▲", CAUTION),
    "error": ("✗", BAD),
}


def level_style(level: str) -> Style:
    return _LEVELS.get(level, _LEVELS["info"])[1]


def _sign(report: Report) -> Segment:
    return span(*_LEVELS.get(report.level, _LEVELS["info"]))


def row(report: Report, slot: rows.Slot, is_new: bool) -> list[Line]:
    title = [span(one_line(report.text[:400]), styles.KEY if slot.chosen else PLAIN)]
    tags, when = [span(" new" if is_new else "", ACCENT)], f"{age(report.created_at):>4}"
    sender = short_session(report.sender)
    if not slot.is_column:
        tags += [*slot.cell(sender), span(f" {when}", DIM)]
    return slot.lines(_sign(report), title, tags, f"{place(report)} · {sender}", when)


def toast(report: Report, width: int) -> Line:
    text = f"{short_session(report.sender)}: {report.text}"
    return [_sign(report), span(" "), styles.fitted(text, width - 2, level_style(report.level))]


def report_detail(report: Report, width: int) -> Detail:
    heading = span(report.level.capitalize(), level_style(report.level) + BOLD)
    about = (place(report), report.sender, f"{age(report.created_at)} ago")
    facts = detail.facts((span(one_line(text), DIM) for text in about), width)
    head = detail.marked(_sign(report), [heading], width) + facts
    return Detail(detail.stacked([head, detail.plain(report.text, width)]), report.id)
