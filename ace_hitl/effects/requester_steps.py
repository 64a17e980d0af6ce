"""The verbs by which a requester on another machine runs its effect and gets its secret."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from typing import NamedTuple

from ace_hitl.lifecycle import effects, secrets, waits
from ace_hitl.lifecycle.core import Lifecycle
from ace_hitl.lifecycle.view import view
from ace_hitl.model.answers import Secret
from ace_hitl.model.errors import InvalidInputError, UnsupportedOperationError
from ace_hitl.model.record import EffectResult
from ace_hitl.model.text import MAX_TEXT_BYTES
from ace_hitl.model.values import ESCALATED_STATES, Changes, Event
from ace_hitl.store.files.state import EventState
from ace_hitl.workspace.verbs import verb
from ace_hitl.workspace.workspace import Workspace


class Handed(NamedTuple):
    event: Event
    secret: Secret | None


@verb("errand.fetch", "agent")
def handed(workspace: Workspace, event_id: str) -> Handed:
    """Reading the secret does not drop it. The claim or the consume that follows does."""
    with as_requester(workspace, event_id) as lifecycle:
        reading = lifecycle.read(event_id)
        return Handed(view(reading), secrets.kept(lifecycle.store, reading.stored, reading.record))


def give_back(workspace: Workspace, event: Event) -> None:
    """`event` is as a consume returned it."""
    if not (event.has_secret_in_it and event.consumed_at):
        raise InvalidInputError("Only the event that `consume` returned has its secret.")
    _give_back(workspace, event.id, Secret(str(event.answer), event.values), event.consumed_at)


@verb("errand.return", "agent")
def _give_back(workspace: Workspace, event_id: str, secret: Secret, taken_at: datetime) -> None:
    if len(secret.text) + len(f"{secret.values}") > 4 * MAX_TEXT_BYTES:
        raise InvalidInputError("That is longer than any answer.")
    handle, _ = workspace.stores.find(event_id, "all")
    with as_requester(workspace, event_id) as lifecycle:
        seconds = waits.give_back(lifecycle, workspace.call(), event_id, secret, taken_at)
        if handle.has_files:
            from ace_hitl.system.secret_expiry import expire_later

            expire_later(EventState(handle.root, event_id).secret_path("secret"), seconds)


@contextmanager
def returned_on_error(workspace: Workspace, event: Event) -> Iterator[None]:
    try:
        yield
    except BaseException:
        give_back(workspace, event)
        raise


@verb("errand.claim", "agent")
def claim(
    workspace: Workspace,
    event_id: str,
    answered_at: datetime | None,
    obstacle: EffectResult | None,
    changed_pins: tuple[str, ...],
) -> bool:
    workspace = workspace.derive(rules=workspace.rules._replace(reported=changed_pins))
    obstacle = obstacle and _checked(obstacle, ESCALATED_STATES)
    with as_requester(workspace, event_id) as lifecycle:
        record = lifecycle.store.record(event_id)
        origin = workspace.caller.origin
        if record and record.baseline and origin and origin.level < 2:
            raise UnsupportedOperationError(
                "This ace-hitl is older than the one that asked, and cannot check the effect's "
                f"worktree. Upgrade or restart it, and then: ace-hitl wait {event_id}"
            )
        return effects.claim(lifecycle, workspace.call(), event_id, answered_at, obstacle)


@verb("errand.report", "agent", writes=True)
def report(workspace: Workspace, event_id: str, changes: Changes | None) -> None:
    """What has changed in the worktree, which the server cannot see, while the event is open."""
    _require_short(changes)
    call = workspace.call()
    with as_requester(workspace, event_id) as lifecycle, lifecycle.changing(call, event_id) as it:
        if it.event.open and it.record.reported != changes:
            it.record = it.record._replace(reported=changes)
            it.note("changed", changes=changes.lines if changes else ())
            it.commit()


@verb("errand.reopen", "agent")
def reopen(
    workspace: Workspace, event_id: str, answered_at: datetime | None, changes: Changes | None
) -> bool:
    """Puts an approval that did not accept these `changes` to the person again."""
    from ace_hitl.lifecycle import withdrawing

    _require_short(changes)
    with as_requester(workspace, event_id) as lifecycle:
        event = withdrawing.reopen(lifecycle, workspace.call(), event_id, answered_at, changes)
    if not event:
        return False
    # Its hooks may have told it of the first answer, and must tell it of the next.
    if session := event.session:
        any(workspace.stores.visit("all", partial(_note_asked, session, event_id)))
    workspace.wake_sender()
    return True


def _note_asked(session: str, event_id: str, _: object, lifecycle: Lifecycle) -> list[bool]:
    if is_there := bool((sessions := lifecycle.store.sessions()).read(session)):
        sessions.note_asked(session, event_id)
    return [is_there]


@verb("errand.finish", "agent")
def finish(workspace: Workspace, event_id: str, result: EffectResult) -> None:
    result = _checked(result, ("succeeded", *ESCALATED_STATES))
    with as_requester(workspace, event_id) as lifecycle:
        effects.finish_claimed(lifecycle, workspace.call(), event_id, result)
    if result.state != "succeeded":
        workspace.wake_sender()


@contextmanager
def as_requester(workspace: Workspace, ref: str) -> Iterator[Lifecycle]:
    handle, event_id = workspace.stores.find(ref, "all")
    if event_id != ref:
        raise InvalidInputError("Give the event's whole id.")
    with handle.open() as lifecycle:
        reading = lifecycle.read(event_id)
        waits.require_requester(workspace.call(), reading.stored, view(reading))
        yield lifecycle


def _require_short(changes: Changes | None) -> None:
    if changes and len(f"{changes}") > MAX_TEXT_BYTES:
        raise InvalidInputError("A report of changes is short.")


def _checked(result: EffectResult, states: tuple[str, ...]) -> EffectResult:
    if result.state not in states or len(f"{result.output}{result.detail}") > MAX_TEXT_BYTES:
        raise InvalidInputError(f"An effect's result is short, and one of {', '.join(states)}.")
    return result
