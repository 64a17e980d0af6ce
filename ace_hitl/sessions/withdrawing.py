"""Takes back an instruction or a task that no agent has been given."""

from ace_hitl.lifecycle import mail, steering
from ace_hitl.model.errors import ConflictError, NotFoundError
from ace_hitl.model.sessions import WITHDRAWABLE
from ace_hitl.sessions import finding
from ace_hitl.sessions.finding import LocatedSession
from ace_hitl.workspace.workspace import Workspace


def withdraw(workspace: Workspace, found: LocatedSession | None, message_id: str) -> None:
    """With no session, a task for the next one, which may have reserved it meanwhile."""
    call = workspace.call()
    with workspace.main.open() as shared:
        tasks = shared.store.mailbox(mail.TASKS)
        with tasks.taking():
            # A session's copy goes first: that is the one which could still be delivered.
            holders = [found] if found else finding.every(workspace, "all")
            was_held = [_take_from(each, message_id) for each in holders]
            is_task = (any(was_held) or not found) and tasks.remove(message_id)
        if is_task or any(was_held):
            about = {"session": found.id} if found else {}
            details = {"operation": call.operation, **about}
            mail.log(shared, call, "message.withdrawn", message_id, **details)
            return
    # The message is gone, so only the log can tell that this is a repeat.
    if any(
        step.details.get("operation") == call.operation
        for step in workspace.stores.steps(message_id)
    ):
        return
    whom = f"session '{found.id}'" if found else "the next session"
    raise NotFoundError(f"Message '{message_id}' is not queued for {whom}.")


def _take_from(found: LocatedSession, message_id: str) -> bool:
    run = found.stored.record.managed
    with found.handle.open() as lifecycle:
        post = lifecycle.store.mailbox(mail.inbox_of(found.id)).find(message_id)
        if not post or post.kind not in WITHDRAWABLE:
            return False
        if run and post.number == 1:
            raise ConflictError(
                f"That is the prompt of session '{found.id}'. Stop the session instead.",
                code="invalid_state",
            )
        if run and run.replaced_by:
            raise ConflictError(
                f"Session '{found.id}' was restarted as '{run.replaced_by}', which has its "
                "messages now.",
                code="invalid_state",
            )
        return steering.withdraw(lifecycle, found.id, post)
