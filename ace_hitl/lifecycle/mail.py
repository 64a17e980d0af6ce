"""Mail outside events: the Overseer's outbox, reports, and what sessions build on.

A taker reads, passes the message on and only then acknowledges, so none is lost.
"""

from ace_hitl.lifecycle.core import Lifecycle, logged
from ace_hitl.model.errors import InvalidInputError, NotFoundError
from ace_hitl.model.ids import message_id_for, session_key
from ace_hitl.model.mail import Post
from ace_hitl.model.record import Call, is_elsewhere, step_of
from ace_hitl.model.text import clean_text, trimmed
from ace_hitl.model.values import Message

OVERSEER, TASKS, REPORTS = "overseer", "tasks", "reports"
READ_MARKS = "reports-read"
STARTS = "starts"
"""Has no posts. Its taker is the one who may start a managed session."""
_MAX_REPLY_TO = 64


def inbox_of(session_id: str) -> str:
    return f"session-{session_key(session_id)}"


def checkpoints_of(session_id: str) -> str:
    return f"checkpoints-{session_key(session_id)}"


def draft(call: Call, kind: str, text: str, sender: str | None = None) -> Post:
    if not (text := clean_text(text, "message", trim=trimmed)):
        raise InvalidInputError("The message is empty.")
    return Post(
        message_id_for(call.operation), sender or call.user, call.stamp().at, kind, body=text
    )


def post(lifecycle: Lifecycle, call: Call, mailbox: str, drafted: Post) -> Post:
    posted = lifecycle.store.mailbox(mailbox).post(drafted)
    if posted.created_at == drafted.created_at:
        details = logged(posted) | ({"session": call.session} if call.session else {})
        log(lifecycle, call, "message.sent", posted.id, mailbox=mailbox, **details)
    return posted


def as_message(post: Post) -> Message:
    message = Message(post.id, post.body, post.sender, post.created_at, post.reply_to, post.kind)
    return message._replace(to=post.to, masked=post.masked)


def send(
    lifecycle: Lifecycle, call: Call, mailbox: str, text: str, reply_to: str | None
) -> Message:
    drafted = draft(call, "message", text)
    reply_to = clean_text(reply_to or "", "--reply-to") or None
    if reply_to and (len(reply_to) > _MAX_REPLY_TO or len(reply_to.split()) > 1):
        raise InvalidInputError(
            f"--reply-to takes a message id of up to {_MAX_REPLY_TO} characters."
        )
    return as_message(post(lifecycle, call, mailbox, drafted._replace(reply_to=reply_to)))


def pending(lifecycle: Lifecycle, mailbox: str) -> list[Message]:
    return [as_message(post) for post in lifecycle.store.mailbox(mailbox).after(0)]


def acknowledge(lifecycle: Lifecycle, call: Call, mailbox: str, message_id: str) -> None:
    """The message is gone then, so only the log can tell that a client's try is a repeat."""
    repeatable = {"operation": call.operation} if is_elsewhere(call.worktree) else {}
    with lifecycle.store.together():
        if not lifecycle.store.mailbox(mailbox).remove(message_id):
            raise NotFoundError(
                f"Message '{message_id}' not found. It may be acknowledged already."
            )
        log(lifecycle, call, "message.acknowledged", message_id, mailbox=mailbox, **repeatable)


def log(lifecycle: Lifecycle, call: Call, name: str, about: str, **details: object) -> None:
    """A step of a message or a session."""
    lifecycle.store.log([step_of(call, name, about, details)])
