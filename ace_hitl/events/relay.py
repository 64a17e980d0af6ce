"""Takes an ask through its provider, and an answer back through it."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from ace_hitl.events.adding import Added, add, withdraw
from ace_hitl.model.errors import HitlError, ProviderUnavailableError
from ace_hitl.model.values import Event, Question
from ace_hitl.providers.base import Provider
from ace_hitl.workspace import panes
from ace_hitl.workspace.workspace import Workspace

if TYPE_CHECKING:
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
