"""The steps of a wait. Blocking between them is the caller's part."""

from collections.abc import Mapping
from datetime import datetime
from typing import Literal

from ace_hitl.lifecycle import proofs, secrets
from ace_hitl.lifecycle.approvals import change_since_approval, require_no_copy, require_not_lapsed
from ace_hitl.lifecycle.core import Change, Lifecycle
from ace_hitl.lifecycle.view import view
from ace_hitl.model.answers import Secret
from ace_hitl.model.choices import is_approval
from ace_hitl.model.errors import ConflictError, EventCancelledError, NotPermittedError
from ace_hitl.model.record import Call
from ace_hitl.model.transitions import require
from ace_hitl.model.values import REDACTED, Event
from ace_hitl.store.protocol import Stored

Claim = Literal["read", "first", "take"]
"""What a wait wants: the answer, an approval that no other wait has had, or to consume it."""


def has_ended(event: Event) -> bool:
    return not event.open and not (event.effect and event.effect.unfinished)


def is_requester(call: Call, stored: Stored) -> bool:
    """The same OS user, in the asking worktree; or the owner of the asking token."""
    asker = stored.record.asked.by if stored.record else None
    if call.role:
        return call.user == asker
    return call.worktree == stored.worktree and call.user in (stored.owner, asker)


def is_asker(call: Call, stored: Stored) -> bool:
    """The requester, or the asking session wherever it is now."""
    session = None if call.role else stored.record and stored.record.session
    return is_requester(call, stored) or bool(session and session == call.session)


def require_requester(call: Call, stored: Stored, event: Event) -> None:
    if not is_requester(call, stored):
        where = "" if call.role else f", in {event.worktree}"
        raise NotPermittedError(
            f"Only its requester can consume HITL event '{event.id}': {event.requester}{where}. "
            f"Anyone can read it: ace-hitl wait {event.id}"
        )


def needs_requester_step(event: Event, claim: Claim) -> bool:
    """Whether its requester's machine must act before the answer is collected: run the effect,
    check the pinned files, or fetch a secret that a lost reply would take with it."""
    if event.effect and event.effect.unfinished:
        return True
    unchecked = event.pins and not (event.effect or event.declined)
    untaken = claim == "take" and event.took_secret and not event.consumed_at
    return bool(event.answer and (unchecked or untaken))


def begin(
    lifecycle: Lifecycle,
    call: Call,
    event_id: str,
    lease: Mapping[str, object],
    claim: Claim,
    *,
    stops_for_requester: bool = False,
) -> Event:
    """`lease` has the `waiter_*` keys that tell a reader of the file who waits. With
    `stops_for_requester`, an event that has one is left as it is."""
    with lifecycle.changing(call, event_id) as change:
        if stops_for_requester and needs_requester_step(change.event, claim):
            return change.event
        if has_ended(change.event):
            secret = _collect(lifecycle, change, call, claim, lease)
            return _revealed(_committed(change), secret)
        change.edit_fields({"waiter_state": "waiting", **lease})
        change.note("wait_started")
        return _committed(change)


def end(
    lifecycle: Lifecycle,
    call: Call,
    event_id: str,
    claim: Claim,
    *,
    give_up: Literal["timed_out", "interrupted"] | None = "timed_out",
    stops_for_requester: bool = False,
) -> Event:
    """Collect the answer; or else, with `give_up`, record why the wait ended with none."""
    with lifecycle.changing(call, event_id, repair=False) as change:
        event = change.event
        if stops_for_requester and needs_requester_step(event, claim):
            return event
        if has_ended(event):
            secret = _collect(lifecycle, change, call, claim, {})
            if not event.answer or event.effect or change.stored.document.body.answer:
                return _revealed(_committed(change), secret)
            # The answerer has yet to write the Markdown, and will put our receipt in it too.
            event = change.event
            change.commit_record(followed=claim != "take")
            return _revealed(event, secret)
        if not give_up:
            return event
        if not event.waiting:
            change.edit_fields({"waiter_state": give_up})
        change.note(f"wait_{give_up}")
        return _committed(change)


def end_unrecorded(lifecycle: Lifecycle, call: Call, event_id: str) -> Event:
    """For a waiter that may only read the store."""
    stored, record, _ = reading = lifecycle.refresh(call, event_id)
    require_not_lapsed(event := view(reading))
    _require_whole(event)
    if _leaves_asker_to_act(event):
        require_no_copy(stored, record, lifecycle.rules, event)
    return event


def _leaves_asker_to_act(event: Event) -> bool:
    """Whether its answer is an approval with no effect."""
    is_answered = event.answer is not None and not (event.effect or event.thread)
    return is_answered and is_approval(event, event.selected, event.outcome)


def _committed(change: Change) -> Event:
    """A commit reads the files again, and an answer that landed in them meanwhile is unchecked."""
    checked = change.event
    after = change.commit()
    return after if after._replace(metadata=checked.metadata) == checked else checked


