"""An answer, and the effect that its answerer runs."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from ace_hitl.lifecycle import answering, secrets
from ace_hitl.lifecycle.answering import Reply, Updated
from ace_hitl.lifecycle.fields import FieldEdits
from ace_hitl.model.errors import HitlError
from ace_hitl.model.record import Call
from ace_hitl.store.files.disk import user_name
from ace_hitl.store.files.state import EventState
from ace_hitl.store.protocol import Store
from ace_hitl.workspace.store_handle import StoreHandle


def update(
    handle: StoreHandle,
    event_id: str,
    edits: FieldEdits,
    reply: Reply | None,
    move_to: str | None,
    detach: bool = False,
) -> Updated:
    call = handle.workspace.call()
    with handle.open() as lifecycle, _timing_any_secret(handle, call, event_id):
        if not (reply and _runs_effect(handle, event_id)):
            updated = answering.update(lifecycle, call, event_id, edits, reply, move_to)
            if handle.has_files:  # The step that follows a waiter's head start may have failed.
                handle.files.back_up_record(event_id)
            return updated
        # Present before the answer, or the waiter that it wakes would find the effect due and
        # run it in the agent's sandbox. If we die or get no seal, that is just what should happen.
        with lifecycle.store.attend(event_id, "runner"):
            updated = answering.update(lifecycle, call, event_id, edits, reply, move_to)
            effect = updated.event.effect
            if updated.seal and effect and effect.unfinished:
                from ace_hitl.effects.launch import launch

                started = partial(_has_started, lifecycle.store, event_id) if detach else None
                try:
                    launch(handle, call, event_id, until=started, seal=updated.seal)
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
                from ace_hitl.system.secret_expiry import shred_later

                shred_later(path, secrets.LIFETIME_S)
