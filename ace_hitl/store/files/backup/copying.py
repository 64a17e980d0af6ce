"""Saves a store to its backup, and restores it, by copying parts of one to the other.

A part is an event, by its id, or a path in `.state` or `.mail`. Of an event only the files that
are named here are copied, so never a secret, a lock or an editor's swap file. Git may be deleting
the source meanwhile, so nothing of an event is removed from the target unless its part says so.
"""

import os
import stat
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import cached_property

from ace_hitl.model.errors import BrokenFileError
from ace_hitl.model.ids import is_event_id, is_message_id
from ace_hitl.model.record import Stamp
from ace_hitl.model.text import MIB
from ace_hitl.store.body import ATTACHMENTS
from ace_hitl.store.files import disk
from ace_hitl.store.files.backup.journal import Journal, is_later
from ace_hitl.store.files.layout import Place
from ace_hitl.store.files.names import (
    BACKUP_STAMP,
    CONFINED,
    EVERYTHING,
    FLAGS,
    KEYS,
    LAST_POST,
    MAIL,
    MARK,
    POINTERS,
    REMOTE,
    REMOVED,
    SESSIONS,
    STATE,
    UNSAVED,
)
from ace_hitl.store.files.state import EventState, hinted_place, prepare

_OF_AN_EVENT = (MARK, "record.json", LAST_POST)
"""In the order in which they are first written."""
_FOLDERS = (MAIL, *(f"{STATE}/{name}" for name in (FLAGS, KEYS, SESSIONS, REMOTE, POINTERS)))
_LEFT_OUT = (
    *("secret", "clipboard", "originals"),
    *("lock", ".lock", ".taking", "taking-", "listener", ".listener", "waiter-", "runner-"),
    *(disk.TEMPORARY, ".rung", ".recent", "quiet", "recovered", "operation", "asking-"),
)
"""The starts of names: what is private; locks; and what holds only for a process or a moment."""
_LARGEST_FILE, _MANY = 64 * MIB, 50

Screen = Callable[[Place, bytes], bytes | None]
"""What may be kept of an event's Markdown."""
_CLAIMED = "~"


def is_part(name: str) -> bool:
    """Parts are read from where an agent can write."""
    if name == EVERYTHING or is_event_id(name.removeprefix(REMOVED)):
        return True
    steps = name.split("/")
    is_plain = name.isascii() and name.isprintable() and " " not in name
    is_below = any(f"{name}/".startswith(f"{folder}/") for folder in _FOLDERS)
    return is_plain and is_below and not {"", ".", ".."}.intersection(steps)


