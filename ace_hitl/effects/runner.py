"""The process that claims an effect, runs it and records its result."""

import os
import sys
from typing import Any

from ace_hitl.effects.executing import execute, obstacle_to
from ace_hitl.effects.launch import DIGEST_VARIABLE
from ace_hitl.lifecycle import effects, secrets
from ace_hitl.lifecycle.proofs import run_digest_of
from ace_hitl.lifecycle.view import view
from ace_hitl.model.errors import HitlError
from ace_hitl.model.record import Call, EffectResult
from ace_hitl.system import privileges
from ace_hitl.system.worktrees import Checkout
from ace_hitl.workspace.store_handle import StoreHandle
from ace_hitl.workspace.workspace import Caller, Workspace


def main(directory: str, checkout: Any, root_dir: str, call: Any, event_id: str) -> None:
    run_digest = os.environ.pop(DIGEST_VARIABLE, "")
    try:
        workspace = Workspace(directory, Caller.local(Call(*call).face), lambda _: None)
        handle = StoreHandle(workspace, Checkout(*checkout), root_dir)
        privileges.become(handle.owner)
        if workspace.server:
            from ace_hitl.effects.remote_runner import run

            run(workspace, event_id)
        else:
            _run(handle, Call(*call), event_id, run_digest)
    except HitlError as error:
        sys.exit(str(error))


def _run(handle: StoreHandle, call: Call, event_id: str, run_digest: str) -> None:
    with handle.open() as lifecycle, lifecycle.store.present_as(event_id, "runner"):
        stored, record, _ = reading = lifecycle.refresh(call, event_id)
        event = view(reading)
        effect, answer = event.effect, event.answer
        if effect is None or answer is None:
            return
        if run_digest and not (record.answer and record.answer.stamp.operation == call.operation):
            return  # Whoever amended the answer runs it.
        secret, obstacle = secrets.kept(lifecycle.store, stored, record), None
        if secret:
            answer = secret.text
        if event.took_secret and not secret:
            obstacle = secrets.TOO_LATE
        elif run_digest and run_digest != run_digest_of(stored, record, secret):
            obstacle = EffectResult("blocked", detail=effects.REWRITTEN)
        obstacle, read = obstacle or obstacle_to(effect, answer), run_digest_of(stored, record)
        if effects.claim(lifecycle, call, event_id, event.answered_at, obstacle, read):
            result = execute(effect, event, answer, keep_output=not event.sensitive)
            effects.finish(lifecycle, call, event_id, result)
            if result.state == "succeeded":
                return
    if not handle.owner:
        handle.workspace.wake_sender()
