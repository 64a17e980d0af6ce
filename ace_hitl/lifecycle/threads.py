"""The steps of work between agents.

Each step is one post, made under the event's lock, that carries the whole state which it brought
about. So a claim and its message cannot come apart in a crash, and no step reads the history.
"""

from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from functools import partial
from typing import NamedTuple

from ace_hitl.lifecycle import asking, blockers
from ace_hitl.lifecycle.core import Change, Lifecycle
from ace_hitl.lifecycle.listing import summaries
from ace_hitl.lifecycle.posting import Posted, converse, drafted, posted_by
from ace_hitl.model import threads
from ace_hitl.model.errors import (
    BrokenFileError,
    ConflictError,
    InvalidInputError,
    NoAnswerError,
    NotFoundError,
    NotPermittedError,
)
from ace_hitl.model.folders import THREADS
from ace_hitl.model.mail import Content, Post
from ace_hitl.model.questions import checked
from ace_hitl.model.record import Call
from ace_hitl.model.times import iso
from ace_hitl.model.values import (
    ASKER,
    HUMAN,
    PRIORITIES,
    Event,
    Question,
    Summary,
    ThreadState,
    ThreadStatus,
)
from ace_hitl.store.protocol import Extras, Selection


class Opening(NamedTuple):
    subject: str
    priority: str
    kind: str
    state: ThreadState


def name_key(name: str) -> str:
    return f"thread {name}"


def start(lifecycle: Lifecycle, call: Call, opening: Opening, content: Content) -> Posted:
    store, state = lifecycle.store, opening.state
    if threads.is_person(state.to):
        raise InvalidInputError("A thread is work for an agent. To ask a person: ace-hitl ask")
    shown = (("thread_status", state.status), ("thread_assigned_to", state.to))
    question = Question(
        title=opening.subject,
        kind="clarification",
        questions=(content.summary or opening.subject,),
        labels=tuple((key, value) for key, value in shown if value),
        priority=opening.priority,
    )
    content = content._replace(summary=content.summary or opening.subject)
    first = drafted(call, state.created_by, state.to, opening.kind, content)._replace(thread=state)
    extras = Extras(first_post=first)
    add = partial(asking.add_event, lifecycle, call, checked(question), THREADS, extras)
    if not state.name:
        event = add(lambda _: None)
    else:
        with store.lock_key(key := name_key(state.name)) as bound:
            if bound and store.made(bound) and not asking.was_made_by(lifecycle, call, bound):
                raise ConflictError(f"Thread '{state.name}' was opened just now. Send it again.")
            event = add(lambda new: store.bind_key(key, new))
    store.wake(THREADS)
    return Posted(event, first._replace(number=1))


def _step(
    lifecycle: Lifecycle,
    call: Call,
    event_id: str,
    decide: Callable[[Event, ThreadState], Post],
) -> Posted:
    """`decide` gives the post, with the state after it, or raises."""
    with lifecycle.changing(call, event_id) as change:
        blockers.catch_up(lifecycle, call, change)  # It may finish this very step.
        if earlier := posted_by(lifecycle, call, event_id):
            return Posted(change.event, earlier)
        before = _state_of(change)
        post = change.post(decide(change.event, before))
        event = change.commit()
    if before.question_id and not (post.thread and post.thread.question_id == before.question_id):
        blockers.withdraw(lifecycle, call, before.question_id, post)
    return Posted(event, post)


def _state_of(change: Change) -> ThreadState:
    event = change.event
    if not event.thread:
        raise ConflictError(
            f"HITL event '{event.id}' is a question for a person, not work for an agent. "
            "It takes only `thread reply`.",
            code="invalid_state",
            event=event,
        )
    threads.require_open(event)
    return event.thread


def _now_is(status: ThreadStatus, event: Event, state: ThreadState) -> ThreadState:
    state = state._replace(status=status, since=event.message_count + 1, question_id=None)
    return state._replace(lease_until=None) if status in threads.ENDED else state


def claim(lifecycle: Lifecycle, call: Call, event_id: str, agent: str, lease_s: float) -> Posted:
    def decide(event: Event, state: ThreadState) -> Post:
        threads.require_free(event, state, agent)
        until = call.stamp().at + timedelta(seconds=lease_s)
        taken_over = f", as the lease of {state.assigned_to} had run out" * bool(state.lease_until)
        content = Content(f"{agent} claimed it until {iso(until)}{taken_over}")
        after = _now_is("claimed", event, state)._replace(
            assigned_to=agent,
            lease_until=until,
            claimed=event.message_count + 1,
            question_id=state.question_id,  # The new holder needs that answer too.
        )
        return drafted(call, agent, state.created_by, "event", content)._replace(thread=after)

    return _step(lifecycle, call, event_id, decide)


