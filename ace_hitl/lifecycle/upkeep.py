"""The rules for tidying a store: what may be archived or deleted, and what may change its id."""

from contextlib import suppress
from datetime import datetime

from ace_hitl.lifecycle.core import Lifecycle, log_entry
from ace_hitl.lifecycle.hand_edits import Reading
from ace_hitl.lifecycle.view import view
from ace_hitl.lifecycle.waits import has_ended
from ace_hitl.model.errors import NotFoundError
from ace_hitl.model.folders import ARCHIVE
from ace_hitl.model.record import Call, Stamp
from ace_hitl.model.values import Event
from ace_hitl.store.yaml.values import Quoted


def is_done_with(event: Event, cutoff: datetime | None) -> bool:
    old = cutoff is None or event.updated_at < cutoff
    return old and has_ended(event) and not event.waiting and event.folder != ARCHIVE


def is_still_needed(lifecycle: Lifecycle, reading: Reading) -> bool:
    """Of a settled event: its asker, a person or an open thread has yet to act on it."""
    event = view(reading)
    if not has_ended(event) or event.waiting or (event.effect and event.effect.needs_person):
        return True
    if event.worktree_gone:
        return False
    if reading.record.applying or reading.stored.holds_secret:
        return True
    with suppress(NotFoundError):
        if event.thread_id and lifecycle.peek(event.thread_id).open:
            return True
    is_awaited = event.request and event.answer and event.folder != ARCHIVE and not event.effect
    return bool(is_awaited and not (event.collected_at or event.lapsed or event.thread_id))


def prune(lifecycle: Lifecycle, call: Call, event_id: str, cutoff: datetime) -> bool:
    with lifecycle.store.lock(event_id):
        reading = lifecycle.read(event_id)
        if last_step(reading) >= cutoff or is_still_needed(lifecycle, reading):
            return False
        lifecycle.store.remove(event_id)
        lifecycle.store.log([log_entry(view(reading), call, "pruned", {})])
    return True


def last_step(reading: Reading) -> datetime:
    record, post = reading.record, reading.stored.last_post
    stamps = (record.collected, record.acknowledged, record.applied, reading.stored.effect_start)
    times = [stamp.at for stamp in stamps if stamp] + ([post.created_at] if post else [])
    return max([view(reading).updated_at, *times])


def is_doubtful(event: Event) -> bool:
    return bool(event.effect and event.effect.state == "unknown" and event.effect.needs_person)


def tie_to_id(reading: Reading) -> str | None:
    """What relies on this event's id, if anything does."""
    if reading.stored.record or reading.stored.effect_start:
        return "a record"
    return "a waiter" if reading.stored.present or view(reading).waiting else None


def note_new_id(lifecycle: Lifecycle, call: Call, event_id: str, old_id: str, asked: Stamp) -> None:
    """`asked` is kept because the old id may have been all that told the event's date."""
    with lifecycle.changing(call, event_id) as change:
        change.record = change.record._replace(asked=asked)
        before = change.stored.document
        after = before.with_fields({"id": Quoted(event_id)})
        # An `id` in the upper of two headers would hide the lower one.
        if after.fields == {**before.fields, "id": event_id}:
            change.edit(after)
        change.note("renamed", old_id=old_id)
        change.commit()
