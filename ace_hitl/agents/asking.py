"""Waits for, or withdraws, a question that was asked on an agent's behalf. Hooks, ACP and MCP
only translate its state for their host."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from ace_hitl.api.hitl import Hitl
from ace_hitl.model.errors import (
    ConflictError,
    DeclinedError,
    EscalatedError,
    EventCancelledError,
    HitlError,
    NoAnswerError,
)
from ace_hitl.model.threads import ThreadMessage
from ace_hitl.model.values import Event

Status = Literal[
    "pending",
    "asked_back",
    "approved",
    "answered",
    "declined",
    "cancelled",
    "expired",
    "changed",
    "effect_failed",
    "already_given",
]
UNSETTLED = ("pending", "asked_back")
UNUSABLE = ("changed", "already_given")
"""There is an answer, and the event's `problem` says why it cannot be used."""
_STATUS_OF_CONFLICT: dict[str, Status] = {
    "changed": "changed",
    "lapsed": "changed",
    "already_collected": "already_given",
    "masked": "already_given",
}
NOT_AWAITED = "the agent no longer waits for it"


class QuestionState(NamedTuple):
    """`messages` is what a person has written to the asker."""

    status: Status
    event: Event
    messages: tuple[ThreadMessage, ...] = ()

    @property
    def allows_action(self) -> bool:
        """Only the approval of an action needs a proof, so no other counts."""
        return self.status == "approved" and self.event.action is not None

    @property
    def remarks(self) -> tuple[str, ...]:
        return tuple("\n".join(filter(None, (each.summary, each.body))) for each in self.messages)


def state_of(event: Event, messages: Sequence[ThreadMessage] = ()) -> QuestionState:
    return QuestionState(_status(event, bool(messages)), event, tuple(messages))


def _status(event: Event, has_remarks: bool) -> Status:
    if event.open or (event.effect and event.effect.unfinished):
        return "asked_back" if event.open and has_remarks else "pending"
    if event.state == "cancelled":
        return "expired" if event.expired else "cancelled"
    if event.effect and event.effect.escalated:
        return "effect_failed"
    if event.secret_expired:
        return "expired"
    if event.declined:
        return "declined"
    if event.lapsed:
        return "changed"
    return "approved" if event.outcome == "approved" else "answered"


def wait(
    hitl: Hitl,
    event_id: str,
    abandoned: Callable[[], bool],
    timeout: float | None = None,
    first: bool = False,
    on_asked_back: Callable[[QuestionState], None] = lambda _: None,
) -> QuestionState:
    """Raises `NoAnswerError` if it was abandoned, or the server cannot be reached."""
    received: list[ThreadMessage] = []

    def on_messages(event: Event, messages: list[ThreadMessage]) -> None:
        received.extend(messages)
        on_asked_back(state_of(event, messages))

    try:
        event = hitl.wait(
            event_id, timeout=timeout, first=first, on_messages=on_messages, abandoned=abandoned
        )
    except (NoAnswerError, DeclinedError, EventCancelledError, EscalatedError) as ending:
        if not ending.event or ending.code == "unreachable":
            raise
        state = state_of(ending.event, received)
        # A yes counts only when the wait returns it, as only then was it checked and collected.
        is_yes = state.status in ("approved", "answered")
        return state._replace(status="pending") if is_yes else state
    except ConflictError as error:
        if not error.event or error.code not in _STATUS_OF_CONFLICT:
            raise
        return QuestionState(
            _STATUS_OF_CONFLICT[error.code], error.event._replace(problem=str(error))
        )
    return state_of(event, received)


def withdraw(
    hitl: Hitl,
    event_id: str,
    reason: str = NOT_AWAITED,
    cancel: Callable[..., object] | None = None,
) -> None:
    """Unless it has ended. A failure is ignored, as the asker has already moved on."""
    with suppress(HitlError):
        if hitl.show(event_id).open:
            (cancel or hitl.cancel)(event_id, reason=reason)
