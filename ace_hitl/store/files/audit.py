"""The audit log: JSON lines in git's common folder, where removing a worktree cannot reach them.

A writer that is confined to its worktree logs to a spool in its store; the next command that uses
that store and can reach the common folder copies the spool over. A crash may copy it twice, so
readers drop repeated lines.

Beside the log, `open/ID` holds the latest step of each event that still needs someone, so that
finding what a removed worktree left open does not read the whole log. Likewise `names/` has an
empty file for each session that has begun and each agent that has claimed a thread, so that a new
session need not be looked for in every worktree and thread.
"""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from datetime import UTC, datetime
from itertools import chain, islice
from typing import BinaryIO, Literal

from ace_hitl.model.errors import StorageError
from ace_hitl.model.ids import is_event_id, session_key
from ace_hitl.model.masking import masked_step
from ace_hitl.model.plain import from_plain, to_json, to_plain
from ace_hitl.model.values import LogEntry, LogPage
from ace_hitl.store.files import disk

SPOOL = ".audit.jsonl"
_PAGE_BYTES = 256 * 1024
_TIME = slice(len(b'{"at": "'), len(b'{"at": "2026-01-01T00:00:00.000000Z'))
_COMPLETE = "complete"
Role = Literal["session", "holder"]


class AuditLog:
    def __init__(
        self,
        common: str | None,
        as_owner: Callable[[], AbstractContextManager[None]],
        warn: Callable[[str], None],
    ):
        """Outside git there is no `common` folder, and the spool is the log. `as_owner` takes on
        the rights that go with the common folder, which need not be those of a store."""
        self._folder = common and f"{common}/ace-hitl"
        self._log = f"{self._folder}/audit.jsonl"
        self._as_owner, self._warn = as_owner, warn

    def append(self, entries: Sequence[LogEntry], store_root: str, *, followed: bool) -> None:
        """The steps have happened, so a log that cannot be written is a warning, not a failure."""
        spool = f"{store_root}/{SPOOL}"
        if self._folder:
            self.take_over(store_root)
            with suppress(OSError, StorageError):
                self.append_shared(entries, followed=followed)
                return
        try:
            _append(spool, [*map(masked_step, entries)])
        except OSError as error:
            self._warn(f"The audit log {spool} could not be written: {error.strerror}")

    def append_shared(self, entries: Sequence[LogEntry], *, followed: bool = False) -> None:
        entries = [*map(masked_step, entries)]
        with self._as_owner():
            disk.make_path(f"{self._folder}/open")
            _append(self._log, entries, sync=not followed)
            for role, name in filter(None, map(_name_in, entries)):
                self._note(f"{role}-{session_key(name)}")
            if followed:
                return
            for entry in {entry.id: entry for entry in entries if _is_of_event(entry)}.values():
                with suppress(OSError):
                    if entry.open:
                        disk.write(f"{self._folder}/open/{entry.id}", to_json(entry), sync=False)
                    else:
                        disk.remove(f"{self._folder}/open/{entry.id}")

    def take_over(self, store_root: str) -> None:
        """Move a store's spool into the log, if we can."""
        self._absorb(f"{store_root}/{SPOOL}")

    def take_over_from(self, common: str) -> None:
        """Likewise the log that a submodule had while it was no part of this project."""
        if f"{common}/ace-hitl" != self._folder:
            self._absorb(f"{common}/ace-hitl/audit.jsonl")

    def _absorb(self, spool: str) -> None:
        if self._folder and (disk.version_at(spool) or (0, 0))[1]:
            with suppress(OSError, StorageError), disk.locked(spool) as fd:
                self.append_shared(list(_read(spool)))
                os.ftruncate(fd, 0)

    def _note(self, name: str) -> None:
        if not os.path.lexists(path := f"{self._folder}/names/{name}"):
            with suppress(OSError, StorageError):
                disk.make_path(os.path.dirname(path))
                disk.write_new(path, "", sync=False)

    def may_know(self, role: Role, name: str, sessions: Callable[[], Iterable[str]]) -> bool:
        """False only if the name has never had that role. `sessions` gives all that there are, for
        a log that is older than `names/`."""
        names = f"{self._folder}/names"
        with self._as_owner():
            if not (self._folder and os.access(self._folder, os.W_OK, effective_ids=True)):
                return True
            is_complete = os.path.lexists(f"{names}/{_COMPLETE}")
        earlier = [] if is_complete else [*(f"session-{session_key(s)}" for s in sessions())]
        with self._as_owner():
            for each in () if is_complete else (*earlier, _COMPLETE):
                self._note(each)
            is_noted = os.path.lexists(f"{names}/{role}-{session_key(name)}")
            return is_noted or not os.path.lexists(f"{names}/{_COMPLETE}")

    def spooled(self, store_root: str, mentioning: str = "") -> list[LogEntry]:
        return list(_read(f"{store_root}/{SPOOL}", mentioning))

    def page(self, offset: int, since: datetime | None) -> LogPage:
        with self._as_owner():
            return page(self._log, offset, since) if self._is_open() else LogPage([], None)

    def latest(self, count: int, since: datetime | None) -> list[LogEntry]:
        with self._as_owner():
            return latest(self._log, count, since) if self._is_open() else []

    def back(self, since: datetime, names: tuple[str, ...]) -> Iterator[LogEntry]:
        with self._as_owner():
            return back(self._log, since, names) if self._is_open() else iter(())

    def entries(self, spooled: Iterable[LogEntry], mentioning: str = "") -> list[LogEntry]:
        """Lines that do not hold `mentioning` may be left out, unparsed."""
        with self._as_owner():
            shared = _read(self._log, mentioning) if self._is_open() else ()
            distinct = {entry[:3]: entry for source in (shared, spooled) for entry in source}
        return sorted(distinct.values(), key=lambda entry: entry.at)

    def _is_open(self) -> bool:
        """Another user's log is private, and what is spooled still counts."""
        folder = self._folder or ""
        if os.path.isdir(folder) and not os.access(folder, os.X_OK, effective_ids=True):
            self._warn(f"The audit log in {folder} is closed to this user, and was left out.")
            return False
        return bool(folder)

    def extent(self, store_roots: Iterable[str]) -> list[object]:
        with self._as_owner():
            paths = [self._log, *(f"{root}/{SPOOL}" for root in store_roots)]
            return [*map(disk.version_at, paths)]

    def path(self, store_root: str) -> str:
        return self._log if self._folder else f"{store_root}/{SPOOL}"

    def was_open(self, event_id: str) -> bool:
        return bool(self._folder) and os.path.lexists(f"{self._folder}/open/{event_id}")

    def open_entries(self, but: set[str]) -> list[LogEntry]:
        with self._as_owner():
            names = set(disk.names_in(f"{self._folder}/open") if self._is_open() else ()) - but
            return [entry for name in names for entry in _read(f"{self._folder}/open/{name}")]


