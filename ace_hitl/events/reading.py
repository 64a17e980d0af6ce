"""Lists events."""

import json
from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from ace_hitl.lifecycle import listing
from ace_hitl.model.folders import ALL, ARCHIVE, folder_named
from ace_hitl.model.plain import from_plain, several
from ace_hitl.model.questions import check_priority
from ace_hitl.model.values import Duty, Event, Summary
from ace_hitl.store.protocol import Selection
from ace_hitl.workspace.workspace import Workspace

if TYPE_CHECKING:
    from ace_hitl.model.sessions import Session
    from ace_hitl.model.statistics import WaitingTimes

_Listed = TypeVar("_Listed", Event, Summary)


class SettledCap:
    """Keeps a listing of a database to the latest so many settled events. If it `was_reached`,
    there may be more."""

    def __init__(self, most: int):
        self.most, self.was_reached = most, False


class Filter(NamedTuple):
    """A part that is None matches every event."""

    status: str | None
    kind: str | None
    tags: Iterable[str]
    folder: str
    priority: str | None
    search: str | None


def summaries(
    workspace: Workspace, by: Filter, scope: str | None, with_json: bool, cap: SettledCap | None
) -> list[Summary]:
    status, kind, tags, folder, priority, search = by
    wanted, priority = {*several(tags)}, priority and check_priority(priority)
    selection = Selection(folder_named(folder), with_json=with_json or bool(search))
    if status and status.lower() not in ("answered", "cancelled"):
        selection = selection._replace(latest=0)
    found: Iterable[Summary] = _selected(workspace, selection, scope, cap)
    if search:
        from ace_hitl.model.searching import has_words, words_of

        words = words_of(search)
        kept = (row for row in found if has_words(row, words))
        found = kept if with_json else (row._replace(json=None) for row in kept)
    return _oldest_first(
        row
        for row in found
        if (status is None or row.status.lower() == status.lower())
        and (kind is None or row.kind == kind.lower())
        and (priority is None or row.priority == priority)
        and (not wanted or wanted.intersection(row.tags))
    )


def counts(workspace: Workspace, scope: str | None) -> dict[str, int]:
    counts = workspace.stores.visit(scope, lambda handle, _: [Counter(handle.store.counts())])
    return dict(sum(counts, Counter[str]()).most_common())


def pending(workspace: Workspace, scope: str | None, with_changes: bool) -> list[Event]:
    return [event for event in _live(workspace, scope, with_changes) if event.open]


def duty(workspace: Workspace, scope: str | None, with_changes: bool) -> Duty:
    from ace_hitl.events.history import lost

    live = _live(workspace, scope, with_changes)
    return Duty(
        pending=[event for event in live if event.open],
        escalated=[event for event in live if event.effect and event.effect.needs_person],
        lost=lost(workspace, scope, {event.id for event in live}),
        stalled=_stalled(workspace, scope),
    )


def waiting_times(
    workspace: Workspace, days: int, utc_offset: int, scope: str | None, cap: SettledCap | None
) -> "WaitingTimes":
    from ace_hitl.model.statistics import check_days, waiting_times

    check_days(days, utc_offset)
    since = datetime.now(UTC) - timedelta(days=days + 1)
    rows = _selected(workspace, Selection(ALL, with_json=True, since=since), scope, cap)
    asked = [row for row in rows if not row.thread]
    settled = (event_in(row) for row in asked if not row.open)
    open_since = [row.created_at for row in asked if row.open and row.folder != ARCHIVE]
    return waiting_times(settled, open_since, datetime.now(UTC), days, utc_offset)


def latest(workspace: Workspace, settled: int, scope: str | None) -> list[Summary]:
    return _selected(workspace, listing.NEEDING_SOMEONE._replace(latest=max(0, settled)), scope)


def _stalled(workspace: Workspace, scope: str | None) -> "list[Session]":
    if not any(workspace.stores.visit(scope, lambda handle, _: [handle.store.has_sessions()])):
        return []
    from ace_hitl.sessions.status import stalled

    return [session for _, session in stalled(workspace, scope)]


def _live(workspace: Workspace, scope: str | None, with_changes: bool) -> list[Event]:
    from ace_hitl.system.changes import reading_once

    call = workspace.call()
    found = workspace.stores.visit(
        scope, lambda _, there: listing.live(there, call, with_changes=with_changes)
    )
    with reading_once():
        return _oldest_first(each for each in found if workspace.reaches(scope, each.worktree))


def _selected(
    workspace: Workspace, selection: Selection, scope: str | None, cap: SettledCap | None = None
) -> list[Summary]:
    if selection.latest is not None or workspace.home.has_files:
        cap = None
    elif cap:
        selection = selection._replace(latest=cap.most)
    call = workspace.call()
    found = workspace.stores.visit(
        scope, lambda _, there: listing.summaries(there, call, selection)
    )
    rows = [row for row in found if workspace.reaches(scope, row.worktree)]
    if cap:
        settled = sum(not row.open and "escalated" not in row.marks for row in rows)
        cap.was_reached = 0 < cap.most <= settled
    return rows


def event_in(row: Summary) -> Event:
    """Of a row that was listed `with_json`."""
    return from_plain(Event, json.loads(str(row.json)))


def _oldest_first(events: Iterable[_Listed]) -> list[_Listed]:
    return sorted(sorted(events, key=attrgetter("id")), key=attrgetter("created_at"))


def without_answer(event: Event) -> Event:
    effect = event.effect and event.effect._replace(output=None)
    event = event._replace(answer=None, choice=None, outcome=None, draft=None, problem=None)
    event = event._replace(note=None, accepted_changes=None, lapses_at=None)
    return event._replace(effect=effect, refused=(), metadata={}, selected=(), values={})
