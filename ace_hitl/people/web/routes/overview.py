"""The repository as a whole."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import Field

from ace_hitl.model.statistics import WaitingTimes
from ace_hitl.model.times import LONGEST_S
from ace_hitl.model.upkeep import Archival, Finding
from ace_hitl.model.values import Duty, LogEntry, Message
from ace_hitl.people.web.dependencies import HitlDep, Name
from ace_hitl.people.web.replies import cut_of, result
from ace_hitl.people.web.shapes import Body, Latest, Recent, Scope, gives, gives_content

router = APIRouter(tags=["overview"])


class Archiving(Body):
    older_than: float = Field(ge=0, le=LONGEST_S, description="In seconds. Zero means all.")
    dry_run: bool = False


class OutboxMessage(Body):
    text: str = Field(examples=["The build is green."])
    reply_to: str | None = None


@router.get("/stream", **gives_content("text/event-stream"))
async def stream(request: Request) -> Response:
    """Server-sent events: a `snapshot`, then `events`, `sessions`, `reports`, `problems`, `touched`
    and `beat`. A later `snapshot` replaces all that came before."""
    state, auth = request.app.state, request.state.auth
    state.service.require_operator(auth)
    frames = state.listings.stream(auth and auth.project.name, auth and auth.member.name)
    return StreamingResponse(frames, 200, {"X-Accel-Buffering": "no"}, "text/event-stream")


@router.get("/duty", **gives(Duty))
def duty(hitl: HitlDep, scope: Scope = "all") -> Response:
    """All that needs a person."""
    return result(hitl.duty(scope=scope))


@router.get("/log", **gives(list[LogEntry]))
def log(hitl: HitlDep, latest: Latest = 1000, since: datetime | None = None) -> Response:
    """The audit log, oldest first."""
    return result(hitl.log(since=since, limit=latest))


@router.get("/stats/folders", **gives(dict[str, int]))
def count_folders(hitl: HitlDep, scope: Scope = "all") -> Response:
    """How many events each folder has."""
    return result(hitl.counts(scope=scope))


@router.get("/stats/waiting", **gives(WaitingTimes))
def waiting_times(
    hitl: HitlDep,
    days: Annotated[int, Query(ge=1, le=366)] = 14,
    utc_offset: Annotated[int, Query(gt=-1440, lt=1440, description="Minutes ahead of UTC.")] = 0,
    scope: Scope = "all",
    recent: Recent = None,
) -> Response:
    """How long questions waited for a person. Those that policy answered do not count."""
    hitl.cap_settled(recent)
    times = hitl.waiting_times(days=days, utc_offset=utc_offset, scope=scope)
    return result(times, headers=cut_of(hitl))


@router.get("/doctor", **gives(list[Finding]))
def doctor(hitl: HitlDep, scope: Scope = "all") -> Response:
    """What is wrong in the stores. This fixes nothing."""
    return result(hitl.doctor(scope=scope))


@router.post("/archive", **gives(Archival))
def archive(hitl: HitlDep, how: Archiving, scope: Scope = "all") -> Response:
    """Archive settled events, by age."""
    return result(hitl.archive(how.older_than, dry_run=how.dry_run, scope=scope))


@router.get("/outbox", **gives(list[Message]))
def list_outbox(hitl: HitlDep) -> Response:
    """The Overseer's messages, oldest first."""
    return result(hitl.overseer_pending())


@router.post("/outbox", **gives(Message, status=201))
def add_to_outbox(hitl: HitlDep, said: OutboxMessage) -> Response:
    return result(hitl.overseer_send(said.text, reply_to=said.reply_to), 201)


@router.delete("/outbox/{id}", status_code=204)
def remove_from_outbox(hitl: HitlDep, id: Name) -> None:
    """It has been relayed."""
    hitl.overseer_ack(id)
