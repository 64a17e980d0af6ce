"""What a store holds, in the form in which it goes to another."""

import re
from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple

from ace_hitl.model.errors import InvalidInputError
from ace_hitl.model.ids import is_event_id, is_message_id
from ace_hitl.model.mail import Post
from ace_hitl.model.record import Record, Stamp, is_elsewhere
from ace_hitl.model.sessions import SessionRecord
from ace_hitl.model.text import MAX_FILE_BYTES, too_large
from ace_hitl.model.values import LogEntry

_MAILBOX = r"overseer|tasks|reports(-read)?|(session|checkpoints)-[a-z0-9]{0,24}-[0-9a-f]{8}"


class Mail(NamedTuple):
    """A mailbox, or a run of its posts. `cursors` are by the keys of their readers."""

    name: str
    posts: tuple[Post, ...]
    cursors: Mapping[str, int]


class EventBundle(NamedTuple):
    """One that is `handed_over` names a new requester, who replaces any that the target has."""

    id: str
    text: str
    modified_at: datetime
    shelf: str
    record: Record
    mark: Stamp | None
    flagged: bool
    mail: Mail
    attachments: Mapping[str, bytes] = {}
    handed_over: bool = False


class SessionBundle(NamedTuple):
    record: SessionRecord
    seen_at: datetime
    idle: bool
    unheard: tuple[str, ...]
    handed_over: bool = False


class Omission(NamedTuple):
    """What was not copied. `kind` is broken, duplicate, conflict, refused or secret."""

    kind: str
    id: str | None
    message: str


Item = EventBundle | SessionBundle | Mail | LogEntry | Omission


class Position(NamedTuple):
    """Where the reading of a store goes on. `part` counts events, sessions, mail and the log."""

    part: int = 0
    name: str = ""
    number: int = 0


class Batch(NamedTuple):
    """`rest` is None in the last."""

    events: tuple[EventBundle, ...] = ()
    sessions: tuple[SessionBundle, ...] = ()
    mail: tuple[Mail, ...] = ()
    steps: tuple[LogEntry, ...] = ()
    omitted: tuple[Omission, ...] = ()
    rest: Position | None = None


class Extent(NamedTuple):
    events: int
    steps: int


class Copied(NamedTuple):
    """How much was new to the target. Of events, `updated` and `unchanged` count the rest."""

    events: int = 0
    updated: int = 0
    unchanged: int = 0
    sessions: int = 0
    messages: int = 0
    steps: int = 0
    omitted: tuple[Omission, ...] = ()

    def plus(self, other: "Copied") -> "Copied":
        counts = (ours + theirs for ours, theirs in zip(self[:6], other[:6], strict=True))
        return Copied._make((*counts, self.omitted + other.omitted))

    @property
    def failed(self) -> bool:
        """A secret stays behind by design."""
        return any(omission.kind != "secret" for omission in self.omitted)


def check(item: EventBundle | SessionBundle | Mail | LogEntry) -> None:
    """Its names become paths, and a worktree that is a plain path would count as the target's."""
    if not _is_zoned(item):
        raise InvalidInputError("It has a time with no zone.")
    if isinstance(item, EventBundle):
        parts = item.shelf.split("/") if item.shelf else []
        _require(is_event_id(item.id) and item.mail.name == item.id, "id")
        _require(all(part and part[0] != "." and "\0" not in part for part in parts), "folder")
        _require(is_elsewhere(item.record.worktree), "worktree")
        _check_posts(item.mail)
        if len(item.text.encode(errors="replace")) > MAX_FILE_BYTES:
            raise too_large("event file", MAX_FILE_BYTES)
    elif isinstance(item, SessionBundle):
        _require(all(map(is_event_id, item.unheard)), "question's id")
        _require(is_elsewhere(item.record.worktree), "worktree")
    elif isinstance(item, Mail):
        _require(re.fullmatch(_MAILBOX, item.name), "name")
        _check_posts(item)


def _check_posts(mail: Mail) -> None:
    _require(all(is_message_id(post.id) for post in mail.posts), "message's id")
    _require(all(re.fullmatch(r"[0-9a-f]{16}", key) for key in mail.cursors), "reader's key")


def _require(holds: object, what: str) -> None:
    if not holds:
        raise InvalidInputError(f"Its {what} is not one that a store may have.")


def _is_zoned(value: object) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_zoned, filter(None, value)))
    return not isinstance(value, datetime) or value.tzinfo is not None


class Remote(NamedTuple):
    """With no `database`, the server of ACE_HITL_URL and the project of its token."""

    database: str | None = None
    project: str | None = None
