"""Reads a project's audit log. An agent sees its own steps, and those of events that it sees."""

import json

from ace_hitl.model.plain import from_plain
from ace_hitl.model.values import LogEntry
from ace_hitl.store.postgres.scope import Scope

_RECENT = 1000


def entries(scope: Scope, about: str | None, latest: int | None = None) -> list[LogEntry]:
    """`about` is a whole id."""
    conditions = ["project = %(project)s", *["id = %(about)s"] * bool(about)]
    if scope.keeper is not None:
        seen = f'SELECT FROM events WHERE {scope.seen} AND events.id = log.id COLLATE "C"'
        conditions.append(f"(actor = %(keeper)s OR EXISTS ({seen}))")
    query = f"SELECT * FROM log WHERE {' AND '.join(conditions)}"
    query += " ORDER BY number DESC LIMIT %(latest)s" if latest else ""
    found = scope.run(
        f"SELECT entry FROM ({query}) log ORDER BY at, number", about=about, latest=latest
    )
    return [from_plain(LogEntry, json.loads(text)) for (text,) in found]


def extent(scope: Scope) -> object:
    """Numbers are not committed in their order, so the last one alone could miss a step."""
    query = f"""SELECT sum(number) FROM (
        SELECT number FROM log WHERE project = %(project)s ORDER BY number DESC LIMIT {_RECENT}
    ) recent"""
    return scope.first(query)
