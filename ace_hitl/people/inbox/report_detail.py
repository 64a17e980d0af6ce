"""A report as a row of the list, as a toast, and as the lines of the reading pane."""

from rich.segment import Segment
from rich.style import Style

from ace_hitl.model.describe import age, place
from ace_hitl.model.sessions import Report
from ace_hitl.model.text import one_line
from ace_hitl.people.inbox import detail, rows, styles
from ace_hitl.people.inbox.detail import Detail
from ace_hitl.people.inbox.event_list import short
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
    wrap,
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


def row(report: Report, width: int, chosen: bool, is_column: bool, is_new: bool) -> list[Line]:
    title = [span(one_line(report.text[:400]), styles.KEY if chosen else PLAIN)]
    tags, when = [span(" new" if is_new else "", ACCENT)], f"{age(report.created_at):>4}"
    if is_column:
        about = f"{place(report)} · {short(report.sender)}"
        first = rows.first_line(_sign(report), title, tags, width, chosen)
        return [first, *rows.second_line(about, when, width, chosen)]
    tags += (
        [span("  "), styles.cell(short(report.sender), width // 6 + 1, DIM)] if width >= 56 else []
    )
    return [rows.first_line(_sign(report), title, [*tags, span(f" {when}", DIM)], width, chosen)]


def toast(report: Report, width: int) -> Line:
    text = f"{short(report.sender)}: {report.text}"
    return [_sign(report), span(" "), styles.fitted(text, width - 2, level_style(report.level))]


def report_detail(report: Report, width: int) -> Detail:
    heading = span(report.level.capitalize(), level_style(report.level) + BOLD)
    about = (place(report), report.sender, f"{age(report.created_at)} ago")
    facts = wrap(styles.joined(span(one_line(text), DIM) for text in about), width, [span("  ")])
    head = detail.marked(_sign(report), [heading], width) + facts
    return Detail(detail.stacked([head, detail.plain(report.text, width)]), report.id)
