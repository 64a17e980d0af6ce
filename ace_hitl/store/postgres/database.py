"""A pool of connections, and the transaction that a thread's locks and writes share.

Files have no rollback, so the lifecycle expects a write to stand even if its verb then raises. A
transaction is therefore committed on any of our own errors, unless the database failed within it.
Writes that return nothing are held back, and sent as one statement at the end.
"""

import json
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from psycopg import Connection
from psycopg.conninfo import conninfo_to_dict
from psycopg_pool import ConnectionPool

from ace_hitl.model.errors import HitlError, InvalidInputError, StorageError
from ace_hitl.model.masking import masked_step
from ace_hitl.model.plain import to_json
from ace_hitl.model.values import LogEntry
from ace_hitl.store import wakeups
from ace_hitl.store.postgres.encryption import SecretKey
from ace_hitl.store.postgres.migrating import VERSION, migrate

CHANNEL = "ace_hitl"
_MOST_CONNECTIONS, _PATIENCE_S = 10, 5
# A peer that vanishes is noticed within about 20 seconds, at either end, and its locks are freed.
_CLIENT = {
    "application_name": "ace-hitl",
    "connect_timeout": _PATIENCE_S,
    "keepalives_idle": 5,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 20_000,
}
_SESSION = f"""
    SET ace_hitl.known = {VERSION};
    SET search_path = ace_hitl; SET client_encoding = 'UTF8'; SET timezone = 'UTC'; SET jit = off;
    SET default_transaction_isolation = 'read committed';
    SET lock_timeout = '10s'; SET idle_in_transaction_session_timeout = '30s';
    SET tcp_keepalives_idle = 5; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3
"""
CHECK = "SELECT require_current()"
"""Fails if the database is newer than we are, or was restored. So does every write."""
_NEWER, _RESTORED = "55A01", "55A02"
_REFUSALS: dict[str | None, str] = {
    _NEWER: "A newer ace-hitl has migrated the database, so this one cannot use it. Upgrade it.",
    _RESTORED: "The database was restored from a backup, or copied. It may hold tokens that were "
    "revoked and approvals that were used, so it serves nothing until an admin has run: "
    "ace-hitl recover --database URL",
}
_LOG = """
    INSERT INTO log (project, id, at, name, actor, entry)
    SELECT e ->> 0, e ->> 1, (e ->> 2)::timestamptz, e ->> 3, e ->> 4, e ->> 5
    FROM json_array_elements(%s::json) e ON CONFLICT DO NOTHING
"""
_NAMES_IN_A_NOTICE = 12
"""A notice holds 8,000 bytes, and a session's id up to 512."""

Values = Sequence[object] | Mapping[str, object]
Row = dict[str, Any]


def wakeup_name(project: str, name: str) -> str:
    return f"{project}/{name}"


class Transaction:
    """`rows` are the events that it has locked, by project and id, as they will be."""

    def __init__(self, connection: Connection[Any]):
        self.connection, self.has_failed = connection, False
        self.rows: dict[tuple[str, str], Row] = {}
        self.changes: dict[tuple[str, str], Row] = {}
        self.entries: list[tuple[str, LogEntry]] = []
        self.wakeups: dict[tuple[str, str], None] = {}
        self.writes: list[tuple[str, Sequence[object]]] = []

    def flush(self) -> None:
        parts = [statement for statement, _ in self.writes]
        values = [value for _, given in self.writes for value in given]
        for key, columns in self.changes.items():
            settings = ", ".join(f"{column} = %s" for column in columns)
            parts.append(f"UPDATE events SET {settings} WHERE project = %s AND id = %s")
            values += [*columns.values(), *key]
        if self.entries:
            parts.append(_LOG)
            values.append(
                to_json([(p, e.id, e.at, e.name, e.by, to_json(e)) for p, e in self.entries])
            )
        names, step = [*self.wakeups], _NAMES_IN_A_NOTICE
        notices = [to_json(names[at : at + step]) for at in range(0, len(names), step)]
        self.changes, self.entries, self.wakeups, self.writes = {}, [], {}, []
        if parts or notices:
            writes = ", ".join(f"w{number} AS ({part})" for number, part in enumerate(parts))
            calls = ", ".join([f"pg_notify('{CHANNEL}', %s)"] * len(notices))
            self.connection.execute(
                f"{writes and 'WITH'} {writes} SELECT {calls}", values + notices
            )


