"""What a bridge has posted and acted on, and the lock that makes it a repository's only one.

Both lie in git's common folder, where removing a worktree cannot reach them. No text of a question
or a message is kept here.
"""

import json
import os
import socket
import sqlite3
import threading
import time
from typing import Any, Protocol

from ace_hitl.model.errors import ConflictError, StorageError
from ace_hitl.model.plain import from_plain, to_json
from ace_hitl.model.slack import Posted
from ace_hitl.store.files import disk
from ace_hitl.store.files.names import STATE
from ace_hitl.workspace.workspace import Workspace

_LOCK = ".slack-lock"
_KEPT_S = 30 * 86400
_REACH_S = _KEPT_S / 2
"""Nothing older is posted or replayed, so what has been forgotten cannot happen again."""
_SCHEMA = (
    "PRAGMA fullfsync = ON",  # For macOS, as in `disk.sync_file`.
    "PRAGMA synchronous = FULL",
    "PRAGMA journal_mode = WAL",
    "CREATE TABLE IF NOT EXISTS posts "
    "(channel, key, ts, thread, live, touched, fields, PRIMARY KEY (channel, key))",
    "CREATE INDEX IF NOT EXISTS posts_by_life ON posts (channel, live)",
    "CREATE INDEX IF NOT EXISTS posts_by_ts ON posts (ts)",
    "CREATE INDEX IF NOT EXISTS posts_by_thread ON posts (thread)",
    "CREATE TABLE IF NOT EXISTS marks (channel, key, value, touched, PRIMARY KEY (channel, key))",
)
_FORGET = (
    "DELETE FROM {table} AS old WHERE channel = ? AND touched < ? AND NOT EXISTS "
    "(SELECT 1 FROM {posts} WHERE channel = old.channel AND live = TRUE "
    "AND {position}(old.key, substr(key, {position}(key, '/'))) > 0)"
)
_PUT = (
    "INSERT INTO {} VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (channel, key) DO UPDATE SET "
    "(ts, thread, live, touched, fields) = "
    "(excluded.ts, excluded.thread, excluded.live, excluded.touched, excluded.fields)"
)
_MARK = "INSERT INTO {} VALUES (?, ?, ?, ?) ON CONFLICT (channel, key) DO "


class Tables(Protocol):
    """SQLite's, or a team's in PostgreSQL. `prefix` begins their names, and `position` is the
    function that finds one text in another."""

    prefix: str
    position: str

    def run(self, statement: str, *values: object) -> list[Any]: ...


def _folder(workspace: Workspace) -> str:
    common = workspace.checkout.common
    return f"{common}/ace-hitl" if common else f"{workspace.main.root}/{STATE}"


def is_served(workspace: Workspace) -> bool:
    """Whether a bridge runs for its repository."""
    return disk.is_locked(f"{_folder(workspace)}/{_LOCK}")


class Database:
    """Held until the process ends. The kernel then frees the lock, however that came about."""

    prefix, position = "", "instr"

    def __init__(self, workspace: Workspace):
        with workspace.home.open():
            if not workspace.checkout.common:
                workspace.home.files.prepare()
            disk.make_path(folder := _folder(workspace))
            _lock(f"{folder}/{_LOCK}", workspace.checkout.top)
            self._path, self._turn = f"{folder}/.slack-ledger", threading.Lock()
            os.close(disk.open_file(self._path, os.O_RDWR | os.O_CREAT))
        self._db = sqlite3.connect(self._path, isolation_level=None, check_same_thread=False)
        for statement in _SCHEMA:
            self.run(statement)

    def run(self, statement: str, *values: object) -> list[Any]:
        try:
            with self._turn:
                return self._db.execute(statement, values).fetchall()
        except sqlite3.Error as error:
            raise StorageError(
                f"{self._path}: {error}. If the file is damaged, delete it and start the bridge "
                "again. What is open is then posted anew."
            ) from None


def _lock(path: str, top: str) -> None:
    lock = disk.open_file(path, os.O_RDWR | os.O_CREAT)
    if not disk.try_lock(lock):
        os.close(lock)
        raise ConflictError(
            f"A Slack bridge already serves {top}: {disk.read_if_there(path) or 'it is starting'}. "
            "Two would post everything twice. Stop that one first.",
            code="bridge_running",
        )
    os.ftruncate(lock, 0)
    os.write(lock, f"process {os.getpid()} on {socket.gethostname()}".encode())


class Ledger:
    """One channel's part. Each write is on disk when it returns."""

    def __init__(self, tables: Tables, channel: str):
        self._run, self._channel, self._position = tables.run, channel, tables.position
        self._posted, self._marks = f"{tables.prefix}posts", f"{tables.prefix}marks"
        self.horizon = self.mark("horizon") or time.time()
        self.forget_the_old()

    def forget_the_old(self) -> None:
        """This moves `horizon`, before which nothing is news. What names a live post's id stays:
        a question may be open for months, and its files must not go up again."""
        self.horizon = max(self.horizon, time.time() - _REACH_S)
        self.set_mark("horizon", self.horizon)
        for table in (self._posted, self._marks):
            statement = _FORGET.format(table=table, posts=self._posted, position=self._position)
            self._run(statement, self._channel, time.time() - _KEPT_S)

    def get(self, key: str) -> Posted | None:
        return next(iter(self._posts("key = ?", key)), None)

    def live(self) -> list[Posted]:
        return self._posts("live = TRUE")

    def in_thread(self, ts: str) -> list[Posted]:
        """Its first message too."""
        return self._posts("ts = ?", ts) + self._posts("thread = ?", ts)

    def _posts(self, condition: str, *values: object) -> list[Posted]:
        query = f"SELECT fields FROM {self._posted} WHERE channel = ? AND {condition}"
        rows = self._run(f"{query} ORDER BY ts NULLS FIRST", self._channel, *values)
        return [from_plain(Posted, json.loads(fields)) for (fields,) in rows]

    def put(self, post: Posted) -> Posted:
        row = (self._channel, post.key, post.ts, post.thread, post.live, time.time(), to_json(post))
        self._run(_PUT.format(self._posted), *row)
        return post

    def drop(self, key: str) -> None:
        self._run(f"DELETE FROM {self._posted} WHERE channel = ? AND key = ?", self._channel, key)

    def mark(self, key: str) -> float | None:
        query = f"SELECT value FROM {self._marks} WHERE channel = ? AND key = ?"
        return next((value for (value,) in self._run(query, self._channel, key)), None)

    def set_mark(self, key: str, value: float = 1) -> None:
        change = "UPDATE SET value = excluded.value, touched = excluded.touched"
        self._run(_MARK.format(self._marks) + change, self._channel, key, value, time.time())

    def claim(self, key: str) -> bool:
        """True only the first time, for any number of threads."""
        statement = _MARK.format(self._marks) + "NOTHING RETURNING key"
        return bool(self._run(statement, self._channel, key, 1, time.time()))
