"""Records a session's heartbeat, in the worktree where the session began."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from ace_hitl.lifecycle import sessions, steering
from ace_hitl.lifecycle.sessions import Heartbeat
from ace_hitl.model.errors import HitlError, NoAccessError
from ace_hitl.model.mail import checked_name
from ace_hitl.model.record import HOOK
from ace_hitl.model.sessions import PAUSED
from ace_hitl.model.values import Event
from ace_hitl.sessions.lookup import LocatedSession, exactly, named
from ace_hitl.workspace import panes
from ace_hitl.workspace.workspace import Workspace

_PLAIN = Heartbeat()


def record(
    workspace: Workspace,
    beat: Heartbeat = _PLAIN,
    known: LocatedSession | None = None,
    *,
    idle: bool | None = False,
    tells_pause: bool = True,
    ends_wait: bool = False,
) -> LocatedSession:
    own_id, call = checked_name(str(workspace.caller.session), "session's id"), workspace.call()
    if workspace.caller.face == HOOK:
        beat, tells_pause = beat._replace(process=workspace.host_process()), False
    if known := known or exactly(workspace, own_id):
        handle = known.handle
    else:
        handle = workspace.home
        workspace.announce_home()
    if beat.provider and beat.ref:
        panes.note(handle, beat.provider, beat.ref)
    with handle.open() as lifecycle:
        stored = sessions.record_heartbeat(
            lifecycle, call, own_id, beat, idle=idle, tells_pause=tells_pause, ends_wait=ends_wait
        )
    return LocatedSession(handle, stored)


def check_in(
    workspace: Workspace,
    beat: Heartbeat = _PLAIN,
    *,
    known: LocatedSession | None = None,
    idle: bool | None = False,
    tells_pause: bool = True,
    restarted: bool = False,
    warns: bool = False,
) -> LocatedSession:
    """For a session's own command: it begins the session, and reserves the tasks that are its."""
    from ace_hitl.providers.registry import own_pane
    from ace_hitl.sessions import tasks

    named(workspace, None)
    if pane := own_pane(workspace.settings.provider):
        beat = beat._replace(provider=pane[0], ref=pane[1])
    found = record(workspace, beat, known, idle=idle, tells_pause=tells_pause)
    tasks.reserve(workspace, found, restarted=restarted)
    if warns and found.record.paused:
        workspace.warn(PAUSED)
    return found


def record_if_known(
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
        if request and has_pane:
            found = record(workspace, Heartbeat(*request[:2]), known)
        else:
            found = record(workspace, known=known, ends_wait=ends_wait)
        with found.open() as lifecycle:
            if asked and asked.open:
                lifecycle.store.sessions().note_asked(found.id, asked.id)
            unread = len(steering.queued(lifecycle, found.id))
    except NoAccessError:
        return
    except HitlError as error:
        workspace.warn(f"This session's sign of life was not recorded: {error}")
        return
    if found.record.paused and not quiet:
        workspace.warn(PAUSED)
    if unread and not quiet:
        import shlex

        command = f"ace-hitl session inbox --session {shlex.quote(found.id)}"
        workspace.warn(f"This session has unread messages ({unread}). Take them: {command}")


def note_ending_seen(workspace: Workspace, event_id: str) -> None:
    """The session knows how its question ended, so no hook need tell it."""
    if workspace.caller.face == HOOK:
        return  # Its host has had the decision, but not any note.
    with suppress(HitlError):
        if found := exactly(workspace, str(workspace.caller.session)):
            with found.open() as lifecycle:
                lifecycle.store.sessions().forget_asked(found.id, event_id)


@contextmanager
def waiting(workspace: Workspace) -> Iterator[None]:
    """The session shows as waiting within the block."""
    session_id = str(workspace.caller.session)
    record_if_known(workspace, quiet=True)
    try:
        with ExitStack() as stack:
            with suppress(HitlError):
                if found := exactly(workspace, session_id):
                    with found.open() as lifecycle:
                        stack.enter_context(lifecycle.store.sessions().present_as(found.id))
            yield
    finally:
        # If another of its waits is now killed, no heartbeat has come since.
        with suppress(HitlError):
            found = exactly(workspace, session_id)
            if found and found.stored.waiting != found.record.in_wait:
                with found.open() as lifecycle:
                    sessions.note_other_waits(lifecycle, found.id)
