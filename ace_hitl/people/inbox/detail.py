"""One event as the lines of the reading pane.

Our frames and headings start at the left edge. The asker's prose is always indented, so it cannot
pose as either.
"""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple, overload

from rich.segment import Segment
from rich.style import Style

from ace_hitl.model import describe, explanations
from ace_hitl.model.diffs import Row, legible
from ace_hitl.model.explanations import Sentence
from ace_hitl.model.receipts import receipt_steps
from ace_hitl.model.text import one_line
from ace_hitl.model.transitions import how_to_take_back
from ace_hitl.model.values import Changes, Choice, Event, Summary
from ace_hitl.people.inbox import styles
from ace_hitl.people.inbox.confirmation import ACCEPT, ALWAYS, OUTSIDE
from ace_hitl.people.inbox.prose import prose
from ace_hitl.people.inbox.styles import (
    ACCENT,
    BAD,
    BOLD,
    CAUTION,
    DIM,
    GOOD,
    KEY,
    PLAIN,
    Line,
    span,
    width_of,
    wrap,
)
from ace_hitl.people.inbox.worker import Proposal
from ace_hitl.people.shared import forms
from ace_hitl.people.shared.conversations import who
from ace_hitl.people.shared.diff_rows import diff_rows

_MARGIN = "  "
_INDENT = [span(_MARGIN)]

_SIGNS = {
    "done": ("✓", GOOD),
    "declined": ("✗", CAUTION),
    "awaited": ("○", DIM),
    "held": ("○", CAUTION),
    "running": ("…", CAUTION),
    "failed": ("!", BAD),
}
_ROUTINE_TERMS = ("Runs in", "Runs on", "For at most", "In", "Bound to")
_NOTABLE_TERMS = (
    "Not bound to the worktree",
    "Which is",
    "Run by",
    "Outside the agent's sandbox",
    "Deletes, renames or empties",
    "Deletes",
    "Renames",
    "Empties",
)
_COMMANDS = ("Effect", "Command")
_LOUD = Style(bold=True, reverse=True)
_RISKS = {"HIGH": CAUTION + _LOUD, "CRITICAL": BAD + _LOUD}
_STYLES = {"added": GOOD, "removed": BAD, "context": PLAIN}
_for_people = lru_cache(maxsize=2)(diff_rows)


class Detail(NamedTuple):
    """`terms` are the lines that must have been on the screen before an approval."""

    lines: Sequence[Line]
    subject: object = None
    terms: range = range(0)
    from_end: bool = False


def subject(event: Event) -> object:
    return event.id, event.digest, event.changes


def outline(row: Summary, trouble: str | None, draft: str, width: int) -> Detail:
    """For an event that has not been read, or cannot be."""
    sections = [_head(row, width), caution(trouble, width), draft_section(draft, width)]
    return Detail(stacked(sections), row.id)


