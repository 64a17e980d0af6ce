"""Finds sessions among the worktrees, and the questions that each has asked."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, suppress
from typing import NamedTuple

from ace_hitl.lifecycle import mail, steering
from ace_hitl.lifecycle.core import Lifecycle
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
    SessionRecord,
    StoredSession,
    never_delivered,
    short_session,
)
from ace_hitl.model.values import Summary
from ace_hitl.store.files.audit import Role
from ace_hitl.store.protocol import Selection
from ace_hitl.workspace.store_handle import StoreHandle
from ace_hitl.workspace.verbs import verb
from ace_hitl.workspace.workspace import Workspace

LATEST_QUESTIONS = 3
GIVEN_UP = "given up"
_SHORTEST_BEGINNING = 4


class LocatedSession(NamedTuple):
    handle: StoreHandle
    stored: StoredSession

    @property
    def id(self) -> str:
        return self.record.id

    @property
    def record(self) -> SessionRecord:
        return self.stored.record

    @property
    def workspace(self) -> Workspace:
        return self.handle.workspace

    def open(self) -> AbstractContextManager[Lifecycle]:
        return self.handle.open()


def every(workspace: Workspace, scope: str | None) -> list[LocatedSession]:
    """In the order in which they began."""
    return in_order(workspace, scope, all_in)


def in_order(
    workspace: Workspace, scope: str | None, look: Callable[[StoreHandle], list[LocatedSession]]
) -> list[LocatedSession]:
    found = workspace.stores.visit(scope, lambda handle, _: look(handle))
    reached = (each for each in found if workspace.reaches(scope, each.record.worktree))
    return sorted(reached, key=lambda each: each.record.first_seen_at)


def all_in(handle: StoreHandle) -> list[LocatedSession]:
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


def mode_of(workspace: Workspace, session_id: str | None) -> str:
    """Its own, or else the one in the settings."""
    found = exactly(workspace, session_id) if session_id else None
    return (found and found.record.mode) or workspace.settings.mode


def stays_local(mode: str) -> bool:
    """Whether nothing of a session in this mode may leave the machine, by Slack or an alert."""
    return mode == "local"


def is_local(workspace: Workspace, session_id: str | None) -> bool:
    return stays_local(mode_of(workspace, session_id))


def may_have_been(workspace: Workspace, role: Role, name: str) -> bool:
    """If not, a search of every worktree or thread is spared."""
    if not workspace.home.has_files:
        return True
    return workspace.audit.may_know(role, name, lambda: [f.id for f in every(workspace, "all")])


def recent(workspace: Workspace) -> list[LocatedSession]:
    """The last few of this worktree, in the order in which they began."""

    def look(handle: StoreHandle, _: object) -> list[LocatedSession]:
        return [LocatedSession(handle, s) for s in handle.store.sessions().recent(workspace.place)]

    return sorted(workspace.stores.visit("current", look), key=lambda f: f.record.first_seen_at)


def with_hosting_session(workspace: Workspace) -> Workspace:
    return workspace.derive(caller=workspace.caller._replace(session=hosting(workspace)))


def hosting(workspace: Workspace) -> str | None:
    """The session whose hooks run under the agent that runs us. A host may have had several."""
    host = workspace.host_process()
    return _hosted_by(workspace, host) if host else None


@verb("hosted.by", "agent")
def _hosted_by(workspace: Workspace, host: str) -> str | None:
    hosted = [found for found in every(workspace, "all") if found.record.process == host]
    return max(hosted, key=lambda found: found.stored.seen_at).id if hosted else None


def host_is_alive(found: LocatedSession) -> bool:
    """Whether an agent that runs its hooks is alive. One elsewhere is, until it says otherwise."""
    from ace_hitl.system.processes import is_alive

    record = found.record
    if not found.workspace.is_here(record.worktree):
        return record.process is not None
    return is_alive(record.process or "")


def will_be_told(found: LocatedSession) -> bool:
    """Whether its hooks will bring it news with no prompt, so that its pane needs no nudge."""
    if run := found.record.managed:
        return not run.ended
    if not found.record.process or not host_is_alive(found):
        return False
    with found.open() as lifecycle:
        # In this order: a listener marks the session as busy, and then leaves.
        listens = lifecycle.store.sessions().has_listener(found.id)
        now = lifecycle.store.sessions().read(found.id) or found.stored
    return listens or not now.idle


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
    matches = [each for each in matches if not each.record.cleared] or matches
    if len(matches) > 1:
        ids = ", ".join(each.id for each in matches)
        raise AmbiguousError(f"Session '{typed}' is ambiguous. Candidates: {ids}")
    if not matches:
        raise NotFoundError(
            f"Session '{typed}' not found. A session is known from its first ask or ping. "
            "List them: ace-hitl session list --scope all"
        )
    return matches[0]


@verb("sessions.whole_id", "agent")
def whole_id(workspace: Workspace, typed: str) -> str:
    """Of a session that may be yet to begin. So only a UUID can be shortened: `agent-1` must not
    come to mean `agent-10`."""
    if not (ref := typed.strip()) or exactly(workspace, ref):
        return ref
    uuids = {each.id for each in every(workspace, "all") if short_session(each.id) != each.id}
    begun = {each for each in uuids if len(ref) >= _SHORTEST_BEGINNING and each.startswith(ref)}
    matches = sorted(begun | {each for each in uuids if short_session(each) == ref})
    if len(matches) > 1:
        raise AmbiguousError(f"Session '{typed}' is ambiguous. Candidates: {', '.join(matches)}")
    if not matches:
        workspace.warn(f"No session '{ref}' has begun. List them: ace-hitl session list")
    return matches[0] if matches else ref


def _beginnings(workspace: Workspace, session_id: str) -> list[str | None]:
    """The worktrees in which a session of that id has begun."""
    with suppress(AmbiguousError):  # As the ending of an event's id.
        steps = workspace.stores.steps(session_id)
        return [s.worktree for s in steps if (s.name, s.id) == ("hitl.session.started", session_id)]
    return []


def _removal(workspace: Workspace, session_id: str, worktree: str | None) -> str:
    gone = [handle for handle in workspace.stores.handles("all") if handle.is_gone]
    lost = tuple(text for handle in gone for text in undelivered(handle, session_id))
    if not lost and all(handle.checkout.top != worktree for handle in gone):
        return f"Session '{session_id}' was removed, perhaps with its worktree."
    ending = f"Session '{session_id}' has ended: its worktree was removed."
    return f"{ending} {never_delivered(lost)}" if lost else ending


def undelivered(handle: StoreHandle, session_id: str) -> tuple[str, ...]:
    """A removed worktree's backup still has what was queued there. A task goes to the next."""
    from ace_hitl.model.masking import masked

    with suppress(HitlError), handle.open() as lifecycle:
        given_up = lifecycle.store.mailbox(mail.inbox_of(session_id)).cursor(GIVEN_UP)
        posts = (post for post in steering.queued(lifecycle, session_id) if post.number > given_up)
        return tuple(masked(post.body) for post in posts if post.kind == "instruction")
    return ()


