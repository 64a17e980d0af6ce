"""Finds sessions among the worktrees, and says how each one stands."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from ace_hitl.lifecycle import mail, steering
from ace_hitl.lifecycle.listing import summaries
from ace_hitl.lifecycle.sessions import StallRules
from ace_hitl.lifecycle.view import summary
from ace_hitl.model.errors import (
    AmbiguousError,
    HitlError,
    InvalidInputError,
    NoAccessError,
    NotFoundError,
)
from ace_hitl.model.folders import ALL, ARCHIVE, THREADS
from ace_hitl.model.sessions import (
    Hears,
    Session,
    SessionStatus,
    StoredSession,
    never_delivered,
    short_session,
)
from ace_hitl.model.text import one_line
from ace_hitl.model.times import read_time
from ace_hitl.model.values import Summary
from ace_hitl.store.files.audit import Role
from ace_hitl.store.protocol import Selection
from ace_hitl.workspace.store_handle import StoreHandle
from ace_hitl.workspace.verbs import verb
from ace_hitl.workspace.workspace import Workspace

_LATEST_QUESTIONS = 3
_QUOTED = 500
_GIVEN_UP = "given up"


class LocatedSession(NamedTuple):
    handle: StoreHandle
    stored: StoredSession

    @property
    def id(self) -> str:
        return self.stored.record.id


def every(workspace: Workspace, scope: str | None) -> list[LocatedSession]:
    """In the order in which they began."""
    return _in_order(workspace, scope, _all_in)


def _in_order(
    workspace: Workspace, scope: str | None, look: Callable[[StoreHandle], list[LocatedSession]]
) -> list[LocatedSession]:
    found = workspace.stores.visit(scope, lambda handle, _: look(handle))
    reached = (each for each in found if workspace.reaches(scope, each.stored.record.worktree))
    return sorted(reached, key=lambda each: each.stored.record.first_seen_at)


def _all_in(handle: StoreHandle) -> list[LocatedSession]:
    return [LocatedSession(handle, stored) for stored in handle.store.sessions().all()]


def exactly(workspace: Workspace, session_id: str) -> LocatedSession | None:
    """An agent may have moved on from the worktree where it began."""

    def look(handle: StoreHandle, _: object) -> list[LocatedSession]:
        stored = handle.store.sessions().read(session_id)
        return [LocatedSession(handle, stored)] if stored else []

    if session_id == workspace.caller.session and workspace.home.has_files:
        with suppress(NoAccessError), workspace.home.open() as lifecycle:
            workspace.audit.take_over(workspace.home.root)
            if here := look(workspace.home, lifecycle):
                return here[0]
        if not may_have_been(workspace, "session", session_id):
            return None
    return next(workspace.stores.visit("all", look), None)


def may_have_been(workspace: Workspace, role: Role, name: str) -> bool:
    """If not, a search of every worktree or thread is spared."""
    if not workspace.home.has_files:
        return True
    return workspace.audit.may_know(role, name, lambda: [f.id for f in every(workspace, "all")])


def recent(workspace: Workspace) -> list[LocatedSession]:
    """The last few of this worktree, in the order in which they began."""

    def look(handle: StoreHandle, _: object) -> list[LocatedSession]:
        return [
            LocatedSession(handle, stored)
            for stored in handle.store.sessions().recent(workspace.place)
        ]

    return sorted(
        workspace.stores.visit("current", look), key=lambda f: f.stored.record.first_seen_at
    )


def hosting(workspace: Workspace) -> str | None:
    """The session whose hooks run under the agent that runs us. A host may have had several."""
    host = workspace.host_process()
    return _hosted_by(workspace, host) if host else None


@verb("hosted.by", "agent")
def _hosted_by(workspace: Workspace, host: str) -> str | None:
    hosted = [found for found in every(workspace, "all") if found.stored.record.process == host]
    return max(hosted, key=lambda found: found.stored.seen_at).id if hosted else None


def is_hosted(found: LocatedSession) -> bool:
    """Whether an agent that runs its hooks is alive. One elsewhere is, until it says otherwise."""
    from ace_hitl.system.processes import is_alive

    record = found.stored.record
    if not found.handle.workspace.is_here(record.worktree):
        return record.process is not None
    return is_alive(record.process or "")


def will_hear(found: LocatedSession) -> bool:
    """Whether its hooks will bring it news with no prompt, so that its pane needs no nudge."""
    if run := found.stored.record.managed:
        return not run.ended
    if not found.stored.record.process or not is_hosted(found):
        return False
    with found.handle.open() as lifecycle:
        # In this order: a listener marks the session as busy, and then leaves.
        listens = lifecycle.store.sessions().has_listener(found.id)
        now = lifecycle.store.sessions().read(found.id) or found.stored
    return listens or not now.idle


def hears(found: LocatedSession) -> Hears:
    record, _, waiting, idle = found.stored
    with found.handle.open() as lifecycle:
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
    if will_hear(found):
        return "now" if idle else "after_tool"
    if record.provider:
        return "when_nudged"
    return "next_prompt" if idle else "next_check"


def find(workspace: Workspace, typed: str) -> LocatedSession:
    """By its id, a unique beginning of it, or the short form that the inboxes show."""
    if not (ref := typed.strip()):
        raise InvalidInputError("Missing required argument: session")
    if found := exactly(workspace, ref):
        return found
    known = every(workspace, "all")
    matches = [each for each in known if each.id.startswith(ref) or short_session(each.id) == ref]
    # `agent-1` must not come to mean `agent-10`.
    may_be_removed = matches or any(handle.is_gone for handle in workspace.stores.handles("all"))
    if may_be_removed and (began_in := _beginnings(workspace, ref)):
        raise NotFoundError(_removal(workspace, ref, began_in[-1]), code="removed")
    matches = [each for each in matches if not each.stored.record.cleared] or matches
    if len(matches) > 1:
        ids = ", ".join(each.id for each in matches)
        raise AmbiguousError(f"Session '{typed}' is ambiguous. Candidates: {ids}")
    if not matches:
        raise NotFoundError(
            f"Session '{typed}' not found. A session is known from its first ask or ping. "
            "List them: ace-hitl session list --scope all"
        )
    return matches[0]


def _beginnings(workspace: Workspace, session_id: str) -> list[str | None]:
    """The worktrees in which a session of that id has begun."""
    with suppress(AmbiguousError):  # As the ending of an event's id.
        steps = workspace.stores.steps(session_id)
        return [s.worktree for s in steps if (s.name, s.id) == ("hitl.session.started", session_id)]
    return []


def _removal(workspace: Workspace, session_id: str, worktree: str | None) -> str:
    gone = [handle for handle in workspace.stores.handles("all") if handle.is_gone]
    lost = tuple(text for handle in gone for text in _undelivered(handle, session_id))
    if not lost and all(handle.checkout.top != worktree for handle in gone):
        return f"Session '{session_id}' was removed, perhaps with its worktree."
    ending = f"Session '{session_id}' has ended: its worktree was removed."
    return f"{ending} {never_delivered(lost)}" if lost else ending


def _undelivered(handle: StoreHandle, session_id: str) -> tuple[str, ...]:
    """A removed worktree's backup still has what was queued there. A task goes to the next."""
    from ace_hitl.model.masking import masked

    with suppress(HitlError), handle.open() as lifecycle:
        given_up = lifecycle.store.mailbox(mail.inbox_of(session_id)).cursor(_GIVEN_UP)
        posts = (post for post in steering.queued(lifecycle, session_id) if post.number > given_up)
        texts = (one_line(masked(post.body)) for post in posts if post.kind == "instruction")
        return tuple(text[:_QUOTED] + "…" * (len(text) > _QUOTED) for text in texts)
    return ()


