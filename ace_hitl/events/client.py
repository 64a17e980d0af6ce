"""A client's side of an ask and of a wait, where these need its own machine.

What an effect declares is kept here, and the server hands a wait back for the client to run it.
"""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from ace_hitl.effects import requester_steps
from ace_hitl.effects.launch import launch
from ace_hitl.effects.remote_declarations import Declaration, Declared
from ace_hitl.lifecycle.asking import Added
from ace_hitl.lifecycle.waits import has_ended
from ace_hitl.model.endings import MOST_LAUNCHES, REQUESTER_STEP, require_own_wait
from ace_hitl.model.errors import (
    DeclinedError,
    EscalatedError,
    EventCancelledError,
    HitlError,
    NoAnswerError,
)
from ace_hitl.model.ids import event_id_in, hex_of
from ace_hitl.model.record import UNCONFINED_FACES, EffectResult
from ace_hitl.model.values import Changes, Event, Question
from ace_hitl.store.files import disk
from ace_hitl.store.files.names import REMOTE
from ace_hitl.system.pins import changed_pins
from ace_hitl.workspace.client import as_operation, retry_options
from ace_hitl.workspace.workspace import Workspace

Send = Callable[[tuple[str, ...] | None], Event]
"""Waits on the server. After a requester's step, it is given the pinned files that have changed."""
_REPORT_WITHIN_S, _LEAST_PAUSE_S, _PAUSES_PER_LOOK = 1, 1.0, 100
_UNDECLARED = EffectResult(
    "unknown",
    detail="its worktree no longer has what was declared, so it cannot start. If the server was "
    "restored from a backup, it may have run",
)


def declare(workspace: Workspace, question: Question, send: Callable[[], Added]) -> Added:
    """An answered event is declared only by the operation that made it. Otherwise a repeat of its
    key could run the effect again, after the server was restored from a backup. So an ask that
    got no reply leaves its operation for the next ask with that key."""
    assert question.effect
    declaration = Declaration(
        question.effect, question.pins, question.choices, question.sensitive, question.baseline
    )
    key = question.request.key if question.request else None
    with disk.explained(workspace.home.root):
        folder = workspace.home.files.prepare(REMOTE)  # Refused before anyone is asked.
        added = _repeatable(f"{folder}/asking-{hex_of(key)[:32]}", send) if key else send()
    declared = Declared(workspace.home, added.event.id)
    # A repeat of a key stays bound to the first ask, as far as that is still known.
    if not added.new and (first := declared.declaration()):
        declaration = declaration._replace(baseline=first.baseline)
    elif declaration.baseline and (shown := added.event.binding):
        declaration = declaration._replace(baseline=declaration.baseline._replace(binding=shown))
    if added.new or added.event.open:
        declared.save(declaration)
    return added


def _repeatable(path: str, send: Callable[[], Added]) -> Added:
    if earlier := disk.read_if_there(path):
        with as_operation(earlier):
            added = send()
        with suppress(FileNotFoundError):
            disk.remove(path)
        if not (added.event.collected_at or added.event.state == "cancelled"):
            return added
    try:
        with as_operation(operation := os.urandom(16).hex()):
            return send()
    except (HitlError, KeyboardInterrupt) as error:
        if not isinstance(error, HitlError) or error.code == "unreachable":
            disk.write(path, operation)
        raise


def wait(workspace: Workspace, ref: str, send: Send, timeout: float, *, takes: bool) -> Event:
    began = time.monotonic()
    try:
        while True:
            with _reporting_changes(workspace, ref), retry_options(began=began):
                if ended := _with_requester_step(workspace, send, began + timeout, takes):
                    return ended
    except (EventCancelledError, DeclinedError, EscalatedError) as ending:
        event = ending.event
        # An amend can still bring an effect to run that has never started.
        if event and event.effect and (event.collected_at or event.state == "cancelled"):
            Declared(workspace.home, event.id).forget()
        raise


@contextmanager
def _reporting_changes(workspace: Workspace, ref: str) -> Iterator[None]:
    """So that the person learns of them before approving. The runner checks again in any case."""
    event_id = event_id_in(ref.strip().lower())
    if not (event_id and (declaration := Declared(workspace.home, event_id).declaration())):
        yield
        return
    ended, reported = threading.Event(), list[Changes | None]()

    def report() -> float:
        """Gives the pause that keeps this to a hundredth of the time."""
        began = time.monotonic()
        changes = declaration.changes()
        pause_s = max(_LEAST_PAUSE_S, _PAUSES_PER_LOOK * (time.monotonic() - began))
        if reported != [changes] and not ended.is_set():
            with suppress(HitlError), retry_options(patience_s=_REPORT_WITHIN_S):
                requester_steps.report(workspace, event_id, changes)
                reported[:] = [changes]
        return pause_s

    def go_on(pause_s: float) -> None:
        while not ended.wait(pause_s):
            pause_s = report()

    threading.Thread(target=go_on, args=(report(),), daemon=True).start()
    try:
        yield
    finally:
        ended.set()


def _with_requester_step(
    workspace: Workspace, send: Send, deadline: float, takes: bool
) -> Event | None:
    """None if the event is open again."""
    try:
        return send(None)
    except NoAnswerError as error:
        if error.code != REQUESTER_STEP or not error.event:
            raise
        event = error.event
    secret = None
    if not has_ended(event):
        if _run_effect(workspace, event, deadline):
            workspace.warn(
                f"The effect of {event.id} has not run, as its worktree is not as it was approved. "
                "The person is asked again, and this wait goes on."
            )
            return None
    elif takes and event.took_secret:
        secret = requester_steps.handed(workspace, event.id).secret
    ended = send(() if event.effect else tuple(changed_pins(event.pins)))
    return ended._replace(answer=secret.text, values=secret.values) if secret else ended


def _run_effect(workspace: Workspace, event: Event, deadline: float) -> bool:
    """True if its approval was taken back instead."""
    declared = Declared(workspace.home, event.id)
    # A copy has the declaration too. The machine's name is left out, as a container's may change.
    is_askers = (event.worktree or "").endswith(f":{workspace.checkout.top}")
    if not (is_askers and declared.declaration()):
        if not (event.effect and event.effect.state == "due"):
            return False
        if event.worktree == workspace.place:
            requester_steps.claim(workspace, event.id, event.answered_at, _UNDECLARED, ())
        else:
            workspace.warn(
                f"The effect of {event.id} was not declared in this worktree, so it does not run "
                f"here. It waits for a wait in {event.worktree}."
            )
        return False
    is_running = event.effect and event.effect.state == "running"
    if is_running and workspace.caller.face in UNCONFINED_FACES:
        return False
    require_own_wait(workspace.caller.face, event)
    for _ in range(MOST_LAUNCHES):  # A runner may be killed, or meet an amended answer.
        if not declared.declaration() or (left := deadline - time.monotonic()) <= 0:
            break
        launch(workspace.home, workspace.call(), event.id, min(left, threading.TIMEOUT_MAX))
        if declared.declaration() and (left := deadline - time.monotonic()) > 0:
            with suppress(HitlError), retry_options(patience_s=left):
                if requester_steps.handed(workspace, event.id).event.open:
                    return True
    return False
