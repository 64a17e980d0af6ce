"""Reading events, one or many. Nothing here runs an effect."""

from ace_hitl.lifecycle import masking, secrets
from ace_hitl.lifecycle.core import Lifecycle
from ace_hitl.lifecycle.hand_edits import Reading
from ace_hitl.lifecycle.inspection import inspected
from ace_hitl.lifecycle.projection import project
from ace_hitl.lifecycle.view import effect_of, summary, view
from ace_hitl.model.errors import ConflictError, HitlError, NotFoundError
from ace_hitl.model.folders import ALL, ARCHIVE, THREADS
from ace_hitl.model.plain import to_json
from ace_hitl.model.record import Call
from ace_hitl.model.values import Event, Summary
from ace_hitl.store.protocol import Selection, Stored

NEEDING_SOMEONE = Selection(ALL, skip=(ARCHIVE, THREADS), latest=0)


def show(lifecycle: Lifecycle, call: Call, event_id: str, *, with_changes: bool = True) -> Event:
    reading = lifecycle.refresh(call, event_id)
    return inspected(lifecycle, call, reading, with_changes=with_changes)


def content(lifecycle: Lifecycle, call: Call, event_id: str) -> str:
    stored, record, _ = lifecycle.refresh(call, event_id)
    # A reader that cannot take a secret out of the file still does not pass it on.
    return (project(stored, record) if secrets.was_typed(stored, record) else stored.document).text


def clipboard(lifecycle: Lifecycle, call: Call, event_id: str) -> str:
    event = lifecycle.get(call, event_id)
    if event.clipboard and not event.clipboard.sensitive:
        return event.clipboard.value
    if event.clipboard and event.open and (value := lifecycle.store.secret(event_id, "clipboard")):
        return value
    raise NotFoundError(
        f"HITL event '{event_id}' has nothing to copy. A sensitive value goes when it is settled."
    )


def attachment(lifecycle: Lifecycle, event_id: str, name: str) -> bytes:
    """The list is in a file that an agent can edit, so a name there may be a path."""
    import hashlib

    listed = {item.name: item.sha256 for item in lifecycle.peek(event_id).attachments}
    is_listed = name in listed and "/" not in name and "\0" not in name
    content = lifecycle.store.attachment(event_id, name) if is_listed else None
    if content is None:
        raise NotFoundError(f"HITL event '{event_id}' has no attachment '{name}'.")
    if hashlib.sha256(content).hexdigest() != listed[name]:
        raise ConflictError(
            f"The attachment '{name}' of HITL event '{event_id}' has changed since the ask.",
            code="changed",
        )
    return content


def summaries(
    lifecycle: Lifecycle,
    call: Call,
    selection: Selection,
    read: dict[str, Reading] | None = None,
) -> list[Summary]:
    """`read` gets the events that had to be read, by path or else by id."""

    def summarise(stored: Stored) -> tuple[Summary, bool]:
        reading = lifecycle.reconcile(call, stored)
        if read is not None:
            read[stored.path or stored.id] = reading
        row = summary(reading, to_json(view(reading)) if selection.with_json else None)
        return row, _is_lasting(row, reading)

    # Afterwards, since a store may keep a row for other callers.
    names = (call.user, *lifecycle.rules.aliases)
    return [row.seen_by(*names) for row in lifecycle.store.summaries(selection, summarise)]


def _is_lasting(row: Summary, reading: Reading) -> bool:
    """Not if it depends on living processes, settings, pins, the time, or a write to come."""
    stored = reading.stored
    if row.waiting or stored.present or "draft" in row.marks or "problem" in row.marks:
        return False
    if reading.record.effect and reading.record.answer and not reading.record.result:
        effect = effect_of(stored, reading.record)
        if stored.effect_start or (effect and effect.unfinished):
            return False
    if stored.stray or secrets.seconds_left(reading.record) > 0:
        return False
    if stored.holds_secret or (reading.record.expires_at and (row.open or not stored.record)):
        return False
    if masking.is_pending(stored, reading.record):
        return False
    return stored.record is None or stored.record is reading.record


def live(lifecycle: Lifecycle, call: Call, *, with_changes: bool = False) -> list[Event]:
    """All that may need a person: open and escalated events, even if the latter are archived.
    Those that are flagged only to be masked come along, and this read is what masks them.

    People approve from these, so they are read from the store itself and never from a cache.
    """
    read: dict[str, Reading] = {}
    wanted: list[tuple[str, str | None]] = [
        (row.id, row.path)
        for row in summaries(lifecycle, call, NEEDING_SOMEONE, read)
        if (row.open and not row.thread) or "escalated" in row.marks
    ]
    flagged = set(lifecycle.store.flagged()).difference(event_id for event_id, _ in wanted)
    found = []
    for event_id, path in (*wanted, *((event_id, None) for event_id in flagged)):
        try:
            reading = read.get(path or event_id)
            reading = reading or lifecycle.refresh(call, event_id, path=path)
            event = inspected(lifecycle, call, reading, with_changes=with_changes)
            if not (event.thread_id and event.open and _was_left_behind(lifecycle, call, event)):
                found.append(event)
        except NotFoundError:
            continue
        except HitlError as error:
            lifecycle.warn(str(error))
    return found


def _was_left_behind(lifecycle: Lifecycle, call: Call, question: Event) -> bool:
    from ace_hitl.lifecycle.blockers import withdraw_if_stray

    return withdraw_if_stray(lifecycle, call, question)
