"""Records a session's contact, in the worktree where the session began."""

import shlex
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from ace_hitl.host.sessions import Found, exactly
from ace_hitl.host.workspace import Workspace
from ace_hitl.lifecycle import sessions, steering
from ace_hitl.lifecycle.sessions import Sign
from ace_hitl.model.errors import HitlError, NoAccessError
from ace_hitl.model.mail import checked_name
from ace_hitl.model.sessions import PAUSED, StoredSession
from ace_hitl.model.values import Request


def make(workspace: Workspace, sign: Sign, known: Found | None = None) -> Found:
    session_id, call = checked_name(str(workspace.session), "session's id"), workspace.call()
    if known := known or exactly(workspace, session_id):
        site = known.site
    else:
        site = workspace.home
        workspace.announce_home()
    with site.entered() as lifecycle:
        record = sessions.contact(lifecycle, call, session_id, sign)
    return Found(site, StoredSession(record, call.stamp().at, False))


def note(
    workspace: Workspace,
    request: Request | None = None,
    *,
    begins: bool = False,
    quiet: bool = False,
) -> None:
    """Beside another command, which a fault here must not fail."""
    try:
        known = exactly(workspace, str(workspace.session))
        if not (known or begins):
            return
        has_pane = request and request.ref.pane
        found = make(workspace, Sign(*request[:2]) if request and has_pane else Sign(), known)
        with found.site.entered() as lifecycle:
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


@contextmanager
def attending(workspace: Workspace) -> Iterator[None]:
    with ExitStack() as stack:
        if found := exactly(workspace, str(workspace.session)):
            with found.site.entered() as lifecycle:
                stack.enter_context(lifecycle.store.sessions().attend(found.id))
        yield
