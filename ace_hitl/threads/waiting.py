"""Waits until a thread has a reply, or until any of an agent's threads changes.

A cursor moves only after the message has been handed over, so a wait that is killed misses nothing.
A watch has cursors of its own, since seeing a thread is not reading it.
"""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from typing import NamedTuple

from ace_hitl.lifecycle import blockers, threads
from ace_hitl.lifecycle.core import Lifecycle
from ace_hitl.lifecycle.posting import is_for
from ace_hitl.model import threads as rules
from ace_hitl.model.describe import time_left
from ace_hitl.model.errors import (
    EventCancelledError,
    InvalidInputError,
    NoAccessError,
    NoAnswerError,
    NotFoundError,
)
from ace_hitl.model.folders import THREADS
from ace_hitl.model.mail import Cursor, Post
from ace_hitl.model.plain import several
from ace_hitl.model.text import among
from ace_hitl.model.threads import (
    REPLY_KINDS,
    Wake,
    involves,
    is_leased,
    is_person,
    message_in,
    require_open,
    thread_of,
)
from ace_hitl.model.times import DEFAULT_WAIT_S, positive_or, spell_duration
from ace_hitl.model.transitions import cancellation_of
from ace_hitl.model.values import Event, Summary, ThreadState
from ace_hitl.sessions.activity import heartbeat_around
from ace_hitl.store.protocol import Mailbox
from ace_hitl.threads.naming import caller_name, find, reader_name
from ace_hitl.workspace.store_handle import StoreHandle
from ace_hitl.workspace.verbs import verb
from ace_hitl.workspace.waits import Sleep, Waiting
from ace_hitl.workspace.workspace import Workspace

Deliver = Callable[[Wake], None]
_LOOK_EVERY_S = 0.5
_RELIST_EVERY_S = 10
_LATEST_ENDED = 500


def unless_declined(wake: Wake) -> Wake:
    if refusal := rules.refusal_in(wake):
        raise refusal
    return wake


@verb("threads.wait_reply", "agent", waits=True)
def waiting_for_reply(
    workspace: Workspace,
    ref: str,
    agent: str | None,
    kinds: Iterable[str],
    after_message: str | None,
    after_event: int | None,
    timeout: float | None,
    deliver: Deliver | None,
) -> Waiting[Wake]:
    if after_message is not None and after_event is not None:
        raise InvalidInputError("Give --after-message or --after-event, not both.")
    handle, event_id = find(workspace, ref)
    with handle.open() as lifecycle:
        reader = reader_name(workspace, lifecycle, event_id, agent)
    how = _ReplyWait(
        reader,
        among(several(kinds), rules.KINDS, "kind"),
        after_message,
        after_event and max(0, after_event),
        positive_or(timeout, DEFAULT_WAIT_S),
    )
    with heartbeat_around(workspace, waits=True):
        return (yield from _next_reply(handle, event_id, how, deliver))


@verb("threads.watch", "agent", waits=True)
def watching(
    workspace: Workspace,
    agent: str | None,
    statuses: Iterable[str],
    timeout: float | None,
    deliver: Deliver | None,
) -> Waiting[Wake]:
    statuses = among(several(statuses), rules.STATUSES, "status")
    timeout, handle = positive_or(timeout, DEFAULT_WAIT_S), workspace.main
    agent = caller_name(workspace, agent)
    call, deadline = workspace.call(), workspace.deadline(timeout)
    changes = _Changes(agent, statuses)
    with (
        heartbeat_around(workspace, waits=True),
        handle.open() as lifecycle,
        lifecycle.store.listen(THREADS) as wakeup,
    ):
        while True:
            rows = threads.most_urgent_first(threads.listed(lifecycle, call, _LATEST_ENDED))
            # Taken first, so that a lease which runs out during the look still ends the sleep.
            look_again = time.monotonic() + min(_RELIST_EVERY_S, *_leases_left(rows), timeout)
            for row, state in rows:
                if found := changes.of(row, state, lifecycle.store.mailbox(row.id)):
                    reader = _Reader(handle, lifecycle, agent, deliver)
                    return reader.hand_over(lifecycle.peek(row.id), *found)
            changes.seen = {row.id: row.message_count for row, _ in rows}
            if time.monotonic() >= deadline:
                whose = f" of {agent}'s" if agent else ""
                raise NoAnswerError(
                    f"No thread{whose} became {' or '.join(statuses) or 'different'} in that time.",
                    code="no_matching_work",
                )
            yield Sleep(wakeup, min(deadline, look_again) - time.monotonic())


