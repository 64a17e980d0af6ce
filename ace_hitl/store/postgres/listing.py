"""Chooses the events of a list. With a selection's hints, no settled event is read in vain."""

from ace_hitl.model.errors import HitlError
from ace_hitl.model.folders import ALL
from ace_hitl.model.values import Summary
from ace_hitl.store.postgres.rows import COLUMNS, row_of, stored_of
from ace_hitl.store.postgres.scope import Scope
from ace_hitl.store.protocol import Selection, Summariser

LIVE = "(settled_at IS NULL OR flagged)"
_LATEST = "settled_at IS NOT NULL AND NOT flagged ORDER BY settled_at DESC LIMIT %(latest)s"


def summaries(scope: Scope, selection: Selection, summarise: Summariser) -> list[Summary]:
    found = []
    for selected in scope.run(
        _query(scope, selection),
        folder=selection.folder,
        skip=[*selection.skip],
        latest=selection.latest,
        since=selection.since,
        sessions=list(selection.sessions or ()),
    ):
        try:
            found.append(summarise(stored_of(row_of(selected)))[0])
        except HitlError as error:
            if error.code == "unavailable":
                raise
            scope.warn(str(error))
    return found


def _query(scope: Scope, selection: Selection) -> str:
    """One statement, so that an event which is settled meanwhile is met once."""
    folder = "folder <> ALL(%(skip)s)" if selection.folder == ALL else "folder = %(folder)s"
    wanted = f"{scope.seen} AND {folder}"
    live = f"SELECT {COLUMNS} FROM events WHERE {wanted} AND {LIVE}"
    if selection.latest == 0:
        return live
    if selection.sessions is not None:
        return f"""{live} AND session = ANY(%(sessions)s) UNION ALL
            SELECT {COLUMNS}
            FROM (SELECT DISTINCT unnest(%(sessions)s::text[])) AS s (name), LATERAL (
                SELECT * FROM events WHERE {wanted} AND session = s.name AND {_LATEST}
            ) events"""
    since = "settled_at >= %(since)s AND" if selection.since else ""
    return f"""{live} UNION ALL SELECT {COLUMNS} FROM (
        SELECT share.* FROM (SELECT DISTINCT folder, keeper FROM counts WHERE {wanted}) c, LATERAL (
            SELECT * FROM events WHERE project = %(project)s
            AND folder = c.folder AND keeper = c.keeper AND {since} {_LATEST}
        ) share ORDER BY settled_at DESC LIMIT %(latest)s
    ) events"""
