"""Hands a session its messages, and takes its replies.

A message counts as delivered only once `deliver` has returned.
"""

import time
from collections.abc import Callable
from contextlib import ExitStack

from ace_hitl.lifecycle import mail, steering
from ace_hitl.lifecycle.core import Lifecycle
from ace_hitl.model.errors import NoAnswerError, NotFoundError
from ace_hitl.model.mail import Receipt
from ace_hitl.model.sessions import Delivery
from ace_hitl.model.times import DEFAULT_WAIT_S, positive_or
from ace_hitl.model.values import Message
from ace_hitl.sessions import heartbeat, lookup
from ace_hitl.sessions.lookup import LocatedSession
from ace_hitl.sessions.receipts import marking_read
from ace_hitl.workspace.verbs import on_client, verb
from ace_hitl.workspace.waits import Sleep, Waiting, finish
from ace_hitl.workspace.workspace import Workspace

Deliver = Callable[[Delivery], None]


def _receive_in_turn(
    workspace: Workspace, peek: bool, wait: bool, timeout: float | None, deliver: Deliver | None
) -> Delivery:
    """Clients on one machine take turns, and none may hold its turn while it waits."""
    if wait and peek:
        return finish(_awaiting_mail(workspace, peek, _seconds(timeout), deliver))
    if wait:
        finish(_awaiting_mail(workspace, True, _seconds(timeout), None, taker=True))
    return _take_mail(workspace, peek, deliver)


@on_client(_receive_in_turn)
def receive(
    workspace: Workspace, peek: bool, wait: bool, timeout: float | None, deliver: Deliver | None
) -> Delivery:
    if wait:
        return finish(_awaiting_mail(workspace, peek, _seconds(timeout), deliver))
    return _take_mail(workspace, peek, deliver)


def _seconds(timeout: float | None) -> float:
    return positive_or(timeout, DEFAULT_WAIT_S)


@verb("sessions.take_mail", "agent", takes=True)
def _take_mail(workspace: Workspace, peek: bool, deliver: Deliver | None) -> Delivery:
    found = _peeked_at(workspace, peek) or heartbeat.check_in(workspace)
    return take(found, deliver, peek=peek)


@verb("sessions.await_mail", "agent", waits=True)
def _awaiting_mail(
    workspace: Workspace, peek: bool, timeout: float, deliver: Deliver | None, taker: bool = False
) -> Waiting[Delivery]:
    known = _peeked_at(workspace, peek and not taker)
    found = known or heartbeat.check_in(workspace, warns=True)
    try:
        return (yield from taking(found, deliver, peek=peek, wait_s=timeout))
    finally:
        if not known:
            heartbeat.record_if_known(workspace, quiet=True)


def _peeked_at(workspace: Workspace, peek: bool) -> LocatedSession | None:
    """Anyone may peek, so that is no heartbeat."""
    session = workspace.caller.session
    return lookup.exactly(workspace, session) if peek and session else None


def take(found: LocatedSession, deliver: Deliver | None = None, *, peek: bool = False) -> Delivery:
    return finish(taking(found, deliver, peek=peek, wait_s=None))


def taking(
    found: LocatedSession, deliver: Deliver | None, *, peek: bool, wait_s: float | None
) -> Waiting[Delivery]:
    """A wait also ends at a pause or a resume that the session was not told of."""
    name, was_paused = mail.inbox_of(found.id), found.record.knows_pause
    deadline, deliver = found.workspace.deadline(wait_s or 0), deliver or (lambda _: None)
    with found.open() as lifecycle, ExitStack() as stack:
        store, watch = lifecycle.store, None
        while True:
            is_last = wait_s is None or _is_paused(lifecycle, found.id) != was_paused
            if delivery := _take(found, lifecycle, deliver, peek, even_empty=is_last):
                return delivery
            if (left := deadline - time.monotonic()) <= 0:
                news = "It is still paused" if was_paused else "No message came"
                raise NoAnswerError(
                    f"Session '{found.id}': {news}. To go on waiting, run this again."
                )
            if watch is None:
                stack.enter_context(store.sessions().present_as(found.id, for_mail=True))
                watch = stack.enter_context(store.listen(name))
            else:
                yield Sleep(watch, left)


def _is_paused(lifecycle: Lifecycle, session_id: str) -> bool:
    if stored := lifecycle.store.sessions().read(session_id):
        return stored.record.paused
    raise NotFoundError(f"Session '{session_id}' was removed, perhaps with its worktree.")


def _take(
    found: LocatedSession, lifecycle: Lifecycle, deliver: Deliver, peek: bool, *, even_empty: bool
) -> Delivery | None:
    with ExitStack() as stack:
        if not peek:
            stack.enter_context(lifecycle.store.mailbox(mail.inbox_of(found.id)).taking())
        posts = steering.queued(lifecycle, found.id)
        if not (posts or even_empty):
            return None
        messages = (
            mail.as_message(p)._replace(state="queued" if peek else "delivered") for p in posts
        )
        delivery = Delivery(found.id, _is_paused(lifecycle, found.id), tuple(messages))
        told = delivery.paused if delivery.paused != found.record.knows_pause else None
        receipt = Receipt() if peek else Receipt(posts=tuple(posts), paused=told)
        with marking_read(found, lifecycle, receipt):
            deliver(delivery)
        return delivery


def reply(
    found: LocatedSession, text: str, reply_to: str | None = None, require_awaiting: bool = False
) -> Message | None:
    call = found.workspace.call()
    with found.open() as lifecycle:
        return steering.reply(lifecycle, call, found.id, text, reply_to, require_awaiting)
