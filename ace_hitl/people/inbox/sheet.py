"""One event as the lines of the reading pane.

Our frames and headings start at the left edge. The asker's prose is always indented, so it cannot
pose as either.
"""

from collections.abc import Sequence
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

from rich.segment import Segment
from rich.style import Style

from ace_hitl.model import describe
from ace_hitl.model.text import one_line
from ace_hitl.model.transitions import how_to_take_back
from ace_hitl.model.values import Choice, Event, Summary
from ace_hitl.people.inbox import forms, ink
from ace_hitl.people.inbox.board import who
from ace_hitl.people.inbox.diff_sheet import Chained, diff_lines, tally
from ace_hitl.people.inbox.frames import changes_frame, sandbox_frame, terms_frame
from ace_hitl.people.inbox.ink import BAD, BOLD, CAUTION, DIM, GOOD, KEY, PLAIN, Line, span, wrap
from ace_hitl.people.inbox.proposal import Proposal
from ace_hitl.people.inbox.prose import prose
from ace_hitl.people.receipts import receipt_steps

_MARGIN = "  "
_INDENT = [span(_MARGIN)]
_PLAIN_OUTCOMES = ("approved", "rejected", "continue")
_SIGNS = {
    "done": ("✓", GOOD),
    "declined": ("✗", CAUTION),
    "awaited": ("○", DIM),
    "held": ("○", CAUTION),
    "running": ("…", CAUTION),
    "failed": ("!", BAD),
}


class Sheet(NamedTuple):
    """`terms` are the lines that must have been on the screen before an approval."""

    lines: Sequence[Line]
    subject: object = None
    terms: range = range(0)
    from_end: bool = False


def subject(event: Event) -> object:
    return event.id, event.digest, event.changes


def outline(row: Summary, trouble: str | None, draft: str, width: int) -> Sheet:
    """For an event that has not been read, or cannot be."""
    sections = [_head(row, width), caution(trouble, width), draft_section(draft, width)]
    return Sheet(stacked(sections), row.id)


def sheet(
    event: Event,
    draft: str,
    width: int,
    answering: bool,
    proposal: Proposal | None = None,
    accepted: str | None = None,
    outside_sandbox: bool = False,
    steering: str = "",
) -> Sheet:
    """While `answering`, the form itself shows the choices, the inputs and the draft."""
    # Unless the asker gave a title, the whole question is the title.
    below_title = event.title.partition("\n")[2].strip("\n")
    asked = [text for text in (below_title, *event.questions) if text and text != event.title]
    unsent = [] if answering else draft_section(draft, width)
    above = stacked(
        [
            _head(event, width),
            caution(steering if event.open else None, width),
            *(caution(text, width) for text in describe.cautions(event)),
            [] if event.open else _receipt(event, proposal, width),
            [] if event.open else unsent,
            *(prose(text, width, _MARGIN) for text in asked),
            _handed(event, width, answering),
        ]
    )
    terms = _change(event, proposal, width) if proposal else terms_frame(event, width)
    if event.open and event.left_to_asker and not event.obstacle:
        terms = Chained(terms, sandbox_frame(outside_sandbox, width))
    if changes := event.changes:
        terms = Chained(changes_frame(changes, changes.digest == accepted, width), terms)
    context = _section("Context", prose(event.context, width, _MARGIN)) if event.context else []
    if proposal:
        # The reason for a change would be lost below a long diff.
        above, context = stacked([above, context]), []
    sections = [
        _form(event, width) if event.open and not answering else [],
        unsent if event.open else [],
        context,
        _attachments(event, width),
        _section("Typed in the file, not sent", plain(event.draft, width)) if event.draft else [],
        *(_section("A later edit, refused", plain(edit.text, width)) for edit in event.refused),
    ]
    start, below = len(above) + 1, stacked(sections)
    lines = Chained(above, [[]] * bool(terms), terms, [[], *below] if below else [])
    # Terms that end past the last line are never seen whole, so only a rejection goes through.
    end = len(lines) + 1 if proposal and proposal.trouble else start + len(terms)
    return Sheet(lines, subject(event), range(start, end))


def choice_text(choice: Choice) -> Line:
    label, outcome = one_line(choice.label or ""), choice.effective_outcome
    remarks = (
        span(f"({choice.id})" if label and label.casefold() != choice.id.casefold() else "", DIM),
        span(f"→ {outcome}" if outcome not in (choice.id, *_PLAIN_OUTCOMES) else "", DIM),
        span("★ recommended" if choice.recommended else "", CAUTION),
    )
    return ink.joined((span(label or choice.id), *remarks), " ")


def stacked(sections: Sequence[Sequence[Line]]) -> list[Line]:
    lines: list[Line] = []
    for section in filter(None, sections):
        lines += [[]] if lines else []
        lines += section
    return lines


def _section(heading: str, lines: Sequence[Line]) -> list[Line]:
    return [[span(heading, DIM + BOLD)], *lines]


