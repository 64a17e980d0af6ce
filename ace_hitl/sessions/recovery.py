"""Gathers what a restarted agent needs to go on."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from ace_hitl.lifecycle import threads
from ace_hitl.lifecycle.sessions import set_successor
from ace_hitl.model.errors import NoAccessError, NotFoundError
from ace_hitl.model.record import HOSTS
from ace_hitl.model.sessions import Delivery, Recovery
from ace_hitl.model.values import Event, Summary
from ace_hitl.sessions import checkpoints, heartbeat, inbox, lookup, status, tasks
from ace_hitl.sessions.lookup import LocatedSession
from ace_hitl.workspace.workspace import Workspace

_LATEST = 200


def recover(
    workspace: Workspace, session: str | None, deliver: Callable[[Recovery], None] | None
) -> Recovery:
    own = None
    if workspace.caller.session:
        own = heartbeat.check_in(workspace, restarted=session is None)
    if session or not own:
        own = lookup.find(workspace, session) if session else _latest_here(workspace)
        tasks.reserve(workspace, own, restarted=True)
    names = {own.id, workspace.caller.session or own.id, workspace.caller.agent or own.id}
    known = left_open(workspace, own, names)

    def completed(delivery: Delivery) -> Recovery:
        return known._replace(
            tasks=tuple(message for message in delivery.messages if message.kind == "task"),
            messages=tuple(message for message in delivery.messages if message.kind != "task"),
        )

    def deliver_all(delivery: Delivery) -> None:
        if deliver:
            deliver(completed(delivery))

    return completed(inbox.take(own, deliver_all))


def _latest_here(workspace: Workspace) -> LocatedSession:
    here = [f for f in lookup.every(workspace, "current") if not f.record.cleared]
    if not here:
        raise lookup.no_session()
    return max(here, key=lambda found: found.stored.seen_at)


def left_open(
    workspace: Workspace, found: LocatedSession, names: set[str], *, searches: bool = True
) -> Recovery:
    """All but its mail. `names` are those under which it may hold threads.

    Unless it `searches` every event, it goes by the sessions' pointers, which a power cut may lose,
    and looks at only the last few of its neighbours.
    """
    here = lookup.every(workspace, "current") if searches else lookup.recent(workspace)
    asked = lookup.questions_by_session(workspace, [found, *here], _LATEST) if searches else {}

    def unfinished(session: LocatedSession) -> list[Event]:
        if searches:
            return [*_unfinished(workspace, asked.get(session.id, []))]
        from ace_hitl.sessions.updates import questions

        with session.open() as lifecycle:
            own = [each.event for each in questions(session, lifecycle) if not each.is_prompt]
        return [event for event in own if event.state != "cancelled"]

    def leaves_work(other: LocatedSession) -> bool:
        has_mail = not searches and other.stored.idle and status.view(other, []).unread
        return bool(has_mail) or not all(event.waiting for event in unfinished(other))

    neighbours = (
        other
        for other in here
        if other.id != found.id and not (other.stored.waiting or other.record.cleared)
    )
    events = unfinished(found)
    # The caller's session takes them over, so that its hooks tell it how they end.
    if events and (heir := lookup.exactly(workspace, workspace.caller.session or found.id)):
        _pass_to(heir, found, events)
    return Recovery(
        session=status.view(found, asked.get(found.id, []))._replace(unread=0),
        questions=tuple(event for event in events if event.open),
        answers=tuple(event for event in events if event.answer),
        tasks=(),
        messages=(),
        threads=_held(workspace, names) if searches or _may_hold(workspace, names) else (),
        checkpoint=next(reversed(checkpoints.listed(found)), None),
        others=tuple(
            other.id
            for other in neighbours
            if not _runs_elsewhere(other, found) and leaves_work(other)
        ),
    )


def _runs_elsewhere(other: LocatedSession, own: LocatedSession) -> bool:
    return other.record.process != own.record.process and lookup.host_is_alive(other)


def hand_over(old: LocatedSession, new: LocatedSession) -> None:
    """At the restart of a managed session."""
    workspace = old.workspace
    rows = lookup.questions_by_session(workspace, [old], _LATEST).get(old.id, [])
    events = [*_unfinished(workspace, rows)]
    _pass_to(new, old, events)
    for earlier in {event.session for event in events} - {old.id}:
        if asker := lookup.exactly(workspace, str(earlier)):
            _pass_to(new, asker, [])


def _pass_to(heir: LocatedSession, found: LocatedSession, events: list[Event]) -> None:
    with suppress(NoAccessError), heir.open() as lifecycle:
        for event in events:
            lifecycle.store.sessions().note_asked(heir.id, event.id)
    if heir.id != found.id:
        with suppress(NoAccessError), found.open() as lifecycle:
            set_successor(lifecycle, found.id, heir.id)


def _unfinished(workspace: Workspace, rows: list[Summary]) -> Iterator[Event]:
    """Those that are open, or whose answer the asker has not had."""
    for row in (row for row in rows if row.status != "cancelled"):
        with suppress(NotFoundError):
            with workspace.open_event(row.id, "all") as (_, lifecycle, event_id):
                event = lifecycle.get(workspace.call(), event_id)
                record = lifecycle.store.record(event_id)
            # The answer to a host's prompt is for that call alone.
            if not (event.collected_at or (record and record.asked.face in HOSTS)):
                yield event


def _may_hold(workspace: Workspace, names: set[str]) -> bool:
    if workspace.home.has_files:
        with suppress(NoAccessError), workspace.main.open():
            workspace.audit.take_over(workspace.main.root)
    return any(lookup.may_have_been(workspace, "holder", name) for name in names)


def _held(workspace: Workspace, names: set[str]) -> tuple[str, ...]:
    with suppress(NoAccessError), workspace.main.open() as lifecycle:
        rows = threads.listed(lifecycle, workspace.call(), ended=0)
        return tuple(r.id for r, state in rows if state.lease_until and state.assigned_to in names)
    return ()
