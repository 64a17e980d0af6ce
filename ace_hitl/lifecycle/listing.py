"""Reading events, one or many. Nothing here runs an effect."""

from ace_hitl.lifecycle.core import Lifecycle
from ace_hitl.lifecycle.judging import change_since_ask
from ace_hitl.lifecycle.view import cannot_approve, view
from ace_hitl.model.errors import HitlError, NotFoundError
from ace_hitl.model.folders import ALL, ARCHIVE
from ace_hitl.model.plain import to_json
from ace_hitl.model.record import Call
from ace_hitl.model.values import Event, Mark, Summary
from ace_hitl.store.protocol import Selection, Stored


def show(lifecycle: Lifecycle, call: Call, event_id: str) -> Event:
    """Unlike a listing, this also reads the pinned files."""
    reading = lifecycle.look(call, lifecycle.store.read(event_id))
    event = view(reading)
    if event.open and not event.problem:
        change = change_since_ask(reading.stored, reading.record, lifecycle.rules)
        return event._replace(problem=change and cannot_approve(change))
    return event


def summaries(
    lifecycle: Lifecycle,
    call: Call,
    selection: Selection,
    read: dict[str | None, Event] | None = None,
) -> list[Summary]:
    """`read` gets the events that had to be read, by path."""

    def summarise(stored: Stored) -> tuple[Summary, bool]:
        event = view(lifecycle.look(call, stored))
        if read is not None:
            read[event.path] = event
        return _summary(event, selection.with_json), _is_lasting(event, stored)

    return lifecycle.store.summaries(selection, summarise)


def _summary(event: Event, with_json: bool) -> Summary:
    marks: dict[Mark, object] = {
        "draft": event.draft,
        "problem": event.problem,
        "refused": event.refused,
        "escalated": event.effect and event.effect.needs_person,
        "self_answered": event.self_answered,
    }
    return Summary(
        event.created_at,
        event.id,
        event.title,
        event.status,
        event.kind,
        event.tags,
        tuple([mark for mark, applies in marks.items() if applies]),
        event.open,
        event.folder,
        event.path,
        event.worktree,
        event.branch,
        event.waiting,
        to_json(event) if with_json else None,
    )


def _is_lasting(event: Event, stored: Stored) -> bool:
    """Not if it depends on living processes, on settings or pins, or on a write still to come."""
    unrecorded = stored.record is not None and (
        (stored.record.phase, stored.record.refused) != (event.state, event.refused)
    )
    fleeting = event.waiting or stored.present or (event.effect and event.effect.unfinished)
    return not (fleeting or unrecorded or event.draft or event.problem)


def live(lifecycle: Lifecycle, call: Call) -> list[Event]:
    """All that may need a person: open and escalated events, even if the latter are archived.

    People approve from these, so they are read from the store itself and never from a cache.
    """
    read: dict[str | None, Event] = {}
    wanted: list[tuple[str, str | None]] = [
        (summary.id, summary.path)
        for summary in summaries(lifecycle, call, Selection(ALL, skip=ARCHIVE), read)
        if summary.open or "escalated" in summary.marks
    ]
    flagged = set(lifecycle.store.flagged()).difference(event_id for event_id, _ in wanted)
    found = []
    for event_id, path in (*wanted, *((event_id, None) for event_id in flagged)):
        try:
            stored = None if path in read else lifecycle.store.read(event_id, path=path)
            found.append(view(lifecycle.look(call, stored)) if stored else read[path])
        except NotFoundError:
            continue
        except HitlError as error:
            lifecycle.warn(str(error))
    return found
