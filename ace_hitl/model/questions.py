"""The rules that a new question must meet, and the digest that binds an approval to it."""

import json
import re
import warnings
from collections.abc import Iterable

from ace_hitl.model.answers import APPROVE, CONFIRM, PLACEHOLDER, declines, spell_choices
from ace_hitl.model.errors import InvalidInputError
from ace_hitl.model.ids import hex_of
from ace_hitl.model.text import MAX_FILE_BYTES, clean_text, one_line
from ace_hitl.model.times import positive_or
from ace_hitl.model.values import (
    DEFAULT_EFFECT_TIMEOUT_S,
    KINDS,
    Choice,
    Effect,
    Question,
)

_MAX_ARGUMENTS = 64
_MAX_ARGUMENT_LENGTH = 4096
_MAX_PATTERN_LENGTH = 200
_MAX_EFFECT_TIMEOUT_S = 24 * 3600


def check_kind(kind: str) -> str:
    if kind not in KINDS:
        raise InvalidInputError(f"Invalid kind '{kind}'. Allowed: {', '.join(KINDS)}")
    return kind


def checked(question: Question) -> Question:
    """Return `question` trimmed and completed, or say what is wrong with it."""
    title = clean_text(question.title, "title")
    if not title:
        raise InvalidInputError("Title required")
    choices = _checked_choices(question.choices)
    effect = question.effect and _checked_effect(question.effect)
    if effect:
        takes_text = effect.match is not None or any(PLACEHOLDER in arg for arg in effect.argv)
        choices = choices or (() if takes_text else CONFIRM)
        effect = effect._replace(on=_triggers(effect.on, choices))
    return question._replace(
        title=title,
        questions=_non_blank(question.questions, "question"),
        tags=_non_blank(question.tags, "tag"),
        context=_checked_context(question.context or ""),
        choices=choices,
        effect=effect,
        resume_instructions=clean_text(question.resume_instructions or "", "resume text") or None,
        labels=tuple((key, clean_text(value, key)) for key, value in question.labels),
    )


def _non_blank(texts: Iterable[str], what: str) -> tuple[str, ...]:
    return tuple(filter(None, (clean_text(text, what) for text in texts)))


def _checked_context(context: str) -> str | None:
    text = clean_text(context, "body", MAX_FILE_BYTES)
    # The first line's indent can be meaningful: it may open a code block or a diff.
    indent = context[: len(context) - len(context.lstrip())].rpartition("\n")[2]
    return indent + text if text else None


def _checked_choices(choices: tuple[Choice, ...]) -> tuple[Choice, ...]:
    seen: dict[str, Choice] = {}
    for choice in choices:
        name = choice.id.strip()
        if not re.fullmatch(r"\w[\w.+/:@-]{0,79}", name):
            raise InvalidInputError(
                f"Invalid choice id '{choice.id}': use one word of at most 80 characters, "
                "and put the rest in a label (--choice ID=LABEL)."
            )
        if name.casefold() in seen:
            raise InvalidInputError(f"The choice '{name}' is given twice. Ids ignore case.")
        seen[name.casefold()] = Choice(name, clean_text(choice.label or "", "label") or None)
    return tuple(seen.values())


def _checked_effect(effect: Effect) -> Effect:
    if not 0 < len(effect.argv) <= _MAX_ARGUMENTS:
        raise InvalidInputError(f"An effect takes --effect-arg 1 to {_MAX_ARGUMENTS} times.")
    for argument in effect.argv:
        if not clean_text(argument, "effect argument") or len(argument) > _MAX_ARGUMENT_LENGTH:
            raise InvalidInputError(
                f"Each --effect-arg needs 1 to {_MAX_ARGUMENT_LENGTH} characters, not all blank. "
                "Put a longer program in a script."
            )
    for name in effect.env:
        if not (name.isascii() and name.isidentifier()):
            raise InvalidInputError(
                "--effect-env takes the name of a variable, without a value: "
                "the value comes from whoever runs the effect."
            )
    if effect.match is not None:
        _check_pattern(effect.match)
    timeout_s = float(positive_or(effect.timeout_s, DEFAULT_EFFECT_TIMEOUT_S))
    if timeout_s > _MAX_EFFECT_TIMEOUT_S:
        raise InvalidInputError("--effect-timeout-s is at most 24h.")
    cwd = str(effect.cwd) if effect.cwd else None
    return Effect(tuple(effect.argv), cwd, effect.match, timeout_s, effect.on, tuple(effect.env))


def _check_pattern(pattern: str) -> None:
    if not clean_text(pattern, "pattern") or len(pattern) > _MAX_PATTERN_LENGTH:
        raise InvalidInputError(f"--effect-match takes 1 to {_MAX_PATTERN_LENGTH} characters.")
    try:
        # Python only warns of `[[:alpha:]]`, which it reads unlike Ruby and grep.
        with warnings.catch_warnings(action="error"):
            re.compile(pattern)
    except (re.error, OverflowError, ValueError, Warning) as error:
        raise InvalidInputError(
            f"--effect-match is no regular expression in Python's syntax: {error}"
        ) from None


def _triggers(named: tuple[str, ...], choices: tuple[Choice, ...]) -> tuple[str, ...]:
    """The ids of the choices that run the effect."""
    allowing = {choice.id.casefold(): choice.id for choice in choices if not declines(choice.id)}
    if not choices and not named:
        return ()
    if not named and list(allowing) == [APPROVE]:
        return (allowing[APPROVE],)
    if named and all(name.casefold() in allowing for name in named):
        return tuple(allowing[name.casefold()] for name in named)
    raise InvalidInputError(
        "--effect-on must name the choices that run the effect, and none that declines. "
        f"Choices: {spell_choices(choices) or 'none; add --choice or --confirm'}"
    )


def is_guarded(question: Question) -> bool:
    """Whether answering can approve something, so that a changed question must be refused."""
    return question.kind == "approval" or any(
        (question.choices, question.effect, question.pins, question.resume_instructions)
    )


def digest_of(question: Question, bullets: Iterable[str]) -> str:
    """`bullets` is the copy of the questions that a person reads in the file's body.

    Prose counts without its spacing, which editors change freely.
    """
    terms = (
        question.title,
        question.kind,
        question.questions,
        [one_line(bullet) for bullet in bullets],
        one_line(question.context or ""),
        question.choices,
        question.effect and question.effect[:6],
        question.resume_instructions,
        question.pins,
    )
    return hex_of(json.dumps(terms))[:32]
