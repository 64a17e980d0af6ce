"""Tells an agent that is not waiting that something has come: by its hooks, or else in its pane."""

from contextlib import suppress
from typing import TYPE_CHECKING

from ace_hitl.lifecycle.core import log_entry
from ace_hitl.model.errors import HitlError, ProviderUnavailableError, UnsupportedOperationError
from ace_hitl.model.values import Event, Ref
from ace_hitl.providers.base import nudge_line, session_line
from ace_hitl.providers.registry import load
from ace_hitl.workspace import panes
from ace_hitl.workspace.store_handle import StoreHandle
from ace_hitl.workspace.workspace import Workspace

if TYPE_CHECKING:
    from ace_hitl.model.sessions import SessionRecord


def nudge(handle: StoreHandle, event: Event) -> None:
    """Of an answer, or of a message on an open event. Whatever goes wrong here, that stands."""
    request = event.request
    if request is None or event.waiting or event.collected_at:
        return
    if event.session and _wake_listener(handle.workspace, event.session):
        return
    if not handle.workspace.is_here(event.worktree):
        return
    step, details = "nudged", {"provider": request.provider}
    try:
        provider = load(request.provider)
        with handle.open():
            _require_own_pane(handle, request.provider, request.ref)
            if event.open:
                provider.nudge(request.ref, nudge_line(event))
            else:
                provider.deliver(request.ref, event)
    except Exception as error:
        if isinstance(error, UnsupportedOperationError) and not request.ref.pane:
            return
        step, details["error"] = "nudge_failed", str(error)
        what = "message" if event.open else "answer"
        handle.workspace.warn(f"The {what} stands, but the asker was not nudged: {error}")
    with handle.open() as lifecycle:
        lifecycle.store.log([log_entry(event, handle.workspace.call(), step, details)])


def nudge_session(handle: StoreHandle, session: "SessionRecord", warns: bool) -> None:
    if not handle.workspace.is_here(session.worktree):
        return
    try:
        provider = load(str(session.provider))
        with handle.open():
            _require_own_pane(handle, str(session.provider), session.ref)
            provider.nudge(session.ref, session_line(session.id))
    except Exception as error:
        if warns:
            handle.workspace.warn(f"It is queued, but the session's pane was not nudged: {error}")


def _wake_listener(workspace: Workspace, session_id: str) -> bool:
    """Wake the session's listener. True if the session will be told anyway."""
    from ace_hitl.lifecycle.mail import inbox_of
    from ace_hitl.sessions.lookup import exactly, will_be_told

    with suppress(HitlError):
        if (found := exactly(workspace, session_id)) and will_be_told(found):
            with found.open() as lifecycle:
                lifecycle.store.wake(inbox_of(session_id))
            return True
    return False


def _require_own_pane(handle: StoreHandle, provider: str, ref: Ref) -> None:
    if not panes.is_noted(handle, provider, ref):
        raise ProviderUnavailableError(
            f"there is no proof that pane {ref.pane} is the asker's. One that asks from a sandbox "
            "can leave none"
        )
