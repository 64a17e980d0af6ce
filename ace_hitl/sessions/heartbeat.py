"""Records a session's contact, in the worktree where the session began."""

import shlex
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from ace_hitl.lifecycle import sessions, steering
from ace_hitl.lifecycle.mail import inbox_of
from ace_hitl.lifecycle.sessions import Sign
from ace_hitl.model.errors import HitlError, NoAccessError
from ace_hitl.model.mail import checked_name
from ace_hitl.model.sessions import HOOK, PAUSED
from ace_hitl.model.values import Event
from ace_hitl.sessions.finding import LocatedSession, exactly, will_hear
from ace_hitl.workspace import panes
from ace_hitl.workspace.workspace import Workspace


def make(workspace: Workspace, sign: Sign, known: LocatedSession | None = None) -> LocatedSession:
    session_id, call = checked_name(str(workspace.caller.session), "session's id"), workspace.call()
    if workspace.caller.face == HOOK:
        sign = sign._replace(process=workspace.host_process(), deaf=True)
    if known := known or exactly(workspace, session_id):
        handle = known.handle
    else:
        handle = workspace.home
        workspace.announce_home()
    if sign.provider and sign.ref:
        panes.note(handle, sign.provider, sign.ref)
    with handle.open() as lifecycle:
        return LocatedSession(handle, sessions.contact(lifecycle, call, session_id, sign))


def note(
    workspace: Workspace,
    asked: Event | None = None,
    *,
    quiet: bool = False,
    ends_wait: bool = False,
) -> None:
    """Beside another command, which a fault here must not fail. Only an ask begins a session."""
    try:
        known = exactly(workspace, str(workspace.caller.session))
        if not (known or asked):
            return
        request = asked and asked.request
        has_pane = request and request.ref.pane and workspace.is_here(workspace.place)
        # A key may have brought back an event whose header names another's pane.
        has_pane = request and has_pane and panes.is_noted(workspace.home, *request[:2])
        found = make(
            workspace,
            Sign(*request[:2]) if request and has_pane else Sign(ends_wait=ends_wait),
            known,
        )
        with found.handle.open() as lifecycle:
            if asked and asked.open:
                lifecycle.store.sessions().note_asked(found.id, asked.id)
            unread = len(steering.queued(lifecycle, found.id))
    except NoAccessError:
        return
    except HitlError as error:
        workspace.warn(f"This session's sign of life was not recorded: {error}")
        return
    if found.stored.record.paused and not quiet:
        workspace.warn(PAUSED)
    if unread and not quiet:
        command = f"ace-hitl session inbox --session {shlex.quote(found.id)}"
        workspace.warn(f"This session has unread messages ({unread}). Take them: {command}")


def note_heard(workspace: Workspace, event_id: str) -> None:
    """The session knows how its question ended, so no hook need tell it."""
    if workspace.caller.face == HOOK:
        return  # Its host has heard the decision, but not any note.
    with suppress(HitlError):
        if found := exactly(workspace, str(workspace.caller.session)):
            with found.handle.open() as lifecycle:
                lifecycle.store.sessions().forget_asked(found.id, event_id)


def alert(workspace: Workspace, session_id: str) -> bool:
    """Wake the session's listener. True if the session will hear by itself."""
    with suppress(HitlError):
        if (found := exactly(workspace, session_id)) and will_hear(found):
            with found.handle.open() as lifecycle:
                lifecycle.store.ring(inbox_of(session_id))
            return True
    return False


@contextmanager
def attending(workspace: Workspace) -> Iterator[None]:
    with ExitStack() as stack:
        if found := exactly(workspace, str(workspace.caller.session)):
            with found.handle.open() as lifecycle:
                stack.enter_context(lifecycle.store.sessions().attend(found.id))
        yield


def note_other_waits(workspace: Workspace) -> None:
    """After a wait has left. If another is then killed, no contact has come since."""
    with suppress(HitlError):
        found = exactly(workspace, str(workspace.caller.session))
        if found and found.stored.waiting != found.stored.record.in_wait:
            with found.handle.open() as lifecycle:
                sessions.note_other_waits(lifecycle, found.id)
