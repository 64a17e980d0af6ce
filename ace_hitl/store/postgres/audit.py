"""Reads a project's audit log. An agent sees its own steps, and those of events that it sees."""

import json
from collections.abc import Iterator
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


def back(scope: Scope, since: datetime, names: tuple[str, ...]) -> Iterator[LogEntry]:
    """No index has the time, so this goes by number until a whole page is too old."""
    wanted = "CASE WHEN name = ANY(%(names)s) AND at >= %(since)s THEN entry END"
    query = f"{_selected(scope, None, wanted)} AND number < %(before)s ORDER BY number DESC"
    before = 2**63 - 1
    while True:
        found = scope.run(f"{query} LIMIT {_PAGE}", before=before, since=since, names=[*names])
        yield from (from_plain(LogEntry, json.loads(text)) for _, _, text in found if text)
        if len(found) < _PAGE or all(at < since for _, at, _ in found):
            return
        before = found[-1][0]


def _selected(scope: Scope, since: datetime | None, entry: str = "entry") -> str:
    conditions = ["project = %(project)s", *["at >= %(since)s"] * bool(since)]
    if scope.keeper is not None:
        seen = f'SELECT FROM events WHERE {scope.seen} AND events.id = log.id COLLATE "C"'
        conditions.append(f"(actor = %(keeper)s OR EXISTS ({seen}))")
    return f"SELECT number, at, {entry} FROM log WHERE {' AND '.join(conditions)}"


def extent(scope: Scope) -> object:
    """Numbers are not committed in their order, so the last one alone could miss a step."""
    query = f"""SELECT sum(number) FROM (
        SELECT number FROM log WHERE project = %(project)s ORDER BY number DESC LIMIT {_RECENT}
    ) recent"""
    return scope.first(query)
