"""Settles an event by an answer or a cancel, and runs the effect that falls to its answerer."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from ace_hitl.lifecycle import answering, secrets
from ace_hitl.lifecycle.answering import Reply, Updated
from ace_hitl.lifecycle.fields import FieldEdits
from ace_hitl.model.errors import ConflictError, HitlError, InvalidInputError
from ace_hitl.model.record import HOSTS, MCP, Call
from ace_hitl.model.values import Event
from ace_hitl.sessions.activity import note_ending
from ace_hitl.store.files.disk import user_name
from ace_hitl.store.files.state import EventState
from ace_hitl.store.protocol import Store
from ace_hitl.workspace.store_handle import StoreHandle
from ace_hitl.workspace.workspace import Workspace

__all__ = ["FieldEdits", "Reply", "cancel", "settle", "update"]
_NO_EDITS = FieldEdits()


def update(
    workspace: Workspace,
    ref: str,
    scope: str | None,
    edits: FieldEdits,
    given: Reply,
    has_text: bool,
    move_to: str | None,
) -> Event:
    """A text that was given counts as an answer even if it is empty, and is then refused."""
    reply = None
    if has_text or given.choices or given.inputs or given.note:
        reply = given._replace(exposed=True)
    elif given.amend or given.outside_sandbox or (given.expect, given.accept) != (None, None):
        raise InvalidInputError(
            "--amend, --expect, --accept-changes and --outside-sandbox go with an answer."
        )
    if workspace.caller.is_served:
        _refuse_local_keys([*edits.set, *edits.add, *edits.remove])
    return settle(*workspace.stores.find(ref, scope), reply, edits, move_to)


def cancel(workspace: Workspace, ref: str, reason: str | None, scope: str | None) -> Event:
    with workspace.open_event(ref, scope) as (handle, lifecycle, event_id):
        if lifecycle.store.read(event_id).is_thread:
            from ace_hitl.threads import steps

            steps.cancel(workspace, event_id, reason or "", None)
            return lifecycle.get(workspace.call(), event_id)
        call = workspace.call()
        # An agent runs under its person's name, and they did not withdraw what it had asked.
        if call.face in (*HOSTS, MCP) and lifecycle.get(call, event_id).requester == call.user:
            call = call.by_system()
        event = answering.cancel(lifecycle, call, event_id, reason)
    _tell_its_thread(handle, event)
    note_ending(workspace, event)
    return event


def settle(
    handle: StoreHandle,
    event_id: str,
    reply: Reply | None,
    edits: FieldEdits = _NO_EDITS,
    move_to: str | None = None,
    detach: bool = False,
) -> Event:
    try:
        event, answered, _ = _update_with_effect(handle, event_id, edits, reply, move_to, detach)
    except ConflictError as error:
        thread = error.event if error.code == "is_thread" else None
        if not (thread and thread.thread and thread.thread.question_id) or any(edits) or move_to:
            raise
        # An answer to a blocked thread is meant for the question that it has put to a person.
        if not (reply and reply.expect):
            from ace_hitl.lifecycle.blockers import require_seen

            with handle.open() as lifecycle:
                require_seen(lifecycle, handle.workspace.call(), thread, None)
        event, answered, _ = _update_with_effect(
            handle, thread.thread.question_id, edits, reply, None, detach
        )
    if answered:
        _tell_its_thread(handle, event)
    if answered and event.request:
        from ace_hitl.sessions.nudging import nudge

        nudge(handle, event)
    return event


def _tell_its_thread(handle: StoreHandle, event: Event) -> None:
    """If this fails, the worker's own wait does it."""
    if event.thread_id:
        from ace_hitl.lifecycle.blockers import relay

        with suppress(HitlError), handle.open() as lifecycle:
            relay(lifecycle, handle.workspace.call(), event)


def _refuse_local_keys(keys: Iterable[str]) -> None:
    """Those that `resume` would run, or be led by."""
    local = r"(resume|resume_instructions|requester_.*|assignment|step|provider)(\..*)?"
    for key in keys:
        if re.fullmatch(local, key.strip().lower(), re.DOTALL):
            raise InvalidInputError(
                f"'{key}' cannot be edited through a server, since it says how an agent "
                "is resumed. On that machine: ace-hitl update"
            )


def _update_with_effect(
    handle: StoreHandle,
    event_id: str,
    edits: FieldEdits,
    reply: Reply | None,
    move_to: str | None,
    detach: bool,
) -> Updated:
    call = handle.workspace.call()
    with handle.open() as lifecycle, _timing_any_secret(handle, call, event_id):
        if not (reply and _runs_effect(handle, event_id)):
            updated = answering.update(lifecycle, call, event_id, edits, reply, move_to)
            if handle.has_files:  # The step that follows a waiter's head start may have failed.
                handle.files.back_up_record(event_id)
            return updated
        # Present before the answer, or the waiter that it wakes would find the effect due and
        # run it in the agent's sandbox. If we die or get no digest, that is just what should
        # happen.
        with lifecycle.store.present_as(event_id, "runner"):
            updated = answering.update(lifecycle, call, event_id, edits, reply, move_to)
            effect = updated.event.effect
            if updated.run_digest and effect and effect.unfinished:
                from ace_hitl.effects.launch import launch

                started = partial(_has_started, lifecycle.store, event_id) if detach else None
                try:
                    launch(handle, call, event_id, until=started, run_digest=updated.run_digest)
                except HitlError as error:
                    lifecycle.warn(f"The answer stands, but: {error}")
        try:
            return updated._replace(event=lifecycle.get(call, event_id))
        except HitlError:
            return updated  # The effect may have removed its own worktree.


def _runs_effect(handle: StoreHandle, event_id: str) -> bool:
    """Only the event's owner does, or root acting as the owner, and only where it was asked."""
    if not handle.has_files:
        return False
    record = handle.store.record(event_id)
    if record and not (record.effect and handle.workspace.is_here(record.worktree)):
        return False
    stored = handle.store.read(event_id)
    return stored.question.effect is not None and stored.owner == user_name(os.geteuid())


def _has_started(store: Store, event_id: str) -> bool:
    return store.read(event_id).effect_start is not None


@contextmanager
def _timing_any_secret(handle: StoreHandle, call: Call, event_id: str) -> Iterator[None]:
    """One that this call leaves behind gets its timer, whether or not the call succeeded."""
    try:
        yield
    finally:
        state = EventState(handle.root, event_id)
        if handle.has_files and os.path.lexists(path := state.secret_path("secret")):
            answer = (record := state.record()) and record.answer
            if not answer or answer.stamp.operation == call.operation:
                from ace_hitl.system.secret_expiry import expire_later

                expire_later(path, secrets.LIFETIME_S)
