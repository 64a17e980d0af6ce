"""The page's addresses. Those under /page/ are not public, and may change in any release."""

import os
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from ace_hitl.model.diffs import legible
from ace_hitl.people.diff_rows import diff_rows
from ace_hitl.people.inbox.starts import start_form
from ace_hitl.people.web.addresses import PAGES, STATIC
from ace_hitl.people.web.door import HitlDep, Name
from ace_hitl.people.web.page import sheets
from ace_hitl.people.web.replies import result

router = APIRouter(include_in_schema=False)

_Latest = Annotated[int | None, Query(ge=1, le=10**6)]
"""How many messages of a conversation, once the person has asked for more."""
_STATIC = Path(__file__).with_name("static")
_FILES = StaticFiles(directory=_STATIC)


async def page() -> Response:
    """The same for every view: its script reads the address."""
    return FileResponse(_STATIC / "index.html")


for address in PAGES:
    router.get(address)(page)


@router.get(STATIC + "{path:path}")
async def static_file(request: Request, path: str) -> Response:
    response = await _FILES.get_response(path, request.scope)
    response.headers["Cache-Control"] = "no-cache"
    return response


@router.get("/page/about")
def about(request: Request, hitl: HitlDep) -> Response:
    if held := request.state.held:
        member = held.member
        return result({"project": member.project, "name": member.name, "role": member.role})
    return result({"project": os.path.basename(hitl.worktree)})


@router.post("/page/sign-out")
async def sign_out(request: Request) -> Response:
    await request.app.state.callers.sign_out(request.state.identity)
    return result({})


@router.get("/page/writes/{key}")
def write_outcome(request: Request, hitl: HitlDep, key: Name, event: str | None = None) -> Response:
    """For a write whose reply was lost, by its Idempotency-Key."""
    request.app.state.service.require_operator(request.state.held)
    return result({"arrived": hitl.has_written(key, event)})


@router.get("/page/glances")
def glances(hitl: HitlDep, id: Annotated[list[str], Query(max_length=100)]) -> Response:
    return result({event_id: sheets.glance(hitl, event_id) for event_id in id})


@router.get("/page/events/{id}")
def event_sheet(
    hitl: HitlDep, id: Name, with_changes: bool = True, latest: _Latest = None
) -> Response:
    return result(sheets.of_event(hitl, id, with_changes=with_changes, latest=latest))


@router.get("/page/events/{id}/diff")
def event_diff(hitl: HitlDep, id: Name) -> Response:
    return result([(kind, legible(text), at) for kind, text, at in diff_rows(hitl.diff(id))])


@router.get("/page/threads/{id}")
def thread_sheet(hitl: HitlDep, id: Name, latest: _Latest = None) -> Response:
    return result(sheets.of_thread(hitl, id, latest))


@router.get("/page/sessions/{id}")
def session_sheet(hitl: HitlDep, id: Name, latest: _Latest = None) -> Response:
    return result(sheets.of_session(hitl, id, latest))


@router.get("/page/next-session")
def next_session_sheet(hitl: HitlDep, latest: _Latest = None) -> Response:
    return result(sheets.of_next_session(hitl, latest))


@router.get("/page/new-session")
def new_session_sheet(hitl: HitlDep) -> Response:
    return result(start_form(hitl))
