"""The rules for tidying a store: what may be archived, and what may change its id."""

from datetime import datetime

from ace_hitl.lifecycle.core import Lifecycle
from ace_hitl.lifecycle.hand_edits import Reading
from ace_hitl.lifecycle.view import view
from ace_hitl.lifecycle.waits import has_ended
from ace_hitl.model.folders import ARCHIVE
from ace_hitl.model.record import Call, Stamp
from ace_hitl.model.values import Event
from ace_hitl.store.yaml_values import Quoted


def is_done_with(event: Event, cutoff: datetime | None) -> bool:
    old = cutoff is None or event.updated_at < cutoff
    return old and has_ended(event) and not event.waiting and event.folder != ARCHIVE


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