class _ReplyWait(NamedTuple):
    """With no `kinds`, the usual ones end it."""

    reader: str | None
    kinds: tuple[str, ...]
    after_message: str | None
    after_event: int | None
    timeout: float


def _next_reply(
    handle: StoreHandle, event_id: str, how: _ReplyWait, deliver: Deliver | None
) -> Waiting[Wake]:
    call, deadline = handle.workspace.call(), handle.workspace.deadline(how.timeout)
    with handle.open() as lifecycle, ExitStack() as stack:
        store, mailbox = lifecycle.store, lifecycle.store.mailbox(event_id)
        event = lifecycle.get(call, event_id)
        seen = _start(mailbox, event, how)
        if event.thread and event.thread.question_id and how.reader == event.thread.assigned_to:
            with suppress(NoAccessError, NotFoundError):
                stack.enter_context(store.present_as(event.thread.question_id, "waiter"))
        reader, watch = _Reader(handle, lifecycle, how.reader, deliver), None
        while True:
            event = blockers.current(lifecycle, call, lifecycle.peek(event_id))
            for post in mailbox.after(seen):
                seen = post.number
                if _is_reply(post, event, how):
                    earlier = _passed_over(mailbox, how.reader, post)
                    wake = reader.hand_over(event, post, how.reader, earlier)
                    if post.thread and post.thread.status == "cancelled":
                        _require_running(lifecycle.peek(event_id))
                    return wake
            _require_running(event)
            if (left := deadline - time.monotonic()) <= 0:
                raise _no_reply(event, how, seen)
            if watch is None:
                # A reply that is there already needs no watch. Look once more after making it.
                watch = stack.enter_context(store.watch(event_id, _LOOK_EVERY_S))
            else:
                # A hand edit of a person's answer is in a file that is not watched.
                asks = event.thread and event.thread.question_id
                yield Sleep(watch, min(left, _LOOK_EVERY_S) if asks else left)


def _start(mailbox: Mailbox, event: Event, how: _ReplyWait) -> int:
    if how.after_message is not None:
        if not (post := mailbox.find(how.after_message.strip().lower())):
            raise NotFoundError(f"Message '{how.after_message}' is not in thread '{event.id}'.")
        return post.number
    if how.after_event is not None:
        return how.after_event
    state = event.thread
    if how.reader is None:
        return max(state.asked, state.claimed) if state else 0
    return mailbox.cursor(how.reader)


def _is_reply(post: Post, event: Event, how: _ReplyWait) -> bool:
    state = event.thread
    if not is_for(how.reader, post) or (how.kinds and post.kind not in how.kinds):
        return False
    if not state:
        return True
    from_cursor = how.after_message is None and how.after_event is None
    if from_cursor and how.reader == state.assigned_to and post.kind == "answer":
        return post.number > state.asked  # An earlier one answered an earlier question.
    asks_back = post.kind == "question" and is_person(post.sender)
    return bool(how.kinds) or post.kind in REPLY_KINDS or asks_back


def _passed_over(mailbox: Mailbox, reader: str | None, post: Post) -> list[Post]:
    """The cursor is about to pass these, so they are handed over too."""
    cursor = mailbox.cursor(reader) if reader else post.number
    between = filter(None, map(mailbox.get, range(cursor + 1, post.number)))
    return [other for other in between if is_for(reader, other) and other.kind != "event"]


def _require_running(event: Event) -> None:
    if event.state == "cancelled":
        raise EventCancelledError(f"{cancellation_of(event)} Stop working on it.", event=event)
    require_open(event)