def questions_by_session(
    workspace: Workspace, sessions: Iterable[LocatedSession], settled: int = LATEST_QUESTIONS
) -> dict[str | None, list[Summary]]:
    """Oldest first, outside the archive. Each has its open ones, and at least so many `settled`.
    A managed session's belong to its restart."""
    from ace_hitl.lifecycle.listing import summaries

    sessions = [*sessions]
    call, owners = workspace.call(), {found.id: found.record.user for found in sessions}
    selection = Selection(ALL, skip=(ARCHIVE, THREADS), latest=settled, sessions=tuple(owners))
    rows = workspace.stores.visit("all", lambda _, there: summaries(there, call, selection))
    asked = defaultdict[str | None, list[Summary]](list)
    for row in sorted((row for row in rows if row.session), key=lambda row: row[:2]):
        # On a team server any token can name a session, which is still only its owner's.
        is_owners = row.requester == owners.get(str(row.session))
        if is_owners or workspace.home.has_files or not row.open:
            asked[row.session].append(row)
    for found in sessions:
        run = found.record.managed
        if run and run.replaced_by:
            asked.pop(found.id, None)
        elif run and run.replaces:
            inherited = (row for row in untold(found) if row.session != found.id)
            asked[found.id] = sorted((*inherited, *asked[found.id]), key=lambda row: row[:2])
    return asked


def untold(found: LocatedSession) -> list[Summary]:
    with found.open() as lifecycle:
        ids = lifecycle.store.sessions().asked(found.id)
    workspace, rows = found.workspace, []
    for event_id in ids:
        with suppress(HitlError):
            with workspace.open_event(event_id, "all") as (_, lifecycle, _):
                reading = lifecycle.refresh(workspace.call(), event_id)
            rows.append(summary(reading, None))
    return [row for row in rows if row.folder not in (ARCHIVE, THREADS)]


def named(workspace: Workspace, session: str | None) -> str:
    """By default, the caller's own."""
    if ref := session or workspace.caller.session:
        return ref
    raise no_session()


def no_session() -> InvalidInputError:
    return InvalidInputError(
        "Which session? Add --session ID, or set ACE_SESSION_ID. An agent may pick any id that is "
        "its own.",
        code="no_session",
    )


def find_or_own(workspace: Workspace, session: str | None) -> LocatedSession:
    return find(workspace, named(workspace, session))


def reread(found: LocatedSession) -> LocatedSession:
    with found.open() as lifecycle:
        if stored := lifecycle.store.sessions().read(found.id):
            return found._replace(stored=stored)
    raise NotFoundError(
        f"Session '{found.id}' was removed, perhaps with its worktree.", code="removed"
    )
