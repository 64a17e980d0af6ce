"""An event as a row of the list: one line, or two where the list is a column."""

from rich.segment import Segment

from ace_hitl.model.describe import age
from ace_hitl.model.text import one_line
from ace_hitl.model.values import DECLINING, Summary
from ace_hitl.people.inbox import ink
from ace_hitl.people.inbox.board import needs_person, place, who
from ace_hitl.people.inbox.ink import ACCENT, BAD, CAUTION, DIM, GOOD, PLAIN, Line, cell, span

_DECLINED = (*DECLINING, "cancelled", "gone")


def flat_row(row: Summary, width: int, chosen: bool, draft: bool, outcome: str) -> list[Line]:
    tail = _tags(row, draft, outcome)
    if width >= 56:
        tail += [span("  "), cell(place(row), width // 6 + 1, DIM)]
    if width >= 72:
        tail += [span(" "), cell(who(row), width // 7, DIM)]
    tail.append(span(f"{age(row.created_at):>5}", DIM))
    return [_titled(row, width, chosen, outcome, tail)]


def column_row(row: Summary, width: int, chosen: bool, draft: bool, outcome: str) -> list[Line]:
    tail = _tags(row, draft, outcome)
    presence = ("waiting" if row.waiting else "not waiting") if row.open else ""
    end = span(f"  {presence} {age(row.created_at):>3}", DIM)
    about = " · ".join(filter(None, (place(row), who(row))))
    below = [_bar(chosen), span("  "), cell(about, width - 3 - end.cell_length, DIM), end]
    return [_titled(row, width, chosen, outcome, tail), below, []]


def _titled(row: Summary, width: int, chosen: bool, outcome: str, tail: Line) -> Line:
    style = ink.KEY if chosen else PLAIN if needs_person(row) else DIM
    title = cell(row.title, width - 3 - ink.width_of(tail), style)
    return [_bar(chosen), _sign(row, outcome), span(" "), title, *tail]


def _bar(chosen: bool) -> Segment:
    return span("▌" if chosen else " ", ACCENT)


def _sign(row: Summary, outcome: str) -> Segment:
    if "escalated" in row.marks:
        return span("!", BAD + ink.BOLD)
    if row.open:
        return span("●", GOOD) if row.waiting else span("○", DIM)
    return span("✗", DIM) if outcome in _DECLINED else span("✓", GOOD)


def _tags(row: Summary, draft: bool, outcome: str) -> Line:
    if "escalated" in row.marks:
        return [span(" escalated", BAD)]
    if not row.open:
        return [span(" not sent", CAUTION) if draft else span(f" {outcome}", DIM)]
    words = (
        "draft" if draft or "draft" in row.marks else "",
        "problem" if "problem" in row.marks else "",
        one_line(row.status)[:12] if row.status != "pending" else "",
        row.priority if row.priority in ink.PRIORITY else "",
    )
    return [span(f" {word}", ink.PRIORITY.get(word, CAUTION)) for word in words if word]
