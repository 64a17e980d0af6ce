"""The frame around what an answer would approve: an effect, a command, a tool or a change."""

from functools import lru_cache

from rich.segment import Segment
from rich.style import Style

from ace_hitl.model import describe
from ace_hitl.model.values import Changes, Event
from ace_hitl.people.inbox import forms
from ace_hitl.people.inbox.confirmation import ACCEPT, OUTSIDE
from ace_hitl.people.inbox.ink import (
    BAD,
    BOLD,
    CAUTION,
    DIM,
    KEY,
    PLAIN,
    Line,
    span,
    width_of,
    wrap,
)

_INDENT = [span("  ")]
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


def terms_frame(event: Event, width: int, summary: Line | None = None) -> list[Line]:
    """A `summary` stands in for the files that a proposal adds or edits, which its diff has too."""
    terms = forms.terms(describe.with_only_losses(event) if summary else event)
    return _framed(tuple(terms), tuple(summary or ()), width, event.open) if terms else []


@lru_cache(maxsize=4)
def _framed(
    terms: tuple[str, ...], summary: tuple[Segment, ...], width: int, is_open: bool
) -> list[Line]:
    labelled = [text.lstrip().partition(": ")[::2] for text in terms]
    values = dict(labelled)
    risk, inner = values.get("Risk"), width - 4
    frame = DIM if not is_open else BAD if risk == "CRITICAL" else CAUTION
    lines = wrap(summary, inner) if summary else []
    for command in (value for label, value in labelled if label in _COMMANDS):
        # `describe` has indented the later lines of a script, as the frame does.
        script = span(command.replace("\n    ", "\n"), BOLD)
        lines += wrap([script], inner, [span("$ ", frame)], _INDENT)
    conditions: list[Line] = []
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
    heading = [span("╭─", frame), span(f" {name} ", frame + BOLD)]
    if risk:
        heading += [span(f" {risk} RISK ", _RISKS.get(risk, _LOUD) if is_open else DIM), span(" ")]
    return _boxed(heading, lines, width, frame)


def changes_frame(changes: Changes, is_accepted: bool, width: int) -> list[Line]:
    frame, inner = CAUTION if is_accepted else BAD, width - 4
    box = span("[x] " if is_accepted else "[ ] ", KEY)
    offer = [box, span("Approve it as it is now  "), span(ACCEPT, KEY)]
    lines = [line for text in changes.lines for line in wrap([span(text)], inner, [], _INDENT)]
    heading = [span("╭─", frame), span(" Changed ", frame + BOLD)]
    return _boxed(heading, lines + wrap(offer, inner), width, frame)


def sandbox_frame(is_outside: bool, width: int) -> list[Line]:
    frame, inner = BAD if is_outside else CAUTION, width - 4
    default = span("It runs in the asker's own wait, inside any sandbox that it has.")
    box = span("[x] " if is_outside else "[ ] ", KEY)
    offer = [box, span("Run it outside instead, as you  "), span(OUTSIDE, KEY)]
    heading = [span("╭─", frame), span(" Sandbox ", frame + BOLD)]
    return _boxed(heading, wrap([default], inner) + wrap(offer, inner), width, frame)


def _boxed(heading: Line, lines: list[Line], width: int, frame: Style) -> list[Line]:
    inner = width - 4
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
