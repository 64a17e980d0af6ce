"""Running agents: what the operator does with one, and what one does for itself.

Whoever starts one picks among the names in the settings, and gives no path.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

from fastapi import APIRouter, Response
from pydantic import Field

from ace_hitl.model.sessions import (
    Checkpoint,
    Delivery,
    FileChange,
    NamedWorkspace,
    Recovery,
    Report,
    Session,
    Step,
)
from ace_hitl.model.values import Message
from ace_hitl.people.web.dependencies import AgentDep, HitlDep, Name
from ace_hitl.people.web.polling import HandOver, LongPoll, handed_over
from ace_hitl.people.web.replies import result
from ace_hitl.people.web.shapes import Body, Latest, Level, Scope, Seconds, gives
from ace_hitl.server.http.polls import Waiting

router = APIRouter(tags=["sessions"])
# These calls can take seconds, so they get none of the threads that take answers.
_pool = ThreadPoolExecutor(8, "agents")


class Text(Body):
    text: str = Field(examples=["Run the tests first."])


class Resumption(Body):
    text: str | None = Field(default=None, description="An instruction to go on with.")


class NewReport(Text):
    level: Level = "info"


class ReadReports(Body):
    ids: list[str] = Field(max_length=10_000)


class NewStep(Body):
    label: str
    status: Literal["done", "in_progress", "pending"] = "pending"


class Progress(Body):
    progress: list[NewStep] | None = Field(default=None, description="Replaces its steps.")

    @property
    def steps(self) -> list[Step] | None:
        return None if self.progress is None else [Step(**dict(step)) for step in self.progress]


class Ping(Progress):
    message: str | None = None
    idle: bool = Field(default=False, description="Its turn has ended.")


class NewCheckpoint(Progress):
    label: str | None = None


class Take(Body):
    timeout: Seconds | None = Field(
        default=None, description="Wait this many seconds for a message."
    )


class Reply(Text):
    reply_to: str | None = Field(default=None, description="Settle only this message.")
    require_awaiting: bool = Field(
        default=False, description="Drop it if no message awaits a reply."
    )


@router.get("/sessions", **gives(list[Session]))
def list_sessions(hitl: HitlDep, cleared: bool = False, scope: Scope = "all") -> Response:
    return result(hitl.sessions.list(cleared=cleared, scope=scope))


@router.get("/sessions/{id}", **gives(Session))
def show_session(hitl: HitlDep, id: Name) -> Response:
    """By its id, or a unique beginning of that."""
    return result(hitl.sessions.show(id))


@router.get("/sessions/{id}/messages", **gives(list[Message]))
def session_messages(hitl: HitlDep, id: Name, latest: Latest = 200) -> Response:
    """Its messages in both directions, oldest first, each with its state."""
    return result(hitl.sessions.messages(id, latest=latest))


@router.post("/sessions/{id}/messages", **gives(Message, status=201))
def tell_session(hitl: HitlDep, id: Name, said: Text) -> Response:
    """Queue an instruction. The session's `hears` says when it will arrive."""
    return result(hitl.sessions.tell(id, said.text), 201)


@router.delete("/sessions/{id}/messages/{message}", status_code=204)
def withdraw_message(hitl: HitlDep, id: Name, message: str) -> Response:
    """Take back one that is still queued. Once the agent has it, 409."""
    hitl.sessions.withdraw(id, message)
    return Response(status_code=204)


@router.post("/sessions/{id}/messages/{message}/seen", status_code=204)
def mark_seen(hitl: HitlDep, id: Name, message: str) -> Response:
    """The caller has seen its replies up to this one."""
    hitl.sessions.mark_seen(id, message)
    return Response(status_code=204)


@router.post("/sessions/{id}/pause", **gives(Session))
def pause_session(hitl: HitlDep, id: Name) -> Response:
    return result(hitl.sessions.pause(id))


@router.post("/sessions/{id}/resume", **gives(Session))
def resume_session(hitl: HitlDep, id: Name, how: Resumption = Resumption()) -> Response:
    return result(hitl.sessions.resume(id, how.text))


@router.post("/sessions/{id}/ping", **gives(Session))
def ping(hitl: AgentDep, sign: Ping = Ping()) -> Response:
    """The agent's heartbeat. A new id begins a session."""
    return result(hitl.sessions.ping(sign.message, progress=sign.steps, idle=sign.idle))


@router.get("/sessions/{id}/inbox", **gives(Delivery))
def peek_inbox(hitl: HitlDep, id: Name) -> Response:
    """Its queued messages, which stay queued."""
    return result(hitl.peek_inbox(id))


