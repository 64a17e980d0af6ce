"""A form as an asker writes it in a file: choices, inputs, and whether several may be chosen."""

from typing import NamedTuple, cast, get_args

from ace_hitl.model.shapes import Shape
from ace_hitl.model.values import Choice, Input, InputKind, Outcome

_OUTCOMES = ("approve", "reject", *get_args(Outcome))
_KINDS = {kind: kind for kind in get_args(InputKind)} | {
    "multi-line": "multiline",
    "multilineText": "multiline",
    "yes/no": "boolean",
}


class Form(NamedTuple):
    choices: tuple[Choice, ...]
    inputs: tuple[Input, ...]
    multiple: bool


def read_form(shape: Shape) -> Form:
    shape.only("choices", "inputs", "multiple")
    form = Form(
        tuple(map(_choice, shape.items("choices"))),
        tuple(map(_input, shape.items("inputs"))),
        shape.flag("multiple", False),
    )
    if not (form.choices or form.inputs):
        raise shape.fault("a form needs `choices` or `inputs`")
    return form


def _choice(shape: Shape) -> Choice:
    if isinstance(shape.value, str):
        return Choice(shape.as_text())
    shape.only(*Choice._fields)
    outcome = shape.one_of("outcome", _OUTCOMES, "")
    outcome = {"approve": "approved", "reject": "rejected"}.get(outcome, outcome)
    return Choice(
        shape.text("id"),
        shape.optional_text("label"),
        cast(Outcome, outcome) or None,
        shape.flag("recommended", False),
    )


def _input(shape: Shape) -> Input:
    shape.only(*Input._fields)
    return Input(
        shape.text("id"),
        shape.optional_text("label"),
        cast(InputKind, _KINDS[shape.one_of("kind", _KINDS, "text")]),
        shape.flag("required", False),
        shape.optional_text("pattern"),
        shape.flag("sensitive", False),
    )
