"""Whether a store has all that its backup has.

The backup's journal gets a line for each change to the backup, which names the parts that changed.
Before a line is added for changes that came from the store, the store's stamp is replaced by the
journal's length and that line. So a store is up to date just if the journal has nothing else from
there on. One that git has removed has no stamp, and one that a stash brings back has an old one,
after which the journal says what it has missed. No clock is compared.
"""

import os
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from ace_hitl.model.errors import BrokenFileError
from ace_hitl.model.text import MIB
from ace_hitl.store.files import disk
from ace_hitl.store.files.names import BACKUP_STAMP

JOURNAL = "journal"
_DIRECT = "-"
"""Begins a line for a change that was made in the backup itself."""


class Stamp(NamedTuple):
    offset: int
    line: bytes


class Journal:
    def __init__(self, folder: str):
        self.path, self._name = f"{folder}/{JOURNAL}", os.path.basename(folder)

    def size(self) -> int:
        return (disk.version_at(self.path) or (0, 0))[1]

    def parse(self, text: str) -> Stamp | None:
        """None for the stamp of another store, whose files someone has copied."""
        name, _, rest = text.rstrip(" ").partition("\n")
        offset, newline, line = rest.partition("\n")
        is_ours = name == self._name and offset.isascii() and offset.isdigit() and len(offset) < 18
        return Stamp(int(offset), (newline + line).encode()) if is_ours else None

    def stamp_of(self, root: str) -> Stamp | None:
        with suppress(BrokenFileError):
            return self.parse(disk.read_if_there(f"{root}/{BACKUP_STAMP}", 64 * MIB) or "")
        return None

    def is_held_by(self, root: str) -> bool:
        stamp = self.stamp_of(root)
        while not (stamp and stamp.line.startswith(self._read(stamp.offset, len(stamp.line) + 1))):
            # A writer may have added a line since the stamp was read. Its stamp came first.
            is_empty = not self.size()
            if (again := self.stamp_of(root)) == stamp:
                return is_empty
            stamp = again
        return True

    def add_from(self, root: str, parts: Iterable[str]) -> None:
        line = " ".join((f"\n{os.urandom(4).hex()}", *parts))
        self.stamp(root, line)
        self._append(line)

    def add_direct(self, parts: Iterable[str]) -> None:
        self._append(" ".join((f"\n{_DIRECT}", *parts)))

    def stamp(self, root: str, line: str = "") -> None:
        stamp = f"{self._name}\n{self.size()}{line}".encode(errors="surrogateescape")
        disk.overwrite(f"{root}/{BACKUP_STAMP}", stamp.ljust(disk.SECTOR))

    def missed(self, stamp: Stamp | None) -> set[str]:
        """The parts in which the backup is newer. A store with no stamp is what a clean-up has
        left of the latest one, so it has missed only what was done without it."""
        lines = self._lines_after(stamp)
        if not stamp:
            last = max((n for n, line in enumerate(lines, 1) if line[0] != _DIRECT), default=0)
            lines = lines[last:]
        return {part for line in lines for part in line[1:]}

    def is_latest(self, stamp: Stamp) -> bool:
        """Whether no store has been in use since the one with this stamp."""
        return all(line[0] == _DIRECT for line in self._lines_after(stamp))

    def _lines_after(self, stamp: Stamp | None) -> list[list[str]]:
        offset, own = stamp or (0, b"")
        text = self._read(offset, self.size()).removeprefix(own).decode(errors="replace")
        return [line.split(" ") for line in text.split("\n") if line]

    def _read(self, offset: int, length: int) -> bytes:
        try:
            fd = os.open(self.path, disk.READ)
        except FileNotFoundError:
            return b""
        try:
            return os.pread(fd, length, offset)
        finally:
            os.close(fd)

    def _append(self, line: str) -> None:
        """A line begins with its line end, so half of one spoils no other."""
        with disk.locked(self.path, os.O_APPEND) as fd:
            is_new = not os.fstat(fd).st_size
            disk.write_all(fd, line.encode())
            disk.sync_file(fd)
        if is_new:
            disk.sync_folder(os.path.dirname(self.path))


def is_later(modified_ns: int, copy_ns: int) -> bool:
    """A copy has its original's time, but for rounding."""
    return modified_ns - copy_ns > 10_000