def claim_next(
    lifecycle: Lifecycle, call: Call, agent: str, pools: tuple[str, ...], lease_s: float
) -> Posted:
    """The list only proposes. Each claim is decided under its thread's lock."""
    names, rows = (agent, *pools), most_urgent_first(listed(lifecycle, call, ended=0))
    for row, state in rows:
        held = state.lease_until and state.assigned_to == agent
        if held and posted_by(lifecycle, call, row.id):
            return claim(lifecycle, call, row.id, agent, lease_s)
    for row, state in rows:
        if threads.is_claimable(state) and threads.is_meant_for(state, names):
            with suppress(ConflictError, NotFoundError):
                return claim(lifecycle, call, row.id, agent, lease_s)
    raise no_work(names)


def no_work(names: tuple[str, ...]) -> NoAnswerError:
    whose = f" for {' or '.join(names)}" if names else ""
    return NoAnswerError(
        f"There is no matching work{whose}. To see every thread: ace-hitl thread list",
        code="no_matching_work",
    )


def renew(lifecycle: Lifecycle, call: Call, event_id: str, agent: str, lease_s: float) -> Posted:
    def decide(event: Event, state: ThreadState) -> Post:
        threads.require_holder(event, state, agent, live=True)
        until = call.stamp().at + timedelta(seconds=lease_s)
        content = Content(f"{agent} renewed the lease until {iso(until)}")
        post = drafted(call, agent, state.created_by, "event", content)
        return post._replace(thread=state._replace(lease_until=until))

    return _step(lifecycle, call, event_id, decide)


_KIND_FOR = {"in_progress": "progress", "blocked": "question", "done": "result", "failed": "result"}


def advance(
    lifecycle: Lifecycle,
    call: Call,
    event_id: str,
    agent: str,
    status: ThreadStatus,
    content: Content,
    to: str | None = None,
) -> Posted:
    """The holder's steps: to in_progress, blocked, done or failed."""

    def decide(event: Event, state: ThreadState) -> Post:
        threads.require_holder(event, state, agent)
        after, addressee = _now_is(status, event, state), to or state.created_by
        post = drafted(call, agent, addressee, _KIND_FOR[status], content)
        if status == "blocked":
            after = after._replace(asked=after.since)
            if threads.is_person(addressee):
                after = after._replace(question_id=blockers.ask(lifecycle, call, event, post))
        return post._replace(thread=after)

    return _step(lifecycle, call, event_id, decide)


def say(
    lifecycle: Lifecycle,
    call: Call,
    event_id: str,
    sender: str,
    to: str | None,
    kind: str,
    content: Content,
    question: str | None = None,
) -> Posted:
    """Anyone may. If a person was asked, their reply answers that, and an agent's withdraws it.
    `question` is the one that the person saw."""

    def decide(event: Event, state: ThreadState) -> Post:
        is_holder = sender == state.assigned_to
        awaited = HUMAN if state.question_id else state.created_by
        other = awaited if is_holder else state.assigned_to
        post = drafted(call, sender, to or other, kind, content)
        is_person = threads.is_person(sender)
        # Each of these ends the worker's wait, and a person's reads as their decision.
        deciding = threads.REPLY_KINDS if is_person else ("answer",)
        if is_holder or kind not in deciding:
            return post._replace(thread=state)
        if state.question_id:
            blockers.require_answerer(lifecycle, call, state.question_id)
        if is_person or question:
            blockers.require_seen(lifecycle, call, event, question)
        if state.question_id and kind == "answer":
            if is_person:
                post = blockers.answer_with(lifecycle, call, state.question_id, post)
            state = state._replace(question_id=None)
        return post._replace(thread=state)

    try:
        return _step(lifecycle, call, event_id, decide)
    except NotPermittedError as error:
        if error.code == "not_an_approver":
            blockers.note_refusal(lifecycle, call, event_id, content, error.code)
        raise


def pass_across(lifecycle: Lifecycle, call: Call, posted: Posted, content: Content) -> None:
    """While a worker asks a person, the one reads the thread and the other the question."""
    (event, post), own = posted, call.part("across")
    with suppress(ConflictError, NotFoundError, BrokenFileError):
        if event.thread_id and post.to == ASKER:
            say(lifecycle, own, event.thread_id, HUMAN, None, "question", content)
        elif event.thread and event.thread.question_id and post.sender == event.thread.assigned_to:
            converse(lifecycle, own, event.thread.question_id, ASKER, None, content)


def cancel(
    lifecycle: Lifecycle, call: Call, event_id: str, sender: str | None, content: Content
) -> Posted:
    def decide(event: Event, state: ThreadState) -> Post:
        post = drafted(call, sender or HUMAN, state.assigned_to, "control", content)
        return post._replace(thread=_now_is("cancelled", event, state))

    return _step(lifecycle, call, event_id, decide)


Row = tuple[Summary, ThreadState]


def listed(lifecycle: Lifecycle, call: Call, ended: int | None = None) -> list[Row]:
    """Oldest first. Those in the archive are left out, and so may be all but so many `ended`."""
    selection = Selection(THREADS, latest=ended)
    rows = sorted(summaries(lifecycle, call, selection), key=lambda row: row[:2])
    return [(row, row.thread) for row in rows if row.thread]


def most_urgent_first(rows: list[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: -PRIORITIES.index(row[0].priority))
