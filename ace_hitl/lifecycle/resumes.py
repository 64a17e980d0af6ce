"""Claiming and finishing a resume, so that it is dispatched once."""

from ace_hitl.lifecycle import proofs
from ace_hitl.lifecycle.approvals import require_no_copy, require_not_lapsed
from ace_hitl.lifecycle.core import Lifecycle
from ace_hitl.lifecycle.judging import tampering
from ace_hitl.model.errors import ConflictError, NoAnswerError, NotPermittedError
from ace_hitl.model.folders import ARCHIVE, shelf_for
from ace_hitl.model.record import Call, Dispatch
from ace_hitl.model.times import iso
from ace_hitl.model.transitions import cancellation_of
from ace_hitl.model.values import Event, Resumption


def claim(lifecycle: Lifecycle, call: Call, seen: Event, wanted: bool) -> Resumption | None:
    """Say why nothing need be dispatched; or else, if `wanted`, claim the dispatch."""
    with lifecycle.changing(call, seen.id) as change:
        event, dispatch = change.event, change.record.dispatch
        if event.state == "cancelled":
            raise ConflictError(cancellation_of(event), code="already_cancelled", event=event)
        if event.open:
            raise NoAnswerError(f"Cannot resume '{event.id}' without an answer", event=event)
        if dispatch and dispatch.state != "failed":
            repeated = dispatch.state == "started" and dispatch.stamp.operation == call.operation
            if dispatch.state == "dispatched":
                return Resumption("repeated", event)
            return (
                None if repeated else Resumption("unfinished", event, None, iso(dispatch.stamp.at))
            )
        if event.waiting or event.collected_at:
            change.note("resume_skipped_waiter_active")
            return Resumption("waiter_active" if event.waiting else "collected", change.commit())
        require_not_lapsed(event)
        require_no_copy(change.stored, change.record, lifecycle.rules, event)
        if not wanted:
            return None
        reason = tampering(change.stored, change.record)
        reason = reason or proofs.rewriting(lifecycle, change.stored, change.record)
        if reason or (event.digest, event.answer) != (seen.digest, seen.answer):
            reason = reason or "it changed just now"
            raise ConflictError(f"Cannot resume '{event.id}': {reason}.", code="changed")
        if reason := lifecycle.store.exposure(event.id):
            raise NotPermittedError(f"Cannot resume '{event.id}': {reason}.")
        change.record = change.record._replace(dispatch=Dispatch("started", call.stamp()))
        change.note("resume_started")
        change.commit()
        return None


def succeed(lifecycle: Lifecycle, call: Call, event_id: str, mode: str, details: str) -> Event:
    with lifecycle.changing(call, event_id) as change:
        event, stamp = change.event, call.stamp()
        at = iso(stamp.at)
        change.record = change.record._replace(
            dispatch=Dispatch("dispatched", stamp), collected=change.record.collected or stamp
        )
        change.edit_fields(
            {
                "resume_dispatch_status": "dispatched",
                "resume_dispatch_attempted_at": at,
                "resumed_at": at,
                "resumed_by": details,
                "waiter_state": "resumed",
                "resume_dispatch_error": None,
            }
        )
        document = change.stored.document
        change.edit(document.with_body(document.body.with_dispatch_note(at, mode, details)))
        change.note("resume_dispatched", mode=mode, details=details)
        return change.commit(shelf_for(ARCHIVE, event.answered_at or event.created_at))


def fail(lifecycle: Lifecycle, call: Call, event_id: str, error: str) -> Event:
    """The answer stays, and a person may try the resume again."""
    with lifecycle.changing(call, event_id) as change:
        stamp = call.stamp()
        change.record = change.record._replace(dispatch=Dispatch("failed", stamp))
        change.edit_fields(
            {
                "resume_dispatch_status": "failed",
                "resume_dispatch_attempted_at": iso(stamp.at),
                "resume_dispatch_error": error,
            }
        )
        change.note("resume_failed", error=error)
        return change.commit()