class Database:
    """Opening one migrates it. `key` is only called for when a secret is. One that was restored
    opens only for `recovering`."""

    def __init__(self, url: str, key: Callable[[], SecretKey], *, recovering: bool = False):
        self.key, self._local, self._url = key, threading.local(), url.strip()
        self._session = f"SET ace_hitl.recovering = {'on' if recovering else 'off'}; {_SESSION}"
        given = _parameters(self._url)
        self.name = f"{given.get('dbname', '')} on {given.get('host', 'the local socket')}".strip()
        self._options: dict[str, Any] = {**_CLIENT, **given, "autocommit": True}
        try:
            with self.connect() as connection:
                migrate(connection)
                connection.execute(CHECK)
        except psycopg.Error as error:
            if error.sqlstate == _RESTORED:
                raise StorageError(_REFUSALS[_RESTORED], code="restored_database") from None
            raise StorageError(
                f"The database cannot be opened: {_cause(error)}. Check --database.",
                code="unavailable",
            ) from None
        self.pool = ConnectionPool[Connection[Any]](
            kwargs=self._options,
            configure=self._configure,
            min_size=1,
            max_size=_MOST_CONNECTIONS,
            timeout=_PATIENCE_S,
            reconnect_timeout=2,  # Then the next request tries again, with no ever longer pause.
            num_workers=1,
            open=True,
        )

    def connect(self) -> Connection[Any]:
        """One outside the pool."""
        connection = psycopg.connect(**self._options)
        self._configure(connection)
        return connection

    def _configure(self, connection: Connection[Any]) -> None:
        connection.execute(self._session)

    def close(self) -> None:
        self.pool.close()

    @property
    def current(self) -> Transaction | None:
        return getattr(self._local, "transaction", None)

    def run(self, statement: str, values: Values = ()) -> list[Any]:
        """Within this thread's transaction, if it has one."""
        with self._explained():
            if current := self.current:
                current.flush()
                return _rows(current.connection, statement, values)
            connection = self.pool.getconn()
            try:
                return _rows(connection, statement, values)
            finally:
                self.pool.putconn(connection)

    def write(self, statement: str, values: Sequence[object]) -> None:
        """Within a transaction it is held back, and does not see the other writes that are."""
        if current := self.current:
            current.writes.append((statement, values))
        else:
            self.run(statement, values)

    def first(self, statement: str, values: Values = ()) -> Any:
        """The first column of the first row, or None."""
        return next((row[0] for row in self.run(statement, values)), None)

    @contextmanager
    def transaction(self) -> Iterator[Transaction]:
        if current := self.current:
            yield current
            return
        with self._explained():
            connection = self.pool.getconn()
            current = self._local.transaction = Transaction(connection)
            try:
                connection.execute(f"BEGIN; {CHECK}")
                try:
                    yield current
                except HitlError:
                    if not current.has_failed:
                        _commit(current)
                    raise
                _commit(current)
            finally:
                self._local.transaction = None
                with suppress(psycopg.Error):
                    connection.rollback()
                self.pool.putconn(connection)

    @contextmanager
    def locked(self, *name: str) -> Iterator[None]:
        """For what may have no row to lock."""
        with self.transaction():
            self.run("SELECT pg_advisory_xact_lock(1, hashtext(%s))", (json.dumps(name),))
            yield

    def wake(self, project: str, name: str) -> None:
        """Every server gets it, once the transaction has been committed."""
        with self.transaction() as current:
            current.wakeups[project, name] = None

    def log(self, project: str, entries: Sequence[LogEntry]) -> None:
        with self.transaction() as current:
            current.entries += [(project, masked_step(entry)) for entry in entries]

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (psycopg.Error, UnicodeEncodeError) as error:
            if current := self.current:
                current.has_failed = True
            if isinstance(error, psycopg.DataError | UnicodeEncodeError):
                raise InvalidInputError(
                    "The database cannot hold this text. It may have a NUL, or bytes that are not "
                    "UTF-8."
                ) from None
            if isinstance(error, psycopg.errors.AdminShutdown | psycopg.errors.CrashShutdown):
                self.pool.drain()
            raise _unavailable(error) from None


def _commit(transaction: Transaction) -> None:
    if transaction.has_failed:  # And a verb took that for a fault that it can do without.
        raise psycopg.OperationalError("a statement failed")
    locked = transaction.wakeups.keys() & transaction.rows.keys()
    transaction.flush()
    # A waiter on this server can get up while the disk syncs, as it then waits for the row's lock.
    for project, event_id in locked:
        wakeups.wake(wakeup_name(project, event_id))
    transaction.connection.commit()


def _rows(connection: Connection[Any], statement: str, values: Values) -> list[Any]:
    cursor = connection.execute(statement, values)
    return cursor.fetchall() if cursor.rownumber is not None else []


def _parameters(url: str) -> dict[str, Any]:
    """The library's complaint would quote the password."""
    with suppress(psycopg.Error, UnicodeError):
        if url:
            return conninfo_to_dict(url)
    raise InvalidInputError(
        "--database takes a URL such as postgresql://user:password@host/name. In a password, "
        "write @ as %40, / as %2F and % as %25."
    )


def refusal_in(error: Exception) -> str | None:
    """Why `CHECK` failed, if that is the error."""
    return _REFUSALS.get(getattr(error, "sqlstate", None))


def _unavailable(error: psycopg.Error) -> StorageError:
    if refusal := refusal_in(error):  # As an outage, so that a client tries another server.
        return StorageError(refusal, code="unavailable")
    if isinstance(error, psycopg.OperationalError | psycopg.errors.ReadOnlySqlTransaction):
        return StorageError("The server's database is unavailable.", code="unavailable")
    return StorageError(f"The database refused a step: {_cause(error)}.")


def _cause(error: psycopg.Error) -> str:
    return (error.diag.message_primary or str(error)).partition("\n")[0].rstrip(".")
