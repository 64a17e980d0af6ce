"""Conversations as lines. What was said is plain text, indented, so it cannot pose as ours."""

from functools import lru_cache

from ace_hitl.model.describe import age
from ace_hitl.model.text import one_line
from ace_hitl.people.inbox import ink
from ace_hitl.people.inbox.ink import ACCENT, BOLD, CAUTION, DIM, GOOD, Line, span, wrap
from ace_hitl.people.inbox.talks import Reference, Remark, Talk

_STATES = {"queued": ("○", CAUTION), "delivered": ("✓", DIM), "replied": ("✓✓", GOOD)}


def heading(talk: Talk, width: int, keys: str = "") -> Line:
    """`keys` show what does not fit."""
    more = [span(" ↑ ", DIM), span(keys, ink.KEY), span(" shows all", DIM)] if keys else []
    room = width - ink.width_of(more)
    name = ink.fitted(talk.title, room - 4, DIM + BOLD)
    return [name, span(" " + "─" * (room - name.cell_length - 1), DIM), *more]


def body(talk: Talk, width: int) -> list[Line]:
    lines = wrap([span(f"Earlier ones: {talk.command}", DIM)], width) if talk.earlier else []
    for remark in talk.remarks:
        lines += [_byline(remark, width), *_text(remark.text, width)]
        lines += [line for artifact in remark.artifacts for line in _artifact(artifact, width)]
    return lines


def _byline(remark: Remark, width: int) -> Line:
    sender = ink.fitted(remark.sender, width // 2, ACCENT if remark.by_person else BOLD)
    sign, style = _STATES.get(remark.state, ("", DIM))
    state = span(f"{sign} {remark.state}".strip(), style)
    return ink.joined((sender, span(f"{age(remark.at)} ago", DIM), state))


def _artifact(artifact: Reference, width: int) -> list[Line]:
    title = [span(one_line(artifact.name), BOLD), span(f" · {one_line(artifact.kind)}", DIM)]
    lines = wrap(title, width, [span("▪ ", ACCENT)], [span("  ")])
    for text in filter(None, (artifact.path, artifact.metadata)):
        lines += wrap([span(text, DIM)], width, [span("    ")])
    return lines


@lru_cache(maxsize=256)
def _text(text: str, width: int) -> list[Line]:
    return wrap([span(text)], width, [span("  ")]) if text else []
