"""Whether an approval still holds: it is fresh, no copy, and for what has not changed since."""

from datetime import UTC, datetime, timedelta

from ace_hitl.lifecycle.judging import (
    Rules,
    changes_since_ask,
    obstacle_for,
    obstacle_to_approval,
    tampering,
)
from ace_hitl.model.changes import difference
from ace_hitl.model.choices import is_approval
from ace_hitl.model.errors import ConflictError
from ace_hitl.model.record import Call, Record, is_elsewhere
from ace_hitl.model.times import iso
from ace_hitl.model.values import Event
from ace_hitl.store.protocol import Stored

_LIFETIME = timedelta(days=1)


def lapses_at(stored: Stored, record: Record) -> datetime | None:
    """None unless it has an approval that nobody has used."""
    answer, question = record.answer, stored.question
    if not answer or record.consumed or record.applying or record.result or stored.effect_start:
        return None
    # To read the approval of a proposal is not to use it.
    is_proposal = question.is_proposal
    if (record.collected and not is_proposal) or is_resumed(record):
        return None
    if stored.is_thread or not is_approval(question, answer.chosen, answer.outcome):
        return None
    return record.expires_at or answer.stamp.at + _LIFETIME


def is_resumed(record: Record) -> bool:
    return record.dispatch is not None and record.dispatch.state != "failed"


def user_of_answer(stored: Stored, record: Record) -> str | None:
    """Once it has one, the answer must stay."""
    if record.returned or record.collected or is_resumed(record):
        return "a waiter"
    may_have_run = record.result is not None and record.result.state not in ("mismatch", "blocked")
    return "its effect" if may_have_run or stored.effect_start else None


def can_be_amended(stored: Stored, record: Record) -> bool:
    if record.phase != "answer-delivered" or stored.is_thread:
        return False
    return not (record.sensitive or stored.question.sensitive or user_of_answer(stored, record))


def with_can_amend(event: Event, call: Call, stored: Stored, record: Record, rules: Rules) -> Event:
    """A view says whether anyone can, and this whether the caller can."""
    if event.can_amend and (call.role == "agent" or obstacle_for(call, stored, record, rules)):
        return event._replace(can_amend=False)
    return event


def has_lapsed(stored: Stored, record: Record) -> bool:
    moment = lapses_at(stored, record)
    return moment is not None and moment <= datetime.now(UTC)


def require_not_lapsed(event: Event) -> None:
    if event.lapses_at and event.lapsed:
        raise ConflictError(
            f"The approval of HITL event '{event.id}' lapsed unused at {iso(event.lapses_at)}. "
            "Do not proceed: ask again.",
            code="lapsed",
            event=event,
        )


def require_no_copy(stored: Stored, record: Record, rules: Rules, event: Event) -> None:
    """Only the original knows whether its answer has been used."""
    if stored.worktree != record.worktree and rules.is_copy(stored.id, record):
        raise ConflictError(
            f"HITL event '{stored.id}' was asked in {record.worktree}, and this is a copy, in "
            "which its answer cannot be used. Do not proceed: use it there, or ask again here.",
            code="changed",
            event=event,
        )


def change_since_approval(stored: Stored, record: Record, rules: Rules) -> str | None:
    # Only an approval that has been used is masked, and a wait may read it again.
    is_read_again = record.masked and not record.effect and (record.collected or is_resumed(record))
    if obstacle := (tampering if is_read_again else obstacle_to_approval)(stored, record):
        return obstacle
    if is_elsewhere(record.worktree):  # Its requester's machine makes the other checks.
        paths = ", ".join(rules.reported)
        return f"a pinned file changed since it was asked: {paths}" if paths else None
    accepted = record.answer.accepted if record.answer else None
    return difference(changes_since_ask(stored, record, rules), accepted)
