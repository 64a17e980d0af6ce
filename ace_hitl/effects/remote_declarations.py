"""`STORE/.state/.remote/ID/`: what an asker keeps of an event that lies on a server.

An effect runs only from here, so a server cannot choose what runs. The mark is kept here too, so
one that has lost its own, as by a restore from a backup, cannot have it run again.
"""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import NamedTuple

from ace_hitl.model.errors import NotFoundError
from ace_hitl.model.ids import is_event_id
from ace_hitl.model.record import EffectResult, Stamp, is_elsewhere
from ace_hitl.model.values import Baseline, Changes, Choice, Effect, Pin
from ace_hitl.store.files import disk
from ace_hitl.store.files.names import REMOTE, STATE
from ace_hitl.store.files.state import EventState, load
from ace_hitl.store.records import dumped
from ace_hitl.system.changes import changes_in
from ace_hitl.workspace.store_handle import StoreHandle


class Declaration(NamedTuple):
    effect: Effect
    pins: tuple[Pin, ...] = ()
    choices: tuple[Choice, ...] = ()
    sensitive: bool = False
    baseline: Baseline | None = None

    def changes(self) -> Changes | None:
        return changes_in(self.pins, self.effect if self.baseline else None, self.baseline)


class Declared:
    def __init__(self, handle: StoreHandle, event_id: str):
        if not is_event_id(event_id):
            raise NotFoundError(f"The server named an event '{event_id}', which is no id.")
        self._files, self._name = handle.files, f"{REMOTE}/{event_id}"
        self._id = event_id
        handle.restore()

    @property
    def _state(self) -> EventState:
        return EventState(self._files.root, self._name)

    @property
    def folder(self) -> str:
        return self._state.folder

    def changing(self) -> AbstractContextManager[str]:
        return self._files.location.writing(f"{STATE}/{self._name}")

    def write(self, name: str, value: NamedTuple) -> None:
        with disk.explained(self._files.root), self.changing():
            disk.write(f"{self._files.prepare(self._name)}/{name}", dumped(value))

    def save(self, declaration: Declaration) -> None:
        self.write("declared.json", declaration)

    def declaration(self) -> Declaration | None:
        return load(Declaration, f"{self.folder}/declared.json")

    def exposure(self) -> str | None:
        from ace_hitl.store.files.trust import exposure

        return exposure(self._files.root, [f"{self.folder}/declared.json"])

    @contextmanager
    def locked(self) -> Iterator[None]:
        """A runner holds this all its life."""
        with disk.explained(self._files.root), disk.locked(self._state.lock_path):
            yield

    def operation(self) -> str:
        """Of the claim. It is kept, so that the next runner can take over from a killed one.
        It has no backup, since the mark that goes with it may have none."""
        if not (kept := disk.read_if_there(path := f"{self.folder}/operation")):
            disk.write(path, kept := os.urandom(16).hex())
        return kept

    def mark(self, stamp: Stamp) -> bool:
        """After an import or an export the event lies in these files too, and could run from
        there. So its mark there is made as well, and whichever side makes that first runs it."""
        twin = EventState(self._files.root, self._id)
        is_own = (record := twin.record()) and not is_elsewhere(record.worktree)
        with self.changing():
            is_first = self._state.mark(stamp)
        return is_first and (not is_own or self._files.mark_effect(self._id, stamp))

    def start(self) -> Stamp | None:
        return self._state.read(has_effect=True)[0]

    def result(self) -> EffectResult | None:
        return load(EffectResult, f"{self.folder}/result.json")

    def save_result(self, result: EffectResult) -> None:
        self.write("result.json", result)

    def forget(self) -> None:
        """With no declaration nothing runs, so the mark can go with it."""
        self.remove("declared.json")

    def remove(self, name: str) -> None:
        """That file for good, and then the folder."""
        if os.path.lexists(f"{self.folder}/{name}"):
            with disk.explained(self._files.root), self.changing():
                disk.remove(f"{self.folder}/{name}")
                disk.sync_folder(self.folder)
                disk.remove_tree(self.folder, ignore_errors=True)
