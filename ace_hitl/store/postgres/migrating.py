"""Brings a database's tables up to this version, whoever else is starting.

All steps are one transaction under one lock, so a failed start changes nothing. Each write shares
that lock and then checks the version, so a server that still runs writes nothing afterwards.
"""

from contextlib import suppress
from importlib.resources import files
from typing import Any

from psycopg import Connection
from psycopg.errors import DeadlockDetected

from ace_hitl.model.errors import StorageError

_SCRIPTS = sorted((files(__package__) / "migrations").iterdir(), key=lambda file: file.name)
VERSION = len(_SCRIPTS)
_LOCK = (1633903976, 0)
_MOST_TRIES = 10


def migrate(connection: Connection[Any]) -> None:
    if connection.info.parameter_status("server_encoding") != "UTF8":
        raise StorageError(
            "The database must be in UTF8. Make one with: createdb -E UTF8 -T template0"
        )
    if _version(connection) == VERSION:
        return
    for _ in range(_MOST_TRIES - 1):
        with suppress(DeadlockDetected):  # With a server of version 2, which shares no lock.
            _apply(connection)
            return
    _apply(connection)


def _apply(connection: Connection[Any]) -> None:
    with connection.transaction():
        connection.execute("SET LOCAL lock_timeout = 0")
        connection.execute("SELECT pg_advisory_xact_lock(%s, %s)", _LOCK)
        done = _version(connection)
        if not _exists(connection, "pg_namespace WHERE nspname = 'ace_hitl'"):
            connection.execute("CREATE SCHEMA ace_hitl")
        if not done:
            connection.execute(
                "CREATE TABLE migrations "
                "(version integer PRIMARY KEY, applied_at timestamptz NOT NULL DEFAULT now())"
            )
        for version, script in enumerate(_SCRIPTS[done:], done + 1):
            connection.execute(script.read_bytes())
            connection.execute("INSERT INTO migrations VALUES (%s)", (version,))


def _version(connection: Connection[Any]) -> int:
    if not _exists(
        connection, "pg_tables WHERE schemaname = 'ace_hitl' AND tablename = 'migrations'"
    ):
        return 0
    [(version,)] = connection.execute("SELECT max(version) FROM ace_hitl.migrations")
    if version is None:
        raise StorageError(
            "The database has tables, and no version. If it is being restored, let that finish.",
            code="unavailable",
        )
    if version > VERSION:
        raise StorageError(
            f"The database is at version {version}, and this ace-hitl knows only {VERSION}. "
            "Upgrade ace-hitl.",
            code="newer_database",
        )
    return int(version)


def _exists(connection: Connection[Any], rows: str) -> bool:
    """By a query, which unlike a cached look-up sees what a rival has just made."""
    return connection.execute(f"SELECT FROM {rows}").rowcount > 0
