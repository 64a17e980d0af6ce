"""`STORE/.state/.sessions/KEY/`: a session's record, its last heartbeat, and its waiters.

`asked/` there has an empty file for each of its questions whose end it was not told.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import UTC, datetime

from ace_hitl.model.errors import BrokenFileError
from ace_hitl.model.ids import hex_of, is_event_id, session_key
from ace_hitl.model.record import is_elsewhere
from ace_hitl.model.sessions import SessionRecord, StoredSession
from ace_hitl.store.files import disk, hook_cache
from ace_hitl.store.files.backup.location import Location
from ace_hitl.store.files.names import SESSIONS, STATE
from ace_hitl.store.files.state import StateFolder, load, prepare
from ace_hitl.store.protocol import RECENT_SESSIONS
from ace_hitl.store.records import dumped

_MAIL_WAITER = "waiter-mail"
"""It counts as a `waiter` too."""


class FileSessions:
    def __init__(self, location: Location, warn: Callable[[str], None]):
        self._location, self._warn = location, warn

    def _state_at(self, name: str) -> StateFolder:
        return StateFolder(self._location.root, name, self._location.backup_root)

    def state(self, session_id: str) -> StateFolder:
        return self._state_at(_name_of(session_id))

    def _prepared(self, session_id: str) -> StateFolder:
        with self._location.writing() as root:
            prepare(root, _name_of(session_id))
            return self.state(session_id)

    def _changing(
        self, session_id: str, file: str = "", *, saves: bool = True
    ) -> AbstractContextManager[str]:
        part = f"{STATE}/{_name_of(session_id)}/{file}".removesuffix("/")
        return self._location.writing(part, saves=saves)

    def all(self) -> Iterator[StoredSession]:
        return self._among(disk.names_in(f"{self._location.root}/{STATE}/{SESSIONS}"))

    def ended(self) -> Iterator[StoredSession]:
        """Those that its worktree had when that was removed."""
        return self._read_each(disk.names_in(f"{self._location.root}/{STATE}/{SESSIONS}"))

    def recent(self, worktree: str) -> Iterator[StoredSession]:
        return self._among(self._recent_keys(worktree))

    def _recent_path(self, worktree: str | None) -> str:
        own = f"-{hex_of(str(worktree))[:16]}" if is_elsewhere(worktree) else ""
        return f"{self._location.root}/{STATE}/{SESSIONS}/.recent{own}"

    def _recent_keys(self, worktree: str | None) -> list[str]:
        """The latest last. The file is only a hint, and is made anew from the records."""
        with suppress(BrokenFileError):
            if (text := disk.read_if_there(self._recent_path(worktree))) is not None:
                keys = text.split()[-RECENT_SESSIONS:]
                return [key for key in keys if key.replace("-", "").isalnum()]
        own = (s for s in self.all() if not is_elsewhere(worktree) or s.record.worktree == worktree)
        latest = sorted(own, key=lambda stored: stored.seen_at)[-RECENT_SESSIONS:]
        return [session_key(stored.record.id) for stored in latest]

    def _note_recent(self, record: SessionRecord) -> None:
        key, path = session_key(record.id), self._recent_path(record.worktree)
        if os.path.lexists(path) and self._recent_keys(record.worktree)[-1:] == [key]:
            return
        with suppress(OSError), disk.locked(f"{path}-lock"):
            folder, keys = os.path.dirname(path), self._recent_keys(record.worktree)
            others = [each for each in keys if each != key and os.path.isdir(f"{folder}/{each}")]
            disk.write(path, "\n".join([*others, key][-RECENT_SESSIONS:]), sync=False)

    def _among(self, keys: list[str]) -> Iterator[StoredSession]:
        """Those of a worktree that is gone have ended with it."""
        return self._read_each([] if self._location.is_gone else keys)

    def _read_each(self, keys: list[str]) -> Iterator[StoredSession]:
        for key in keys:
            try:
                if stored := _read(self._state_at(f"{SESSIONS}/{key}")):
                    yield stored
            except BrokenFileError as error:
                self._warn(str(error))

    def read(self, session_id: str) -> StoredSession | None:
        return None if self._location.is_gone else _read(self.state(session_id))

    @contextmanager
    def lock(self, session_id: str) -> Iterator[None]:
        with self._location.writing(), disk.locked(self._prepared(session_id).lock_path):
            yield

    def save(self, record: SessionRecord) -> None:
        with self._changing(record.id):
            disk.write(self.state(record.id).record_path, dumped(record))
            self._note_recent(record)

    def touch(self, session_id: str, idle: bool | None) -> None:
        folder = self.state(session_id).folder
        hook_cache.mark(folder, hook_cache.RECOVERED, False)
        hook_cache.touch(folder, idle)

    def remove(self, session_id: str) -> None:
        with self._changing(session_id):
            state = self.state(session_id)
            disk.remove(state.record_path)
            disk.remove_tree(state.folder, ignore_errors=True)

    def asked_folder(self, session_id: str) -> str:
        return f"{self.state(session_id).folder}/asked"

    def asked(self, session_id: str) -> list[str]:
        return list(filter(is_event_id, disk.names_in(self.asked_folder(session_id))))

    def note_asked(self, session_id: str, event_id: str) -> None:
        if os.path.lexists(f"{self.asked_folder(session_id)}/{event_id}"):
            return
        with self._changing(session_id, f"asked/{event_id}"), suppress(FileExistsError):
            disk.make_folder(self.asked_folder(session_id), sync=False)
            disk.write_new(f"{self.asked_folder(session_id)}/{event_id}", "", sync=False)

    def forget_asked(self, session_id: str, event_id: str) -> None:
        if not os.path.lexists(f"{self.asked_folder(session_id)}/{event_id}"):
            return
        # A waiter that has woken does this, and a stale hint would only repeat some news.
        with (
            self._changing(session_id, f"asked/{event_id}", saves=False),
            suppress(FileNotFoundError),
        ):
            disk.remove(f"{self.asked_folder(session_id)}/{event_id}")

    @contextmanager
    def listen(self, session_id: str) -> Iterator[bool]:
        # Two locks, since one who only looks holds the second for a moment.
        folder = self._prepared(session_id).folder
        with open(f"{folder}/.{hook_cache.LISTENER}", "ab", opener=disk.open_file) as claim:
            if not disk.try_lock(claim.fileno()):
                yield False
                return
            with disk.locked(f"{folder}/{hook_cache.LISTENER}"):
                yield True

    def has_listener(self, session_id: str) -> bool:
        return disk.is_locked(f"{self.state(session_id).folder}/{hook_cache.LISTENER}")

    @contextmanager
    def present_as(self, session_id: str, for_mail: bool = False) -> Iterator[None]:
        with self._prepared(session_id).present_as(_MAIL_WAITER if for_mail else "waiter"):
            yield

    def waits_for_mail(self, session_id: str) -> bool:
        return self.state(session_id).is_present(_MAIL_WAITER)

    def run(self, session_id: str) -> AbstractContextManager[None]:
        return self._prepared(session_id).present_as("runner")

    def has_runner(self, session_id: str) -> bool:
        return self.state(session_id).is_present("runner")


def _name_of(session_id: str) -> str:
    return f"{SESSIONS}/{session_key(session_id)}"


def _read(state: StateFolder) -> StoredSession | None:
    if not (record := load(SessionRecord, state.record_path)):
        return None
    try:
        seen = disk.read_if_there(f"{state.folder}/{hook_cache.SEEN}")
        seen_at = datetime.fromisoformat(seen or "")
    except ValueError:
        seen_at = datetime.fromtimestamp(os.lstat(state.record_path).st_mtime, UTC)
    idle = record.idle or os.path.lexists(f"{state.folder}/{hook_cache.IDLE}")
    return StoredSession(record, seen_at.astimezone(UTC), state.is_present("waiter"), idle)
