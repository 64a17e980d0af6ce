"""A session's inbox. It holds both ways of the talk; cursors give each message its state.

A message's credentials are masked once it is delivered, and a reply's from the start, as a report's
are. Only what may be read later, or be given to another session, stays whole for longer:
for at most as long as an unread answer.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from itertools import takewhile

from ace_hitl.lifecycle import mail
from ace_hitl.lifecycle.core import Lifecycle
from ace_hitl.lifecycle.masking import UNREAD_LIFETIME_S, mask_posts
from ace_hitl.model.errors import (
    BrokenFileError,
    ConflictError,
    NoAccessError,
    NotFoundError,
    StorageError,
)
from ace_hitl.model.mail import Post
from ace_hitl.model.masking import masked_post
from ace_hitl.model.record import Call
from ace_hitl.model.sessions import SessionRecord
from ace_hitl.model.values import Message
from ace_hitl.store.protocol import Mailbox

_DELIVERED, _REPLIED = "delivered", "replied"
_SENT_OUT, _SEEN, _AGED = "sent out", "seen", "aged"
_REPLY = "reply"
_MOST_QUEUED = 200
_NEVER_CUT_BYTES = 4000


def _inbox(lifecycle: Lifecycle, session_id: str) -> Mailbox:
    return lifecycle.store.mailbox(mail.inbox_of(session_id))


def tell(lifecycle: Lifecycle, call: Call, session_id: str, post: Post) -> Message:
    if len(queued(lifecycle, session_id)) >= _MOST_QUEUED:
        raise ConflictError(
            f"Session '{session_id}' has {_MOST_QUEUED} messages that it has not taken, which is "
            "the limit. Send this one when it has.",
            code="flood",
        )
    return mail.as_message(
        mail.post(lifecycle, call, mail.inbox_of(session_id), post._replace(to=session_id))
    )


def queued(lifecycle: Lifecycle, session_id: str) -> list[Post]:
    inbox = _inbox(lifecycle, session_id)
    return [post for post in inbox.after(inbox.cursor(_DELIVERED)) if post.kind != _REPLY]


@contextmanager
def delivering(
    lifecycle: Lifecycle, call: Call, session_id: str, posts: list[Post]
) -> Iterator[None]:
    """Needs the inbox's `taking`. A full disk fails this first, or they would come without end."""
    if not posts:
        yield
        return
    with _inbox(lifecycle, session_id).advancing(_DELIVERED, posts[-1].number):
        yield
    mail.log(lifecycle, call, "session.delivered", session_id, messages=[p.id for p in posts])
    with suppress(StorageError, OSError):  # It stands as delivered, and a reply tries again.
        _mask(lifecycle, session_id, (p for p in posts if p.kind != "task" and not _may_be_cut(p)))


def _may_be_cut(post: Post) -> bool:
    """By a hook, which sends the agent to `session show` for the rest, before it replies."""
    return len(post.body.encode()) + 4 * post.body.count("\n") > _NEVER_CUT_BYTES


def _mask(lifecycle: Lifecycle, session_id: str, delivered: Iterable[Post]) -> None:
    """A managed session's restart needs its prompt and its tasks."""
    if posts := [post for post in delivered if masked_post(post) is not post]:
        stored = lifecycle.store.sessions().read(session_id)
        run = stored and not stored.record.cleared and stored.record.managed
        if run and not run.replaced_by:
            posts = [post for post in posts if post.number > 1 and post.kind != "task"]
        mask_posts(_inbox(lifecycle, session_id), posts)


def mask_history(lifecycle: Lifecycle, session_id: str, *, handed_over: bool = False) -> None:
    """When it ends. What is queued stays whole, unless it was handed over or given up."""
    inbox = _inbox(lifecycle, session_id)
    last = inbox.count() if handed_over else inbox.cursor(_DELIVERED)
    _mask(
        lifecycle, session_id, (p for p in inbox.after(0) if p.number <= last or p.kind == _REPLY)
    )


def mask_old(lifecycle: Lifecycle, records: Iterable[SessionRecord]) -> None:
    """In these sessions' inboxes, the queue of tasks and the outbox: a reader may never come."""
    long_ago = datetime.now(UTC) - timedelta(seconds=UNREAD_LIFETIME_S)
    inboxes = {mail.inbox_of(each.id): each.id for each in records if each.first_seen_at < long_ago}
    for name in (mail.TASKS, mail.OVERSEER, *inboxes):
        with suppress(NoAccessError, StorageError, OSError):  # The next look tries again.
            mailbox = lifecycle.store.mailbox(name)
            unchecked = mailbox.after(mailbox.cursor(_AGED))
            if old := [*takewhile(lambda post: post.created_at < long_ago, unchecked)]:
                if name in inboxes:
                    _mask(lifecycle, inboxes[name], old)
                else:
                    mask_posts(mailbox, old)
                mailbox.move_cursor(_AGED, old[-1].number)


