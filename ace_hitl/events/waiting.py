"""Waits until an event has ended. The requester's wait also runs an effect that is due."""

import math
import os
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from ace_hitl.lifecycle import waits
from ace_hitl.lifecycle.core import Lifecycle
from ace_hitl.lifecycle.hand_edits import Reading
from ace_hitl.lifecycle.view import view
from ace_hitl.model.endings import (
    MOST_LAUNCHES,
    REQUESTER_STEP,
    asked_back,
    is_mere_answer,
    require_own_wait,
    require_success,
    timed_out,
)
from ace_hitl.model.errors import (
    BrokenFileError,
    DeclinedError,
    HitlError,
    NoAccessError,
    NoAnswerError,
    NotFoundError,
    StorageError,
)
from ace_hitl.model.record import UNCONFINED_FACES, Call
from ace_hitl.model.text import clean_text
from ace_hitl.model.times import DEFAULT_POLL_S, iso
from ace_hitl.model.values import Event
from ace_hitl.sessions.activity import heartbeat_around, note_ending
from ace_hitl.store.protocol import Stored, Watch
from ace_hitl.workspace.store_handle import StoreHandle
from ace_hitl.workspace.verbs import verb
from ace_hitl.workspace.waits import Sleep, Waiting, finish
from ace_hitl.workspace.workspace import Workspace

if TYPE_CHECKING:
    from ace_hitl.model.mail import Post
    from ace_hitl.model.threads import ThreadMessage

    OnMessages = Callable[[Event, list[ThreadMessage]], None]


_MOST_SETBACKS = 3
_DEADLINE_CHECK_S = 10
_ABANDON_CHECK_S = 0.1


class _Wait(NamedTuple):
    """`provider` only labels the waiter. With `on_messages`, a message for the asker ends the
    asker's wait. Once it is `abandoned`, the wait collects nothing. With `stops_for_requester`, it
    ends with that code if the requester's machine has a step to take."""

    timeout: float
    poll_every: float
    claim: waits.Claim
    provider: str | None
    on_messages: "OnMessages | None"
    abandoned: "Callable[[], bool] | None"
    stops_for_requester: bool


def wait(
    workspace: Workspace,
    ref: str,
    scope: str | None,
    claim: waits.Claim,
    any_answer: bool,
    **how: Any,
) -> Event:
    def send(changed_pins: tuple[str, ...] | None) -> Event:
        return finish(waiting(workspace, ref, scope, claim, changed_pins=changed_pins, **how))

    try:
        if not workspace.server:
            return send(None)
        from ace_hitl.events import client

        return client.wait(workspace, ref, send, how["timeout"], takes=claim == "take")
    except DeclinedError as ending:
        if any_answer and ending.event and is_mere_answer(ending.event):
            return ending.event
        raise


@verb("wait", "agent", waits=True)
def waiting(
    workspace: Workspace,
    ref: str,
    scope: str | None,
    claim: Literal["read", "first", "take"],
    timeout: float,
    poll_every: float = DEFAULT_POLL_S,
    provider: str | None = None,
    deliver: "Callable[[Event, list[ThreadMessage]], None] | None" = None,
    abandoned: Callable[[], bool] | None = None,
    changed_pins: tuple[str, ...] | None = None,
) -> Waiting[Event]:
    """A client gives `changed_pins` once it has taken any step of its own."""
    stops_for_requester = workspace.caller.origin is not None and changed_pins is None
    if changed_pins:
        workspace = workspace.derive(rules=workspace.rules._replace(reported=changed_pins))
    how = _Wait(timeout, poll_every, claim, provider, deliver, abandoned, stops_for_requester)
    with ExitStack() as guard, heartbeat_around(workspace, waits=True):
        event = yield from _wait_in(*workspace.stores.locate(ref, scope), how)
        guard.enter_context(_guarding_secret(workspace, event))
        note_ending(workspace, event)
        return event


def _wait_in(handle: StoreHandle, event_id: str, how: _Wait) -> Waiting[Event]:
    with handle.open() as lifecycle:
        try:
            waiter = _Waiter(handle, lifecycle, event_id, how)
            event = yield from waiter.wait_wherever()
            if waiter.needs_requester_step(event):
                raise NoAnswerError(
                    "Its requester must act first.", code=REQUESTER_STEP, event=event
                )
            with _guarding_secret(handle.workspace, event):
                was_written_to = waiter.hand_over_messages(event)
        except (NotFoundError, FileNotFoundError):
            if not handle.has_files:
                raise
            logged = handle.workspace.audit.was_open(event_id)
            raise NotFoundError(
                f"HITL event '{event_id}' was deleted from {handle.root} during the wait. "
                "Do not proceed." + (f" Its history: ace-hitl log {event_id}" if logged else ""),
                code="removed",
            ) from None
    if not waits.has_ended(event):
        ending = asked_back if was_written_to and event.open else timed_out
        raise ending(event, "consume" if how.claim == "take" else "wait", how.timeout)
    return require_success(event)


