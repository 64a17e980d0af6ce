"""The shape of a row, and an event in it: one line, or two where the list is a column."""

from typing import NamedTuple

from rich.segment import Segment

from ace_hitl.model.describe import age, place
from ace_hitl.model.text import one_line
from ace_hitl.model.values import Summary
from ace_hitl.people.inbox import styles
from ace_hitl.people.inbox.event_list import needs_person
from ace_hitl.people.inbox.styles import ACCENT, BAD, CAUTION, DIM, GOOD, PLAIN, Line, cell, span
from ace_hitl.people.shared.conversations import who

_LONGEST_CHOICE = 16
_CONVERSATION = {"asked_back": span(" asked back", DIM), "replied": span(" replied", GOOD)}


class Slot(NamedTuple):
    """Where a row is drawn."""

    width: int
    chosen: bool
    is_column: bool

    def cell(self, text: str) -> Line:
        """A cell for the end of a one-line row, if that has the room."""
        return [span("  "), cell(text, self.width // 6 + 1, DIM)] if self.width >= 56 else []

    def lines(
        self, sign: Segment, title: Line, tail: Line, about: str = "", ending: str = ""
    ) -> list[Line]:
        """In a column, `about` and `ending` make a second line, and a blank one follows."""
        bar, end = span("▌" if self.chosen else " ", ACCENT), span(ending, DIM)
        room = self.width - 3 - styles.width_of(tail)
        if styles.width_of(title) > room:
            title = [*Segment.adjust_line_length(title, max(room - 1, 0)), span("…", DIM)]
        padded = Segment.adjust_line_length(title, max(room, 1), PLAIN)
        first = [bar, sign, span(" "), *padded, *tail]
        if not self.is_column:
            return [first]
        return [
            first,
            [bar, span("  "), cell(about, self.width - 3 - end.cell_length, DIM), end],
            [],
        ]


def event_row(row: Summary, slot: Slot, draft: bool, outcome: str, asker_gone: bool) -> list[Line]:
    style = styles.KEY if slot.chosen else PLAIN if needs_person(row) else DIM
    sign, title = _sign(row, outcome), [styles.fitted(row.headline, slot.width, style)]
    tail, when = _tags(row, draft, outcome), age(row.dated_at)
    tail += [span(" asker gone", CAUTION)] * (asker_gone and row.open)
    if slot.is_column:
        presence = ("waiting" if row.waiting else "not waiting") if row.open else ""
        about = " · ".join(filter(None, (place(row), who(row))))
        return slot.lines(sign, title, tail, about, f"  {presence} {when:>3}")
    tail += slot.cell(place(row))
    if slot.width >= 72:
        tail += [span(" "), cell(who(row), slot.width // 7, DIM)]
    return slot.lines(sign, title, [*tail, span(f"{when:>5}", DIM)])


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
        ending = styles.fitted(said, _LONGEST_CHOICE, DIM)
        return [span(" draft" * draft, CAUTION), span(" "), ending]
    words = (
        "draft" if draft or "draft" in row.marks else "",
        "problem" if "problem" in row.marks else "",
        one_line(row.status)[:12] if row.status != "pending" else "",
        row.priority if row.priority in styles.PRIORITY else "",
    )
    conversation = [span(" for others", DIM)] * row.for_others
    conversation += [_CONVERSATION[mark] for mark in row.marks if mark in _CONVERSATION]
    return conversation + [
        span(f" {word}", styles.PRIORITY.get(word, CAUTION)) for word in words if word
    ]
