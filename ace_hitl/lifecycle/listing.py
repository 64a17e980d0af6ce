"""Reading events, one or many. Nothing here runs an effect."""

from collections.abc import Iterable, Iterator

from ace_hitl.lifecycle.core import Lifecycle
from ace_hitl.lifecycle.judging import change_since_ask
from ace_hitl.lifecycle.view import cannot_approve, view
from ace_hitl.model.errors import HitlError, NotFoundError
from ace_hitl.model.folders import ALL, ARCHIVE
from ace_hitl.model.record import Call
from ace_hitl.model.values import Event
from ace_hitl.store.protocol import Stored


def show(lifecycle: Lifecycle, call: Call, event_id: str) -> Event:
    """Unlike a listing, this also reads the pinned files."""
    reading = lifecycle.look(call, lifecycle.store.read(event_id))
    event = view(reading)
    if event.open and not event.problem:
        change = change_since_ask(reading.stored, reading.record, lifecycle.rules)
        return event._replace(problem=change and cannot_approve(change))
    return event


def events(lifecycle: Lifecycle, call: Call, folder: str) -> Iterator[Event]:
    return _viewed(lifecycle, call, lifecycle.store.scan(folder))


def live(lifecycle: Lifecycle, call: Call) -> list[Event]:
    """All that may need a person: events outside the archive, and flagged ones in it."""
    store = lifecycle.store
    found = list(_viewed(lifecycle, call, store.scan(ALL, skip=ARCHIVE)))
    for event_id in set(store.flagged()) - {event.id for event in found}:
        try:
            found.append(lifecycle.get(call, event_id))
        except NotFoundError:
            continue
        except HitlError as error:
            lifecycle.warn(str(error))
    return found


def _viewed(lifecycle: Lifecycle, call: Call, scanned: Iterable[Stored]) -> Iterator[Event]:
    for stored in scanned:
        try:
            yield view(lifecycle.look(call, stored))
        except HitlError as error:
            lifecycle.warn(str(error))
