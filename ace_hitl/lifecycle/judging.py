"""Whether an answer may stand. Every face and every hand edit passes through `judge`."""

from collections.abc import Callable
from typing import NamedTuple

from ace_hitl.model.answers import Meaning, opens_with_rejection, read_answer
from ace_hitl.model.errors import ConflictError, InvalidAnswerError
from ace_hitl.model.questions import digest_of, is_guarded
from ace_hitl.model.record import Record
from ace_hitl.model.values import Pin
from ace_hitl.store.body import Body
from ace_hitl.store.protocol import Stored


class Rules(NamedTuple):
    """`changed_pins` gives the paths of pinned files that no longer have their content."""

    answer_on_save: bool
    allow_self_answer: bool
    changed_pins: Callable[[tuple[Pin, ...]], list[str]]


def digest(stored: Stored) -> str:
    return digest_of(stored.question, stored.document.body.bullets)


def tampering(stored: Stored, record: Record) -> str | None:
    guarded = stored.record is not None and (record.guarded or is_guarded(stored.question))
    if guarded and digest(stored) != record.digest:
        return "its title, question, context, choices or command changed since it was asked"
    return None


def change_since_ask(stored: Stored, record: Record, rules: Rules) -> str | None:
    if change := tampering(stored, record):
        return change
    paths = rules.changed_pins(record.pins) if record.pins else []
    return f"a pinned file changed since it was asked: {', '.join(paths)}" if paths else None


def judge(
    stored: Stored, record: Record, typed: str, rules: Rules, expect: str | None = None
) -> Meaning:
    """Read an answer, and refuse any but a rejection if the event is not what was shown."""
    change = change_since_ask(stored, record, rules)
    way_out = "Undo the change, or reject it and have it asked again."
    if not change and expect is not None and expect != digest(stored):
        change = f"it changed since it was shown (its digest is not {expect})"
        way_out = f"Read it again: ace-hitl show {stored.id}"
    question = stored.question
    if change and opens_with_rejection(typed):
        return read_answer(typed, question)._replace(outcome="rejected")
    meaning = read_answer(typed, question)
    if meaning.choice and meaning.outcome != "rejected" and Body(typed, "\n").has_answer_heading:
        raise InvalidAnswerError("There is a second `## Answer` heading. Keep one answer.")
    if change and meaning.outcome != "rejected":
        raise ConflictError(
            f"HITL event '{stored.id}' cannot take this answer: {change}. {way_out}\n"
            f"Your answer was refused: {meaning.text}",
            code="changed",
        )
    return meaning
