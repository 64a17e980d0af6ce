"""The page's addresses. Those under /page/ are not public, and may change in any release."""

import os
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from ace_hitl.model.diffs import legible
from ace_hitl.model.folders import ALL
from ace_hitl.model.threads import ENDED
from ace_hitl.people.shared import conversations
from ace_hitl.people.shared.diff_rows import diff_rows
from ace_hitl.people.shared.start_form import start_form
from ace_hitl.people.shared.watcher import REPORTS_PAGE, ReportsWanted, listed_reports
from ace_hitl.people.web.addresses import PAGES, STATIC
from ace_hitl.people.web.dependencies import HitlDep, Name
from ace_hitl.people.web.page import details
from ace_hitl.people.web.replies import event_row, result, session_row
from ace_hitl.people.web.shapes import Level, Recent

router = APIRouter(include_in_schema=False)

_Latest = Annotated[int | None, Query(ge=1, le=10**6)]
"""How many messages of a conversation, once the person has asked for more."""
_STATIC = Path(__file__).with_name("static")
_FILES = StaticFiles(directory=_STATIC)
Limit = Annotated[int, Query(ge=1, le=10**9)]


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
    if auth := request.state.auth:
        member = auth.member
        return result({"project": member.project, "name": member.name, "role": member.role})
    return result({"project": os.path.basename(hitl.worktree)})


@router.post("/page/sign-out")
async def sign_out(request: Request) -> Response:
    await request.app.state.callers.sign_out(request.state.identity)
    return result({})


@router.get("/page/writes/{key}")
def write_outcome(request: Request, hitl: HitlDep, key: Name, event: str | None = None) -> Response:
    """For a write whose reply was lost, by its Idempotency-Key."""
    request.app.state.service.require_operator(request.state.auth)
    return result({"arrived": hitl.has_written(key, event)})


@router.get("/page/previews")
def previews(hitl: HitlDep, id: Annotated[list[str], Query(max_length=100)]) -> Response:
    return result({event_id: details.preview(hitl, event_id) for event_id in id})


@router.get("/page/events/{id}")
def event_detail(
    hitl: HitlDep, id: Name, with_changes: bool = True, latest: _Latest = None
) -> Response:
    return result(details.of_event(hitl, id, with_changes=with_changes, latest=latest))


@router.get("/page/events/{id}/diff")
def event_diff(hitl: HitlDep, id: Name) -> Response:
    return result([(kind, legible(text), at) for kind, text, at in diff_rows(hitl.diff(id))])


@router.get("/page/threads/{id}")
def thread_detail(hitl: HitlDep, id: Name, latest: _Latest = None) -> Response:
    thread = hitl.threads.show(id, peek=True)
    conversation = conversations.of_thread(thread, "Messages", "asker", hitl._user_name(), latest)
    is_open = thread.status not in ENDED
    return result(
        {"thread": thread._replace(messages=()), "open": is_open, "conversation": conversation}
    )


@router.get("/page/sessions/{id}")
def session_detail(hitl: HitlDep, id: Name, latest: _Latest = None) -> Response:
    session = hitl.sessions.show(id)
    messages = hitl.sessions.messages(session.id, latest=(latest or conversations.LATEST) + 1)
    conversation = conversations.of_session(session.id, messages, hitl._user_name(), latest)
    words = {"arrival": session.arrival, "closed": session.why_closed, "on_clear": session.on_clear}
    return result({"session": session_row(session), **words, "conversation": conversation})


@router.get("/page/next-session")
def next_session_detail(hitl: HitlDep, latest: _Latest = None) -> Response:
    tasks = hitl.sessions.tasks()
    return result({"conversation": conversations.of_tasks(tasks, hitl._user_name(), latest)})


@router.get("/page/new-session")
def new_session_detail(hitl: HitlDep) -> Response:
    return result(start_form(hitl))


@router.get("/page/history")
def history(hitl: HitlDep, limit: Limit = 50, q: str = "", recent: Recent = None) -> Response:
    """What was settled last comes first."""
    hitl.cap_settled(recent)
    found = [row for row in hitl.summaries(folder=ALL, scope="all", search=q) if not row.open]
    rows = sorted(found, key=lambda row: row.dated_at)[::-1]
    shown = [event_row(row) for row in rows[:limit]]
    return result({"rows": shown, "total": len(rows), "cut": bool(hitl.cut_at)})


@router.get("/page/reports")
def reports(hitl: HitlDep, limit: Limit = REPORTS_PAGE, level: Level | None = None) -> Response:
    """The stream is shared, so it cannot say what one person has read."""
    return result(listed_reports(hitl, "all", ReportsWanted(limit, level)))
