"""Takes an ask through its provider, and an answer back through it."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from ace_hitl.events.adding import Added, add, withdraw
from ace_hitl.lifecycle.core import log_entry
from ace_hitl.model.errors import HitlError, ProviderUnavailableError, UnsupportedOperationError
from ace_hitl.model.values import Event, Question, Ref
from ace_hitl.providers.base import Provider, nudge_line, session_line
from ace_hitl.providers.registry import load
from ace_hitl.workspace import panes
from ace_hitl.workspace.store_handle import StoreHandle
from ace_hitl.workspace.workspace import Workspace

if TYPE_CHECKING:
    from ace_hitl.model.sessions import SessionRecord
    from ace_hitl.model.verdicts import Verdict


def ask(
    workspace: Workspace,
    name: str,
    provider: Provider,
    question: Question,
    attachments: Mapping[str, bytes],
    doubt: "Verdict | None" = None,
) -> Event:
    made: list[Added] = []
    refusals: list[HitlError] = []

    def submit() -> Event:
        try:
            if not made:
                made.append(add(workspace, question, attachments, doubt=doubt))
        except HitlError as error:
            refusals.append(error)
            raise
        return made[0].event

    if question.request:
        panes.note(workspace.home, name, question.request.ref)
    try:
        provider.ask(question, submit)
        if not made:
            raise ProviderUnavailableError("it made no request")
    except Exception as error:
        if error in refusals:
            raise
        cause = f"Provider '{name}' is unavailable: {str(error).rstrip('.') or repr(error)}."
        if not made:
            raise ProviderUnavailableError(f"{cause} Nothing was written.") from error
        raise _orphaned(workspace, made[0], cause) from error
    return made[0].event


def _orphaned(workspace: Workspace, added: Added, cause: str) -> ProviderUnavailableError:
    event = added.event
    if not added.new:
        return ProviderUnavailableError(f"{cause} The earlier request {event.id} stands.")
    try:
        event = withdraw(workspace, event.id, f"orphan. {cause}")
        fate = "It is cancelled and cannot be approved; ask again."
    except HitlError as error:
        fate = f"It could not be cancelled: {error}"
    return ProviderUnavailableError(
        f"{cause} HITL event {event.id} was left as an orphan. {fate}", event=event
    )


def _require_own_pane(handle: StoreHandle, provider: str, ref: Ref) -> None:
    if not panes.is_noted(handle, provider, ref):
        raise ProviderUnavailableError(
            f"there is no proof that pane {ref.pane} is the asker's. One that asks from a sandbox "
            "can leave none"
        )


def nudge(handle: StoreHandle, event: Event) -> None:
    """Of an answer, or of a message on an open event. Whatever goes wrong here, that stands."""
    request = event.request
    if request is None or event.waiting or event.collected_at:
        return
    if event.session:
        from ace_hitl.sessions.heartbeat import alert

        if alert(handle.workspace, event.session):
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
