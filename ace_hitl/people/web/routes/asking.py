"""The asker's routes. None takes a command, a path to read or a provider."""

from typing import Any, Literal

from fastapi import APIRouter, Response
from pydantic import Field

from ace_hitl.model import values
from ace_hitl.model.endings import asked_back, is_mere_answer
from ace_hitl.model.errors import DeclinedError, HitlError
from ace_hitl.model.plain import to_plain
from ace_hitl.model.threads import ThreadMessage
from ace_hitl.model.values import ChoiceOutcome, Event, InputKind
from ace_hitl.people.web.dependencies import HitlDep, Name
from ace_hitl.people.web.polling import HandOver, LongPoll
from ace_hitl.people.web.replies import refusal, result
from ace_hitl.people.web.routes.fields import DEFAULT_TIMEOUT_S, Priority, Seconds
from ace_hitl.people.web.shapes import Body, GoAhead, gives
from ace_hitl.server.http.hitl import ServedHitl
from ace_hitl.server.http.polls import Waiting

router = APIRouter(prefix="/events", tags=["events"])
_WAITS = gives(GoAhead, 408, 410, 412, 424, 428)


class NewChoice(Body):
    id: str
    label: str | None = None
    outcome: ChoiceOutcome | None = None
    recommended: bool = False


class NewInput(Body):
    id: str
    label: str | None = None
    kind: InputKind = "text"
    required: bool = False
    pattern: str | None = None
    sensitive: bool = False


class NewClipboard(Body):
    label: str
    value: str
    sensitive: bool = True


class Ask(Body):
    question: str = Field(examples=["Deploy?"])
    title: str | None = None
    body: str | None = Field(default=None, description="Markdown.")
    kind: Literal["clarification", "decision", "approval"] | None = None
    tags: list[str] = Field(default=[])
    confirm: bool = Field(default=False, description="Offer approve and reject.")
    choices: list[NewChoice | str] = Field(default=[])
    recommend: str | None = None
    multiple: bool = False
    inputs: list[NewInput] = Field(default=[])
    secret: bool = False
    clipboard: NewClipboard | None = None
    priority: Priority = "normal"
    expires: Seconds | None = None
    key: str | None = Field(
        default=None, description="Asking again with it returns the same event."
    )
    approvers: list[str] = Field(default=[], description="Only these may answer.")
    work: str | None = None
    attempt: str | None = None


class Consume(Body):
    timeout: Seconds = DEFAULT_TIMEOUT_S
    any_answer: bool = Field(
        default=False, description="A no in words, or a choice such as cancel, gives 200 too."
    )


class Wait(Consume):
    first: bool = Field(
        default=False, description="Refuse an approval that another wait has been given."
    )


@router.post("", **gives(Event, status=201))
def ask(hitl: HitlDep, asked: Ask) -> Response:
    """Ask a person. This does not wait."""
    form: dict[str, Any] = {
        "choices": [c if isinstance(c, str) else values.Choice(**dict(c)) for c in asked.choices],
        "inputs": [values.Input(**dict(field)) for field in asked.inputs],
        "clipboard": asked.clipboard and values.Clipboard(**dict(asked.clipboard)),
    }
    event = hitl.ask(**dict(asked) | form)
    return result(event, 201, {"Location": f"/api/v1/events/{event.id}"})


@router.post("/{id}/wait", **_WAITS)
async def wait(hitl: HitlDep, id: Name, how: Wait = Wait()) -> Response:  # noqa: B008
    """A long poll. Only 200 means yes: answered, not declined, and any effect succeeded."""
    claim: Literal["first", "read"] = "first" if how.first else "read"
    return LongPoll(lambda hand_over: _waiting(hitl, id, claim, how, hand_over))


@router.post("/{id}/consume", **_WAITS)
async def consume(hitl: HitlDep, id: Name, how: Consume = Consume()) -> Response:  # noqa: B008
    """As `wait`, but only once, and only in the server's own worktree. It alone gives a secret."""
    return LongPoll(lambda hand_over: _waiting(hitl, id, "take", how, hand_over))


def _waiting(
    hitl: ServedHitl,
    ref: str,
    claim: Literal["first", "read", "take"],
    how: Consume,
    hand_over: HandOver,
) -> Waiting[Response]:
    heard: list[ThreadMessage] = []

    def hear(event: Event, messages: list[ThreadMessage]) -> None:
        heard.extend(messages)
        if event.open:
            ending = asked_back(event, "consume" if claim == "take" else "wait", how.timeout)
            hand_over(refusal(ending, messages=heard))

    try:
        event = yield from hitl.waiting(ref, claim, how.timeout, hear)
    except DeclinedError as error:
        if not (how.any_answer and error.event and is_mere_answer(error.event)):
            return refusal(error, messages=heard)
        event = error.event
    except HitlError as error:
        return refusal(error, messages=heard)
    return result(to_plain(event) | {"messages": heard})
