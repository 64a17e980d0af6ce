"""Which choices an answer names.

Doubt never approves: punctuation is forgiven after a word that rejects, and nowhere else.
"""

import re
from collections.abc import Sequence

from ace_hitl.model.errors import InvalidAnswerError, InvalidInputError
from ace_hitl.model.values import (
    APPROVING_IDS,
    GO_AHEAD,
    REJECTING_IDS,
    Choice,
    Event,
    Outcome,
    Question,
)

APPROVE, *_YES = APPROVING_IDS
CONFIRM = (Choice(APPROVE), Choice("reject"))
_PUNCTUATION = ".,:;!?"


def declines(choice_id: str) -> bool:
    return choice_id.casefold() in REJECTING_IDS


def is_bare_rejection(text: str) -> bool:
    return declines(text.rstrip(_PUNCTUATION))


def opens_with_rejection(text: str) -> bool:
    first = re.match(r"[\W_]*([^\W_]+)", text)
    return first is not None and declines(first[1])


def is_confirm(choices: Sequence[Choice]) -> bool:
    return tuple(choice._replace(recommended=False) for choice in choices) == CONFIRM


def recommending(name: str, choices: Sequence[Choice]) -> tuple[Choice, ...]:
    if not (meant := named(name, choices, numbered=False)):
        raise InvalidInputError(
            f"--recommend must name a choice. Choices: {spell_choices(choices) or 'none'}"
        )
    return tuple(c._replace(recommended=True) if c == meant else c for c in choices)


def are_numbered(choices: Sequence[Choice]) -> bool:
    """Where ids are numbers, a position would be a second reading of the same digit."""
    return not any(choice.id.isdigit() for choice in choices)


def named(text: str, choices: Sequence[Choice], numbered: bool) -> Choice | None:
    word, *note = text.casefold().split(None, 1) or [""]
    by_id = {choice.id.casefold(): choice for choice in choices}
    if note:
        return None if word in _YES or word.isdigit() else by_id.get(word)
    if word in by_id:
        return by_id[word]
    if word in _YES:
        return next((by_id[name] for name in APPROVING_IDS if name in by_id), None)
    by_number = {str(number): choice for number, choice in enumerate(choices, 1)}
    return by_number.get(word) if numbered else None


def read_typed(text: str, question: Question | Event) -> tuple[tuple[str, ...], Outcome]:
    """The ids that `text` opens with, and their outcome."""
    choices = question.choices
    names = [text]
    if question.multiple:
        names = text.partition("\n")[0].replace(",", " ").split()
    found = [named(name, choices, are_numbered(choices)) for name in names]
    if found and None not in found:
        return _together([choice for choice in choices if choice in found])
    if opens_with_rejection(text):
        return _rejection(choices)
    rule = "A note may follow a choice's id, after a space; a number or 'yes' counts only alone."
    if question.multiple:
        rule = "Put ids or numbers on the first line, with commas between. A note may go below."
    echo = "." if question.sensitive or not text else f": {text}"
    raise InvalidAnswerError(
        f"This answer names no choice, so the event is still pending{echo}\n"
        f"Choices: {spell_choices(choices)}. {rule}"
    )


def read_picked(picked: Sequence[str], question: Question) -> tuple[tuple[str, ...], Outcome]:
    """As `read_typed`, for choices that come apart from any text. Any event can be rejected."""
    choices = question.choices
    names = [name.strip() for given in picked for name in given.split(",")]
    found = [named(n, choices, are_numbered(choices)) if " " not in n else None for n in names]
    if found == [None] and declines(names[0]):
        return _rejection(choices)
    offered = f"Choices: {spell_choices(choices)}." if choices else "It has no choices."
    if None in found:
        name = "That" if question.sensitive else f"'{names[found.index(None)]}'"
        raise InvalidAnswerError(f"{name} is no choice, so the event is still pending. {offered}")
    if len(set(found)) > 1 and not question.multiple:
        raise InvalidAnswerError(f"The event takes one choice, and is still pending. {offered}")
    return _together([choice for choice in choices if choice in found])


def _rejection(choices: Sequence[Choice]) -> tuple[tuple[str, ...], Outcome]:
    ids = [choice.id for choice in choices if choice.effective_outcome == "rejected"]
    return tuple(sorted(ids, key=declines, reverse=True)[:1]), "rejected"


def _together(chosen: Sequence[Choice]) -> tuple[tuple[str, ...], Outcome]:
    ids, outcomes = tuple(c.id for c in chosen), {choice.effective_outcome for choice in chosen}
    if len(outcomes) == 1:
        return ids, outcomes.pop()
    if outcomes.issubset(GO_AHEAD):
        return ids, "approved"
    spelled = ", ".join(f"{choice.id} ({choice.effective_outcome})" for choice in chosen)
    raise InvalidAnswerError(
        f"These choices contradict each other, so the event is still pending: {spelled}."
    )


def spell_choice(choice: Choice) -> str:
    says_more = choice.effective_outcome != Choice(choice.id).effective_outcome
    remarks = [str(choice.outcome)] * says_more + ["recommended"] * choice.recommended
    label = f" ({choice.label})" if choice.label else ""
    return choice.id + label + (f" [{', '.join(remarks)}]" if remarks else "")


def spell_choices(choices: Sequence[Choice]) -> str:
    numbered = are_numbered(choices)
    return ", ".join(
        (f"{number}) " if numbered else "") + spell_choice(choice)
        for number, choice in enumerate(choices, 1)
    )