class Tail:
    """The steps that are logged from now on."""

    def __init__(self, path: str):
        self.path = path
        self._inode, self._offset, _ = disk.version_at(path) or (0, 0, 0)

    def read(self) -> list[LogEntry]:
        with _opened(self.path) as file:
            status = os.fstat(file.fileno())
            if status.st_ino != self._inode or status.st_size < self._offset:
                self._inode, self._offset = status.st_ino, 0
            file.seek(self._offset)
            lines = [line for line in file if line.endswith(b"\n")]
        self._offset += sum(map(len, lines))
        return list(_parsed(lines))


def page(path: str, offset: int, since: datetime | None) -> LogPage:
    with suppress(FileNotFoundError), _opened(path) as file:
        file.seek(offset)
        while lines := file.readlines(_PAGE_BYTES):
            if steps := list(_since(lines, since)):
                return LogPage(steps, (file.tell(),))
    return LogPage([], None)


def latest(path: str, count: int, since: datetime | None) -> list[LogEntry]:
    """Those that were logged last, in that order. It reads from the end."""
    found: list[LogEntry] = []
    with suppress(FileNotFoundError), _opened(path) as file:
        lines = chain.from_iterable(_pages_back(file))
        found += islice(_since(lines, since), count)
    return found[::-1]


def back(path: str, since: datetime, names: tuple[str, ...]) -> Iterator[LogEntry]:
    """From the end, until a whole page is too old. The file is opened at once, with the caller's
    present rights."""
    first, needles = to_plain(since.astimezone(UTC)).encode(), [n.encode() for n in names]

    def read() -> Iterator[LogEntry | None]:
        with suppress(FileNotFoundError), _opened(path) as file:
            yield None
            for lines in _pages_back(file):
                named = (line for line in lines if any(map(line.__contains__, needles)))
                yield from (step for step in _since(named, since) if step.name in names)
                if any(lines) and all(line[_TIME] < first for line in lines):
                    return

    next(steps := read(), None)
    return filter(None, steps)


def _pages_back(file: BinaryIO) -> Iterator[list[bytes]]:
    """Whole lines, the last one first."""
    end, begun = file.seek(0, os.SEEK_END), b""
    while end:
        start = file.seek(max(0, end - max(_PAGE_BYTES, len(begun))))
        lines, end = (file.read(end - start) + begun).split(b"\n"), start
        begun = lines.pop(0) if start else b""
        yield lines[::-1]


def _since(lines: Iterable[bytes], since: datetime | None) -> Iterator[LogEntry]:
    """A line begins with its time, so an earlier one is passed over unparsed."""
    if not since:
        return _parsed(lines)
    first = to_plain(since.astimezone(UTC)).encode()
    later = (line for line in lines if not (line[_TIME] < first and line[_TIME].endswith(b"Z")))
    return (entry for entry in _parsed(later) if entry.at >= since)


def _name_in(entry: LogEntry) -> tuple[Role, str] | None:
    if entry.name == "hitl.session.started":
        return "session", entry.id
    is_claim = entry.name == "hitl.event.message" and entry.details.get("kind") == "event"
    return ("holder", str(entry.details.get("from"))) if is_claim else None


def _is_of_event(entry: LogEntry) -> bool:
    return entry.name.startswith("hitl.event.") and is_event_id(entry.id)


def _append(path: str, entries: Sequence[LogEntry], *, sync: bool = True) -> None:
    data = "".join(f"{to_json(entry)}\n" for entry in entries).encode()
    with disk.locked(path, os.O_APPEND) as fd:
        size = os.fstat(fd).st_size
        # A writer that died mid-line must not swallow the next one.
        if size and os.pread(fd, 1, size - 1) != b"\n":
            data = b"\n" + data
        disk.write_all(fd, data)
        if sync:
            disk.sync_file(fd)
    if not size:
        disk.sync_folder(os.path.dirname(path))


def _opened(path: str) -> BinaryIO:
    return open(os.open(path, disk.READ), "rb")


def _read(path: str, mentioning: str = "") -> Iterator[LogEntry]:
    with suppress(FileNotFoundError), _opened(path) as file:
        needle = os.fsencode(mentioning)
        yield from _parsed(line for line in file if needle in line)


def _parsed(lines: Iterable[bytes]) -> Iterator[LogEntry]:
    for line in lines:
        try:
            entry = from_plain(LogEntry, json.loads(line))
        except (TypeError, ValueError):
            continue  # Half a line, from a writer that was killed.
        yield entry