@router.post("/sessions/{id}/inbox", **gives(Delivery, 408))
async def take_inbox(hitl: AgentDep, how: Take = Take()) -> Response:
    """The agent takes its messages, once. With a `timeout` this is a long poll, which a pause or a
    resume also ends."""

    def taking(hand_over: HandOver) -> Waiting[Delivery]:
        return hitl.taking_inbox(how.timeout, lambda delivery: hand_over(result(delivery)))

    return LongPoll(taking)


_REPLIES = gives(Message, status=201)
_REPLIES["responses"][204] = {"description": "It was dropped."}


@router.post("/sessions/{id}/replies", **_REPLIES)
def reply_to_operator(hitl: AgentDep, said: Reply) -> Response:
    """The agent replies, which settles the messages that it has taken."""
    message = hitl.sessions.reply(**dict(said))
    return result(message, 201) if message else Response(status_code=204)


@router.post("/sessions/{id}/recover", **gives(Recovery))
async def recover(hitl: AgentDep) -> Response:
    """What a restarted agent left open. Tasks and messages are given once."""
    return handed_over(lambda deliver: hitl.sessions.recover(deliver=deliver))


@router.get("/sessions/{id}/checkpoints", **gives(list[Checkpoint]))
def list_checkpoints(hitl: HitlDep, id: Name) -> Response:
    return result(hitl.sessions.checkpoints(id))


@router.post("/sessions/{id}/checkpoints", **gives(Checkpoint, status=201))
def make_checkpoint(hitl: AgentDep, point: NewCheckpoint = NewCheckpoint()) -> Response:
    return result(hitl.sessions.checkpoint(point.label, progress=point.steps), 201)


@router.get("/sessions/{id}/changes", **gives(list[FileChange]))
def session_changes(hitl: HitlDep, id: Name, since: str | None = None) -> Response:
    """In its worktree, since the checkpoint with that id or label; by default the latest."""
    return result(hitl.sessions.changes(id, since))


@router.get("/tasks", **gives(list[Message]))
def list_tasks(hitl: HitlDep) -> Response:
    return result(hitl.sessions.tasks())


@router.post("/tasks", **gives(Message, status=201))
def add_task(hitl: HitlDep, said: Text) -> Response:
    """For the next session that starts."""
    return result(hitl.sessions.tell(None, said.text), 201)


@router.delete("/tasks/{message}", status_code=204)
def withdraw_task(hitl: HitlDep, message: str) -> Response:
    """Take back one that no session has been given."""
    hitl.sessions.withdraw(None, message)
    return Response(status_code=204)


@router.get("/reports", **gives(list[Report]))
def list_reports(
    hitl: HitlDep,
    latest: Latest = 200,
    scope: Scope = "all",
    level: Level | None = None,
    unread_errors: bool = False,
) -> Response:
    """Oldest first. `unread_errors` adds those that are older than the latest."""
    return result(
        hitl.sessions.reports(latest=latest, scope=scope, level=level, unread_errors=unread_errors)
    )


@router.get("/reports/{id}", **gives(Report))
def show_report(hitl: HitlDep, id: Name) -> Response:
    return result(hitl.sessions.show_report(id))


@router.post("/reports/read", status_code=204)
def mark_reports_read(hitl: HitlDep, read: ReadReports) -> None:
    """On a team server, only for the caller."""
    hitl.sessions.mark_read(read.ids)


@router.post("/reports", **gives(Report, status=201))
def report(hitl: HitlDep, said: NewReport) -> Response:
    """Tell the operator something that needs no answer."""
    return result(hitl.sessions.report(said.text, level=said.level), 201)


class NewSession(Body):
    prompt: str = Field(examples=["Make the login test pass."])
    agent: str | None = Field(default=None, description="One of /agents. By default the first.")
    workspace: str | None = Field(
        default=None, description="The name of one of /workspaces. By default where the server is."
    )
    new_worktree: bool = Field(default=False, description="Run it in a new worktree of that.")


async def _in_pool(call: Callable[[], Session], status: int = 200) -> Response:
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
    return await _in_pool(lambda: hitl.start_session(**dict(new)), 201)


@router.post("/sessions/{id}/stop", **gives(Session))
async def stop_session(hitl: HitlDep, id: Name) -> Response:
    """For a managed session. It is `stopping` until its agent has ended."""
    return await _in_pool(lambda: hitl.sessions.stop(id, wait=False))


@router.post("/sessions/{id}/restart", **gives(Session, status=201))
async def restart_session(hitl: HitlDep, id: Name) -> Response:
    """End a managed session, and give a new one with the same prompt, agent and worktree."""
    return await _in_pool(lambda: hitl.sessions.restart(id, wait=False), 201)


@router.post("/sessions/{id}/clear", **gives(Session))
async def clear_session(hitl: HitlDep, id: Name) -> Response:
    """Take it off the lists, until it is heard from again. A managed one is ended at once."""
    return await _in_pool(lambda: hitl.sessions.clear(id))
