"""What the audit log knows, which includes events whose store is gone."""

from collections.abc import Iterator
from contextlib import closing, suppress
from datetime import UTC, datetime
from heapq import heappop, heappush
from itertools import chain, islice

from ace_hitl.model.errors import AmbiguousError, HitlError, InvalidInputError, NotFoundError
from ace_hitl.model.values import LogEntry, LogPage
from ace_hitl.workspace.verbs import verb
from ace_hitl.workspace.workspace import Workspace

_WINDOW = 1000
"""A step that is logged later than so many newer ones can be out of order in a stream."""


def entries(
    workspace: Workspace, ref: str | None, since: datetime | None, limit: int | None
) -> list[LogEntry]:
    since = _zoned(since)
    if limit is not None and not 0 < limit < 2**31:
        raise InvalidInputError("The limit is a number of steps, from 1.")
    if ref is not None:
        found = workspace.stores.steps(ref.strip().lower())
        # An event from the Ruby tool may exist and have no history yet.
        event_id = _id_among(found, ref) or workspace.stores.find(ref, None)[1]
        found = [e for e in found if e.id == event_id and not (since and e.at < since)]
    elif limit:
        found = workspace.stores.latest_steps(limit + _WINDOW, since)
    else:
        found = list(_logged(workspace, since))
    distinct = {entry[:3]: entry for entry in found}.values()
    return sorted(distinct, key=lambda entry: entry.at)[-(limit or 0) :]


def stream(workspace: Workspace, since: datetime | None) -> Iterator[LogEntry]:
    """Oldest first and each once, in constant memory."""
    window: list[tuple[datetime, int, LogEntry]] = []
    for number, entry in enumerate(_distinct(_logged(workspace, since))):
        heappush(window, (entry.at, number, entry))
        if len(window) > _WINDOW:
            yield heappop(window)[2]
    yield from (entry for _, _, entry in sorted(window))


def _distinct(steps: Iterator[LogEntry]) -> Iterator[LogEntry]:
    """A repeat may come any time later. SQLite keeps what has come on disk, once that is much."""
    first = {step[:3]: step for step in islice(steps, _WINDOW)}
    yield from first.values()
    if not (following := next(steps, None)):
        return
    import sqlite3

    with closing(sqlite3.connect("", check_same_thread=False)) as seen:
        seen.execute("CREATE TABLE seen (hash INTEGER PRIMARY KEY)")
        insert = "INSERT OR IGNORE INTO seen VALUES (?)"
        seen.executemany(insert, ((hash(key),) for key in first))
        for step in chain([following], steps):
            is_new = True  # With no room for its file, a repeat is better than no log.
            with suppress(sqlite3.Error):
                is_new = bool(seen.execute(insert, (hash(step[:3]),)).rowcount)
            if is_new:
                yield step


def _logged(workspace: Workspace, since: datetime | None) -> Iterator[LogEntry]:
    cursor: tuple[int, ...] | None = ()
    while cursor is not None:
        steps, cursor = _page(workspace, cursor, since)
        yield from steps


@verb("log.page", "agent")
def _page(workspace: Workspace, cursor: tuple[int, ...], since: datetime | None) -> LogPage:
    if len(cursor) not in (0, 2) or not all(0 <= number < 2**62 for number in cursor):
        raise InvalidInputError("This is no place in the log.")
    return workspace.stores.steps_after(cursor, _zoned(since))


def _zoned(since: datetime | None) -> datetime | None:
    """No zone means UTC, as in an event's file."""
    return since if not since or since.tzinfo else since.replace(tzinfo=UTC)


def _id_among(known: list[LogEntry], typed: str) -> str | None:
    ref = typed.strip().lower()
    ids = {
        entry.id
        for entry in known
        if ref in (entry.id, entry.request_id) or (ref and entry.title and entry.id.endswith(ref))
    }
    if len(ids) > 1:
        candidates = ", ".join(sorted(ids))
        raise AmbiguousError(f"HITL event '{typed}' is ambiguous. Candidates: {candidates}")
    return next(iter(ids), None)


def lost(workspace: Workspace, scope: str | None, live_ids: set[str]) -> list[LogEntry]:
    """The last step of each event that was open when its store, or its folder, was removed."""
    if not workspace.home.has_files:
        return []
    everywhere = (scope or workspace.stores.default_scope) == "all"
    with workspace.worktrees.explaining_faults():
        steps = workspace.audit.open_entries(live_ids)
    return [
        step
        for step in sorted(steps, key=lambda step: step.at)
        if (everywhere or step.worktree == workspace.place) and _is_gone(workspace, step.id)
    ]


def _is_gone(workspace: Workspace, event_id: str) -> bool:
    try:
        workspace.stores.find(event_id, "all")
    except HitlError as error:
        return isinstance(error, NotFoundError)
    return False


def acknowledge(workspace: Workspace, ref: str, scope: str | None) -> str:
    from ace_hitl.lifecycle import effects

    try:
        handle, event_id = workspace.stores.find(ref, scope)
    except NotFoundError:
        if lost_id := _acknowledge_lost(workspace, ref):
            return lost_id
        from ace_hitl.sessions import control, lookup, status

        # A client sends this again if the reply is lost.
        due = ("stalled", "cleared") if workspace.caller.origin else ("stalled",)
        with suppress(NotFoundError):
            if status.view_of(lookup.find_or_own(workspace, ref)).status in due:
                return control.clear(workspace, ref).id
        raise
    with handle.open() as lifecycle:
        return effects.acknowledge(lifecycle, workspace.call(), event_id).id


def _acknowledge_lost(workspace: Workspace, ref: str) -> str | None:
    steps = lost(workspace, "all", set())
    if not (event_id := _id_among(steps, ref)):
        # A client sends this again if the reply is lost.
        earlier = workspace.stores.steps(ref.strip().lower()) if workspace.caller.origin else []
        return _id_among([step for step in earlier if step.details == {"state": "lost"}], ref)
    last = next(step for step in steps if step.id == event_id)
    entry = last._replace(
        at=datetime.now(UTC),
        name="hitl.event.acknowledged",
        by=workspace.caller.user,
        face=workspace.caller.face,
        open=False,
        details={"state": "lost"},
    )
    with workspace.worktrees.explaining_faults():
        workspace.audit.append_shared([entry])
    return event_id