def _guarding_secret(workspace: Workspace, event: Event) -> AbstractContextManager[None]:
    """For what is still done between a consume and its caller."""
    if not event.has_secret_in_it:
        return nullcontext()
    from ace_hitl.effects.requester_steps import returned_on_error

    return returned_on_error(workspace, event)


def _ends_at_once(reading: Reading) -> bool:
    """Then nobody need see the waiter."""
    return reading.record.phase != "created" and not reading.record.effect


def _until_deadline(event: Event | None) -> float:
    """A watch's clock stops while the machine sleeps, and a deadline's does not."""
    if event and event.effect and event.effect.state == "running":
        return _DEADLINE_CHECK_S  # A runner elsewhere is given up with no step.
    if not (event and event.open and event.expires_at):
        return math.inf
    return min((event.expires_at - datetime.now(UTC)).total_seconds(), _DEADLINE_CHECK_S)


class _Waiter:
    def __init__(self, handle: StoreHandle, lifecycle: Lifecycle, event_id: str, how: _Wait):
        self._handle, self._lifecycle, self._id, self._how = handle, lifecycle, event_id, how
        self._first_call = handle.workspace.call()
        self._deadline = handle.workspace.deadline(how.timeout)
        self._problem: str | None = None
        self._launches = self._setbacks = 0
        self._listening: Stored | None = None
        self._stops_for_requester = self._may_run = False
        self._may_lock = True

    @property
    def _call(self) -> Call:
        """Its worktree may be moved meanwhile."""
        return self._first_call._replace(worktree=self._handle.workspace.place)

    def needs_requester_step(self, event: Event) -> bool:
        return self._stops_for_requester and waits.needs_requester_step(event, self._how.claim)

    def _is_over(self, event: Event) -> bool:
        return waits.has_ended(event) or self.needs_requester_step(event)

    def _left(self) -> float:
        return min(self._deadline - time.monotonic(), threading.TIMEOUT_MAX)

    def wait_wherever(self) -> Waiting[Event]:
        """Git may remove or move the store in the middle of a step, which is then taken again."""
        location = self._handle.location
        while True:
            own = location.own
            try:
                return (yield from self.wait())
            except (StorageError, NotFoundError, FileNotFoundError):
                location.await_quiet()
                self._setbacks += 1
                has_left = self._handle.has_files and location.root != own
                if not has_left or self._setbacks > _MOST_SETBACKS:
                    raise

    def wait(self) -> Waiting[Event]:
        lifecycle, call, claim = self._lifecycle, self._call, self._how.claim
        self._require_wanted()
        with ExitStack() as presence:
            try:
                with self._one_step():
                    event = self._arrive(presence)
                    if self._is_over(event):
                        return event
                    watch = presence.enter_context(self._watch())
            except NoAccessError:
                # What only reads checks no proof, and an agent can close its own store.
                if claim != "read" or call.face in UNCONFINED_FACES:
                    raise
                self._listening, self._may_lock = None, False
                with self._watch() as watch:
                    yield from self._rest(watch, may_run=False)
                return waits.end_unrecorded(lifecycle, call, self._id)
            # Nothing can have happened between that look and the watch, if they were one step.
            seen = event if lifecycle.store.is_atomic else None
            while (yield from self._rest(watch, self._may_run, seen)):
                seen = None
                # Before we get the lock, an editor may undo what we saw, or break the file.
                with suppress(BrokenFileError), self._one_step():
                    event = self._end(give_up=None)
                    if self._is_over(event):
                        presence.close()
                        return event
        # Absent first: an answerer who still saw us, and so sent no nudge, is seen by this look.
        return self._end(give_up="interrupted" if self._left() > 0 else "timed_out")

    def _end(self, give_up: Literal["interrupted", "timed_out"] | None) -> Event:
        step = (self._lifecycle, self._call, self._id, self._how.claim)
        return waits.end(*step, give_up=give_up, stops_for_requester=self._stops_for_requester)

    def _one_step(self) -> AbstractContextManager[None]:
        """Where each step is a transaction, fewer steps wake the asker sooner."""
        store = self._lifecycle.store
        return store.lock(self._id) if store.is_atomic else nullcontext()

    def _arrive(self, presence: ExitStack) -> Event:
        lifecycle, call, claim = self._lifecycle, self._call, self._how.claim
        reading = lifecycle.read(self._id)
        if claim == "take":
            waits.require_requester(call, reading.stored, view(reading))
        is_requester = waits.is_requester(call, reading.stored)
        self._stops_for_requester = self._how.stops_for_requester and is_requester
        self._may_run = is_requester and not self._handle.workspace.caller.is_served
        if self._how.on_messages and waits.is_asker(call, reading.stored):
            self._listening = reading.stored
        if not (lifecycle.store.is_atomic and _ends_at_once(reading)):
            presence.enter_context(lifecycle.store.present_as(self._id, "waiter"))
        step = (lifecycle, call, self._id, self._lease(), claim)
        return waits.begin(*step, stops_for_requester=self._stops_for_requester)

    def _require_wanted(self) -> None:
        if self._how.abandoned and self._how.abandoned():
            raise NoAnswerError(f"The wait for HITL event '{self._id}' was given up.")

    def _unread(self, event: Event | None) -> "list[Post]":
        if not (self._listening and event and event.message_count and not event.thread):
            return []
        from ace_hitl.lifecycle.posting import unread_by_asker

        return unread_by_asker(self._lifecycle, self._call, self._listening)

    def hand_over_messages(self, event: Event) -> bool:
        """They count as read only afterwards, so a waiter that is killed gets them again."""
        if not (self._how.on_messages and self._listening and (posts := self._unread(event))):
            return False
        from ace_hitl.lifecycle.posting import asker_cursor
        from ace_hitl.model.mail import Cursor
        from ace_hitl.model.threads import message_in

        self._how.on_messages(event, [message_in(event.id, post) for post in posts])
        cursor = asker_cursor(self._call, self._listening)
        self._handle.mark_read(Cursor(self._id, cursor, posts[-1].number))
        return True

    def _watch(self) -> AbstractContextManager[Watch]:
        return self._lifecycle.store.watch(self._id, self._how.poll_every)

    def _rest(self, watch: Watch, may_run: bool, seen: Event | None = None) -> Waiting[bool]:
        """True if the event may have ended in time."""
        while True:
            event, seen = seen or self._look(), None
            self._require_wanted()
            if event and self._is_over(event):
                return True
            if self._left() <= 0 or (event and event.open and self._unread(event)):
                return False
            if may_run and event and event.effect and event.effect.state == "due":
                self._run_effect()
            else:
                patience = _ABANDON_CHECK_S if self._how.abandoned else math.inf
                yield Sleep(watch, min(self._left(), _until_deadline(event), patience))
                if self._lifecycle.store.is_atomic and self._left() > 0:
                    self._require_wanted()
                    return True  # Only news wakes it, so a look first would be lost time.
                if self._may_lock and self._is_answered():
                    self._require_wanted()
                    return True

    def _is_answered(self) -> bool:
        """By its record alone, so that we have the lock before its answerer takes that back."""
        with suppress(BrokenFileError):
            record = self._lifecycle.store.record(self._id)
            return bool(record and record.answer and not record.effect)
        return False

    def _look(self) -> Event | None:
        """A file that someone breaks while editing is reported, and the wait goes on."""
        try:
            event = self._lifecycle.peek(self._id)
            if (event.open and event.sensitive) or not (event.open or waits.has_ended(event)):
                # Records a hand edit, or takes a secret out of the file.
                event = self._lifecycle.get(self._call, self._id)
            problem = event.problem
        except BrokenFileError as error:
            event, problem = None, str(error)
        if problem and problem != self._problem:
            self._lifecycle.warn(f"Still waiting for {self._id}. {problem}")
        self._problem = problem
        return event

    def _run_effect(self) -> None:
        from ace_hitl.effects.launch import launch

        # Only a look under the lock is sure not to have just missed the answerer's runner.
        with suppress(BrokenFileError):
            with self._lifecycle.changing(self._call, self._id) as change:
                effect = change.event.effect
            if effect and effect.state == "due":
                require_own_wait(self._call.face, change.event)
                self._launches += 1
                if self._launches > MOST_LAUNCHES:
                    raise HitlError(
                        f"The runner for HITL event '{self._id}' keeps being killed, perhaps for "
                        "lack of memory. Its effect has not started. Wait again to retry."
                    )
                launch(self._handle, self._handle.workspace.call(), self._id, self._left())

    def _lease(self) -> dict[str, object]:
        now, how = datetime.now(UTC), self._how
        lease = {
            "waiter_last_seen_at": iso(now),
            "waiter_poll_every_sec": math.ceil(how.poll_every),
            "waiter_session_id": clean_text(self._first_call.session or "", "session id"),
            "waiter_provider": clean_text(how.provider or "", "provider"),
            "waiter_pid": os.getpid(),
        }
        ends = iso(now + timedelta(seconds=how.timeout)) if how.timeout < 1e9 else None
        return {key: value for key, value in lease.items() if value} | {"waiter_timeout_at": ends}
