"""The default tools' results. Some hosts show a model only these fields, so advice is in `next`."""

from typing import Any, NotRequired, cast

from typing_extensions import TypedDict  # Pydantic needs this one before Python 3.12.

from ace_hitl.agents.asking import QuestionState, Status
from ace_hitl.model.receipts import effect_result
from ace_hitl.model.values import Event
from ace_hitl.model.verdicts import POLICY


class Outcome(TypedDict):
    status: Status
    id: NotRequired[str]
    question: NotRequired[str]
    answer: NotRequired[str]
    note: NotRequired[str]
    choices: NotRequired[list[str]]
    values: NotRequired[dict[str, Any]]
    by: NotRequired[str]
    rule: NotRequired[str]
    reason: NotRequired[str]
    effect: NotRequired[str]
    messages: NotRequired[list[str]]
    next: str
    notice: NotRequired[str]


class Instruction(TypedDict):
    id: str
    kind: str
    sender: str
    text: str


class Heard(TypedDict):
    session: str
    paused: bool
    messages: list[Instruction]
    questions: list[Outcome]
    next: str


class Reported(TypedDict):
    id: str
    announced: bool
    notice: NotRequired[str]


class Written(TypedDict):
    path: str
    change: str
    bytes: int


class Applied(TypedDict):
    status: str
    id: str
    files: list[Written]


_NEXT: dict[Status, str] = {
    "pending": 'No answer yet. Do not proceed. Call wait with id "{id}", as often as it takes.',
    "asked_back": (
        "No answer yet: the person wrote to you first. Do not proceed. "
        'Call wait with id "{id}" and your reply.'
    ),
    "approved": "Go ahead, once, and heed any note.",
    "answered": "Do as the answer says. Read it whole: it may set a condition.",
    "declined": "Do not proceed, and do not try another way to the same end.",
    "cancelled": "It was withdrawn unanswered. Do not proceed.",
    "expired": "Nobody answered in time. Do not proceed.",
    "changed": "The answer no longer counts, for the reason given. Do not proceed.",
    "effect_failed": "Its command did not succeed, and will not run again. Do not proceed.",
    "already_given": (
        "This answer was handed over before, and is no second approval: it may be acted on only "
        "once in all. To do the thing again, ask again."
    ),
}


def outcome_of(state: QuestionState) -> Outcome:
    status, event, remarks = state.status, state.event, state.remarks
    details: dict[str, Any] = {
        "answer": event.answer if status not in ("pending", "changed") else None,
        "note": event.note if status != "changed" else None,
        "choices": [*event.selected] if status != "changed" else None,
        "values": dict(event.values) if status != "changed" else None,
        "by": POLICY if event.answered_via == POLICY else event.answered_by,
        "reason": event.problem if status == "changed" else event.cancel_reason,
        "effect": "\n".join(effect_result(event)),
        "messages": [*remarks],
    }
    result = {
        "status": status,
        "id": event.id,
        **non_empty(details),
        "next": _advice(status, event),
    }
    return cast(Outcome, result)


def non_empty(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}


def _advice(status: Status, event: Event) -> str:
    if status == "expired" and event.secret_expired:
        return "Its secret expired before it was taken. Do not proceed: ask again."
    if status == "approved" and event.is_proposal:
        return f'Nothing is written yet. Call apply with id "{event.id}".'
    if status == "already_given" and event.is_proposal:
        return f'It was approved before. Unless you have done so, call apply with id "{event.id}".'
    if status == "approved" and event.action and event.action.command:
        return "Run exactly that command line, once, and heed any note."
    if status == "pending" and event.effect and event.effect.state == "due":
        return f"Its command is due, and no tool runs that. In your shell: ace-hitl wait {event.id}"
    if status in ("approved", "answered") and event.effect:
        return "Its command has been seen to: do not run it yourself."
    if status == "declined" and event.outcome in ("retry", "skip"):
        return f"Do not proceed: the person chose to {event.outcome}."
    if status == "declined" and not (event.choices or event.effect):
        return "The answer is a no. Do not go ahead with what you asked about, and heed the rest."
    return _NEXT[status].format(id=event.id)
