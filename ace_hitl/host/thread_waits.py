"""Blocks until a thread has a reply, or until any thread changes.

A cursor moves only after the message has been handed over, so a wait that is killed misses nothing.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from typing import NamedTuple

from ace_hitl.host.workspace import Site
from ace_hitl.lifecycle import blockers, threads
from ace_hitl.lifecycle.core import Lifecycle
from ace_hitl.lifecycle.posting import is_for
from ace_hitl.lifecycle.view import view
from ace_hitl.model.describe import time_left
from ace_hitl.model.errors import (
    EventCancelledError,
    NoAccessError,
    NoAnswerError,
    NotFoundError,
)
from ace_hitl.model.folders import THREADS
from ace_hitl.model.mail import Post
from ace_hitl.model.threads import (
    REPLY_KINDS,
    Wake,
    involves,
    is_leased,
    message_in,
    require_open,
    thread_of,
)
from ace_hitl.model.times import spell_duration
from ace_hitl.model.transitions import cancellation_of
from ace_hitl.model.values import Event
from ace_hitl.store.protocol import Mailbox

Deliver = Callable[[Wake], None]
_LOOK_EVERY_S = 0.5
_RELIST_EVERY_S = 10


class ReplyWait(NamedTuple):
    """With no `kinds`, any will do."""

    reader: str | None
    kinds: tuple[str, ...]
    after_message: str | None
    after_event: int | None
    timeout: float


def wait_reply(site: Site, event_id: str, how: ReplyWait, deliver: Deliver) -> Wake:
    call, deadline = site.workspace.call(), time.monotonic() + how.timeout
    with site.entered() as lifecycle, ExitStack() as stack:
        store, mailbox = lifecycle.store, lifecycle.store.mailbox(event_id)
        event = lifecycle.get(call, event_id)
        seen = _start(mailbox, event, how)
        if event.thread and event.thread.question_id and how.reader == event.thread.assigned_to:
            with suppress(NoAccessError, NotFoundError):
                stack.enter_context(store.attend(event.thread.question_id, "waiter"))
        watch = None
        while True:
            event = blockers.current(lifecycle, call, _glance(lifecycle, event_id))
            for post in mailbox.after(seen):
                seen = post.number
                if is_for(how.reader, post) and (not how.kinds or post.kind in how.kinds):
                    wake = _hand_over(lifecycle, event, post, how.reader, deliver)
                    if post.thread and post.thread.status == "cancelled":
                        _require_running(_glance(lifecycle, event_id))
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
                watch.wait(min(left, _LOOK_EVERY_S) if asks else left)


def _glance(lifecycle: Lifecycle, event_id: str) -> Event:
    """With no lock, which the sender still holds."""
    return view(lifecycle.read(lifecycle.store.read(event_id)))


def _start(mailbox: Mailbox, event: Event, how: ReplyWait) -> int:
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


def _require_running(event: Event) -> None:
    if event.state == "cancelled":
        raise EventCancelledError(f"{cancellation_of(event)} Stop working on it.", event=event)
    require_open(event)


def _no_reply(event: Event, how: ReplyWait, seen: int) -> NoAnswerError:
    import shlex

    who = ["--agent", how.reader] if how.reader else []
    again = ["ace-hitl", "thread", "wait-reply", event.id, *who]
    if not how.reader or how.after_message or how.after_event is not None:
        again += ["--after-event", str(seen)]  # Otherwise its cursor says where to go on.
    again += ["--kinds", ",".join(how.kinds)] if how.kinds not in ((), REPLY_KINDS) else []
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


def _hand_over(
    lifecycle: Lifecycle, event: Event, post: Post, cursor: str | None, deliver: Deliver
) -> Wake:
    if event.message_count < post.number:
        event = _glance(lifecycle, event.id)
    wake = Wake(message_in(event.id, post), thread_of(event, [post]), post.number)
    deliver(wake)
    if cursor:
        with suppress(NoAccessError):  # A reader that cannot write records nothing.
            lifecycle.store.mailbox(event.id).move_cursor(cursor, post.number)
    return wake


def watch(
    site: Site, agent: str | None, statuses: tuple[str, ...], timeout: float, deliver: Deliver
) -> Wake:
    """An agent first hears of threads that are already as it wants, and news to it."""
    call, deadline = site.workspace.call(), time.monotonic() + timeout
    # Its own cursor, since hearing of a thread is not reading it.
    cursor = agent and f"{agent}\nwatch"

    def is_wanted(post: Post) -> bool:
        state = post.thread
        if not state or post.sender == agent or (statuses and state.status not in statuses):
            return False
        return post.kind != "event" or state.since == post.number  # Not a renewal.

    with site.entered() as lifecycle, lifecycle.store.listen(THREADS) as bell:
        seen: dict[str, int] | None = None
        while True:
            rows = threads.listed(lifecycle, call)
            for row, state in threads.most_urgent_first(rows):
                if agent and not involves(state, agent):
                    continue
                mailbox = lifecycle.store.mailbox(row.id)
                if seen is not None:
                    is_new = row.message_count > seen.get(row.id, 0)
                    posts = mailbox.after(seen.get(row.id, 0)) if is_new else iter(())
                elif agent and cursor and (not statuses or state.status in statuses):
                    posts = _latest(mailbox, max(map(mailbox.cursor, (agent, cursor))))
                else:
                    continue
                if post := next(filter(is_wanted, posts), None):
                    return _hand_over(lifecycle, _glance(lifecycle, row.id), post, cursor, deliver)
            seen = {row.id: row.message_count for row, _ in rows}
            if (left := deadline - time.monotonic()) <= 0:
                raise NoAnswerError(
                    f"No thread became {' or '.join(statuses) or 'different'} in that time.",
                    code="no_matching_work",
                )
            bell.wait(min(left, _RELIST_EVERY_S))


def _latest(mailbox: Mailbox, heard: int) -> Iterator[Post]:
    """The last post that is news, renewals aside."""
    for post in filter(None, map(mailbox.get, range(mailbox.count(), heard, -1))):
        if post.kind != "event" or (post.thread and post.thread.since == post.number):
            yield post
            return
