"""The Ruby tool's JSON for requests. Times are Unix seconds, and `id` is the request's."""

from ace_hitl.model.choices import is_confirm
from ace_hitl.model.values import Effect, Event, Request


def _request(event: Event) -> Request:
    return event.request or Request(provider="")


def names(event: Event) -> dict[str, object]:
    """An event from `create` has no request id, so its own id serves."""
    request = _request(event)
    return {
        "id": event.request_id or event.id,
        "work": request.work,
        "attempt": request.attempt,
        "ace_hitl_id": event.id,
    }


def public(event: Event) -> dict[str, object]:
    """Never holds an answer."""
    request = _request(event)
    fields = names(event) | {
        "project": request.project,
        "harness": request.harness,
        "kind": _kind(event),
        "state": event.state,
        "created_at": int(event.created_at.timestamp()),
        "updated_at": int(event.updated_at.timestamp()),
        "title": event.title,
        "worktree": event.worktree,
    }
    if event.effect and (state := _callback_state(event.effect)):
        fields["effect_state"] = state
    if event.state == "cancelled":
        fields |= {"cancelled_by": event.cancelled_by, "reason": event.cancel_reason}
    return fields


def _kind(event: Event) -> str:
    if event.choices:
        return "confirm" if is_confirm(event.choices) else "choice"
    return "otp" if event.secret else "text"


def _callback_state(effect: Effect) -> str | None:
    if effect.unfinished:
        return "callback-pending-with-answer"
    if effect.escalated:
        return "callback-escalated"
    return "callback-ok" if effect.state == "succeeded" else None


def pending(event: Event) -> dict[str, object]:
    fields = public(event) | {
        "sensitive": event.sensitive,
        "plan": _request(event).plan,
        "question": "\n".join(event.questions) or event.title,
        "options": [choice.id for choice in event.choices],
        "requester": event.requester,
        "has_effect": event.effect is not None,
        "context": event.context,
        "digest": event.digest,
        "waiting": event.waiting,
        "choices": event.choices,
        "multiple": event.multiple,
        "inputs": event.inputs,
        "attachments": event.attachments,
        "priority": event.priority,
        "thread_id": event.thread_id,
        "action": event.action,
        "changes": event.changes,
        "left_to_asker": event.left_to_asker,
        "message_count": event.message_count,
        "expires_at": event.expires_at and int(event.expires_at.timestamp()),
    }
    return fields | effect(event)


def effect(event: Event) -> dict[str, object]:
    return {"effect": event.effect} if event.effect else {}
