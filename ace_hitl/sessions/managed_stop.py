"""Ends a managed session: by an order to its runner, or in place of a runner that has died."""

import math
import time
from collections.abc import Callable
from contextlib import suppress

from ace_hitl.lifecycle import mail, runs
from ace_hitl.lifecycle.answering import cancel
from ace_hitl.model.errors import (
    ConflictError,
    HitlError,
    NoAccessError,
    NotFoundError,
    StorageError,
    UnsupportedOperationError,
)
from ace_hitl.model.record import ACP, HOSTS, Call
from ace_hitl.model.sessions import Managed, RunState
from ace_hitl.sessions import lookup, tasks
from ace_hitl.sessions.lookup import LocatedSession
from ace_hitl.system import processes, spawn
from ace_hitl.workspace.workspace import Workspace

_STOP_LIMIT_S, _EXIT_LIMIT_S = 15.0, 5.0
_LOOK_EVERY_S = 0.2
_LOST = "Its runner ended without a word, as at a kill, a full disk or a restart of the machine."


def require_managing(workspace: Workspace) -> None:
    """A runner needs the store's files, and a team server starts no program."""
    workspace.refuse_as_client(
        "Managed sessions work only on a store's own files, and ACE_HITL_URL names "
        "{url}. Start and stop your agent yourself, or unset that."
    )
    if not workspace.has_own_files:
        raise UnsupportedOperationError(
            "A team server starts and stops no agent. Run it on a machine of its own, with "
            "ACE_HITL_URL and ACE_HITL_TOKEN."
        )


def stop_by_name(workspace: Workspace, session: str, wait: bool) -> LocatedSession:
    require_managing(workspace)
    found, why = lookup.find(workspace, session), f"{workspace.caller.user} stopped it."
    if wait:
        found = stop(found, why)
    else:
        order_stop(found, why)
        found = lookup.reread(found)
    withdraw_questions(found, "was stopped")
    return found


def run_of(found: LocatedSession) -> Managed:
    if not (run := found.record.managed):
        raise ConflictError(
            f"ace-hitl did not start session '{found.id}', so it cannot stop or restart it. "
            f"To ask it to stop: ace-hitl session pause {found.id}",
            code="not_managed",
        )
    return run


def order_stop(found: LocatedSession, why: str) -> None:
    run_of(found)
    try:
        with found.open() as lifecycle:
            runs.advance(lifecycle, found.workspace.call(), found.id, "stopping", why)
    except StorageError as error:
        _kill_runner(found)  # It may be the agent that fills the disk.
        raise StorageError(
            f"Session '{found.id}' was killed, as the order to stop could not be written. {error}"
        ) from error


def _kill_runner(found: LocatedSession) -> None:
    """The record is the agent's to write, so the process must prove to be its runner."""
    processes.kill(found.record.process or "", (spawn.module_of("session-runner"), found.id))


def stop(found: LocatedSession, why: str) -> LocatedSession:
    """Returns once no process of it is left."""
    order_stop(found, why)
    found = watch(found, lambda run: run.ended, _STOP_LIMIT_S)
    if not run_of(found).ended:
        _kill_runner(found)
        found = watch(found, lambda run: run.ended, _EXIT_LIMIT_S)
    if not run_of(found).ended:
        raise HitlError(f"Session '{found.id}' was told to stop, and its runner does not answer.")
    await_exit(found)
    finish(found, "stopped", why)  # An agent can still ask just after its runner was killed.
    return found


def await_exit(found: LocatedSession) -> None:
    deadline = time.monotonic() + _EXIT_LIMIT_S
    while lookup.host_is_alive(found) and time.monotonic() < deadline:
        time.sleep(0.01)


def watch(
    found: LocatedSession, until: Callable[[Managed], bool], limit_s: float = math.inf
) -> LocatedSession:
    deadline = time.monotonic() + limit_s
    with found.open() as lifecycle, lifecycle.store.listen(mail.inbox_of(found.id)) as wakeup:
        while (
            not until(run_of(found := reaped(lookup.reread(found)))) and time.monotonic() < deadline
        ):
            wakeup.wait(_LOOK_EVERY_S)
    return found


def reaped(found: LocatedSession) -> LocatedSession:
    """The session as it stands, once any death of its runner has been dealt with."""
    run = found.record.managed
    if not run or run.ended:
        return found
    with found.open() as lifecycle:
        # Twice, since one look can miss the moment when its starter hands over.
        if any(lifecycle.store.sessions().has_runner(found.id) for _ in range(2)):
            return found
    try:
        finish(found, "crashed", _LOST)
    except (NoAccessError, StorageError):
        record = found.record._replace(managed=run._replace(state="crashed", detail=_LOST))
        return found._replace(stored=found.stored._replace(record=record))
    return lookup.reread(found)


def finish(found: LocatedSession, state: RunState, detail: str) -> None:
    """Its permission requests go first, so that no session that has ended has one open. Its
    questions are kept for a restart."""
    workspace = found.workspace
    call = workspace.call()._replace(user=found.record.user, face=ACP, session=found.id)
    _withdraw(found, call.by_system(), "has ended", requests=True)
    tasks.release(found)
    with found.open() as lifecycle:
        runs.advance(lifecycle, call, found.id, state, detail)
    workspace.wake_sender()


def withdraw_questions(found: LocatedSession, how_it_ended: str) -> None:
    """In the name of the person who has ended it."""
    _withdraw(found, found.workspace.call(), how_it_ended, requests=False)
    found.workspace.wake_sender()


def _withdraw(found: LocatedSession, call: Call, how_it_ended: str, *, requests: bool) -> None:
    workspace = found.workspace
    for row in lookup.questions_by_session(workspace, [found]).get(found.id, ()):
        with suppress(ConflictError, NotFoundError):
            if row.open:
                with workspace.open_event(row.id, "all") as (_, lifecycle, event_id):
                    record = lifecycle.store.record(event_id)
                    if requests == bool(record and record.asked.face in HOSTS):
                        cancel(lifecycle, call, event_id, f"session {found.id} {how_it_ended}")
