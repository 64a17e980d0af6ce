"""What an answer means.

Doubt never approves: punctuation is forgiven after a word that rejects, and nowhere else.
"""

import re
from typing import NamedTuple

from ace_hitl.model.errors import InvalidAnswerError
from ace_hitl.model.text import clean_text
from ace_hitl.model.values import Choice, Effect, Event, Outcome, Question

APPROVE = "approve"
CONFIRM = (Choice(APPROVE), Choice("reject"))
PLACEHOLDER = "{answer}"
_YES = ("yes", "y", "approved")
_NO = ("no", "n", "deny", "reject", "rejected")
_PUNCTUATION = ".,:;!?"


class Meaning(NamedTuple):
    text: str
    choice: str | None = None
    outcome: Outcome | None = None


def declines(choice_id: str) -> bool:
    return choice_id.casefold() in _NO


def opens_with_rejection(text: str) -> bool:
    first = re.match(r"[\W_]*([^\W_]+)", text)
    return first is not None and declines(first[1])


def stops_resume_command(event: Event) -> bool:
    """Free text has no outcome, but a command must not run after "No, leave it"."""
    return event.outcome == "rejected" or opens_with_rejection(event.answer or "")


def read_answer(typed: str, question: Question) -> Meaning:
    text = clean_text(typed, "answer")
    if not text:
        raise InvalidAnswerError("The answer is empty, so the event is still pending.")
    if question.choices:
        return _read_choice(text, question.choices)
    if question.effect:
        return Meaning(text, outcome="rejected" if declines(text.rstrip(_PUNCTUATION)) else None)
    if question.kind != "approval":
        return Meaning(text)
    # `create --kind approval` takes any text, as in the Ruby tool, but a plain yes or no counts.
    if opens_with_rejection(text):
        return Meaning(text, outcome="rejected")
    return Meaning(text, outcome="approved" if _named(text, CONFIRM[:1], False) else None)


def _read_choice(text: str, choices: tuple[Choice, ...]) -> Meaning:
    # Where ids are numbers, a position would be a second reading of the same digit.
    numbered = not any(choice.id.isdigit() for choice in choices)
    if choice := _named(text, choices, numbered):
        return Meaning(text, choice.id, _outcome_of(choice))
    if opens_with_rejection(text):
        return Meaning(text, next((c.id for c in choices if declines(c.id)), None), "rejected")
    raise InvalidAnswerError(
        f"This answer names no choice, so the event is still pending: {text}\n"
        f"Choices: {spell_choices(choices)}. A note may follow a choice's id, after a space; "
        "a number or 'yes' counts only alone."
    )


def _named(text: str, choices: tuple[Choice, ...], numbered: bool) -> Choice | None:
    word, *note = text.casefold().split(None, 1)
    by_id = {choice.id.casefold(): choice for choice in choices}
    if note:
        return None if word in _YES or word.isdigit() else by_id.get(word)
    if word in by_id:
        return by_id[word]
    if word in _YES:
        return next((by_id[name] for name in (APPROVE, *_YES) if name in by_id), None)
    by_number = {str(number): choice for number, choice in enumerate(choices, 1)}
    return by_number.get(word) if numbered else None


def _outcome_of(choice: Choice) -> Outcome:
    if declines(choice.id):
        return "rejected"
    return "approved" if choice.id.casefold() in (APPROVE, *_YES) else "continue"


def spell_choices(choices: tuple[Choice, ...]) -> str:
    numbered = not any(choice.id.isdigit() for choice in choices)
    return ", ".join(
        (f"{number}) " if numbered else "")
        + (f"{choice.id} ({choice.label})" if choice.label else choice.id)
        for number, choice in enumerate(choices, 1)
    )


def same_answer(first: Meaning, second: Meaning) -> bool:
    """`yes` repeats `approve`; `approve carefully` does not."""
    if first.choice is None or first.choice != second.choice:
        return first.text == second.text
    return first.text.split(None, 1)[1:] == second.text.split(None, 1)[1:]


def allows(effect: Effect, choice: str | None, outcome: Outcome | None) -> bool:
    return outcome != "rejected" and (not effect.on or choice in effect.on)
