"""Asking, reading and settling events. No ask takes a command, a path to read or a provider."""

import re
from typing import Annotated, Any, Literal
from urllib.parse import quote

from fastapi import APIRouter, Query, Response
from pydantic import Field

from ace_hitl.model import values
from ace_hitl.model.endings import asked_back, is_mere_answer
from ace_hitl.model.errors import DeclinedError, HitlError
from ace_hitl.model.folders import NEXT
from ace_hitl.model.plain import to_plain
from ace_hitl.model.threads import ThreadMessage
from ace_hitl.model.values import ChoiceOutcome, Event, InputKind, LogEntry
from ace_hitl.people.web.dependencies import HitlDep, Name
from ace_hitl.people.web.polling import HandOver, LongPoll
from ace_hitl.people.web.replies import JSON, cut_of, refusal, result
from ace_hitl.people.web.shapes import (
    DEFAULT_TIMEOUT_S,
    Body,
    GoAhead,
    Priority,
    Recent,
    Scope,
    Seconds,
    Words,
    gives,
    gives_content,
)
from ace_hitl.server.http.hitl import ServedHitl
from ace_hitl.server.http.polls import Waiting

_WAITS = gives(GoAhead, 408, 410, 412, 424, 428)
router = APIRouter(prefix="/events", tags=["events"])

_PICTURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"(?s)RIFF.{4}WEBP",
}
_BYTES = "application/octet-stream"
_SANDBOX = {"Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'; sandbox"}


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
async def wait(hitl: HitlDep, id: Name, how: Wait = Wait()) -> Response:
    """A long poll. Only 200 means yes: answered, not declined, and any effect succeeded."""
    claim: Literal["first", "read"] = "first" if how.first else "read"
    return LongPoll(lambda hand_over: _waiting(hitl, id, claim, how, hand_over))


@router.post("/{id}/consume", **_WAITS)
async def consume(hitl: HitlDep, id: Name, how: Consume = Consume()) -> Response:
    """As `wait`, but only once, and only in the server's own worktree. It alone gives a secret."""
    return LongPoll(lambda hand_over: _waiting(hitl, id, "take", how, hand_over))


def _waiting(
    hitl: ServedHitl,
    ref: str,
    claim: Literal["first", "read", "take"],
    how: Consume,
    hand_over: HandOver,
) -> Waiting[Response]:
    received: list[ThreadMessage] = []

    def on_messages(event: Event, messages: list[ThreadMessage]) -> None:
        received.extend(messages)
        if event.open:
            ending = asked_back(event, "consume" if claim == "take" else "wait", how.timeout)
            hand_over(refusal(ending, messages=received))

    try:
        event = yield from hitl.waiting(ref, claim, how.timeout, on_messages)
    except DeclinedError as error:
        if not (how.any_answer and error.event and is_mere_answer(error.event)):
            return refusal(error, messages=received)
        event = error.event
    except HitlError as error:
        return refusal(error, messages=received)
    return result(to_plain(event) | {"messages": received})


class Answer(Body):
    answer: str = Field(
        default="", description="The text, or a choice's id. Beside `choices`, a note."
    )
    choices: list[str] = Field(default=[], description="`reject` declines any event.")
    inputs: dict[str, str | bool | int | float] = Field(default={})
    note: str = Field(default="", description="Kept apart. It never picks a choice.")
    accept_changes: str | None = Field(
        default=None, min_length=1, description="The digest of the `changes` that were shown."
    )
    expect: str | None = Field(default=None, min_length=1, description="The digest that was shown.")
    outside_sandbox: bool = Field(
        default=False, description="Have the server run an effect that is `left_to_asker`."
    )
    amend: bool = False


class Cancellation(Body):
    reason: str | None = None


class Edits(Body):
    set: dict[str, Any] = Field(default={})
    add: dict[str, Any] = Field(default={})
    remove: dict[str, Any] = Field(default={})
    move_to: str | None = Field(
        default=None, max_length=200, description="`next`, `archive` or another folder."
    )


class Acknowledged(Body):
    id: str


