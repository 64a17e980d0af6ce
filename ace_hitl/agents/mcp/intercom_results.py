"""agent-intercom's results, with two additions: `pending`, and `timeout` for a prompt.

Neither has a field that an agent written for agent-intercom would take for an approval.
"""

from typing import Any

from ace_hitl.agents.asking import UNSETTLED, QuestionState
from ace_hitl.agents.mcp.results import non_empty
from ace_hitl.agents.wording import text_of
from ace_hitl.model.answers import note_in
from ace_hitl.model.errors import HitlError
from ace_hitl.model.plain import to_plain
from ace_hitl.model.sessions import Recovery
from ace_hitl.model.times import iso
from ace_hitl.model.values import Event

Result = dict[str, Any]
_ERROR_CODES = {
    "not_found": "request_not_found",
    "no_answer": "not_approved",
    "declined": "not_approved",
    "cancelled": "not_approved",
    "changed": "patch_conflict",
    "already_given": "already_consumed",
}


def failure(error: HitlError) -> Result:
    code = _ERROR_CODES.get(error.code, error.code)
    return {"status": "error", "error_code": code, "error_message": str(error)}


def _undecided(state: QuestionState) -> Result | None:
    status, event, remarks = state.status, state.event, state.remarks
    if status in ("changed", "already_given"):
        return failure(HitlError(str(event.problem), code=status))
    if status == "expired":
        return {"status": "timeout", "request_id": event.id}
    if status not in UNSETTLED:
        return None
    advice = "No answer yet. Do not proceed. Call this tool again with the same arguments."
    if remarks:
        advice = f"The operator wrote to you: reply with broadcast. {advice}"
    said = non_empty({"operator_messages": [*remarks]})
    return {"status": "pending", "request_id": event.id, **said, "next": advice}


def _reason(event: Event) -> str:
    return f"cancelled: {event.cancel_reason}" if event.state == "cancelled" else note_in(event)


def clearance(state: QuestionState) -> Result:
    """`check_diff` uses an approval up, so being told of it twice does no harm."""
    status, event, _ = state
    if status in ("approved", "already_given"):
        return {"status": "approved", "request_id": event.id, **non_empty({"note": note_in(event)})}
    refusal = {"status": "rejected", "request_id": event.id, "reason": _reason(event) or "rejected"}
    return _undecided(state) or refusal


def decision(state: QuestionState) -> Result:
    status, event, _ = state
    if undecided := _undecided(state):
        return {"decision": "stop", **undecided} if status == "expired" else undecided
    if status != "answered":
        return {"decision": "stop", **non_empty({"reason": _reason(event)})}
    if note_in(event) or event.choice == "refine":
        return {"decision": event.choice, "instruction": note_in(event)}
    return {"decision": event.choice}


def resumption(state: QuestionState) -> Result:
    status, event, _ = state
    if undecided := _undecided(state):
        return undecided
    if status == "answered":
        return {"status": "resumed", **non_empty({"instruction": note_in(event)})}
    return {"status": "resumed", "instruction": "stop", **non_empty({"reason": _reason(event)})}


def command_approval(state: QuestionState) -> Result:
    status, event, _ = state
    if status == "approved":
        note = non_empty({"note": note_in(event)})
        return {"auto_approved": True, "matched_rule": "operator:approved", **note}
    why = _undecided(state) or non_empty({"reason": _reason(event)})
    return {"auto_approved": False, "matched_rule": None, **why}


def recovered(found: Recovery) -> Result:
    """Steering that was taken along with a task is listed among the tasks."""
    checkpoint = found.checkpoint and {
        "checkpoint_id": found.checkpoint.id,
        "label": found.checkpoint.label,
        "created_at": iso(found.checkpoint.created_at),
    }
    state = {
        "pending_requests": [_request(event) for event in (*found.questions, *found.answers)],
        "last_checkpoint": checkpoint,
        "progress_snapshot": to_plain(found.session.progress),
    }
    tasks = [
        {
            "task_id": m.id,
            "message": text_of(m),
            "source": m.sender,
            "created_at": iso(m.created_at),
        }
        for m in (*found.tasks, *found.messages)
    ]
    if not any(state.values()):
        return {"status": "clean", "pending_tasks": tasks}
    return {"status": "recovered", "session_id": found.session.id, **state, "pending_tasks": tasks}


def _request(event: Event) -> Result:
    return {
        "request_id": event.id,
        "type": "approval" if event.action else "prompt",
        "title": event.title,
        "created_at": iso(event.created_at),
    }
