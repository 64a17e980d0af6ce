"""Starts and ends agents. A caller picks among the names in the settings, and gives no path."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from fastapi import APIRouter, Response
from pydantic import Field

from ace_hitl.model.sessions import NamedWorkspace, Session
from ace_hitl.people.web.dependencies import HitlDep, Name
from ace_hitl.people.web.replies import result
from ace_hitl.people.web.shapes import Body, gives

router = APIRouter(tags=["sessions"])

# These calls can take seconds, so they get none of the threads that take answers.
_pool = ThreadPoolExecutor(8, "agents")


class NewSession(Body):
    prompt: str = Field(examples=["Make the login test pass."])
    agent: str | None = Field(default=None, description="One of /agents. By default the first.")
    workspace: str | None = Field(
        default=None, description="The name of one of /workspaces. By default where the server is."
    )
    new_worktree: bool = Field(default=False, description="Run it in a new worktree of that.")


async def _aside(call: Callable[[], Session], status: int = 200) -> Response:
    return result(await asyncio.wrap_future(_pool.submit(call)), status)


@router.get("/agents", **gives(list[str]))
def list_agents(hitl: HitlDep) -> Response:
    """The names in the setting `agents`. The first is the default."""
    return result(hitl.sessions.agents())


@router.get("/workspaces", **gives(list[NamedWorkspace]))
def list_workspaces(hitl: HitlDep) -> Response:
    """Those of the setting `workspaces` that are in this repository."""
    return result([each for each in hitl.sessions.workspaces() if each.here])


@router.post("/sessions", **gives(Session, status=201))
async def start_session(hitl: HitlDep, new: NewSession) -> Response:
    """Start an agent. This does not wait for its handshake, so it may yet become `failed`."""
    return await _aside(lambda: hitl.start_session(**dict(new)), 201)


@router.post("/sessions/{id}/stop", **gives(Session))
async def stop_session(hitl: HitlDep, id: Name) -> Response:
    """For a managed session. It is `stopping` until its agent has ended."""
    return await _aside(lambda: hitl.sessions.stop(id, wait=False))


@router.post("/sessions/{id}/restart", **gives(Session, status=201))
async def restart_session(hitl: HitlDep, id: Name) -> Response:
    """End a managed session, and give a new one with the same prompt, agent and worktree."""
    return await _aside(lambda: hitl.sessions.restart(id, wait=False), 201)


@router.post("/sessions/{id}/clear", **gives(Session))
async def clear_session(hitl: HitlDep, id: Name) -> Response:
    """Take it off the lists, until it is heard from again. A managed one is ended at once."""
    return await _aside(lambda: hitl.sessions.clear(id))
