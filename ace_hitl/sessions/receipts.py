"""Marks as read what has been passed on.

A server cannot see that its caller has passed anything on. So it sends a receipt in place of each
mark, and the caller sends that back.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from ace_hitl.lifecycle import mail, steering
from ace_hitl.lifecycle.core import Lifecycle
from ace_hitl.lifecycle.sessions import note_told
from ace_hitl.model.errors import NotFoundError
from ace_hitl.model.mail import Cursor, Receipt
from ace_hitl.sessions import lookup, tasks
from ace_hitl.sessions.lookup import LocatedSession
from ace_hitl.workspace.verbs import verb
from ace_hitl.workspace.workspace import Workspace


@contextmanager
def marking_read(found: LocatedSession, lifecycle: Lifecycle, receipt: Receipt) -> Iterator[None]:
    """Needs the inbox's `taking`. What could keep the marks from being made fails first."""
    workspace = found.workspace
    if workspace.receipts is not None:
        if receipt.posts:
            steering.note_sent_out(lifecycle, found.id, receipt.posts[-1])
        yield
        if receipt != Receipt():
            posts = tuple(post._replace(body="") for post in receipt.posts)
            workspace.receipts.append(receipt._replace(session=found.id, posts=posts))
        return
    with _marking(found, lifecycle, receipt):
        yield


@contextmanager
def _marking(found: LocatedSession, lifecycle: Lifecycle, receipt: Receipt) -> Iterator[None]:
    workspace = found.workspace
    delivering = steering.delivering(lifecycle, workspace.call(), found.id, [*receipt.posts])
    with delivering, ExitStack() as stack:
        for ref, reader, number in receipt.cursors:
            handle, event_id = workspace.stores.find(ref, "all")
            mailbox = stack.enter_context(handle.open()).store.mailbox(event_id)
            stack.enter_context(mailbox.advancing(reader, min(number, mailbox.count())))
        yield
        with found.handle.as_owner():  # Those stores may be another user's.
            for event_id in receipt.heard:
                lifecycle.store.sessions().forget_asked(found.id, event_id)
    tasks.remove_delivered(workspace, [p.id for p in receipt.posts if p.kind == "task"])
    if receipt.paused is not None:
        note_told(lifecycle, found.id, receipt.paused)


@verb("receipts", "agent")
def acknowledge(workspace: Workspace, receipts: tuple[Receipt, ...]) -> None:
    for receipt in receipts:
        with suppress(NotFoundError):
            if receipt.session is None:
                for cursor in receipt.cursors:
                    _move(workspace, cursor)
            elif found := lookup.exactly(workspace, receipt.session):
                _take(found, receipt)


def _move(workspace: Workspace, cursor: Cursor) -> None:
    with workspace.open_event(cursor.event_id, "all") as (_, lifecycle, event_id):
        mailbox = lifecycle.store.mailbox(event_id)
        mailbox.move_cursor(cursor.reader, min(cursor.number, mailbox.count()))


def _take(found: LocatedSession, receipt: Receipt) -> None:
    """Only posts that are still queued, so a receipt that is sent again does nothing."""
    with found.open() as lifecycle, lifecycle.store.mailbox(mail.inbox_of(found.id)).taking():
        ids = {post.id for post in receipt.posts}
        posts = tuple(post for post in steering.queued(lifecycle, found.id) if post.id in ids)
        heard = tuple({*lifecycle.store.sessions().asked(found.id)}.intersection(receipt.heard))
        with _marking(found, lifecycle, receipt._replace(posts=posts, heard=heard)):
            pass
