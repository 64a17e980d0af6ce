"""The rules that a new question's choices and inputs must meet."""

import re
import warnings
from collections.abc import Iterator, Sequence
from typing import get_args

from ace_hitl.model.choices import declines
from ace_hitl.model.errors import InvalidInputError
from ace_hitl.model.text import clean_text, one_line
from ace_hitl.model.values import PROCEEDING, Choice, ChoiceOutcome, Input, InputKind, Question

_MAX_PATTERN_LENGTH = 200


def checked_form(question: Question) -> Question:
    if question.secret and (question.choices or question.inputs):
        raise InvalidInputError(
            "--secret takes no choices and no inputs. In a form, mark an input `sensitive`."
        )
    if question.multiple and not question.choices:
        raise InvalidInputError("`multiple` needs choices to select from.")
    choices = tuple(map(_choice, question.choices, _ids(question.choices, "choice")))
    inputs = tuple(map(_input, question.inputs, _ids(question.inputs, "input")))
    if sum(choice.recommended for choice in choices) > 1 and not question.multiple:
        raise InvalidInputError("Only one choice can be recommended, unless `multiple` is set.")
    return question._replace(choices=choices, inputs=inputs)


def _ids(items: Sequence[Choice | Input], what: str) -> Iterator[str]:
    seen = set()
    for item in items:
        name = item.id.strip()
        if not re.fullmatch(r"\w[\w.+/:@-]{0,79}", name):
            raise InvalidInputError(
                f"Invalid {what} id '{item.id}': use one word of at most 80 characters, "
                f"and put the rest in a label{' (--choice ID=LABEL)' * (what == 'choice')}."
            )
        if name.casefold() in seen:
            raise InvalidInputError(f"The {what} '{name}' is given twice. Ids ignore case.")
        seen.add(name.casefold())
        yield name


def _choice(choice: Choice, name: str) -> Choice:
    _check_among(choice.outcome or "continue", get_args(ChoiceOutcome), f"outcome of '{name}'")
    if declines(name) and choice.outcome in PROCEEDING:
        raise InvalidInputError(
            f"A choice named '{name}' always declines, so its outcome cannot be "
            f"{choice.outcome}. Give it another id."
        )
    label = clean_text(choice.label or "", "label") or None
    return Choice(name, label, choice.outcome, bool(choice.recommended))


def _input(field: Input, name: str) -> Input:
    _check_among(field.kind, get_args(InputKind), f"kind of '{name}'")
    if field.pattern is not None:
        if field.kind == "boolean":
            raise InvalidInputError(f"The input '{name}' is a yes or no, and takes no pattern.")
        check_pattern(field.pattern, f"The pattern of '{name}'")
    label = one_line(clean_text(field.label or "", "label")) or None
    return Input(
        name, label, field.kind, bool(field.required), field.pattern, bool(field.sensitive)
    )


def _check_among(word: str, allowed: Sequence[str], what: str) -> None:
    if word not in allowed:
        raise InvalidInputError(f"Invalid {what}: '{word}'. Allowed: {', '.join(allowed)}")


def check_pattern(pattern: str, what: str) -> None:
    if not clean_text(pattern, "pattern") or len(pattern) > _MAX_PATTERN_LENGTH:
        raise InvalidInputError(f"{what} takes 1 to {_MAX_PATTERN_LENGTH} characters.")
    try:
        # Python only warns of `[[:alpha:]]`, which it reads unlike Ruby and grep.
        with warnings.catch_warnings(action="error"):
            re.compile(pattern)
    except (re.error, OverflowError, ValueError, Warning) as error:
        raise InvalidInputError(
            f"{what} is no regular expression in Python's syntax: {error}"
        ) from None
