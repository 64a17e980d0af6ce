"""The leader's ledgers: who is owed which alert, and what has been posted in Slack."""

import json
from typing import Any

from ace_hitl.model.errors import StorageError
from ace_hitl.model.plain import from_plain, to_json
from ace_hitl.model.schedule import Entry, Ledger
from ace_hitl.store.postgres.database import Database
from ace_hitl.store.postgres.election import Term

_SAVE = """
    WITH forgotten AS (DELETE FROM alerts WHERE project = %(project)s AND key = ANY(%(gone)s))
    INSERT INTO alerts SELECT %(project)s, * FROM unnest(%(keys)s::text[], %(entries)s::text[])
    ON CONFLICT (project, key) DO UPDATE SET entry = excluded.entry
"""


def read_alerts(database: Database, project: str) -> Ledger:
    rows = database.run("SELECT key, entry FROM alerts WHERE project = %s", (project,))
    return {key: from_plain(Entry, json.loads(entry)) for key, entry in rows}


def save_alerts(database: Database, project: str, before: Ledger, after: Ledger) -> None:
    changed = {key: to_json(entry) for key, entry in after.items() if before.get(key) != entry}
    values = {"gone": [*before.keys() - after.keys()], "entries": [*changed.values()]}
    database.run(_SAVE, {"project": project, "keys": [*changed], **values})


class SlackTables:
    """Closed when `term` is over. A post is noted before it is sent, so none is begun then."""

    prefix, position = "slack_", "strpos"

    def __init__(self, database: Database, term: Term):
        self._database, self._term = database, term

    def run(self, statement: str, *values: object) -> list[Any]:
        if not self._term.lasts():
            raise StorageError("This server no longer runs Slack.", code="unavailable")
        return self._database.run(statement.replace("?", "%s"), values)
