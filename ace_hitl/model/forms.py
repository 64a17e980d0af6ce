"""A form as an asker writes it in a file: choices, inputs, and whether several may be chosen."""

from bisect import bisect
from typing import NamedTuple, cast, get_args

from ace_hitl.model.errors import InvalidInputError
from ace_hitl.model.form_rules import checked_form
from ace_hitl.model.questions import check_count
from ace_hitl.model.shapes import Shape
from ace_hitl.model.values import Choice, ChoiceOutcome, Input, InputKind, Question

_OUTCOMES = ("approve", "reject", *get_args(ChoiceOutcome))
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
    choices, inputs = shape.items("choices"), shape.items("inputs")
    if not (choices or inputs):
        raise shape.fault("a form needs `choices` or `inputs`")
    for name, items in (("choices", choices), ("inputs", inputs)):
        try:
            check_count(items, name)
        except InvalidInputError as error:
            raise InvalidInputError(str(shape.fault(str(error), name)), code=error.code) from None
    form = Form((*map(_choice, choices),), (*map(_input, inputs),), shape.flag("multiple", False))
    places = [*choices, *inputs]
    if _fault_in(form, len(places)):
        # A fault has the place of the item that brought it.
        at = bisect(range(len(places)), False, key=lambda n: bool(_fault_in(form, n + 1)))
        raise places[at].fault(str(_fault_in(form, at + 1)))
    return form


def _fault_in(form: Form, count: int) -> str | None:
    """Among its first `count` items."""
    inputs = form.inputs[: max(0, count - len(form.choices))]
    try:
        checked_form(
            Question("", "", choices=form.choices[:count], inputs=inputs, multiple=form.multiple)
        )
    except InvalidInputError as error:
        return str(error)
    return None


def _choice(shape: Shape) -> Choice:
    if isinstance(shape.value, str):
        name, _, label = shape.as_text().partition("=")  # As `--choice` takes it.
        return Choice(name, label or None, _named_outcome(name))
    shape.only(*Choice._fields)
    outcome = shape.one_of("outcome", _OUTCOMES, "")
    outcome = {"approve": "approved", "reject": "rejected"}.get(outcome, outcome)
    return Choice(
        shape.text("id"),
        shape.optional_text("label"),
        cast(ChoiceOutcome, outcome) or _named_outcome(shape.text("id")),
        shape.flag("recommended", False),
    )


def _named_outcome(choice_id: str) -> ChoiceOutcome | None:
    """An id that is the name of its outcome shows as that in the event's JSON."""
    word = choice_id.strip().lower()
    return cast(ChoiceOutcome, word) if word in ("retry", "skip", "fail", "abort") else None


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