def detail(
    event: Event,
    draft: str,
    width: int,
    answering: bool,
    proposal: Proposal | None = None,
    accepted: str | None = None,
    outside_sandbox: bool = False,
    steering: str = "",
) -> Detail:
    """While `answering`, the form itself shows the choices, the inputs and the draft."""
    unsent = [] if answering else draft_section(draft, width)
    above = stacked(
        [
            _head(event, width),
            caution(steering if event.open else None, width),
            *(caution(text, width) for text in describe.cautions(event)),
            [] if event.open else _receipt(event, proposal, width),
            [] if event.open else unsent,
            *(prose(text, width, _MARGIN) for text in forms.asked(event)),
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
        [] if answering else _offers(event, width),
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
    return Detail(lines, subject(event), range(start, end))


def choice_text(choice: Choice) -> Line:
    label, remarks = forms.choice_words(choice)
    star = span("★ recommended" if choice.recommended else "", CAUTION)
    return styles.joined((span(label), *(span(text, DIM) for text in remarks), star), " ")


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


def facts(parts: Iterable[Segment], width: int) -> list[Line]:
    return wrap(styles.joined(parts), width, _INDENT)


def _head(event: Event | Summary, width: int) -> list[Line]:
    presence = span("waiting", GOOD) if event.waiting else span("not waiting", DIM)
    deadline = event.expires_at if isinstance(event, Event) and event.open else None
    urgency = styles.PRIORITY.get(event.priority)
    about = [
        span(event.priority, urgency) if urgency else span(""),
        presence if event.open else span(""),
        _countdown(deadline) if deadline else span(""),
        *(span(one_line(text or ""), DIM) for text in (describe.place(event), who(event))),
        span(f"{describe.age(event.created_at)} ago", DIM),
        span(one_line(" ".join(f"#{tag}" for tag in event.tags)), DIM),
    ]
    sign = span("?" if event.open else " ", KEY)
    heading = span(event.title.partition("\n")[0], BOLD)
    first, *later = marked(sign, [heading], width - len(event.id) - 1)
    title = [styles.spread(first, [span(event.id, DIM)], width), *later]
    lines = title + facts(about, width)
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


def terms_frame(event: Event, width: int, summary: Line | None = None) -> list[Line]:
    """A `summary` stands in for the files that a proposal adds or edits, which its diff has too."""
    terms = forms.terms(describe.with_only_losses(event) if summary else event)
    pieces, said = explanations.command_pieces(event), explanations.sentences(event)
    parts = (tuple(terms), tuple(summary or ()), tuple(pieces), tuple(said))
    return _framed(*parts, width, event.open) if terms else []


def _offers(event: Event, width: int) -> list[Line]:
    if not explanations.offers(event):
        return []
    words = [span("approves and always allows ", DIM), span(explanations.spell_offers(event))]
    return marked(span(ALWAYS, KEY), words, width)


def _sentence(said: Sentence) -> Line:
    style = BAD + BOLD if said.is_grave else PLAIN
    subject = [span(said.subject, styles.CODE), span(" ")] if said.subject else []
    return [span(f"{said.label}: ", DIM), *subject, span(said.text, style)]


@lru_cache(maxsize=4)
def _framed(
    terms: tuple[str, ...],
    summary: tuple[Segment, ...],
    pieces: tuple[tuple[str, bool], ...],
    said: tuple[Sentence, ...],
    width: int,
    is_open: bool,
) -> list[Line]:
    labelled = [text.lstrip().partition(": ")[::2] for text in terms]
    values = dict(labelled)
    risk, inner = values.get("Risk"), width - 4
    frame = DIM if not is_open else BAD if risk == "CRITICAL" else CAUTION
    lines = wrap(summary, inner) if summary else []
    command = [span(text, CAUTION + _LOUD if is_marked else BOLD) for text, is_marked in pieces]
    for script in ([span(values["Effect"], BOLD)] if "Effect" in values else [], command):
        lines += wrap(script, inner, [span("$ ", frame)], _INDENT) if script else []
    conditions = [*map(_sentence, said)]
    for label, value in labelled:
        style = DIM if label in _ROUTINE_TERMS else BOLD if label == "Tool" else PLAIN
        parts = [
            span(f"{label}: ", CAUTION if label in _NOTABLE_TERMS else DIM),
            span(value, style),
        ]
        if label == "For at most" and (
            runs_on := [c for c in conditions if c[0].text == "Runs on: "]
        ):
            runs_on[0] += [span(" · ", DIM), *parts]
        elif label not in (*_COMMANDS, "Risk"):
            conditions.append(parts)
    lines += [line for parts in conditions for line in wrap(parts, inner, [], _INDENT)]
    name = "Change" if summary else next((n for n in (*_COMMANDS, "Tool") if n in values), "Terms")
    badge = span(f" {risk} RISK ", _RISKS.get(risk or "", _LOUD) if is_open else DIM)
    return _boxed(name, lines, width, frame, [badge, span(" ")] if risk else [])


def changes_frame(changes: Changes, is_accepted: bool, width: int) -> list[Line]:
    lines = [line for text in changes.lines for line in wrap([span(text)], width - 4, [], _INDENT)]
    lines += _checkbox(is_accepted, "Approve it as it is now", ACCEPT, width - 4)
    return _boxed("Changed", lines, width, CAUTION if is_accepted else BAD)


def sandbox_frame(is_outside: bool, width: int) -> list[Line]:
    default = span("It runs in the asker's own wait, inside any sandbox that it has.")
    offer = _checkbox(is_outside, "Run it outside instead, as you", OUTSIDE, width - 4)
    frame = BAD if is_outside else CAUTION
    return _boxed("Sandbox", wrap([default], width - 4) + offer, width, frame)


def _checkbox(is_ticked: bool, label: str, key: str, width: int) -> list[Line]:
    box = span("[x] " if is_ticked else "[ ] ", KEY)
    return wrap([box, span(f"{label}  "), span(key, KEY)], width)


def _boxed(
    name: str, lines: list[Line], width: int, frame: Style, badge: Sequence[Segment] = ()
) -> list[Line]:
    heading, inner = [span("╭─", frame), span(f" {name} ", frame + BOLD), *badge], width - 4
    return [
        [*heading, _rule(width - 1 - width_of(heading), "╮", frame)],
        *(
            [span("│ ", frame), *Segment.adjust_line_length(line, inner, PLAIN), span(" │", frame)]
            for line in lines
        ),
        [span("╰", frame), _rule(width - 2, "╯", frame)],
    ]


def _rule(length: int, corner: str, style: Style) -> Segment:
    return span("─" * length + corner, style)


class Chained(Sequence[Line]):
    """Parts in a row, none of them copied."""

    def __init__(self, *parts: Sequence[Line]):
        self._parts = parts
        self._starts = [0, *accumulate(map(len, parts))]

    def _part(self, index: int) -> Sequence[Line]:
        return self._parts[index]

    def __len__(self) -> int:
        return self._starts[-1]

    @overload
    def __getitem__(self, at: int) -> Line: ...

    @overload
    def __getitem__(self, at: slice) -> list[Line]: ...

    def __getitem__(self, at: int | slice) -> Line | list[Line]:
        if isinstance(at, slice):
            return [self[number] for number in range(len(self))[at]]
        number = range(len(self))[at]
        index = bisect_right(self._starts, number) - 1
        return self._part(index)[number - self._starts[index]]


class DiffLines(Chained):
    def __init__(self, diff: str, width: int):
        self._rows, self._width = _for_people(diff), width
        self._digits = len(str(max((row.number for row in self._rows), default=0)))
        self._made: dict[int, list[Line]] = {}
        room = width - self._digits - 4
        heights = (
            1 if kind in _STYLES and _fits(text, room) else len(self._part(index))
            for index, (kind, text, _) in enumerate(self._rows)
        )
        self._starts = [0, *accumulate(heights)]

    def _part(self, index: int) -> list[Line]:
        if index not in self._made:
            self._made[index] = self._lines(self._rows[index])
        return self._made[index]

    def _lines(self, row: Row) -> list[Line]:
        text, gutter = legible(row.text), span(" " * (self._digits + 3))
        if row.kind == "file":
            return [[], *wrap([span(text, BOLD)], self._width, [span("▍ ", ACCENT)], [span("  ")])]
        if row.kind not in _STYLES:
            style = ACCENT + DIM if row.kind == "hunk" else CAUTION
            return wrap([span(text, style)], self._width, [span("  ")])
        # A wrapped line has no number, so its rest cannot pose as a line of its own.
        style = _STYLES[row.kind]
        first = [span(f"  {row.number:>{self._digits}} ", DIM), span(text[0], style + BOLD)]
        return wrap([span(text[1:], style)], self._width, first, [gutter, span("↪", DIM)])


def _fits(text: str, room: int) -> bool:
    """True only where that is sure without laying it out."""
    shown = legible(text)[1:].expandtabs(4)
    return len(shown) * (1 if shown.isascii() else 2) <= room


@lru_cache(maxsize=2)
def diff_lines(diff: str, width: int) -> DiffLines:
    return DiffLines(diff, width)


@lru_cache(maxsize=2)
def tally(diff: str) -> Line:
    kinds = [row.kind for row in _for_people(diff)]
    files = kinds.count("file")
    return [
        span(f"{files:,} file{'s' * (files != 1)}  ", BOLD),
        span(f"+{kinds.count('added'):,}", GOOD),
        span(f" -{kinds.count('removed'):,}", BAD),
    ]
