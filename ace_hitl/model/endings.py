"""How a wait ends. One that does not let the asker go on is an error, so none is missed."""

import math

from ace_hitl.model.choices import declines
from ace_hitl.model.errors import DeclinedError, EscalatedError, EventCancelledError, NoAnswerError
from ace_hitl.model.phrases import is_refusal
from ace_hitl.model.record import UNCONFINED_FACES
from ace_hitl.model.times import spell_duration
from ace_hitl.model.transitions import cancellation_of
from ace_hitl.model.values import Effect, Event

_ENDINGS = {
    "approved": "Approved",
    "rejected": "Rejected",
    "retry": "Told to retry",
    "skip": "Skipped",
    "fail": "Marked as failed",
    "abort": "Aborted",
}

REQUESTER_STEP = "errand"
"""The code of a wait that a server hands back, as its client has a step to take first."""
MOST_LAUNCHES = 3
"""Of the runner of one effect, by one wait."""


def require_own_wait(face: str, event: Event) -> None:
    """Its agent could have made the effect due, so it may run only where the agent does."""
    if face in UNCONFINED_FACES:
        raise NoAnswerError(
            f"The effect of HITL event '{event.id}' is due. To run it: ace-hitl wait {event.id}",
            event=event,
        )


def spell_ending(event: Event) -> str:
    if event.outcome == "rejected" and not (event.choices or is_refusal(event.answer or "")):
        return "Not approved"
    return _ENDINGS.get(event.outcome or "", "Answered")


def is_mere_answer(event: Event) -> bool:
    """Whether a caller that takes any answer may have this one, though it approves nothing."""
    is_picked = event.selected and not any(map(declines, event.selected))
    is_rejected = (event.choices and not is_picked) or event.sensitive
    return not (is_rejected or event.effect or event.thread)


def require_success(event: Event) -> Event:
    if event.state == "cancelled":
        raise EventCancelledError(f"{cancellation_of(event)} Do not proceed.", event=event)
    if event.effect and event.effect.escalated:
        raise EscalatedError(
            f"The effect of HITL event '{event.id}' is escalated: {receipt(event.effect)}. "
            "It will not run again. A person should look: ace-hitl duty",
            event=event,
        )
    if event.declined:
        how = "" if event.outcome == "rejected" else f" (outcome: {event.outcome})"
        raise DeclinedError(
            f"HITL event '{event.id}' was declined{how}. Do not proceed.", event=event
        )
    return event


def timed_out(event: Event, command: str, timeout: float) -> NoAnswerError:
    if event.open or not event.effect:
        situation = "There is no answer yet."
    elif event.effect.state == "due":
        situation = f"It is answered, but its effect waits for the requester, in {event.worktree}."
    else:
        situation = "It is answered, but its effect has not ended yet."
    return NoAnswerError(
        f"Timed out waiting for HITL event '{event.id}'. {situation} Do not proceed.\n"
        f"To go on waiting: {_again(event, command, timeout)}",
        event=event,
    )


def asked_back(event: Event, command: str, timeout: float) -> NoAnswerError:
    return NoAnswerError(
        f"HITL event '{event.id}' has a message for you, and no answer yet. Do not proceed.\n"
        f"To reply: ace-hitl thread reply {event.id} --from asker --body TEXT\n"
        f"To go on waiting: {_again(event, command, timeout)}",
        code="message",
        event=event,
    )


def _again(event: Event, command: str, timeout: float) -> str:
    limit = f" --timeout {spell_duration(timeout)}" if math.isfinite(timeout) else ""
    return f"ace-hitl {command} {event.id}{limit}"


def receipt(effect: Effect) -> str:
    state = effect.state.replace("_", " ")
    if effect.detail:
        return f"{state} ({effect.detail})"
    if not effect.exit_status:
        return state
    how = "exit status" if effect.exit_status > 0 else "signal"
    return f"{state} ({how} {abs(effect.exit_status)})"
