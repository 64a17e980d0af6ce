"""Says how each session stands, for its agent and for the operator."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta

from ace_hitl.lifecycle import mail, steering
from ace_hitl.lifecycle.sessions import StallRules
from ace_hitl.model.errors import HitlError
from ace_hitl.model.sessions import Hears, Session, SessionStatus, short_session
from ace_hitl.model.times import read_time
from ace_hitl.model.values import Summary
from ace_hitl.sessions.lookup import (
    GIVEN_UP,
    LATEST_QUESTIONS,
    LocatedSession,
    all_in,
    in_order,
    questions_by_session,
    undelivered,
    untold,
    will_be_told,
)
from ace_hitl.workspace.store_handle import StoreHandle
from ace_hitl.workspace.workspace import Workspace


def view_of(found: LocatedSession) -> Session:
    return views(found.workspace, [found])[0]


def arrival(found: LocatedSession) -> Hears:
    record, _, waiting, idle = found.stored
    with found.open() as lifecycle:
        if waiting and lifecycle.store.sessions().waits_for_mail(found.id):
            return "now"
    if record.cleared or (record.managed and record.managed.over):
        return "never"
    if record.paused:
        return "when_resumed"
    if record.managed:
        return "now" if idle else "after_turn"
    if waiting:
        return "after_wait"
    if will_be_told(found):
        return "now" if idle else "after_tool"
    if record.provider:
        return "when_nudged"
    return "next_prompt" if idle else "next_check"


def stall_rules(workspace: Workspace) -> StallRules:
    settings = workspace.settings
    return StallRules(settings.stall_after, settings.nudge_every, settings.max_nudges)


def views(workspace: Workspace, sessions: list[LocatedSession]) -> list[Session]:
    sessions = [*map(reaped, sessions)]
    asked = questions_by_session(workspace, sessions) if sessions else {}
    team = workspace.stores.people() if sessions and workspace.caller.role != "agent" else None
    people = [workspace.caller.user] if team is None else sorted(team)
    shown = [_for_operator(found, asked.get(found.id, []), people) for found in sessions]
    if team is not None and not workspace.caller.role:  # The server's own listing, which all share.
        return shown
    return [session.for_person(workspace.caller.user) for session in shown]


def _for_operator(found: LocatedSession, asked: list[Summary], people: list[str]) -> Session:
    session = view(found, asked)
    # All that a managed agent says is a reply, and only the end of its turn is news.
    is_talking = session.managed and session.status in ("active", "cleared")
    if not is_talking:
        with found.open() as lifecycle:
            reply, seen_by = steering.latest_reply(lifecycle, found.id, people)
        session = session._replace(unseen_reply=reply, reply_seen_by=seen_by)
    is_gone = session.status in ("waiting", "active") and _is_gone(found, _awaited(found, asked))
    obstacle = _obstacle_to_restart(found, session) if session.managed else None
    return session._replace(gone=is_gone, cannot_restart=obstacle)


def _obstacle_to_restart(found: LocatedSession, session: Session) -> str | None:
    if not found.handle.has_files:
        return "A team server restarts no agent."
    if all(each.top != session.worktree for each in found.workspace.checkout.all()):
        return "Its worktree is gone, so it cannot be restarted."
    return None


def _awaited(found: LocatedSession, asked: list[Summary]) -> list[Summary]:
    """Its open questions, and those whose end it was not told: that end is no heartbeat."""
    if all(row.open for row in asked):
        return asked
    with found.open() as lifecycle:
        untold = lifecycle.store.sessions().asked(found.id)
    return sorted((row for row in asked if row.open or row.id in untold), key=lambda r: r.open)


def _is_gone(found: LocatedSession, asked: list[Summary]) -> bool:
    """Its process says so, if we know that. Otherwise its last wait does, or its silence."""
    from ace_hitl.system.processes import is_alive

    workspace, (record, seen_at, waiting, idle) = found.workspace, found.stored
    if not asked or record.managed or record.heir:
        return False
    process = record.process or record.ref.process
    if record.exited:
        return True
    if process and workspace.is_here(record.worktree):
        return not is_alive(process)  # A wait of its may have outlived it.
    if idle or waiting or any(row.waiting for row in asked):
        return False
    patience = timedelta(seconds=stall_rules(workspace).after_s)
    if patience and seen_at < datetime.now(UTC) - patience:
        return True
    since = record.first_seen_at if record.in_wait else seen_at
    return any(_wait_was_killed(workspace, row, since) for row in asked[-LATEST_QUESTIONS:])


def _wait_was_killed(workspace: Workspace, row: Summary, since: datetime) -> bool:
    """A wait that ends in any other way is a heartbeat. A cancel rewrites the header itself."""
    with suppress(HitlError):
        with workspace.open_event(row.id, "all") as (_, lifecycle, event_id):
            stored = lifecycle.store.read(event_id)
        header = stored.document.string
        began = read_time(header("waiter_last_seen_at"))
        is_own = header("waiter_session_id") == row.session
        is_open = header("waiter_state") in ("waiting", "cancelled")
        is_left = is_open and "waiter" not in stored.present
        return bool(is_own and is_left and began and began >= since.replace(microsecond=0))
    return False


def own_view(found: LocatedSession) -> Session:
    """For its agent. It goes by the session's pointers to its questions, and lists no events."""
    own = (row for row in untold(found) if row.session == found.id or found.record.managed)
    return view(reaped(found), sorted(own, key=lambda row: row[:2]))


