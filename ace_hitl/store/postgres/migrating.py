"""Brings a database's tables up to this version, whoever else is starting.

All steps are one transaction under one lock, so a failed start changes nothing.
"""

from importlib.resources import files
from typing import Any

from psycopg import Connection

from ace_hitl.model.errors import StorageError

_LOCK = (0x61636568, 0)


def migrate(connection: Connection[Any]) -> None:
    scripts = sorted((files(__package__) / "migrations").iterdir(), key=lambda file: file.name)
    if connection.info.parameter_status("server_encoding") != "UTF8":
        raise StorageError(
            "The database must be in UTF8. Make one with: createdb -E UTF8 -T template0"
        )
    if _version(connection, len(scripts)) == len(scripts):
        return
    with connection.transaction():
        connection.execute("SET LOCAL lock_timeout = 0")
        connection.execute("SELECT pg_advisory_xact_lock(%s, %s)", _LOCK)
        done = _version(connection, len(scripts))
        if not _exists(connection, "pg_namespace WHERE nspname = 'ace_hitl'"):
            connection.execute("CREATE SCHEMA ace_hitl")
        if not done:
            connection.execute(
                "CREATE TABLE migrations "
                "(version integer PRIMARY KEY, applied_at timestamptz NOT NULL DEFAULT now())"
            )
        for version, script in enumerate(scripts[done:], done + 1):
            connection.execute(script.read_bytes())
            connection.execute("INSERT INTO migrations VALUES (%s)", (version,))


def _version(connection: Connection[Any], known: int) -> int:
    if not _exists(
        connection, "pg_tables WHERE schemaname = 'ace_hitl' AND tablename = 'migrations'"
    ):
        return 0
    [(version,)] = connection.execute("SELECT max(version) FROM ace_hitl.migrations")
    if version > known:
        raise StorageError(
            f"The database is at version {version}, and this ace-hitl knows only {known}. "
            "Upgrade ace-hitl.",
            code="newer_database",
        )
    return int(version)


def _exists(connection: Connection[Any], rows: str) -> bool:
    """By a query, which unlike a cached look-up sees what a rival has just made."""
    return connection.execute(f"SELECT FROM {rows}").rowcount > 0
