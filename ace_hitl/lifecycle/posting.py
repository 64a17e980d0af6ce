"""Posts on an event, and who has read them."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from ace_hitl.lifecycle.core import Lifecycle
from ace_hitl.lifecycle.view import view
from ace_hitl.lifecycle.waits import is_requester
from ace_hitl.model.errors import InvalidInputError, NotFoundError
from ace_hitl.model.ids import message_id_for
from ace_hitl.model.mail import Content, Post
from ace_hitl.model.record import Call
from ace_hitl.model.threads import Thread, is_person, require_open, thread_of
from ace_hitl.model.values import ASKER, HUMAN, Event, Summary
from ace_hitl.store.protocol import Stored


class Posted(NamedTuple):
    event: Event
    post: Post


def drafted(call: Call, sender: str, to: str | None, kind: str, content: Content) -> Post:
    if kind not in ("progress", "result", "control") and not any(content):
        raise InvalidInputError("The message is empty. Give --summary, --body or --body-file.")
    post_id, at = message_id_for(call.operation), call.stamp().at
    author = call.user if sender == HUMAN else None
    return Post(post_id, sender, at, kind, to=to, author=author, **content._asdict())


def posted_by(lifecycle: Lifecycle, call: Call, event_id: str) -> Post | None:
    return lifecycle.store.mailbox(event_id).find(message_id_for(call.operation))


def asker_cursor(call: Call, stored: Stored) -> str:
    """Another session in the asker's worktree may be the asker, restarted, or a neighbour. So it
    gets the messages too, and takes none from the session that asked."""
    session = stored.record and stored.record.session
    return ASKER if not session or session == call.session else f"{ASKER}\n{call.session or ''}"


def unread_by_asker(lifecycle: Lifecycle, call: Call, stored: Stored) -> list[Post]:
    mailbox = lifecycle.store.mailbox(stored.id)
    read_to = max(map(mailbox.cursor, {ASKER, asker_cursor(call, stored)}))
    return [post for post in mailbox.after(read_to) if post.to == ASKER]


def side_of(lifecycle: Lifecycle, call: Call, stored: Stored, name: str | None) -> str:
    """Whether the caller is an ordinary event's asker, or the person.

    With no name and no session to go by, only a reply to what its wait has just handed over is the
    asker's. Any other doubt goes to the person: the worst of that is an asker who reads itself.
    """
    session, last = stored.record and stored.record.session, stored.last_post
    if call.role == "agent":
        return ASKER
    if name == ASKER or is_person(name):
        return ASKER if name == ASKER else HUMAN
    if session and call.session == session:
        return ASKER
    if not is_requester(call, stored) or "waiter" in stored.present:
        return HUMAN
    read_to = lifecycle.store.mailbox(stored.id).cursor(asker_cursor(call, stored))
    is_reply = last and last.to == ASKER and name != last.sender and read_to >= last.number
    return ASKER if is_reply else HUMAN


def converse(
    lifecycle: Lifecycle,
    call: Call,
    event_id: str,
    name: str | None,
    kind: str | None,
    content: Content,
) -> Posted:
    """A message between an ordinary event's asker and the person. It answers nothing."""
    with lifecycle.changing(call, event_id) as change:
        if earlier := posted_by(lifecycle, call, event_id):
            return Posted(change.event, earlier)
        require_open(change.event)
        if side_of(lifecycle, call, change.stored, name) == ASKER:
            post = drafted(call, name or ASKER, HUMAN, kind or "answer", content)
        else:
            sender = call.user if name in (None, HUMAN) else str(name)
            post = drafted(call, sender, ASKER, kind or "question", content)
        post = change.post(post)
        return Posted(change.commit(), post)


def is_for(reader: str | None, post: Post) -> bool:
    """In a thread, all that others wrote; on an ordinary event, what the other side did."""
    return post.sender != reader if post.thread else post.to == reader


def unread(lifecycle: Lifecycle, event_id: str, reader: str) -> Iterator[Post]:
    mailbox = lifecycle.store.mailbox(event_id)
    return (post for post in mailbox.after(mailbox.cursor(reader)) if is_for(reader, post))


def overviews(
    lifecycle: Lifecycle, call: Call, rows: list[Summary], reader: str | None
) -> Iterator[Thread]:
    """Each with its latest message."""
    for row in rows:
        with suppress(NotFoundError):
            reading = lifecycle.refresh(call, row.id, path=row.path)
            count = sum(1 for _ in unread(lifecycle, row.id, reader)) if reader else None
            yield thread_of(view(reading), [*filter(None, [reading.stored.last_post])], count)
