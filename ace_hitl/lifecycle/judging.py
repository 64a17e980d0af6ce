"""Whether an answer may stand. Every face and every hand edit passes through `judge`."""

from collections.abc import Callable
from typing import NamedTuple

from ace_hitl.lifecycle.secrets import as_asked
from ace_hitl.model.answers import Matcher, Meaning, Said, read_answer
from ace_hitl.model.choices import opens_with_rejection
from ace_hitl.model.digests import digest_of
from ace_hitl.model.errors import ConflictError, InvalidAnswerError, NotPermittedError
from ace_hitl.model.questions import is_guarded
from ace_hitl.model.record import Answer, Record, Stamp, is_elsewhere
from ace_hitl.model.values import DECLINING, REDACTED, Pin
from ace_hitl.store.body import Body
from ace_hitl.store.protocol import Stored


class Rules(NamedTuple):
    """`changed_pins` gives the paths of pinned files that no longer have their content. Those of an
    event from another machine are what its requester has `reported`. Without `hand_edits`, no
    Markdown settles an event that has a record. `approvers` are the project's. `aliases`
    are other names by which approvers may name the caller."""

    answer_on_save: bool
    allow_self_answer: bool
    changed_pins: Callable[[tuple[Pin, ...]], list[str]]
    matches: Matcher
    reported: tuple[str, ...] = ()
    hand_edits: bool = True
    approvers: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()


def digest(stored: Stored) -> str:
    return digest_of(stored.question, stored.document.body.bullets)


def tampering(stored: Stored, record: Record) -> str | None:
    guarded = stored.record is not None and (record.guarded or is_guarded(stored.question))
    if guarded and digest(stored) != record.digest:
        return "its title, question, context, form or command changed since it was asked"
    return None


def change_since_ask(stored: Stored, record: Record, rules: Rules) -> str | None:
    if change := tampering(stored, record):
        return change
    is_here = record.pins and not is_elsewhere(record.worktree)
    paths = rules.changed_pins(record.pins) if is_here else rules.reported
    return f"a pinned file changed since it was asked: {', '.join(paths)}" if paths else None


def approvers_of(stored: Stored) -> tuple[str, ...]:
    """An asker can pick among its project's approvers, and cannot add to them."""
    asked = stored.question.approvers
    if not stored.approvers:
        return asked
    return tuple(name for name in stored.approvers if _is_among(name, asked)) or stored.approvers


def require_approver(stored: Stored, name: str, *aliases: str) -> None:
    approvers = approvers_of(stored)
    if approvers and not any(_is_among(each, approvers) for each in (name, *aliases)):
        raise NotPermittedError(
            f"Only {' or '.join(approvers)} may answer HITL event '{stored.id}', and you are "
            f"{name}. It is still pending.",
            code="not_an_approver",
        )


def _is_among(name: str, names: tuple[str, ...]) -> bool:
    return name.casefold() in map(str.casefold, names)


def judge(
    stored: Stored, record: Record, said: Said, rules: Rules, expect: str | None = None
) -> Meaning:
    """Read an answer, and refuse any that does not decline if the event is not what was shown."""
    change = change_since_ask(stored, record, rules)
    way_out = "Undo the change, or reject it and have it asked again."
    if not change and expect is not None and expect != digest(stored):
        change = f"it changed since it was shown (its digest is not {expect})"
        way_out = f"Read it again: ace-hitl show {stored.id}"
    question = as_asked(stored, record)
    meaning = read_answer(said, question, rules.matches)
    declined = meaning.outcome in DECLINING
    if change and not (declined or meaning.secret) and opens_with_rejection(meaning.text):
        return meaning._replace(outcome="rejected")
    if meaning.selected and not declined and Body(said.text, "\n").has_answer_heading:
        raise InvalidAnswerError("There is a second `## Answer` heading. Keep one answer.")
    if change and not declined:
        raise ConflictError(
            f"HITL event '{stored.id}' cannot take this answer: {change}. {way_out}\n"
            f"Your answer was refused: {REDACTED if question.sensitive else meaning.text}",
            code="changed",
        )
    return meaning


def recorded(meaning: Meaning, stamp: Stamp) -> Answer:
    choice, *others = meaning.selected or (None,)
    return Answer(
        text=meaning.text,
        choice=None if others else choice,
        outcome=meaning.outcome,
        stamp=stamp,
        selected=meaning.selected if others else (),
        values=meaning.values,
        has_secret=meaning.secret is not None,
    )
