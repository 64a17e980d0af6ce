"""Reading events, and settling them."""

import re
from typing import Annotated, Any, Literal
from urllib.parse import quote

from fastapi import APIRouter, Query, Response
from pydantic import Field

from ace_hitl.model.folders import NEXT
from ace_hitl.model.values import Event, LogEntry
from ace_hitl.people.web.dependencies import HitlDep, Name
from ace_hitl.people.web.replies import JSON, cut_of, result
from ace_hitl.people.web.routes.fields import Priority, Recent, Scope, Words
from ace_hitl.people.web.shapes import Body, gives, gives_content

router = APIRouter(prefix="/events", tags=["events"])

_PICTURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"(?s)RIFF.{4}WEBP",
}
_BYTES = "application/octet-stream"
_SANDBOX = {"Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'; sandbox"}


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
def cancel_event(hitl: HitlDep, id: Name, why: Cancellation = Cancellation()) -> Response:  # noqa: B008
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