def _no_reply(event: Event, how: _ReplyWait, seen: int) -> NoAnswerError:
    import shlex

    who = ["--agent", how.reader] if how.reader else []
    again = ["ace-hitl", "thread", "wait-reply", event.id, *who]
    if not how.reader or how.after_message or how.after_event is not None:
        again += ["--after-event", str(seen)]  # Otherwise its cursor says where to go on.
    again += ["--kinds", ",".join(how.kinds)] if how.kinds else []
    lines = [
        f"There is no reply yet in thread '{event.id}'. Do not go on as if there were.",
        f"To go on waiting: {shlex.join(again)} --timeout {spell_duration(how.timeout)}",
    ]
    state = event.thread
    if state and state.lease_until and state.assigned_to == how.reader:
        verb, left = "renew" if is_leased(state) else "claim", time_left(state.lease_until)
        keep = shlex.join(["ace-hitl", "thread", verb, event.id, *who])
        lines.append(f"Your lease has {left} left. To keep the thread longer: {keep}")
    return NoAnswerError("\n".join(lines), code="no_matching_work", event=event)


class _Reader(NamedTuple):
    handle: StoreHandle
    lifecycle: Lifecycle
    name: str | None
    deliver: Deliver | None

    def hand_over(
        self, event: Event, post: Post, cursor: str | None, earlier: Sequence[Post] = ()
    ) -> Wake:
        if event.message_count < post.number:
            event = self.lifecycle.peek(event.id)
        *passed, message = (message_in(event.id, each) for each in (*earlier, post))
        wake = Wake(message, thread_of(event, [post]), post.number, tuple(passed))
        if self.deliver:
            self.deliver(wake)
        with suppress(NoAccessError):  # A reader that cannot write records nothing.
            if cursor:
                self.handle.mark_read(Cursor(event.id, cursor, post.number))
            call = self.handle.workspace.call()
            if shown := blockers.shown_mark(call, event, self.name, post.number):
                self.handle.mark_read(shown)
        return wake


def _leases_left(rows: list[threads.Row]) -> Iterator[float]:
    now = datetime.now(UTC)
    ends = (state.lease_until for _, state in rows if state.lease_until)
    return ((end - now).total_seconds() for end in ends if end > now)


class _Changes:
    """`seen` has each thread's length at the last look. The first look goes by the cursors."""

    def __init__(self, agent: str | None, statuses: tuple[str, ...]):
        self._agent, self._statuses = agent, statuses
        self.seen: dict[str, int] | None = None

    def of(
        self, row: Summary, state: ThreadState, mailbox: Mailbox
    ) -> tuple[Post, str | None] | None:
        """The post to tell of, and the cursor that then moves."""
        agent = self._agent
        if agent and not involves(state, agent):
            return None
        cursor, posts = agent and f"{agent}\nwatch", iter(list[Post]())
        if self.seen is not None and row.message_count > self.seen.get(row.id, 0):
            posts = mailbox.after(self.seen.get(row.id, 0))
        elif self.seen is None and agent and cursor and self._wants(state.status):
            read_to = max(mailbox.cursor(agent), mailbox.cursor(cursor), state.since - 1)
            posts = self._unanswered(mailbox, read_to)
        if post := next(filter(self._is_wanted, posts), None):
            return post, cursor
        return self._lapsed(state, mailbox)

    def _wants(self, status: str) -> bool:
        return not self._statuses or status in self._statuses

    def _is_wanted(self, post: Post) -> bool:
        state = post.thread
        if not state or post.sender == self._agent or not self._wants(state.status):
            return False
        return post.kind != "event" or state.since == post.number  # Not a renewal.

    def _unanswered(self, mailbox: Mailbox, read_to: int) -> Iterator[Post]:
        """Newest first, back to the agent's own last answer."""
        for post in filter(None, map(mailbox.get, range(mailbox.count(), read_to, -1))):
            if post.sender == self._agent and post.kind == "answer":
                return
            yield post

    def _lapsed(self, state: ThreadState, mailbox: Mailbox) -> tuple[Post, str] | None:
        """Work whose lease has run out is as good as pending, though no step says so."""
        agent = self._agent
        if not (agent and state.lease_until and self._wants("pending")) or is_leased(state):
            return None
        cursor = f"{agent}\nlapsed"
        if state.assigned_to == agent or mailbox.cursor(cursor) >= state.claimed:
            return None
        claim = mailbox.get(state.claimed)
        return claim and (claim, cursor)