def _removed_in(handle: StoreHandle) -> list[LocatedSession]:
    """Those that ended with the worktree while a message was queued for them."""
    if not handle.is_gone:
        return []
    from ace_hitl.store.files.sessions import FileSessions

    ended = (
        LocatedSession(handle, s)
        for s in FileSessions(handle.location, handle.workspace.warn).ended()
    )
    return [f for f in ended if not f.stored.record.cleared and _undelivered(handle, f.id)]


def _removed_view(found: LocatedSession) -> Session:
    return view(found, [])._replace(
        status="stopped",
        hears="never",
        unread=0,
        paused=False,
        managed=None,
        removed=True,
        undelivered=_undelivered(found.handle, found.id),
    )


def listed(workspace: Workspace, scope: str | None, cleared: bool) -> list[Session]:
    """With those whose worktree was removed before they got a message."""
    found = _in_order(workspace, scope, lambda handle: [*_all_in(handle), *_removed_in(handle)])
    removed = [each for each in found if each.handle.is_gone]
    live = [f for f in found if f not in removed and (cleared or not f.stored.record.cleared)]
    shown = {session.id: session for session in views(workspace, live)}
    for lost in map(_removed_view, removed):
        # Its agent may have gone on in another worktree, under the same id.
        session = shown.get(lost.id, lost._replace(undelivered=()))
        shown[lost.id] = session._replace(undelivered=(*session.undelivered, *lost.undelivered))
    return sorted(shown.values(), key=lambda session: session.first_seen_at)


