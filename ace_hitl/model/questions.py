"""The rules that a new question must meet."""

from collections.abc import Iterable, Sized

from ace_hitl.model.answers import PLACEHOLDER
from ace_hitl.model.choices import APPROVE, CONFIRM, declines, spell_choices
from ace_hitl.model.errors import InvalidInputError
from ace_hitl.model.text import MAX_FILE_BYTES, clean_text, one_line, with_indent
from ace_hitl.model.times import positive_or
from ace_hitl.model.values import (
    DECLINING,
    DEFAULT_EFFECT_TIMEOUT_S,
    KINDS,
    PRIORITIES,
    Choice,
    Clipboard,
    Effect,
    Question,
)

_MAX_TITLE_LENGTH = 1000
_MAX_ITEMS = 500
_CUT_TITLE_LENGTH = 200
_MAX_ARGUMENTS = 64
_MAX_ARGUMENT_LENGTH = 4096
_MAX_EFFECT_TIMEOUT_S = 24 * 3600


def check_kind(kind: str) -> str:
    if kind not in KINDS:
        raise InvalidInputError(f"Invalid kind '{kind}'. Allowed: {', '.join(KINDS)}")
    return kind


def check_priority(priority: str) -> str:
    if (word := priority.strip().lower()) not in PRIORITIES:
        raise InvalidInputError(f"Invalid priority '{priority}'. Allowed: {', '.join(PRIORITIES)}")
    return word


def check_count(items: Sized, name: str) -> None:
    if len(items) > _MAX_ITEMS:
        raise InvalidInputError(
            f"{len(items):,} {name} are over the limit of {_MAX_ITEMS}. Give fewer, or put the "
            "list in the body or in a file.",
            code="too_large",
        )


def check_title(title: str) -> str:
    if len(title) > _MAX_TITLE_LENGTH:
        raise InvalidInputError(
            f"The title is over the limit of {_MAX_TITLE_LENGTH:,} characters. Shorten it, and put "
            "the rest in the question or the body.",
            code="too_large",
        )
    return title


def _checked_title(question: Question) -> str:
    """One that only repeats the question can be cut with no loss."""
    if not (title := clean_text(question.title, "title")):
        raise InvalidInputError("Title required")
    if len(title) > _MAX_TITLE_LENGTH and question.title in question.questions:
        return f"{one_line(title)[: _CUT_TITLE_LENGTH - 1]}…"
    return check_title(title)


def checked(question: Question) -> Question:
    """Return `question` trimmed and completed, or say what is wrong with it."""
    title = _checked_title(question)
    for name in ("choices", "inputs", "tags", "questions"):
        check_count(getattr(question, name), name)
    if question.choices or question.inputs or question.multiple:
        from ace_hitl.model.form_rules import checked_form

        question = checked_form(question)
    choices = question.choices
    effect = question.effect and _checked_effect(question.effect)
    if effect:
        places_text = any(PLACEHOLDER in argument for argument in effect.argv)
        if places_text and question.sensitive:
            raise InvalidInputError(
                f"A secret cannot go into {PLACEHOLDER}, as other users can see a program's "
                "arguments. Have the effect read it on stdin."
            )
        takes_text = places_text or effect.match is not None or question.secret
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
        clipboard=question.clipboard and _checked_clipboard(question.clipboard),
        priority=check_priority(question.priority),
        approvers=checked_approvers(question.approvers),
    )


def checked_approvers(names: Iterable[str]) -> tuple[str, ...]:
    """An empty name, as from an unset variable, must not come to mean anyone."""
    if not (given := tuple(names)):
        return ()
    from ace_hitl.model.mail import checked_name

    split = [part for name in given for part in name.split(",")]
    check_count(split, "approvers")
    return tuple(dict.fromkeys(checked_name(name, "approver's name") for name in split))


def _checked_clipboard(clipboard: Clipboard) -> Clipboard:
    label = one_line(clean_text(clipboard.label, "clipboard's label"))
    clean_text(clipboard.value, "clipboard's value")
    if not (label and clipboard.value):
        raise InvalidInputError("A clipboard hand-off needs a label and a value.")
    return Clipboard(label, clipboard.value, bool(clipboard.sensitive))


def _non_blank(texts: Iterable[str], what: str) -> tuple[str, ...]:
    return tuple(filter(None, (clean_text(text, what) for text in texts)))


def _checked_context(context: str) -> str | None:
    # The first line's indent can be meaningful: it may open a code block or a diff.
    return clean_text(context, "body", MAX_FILE_BYTES, with_indent) or None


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
        from ace_hitl.model.form_rules import check_pattern

        check_pattern(effect.match, "--effect-match")
    timeout_s = float(positive_or(effect.timeout_s, DEFAULT_EFFECT_TIMEOUT_S))
    if timeout_s > _MAX_EFFECT_TIMEOUT_S:
        raise InvalidInputError("--effect-timeout-s is at most 24h.")
    cwd = str(effect.cwd) if effect.cwd else None
    declared = Effect(tuple(effect.argv), cwd, effect.match, timeout_s, effect.on, (*effect.env,))
    return declared._replace(independent=bool(effect.independent))


def _triggers(named: tuple[str, ...], choices: tuple[Choice, ...]) -> tuple[str, ...]:
    """The ids of the choices that run the effect."""
    allowing = {
        choice.id.casefold(): choice
        for choice in choices
        if not declines(choice.id) and choice.effective_outcome not in DECLINING
    }
    if not choices and not named:
        return ()
    if not named and list(allowing) == [APPROVE]:
        return (allowing[APPROVE].id,)
    if not named and [choice.outcome for choice in allowing.values()] == ["approved"]:
        return tuple(choice.id for choice in allowing.values())
    if named and all(name.casefold() in allowing for name in named):
        return tuple(allowing[name.casefold()].id for name in named)
    raise InvalidInputError(
        "--effect-on must name the choices that run the effect, and none that declines: "
        "give one such as stop or cancel another id, or an `outcome` in a form. "
        f"Choices: {spell_choices(choices) or 'none; add --choice or --confirm'}"
    )


def is_guarded(question: Question) -> bool:
    """Whether answering can approve something, so that a changed question must be refused."""
    return question.kind == "approval" or any(
        (
            question.choices,
            question.effect,
            question.pins,
            question.resume_instructions,
            question.inputs,
            question.secret,
            question.approvers,
        )
    )
