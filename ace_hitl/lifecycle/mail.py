"""Messages. A taker reads, passes the message on and then acknowledges, so none is lost."""

from ace_hitl.lifecycle.core import Lifecycle
from ace_hitl.model.errors import InvalidInputError, NotFoundError
from ace_hitl.model.ids import message_id_for
from ace_hitl.model.record import Call
from ace_hitl.model.text import clean_text
from ace_hitl.model.values import LogEntry, Message

OVERSEER = "overseer"
_MAX_REPLY_TO = 64


def send(
    lifecycle: Lifecycle, call: Call, mailbox: str, text: str, reply_to: str | None
) -> Message:
    text, reply_to = clean_text(text, "message"), clean_text(reply_to or "", "--reply-to") or None
    if not text:
        raise InvalidInputError("The message is empty.")
    if reply_to and (len(reply_to) > _MAX_REPLY_TO or len(reply_to.split()) > 1):
        raise InvalidInputError(
            f"--reply-to takes a message id of up to {_MAX_REPLY_TO} characters."
        )
    message = Message(message_id_for(call.operation), text, call.user, call.stamp().at, reply_to)
    posted = lifecycle.store.post(mailbox, message)
    if posted is message:
        _log(lifecycle, call, "sent", message.id, mailbox=mailbox, text=text)
    return posted


def acknowledge(lifecycle: Lifecycle, call: Call, mailbox: str, message_id: str) -> None:
    if not lifecycle.store.remove_message(mailbox, message_id):
        raise NotFoundError(f"Message '{message_id}' not found. It may be acknowledged already.")
    _log(lifecycle, call, "acknowledged", message_id, mailbox=mailbox)


def _log(lifecycle: Lifecycle, call: Call, name: str, message_id: str, **details: object) -> None:
    entry = LogEntry(
        at=call.stamp().at,
        name=f"hitl.message.{name}",
        id=message_id,
        title=None,
        request_id=None,
        by=call.user,
        face=call.face,
        worktree=call.worktree,
        open=False,
        details=details,
    )
    lifecycle.store.log([entry])