def give_up_undelivered(workspace: Workspace, typed: str) -> Session | None:
    """The removed session of that id, if there was one on the list."""
    removed = _in_order(workspace, "all", _removed_in)
    named = [each for each in removed if typed.strip() in (each.id, short_session(each.id))]
    for found in named:
        with found.handle.open() as lifecycle:
            inbox = lifecycle.store.mailbox(mail.inbox_of(found.id))
            inbox.move_cursor(_GIVEN_UP, inbox.count())
    return _removed_view(named[-1])._replace(status="cleared") if named else None


def stall_rules(workspace: Workspace) -> StallRules:
    settings = workspace.settings
    return StallRules(settings.stall_after, settings.nudge_every, settings.max_nudges)


def questions_by_session(
    workspace: Workspace, sessions: Iterable[LocatedSession], settled: int = _LATEST_QUESTIONS
) -> dict[str | None, list[Summary]]:
    """Oldest first, outside the archive. Each has its open ones, and at least so many `settled`.
    A managed session's belong to its restart."""
    sessions = [*sessions]
    call, owners = workspace.call(), {found.id: found.stored.record.user for found in sessions}
    selection = Selection(ALL, skip=(ARCHIVE, THREADS), latest=settled, sessions=tuple(owners))
    rows = workspace.stores.visit("all", lambda _, there: summaries(there, call, selection))
    asked = defaultdict[str | None, list[Summary]](list)
    for row in sorted((row for row in rows if row.session), key=lambda row: row[:2]):
        # On a team server any token can name a session, which is still only its owner's.
        if (
            workspace.home.has_files
            or not row.open
            or row.requester == owners.get(str(row.session))
        ):
            asked[row.session].append(row)
    for found in sessions:
        run = found.stored.record.managed
        if run and run.replaced_by:
            asked.pop(found.id, None)
        elif run and run.replaces:
            inherited = (row for row in _unheard(found) if row.session != found.id)
            asked[found.id] = sorted((*inherited, *asked[found.id]), key=lambda row: row[:2])
    return asked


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
        with found.handle.open() as lifecycle:
            reply, seen_by = steering.latest_reply(lifecycle, found.id, people)
        session = session._replace(unseen_reply=reply, reply_seen_by=seen_by)
    is_gone = session.status in ("waiting", "active") and _is_gone(found, _awaited(found, asked))
    obstacle = _obstacle_to_restart(found, session) if session.managed else None
    return session._replace(gone=is_gone, cannot_restart=obstacle)


def _obstacle_to_restart(found: LocatedSession, session: Session) -> str | None:
    if not found.handle.has_files:
        return "A team server restarts no agent."
    if all(each.top != session.worktree for each in found.handle.workspace.checkout.all()):
        return "Its worktree is gone, so it cannot be restarted."
    return None


