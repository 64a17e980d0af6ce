"""Hands a session its messages. One counts as delivered only once `deliver` has returned."""

import time
from collections.abc import Callable
from contextlib import ExitStack

from ace_hitl.lifecycle import mail, steering
from ace_hitl.lifecycle.core import Lifecycle
from ace_hitl.model.errors import NoAnswerError, NotFoundError
from ace_hitl.model.mail import Receipt
from ace_hitl.model.sessions import Delivery
from ace_hitl.sessions.finding import LocatedSession
from ace_hitl.sessions.receipts import passing_on
from ace_hitl.workspace.waits import Sleep, Waiting, finish

Deliver = Callable[[Delivery], None]


def take(found: LocatedSession, deliver: Deliver, *, peek: bool, wait_s: float | None) -> Delivery:
    return finish(taking(found, deliver, peek=peek, wait_s=wait_s))


def taking(
    found: LocatedSession, deliver: Deliver, *, peek: bool, wait_s: float | None
) -> Waiting[Delivery]:
    """A wait also ends at a pause or a resume that the session has not heard of."""
    name, was_paused = mail.inbox_of(found.id), found.stored.record.knows_pause
    deadline = found.handle.workspace.deadline(wait_s or 0)
    with found.handle.open() as lifecycle, ExitStack() as stack:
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
                stack.enter_context(store.sessions().attend(found.id, for_mail=True))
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
        told = delivery.paused if delivery.paused != found.stored.record.knows_pause else None
        with passing_on(found, Receipt() if peek else Receipt(posts=tuple(posts), paused=told)):
            deliver(delivery)
        return delivery
