"""The steps of a wait. Blocking between them is the caller's part."""

from collections.abc import Mapping

from ace_hitl.lifecycle.core import Change, Lifecycle
from ace_hitl.model.errors import NotPermittedError
from ace_hitl.model.record import Call
from ace_hitl.model.transitions import require
from ace_hitl.model.values import Event
from ace_hitl.store.protocol import Stored


def has_ended(event: Event) -> bool:
    return not event.open and not (event.effect and event.effect.unfinished)


def is_requester(call: Call, stored: Stored) -> bool:
    """The same OS user, in the asking worktree."""
    asker = stored.record.asked.by if stored.record else None
    return call.worktree == stored.worktree and call.user in (stored.owner, asker)


def require_requester(call: Call, stored: Stored, event: Event) -> None:
    if not is_requester(call, stored):
        raise NotPermittedError(
            f"Only its requester can consume HITL event '{event.id}': {event.requester}, in "
            f"{event.worktree}. Anyone can read it: ace-hitl wait {event.id}"
        )


def begin(
    lifecycle: Lifecycle, call: Call, event_id: str, lease: Mapping[str, object], take: bool
) -> Event:
    """`lease` has the `waiter_*` keys that tell a reader of the file who waits."""
    with lifecycle.changing(call, event_id) as change:
        if has_ended(change.event):
            return _collect(change, call, take, lease)
        change.edit_fields({"waiter_state": "waiting", **lease})
        change.note("wait_started")
        return change.commit()


def end(lifecycle: Lifecycle, call: Call, event_id: str, take: bool) -> Event:
    """Collect the answer, and with `take` consume it; or else record that the wait timed out."""
    with lifecycle.changing(call, event_id) as change:
        if has_ended(change.event):
            return _collect(change, call, take, {})
        if not change.event.waiting:
            change.edit_fields({"waiter_state": "timed_out"})
        change.note("wait_timed_out")
        return change.commit()


def _collect(change: Change, call: Call, take: bool, lease: Mapping[str, object]) -> Event:
    record, event = change.record, change.event
    if event.state == "cancelled":
        if change.stored.document.string("waiter_state") == "waiting":
            change.edit_fields({"waiter_state": "cancelled"})
        return change.commit()
    if not record.collected:
        change.record = record._replace(collected=call.stamp())
        change.edit_fields({"waiter_state": "answered", **lease})
        change.note("collected")
    if take and not (record.consumed and record.consumed.operation == call.operation):
        require_requester(call, change.stored, event)
        require(event, "consume")
        change.record = change.record._replace(consumed=call.stamp())
        change.note("consumed")
    return change.commit()