def _awaited(found: LocatedSession, asked: list[Summary]) -> list[Summary]:
    """Its open questions, and those whose end it has not heard: that end is no sign of life."""
    if all(row.open for row in asked):
        return asked
    with found.handle.open() as lifecycle:
        unheard = lifecycle.store.sessions().asked(found.id)
    return sorted((row for row in asked if row.open or row.id in unheard), key=lambda r: r.open)


def _is_gone(found: LocatedSession, asked: list[Summary]) -> bool:
    """Its process says so, if we know that. Otherwise its last wait does, or its silence."""
    from ace_hitl.system.processes import is_alive

    workspace, (record, seen_at, waiting, idle) = found.handle.workspace, found.stored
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
    return any(_wait_was_killed(workspace, row, since) for row in asked[-_LATEST_QUESTIONS:])


def _wait_was_killed(workspace: Workspace, row: Summary, since: datetime) -> bool:
    """A wait that ends in any other way is a sign of life. A cancel rewrites the header itself."""
    with suppress(HitlError):
        with workspace.open_event(row.id, "all") as (_, lifecycle, event_id):
            stored = lifecycle.store.read(event_id)
        header = stored.document.string
        began = read_time(header("waiter_last_seen_at"))
        is_own = header("waiter_session_id") == row.session
        is_left = (
            header("waiter_state") in ("waiting", "cancelled") and "waiter" not in stored.present
        )
        return bool(is_own and is_left and began and began >= since.replace(microsecond=0))
    return False


def own_view(found: LocatedSession) -> Session:
    """For its agent. It goes by the session's pointers to its questions, and lists no events."""
    own = (row for row in _unheard(found) if row.session == found.id or found.stored.record.managed)
    return view(reaped(found), sorted(own, key=lambda row: row[:2]))


def _unheard(found: LocatedSession) -> list[Summary]:
    with found.handle.open() as lifecycle:
        ids = lifecycle.store.sessions().asked(found.id)
    workspace, rows = found.handle.workspace, []
    for event_id in ids:
        with suppress(HitlError):
            with workspace.open_event(event_id, "all") as (_, lifecycle, _):
                reading = lifecycle.look(workspace.call(), lifecycle.store.read(event_id))
            rows.append(summary(reading, None))
    return [row for row in rows if row.folder not in (ARCHIVE, THREADS)]


def reaped(found: LocatedSession) -> LocatedSession:
    """Whoever looks at a managed session first deals with any death of its runner."""
    if not found.stored.record.managed:
        return found
    from ace_hitl.sessions.managed import ending

    return ending.reaped(found)


def stalled(workspace: Workspace, scope: str | None) -> list[tuple[LocatedSession, Session]]:
    """Events are only read for a session that is silent."""
    known = map(reaped, every(workspace, scope))
    silent = [found for found in known if _status(found, []) == "stalled"]
    pairs = zip(silent, views(workspace, silent), strict=True)
    return [(found, session) for found, session in pairs if session.status == "stalled"]


def view(found: LocatedSession, asked: list[Summary]) -> Session:
    handle, (record, seen_at, *_) = found
    with handle.open() as lifecycle:
        unread = len(steering.queued(lifecycle, record.id))
        worktree, branch = handle.whereabouts(record.worktree)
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
        hears=hears(found),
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
    workspace = found.handle.workspace
    patience = stall_rules(workspace).after_s
    long_ago = datetime.now(UTC) - timedelta(seconds=patience)
    if patience <= 0 or seen_at > long_ago:
        return "active"
    # The time that it spent waiting on a person is no silence.
    for row in asked[-_LATEST_QUESTIONS:]:
        with suppress(HitlError), workspace.open_event(row.id, "all") as (_, lifecycle, event_id):
            if lifecycle.get(workspace.call(), event_id).updated_at > long_ago:
                return "active"
    return "stalled"
