"""Reading a proposed change, and the steps of applying it. The caller writes its files."""

from typing import NamedTuple

from ace_hitl.lifecycle import proofs
from ace_hitl.lifecycle.approvals import change_since_approval, require_no_copy, require_not_lapsed
from ace_hitl.lifecycle.core import Change, Lifecycle
from ace_hitl.lifecycle.waits import is_requester
from ace_hitl.model.endings import require_success
from ace_hitl.model.errors import ConflictError, InvalidInputError, NoAnswerError, NotPermittedError
from ace_hitl.model.patches import changed_files
from ace_hitl.model.proposals import DIFF, ApplyState, is_as_proposed
from ace_hitl.model.record import Call, Rewrite
from ace_hitl.model.times import iso
from ace_hitl.model.values import Event


class Approved(NamedTuple):
    """`unfinished` is what an earlier apply set out to write, if it never ended."""

    event: Event
    patch: bytes
    unfinished: tuple[Rewrite, ...]


def patch_of(lifecycle: Lifecycle, event: Event) -> bytes:
    _require_proposal(event)
    patch = lifecycle.store.attachment(event.id, DIFF)
    if patch is None or not is_as_proposed(patch, event.attachments):
        fate = "is gone" if patch is None else "has changed since it was proposed"
        raise ConflictError(
            f"The diff of HITL event '{event.id}' {fate}, so it is neither shown nor applied. "
            "Have it proposed again.",
            code="changed",
            event=event,
        )
    return patch


def with_changed_files(lifecycle: Lifecycle, event: Event) -> Event:
    """From the diff itself, and not from what its asker says of it."""
    try:
        return event._replace(changed_files=changed_files(patch_of(lifecycle, event)))
    except ConflictError:
        return event


def state_of(lifecycle: Lifecycle, event_id: str) -> ApplyState:
    record = lifecycle.store.record(event_id)
    if record and record.applied:
        return "applied"
    return "unfinished" if record and record.applying else "not_applied"


def approved(lifecycle: Lifecycle, call: Call, event_id: str, applier: str | None) -> Approved:
    with lifecycle.changing(call, event_id) as change:
        _require_approval(lifecycle, change, call, applier)
        return Approved(
            change.event, patch_of(lifecycle, change.event), change.record.applying or ()
        )


def begin(
    lifecycle: Lifecycle, call: Call, event_id: str, files: tuple[Rewrite, ...], applier: str | None
) -> None:
    """From here on, the answer cannot be amended."""
    with lifecycle.changing(call, event_id) as change:
        _require_approval(lifecycle, change, call, applier)
        if change.record.applying == files:
            return
        returned = change.record.returned or call.stamp()
        change.record = change.record._replace(applying=files, returned=returned, applier=applier)
        change.note("apply_started", files=[file.path for file in files])
        change.commit()


def finish(
    lifecycle: Lifecycle, call: Call, event_id: str, applier: str | None, *, forced: bool
) -> Event:
    with lifecycle.changing(call, event_id) as change:
        record, stamp = change.record, call.stamp()
        if record.applier != applier or not (record.applying or record.applied):
            raise ConflictError(f"No apply of HITL event '{event_id}' was begun from here.")
        if record.applied:
            return change.event
        change.record = record._replace(
            applying=None,
            applied=stamp,
            collected=record.collected or stamp,
            consumed=record.consumed or stamp,
        )
        paths = [file.path for file in record.applying or ()]
        change.note("applied", files=paths, forced=forced or None, digest=record.digest)
        event = change.commit()
        proofs.use_up(lifecycle, event_id, call)
        return event


def abandon(
    lifecycle: Lifecycle, call: Call, event_id: str, reason: str, applier: str | None
) -> None:
    """Every file is as it was, so the approval can still be used."""
    with lifecycle.changing(call, event_id) as change:
        if not change.record.applying or change.record.applier != applier:
            return
        change.record = change.record._replace(applying=None, applier=None)
        change.note("apply_undone", reason=reason)
        change.commit()


def _require_proposal(event: Event) -> None:
    if not event.is_proposal:
        raise InvalidInputError(
            f"HITL event '{event.id}' proposes no change. Read it: ace-hitl show {event.id}",
            code="invalid_diff",
            event=event,
        )


def _require_approval(
    lifecycle: Lifecycle, change: Change, call: Call, applier: str | None
) -> None:
    event, record = change.event, change.record
    _require_proposal(event)
    if not is_requester(call, change.stored):
        raise NotPermittedError(
            f"Only its requester can apply HITL event '{event.id}': {event.requester}, in "
            f"{event.worktree}.",
            event=event,
        )
    if event.open:
        raise NoAnswerError(
            f"HITL event '{event.id}' has no answer yet, so nothing was applied.\n"
            f"To wait for one: ace-hitl wait {event.id}",
            event=event,
        )
    require_not_lapsed(require_success(event))
    require_no_copy(change.stored, record, lifecycle.rules, event)
    if record.consumed and not record.applying:
        fact = (
            f"was already applied, at {iso(record.applied.at)}."
            if record.applied
            else "was not applied, but `consume` has taken its approval. Propose it again."
        )
        raise ConflictError(f"HITL event '{event.id}' {fact}", code="already_consumed", event=event)
    if record.applying and record.applier != applier:
        raise ConflictError(
            f"Another worktree has begun to apply HITL event '{event.id}'. Finish it there, or "
            "propose it again.",
            code="already_consumed",
            event=event,
        )
    reason = change_since_approval(change.stored, record, lifecycle.rules)
    if not change.stored.record or not record.asked.operation:
        reason = "the record of what was proposed is gone"
    if reason:
        raise ConflictError(
            f"HITL event '{event.id}' is approved, but {reason}. Nothing was applied.",
            code="changed",
            event=event,
        )
    proofs.require_proof(lifecycle, change, call, unused=True)
