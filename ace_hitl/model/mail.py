"""Mail: one kind of post serves threads, sessions, reports, checkpoints and the outbox."""

import json
from datetime import datetime
from typing import NamedTuple

from ace_hitl.model.errors import InvalidInputError
from ace_hitl.model.text import MAX_TEXT_BYTES, clean_text, one_line, too_large
from ace_hitl.model.values import ThreadState

_MAX_NAME = 128
_MAX_ARTIFACTS = 100


class Artifact(NamedTuple):
    """A reference to a file, not a copy. `absolute_path` finds it from any worktree."""

    path: str
    kind: str = "file"
    metadata_json: str | None = None
    absolute_path: str | None = None


class Content(NamedTuple):
    """What a message says. All but the summary comes back byte for byte."""

    summary: str | None = None
    body: str = ""
    payload_json: str | None = None
    artifacts: tuple[Artifact, ...] = ()


class Post(NamedTuple):
    """Its mailbox gives the `number`. In a thread, `thread` is the state that it brought about.
    Only a report from another machine has a `worktree` and a `branch`. The `author` is the person
    behind the sender `human`. One that is `masked` has lost a credential."""

    id: str
    sender: str
    created_at: datetime
    kind: str
    number: int = 0
    to: str | None = None
    reply_to: str | None = None
    summary: str | None = None
    body: str = ""
    payload_json: str | None = None
    artifacts: tuple[Artifact, ...] = ()
    thread: ThreadState | None = None
    worktree: str | None = None
    branch: str | None = None
    author: str | None = None
    masked: bool = False


class Cursor(NamedTuple):
    event_id: str
    reader: str
    number: int


class Receipt(NamedTuple):
    """What counts as read once a delivery has been passed on.

    The rest goes with a `session`: the `posts` from its inbox, the questions whose end it has
    `heard`, and whether it was told that it is `paused`.
    """

    cursors: tuple[Cursor, ...] = ()
    session: str | None = None
    posts: tuple[Post, ...] = ()
    heard: tuple[str, ...] = ()
    paused: bool | None = None


def checked_name(name: str, what: str) -> str:
    name = clean_text(name, what)
    if not (0 < len(name) <= _MAX_NAME and name.isprintable()):
        raise InvalidInputError(f"The {what} takes 1 to {_MAX_NAME} characters, on one line.")
    return name


def checked_content(content: Content) -> Content:
    if len(content.artifacts) > _MAX_ARTIFACTS:
        raise InvalidInputError(f"A message takes at most {_MAX_ARTIFACTS} artifacts.")
    for artifact in content.artifacts:
        if not _exact(artifact.path, "artifact's path").strip():
            raise InvalidInputError("An artifact's path is empty.")
        checked_name(artifact.kind, "artifact's kind")
        _check_json(artifact.metadata_json, "artifact's metadata")
    _exact(
        "".join(f"{item.path}{item.metadata_json}" for item in content.artifacts), "artifact list"
    )
    _check_json(content.payload_json, "payload")
    summary = clean_text(content.summary or "", "summary") or None
    return content._replace(summary=summary, body=_exact(content.body, "body"))


def _exact(text: str, what: str) -> str:
    clean_text(text, what)
    if len(text.encode()) > MAX_TEXT_BYTES:
        raise too_large(what, MAX_TEXT_BYTES)
    return text


def _check_json(text: str | None, what: str) -> None:
    try:
        if text is not None:
            json.loads(_exact(text, what), parse_int=str, parse_constant=_not_json)
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(f"The {what} is not valid JSON: {error}") from None


def _not_json(word: str) -> None:
    raise ValueError(f"{word} is no JSON value")


def gist(content: Content | Post) -> str:
    """The summary, or else the start of the body."""
    return content.summary or one_line(content.body[:200])