def note_sent_out(lifecycle: Lifecycle, session_id: str, post: Post) -> None:
    """To a server's client, whose receipt is yet to come."""
    _inbox(lifecycle, session_id).move_cursor(_SENT_OUT, post.number)


def withdraw(lifecycle: Lifecycle, session_id: str, post: Post) -> bool:
    inbox = _inbox(lifecycle, session_id)
    with inbox.taking():
        if post.number <= max(map(inbox.cursor, (_DELIVERED, _SENT_OUT))):
            raise ConflictError(
                f"Session '{session_id}' has been given that message already, so it cannot be "
                "withdrawn. Tell it what to do instead.",
                code="invalid_state",
            )
        return inbox.remove(post.id)


def latest_reply(
    lifecycle: Lifecycle, session_id: str, people: Sequence[str]
) -> tuple[str | None, tuple[str, ...]]:
    """Its id, and those of `people` who have seen it. What was seen on files has no id here."""
    inbox = _inbox(lifecycle, session_id)
    by_all, *by_each = inbox.cursors([_SEEN, *map(_seen_by, people)])
    for number in range(inbox.count(), by_all, -1):
        with suppress(BrokenFileError):
            if (post := inbox.get(number)) and post.kind == _REPLY:
                pairs = zip(people, by_each, strict=True)
                return post.id, tuple(name for name, cursor in pairs if cursor >= number)
    return None, ()


def _seen_by(person: str) -> str:
    return f"{_SEEN} by {person}"


def mark_seen(lifecycle: Lifecycle, call: Call, session_id: str, message_id: str) -> None:
    """Files have one reader, under whatever name. Only a team server tells people apart."""
    inbox = _inbox(lifecycle, session_id)
    if not (post := inbox.find(message_id)):
        raise NotFoundError(f"Session '{session_id}' has no message '{message_id}'.")
    inbox.move_cursor(_seen_by(call.user) if call.role else _SEEN, post.number)


def history(lifecycle: Lifecycle, session_id: str, latest: int | None = None) -> list[Message]:
    inbox = _inbox(lifecycle, session_id)
    return _with_states(inbox, max(0, inbox.count() - latest) if latest else 0)


def _with_states(inbox: Mailbox, start: int) -> list[Message]:
    delivered, replied = inbox.cursor(_DELIVERED), inbox.cursor(_REPLIED)
    posts = list(inbox.after(start))
    singly = {post.reply_to for post in posts}
    messages = []
    for post in posts:
        message = mail.as_message(post)
        if post.kind == _REPLY or post.number <= delivered:
            settled = post.kind != _REPLY and (post.number <= replied or post.id in singly)
            message = message._replace(state="replied" if settled else "delivered")
        messages.append(message)
    return messages


def awaiting_reply(lifecycle: Lifecycle, session_id: str) -> set[str]:
    inbox = _inbox(lifecycle, session_id)
    since = _with_states(inbox, inbox.cursor(_REPLIED))
    return {m.id for m in since if m.state == "delivered" and m.kind != _REPLY}


def reply(
    lifecycle: Lifecycle,
    call: Call,
    session_id: str,
    text: str,
    reply_to: str | None,
    require_awaiting: bool,
) -> Message | None:
    """It settles `reply_to`, or else all that has been delivered. None if it was dropped."""
    inbox = _inbox(lifecycle, session_id)
    post = masked_post(mail.draft(call, _REPLY, text, session_id))
    delivered, replied = inbox.cursors([_DELIVERED, _REPLIED])
    if reply_to:
        if not (target := inbox.find(reply_to)) or target.kind == _REPLY:
            raise NotFoundError(f"Message '{reply_to}' was not sent to session '{session_id}'.")
        if target.number > delivered:
            raise ConflictError(
                f"Message '{reply_to}' is still queued. Take it first: ace-hitl session inbox",
                code="invalid_state",
            )
    if require_awaiting and not inbox.find(post.id):
        awaited = awaiting_reply(lifecycle, session_id)
        if not (reply_to in awaited if reply_to else awaited):
            return None
    post = mail.post(lifecycle, call, mail.inbox_of(session_id), post._replace(reply_to=reply_to))
    # A task is needed until now: one that gets no reply goes back to the queue.
    settled = [inbox.find(reply_to)] if reply_to else inbox.after(replied)
    _mask(lifecycle, session_id, (p for p in settled if p and p.number <= delivered))
    if not reply_to:
        inbox.move_cursor(_REPLIED, delivered)
    return mail.as_message(post)._replace(state="delivered")