def _collect(
    lifecycle: Lifecycle, change: Change, call: Call, claim: Claim, lease: Mapping[str, object]
) -> Secret | None:
    record, event, stamp = change.record, change.event, call.stamp()
    if not record.answer:
        return None
    require_not_lapsed(event)
    _require_whole(event)
    if not event.declined:
        _require_usable(lifecycle, change, call, claim)
    if not record.collected:
        change.record = record._replace(returned=record.returned or stamp)
        if is_asker(call, change.stored):
            change.record = change.record._replace(collected=stamp)
            if not event.secret_expired:
                change.note("collected", stamp=stamp)
        said = change.stored.document.string("waiter_state")
        if change.record != record and (lease or said != "waiting"):
            change.edit_fields({"waiter_state": "answered", **lease})
    if event.secret_expired and not secrets.went_to_effect(change.stored, record):
        raise _secret_gone(change)
    if claim == "take" and not (record.consumed and record.consumed.operation == call.operation):
        require_requester(call, change.stored, event)
        require(event, "consume")
        if record.restored_at and not event.declined:
            raise ConflictError(
                f"The server's database was restored from a backup, and HITL event '{event.id}' "
                "may have been consumed since. Do not proceed: ask again.",
                code="already_consumed",
                event=event,
            )
        secret = _take_secret(lifecycle, change) if record.answer.has_secret else None
        change.record = change.record._replace(consumed=stamp)
        change.note("consumed")
        return secret
    return None


def _require_whole(event: Event) -> None:
    """A program would use `[REDACTED]` as the value. A no, a receipt or an approval still holds."""
    is_used_as_text = not (event.declined or event.effect or event.action)
    if event.answer_masked and is_used_as_text and REDACTED in (event.answer or ""):
        raise ConflictError(
            f"The answer to HITL event '{event.id}' held a credential, which is no longer kept. "
            f"If you still need it, ask again. To read the rest: ace-hitl show {event.id}",
            code="masked",
            event=event,
        )


def _require_usable(lifecycle: Lifecycle, change: Change, call: Call, claim: Claim) -> None:
    event = change.event
    if claim == "take" or _leaves_asker_to_act(event):
        require_no_copy(change.stored, change.record, lifecycle.rules, event)
    is_use = claim != "read" and not (event.collected_at or event.is_proposal)
    proofs.require_proof(lifecycle, change, call, unused=is_use)
    if not event.effect:
        _require_fresh(lifecycle, change, call, claim)
    if is_use and event.action:
        proofs.use_up(lifecycle, event.id, call)


def _take_secret(lifecycle: Lifecycle, change: Change) -> Secret | None:
    secret = secrets.kept(lifecycle.store, change.stored, change.record)
    if secret or secrets.went_to_effect(change.stored, change.record):
        return secret
    raise _secret_gone(change)


def give_back(
    lifecycle: Lifecycle, call: Call, event_id: str, secret: Secret, taken_at: datetime
) -> float:
    """Undo the consume of a secret that reached nobody. Gives the seconds that it has left."""
    with lifecycle.changing(call, event_id) as change:
        require_requester(call, change.stored, change.event)
        record = change.record
        has_secret = record.answer and record.answer.has_secret
        if not has_secret or secrets.went_to_effect(change.stored, record):
            raise ConflictError(f"No consume was given a secret by HITL event '{event_id}'.")
        if record.consumed and record.consumed.at == taken_at:  # Or this is a repeat.
            change.record = record._replace(consumed=None)
            change.secret = secret if secrets.seconds_left(change.record) > 0 else None
            change.note("secret_returned")
            change.commit()
        return secrets.seconds_left(change.record)


def _secret_gone(change: Change) -> EventCancelledError:
    return EventCancelledError(
        f"The secret of HITL event '{change.stored.id}' has expired. A secret is kept for "
        f"{secrets.LIFETIME_S // 60} minutes, and only in the store where it was given. "
        "Do not proceed: ask again.",
        code="secret_expired",
        event=change.commit(),
    )


def _revealed(event: Event, secret: Secret | None) -> Event:
    return event._replace(answer=secret.text, values=secret.values) if secret else event


def _require_fresh(lifecycle: Lifecycle, change: Change, call: Call, claim: Claim) -> None:
    """With no effect the asker itself acts on an approval, so this is the last check."""
    event, collected = change.event, change.record.collected
    if (event.pins or not collected) and (
        reason := change_since_approval(change.stored, change.record, lifecycle.rules)
    ):
        raise ConflictError(
            f"HITL event '{event.id}' is answered, but {reason}. Do not proceed: undo the change, "
            "or ask again.",
            code="changed",
            event=event,
        )
    if claim == "first" and event.choices and collected and collected.operation != call.operation:
        raise ConflictError(
            f"Another command with the same key was given the answer to HITL event '{event.id}', "
            f"and may have acted on it. Do not act on it again. Read it: ace-hitl show {event.id}",
            code="already_collected",
            event=event,
        )