@router.get("", **gives(list[Event]))
def list_events(
    hitl: HitlDep,
    tags: Words,
    status: str | None = None,
    kind: str | None = None,
    priority: Priority | None = None,
    folder: Annotated[str, Query(description="`all` is every folder.")] = NEXT,
    scope: Scope = "all",
    open: bool | None = None,
    q: Annotated[
        str, Query(description="Words of what was asked, the command, the answer or its giver.")
    ] = "",
    order: Literal["oldest", "newest"] = "oldest",
    limit: Annotated[int | None, Query(ge=0, le=10**9)] = None,
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
    recent: Recent = None,
) -> Response:
    """The header `Ace-Total` counts the matches before `limit` and `offset`."""
    hitl.cap_settled(0 if open else recent)
    rows = hitl.summaries(
        status=status or None,
        kind=kind or None,
        tags=tags,
        folder=folder or NEXT,
        scope=scope,
        with_json=True,
        priority=priority,
        search=q,
    )
    rows = [row for row in rows if open in (None, row.open)][:: 1 if order == "oldest" else -1]
    events = ", ".join(str(row.json) for row in rows[offset:][:limit])
    return Response(
        f"[{events}]", headers={"Ace-Total": str(len(rows)), **cut_of(hitl)}, media_type=JSON
    )


@router.get("/{id}", **gives(Event))
def show_event(hitl: HitlDep, id: Name) -> Response:
    """By its id, a unique ending of that, or its request id."""
    return result(hitl.show(id))


@router.patch("/{id}", **gives(Event))
def update_event(hitl: HitlDep, id: Name, edits: Edits) -> Response:
    """Edit the header, and move the event. If any part is refused, none happens."""
    return result(hitl.update(id, **dict(edits)))


@router.post("/{id}/answer", **gives(Event))
def answer_event(hitl: HitlDep, id: Name, reply: Answer) -> Response:
    """The first answer wins. This returns once any effect has started."""
    given = reply.model_dump(exclude={"answer"})
    return result(hitl.answer(id, reply.answer, detach=True, **given))


@router.post("/{id}/cancel", **gives(Event))
def cancel_event(hitl: HitlDep, id: Name, why: Cancellation = Cancellation()) -> Response:
    return result(hitl.cancel(id, reason=why.reason))


@router.post("/{id}/acknowledge", **gives(Acknowledged))
def acknowledge_event(hitl: HitlDep, id: Name) -> Response:
    """Take an escalated effect, or an event that was lost with its worktree, out of duty."""
    return result({"id": hitl.acknowledge(id)})


@router.get("/{id}/content", **gives_content("text/plain"))
def event_content(hitl: HitlDep, id: Name) -> Response:
    """The event's Markdown."""
    return _text(hitl.content(id))


@router.get("/{id}/diff", **gives_content("text/plain"))
def event_diff(hitl: HitlDep, id: Name) -> Response:
    """The patch of a proposed change."""
    return _text(hitl.diff(id))


@router.get("/{id}/clipboard", **gives_content("text/plain"))
def event_clipboard(hitl: HitlDep, id: Name) -> Response:
    """The value that the asker hands over; a sensitive one only while the event is open."""
    return _text(hitl.clipboard(id))


@router.get("/{id}/attachments/{name}", **gives_content(_BYTES, *_PICTURES))
def event_attachment(hitl: HitlDep, id: Name, name: Name) -> Response:
    """A PNG, JPEG, GIF or WebP is served as that, by its content. All else is a download."""
    content = hitl.attachment(id, name)
    kind = next((kind for kind, start in _PICTURES.items() if re.match(start, content)), None)
    disposition = f"{'inline' if kind else 'attachment'}; filename*=UTF-8''{quote(name, safe='')}"
    return Response(content, 200, _SANDBOX | {"Content-Disposition": disposition}, kind or _BYTES)


@router.get("/{id}/log", **gives(list[LogEntry]))
def event_log(hitl: HitlDep, id: Name) -> Response:
    """Its steps, even after it has been removed."""
    return result(hitl.log(id))


def _text(text: str) -> Response:
    return Response(text.encode(errors="replace"), 200, _SANDBOX, "text/plain")
