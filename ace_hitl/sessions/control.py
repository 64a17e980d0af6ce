"""What the operator, or a running face, does to sessions: instructions, pauses and nudges."""

from ace_hitl.lifecycle import mail, reports, steering
from ace_hitl.lifecycle import sessions as records
from ace_hitl.model.errors import ConflictError, HitlError, NotFoundError
from ace_hitl.model.ids import is_message_id
from ace_hitl.model.sessions import WITHDRAWABLE, Session
from ace_hitl.model.values import Message
from ace_hitl.sessions import lookup, status, tasks
from ace_hitl.sessions.lookup import LocatedSession
from ace_hitl.workspace.workspace import Workspace

_STALL_NUDGE = (
    "You have been silent for a while. If you are working, say on what: ace-hitl session ping "
    "--message TEXT. If you are stuck, ask. If you have finished: ace-hitl session ping --idle"
)


def messages(workspace: Workspace, session: str | None, latest: int) -> list[Message]:
    found = lookup.find_or_own(workspace, session)
    with found.open() as lifecycle:
        return steering.history(lifecycle, found.id, latest)


def tell(workspace: Workspace, session: str | None, text: str) -> Message:
    call = workspace.call()
    found = None if session is None else _running(workspace, session)
    _count_message(workspace, found)
    post = mail.draft(call, "instruction" if found else "task", text)
    # A delivered task leaves its queue, as does what is withdrawn. Only the log tells a repeat.
    logged_as = "hitl.message.withdrawn" if found else "hitl.message.sent"
    if workspace.caller.operation and workspace.has_logged(logged_as, post.id):
        return mail.as_message(post._replace(to=found.id if found else None))
    if not found:
        with workspace.main.open() as lifecycle:
            return mail.as_message(mail.post(lifecycle, call, mail.TASKS, post))
    with found.open() as lifecycle:
        message = steering.tell(lifecycle, call, found.id, post)
    _nudge(workspace, found)
    return message


def mark_seen(workspace: Workspace, session: str, message_id: str) -> None:
    found, call = lookup.find(workspace, session), workspace.call()
    with found.open() as lifecycle:
        steering.mark_seen(lifecycle, call, found.id, _message_id(message_id))


def pause(workspace: Workspace, session: str) -> Session:
    found = _running(workspace, session)
    with found.open() as lifecycle:
        records.set_paused(lifecycle, workspace.call(), found.id, True)
    return _now(workspace, found.id)


def resume(workspace: Workspace, session: str, text: str | None) -> Session:
    found, call = _running(workspace, session), workspace.call()
    if text is not None:
        _count_message(workspace, found)
    with found.open() as lifecycle:
        if text is not None:
            steering.tell(lifecycle, call, found.id, mail.draft(call, "instruction", text))
        resumed = records.set_paused(lifecycle, call, found.id, False)
    if resumed or text is not None:
        _nudge(workspace, found)
    return _now(workspace, found.id)


def clear(workspace: Workspace, session: str) -> Session:
    removed = status.give_up_undelivered(workspace, session)
    if removed and not lookup.exactly(workspace, removed.id):
        return removed
    found = lookup.find(workspace, session)
    with found.open() as lifecycle:
        records.clear(lifecycle, workspace.call(), found.id)
    if found.record.managed and found.handle.has_files:
        from ace_hitl.sessions import managed_stop

        ended = managed_stop.stop(found, f"{workspace.caller.user} cleared it.")
        managed_stop.withdraw_questions(ended, "was cleared")
    tasks.release(found)
    return _now(workspace, found.id)


def nudge_stalled(workspace: Workspace, scope: str | None) -> list[Session]:
    acted = []
    for found, session in status.stalled(workspace, scope):
        try:
            if _nudge_or_escalate(workspace, found, session):
                acted.append(_now(workspace, found.id))
        except HitlError as error:
            workspace.warn(f"Session {found.id} is stalled, and cannot be nudged: {error}")
    return acted


