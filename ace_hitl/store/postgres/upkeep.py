"""What a server does for the database with no request."""

from datetime import UTC, datetime, timedelta

from ace_hitl.store.postgres.database import Database
from ace_hitl.store.postgres.listener import ALIVE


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


def is_strange_key(database: Database) -> bool:
    """Whether this server's secret key is new to a database that has met another."""
    known = [fingerprint for (fingerprint,) in database.run("SELECT fingerprint FROM secret_keys")]
    own = database.key().fingerprint
    database.run("INSERT INTO secret_keys VALUES (%s) ON CONFLICT DO NOTHING", (own,))
    return bool(known) and own not in known