class Copy:
    """With `replaces` false, it only adds what the target lacks. A large copy is synced
    once, at its end. No file is linked to its source: a `cp` over one would change both."""

    def __init__(
        self, source: str, target: str, screen: Screen | None = None, *, replaces: bool = True
    ):
        self._source, self._target, self._screen = source, target, screen
        self._replaces, self._folders = replaces, {target}
        self._changed: set[str] = set()
        self._syncs_each = True
        self._hidden_post: tuple[str, str, bytes] | None = None
        """If it was the last to be written. Its number is only another name for it."""

    def parts(self, parts: Iterable[str]) -> list[str]:
        """Gives the ids of the events among them."""
        copied: list[str] = []
        ordered = sorted(filter(is_part, parts), key=lambda part: part != EVERYTHING)
        self._syncs_each = len(ordered) < _MANY
        for part in ordered:
            if part == EVERYTHING:
                copied += self._everything()
            elif part.startswith(REMOVED):
                copied += self._replace_event(part.removeprefix(REMOVED))
            elif is_event_id(part):
                self._event(part, self._places_of(part))
                copied.append(part)
            else:
                self._path(part, removes=self._replaces)
        for folder in self._changed:
            with suppress(FileNotFoundError):
                disk.sync_folder(folder)
        if not self._syncs_each:
            disk.sync_tree(self._target)
        return copied

    def _everything(self) -> list[str]:
        places = self._in_source
        ids = {*places, *filter(is_event_id, disk.names_in(f"{self._source}/{STATE}"))}
        self._syncs_each &= len(ids) < _MANY
        for path in (".gitignore", *_FOLDERS):
            self._path(path, removes=False)
        for event_id in ids:
            self._event(event_id, places.get(event_id, []))
        return [*ids]

    @cached_property
    def _in_source(self) -> dict[str, list[Place]]:
        return _all_places(self._source)

    @cached_property
    def _in_target(self) -> dict[str, list[Place]]:
        return _all_places(self._target)

    def _places_of(self, event_id: str) -> list[Place]:
        place = hinted_place(self._source, event_id)
        return [place] if place else self._in_source.get(event_id, [])

    def _replace_event(self, event_id: str) -> list[str]:
        """Another event may have the same id, and stay."""
        state, places = EventState(self._target, event_id), self._in_source.get(event_id, [])
        gone = [place.folder for place in self._in_target.pop(event_id, [])]
        for path in (*gone, f"{self._target}/{MAIL}/{event_id}", state.folder):
            self._remove(path)
        if places:
            self._path(f"{MAIL}/{event_id}", removes=False)
            self._event(event_id, places)
        return [event_id] * bool(places)

    def _event(self, event_id: str, places: list[Place]) -> None:
        # Read before the record and written after it, so that it is never ahead.
        texts = [(p, name, self._read(f"{p.relative}/{name}")) for p in places for name in p.files]
        there = self._found_in_target(event_id)
        if not self._replaces and there:
            places, texts = places[:1], []
        state = EventState(self._target, event_id)
        for name in _OF_AN_EVENT:
            self._file(f"{STATE}/{event_id}/{name}")
        if len(places) == len(there) == 1 and self._replaces:
            self._follow_move(there[0], places[0])
        for place in places:
            home = there[0] if there and not self._replaces else place
            for name in self._names(f"{place.relative}/{ATTACHMENTS}"):
                below = f"{ATTACHMENTS}/{name}"
                self._file(f"{place.relative}/{below}", f"{home.relative}/{below}")
        for place, name, found in texts:
            if found and (text := self._screen(place, found[0]) if self._screen else found[0]):
                self._write(f"{place.relative}/{name}", text, found[1])
        if len(places) == 1 and texts and state.location() != places[0].relative:
            self._make(f"{STATE}/{event_id}")
            state.save_location(places[0].relative)

    def _found_in_target(self, event_id: str) -> list[Place]:
        if place := hinted_place(self._target, event_id):
            return [place]
        is_new = self._replaces and not os.path.lexists(EventState(self._target, event_id).folder)
        return [] if is_new else self._in_target.get(event_id, [])

    def _follow_move(self, old: Place, new: Place) -> None:
        folder = f"{self._target}/{new.relative}"
        if old.relative != new.relative and not os.path.lexists(folder):
            self._make(new.shelf)
            with disk.folder_locked(self._target, shared=False):
                disk.rename(old.folder, folder)
            self._changed |= {os.path.dirname(old.folder), os.path.dirname(folder)}
        if len(old.files) == len(new.files) == 1 and old.files != new.files:
            disk.rename(f"{folder}/{old.files[0]}", f"{folder}/{new.files[0]}")

    def _path(self, relative: str, *, removes: bool) -> None:
        """A file, or a folder with all that it holds."""
        name, target = os.path.basename(relative), f"{self._target}/{relative}"
        is_session = os.path.dirname(relative) == f"{STATE}/{SESSIONS}" and name[0] != "."
        if name.startswith(_LEFT_OUT) and not is_session:  # Its host chose its name.
            return
        if not os.path.lexists(source := f"{self._source}/{relative}"):
            if removes:
                self._remove(target)
        elif os.path.isdir(source):
            names = self._names(relative)
            gone = set(os.listdir(target)) - set(names) if removes and os.path.isdir(target) else ()
            for inner in (*names, *gone):
                self._path(f"{relative}/{inner}", removes=removes)
        else:
            self._file(relative)

    def _names(self, relative: str) -> list[str]:
        folder = f"{self._source}/{relative}"
        with suppress(FileNotFoundError, NotADirectoryError):
            return [] if os.path.islink(folder) else sorted(os.listdir(folder))
        return []

    def _file(self, relative: str, to: str | None = None) -> None:
        target = f"{self._target}/{to or relative}"
        source, there = disk.version_at(f"{self._source}/{relative}"), disk.version_at(target)
        if not source or (there and not self._replaces):
            return
        # A small file can change twice in one tick of the clock.
        if there and MIB < source[1] == there[1] and abs(source[2] - there[2]) < 10_000:
            return
        if found := self._read(relative):
            self._write(to or relative, *found)

    def _read(self, relative: str) -> tuple[bytes, int] | None:
        return _content(f"{self._source}/{relative}")

    def _write(self, relative: str, content: bytes, modified_ns: int) -> None:
        path = f"{self._target}/{relative}"
        if (there := _content(path)) and there[0] == content:
            if is_later(modified_ns, there[1]):
                disk.set_time(path, modified_ns / 1e9)
            return
        self._make(os.path.dirname(relative))
        temporary = disk.temporary_in(folder := os.path.dirname(path))
        try:
            if self._hidden_post and self._hidden_post[1:] == (folder, content):
                disk.link(self._hidden_post[0], temporary)
            else:
                disk.write_new(temporary, content, sync=self._syncs_each)
                disk.set_time(temporary, modified_ns / 1e9)
            disk.rename(temporary, path)
        except OSError:
            with suppress(OSError):
                disk.remove(temporary)
            raise
        is_post = relative.startswith(f"{MAIL}/") and is_message_id(os.path.basename(path)[1:])
        self._hidden_post = (path, folder, content) if is_post else None
        if self._syncs_each:
            self._changed.add(folder)

    def _make(self, relative: str) -> None:
        if (folder := f"{self._target}/{relative}".removesuffix("/")) not in self._folders:
            self._make(os.path.dirname(relative))
            if disk.make_folder(folder, sync=False) and self._syncs_each:
                self._changed.add(os.path.dirname(folder))
            self._folders.add(folder)

    def _remove(self, path: str) -> None:
        with suppress(FileNotFoundError):
            (disk.remove_tree if stat.S_ISDIR(os.lstat(path).st_mode) else disk.remove)(path)
            self._folders = {self._target}
            self._changed.add(os.path.dirname(path))


