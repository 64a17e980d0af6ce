"""The lifecycle in one table. Whatever it does not list is a conflict."""

from typing import Literal

from ace_hitl.model.errors import ConflictError, NoAnswerError
from ace_hitl.model.times import iso
from ace_hitl.model.values import Event, Phase

Verb = Literal["answer", "amend", "cancel", "consume"]

ALLOWED: dict[Phase, tuple[Verb, ...]] = {
    "created": ("answer", "amend", "cancel"),
    "answer-delivered": ("amend", "consume"),
    "consumed": (),
    "cancelled": (),
}


def require(event: Event, action: Verb, refused_text: str | None = None) -> None:
    """Raise, saying who was first, unless the table allows `action` on `event`."""
    if action in ALLOWED[event.state]:
        return
    if event.open:
        raise NoAnswerError(f"HITL event '{event.id}' has no answer yet.", event=event)
    if event.state == "cancelled":
        code, fact = "already_cancelled", cancellation_of(event)
    elif event.state == "consumed" and action in ("consume", "amend"):
        code, fact = "already_consumed", f"HITL event '{event.id}' was already consumed."
    else:
        when = f" at {iso(event.answered_at)}" if event.answered_at else ""
        who = f" by {event.answered_by} ({event.answered_via})" if event.answered_by else ""
        code, fact = "already_answered", f"HITL event '{event.id}' was already answered{who}{when}."
    message = f"{fact} Read it: ace-hitl show {event.id}"
    if way := _way_to_amend(event):
        message += f"\n{way}"
    if refused_text is not None:
        message += f"\nYour answer was refused: {refused_text}"
    raise ConflictError(message, code=code, event=event)


def _way_to_amend(event: Event) -> str | None:
    if event.can_take_back:
        return f"Nobody has used that approval yet. {how_to_take_back(event)}"
    if not event.can_amend or (event.lapsed and event.expires_at):
        return None
    if event.lapsed:
        return "That approval has lapsed unused. --amend can give it anew."
    fact = "Its effect has not run" if event.effect else "Nobody has used it yet"
    command = f"ace-hitl update {event.id} --answer TEXT --amend"
    return f"{fact}, so --amend can replace that answer: {command}"


def how_to_take_back(event: Event) -> str:
    return f"To take it back: ace-hitl update {event.id} --choice reject --amend"


def cancellation_of(event: Event) -> str:
    if event.is_report:
        return f"HITL event '{event.id}' is a report, which awaits no answer."
    who = f" by {event.cancelled_by}" if event.cancelled_by else ""
    what = "Thread" if event.thread else "HITL event"
    return f"{what} '{event.id}' was cancelled{who} (reason: {event.cancel_reason})."
