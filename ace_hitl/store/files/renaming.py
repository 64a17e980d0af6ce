"""Gives an event that has no record another id. The id is its folder's, so one rename decides."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ace_hitl.store.files import disk
from ace_hitl.store.files.layout import Place
from ace_hitl.store.files.state import EventState, prepare


def point_at(place: Place) -> None:
    """Spare the next lock a search. Only for an id that the store is known to have once."""
    state = EventState(place.root, place.id)
    if state.location() != place.relative:
        prepare(place.root, place.id)
        state.save_location(place.relative)


@contextmanager
def id_locked(place: Place, *, shared_here: bool) -> Iterator[None]:
    """The store's own lock refuses an id that two events have."""
    prepare(place.root, place.id)
    state = EventState(place.root, place.id)
    with disk.locked(state.lock_path):
        yield
        if not (shared_here or os.path.lexists(place.folder) or state.record()):
            disk.remove_tree(state.folder)


def rename(place: Place, new_id: str) -> Place | None:
    """None if the id is taken."""
    state = EventState(place.root, new_id)
    if not disk.make_folder(state.folder):
        return None
    moved = place._replace(name=new_id + place.name.removeprefix(place.id))
    try:
        state.save_location(moved.relative)
        disk.rename(place.folder, moved.folder)
    except OSError:
        with suppress(OSError):
            disk.remove_tree(state.folder)
        raise
    disk.sync_folder(os.path.dirname(moved.folder))
    if not place.files[0].startswith(place.id):
        return moved
    renamed = moved._replace(files=(new_id + place.files[0].removeprefix(place.id),))
    disk.rename(moved.path, renamed.path)
    disk.sync_folder(moved.folder)
    return renamed