def reaped(found: LocatedSession) -> LocatedSession:
    """Whoever looks at a managed session first deals with any death of its runner."""
    if not found.record.managed:
        return found
    from ace_hitl.sessions import managed_stop

    return managed_stop.reaped(found)


def stalled(workspace: Workspace, scope: str | None) -> list[tuple[LocatedSession, Session]]:
    """Events are only read for a session that is silent."""
    every = in_order(workspace, scope, _looked_over)
    known = (reaped(found) for found in every if not found.handle.is_gone)
    silent = [found for found in known if _status(found, []) == "stalled"]
    pairs = zip(silent, views(workspace, silent), strict=True)
    return [(found, session) for found, session in pairs if session.status == "stalled"]


def view(found: LocatedSession, asked: list[Summary]) -> Session:
    handle, (record, seen_at, *_) = found
    with handle.open() as lifecycle:
        unread = len(steering.queued(lifecycle, record.id))
        worktree, branch = handle.worktree_and_branch(record.worktree)
    return Session(
        id=record.id,
        status=_status(found, asked),
        worktree=worktree,
        branch=branch or record.branch,
        user=record.user,
        first_seen_at=record.first_seen_at,
        last_seen_at=seen_at,
        message=record.message,
        progress=record.progress,
        waiting_on=tuple(row.id for row in asked if row.open),
        unread=unread,
        paused=record.paused,
        nudges=record.nudges,
        escalated_at=record.escalated_at,
        mode=record.mode or handle.workspace.settings.mode,
        hears=arrival(found),
        protocol=record.protocol,
        managed=record.managed,
    )


def _status(found: LocatedSession, asked: list[Summary]) -> SessionStatus:
    record, seen_at, waiting, idle = found.stored
    if record.cleared:
        return "cleared"
    if record.managed and record.managed.state != "running":
        return record.managed.state
    if record.paused:
        return "paused"
    if waiting or any(row.open or row.waiting for row in asked):
        return "waiting"
    if idle:
        return "idle"
    workspace = found.workspace
    patience = stall_rules(workspace).after_s
    long_ago = datetime.now(UTC) - timedelta(seconds=patience)
    if patience <= 0 or seen_at > long_ago:
        return "active"
    # The time that it spent waiting on a person is no silence.
    for row in asked[-LATEST_QUESTIONS:]:
        with suppress(HitlError), workspace.open_event(row.id, "all") as (_, lifecycle, event_id):
            if lifecycle.get(workspace.call(), event_id).updated_at > long_ago:
                return "active"
    return "stalled"


def _ended_with(handle: StoreHandle) -> list[LocatedSession]:
    if not handle.is_gone:
        return []
    from ace_hitl.store.files.sessions import FileSessions

    sessions = FileSessions(handle.location, handle.workspace.warn)
    return [LocatedSession(handle, stored) for stored in sessions.ended()]


def _looked_over(handle: StoreHandle) -> list[LocatedSession]:
    """All that a store has had. Nothing else comes to the messages of one that has ended."""
    found = _ended_with(handle) or all_in(handle)
    with handle.open() as lifecycle:
        steering.mask_old(lifecycle, (each.record for each in found))
    return found


def _has_lost_message(found: LocatedSession) -> bool:
    """Whether it ended with its worktree while one was queued for it."""
    is_removed = found.handle.is_gone and not found.record.cleared
    return is_removed and bool(undelivered(found.handle, found.id))


def _removed_view(found: LocatedSession) -> Session:
    return view(found, [])._replace(
        status="stopped",
        hears="never",
        unread=0,
        paused=False,
        managed=None,
        removed=True,
        undelivered=undelivered(found.handle, found.id),
    )


def listed(workspace: Workspace, scope: str | None, cleared: bool) -> list[Session]:
    """With those whose worktree was removed before they got a message."""
    found = in_order(workspace, scope, _looked_over)
    removed = filter(_has_lost_message, found)
    live = [f for f in found if (cleared or not f.record.cleared) and not f.handle.is_gone]
    shown = {session.id: session for session in views(workspace, live)}
    for lost in map(_removed_view, removed):
        # Its agent may have gone on in another worktree, under the same id.
        session = shown.get(lost.id, lost._replace(undelivered=()))
        shown[lost.id] = session._replace(undelivered=(*session.undelivered, *lost.undelivered))
    return sorted(shown.values(), key=lambda session: session.first_seen_at)


def give_up_undelivered(workspace: Workspace, typed: str) -> Session | None:
    """The removed session of that id, if there was one on the list."""
    removed = filter(_has_lost_message, in_order(workspace, "all", _ended_with))
    named = [each for each in removed if typed.strip() in (each.id, short_session(each.id))]
    for found in named:
        with found.open() as lifecycle:
            inbox = lifecycle.store.mailbox(mail.inbox_of(found.id))
            steering.mask_history(lifecycle, found.id, handed_over=True)
            inbox.move_cursor(GIVEN_UP, inbox.count())
    return _removed_view(named[-1])._replace(status="cleared") if named else None
