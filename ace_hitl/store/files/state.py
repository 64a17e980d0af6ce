"""`STORE/.state/ID/`: what an editor must not undo. It stays put when the event moves."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TypeVar, get_args

from ace_hitl.model.errors import BrokenFileError
from ace_hitl.model.record import Presence, Record, Slot, Stamp
from ace_hitl.model.text import MIB
from ace_hitl.store.files import disk, layout
from ace_hitl.store.files.names import LAST_POST, MARK, STATE
from ace_hitl.store.records import dumped, parsed

_MAX_RECORD_BYTES = 64 * MIB
_PRESENCES = get_args(Presence)
T = TypeVar("T")


def prepare(root: str, relative: str = "") -> str:
    """Make the store if need be, and a folder in its state folder."""
    if not os.path.lexists(f"{root}/{STATE}"):
        disk.make_path(root)
        if not os.path.lexists(f"{root}/.gitignore"):
            disk.write(f"{root}/.gitignore", "*\n")
    return disk.make_below(root, f"{STATE}/{relative}")


class StateFolder:
    """A record, its lock, and a locked file for each process that is present.

    That file is in the `backup` too, so that its process is still seen after a `git clean`.
    """

    def __init__(self, root: str, name: str, backup: str | None = None):
        self.folder = f"{root}/{STATE}/{name}"
        self.record_path = f"{self.folder}/record.json"
        self.lock_path = f"{self.folder}/lock"
        self._in_backup = f"{backup}/{STATE}/{name}" if backup and backup != root else None

    def _presences(self, names: list[str]) -> list[tuple[str, str]]:
        found = [(self.folder, name) for name in names]
        with suppress(OSError):
            if folder := self._in_backup:
                found += [(folder, name) for name in os.listdir(folder)]
        return found

    def is_present(self, role: str) -> bool:
        return _is_held(self._presences(disk.names_in(self.folder)), role)

    @contextmanager
    def present_as(self, role: str) -> Iterator[None]:
        name = f"{role}-{disk.temporary_in('').rpartition(disk.TEMPORARY)[2]}"
        with _present_in(self.folder, role, name), ExitStack() as stack:
            with suppress(OSError):
                if self._in_backup:
                    stack.enter_context(_present_in(self._in_backup, role, name))
            yield


def _is_held(files: list[tuple[str, str]], role: str) -> bool:
    return any(
        disk.is_locked(f"{folder}/{name}") for folder, name in files if name.startswith(role)
    )


@contextmanager
def _present_in(folder: str, role: str, own: str) -> Iterator[None]:
    """Hold a lock file of one's own. It gets its name only when locked, so that a named file
    without a lock was left by the dead and can go."""
    for name in disk.names_in(folder):
        if name.startswith(role) and not disk.is_locked(f"{folder}/{name}"):
            with suppress(FileNotFoundError):
                disk.remove(f"{folder}/{name}")
    temporary, path = disk.temporary_in(folder), f"{folder}/{own}"
    with disk.locked(temporary):
        disk.rename(temporary, path)
        try:
            yield
        finally:
            with suppress(OSError):
                disk.remove(path)


class EventState(StateFolder):
    def record(self) -> Record | None:
        return load(Record, self.record_path)

    def save(self, record: Record) -> None:
        disk.write(self.record_path, dumped(record))

    def location(self) -> str | None:
        """Where the event last lay, below the store. Only a hint: people move folders."""
        try:
            relative = disk.read_if_there(f"{self.folder}/location")
        except BrokenFileError:
            return None
        inside = relative and all(part and part[0] != "." for part in relative.split("/"))
        return relative if inside and "\0" not in str(relative) else None

    def save_location(self, relative: str) -> None:
        with suppress(OSError):
            disk.write(f"{self.folder}/location", relative, sync=False)

    def mark(self, stamp: Stamp) -> bool:
        return disk.write_once(f"{self.folder}/{MARK}", dumped(stamp))

    def secret_path(self, slot: Slot) -> str:
        return f"{self.folder}/{slot}"

    def keep_secret(self, slot: Slot, text: str) -> None:
        """With no temporary file, which a crash would leave. Only the record makes it count."""
        self.drop_secret(slot)
        disk.write_new(self.secret_path(slot), text, 0o600)
        disk.sync_folder(self.folder)

    def secret(self, slot: Slot) -> str | None:
        return disk.read_if_there(self.secret_path(slot), _MAX_RECORD_BYTES) or None

    def drop_secret(self, slot: Slot) -> None:
        with suppress(FileNotFoundError):
            disk.remove(self.secret_path(slot))
            disk.sync_folder(self.folder)

    def read(
        self, has_effect: bool
    ) -> tuple[Stamp | None, frozenset[Presence], Record | None, bool]:
        """The mark, who is present, the record and whether it has mail, in `reader`'s order."""
        mark = load(Stamp, f"{self.folder}/{MARK}") if has_effect else None
        try:
            names = os.listdir(self.folder)
        except (FileNotFoundError, NotADirectoryError):
            names = []
        # Only an effect has a runner, so a waiter that is here spares a read of the backup.
        if not has_effect and _is_held([(self.folder, name) for name in names], "waiter"):
            present = frozenset[Presence](["waiter"])
        else:
            files = self._presences(names)
            present = frozenset(role for role in _PRESENCES if _is_held(files, role))
        record = self.record()
        if record and record.effect and not has_effect:
            return self.read(has_effect=True)
        return mark, present, record, LAST_POST in names


def hinted_place(root: str, event_id: str) -> layout.Place | None:
    relative = EventState(root, event_id).location() or ""
    shelf, _, name = relative.rpartition("/")
    if not name.startswith(event_id):
        return None
    while relative:
        if os.path.islink(f"{root}/{relative}"):
            return None
        relative = relative.rpartition("/")[0]
    return layout.place_at(root, shelf, name)


def load(kind: type[T], path: str) -> T | None:
    text = disk.read_if_there(path, _MAX_RECORD_BYTES)
    return None if text is None else parsed(kind, text, path)
