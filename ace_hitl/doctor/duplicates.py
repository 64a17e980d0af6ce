"""Events that share an id. The Ruby tool's ids are clock readings, so two can be the same."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ace_hitl.lifecycle.hand_edits import Reading
from ace_hitl.lifecycle.upkeep import note_new_id, tie_to_id
from ace_hitl.model.errors import BrokenFileError, ConflictError, HitlError
from ace_hitl.model.ids import candidate_ids
from ace_hitl.model.upkeep import Finding
from ace_hitl.store.files import renaming
from ace_hitl.store.files.layout import Place
from ace_hitl.store.files.names import REMOVED
from ace_hitl.store.files.state import EventState
from ace_hitl.workspace.store_handle import StoreHandle
from ace_hitl.workspace.workspace import Workspace

_BY_HAND = "Change one of the six leading characters of this folder's name, or delete it if a copy"


class Copy(NamedTuple):
    handle: StoreHandle
    place: Place

    def read(self) -> Reading:
        if len(self.place.files) > 1:
            raise BrokenFileError("holds several event files", path=self.place.folder)
        with self.handle.open() as lifecycle:
            return lifecycle.read(lifecycle.store.read(self.place.id, path=self.place.path))

    def is_there(self) -> bool:
        with self.handle.open():
            return os.path.lexists(self.place.folder)

    def is_hinted(self) -> bool:
        with self.handle.open():
            return EventState(self.handle.root, self.place.id).location() == self.place.relative


def duplicates(workspace: Workspace, copies: Sequence[Copy], fix: bool) -> Iterator[Finding]:
    """One keeps the id: the one that a record belongs to, or else the first found."""
    by_id = defaultdict[str, list[Copy]](list)
    for copy in copies:
        by_id[copy.place.id].append(copy)
    for event_id, found in by_id.items():
        # An event that moved during the walk was seen twice.
        group = [copy for copy in found if copy.is_there()] if found[1:] else []
        if len(group) < 2:
            continue
        keeper, *others = sorted(group, key=lambda copy: not copy.is_hinted())
        obstacle = _obstacle(group)
        for copy in others:
            cause = f"has the same id as {keeper.place.folder}"
            finding = Finding("duplicate", copy.place.folder, cause, event_id)
            if obstacle:
                yield finding._replace(message=f"{cause}, and {obstacle}. {_BY_HAND}")
            elif not fix:
                yield finding._replace(fixable=True)
            else:
                yield _fixed(workspace, finding, copy, group)


def _obstacle(group: Sequence[Copy]) -> str | None:
    try:
        tie = next(filter(None, (tie_to_id(copy.read()) for copy in group)), None)
    except HitlError:
        return "one of them cannot be read"
    return tie and f"{tie} relies on that id"


def _fixed(workspace: Workspace, finding: Finding, copy: Copy, group: Sequence[Copy]) -> Finding:
    try:
        place = _renamed(workspace, copy, group)
    except HitlError as error:
        return finding._replace(message=f"{finding.message}, and giving it another failed: {error}")
    message = f"{finding.message}. Its id {finding.id} is now {place.id}"
    return finding._replace(
        path=place.folder, message=message, fixable=True, fixed=True, new_id=place.id
    )


def _renamed(workspace: Workspace, copy: Copy, group: Sequence[Copy]) -> Place:
    handle, place = copy
    call, roots = workspace.call(), [other.root for other in workspace.stores.handles("all")]
    shared_here = sum(other.handle is handle and other.is_there() for other in group) > 1
    with (
        handle.open() as lifecycle,
        handle.location.writing(f"{REMOVED}{place.id}"),
        renaming.id_locked(place, shared_here=shared_here),
    ):
        reading = copy.read()
        if tie := tie_to_id(reading):
            raise ConflictError(f"{tie} now relies on that id")
        for new_id in candidate_ids(call.operation):
            taken = any(os.path.lexists(EventState(root, new_id).folder) for root in roots)
            if not taken and (renamed := renaming.rename(place, new_id)):
                note_new_id(lifecycle, call, new_id, place.id, reading.record.asked)
                return renamed
    raise AssertionError("the ids never end")