def other_records(source: str, target: str) -> set[str]:
    """The events of which the two stores have different records."""

    def record(root: str, event_id: str) -> bytes | None:
        found = _content(EventState(root, event_id).record_path)
        return found[0] if found else None

    ids = filter(is_event_id, disk.names_in(f"{target}/{STATE}"))
    pairs = {each: {record(source, each), record(target, each)} for each in ids}
    return {each for each, pair in pairs.items() if len(pair - {None}) == 2}


def _content(path: str) -> tuple[bytes, int] | None:
    """None for what is missing, a link, or no file that we could have written."""
    try:
        if not stat.S_ISREG(os.lstat(path).st_mode):
            return None
        fd = disk.open_file(path, os.O_RDONLY | os.O_NONBLOCK)
    except (FileNotFoundError, NotADirectoryError):
        return None
    with open(fd, "rb") as file:
        status = os.fstat(fd)
        is_ours = stat.S_ISREG(status.st_mode) and status.st_size <= _LARGEST_FILE
        return (file.read(status.st_size), status.st_mtime_ns) if is_ours else None


def _all_places(root: str) -> dict[str, list[Place]]:
    from ace_hitl.store.files.survey import Survey

    found: dict[str, list[Place]] = {}
    with disk.folder_locked(root, shared=True):
        for place in Survey(root).places:
            found.setdefault(place.id, []).append(place)
    return found


def save(root: str, folder: str, screen: Screen | None) -> None:
    """The caller holds the backup's lock."""
    journal, unsaved = Journal(folder), prepare(root, UNSAVED)
    stamp = journal.stamp_of(root)
    # It is new, or git's folder has been put back to an earlier state.
    if not (stamp and 0 < journal.size() >= stamp.offset):
        disk.write(f"{unsaved}/{EVERYTHING}", "")
    # Renamed first, so that a writer who marks a part again during the copy is not lost.
    names = {name.removesuffix(_CLAIMED) for name in os.listdir(unsaved)}
    names = {name for name in names if not name.startswith(disk.TEMPORARY)}
    for name in names:
        with suppress(FileNotFoundError):
            disk.rename(f"{unsaved}/{name}", f"{unsaved}/{name}{_CLAIMED}")
    if CONFINED in names and not os.path.lexists(f"{folder}/{CONFINED}"):
        disk.write(f"{folder}/{CONFINED}", "")
    if parts := sorted(filter(is_part, (name.replace("%", "/") for name in names))):
        backup = f"{folder}/store"
        disk.make_below(folder, f"store/{STATE}")
        journal.add_from(root, parts)
        for event_id in Copy(root, backup, screen).parts(parts):
            with suppress(BrokenFileError, FileNotFoundError):
                _guard_effect(root, backup, event_id, os.path.lexists(f"{folder}/{CONFINED}"))
    for name in names:
        with suppress(FileNotFoundError):
            disk.remove(f"{unsaved}/{name}{_CLAIMED}")


def _guard_effect(root: str, backup: str, event_id: str, has_confined_writers: bool) -> None:
    """Give the copy a mark, so that its effect is in doubt and never runs, in two cases. A confined
    agent could run it and clean the worktree before anyone copies the real mark. And a copy, being
    ours, no longer shows that another user could write the event."""
    copy = EventState(backup, event_id)
    if not ((record := copy.record()) and record.effect and not record.result):
        return
    from ace_hitl.store.files.trust import exposure

    place = hinted_place(root, event_id)
    files = [EventState(root, event_id).record_path, *([place.path] if place else [])]
    if (has_confined_writers and record.answer) or exposure(root, files):
        copy.mark(Stamp("ace-hitl", "backup", datetime.now(UTC)))


def restore(root: str, folder: str) -> None:
    """The caller is `alone_in` the backup. The stamp comes last, and makes the store live."""
    journal, backup = Journal(folder), f"{folder}/store"
    stamp, had_files = journal.stamp_of(root), os.path.lexists(root)
    missed = journal.missed(stamp) - {EVERYTHING}
    if not os.path.lexists(f"{root}/{BACKUP_STAMP}"):  # It may be from before the first one.
        missed |= other_records(backup, root)
    unsaved = prepare(root, UNSAVED)
    Copy(backup, root).parts(missed)
    Copy(backup, root, replaces=False).parts([EVERYTHING])
    if had_files and not stamp:
        disk.write(f"{unsaved}/{EVERYTHING}", "")
    journal.stamp(root)


@contextmanager
def alone_in(folder: str, patience_s: float) -> Iterator[bool]:
    """It gives up, as a writer may be held up by whoever reads its output."""
    fd, give_up = os.open(folder, os.O_RDONLY | os.O_DIRECTORY), time.monotonic() + patience_s
    try:
        while not (is_alone := disk.try_lock(fd)) and time.monotonic() < give_up:
            time.sleep(0.01)
        yield is_alone
    finally:
        os.close(fd)