def _nudge_or_escalate(workspace: Workspace, found: LocatedSession, session: Session) -> bool:
    call, rules = workspace.call().part(found.id), status.stall_rules(workspace)
    with found.open() as lifecycle:
        step = records.count_stall(lifecycle, call, found.id, session.last_seen_at, rules)
        if step == "escalated":
            text = f"Session {found.id} is still silent after {session.nudges} nudges."
            reports.send(lifecycle, call, "error", text, "ace-hitl", found.id)
            workspace.wake_sender()
        elif step and not session.unread:
            nudge = mail.draft(call, "nudge", _STALL_NUDGE, "ace-hitl")
            steering.tell(lifecycle, call, found.id, nudge)
    if step == "nudged":
        _nudge(workspace, found, stalled=True)
    return step is not None


def _nudge(workspace: Workspace, found: LocatedSession, *, stalled: bool = False) -> None:
    """Unless it is paused, or a wait or a hook will tell it. A stalled one runs no hook."""
    record = found.record
    now = lookup.exactly(workspace, found.id) if record.provider else None
    if not now or now.stored.waiting or now.record.paused:
        return
    if stalled or not lookup.will_be_told(now):
        from ace_hitl.sessions.nudging import nudge_session

        nudge_session(found.handle, record, warns=not stalled)


def _running(workspace: Workspace, session: str) -> LocatedSession:
    found = status.reaped(lookup.find(workspace, session))
    if (run := found.record.managed) and run.over:
        way_on = (
            f"It was restarted as '{run.replaced_by}'."
            if run.replaced_by
            else f"To start it again: ace-hitl session restart {found.id}"
        )
        raise ConflictError(f"Session '{found.id}' has ended. {way_on}", code="invalid_state")
    if found.record.cleared:
        raise ConflictError(
            f"Session '{found.id}' was cleared. For the next one: ace-hitl tell --next TEXT",
            code="invalid_state",
        )
    return found


def _count_message(workspace: Workspace, to: LocatedSession | None) -> None:
    if quota := workspace.caller.quota:
        quota.count_message(to.id if to else "")


def withdraw(workspace: Workspace, session: str | None, typed_id: str) -> None:
    """With no session, a task for the next one, which may have reserved it meanwhile."""
    found = None if session is None else lookup.find(workspace, session)
    call, message_id = workspace.call(), _message_id(typed_id)
    with workspace.main.open() as shared:
        tasks = shared.store.mailbox(mail.TASKS)
        with tasks.taking():
            # A session's copy goes first: that is the one which could still be delivered.
            holders = [found] if found else lookup.every(workspace, "all")
            was_held = [_take_from(each, message_id) for each in holders]
            is_task = (any(was_held) or not found) and tasks.remove(message_id)
        if is_task or any(was_held):
            about = {"session": found.id} if found else {}
            details = {"operation": call.operation, **about}
            mail.log(shared, call, "message.withdrawn", message_id, **details)
            return
    # The message is gone, so only the log can tell that this is a repeat.
    steps = workspace.stores.steps(message_id)
    if any(step.details.get("operation") == call.operation for step in steps):
        return
    whom = f"session '{found.id}'" if found else "the next session"
    raise NotFoundError(f"Message '{message_id}' is not queued for {whom}.")


def _take_from(found: LocatedSession, message_id: str) -> bool:
    run = found.record.managed
    with found.open() as lifecycle:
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


def queued_tasks(workspace: Workspace) -> list[Message]:
    return [mail.as_message(task) for task in tasks.free(workspace)]


def _now(workspace: Workspace, session_id: str) -> Session:
    return status.view_of(lookup.find(workspace, session_id))


def _message_id(typed: str) -> str:
    if not is_message_id(message_id := typed.strip().lower()):
        raise NotFoundError(f"'{typed}' is no message's id. See those: ace-hitl session show")
    return message_id
