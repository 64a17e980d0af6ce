"""A thread as callers see it, and the rules of its lease."""

from datetime import UTC, datetime
from typing import NamedTuple, get_args

from ace_hitl.model.errors import ConflictError, DeclinedError
from ace_hitl.model.mail import Artifact, Post
from ace_hitl.model.times import iso
from ace_hitl.model.values import ASKER, HUMAN, Event, ThreadState, ThreadStatus

STATUSES: tuple[ThreadStatus, ...] = get_args(ThreadStatus)
ENDED = ("done", "failed", "cancelled")
KINDS = ("task", "progress", "question", "answer", "result", "control", "event")
REPLY_KINDS = ("answer", "control", "result")
DEFAULT_LEASE_S = 900
DECLINED_PAYLOAD = '{"go_ahead": false}'
"""The payload of what a person's question came to, if that is a no or a cancel."""
_PEOPLE = (HUMAN, "operator", "user")


class ThreadMessage(NamedTuple):
    id: str
    number: int
    thread_id: str
    from_agent: str
    to_agent: str | None
    kind: str
    summary: str | None
    body: str
    payload_json: str | None
    artifacts: tuple[Artifact, ...]
    created_at: datetime
    author: str | None = None
    masked: bool = False


class Lease(NamedTuple):
    holder: str
    expires_at: datetime
    expired: bool


class Thread(NamedTuple):
    """`messages` has them all from `show` and `claim`, and elsewhere only the latest."""

    id: str
    subject: str
    status: ThreadStatus
    priority: str
    created_by: str
    assigned_to: str | None
    run_id: str | None
    task_id: str | None
    name: str | None
    lease: Lease | None
    question_id: str | None
    created_at: datetime
    updated_at: datetime
    message_count: int
    unread: int | None
    messages: tuple[ThreadMessage, ...]


class Wake(NamedTuple):
    """What ended a wait, and `earlier` unread messages that did not. To go on after it, pass
    `next_event_id` as `after_event`."""

    message: ThreadMessage
    thread: Thread
    next_event_id: int
    earlier: tuple[ThreadMessage, ...] = ()
    woke: bool = True


def is_person(name: str | None) -> bool:
    return name is not None and name.lower() in _PEOPLE


def refusal_in(wake: Wake) -> DeclinedError | None:
    """A person's no, whether they answered the question or wrote to its thread."""
    message = wake.message
    if not is_person(message.from_agent):
        return None
    from ace_hitl.model.phrases import is_refusal

    texts = (message.summary or "", message.body) if message.kind == "answer" else ()
    if not (message.payload_json == DECLINED_PAYLOAD or any(map(is_refusal, texts))):
        return None
    error = DeclinedError(
        f"The reply in thread '{wake.thread.id}' declines. Do not do what you asked about."
    )
    error.wake = wake
    return error


def status_of(event: Event) -> ThreadStatus:
    """An ordinary event is pending, and then done or cancelled."""
    if event.thread:
        return event.thread.status
    return "pending" if event.open else "done" if event.answer else "cancelled"


def message_in(event_id: str, post: Post) -> ThreadMessage:
    return ThreadMessage(
        id=post.id,
        number=post.number,
        thread_id=event_id,
        from_agent=post.sender,
        to_agent=post.to,
        kind=post.kind,
        summary=post.summary,
        body=post.body,
        payload_json=post.payload_json,
        artifacts=post.artifacts,
        created_at=post.created_at,
        author=post.author,
        masked=post.masked,
    )


def thread_of(event: Event, posts: list[Post], unread: int | None = None) -> Thread:
    state = event.thread or ThreadState(status_of(event), ASKER, assigned_to=HUMAN)
    until = state.lease_until
    return Thread(
        id=event.id,
        subject=event.title,
        status=state.status,
        priority=event.priority,
        created_by=state.created_by,
        assigned_to=state.assigned_to,
        run_id=state.run_id,
        task_id=state.task_id,
        name=state.name,
        lease=Lease(str(state.assigned_to), until, not is_leased(state)) if until else None,
        question_id=state.question_id,
        created_at=event.created_at,
        updated_at=max([event.updated_at, *(post.created_at for post in posts[-1:])]),
        message_count=event.message_count,
        unread=unread,
        messages=tuple(message_in(event.id, post) for post in posts),
    )


def is_leased(state: ThreadState) -> bool:
    return state.lease_until is not None and datetime.now(UTC) < state.lease_until


def is_claimable(state: ThreadState) -> bool:
    return state.status not in ENDED and not is_leased(state)


def is_meant_for(state: ThreadState, names: tuple[str, ...]) -> bool:
    """Work with no addressee is anyone's, until someone holds it."""
    if is_leased(state) or state.status in ENDED:
        return state.assigned_to in names
    return state.to is None or state.to in names or state.assigned_to in names


def involves(state: ThreadState, agent: str) -> bool:
    return agent == state.created_by or is_meant_for(state, (agent,))


def require_open(event: Event) -> None:
    if not event.open:
        raise _invalid_state(
            event,
            f"Thread '{event.id}' is {status_of(event)}, and takes no more. "
            f"Read it: ace-hitl thread show {event.id}",
        )


def require_free(event: Event, state: ThreadState, agent: str) -> None:
    if is_leased(state) and state.assigned_to != agent:
        raise _held(event, state, agent)
    if is_leased(state):
        raise _invalid_state(
            event,
            f"You already hold thread '{event.id}'. To hold it longer: "
            f"ace-hitl thread renew {event.id}",
        )


def require_holder(event: Event, state: ThreadState, agent: str, *, live: bool = False) -> None:
    """A lease that has run out still serves to finish, until someone else claims the thread."""
    if state.lease_until and state.assigned_to != agent:
        raise _held(event, state, agent)
    if not state.lease_until or (live and not is_leased(state)):
        raise _invalid_state(
            event,
            f"Nobody holds thread '{event.id}'{' any more' * bool(state.lease_until)}. "
            f"Claim it first: ace-hitl thread claim {event.id}",
        )


def _invalid_state(event: Event, message: str) -> ConflictError:
    return ConflictError(message, code="invalid_state", event=event)


def _held(event: Event, state: ThreadState, agent: str) -> ConflictError:
    until = f" until {iso(state.lease_until)}" if state.lease_until and is_leased(state) else ""
    return ConflictError(
        f"Thread '{event.id}' is held by {state.assigned_to}{until}, and you are {agent}. "
        "Leave it, and take other work.",
        code="lease_conflict",
        event=event,
    )
