"""The shape of a row, and an event in it: one line, or two where the list is a column."""

from rich.segment import Segment

from ace_hitl.model.describe import age, place
from ace_hitl.model.text import one_line
from ace_hitl.model.values import Summary
from ace_hitl.people.inbox import styles
from ace_hitl.people.inbox.event_list import needs_person
from ace_hitl.people.inbox.styles import ACCENT, BAD, CAUTION, DIM, GOOD, PLAIN, Line, cell, span
from ace_hitl.people.shared.conversations import who

_LONGEST_CHOICE = 16
_TALK = {"asked_back": span(" asked back", DIM), "replied": span(" replied", GOOD)}


def first_line(sign: Segment, title: Line, tail: Line, width: int, chosen: bool) -> Line:
    room = width - 3 - styles.width_of(tail)
    if styles.width_of(title) > room:
        title = [*Segment.adjust_line_length(title, max(room - 1, 0)), span("…", DIM)]
    padded = Segment.adjust_line_length(title, max(room, 1), PLAIN)
    return [_bar(chosen), sign, span(" "), *padded, *tail]


def second_line(about: str, ending: str, width: int, chosen: bool) -> list[Line]:
    """With the blank line below it."""
    end = span(ending, DIM)
    return [[_bar(chosen), span("  "), cell(about, width - 3 - end.cell_length, DIM), end], []]


def event_row(
    row: Summary,
    width: int,
    chosen: bool,
    is_column: bool,
    draft: bool,
    outcome: str,
    asker_gone: bool = False,
) -> list[Line]:
    style = styles.KEY if chosen else PLAIN if needs_person(row) else DIM
    sign, title = _sign(row, outcome), [styles.fitted(row.title, width, style)]
    tail, when = _tags(row, draft, outcome), age(row.dated_at)
    tail += [span(" asker gone", CAUTION)] * (asker_gone and row.open)
    if is_column:
        presence = ("waiting" if row.waiting else "not waiting") if row.open else ""
        about = " · ".join(filter(None, (place(row), who(row))))
        below = second_line(about, f"  {presence} {when:>3}", width, chosen)
        return [first_line(sign, title, tail, width, chosen), *below]
    if width >= 56:
        tail += [span("  "), cell(place(row), width // 6 + 1, DIM)]
    if width >= 72:
        tail += [span(" "), cell(who(row), width // 7, DIM)]
    return [first_line(sign, title, [*tail, span(f"{when:>5}", DIM)], width, chosen)]


def _bar(chosen: bool) -> Segment:
    return span("▌" if chosen else " ", ACCENT)


def _sign(row: Summary, outcome: str) -> Segment:
    if "escalated" in row.marks:
        return span("!", BAD + styles.BOLD)
    if row.open:
        return span("●", GOOD) if row.waiting else span("○", DIM)
    declined = row.declined or row.ran_out or outcome in ("cancelled", "gone")
    return span("✗", DIM) if declined else span("✓", GOOD)


def _tags(row: Summary, draft: bool, outcome: str) -> Line:
    if "escalated" in row.marks:
        return [span(" escalated", BAD)]
    if not row.open:
        said = ", ".join(row.chosen) if outcome == "answered" and row.chosen else outcome
        return [
            span(" draft" * draft, CAUTION),
            span(" "),
            styles.fitted(said, _LONGEST_CHOICE, DIM),
        ]
    words = (
        "draft" if draft or "draft" in row.marks else "",
        "problem" if "problem" in row.marks else "",
        one_line(row.status)[:12] if row.status != "pending" else "",
        row.priority if row.priority in styles.PRIORITY else "",
    )
    talk = [span(" for others", DIM)] * row.for_others
    talk += [_TALK[mark] for mark in row.marks if mark in _TALK]
    return talk + [span(f" {word}", styles.PRIORITY.get(word, CAUTION)) for word in words if word]
