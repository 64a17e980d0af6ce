"""The rows that change after a restore. The database refuses all else until `release`."""

from collections.abc import Iterator

from ace_hitl.model.record import Record
from ace_hitl.store.postgres import rows
from ace_hitl.store.postgres.database import Database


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
