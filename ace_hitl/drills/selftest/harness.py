"""What the scenarios share: asking a question, judging its answer, and cleaning up."""

import os
import secrets
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple, TypeVar

from ace_hitl.drills.context import Terminal
from ace_hitl.drills.interrupts import Interrupts
from ace_hitl.drills.progress import Line
from ace_hitl.drills.selftest.faces import Face
from ace_hitl.model.errors import (
    ConflictError,
    DeclinedError,
    EscalatedError,
    EventCancelledError,
    HitlError,
    NoAnswerError,
    NotFoundError,
)
from ace_hitl.model.folders import ARCHIVE
from ace_hitl.model.times import spell_duration
from ace_hitl.model.values import DEFAULT_EFFECT_TIMEOUT_S, Event
from ace_hitl.server.selftest import SelfTestHitl

_LOOK_EVERY_S = 0.1
_LAST_EFFECT_S = 5
_T = TypeVar("_T")


class UnmetError(Exception):
    """A scenario did not pass. With `closes_face`, the rest of its face is not tried."""

    status = "fail"
    closes_face = False


class SilenceError(UnmetError):
    pass


class SkipError(UnmetError):
    status = "skip"


class WithdrawnError(SkipError):
    """The operator cancelled the question."""


class InterruptError(SkipError):
    pass


class Options(NamedTuple):
    faces: tuple[str, ...]
    agent: str | None
    timeout: float
    ready_timeout: float


def new_code() -> str:
    return str(100_000 + secrets.randbelow(900_000))


def as_stored(instruction: str) -> str:
    """`{id}` in an instruction stands for its event's id, which the event cannot hold."""
    legend = "\n\nIn place of ID, put this question's id." * ("{id}" in instruction)
    return instruction.replace("{id}", "ID") + legend


class Harness:
    """`asker`, `title` and `event_id` are those of the scenario under way."""

    def __init__(
        self, hitl: SelfTestHitl, options: Options, terminal: Terminal, interrupts: Interrupts
    ):
        self.hitl, self.options = hitl, options
        self.terminal, self.interrupts = terminal, interrupts
        self.name = f"selftest-{secrets.token_hex(3)}"
        self.folder = f"{hitl.worktree}/ace-hitl-{self.name}"
        self.asker, self.title = hitl, ""
        self.event_id: str | None = None
        self.sessions: list[str] = []
        self._events: list[str] = []

    def ask(self, instruction: str, **terms: object) -> Event:
        terms = {"expires": self.options.timeout, "provider": "local", "tags": "selftest"} | terms
        question = as_stored(instruction)
        return self.track(self.asker.ask(question, title=self.title, **terms))  # type: ignore[arg-type]

    def track(self, event: Event) -> Event:
        self._events.append(event.id)
        self.event_id = event.id
        return event

    def ask_and_wait(self, instruction: str, **terms: object) -> Event:
        """Ask, say what to do, and wait for the answer."""
        return self.answered(self.instruct(self.ask(instruction, **terms), instruction))

    def instruct(self, event: Event, instruction: str) -> Event:
        said = f"{self.title} ({event.id})\n{instruction.replace('{id}', event.id)}"
        self.terminal.write(Line("waiting", said, event.id))
        return event

    def answered(self, event: Event) -> Event:
        """With any answer of a person's, once its effect has ended."""
        left = (event.expires_at - event.created_at).total_seconds() if event.expires_at else 0
        try:
            event = self.hitl.wait(
                event.id,
                timeout=left + DEFAULT_EFFECT_TIMEOUT_S,
                abandoned=lambda: bool(self.interrupts.first),
            )
        except (DeclinedError, EscalatedError, EventCancelledError, NoAnswerError) as ending:
            self.require_uninterrupted()
            event = ending.event or self.hitl.show(event.id)
        if event.cancelled_at and not event.expired:
            reason = f": {event.cancel_reason}" if event.cancel_reason else "."
            raise WithdrawnError(f"{event.cancelled_by} cancelled it{reason}")
        if not event.answered_at:
            raise SilenceError("No answer came in time.")
        if event.self_answered:
            raise UnmetError("The agent session that runs the test answered, and not a person.")
        return event

    def until(self, look: Callable[[], _T | None], awaited: str) -> _T:
        deadline = time.monotonic() + self.options.timeout
        while not (found := look()):
            self.require_uninterrupted()
            if time.monotonic() > deadline:
                limit = spell_duration(self.options.timeout)
                raise SilenceError(f"{awaited} did not come within {limit}.")
            time.sleep(_LOOK_EVERY_S)
        return found

    def require_uninterrupted(self) -> None:
        if self.interrupts.first:
            raise InterruptError(f"Interrupted ({self.interrupts.first}).")

    def withdraw(self, event_id: str, reason: str) -> None:
        with suppress(ConflictError):
            self.hitl.cancel(event_id, reason=reason)

    def clean_up(self) -> list[str]:
        """Returns the errors that it met. It goes on after each."""
        steps: list[Callable[[], object]] = []
        steps += [partial(self.hitl.sessions.clear, session) for session in self.sessions]
        steps += [partial(self._archive, event_id) for event_id in self._events]
        steps += [partial(shutil.rmtree, self.folder)] * os.path.isdir(self.folder)
        faults = []
        for step in steps:
            try:
                with suppress(NotFoundError):
                    step()
            except (HitlError, OSError) as fault:
                faults.append(str(fault))
        return faults

    def _archive(self, event_id: str) -> None:
        self.withdraw(event_id, "The self-test has ended.")
        if (effect := self.hitl.show(event_id).effect) and effect.unfinished:
            with suppress(HitlError):  # It needs the folder, which goes next.
                self.hitl.wait(event_id, timeout=_LAST_EFFECT_S)
        event = self.hitl.show(event_id)
        if event.effect and event.effect.needs_person:
            self.hitl.acknowledge(event_id)
        if event.folder != ARCHIVE:
            self.hitl.update(event_id, move_to=ARCHIVE)


def require(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise UnmetError(f"{what} was {found!r}, not {wanted!r}.")


def require_face(face: Face, via: str | None) -> None:
    if via not in face.vias:
        raise UnmetError(f"It came by {via}, and was asked for {face.place}.")


def answerer(event: Event) -> str:
    return f"By {event.answered_by} via {event.answered_via}."
