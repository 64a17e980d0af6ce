"""Conversations as lines. What was said is plain text, indented, so it cannot pose as ours."""

from collections.abc import Sequence
from functools import lru_cache

from ace_hitl.model.describe import age
from ace_hitl.people.inbox import ink
from ace_hitl.people.inbox.ink import ACCENT, BOLD, CAUTION, DIM, GOOD, Line, span, wrap
from ace_hitl.people.inbox.talks import Remark, Talk

_STATES = {"queued": ("○", CAUTION), "delivered": ("✓", DIM), "replied": ("✓✓", GOOD)}


def heading(talks: Sequence[Talk], width: int, has_more: bool) -> Line:
    more = [span(" ↑ ", DIM), span("v", ink.KEY), span(" shows all", DIM)] if has_more else []
    return _rule(talks[0].title, width - ink.width_of(more)) + more


def body(talks: Sequence[Talk], width: int) -> list[Line]:
    """All but the first heading."""
    lines: list[Line] = []
    for talk in talks:
        lines += [[], _rule(talk.title, width)] if lines else []
        if talk.earlier:
            lines += wrap([span(f"Earlier ones: {talk.command}", DIM)], width)
        for remark in talk.remarks:
            lines += [_byline(remark, width), *_text(remark.text, width)]
    return lines


def _rule(title: str, width: int) -> Line:
    name = ink.fitted(title, width - 4, DIM + BOLD)
    return [name, span(" " + "─" * (width - name.cell_length - 1), DIM)]


def _byline(remark: Remark, width: int) -> Line:
    sender = ink.fitted(remark.sender, width // 2, ACCENT if remark.by_person else BOLD)
    sign, style = _STATES.get(remark.state, ("", DIM))
    state = span(f"{sign} {remark.state}".strip(), style)
    return ink.joined((sender, span(f"{age(remark.at)} ago", DIM), state))


@lru_cache(maxsize=256)
def _text(text: str, width: int) -> list[Line]:
    return wrap([span(text)], width, [span("  ")]) if text else []
