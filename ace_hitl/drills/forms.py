"""A gate's choices and inputs as an event has them.

A script may use any text as an id, and an event only one word, so some ids are renamed.
"""

import re
from collections.abc import Callable, Iterable

from ace_hitl.drills.script import Gate, GateChoice, GateInput
from ace_hitl.model.choices import declines
from ace_hitl.model.values import Choice, Clipboard, Input

PLAIN_CONTINUE = GateChoice("continue", "Continue", "continue")
# An event with no choices would take any text for an answer.
_GIVE_UP = GateChoice("fail", "Give up on this gate", "fail")
_WORD = re.compile(r"\w[\w.+/:@-]{0,79}")


class GateForm:
    """`hide` is for a script that repeats a sensitive value in a label."""

    def __init__(self, gate: Gate, hide: Callable[[str], str]):
        offered = gate.choices or ((PLAIN_CONTINUE,) if gate.has_plain_continue else (_GIVE_UP,))
        choice_ids = _event_ids(_not_a_rejection(choice) for choice in offered)
        self.choice_by_id = dict(zip(choice_ids, offered, strict=True))
        self.input_by_id = dict(
            zip(_event_ids(field.id for field in gate.inputs), gate.inputs, strict=True)
        )
        self.choices = [
            Choice(name, hide(choice.label), choice.outcome)
            for name, choice in self.choice_by_id.items()
        ]
        self.inputs = [_input(name, field, hide) for name, field in self.input_by_id.items()]
        given = gate.clipboard
        self.clipboard = None
        # Faces offer to copy what an event holds, so a secret that may not be copied stays out.
        if given and not (given.copy == "disabled" and given.sensitive):
            self.clipboard = Clipboard(hide(given.label), given.value, given.sensitive)
        going_on = (choice.id for choice in self.choices if choice.outcome == "continue")
        self.on_enter = next(going_on, None) if gate.manual_continue or not gate.choices else None


def _input(name: str, field: GateInput, hide: Callable[[str], str]) -> Input:
    return Input(
        id=name,
        label=hide(field.label),
        kind="multiline" if field.kind == "multilineText" else "text",
        required=field.required,
        sensitive=field.sensitive,
    )


def _not_a_rejection(choice: GateChoice) -> str:
    """Every face reads `no` as a rejection, whatever a script means by it."""
    misread = declines(_word(choice.id)) and choice.outcome == "continue"
    return f"{choice.id} {choice.outcome}" if misread else choice.id


def _word(name: str) -> str:
    return name if _WORD.fullmatch(name) else "-".join(re.findall(r"\w+", name))[:70] or "id"


def _event_ids(names: Iterable[str]) -> list[str]:
    """An id that is fit as it stands is never taken by one that had to be renamed."""
    names = list(names)
    ids, taken = [""] * len(names), set()
    for index in sorted(range(len(names)), key=lambda at: not _WORD.fullmatch(names[at])):
        word = base = _word(names[index])
        number = 1
        while word.casefold() in taken:
            number += 1
            word = f"{base[:70]}-{number}"
        taken.add(word.casefold())
        ids[index] = word
    return ids
