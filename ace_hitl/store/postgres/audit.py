"""Reads a project's audit log. An agent sees its own steps, and those of events that it sees."""

import json
from datetime import datetime

from ace_hitl.model.plain import from_plain
from ace_hitl.model.values import LogEntry, LogPage
from ace_hitl.store.postgres.scope import Scope

_RECENT = _PAGE = 1000


def entries(
    scope: Scope, about: str | None, latest: int | None = None, since: datetime | None = None
) -> list[LogEntry]:
    """`about` is a whole id."""
    query = _selected(scope, since) + " AND id = %(about)s" * bool(about)
    query += " ORDER BY number DESC LIMIT %(latest)s" if latest else ""
    query = f"SELECT entry FROM ({query}) log ORDER BY at, number"
    found = scope.run(query, about=about, latest=latest, since=since)
    return [from_plain(LogEntry, json.loads(text)) for (text,) in found]


def page(scope: Scope, after: int, since: datetime | None) -> LogPage:
    query = f"{_selected(scope, since)} AND number > %(after)s ORDER BY number LIMIT {_PAGE}"
    found = scope.run(query, after=after, since=since)
    steps = [from_plain(LogEntry, json.loads(text)) for _, _, text in found]
    return LogPage(steps, (0, found[-1][0]) if len(found) == _PAGE else None)


def _selected(scope: Scope, since: datetime | None) -> str:
    conditions = ["project = %(project)s", *["at >= %(since)s"] * bool(since)]
    if scope.keeper is not None:
        seen = f'SELECT FROM events WHERE {scope.seen} AND events.id = log.id COLLATE "C"'
        conditions.append(f"(actor = %(keeper)s OR EXISTS ({seen}))")
    return f"SELECT number, at, entry FROM log WHERE {' AND '.join(conditions)}"


def extent(scope: Scope) -> object:
    """Numbers are not committed in their order, so the last one alone could miss a step."""
    query = f"""SELECT sum(number) FROM (
        SELECT number FROM log WHERE project = %(project)s ORDER BY number DESC LIMIT {_RECENT}
    ) recent"""
    return scope.first(query)
