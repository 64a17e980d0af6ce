"""What a server does for the database with no request: sweeping it, and the rows that change
after a restore. A restored database refuses all else until `release`."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from ace_hitl.model.record import Record
from ace_hitl.store.postgres import rows
from ace_hitl.store.postgres.database import Database
from ace_hitl.store.postgres.listener import ALIVE


def is_restored(database: Database) -> bool:
    return bool(database.first("SELECT is_restored()"))


def hold(database: Database) -> None:
    database.run("DELETE FROM identity")


def release(database: Database) -> None:
    with database.locked("identity"):
        hold(database)
        database.run("INSERT INTO identity SELECT current_location()")


def records(database: Database, project: str) -> Iterator[tuple[str, Record]]:
    """Of each event, with its id."""
    query = "SELECT id, record FROM events WHERE project = %s AND id > %s ORDER BY id LIMIT 1000"
    last = ""
    while found := database.run(query, (project, last)):
        for last, text in found:
            yield last, rows.record_of({"id": last, "record": text})


def forget_credentials(database: Database) -> None:
    database.run("DELETE FROM sign_ins")
    database.run("UPDATE events SET secret = NULL WHERE secret IS NOT NULL")


def skip_slack_history(database: Database) -> None:
    """The bridge would act again on what was said there since the dump."""
    database.run("UPDATE slack_marks SET value = extract(epoch FROM now()) WHERE key = 'horizon'")


def sweep(database: Database, secret_life_s: float) -> None:
    """Drop secrets that nobody took, and the presence of dead servers."""
    database.run(
        """UPDATE events SET secret = NULL WHERE (project, id) IN (
            SELECT project, id FROM events WHERE secret IS NOT NULL AND settled_at < %s
            FOR NO KEY UPDATE SKIP LOCKED
        )""",
        (datetime.now(UTC) - timedelta(seconds=secret_life_s),),
    )
    database.run(
        f"""DELETE FROM presence WHERE process IN (
            SELECT process FROM (SELECT DISTINCT process FROM presence) each WHERE NOT {ALIVE}
        )"""
    )


def is_unknown_key(database: Database) -> bool:
    """Whether this server's secret key is new to a database that has met another."""
    known = [fingerprint for (fingerprint,) in database.run("SELECT fingerprint FROM secret_keys")]
    own = database.key().fingerprint
    database.run("INSERT INTO secret_keys VALUES (%s) ON CONFLICT DO NOTHING", (own,))
    return bool(known) and own not in known