@lru_cache(maxsize=16)
def plain(text: str, width: int, style: Style = PLAIN) -> list[Line]:
    return wrap([span(text, style)], width, _INDENT)


def marked(sign: Segment, parts: Line, width: int) -> list[Line]:
    return wrap(parts, width, [sign, span(" ")], _INDENT)


def _head(event: Event | Summary, width: int) -> list[Line]:
    presence = span("waiting", GOOD) if event.waiting else span("not waiting", DIM)
    deadline = event.expires_at if isinstance(event, Event) and event.open else None
    facts = [
        span(event.priority, ink.PRIORITY[event.priority])
        if event.priority in ink.PRIORITY
        else span(""),
        presence if event.open else span(""),
        _countdown(deadline) if deadline else span(""),
        *(span(one_line(text or ""), DIM) for text in (describe.place(event), who(event))),
        span(f"{describe.age(event.created_at)} ago", DIM),
        span(one_line(" ".join(f"#{tag}" for tag in event.tags)), DIM),
    ]
    sign = span("?" if event.open else " ", KEY)
    heading = span(event.title.partition("\n")[0], BOLD)
    first, *later = marked(sign, [heading], width - len(event.id) - 1)
    title = [ink.spread(first, [span(event.id, DIM)], width), *later]
    lines = title + wrap(ink.joined(facts), width, _INDENT)
    if isinstance(event, Event) and event.approvers:
        names = span(one_line(", ".join(event.approvers)), CAUTION if event.open else DIM)
        lines += wrap([span("Approvers: ", DIM), names], width, _INDENT)
    return lines


def _countdown(deadline: datetime) -> Segment:
    left = max(0, int((deadline - datetime.now(UTC)).total_seconds()))
    spelled = describe.time_left(deadline) if left >= 3600 else f"{left // 60}:{left % 60:02}"
    return span(f"expires in {spelled}", BAD if left < 60 else CAUTION)


def caution(text: str | None, width: int) -> list[Line]:
    return marked(span("!", CAUTION + BOLD), [span(text, CAUTION)], width) if text else []


def draft_section(text: str, width: int) -> list[Line]:
    return _section("Your draft, not sent", plain(text, width, CAUTION)) if text else []


def _handed(event: Event, width: int, answering: bool) -> list[Line]:
    if not (event.open and (handed := event.clipboard)):
        return []
    value = span("hidden", DIM) if handed.sensitive else span(handed.value, BOLD)
    keys = "esc c" if forms.is_free_text(event) else "c"
    hint = [] if answering else [span(f"  {keys}", KEY), span(" copies it", DIM)]
    return wrap([span(f"{one_line(handed.label)}: "), value, *hint], width, _INDENT)


def _change(event: Event, proposal: Proposal, width: int) -> Sequence[Line]:
    if proposal.trouble:
        return terms_frame(event, width) + caution(proposal.trouble, width)
    return Chained(
        terms_frame(event, width, tally(proposal.diff)), diff_lines(proposal.diff, width)
    )


def _form(event: Event, width: int) -> list[Line]:
    lines: list[Line] = []
    # The footer offers these two.
    is_confirmation = event.choices == (Choice("approve"), Choice("reject"))
    keys = forms.digits(event.choices)
    for choice in () if is_confirmation else event.choices:
        key = keys.get(choice.id, "·") if choice in event.possible_choices else "·"
        lines += marked(span(key, KEY), choice_text(choice), width)
    # In a sentence, since what looks like a field would be typed at.
    wanted = [
        f"{one_line(field.label)} ({field.hint})"
        for field in forms.fields(event, "answer")
        if field.key not in (forms.CHOICES, forms.NOTE) and field != forms.FREE_TEXT
    ]
    if wanted and not event.obstacle:
        parts = [span("Press ", DIM), span("enter", KEY), span(" to fill in: ", DIM)]
        lines += wrap([*parts, span(", ".join(wanted))], width, _INDENT)
    return lines


def _attachments(event: Event, width: int) -> list[Line]:
    lines: list[Line] = []
    for item in event.attachments:
        lines += wrap([span(item.name), span(f"  {item.size:,} bytes", DIM)], width, _INDENT)
        lines += plain(item.path or describe.reading_command(event, item), width, DIM)
    return _section("Attachments", lines) if lines else []


def _receipt(event: Event, proposal: Proposal | None, width: int) -> list[Line]:
    lines = []
    for step in receipt_steps(event, proposal.state if proposal else None):
        sign, style = _SIGNS[step.sign]
        when = f"{describe.age(step.at)} ago" if step.at else ""
        details = ", ".join(filter(None, (step.details, when)))
        parts = [span(step.words, style), span(f" {details}", DIM)]
        lines += marked(span(sign, style), parts, width)
        lines += plain(text, width) if (text := step.said or step.output) else []
        if step.note:
            lines += wrap([span(step.note)], width, [span("  Note: ", DIM)], [span(" " * 8)])
    return lines + (plain(how_to_take_back(event), width, DIM) if event.can_take_back else [])
