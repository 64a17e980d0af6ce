"""The index: a SQLite file that remembers what folders held and what events said.

It is only a cache. Writers never touch it; whoever lists checks each row against the files, and
stores what it had to read. So it can be deleted, damaged, locked or read-only at any time, and
the only cost is time. A small store does not get one.

SQLite opens files by name and follows links, so it is left to make none, not even a journal, and
writes only to a file that says it was made for this store.
"""

import os
import stat
from collections.abc import Sequence
from contextlib import closing, suppress
from functools import cache
from typing import TYPE_CHECKING, Any, get_args

from ace_hitl.model.errors import HitlError
from ace_hitl.model.values import Event, Summary
from ace_hitl.model.version import __version__
from ace_hitl.store.files import disk
from ace_hitl.store.files.names import STATE
from ace_hitl.store.files.state import prepare

if TYPE_CHECKING:
    import sqlite3

WORTHWHILE = 50
"""How many events it takes to make an index."""

_LAYOUT = 6
_SCHEMA = (
    "CREATE TABLE made_for (origin BLOB)",
    "CREATE TABLE shelves (shelf TEXT PRIMARY KEY, version, count, below BLOB, names BLOB)",
    "CREATE TABLE events (shelf TEXT, name TEXT, file, version, state, created_at, settled_at,"
    " title, traits, PRIMARY KEY (shelf, name)) WITHOUT ROWID",
    "CREATE TABLE texts (shelf TEXT, name TEXT, version, state, json, UNIQUE (shelf, name))",
)
_BUSY_S = 1.0


class Index:
    def __init__(self, root: str, worktree: str):
        self._root, self.path = root, f"{root}/{STATE}/.index"
        # Rows hold paths, and what this version of the program made of the files.
        made_by = f"{_LAYOUT}\n{__version__}\n{_fields(Event)}\n{_fields(Summary)}"
        self._origin = os.fsencode(f"{made_by}\n{root}\n{worktree}")
        self._writes: list[tuple[str, Sequence[Sequence[object]]]] = []
        self._weight = 0
        self._damaged = False
        self._db = self._connect() if self._exists() else None
        if self._db and self.select("SELECT origin FROM made_for") != [(self._origin,)]:
            self._damaged |= self._db is not None
            self._drop()

    def _exists(self) -> bool:
        """SQLite follows links, and none may lead a write out of the store."""
        try:
            folder, file = os.lstat(os.path.dirname(self.path)), os.lstat(self.path)
        except OSError:
            return False
        self._damaged = stat.S_ISDIR(folder.st_mode) and not stat.S_ISREG(file.st_mode)
        return stat.S_ISDIR(folder.st_mode) and stat.S_ISREG(file.st_mode)

    def _connect(self) -> "sqlite3.Connection | None":
        import sqlite3

        with suppress(sqlite3.Error):
            name = "".join(f"%{byte:02x}" for byte in os.fsencode(self.path))
            db = sqlite3.connect(f"file:{name}?mode=rw", _BUSY_S, isolation_level=None, uri=True)
            db.execute("PRAGMA trusted_schema = OFF")
            return db
        return None

    def _drop(self) -> None:
        if self._db:
            self._db.close()
        self._db = None

    def select(self, query: str, *arguments: object) -> list[Any]:
        if self._db is None:
            return []
        try:
            return self._db.execute(query, arguments).fetchall()
        except UnicodeError:
            return []
        except self._db.Error as error:
            self._damaged = not _is_passing(error)
            self._drop()
            return []

    def write(self, statement: str, rows: Sequence[Sequence[object]], weight: int = 0) -> None:
        """Stored at `close`. `weight` is the number of events that the rows stand for."""
        if rows:
            self._writes.append((statement, rows))
            self._weight += weight

    def discard(self) -> None:
        """For a row that makes no sense."""
        self._drop()
        self._damaged, self._writes = True, []

    def close(self) -> None:
        with suppress(OSError, HitlError):
            if self._damaged:
                for path in (self.path, f"{self.path}-journal"):
                    with suppress(FileNotFoundError):
                        disk.remove(path)
            if self._writes and (self._db or self._weight >= WORTHWHILE):
                self._commit()
        self._drop()

    def _commit(self) -> None:
        import sqlite3

        prepare(self._root)
        with suppress(sqlite3.Error):
            if not (self._db or os.path.lexists(self.path)):
                self._create()
            if not (db := self._db or self._connect()):
                return
            self._db = db
            db.execute("PRAGMA busy_timeout = 0")  # Another listing is storing the same.
            db.execute("PRAGMA journal_mode = MEMORY")
            db.execute("PRAGMA locking_mode = EXCLUSIVE")
            # With no journal a crash can tear it, so meanwhile it is made for no store.
            disown = "UPDATE made_for SET origin = '' WHERE origin = ?"
            if db.execute(disown, (self._origin,)).rowcount:
                db.execute("BEGIN")
                for statement, rows in self._writes:
                    _execute(db, statement, rows)
                db.execute("COMMIT")
                db.execute("UPDATE made_for SET origin = ?", (self._origin,))

    def _create(self) -> None:
        import sqlite3

        with closing(sqlite3.connect(":memory:", isolation_level=None)) as db:
            for statement in _SCHEMA:
                db.execute(statement)
            db.execute("INSERT INTO made_for VALUES (?)", (self._origin,))
            if hasattr(db, "serialize"):  # SQLite before 3.36 may lack it.
                disk.write(self.path, db.serialize(), sync=False)


@cache
def _fields(kind: Any) -> str:
    """The names of a value's fields, at every depth. Rows made for other fields are of no use."""
    if not hasattr(kind, "_fields"):
        return "".join(map(_fields, get_args(kind)))
    return f"({' '.join(name + _fields(field) for name, field in kind.__annotations__.items())})"


def _execute(db: "sqlite3.Connection", statement: str, rows: Sequence[Sequence[object]]) -> None:
    """A name that is not UTF-8 cannot be stored, and costs only its own row."""
    try:
        db.executemany(statement, rows)
    except UnicodeError:
        for row in rows:
            with suppress(UnicodeError):
                db.execute(statement, row)


def _is_passing(error: Exception) -> bool:
    name = getattr(error, "sqlite_errorname", "")
    return name.startswith(("SQLITE_BUSY", "SQLITE_READONLY"))
