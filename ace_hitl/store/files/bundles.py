"""What moving a store needs of a folder, beyond the Store protocol."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice

from ace_hitl.model.bundles import EventBundle, SessionBundle
from ace_hitl.model.ids import is_event_id
from ace_hitl.model.plain import to_json
from ace_hitl.model.values import LogEntry
from ace_hitl.store.files import audit, disk, hook_cache, layout
from ace_hitl.store.files.file_store import FileStore, _add_extras
from ace_hitl.store.files.mailbox import CURSOR
from ace_hitl.store.files.names import MAIL
from ace_hitl.store.files.sessions import FileSessions
from ace_hitl.store.files.state import EventState
from ace_hitl.store.protocol import Extras


class FileBundles:
    def __init__(self, store: FileStore):
        self._store = store

    @contextmanager
    def reserved(self, event_id: str) -> Iterator[None]:
        """The event's lock, whether or not it is there yet."""
        with self._store.location.writing():
            self._store.prepare(event_id)
            with disk.locked(EventState(self._store.root, event_id).lock_path):
                yield

    def has(self, event_id: str) -> bool:
        """By its hint alone: enough to see one that a rival has just added."""
        return self._store._reader.hinted(event_id) is not None

    def add(self, bundle: EventBundle, title: str, fill: Callable[[], object]) -> None:
        """`fill` stores its mark, flag and mail. The Markdown comes last, and makes it exist."""
        with self._store.location.writing(bundle.id):
            self._add(bundle, title, fill)

    def _add(self, bundle: EventBundle, title: str, fill: Callable[[], object]) -> None:
        state, parent = (
            EventState(self._store.root, bundle.id),
            self._store._make_shelf(bundle.shelf),
        )
        name, file = layout.names_for(bundle.id, title)
        for left in os.listdir(state.folder):
            if left.startswith(disk.TEMPORARY):  # By a try that was killed.
                disk.remove_file_or_tree(f"{state.folder}/{left}")
        fill()
        state.save_location(f"{bundle.shelf}/{name}".lstrip("/"))
        state.save(bundle.record)
        disk.make_folder(staging := disk.temporary_in(state.folder), sync=False)
        _add_extras(staging, state, Extras(bundle.attachments))
        disk.write_new(f"{staging}/{file}", bundle.text)
        disk.set_time(f"{staging}/{file}", bundle.modified_at.timestamp())
        disk.sync_folder(staging)
        disk.rename(staging, f"{parent}/{name}")
        disk.sync_folder(parent)

    def hand_over(self, event_id: str, requester: str) -> None:
        """Here only the record says whose it is."""

    def mailboxes(self) -> list[str]:
        """But for those of events."""
        return [
            name for name in disk.names_in(f"{self._store.root}/{MAIL}") if not is_event_id(name)
        ]

    def cursors(self, mailbox: str) -> dict[str, int]:
        folder = self._store.mailbox(mailbox).folder
        names = os.listdir(folder) if os.path.isdir(folder) else []
        texts = {
            name.removeprefix(CURSOR): disk.read_if_there(f"{folder}/{name}") or ""
            for name in names
            if name.startswith(CURSOR)
        }
        return {key: int(text) for key, text in texts.items() if text.isdecimal()}

    def move_cursor(self, mailbox: str, key: str, number: int) -> None:
        self._store.mailbox(mailbox).move_cursor_by_key(key, number)

    def sessions(self, on_broken: Callable[[str], None]) -> FileSessions:
        return FileSessions(self._store.location, on_broken)

    def save_session(self, bundle: SessionBundle) -> None:
        """Needs the session's lock. Its heartbeat comes last, as a repeat goes by that."""
        sessions = self.sessions(lambda _: None)
        folder, seen = sessions.state(bundle.record.id).folder, bundle.seen_at.isoformat()
        is_new = sessions.read(bundle.record.id) is None
        hook_cache.mark(folder, hook_cache.IDLE, bundle.idle)
        if is_new:  # Or the record's own time would stand in for it.
            disk.write(f"{folder}/{hook_cache.SEEN}", seen)
        sessions.save(bundle.record)
        disk.write(f"{folder}/{hook_cache.SEEN}", seen)


def count_steps(path: str) -> int:
    return sum(1 for _ in _lines(path))


def steps_from(path: str, offset: int, most: int) -> list[tuple[int, LogEntry | None]]:
    """Each line's end and its step. Half a line, from a writer that was killed, has none."""
    found = []
    for line in islice(_lines(path, offset), most):
        offset += len(line)
        found.append((offset, next(audit._parsed([line]), None)))
    return found


def unlogged(path: str, steps: Iterable[LogEntry]) -> list[LogEntry]:
    """A line begins with its time, name and id, so the log is compared without being parsed."""
    new = {_head(to_json(step).encode()): step for step in steps}
    for line in _lines(path) if new else ():
        if (head := _head(line)) in new and next(audit._parsed([line]), None):
            del new[head]
    return list(new.values())


def _head(line: bytes) -> bytes:
    return line.partition(b', "title": ')[0]


def _lines(path: str, offset: int = 0) -> Iterator[bytes]:
    with suppress(FileNotFoundError), audit._opened(path) as file:
        file.seek(offset)
        yield from file
