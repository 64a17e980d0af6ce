"""Waits until a thread has a reply.

A cursor moves only after the message has been handed over, so a wait that is killed misses nothing.
"""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from typing import NamedTuple

from ace_hitl.lifecycle import blockers
from ace_hitl.lifecycle.core import Lifecycle
from ace_hitl.lifecycle.posting import is_for
from ace_hitl.model.describe import time_left
from ace_hitl.model.errors import (
    EventCancelledError,
    NoAccessError,
    NoAnswerError,
    NotFoundError,
)
from ace_hitl.model.mail import Cursor, Post
from ace_hitl.model.threads import (
    REPLY_KINDS,
    Wake,
    is_leased,
    is_person,
    message_in,
    require_open,
    thread_of,
)
from ace_hitl.model.times import spell_duration
from ace_hitl.model.transitions import cancellation_of
from ace_hitl.model.values import Event
from ace_hitl.store.protocol import Mailbox
from ace_hitl.workspace.store_handle import StoreHandle
from ace_hitl.workspace.waits import Sleep, Waiting

Deliver = Callable[[Wake], None]
_LOOK_EVERY_S = 0.5


class ReplyWait(NamedTuple):
    """With no `kinds`, the usual ones end it."""

    reader: str | None
    kinds: tuple[str, ...]
    after_message: str | None
    after_event: int | None
    timeout: float


def waiting_for_reply(
    handle: StoreHandle, event_id: str, how: ReplyWait, deliver: Deliver
) -> Waiting[Wake]:
    call, deadline = handle.workspace.call(), handle.workspace.deadline(how.timeout)
    with handle.open() as lifecycle, ExitStack() as stack:
        store, mailbox = lifecycle.store, lifecycle.store.mailbox(event_id)
        event = lifecycle.get(call, event_id)
        seen = _start(mailbox, event, how)
        if event.thread and event.thread.question_id and how.reader == event.thread.assigned_to:
            with suppress(NoAccessError, NotFoundError):
                stack.enter_context(store.attend(event.thread.question_id, "waiter"))
        watch = None
        while True:
            event = blockers.current(lifecycle, call, lifecycle.glance(event_id))
            for post in mailbox.after(seen):
                seen = post.number
                if _is_reply(post, event, how):
                    earlier = _passed_over(mailbox, how.reader, post)
                    reader = how.reader
                    wake = hand_over(
                        handle, lifecycle, event, post, reader, deliver, reader, earlier
                    )
                    if post.thread and post.thread.status == "cancelled":
                        _require_running(lifecycle.glance(event_id))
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


def _is_reply(post: Post, event: Event, how: ReplyWait) -> bool:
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


def _no_reply(event: Event, how: ReplyWait, seen: int) -> NoAnswerError:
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


def hand_over(
    handle: StoreHandle,
    lifecycle: Lifecycle,
    event: Event,
    post: Post,
    cursor: str | None,
    deliver: Deliver,
    reader: str | None,
    earlier: Sequence[Post] = (),
) -> Wake:
    if event.message_count < post.number:
        event = lifecycle.glance(event.id)
    wake = Wake(
        message_in(event.id, post),
        thread_of(event, [post]),
        post.number,
        tuple(message_in(event.id, other) for other in earlier),
    )
    deliver(wake)
    with suppress(NoAccessError):  # A reader that cannot write records nothing.
        if cursor:
            handle.mark_read(Cursor(event.id, cursor, post.number))
        if shown := blockers.shown_mark(handle.workspace.call(), event, reader, post.number):
            handle.mark_read(shown)
    return wake
