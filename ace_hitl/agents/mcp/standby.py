"""A question that an instruction or a resume, sent to the session, also ends."""

import time
from contextlib import suppress

from ace_hitl.agents.mcp.calls import Call
from ace_hitl.agents.mcp.intercom_results import Result, resumption
from ace_hitl.agents.mcp.questions import (
    SERVER_POLL_S,
    SHORTEST_WAIT_S,
    WaitInterruptedError,
    forget,
    outcome,
)
from ace_hitl.agents.mcp.results import present
from ace_hitl.model.errors import ConflictError, HitlError, NoAnswerError
from ace_hitl.model.sessions import Delivery


class _Watcher:
    def __init__(self, call: Call):
        self._hitl, self._mark, self._was_paused = call.hitl, "", False
        self._is_steered, self._next_look = False, 0.0

    def is_steered(self) -> bool:
        """Once true, always: a wait on a server asks again after it has cut its line."""
        if not self._is_steered and time.monotonic() >= self._next_look:
            with suppress(HitlError), self._hitl.retrying_for(0):  # The wait reports any fault.
                self._is_steered = self._look()
            if self._hitl.server_url:
                self._next_look = time.monotonic() + SERVER_POLL_S
        return self._is_steered

    def _look(self) -> bool:
        if self._mark == (mark := self._hitl.change_mark()):
            return False
        try:
            # Only a wait tells of a resume that came before this call.
            waiting = self._hitl.sessions.inbox(peek=True, wait=True, timeout=SHORTEST_WAIT_S)
            is_steered = not waiting.messages or bool(_instructions(waiting))
        except NoAnswerError:
            waiting, is_steered = self._hitl.sessions.inbox(peek=True), False
        self._mark = mark
        was_paused, self._was_paused = self._was_paused, waiting.paused
        return not waiting.paused and (was_paused or is_steered)


def stand_by(call: Call, event_id: str) -> Result:
    with suppress(WaitInterruptedError):
        return outcome(call, event_id, resumption, interrupted=_Watcher(call).is_steered)
    try:
        call.hitl.cancel(event_id, reason="the session was resumed")
    except ConflictError:
        return outcome(call, event_id, resumption)  # An answer was first, and may say stop.
    forget(call, event_id)
    return _resumed(call.hitl.sessions.inbox(deliver=lambda got: _hand_over(call, got)))


def _hand_over(call: Call, delivery: Delivery) -> None:
    call.hand_over(_resumed(delivery))


def _resumed(delivery: Delivery) -> Result:
    return {"status": "resumed", **present({"instruction": _instructions(delivery)})}


def _instructions(delivery: Delivery) -> str:
    """A nudge comes from a timer, and so must not resume anything."""
    return "\n\n".join(message.text for message in delivery.messages if message.kind != "nudge")
