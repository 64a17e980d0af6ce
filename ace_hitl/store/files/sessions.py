"""`STORE/.state/.sessions/KEY/`: a session's record, its last sign of life, and its waiters."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import UTC, datetime

from ace_hitl.model.errors import BrokenFileError
from ace_hitl.model.ids import session_key
from ace_hitl.model.sessions import SessionRecord, StoredSession
from ace_hitl.store.files import disk
from ace_hitl.store.files.state import SESSIONS, STATE, StateFolder, dumped, load, prepare


class FileSessions:
    def __init__(self, root: str, warn: Callable[[str], None]):
        self._root, self._warn = root, warn

    def _state(self, session_id: str) -> StateFolder:
        return StateFolder(self._root, f"{SESSIONS}/{session_key(session_id)}")

    def _prepared(self, session_id: str) -> StateFolder:
        prepare(self._root, f"{SESSIONS}/{session_key(session_id)}")
        return self._state(session_id)

    def all(self) -> Iterator[StoredSession]:
        for key in disk.names_in(f"{self._root}/{STATE}/{SESSIONS}"):
            try:
                if stored := _read(StateFolder(self._root, f"{SESSIONS}/{key}")):
                    yield stored
            except BrokenFileError as error:
                self._warn(str(error))

    def read(self, session_id: str) -> StoredSession | None:
        return _read(self._state(session_id))

    def lock(self, session_id: str) -> AbstractContextManager[object]:
        return disk.locked(self._prepared(session_id).lock_path)

    def save(self, record: SessionRecord) -> None:
        disk.write(self._state(record.id).record_path, dumped(record))

    def touch(self, session_id: str) -> None:
        # As text, since a copy or a restore would give a file's own time a false sign of life.
        now = datetime.now(UTC).isoformat()
        disk.write(f"{self._state(session_id).folder}/seen", now, sync=False)

    @contextmanager
    def attend(self, session_id: str) -> Iterator[None]:
        with self._prepared(session_id).attend("waiter"):
            yield


def _read(state: StateFolder) -> StoredSession | None:
    if not (record := load(SessionRecord, state.record_path)):
        return None
    try:
        seen_at = datetime.fromisoformat(disk.read_if_there(f"{state.folder}/seen") or "")
    except ValueError:
        seen_at = datetime.fromtimestamp(os.lstat(state.record_path).st_mtime, UTC)
    return StoredSession(record, seen_at.astimezone(UTC), state.is_present("waiter"))
