"""The Overseer's outbox: messages from agents, which stay until they are acknowledged."""

from ace_hitl.lifecycle import mail
from ace_hitl.model.errors import NotFoundError
from ace_hitl.model.values import Message
from ace_hitl.workspace.workspace import Workspace


def send(workspace: Workspace, text: str, reply_to: str | None) -> Message:
    with workspace.main.open() as lifecycle:
        return mail.send(lifecycle, workspace.call(), mail.OVERSEER, text, reply_to)


def pending(workspace: Workspace) -> list[Message]:
    with workspace.main.open() as lifecycle:
        return mail.pending(lifecycle, mail.OVERSEER)


def ack(workspace: Workspace, message_id: str) -> None:
    call = workspace.call()
    try:
        with workspace.main.open() as lifecycle:
            mail.acknowledge(lifecycle, call, mail.OVERSEER, message_id)
    except NotFoundError:
        steps = workspace.stores.steps(message_id) if workspace.caller.origin and message_id else ()
        if all(step.details.get("operation") != call.operation for step in steps):
            raise
