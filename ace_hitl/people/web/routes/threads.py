"""Work between agents, and messages on any event."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from pydantic import Field

from ace_hitl.model.errors import NoAnswerError, NotFoundError
from ace_hitl.model.mail import Artifact, Content
from ace_hitl.model.threads import Thread, Wake, refusal_in
from ace_hitl.model.values import HUMAN, ThreadStatus
from ace_hitl.people.web.dependencies import HitlDep, Name
from ace_hitl.people.web.polling import HandOver, LongPoll, handed_over
from ace_hitl.people.web.replies import refusal, result
from ace_hitl.people.web.shapes import DEFAULT_TIMEOUT_S, Body, Priority, Seconds, Words, gives
from ace_hitl.server.http.polls import Waiting

router = APIRouter(tags=["threads"])
Kind = Literal["task", "progress", "question", "answer", "result", "control", "event"]
Limit = Annotated[int | None, Query(ge=1, le=10**9)]


class Agent(Body):
    agent: str | None = Field(default=None, description="The caller's name. Default: its session.")


class NewArtifact(Body):
    """A reference to a file. The server never opens it."""

    path: str
    kind: str = "file"
    metadata_json: str | None = None


class Said(Agent):
    summary: str | None = Field(default=None, examples=["Started"])
    body: str = ""
    payload_json: str | None = None
    artifacts: list[NewArtifact] = Field(default=[])

    @property
    def content(self) -> Content:
        artifacts = tuple(Artifact(**dict(each)) for each in self.artifacts)
        return Content(self.summary, self.body, self.payload_json, artifacts)


class Addressed(Said):
    to: str | None = None
    kind: Kind | None = None


class ThreadReply(Addressed):
    question: str | None = Field(
        default=None,
        description="The thread's `question_id` as the person saw it, or `none`. If it asks "
        "another by now, nothing is sent: 409, with the code `question_changed`.",
    )


class NewThread(Addressed):
    subject: str = Field(examples=["Port the parser"])
    name: str | None = Field(
        default=None, description="If a thread has this name, that gets the message."
    )
    priority: Priority = "normal"
    run: str | None = None
    task: str | None = None


class StatusUpdate(Said):
    status: Literal["in_progress", "blocked"]
    to: str | None = Field(
        default=None, description="Whom a blocked thread asks. Default: its creator."
    )


class Leasing(Agent):
    lease: Seconds | None = None


class NextClaim(Leasing):
    pools: list[str] = Field(default=[])


class ReplyWait(Agent):
    kinds: list[Kind] = Field(default=[])
    after_message: str | None = None
    after_event: int | None = Field(default=None, ge=0, le=10**9)
    timeout: Seconds = DEFAULT_TIMEOUT_S
    any_answer: bool = Field(default=False, description="Give 200 also on a person's no.")


class WorkWait(Agent):
    statuses: list[ThreadStatus] = Field(default=[])
    timeout: Seconds = DEFAULT_TIMEOUT_S


@router.get("/threads", **gives(list[Thread]))
def list_threads(
    hitl: HitlDep,
    status: Words,
    agent: str | None = None,
    created_by: str | None = None,
    assigned_to: str | None = None,
    run: str | None = None,
    task: str | None = None,
    limit: Limit = None,
) -> Response:
    """Oldest first, each with its latest message."""
    labels = {"created_by": created_by, "assigned_to": assigned_to, "run": run, "task": task}
    return result(hitl.threads.list(agent=agent, statuses=status, limit=limit, **labels))


@router.post("/threads", **gives(Thread, status=201))
def send(hitl: HitlDep, said: NewThread) -> Response:
    """Open a thread."""
    given = said.model_dump(exclude={"name", *Content._fields})
    return result(hitl.threads.send(said.content, thread=said.name, **given), 201)


@router.get("/threads/{id}", **gives(Thread))
def show_thread(hitl: HitlDep, id: Name, agent: str | None = None) -> Response:
    """With every message. The id may be any event's, or a thread's name."""
    return result(hitl.threads.show(id, agent=agent))


@router.post("/threads/{id}/read", **gives(Thread))
async def read_thread(hitl: HitlDep, id: Name, who: Agent = Agent()) -> Response:
    """As showing it, and its messages then count as read."""
    show = partial(hitl.threads.show, id, agent=who.agent, mark_read=True)
    return handed_over(lambda deliver: show(deliver=deliver))


@router.post("/threads/{id}/reply", **gives(Thread))
def reply(hitl: HitlDep, id: Name, said: ThreadReply) -> Response:
    """Write to a thread, or to the other side of an event, which stays open. A caller with no
    `agent` and no session is the person."""
    agent = said.agent or (None if hitl.session else HUMAN)
    given = said.model_dump(include={"to", "kind", "question"})
    return result(hitl.threads.reply(id, said.content, agent=agent, **given))


@router.post("/threads/{id}/claim", **gives(Thread))
async def claim(hitl: HitlDep, id: Name, how: Leasing = Leasing()) -> Response:
    """Take the lease."""
    return handed_over(lambda deliver: hitl.threads.claim(id, **dict(how), deliver=deliver))


@router.post("/threads/{id}/renew", **gives(Thread))
def renew(hitl: HitlDep, id: Name, how: Leasing = Leasing()) -> Response:
    return result(hitl.threads.renew(id, **dict(how)))


@router.post("/threads/{id}/update", **gives(Thread))
def update_thread(hitl: HitlDep, id: Name, said: StatusUpdate) -> Response:
    return result(hitl.threads.update(id, said.status, said.content, agent=said.agent, to=said.to))


@router.post("/threads/{id}/done", **gives(Thread))
def finish_thread(hitl: HitlDep, id: Name, said: Said = Said()) -> Response:
    return result(hitl.threads.done(id, said.content, agent=said.agent))


@router.post("/threads/{id}/fail", **gives(Thread))
def fail_thread(hitl: HitlDep, id: Name, said: Said = Said()) -> Response:
    return result(hitl.threads.fail(id, said.content, agent=said.agent))


@router.post("/threads/{id}/cancel", **gives(Thread))
def cancel_thread(hitl: HitlDep, id: Name, said: Said = Said()) -> Response:
    """The summary is the reason."""
    return result(hitl.threads.cancel(id, said.content, agent=said.agent))


@router.post("/threads/{id}/wait", **gives(Wake, 408, 410, 412))
async def wait_for_reply(hitl: HitlDep, id: Name, how: ReplyWait = ReplyWait()) -> Response:
    """A long poll for the next message from someone else, by default past the agent's cursor.

    A person's no is a 412, whose error has it as `wake`.
    """

    def response(wake: Wake) -> Response:
        declined = None if how.any_answer else refusal_in(wake)
        return refusal(declined, wake=wake) if declined else result(wake)

    def waiting(hand_over: HandOver) -> Waiting[Wake]:
        given = how.model_dump(exclude={"any_answer"})
        return hitl.waiting_for_reply(id, **given, deliver=lambda w: hand_over(response(w)))

    return LongPoll(waiting)


@router.get("/work", **gives(list[Thread]))
def fetch_work(
    hitl: HitlDep,
    pool: Words,
    status: Words,
    agent: str | None = None,
    unread: bool = False,
    limit: Limit = None,
) -> Response:
    """Threads that the agent could claim, most urgent first; or else its own that have a `status`,
    or `unread` messages."""
    threads = hitl.threads
    return result(
        threads.fetch(agent=agent, pools=pool, statuses=status, unread=unread, limit=limit)
    )


@router.post("/work/claim", **gives(Thread))
async def claim_work(hitl: HitlDep, how: NextClaim = NextClaim()) -> Response:
    """Take the lease on the most urgent work. With none, 404 and the code `no_matching_work`."""

    def take(deliver: Callable[[Thread], None]) -> object:
        try:
            return hitl.threads.claim(**dict(how), deliver=deliver)
        except NoAnswerError as error:
            raise NotFoundError(str(error), code=error.code) from None

    return handed_over(take)


@router.post("/work/wait", **gives(Wake, 408))
async def wait_for_work(hitl: HitlDep, how: WorkWait = WorkWait()) -> Response:
    """A long poll for a step by someone else that leaves a thread of the agent's in `statuses`."""

    def watching(hand_over: HandOver) -> Waiting[Wake]:
        return hitl.watching_threads(**dict(how), deliver=lambda wake: hand_over(result(wake)))

    return LongPoll(watching)
