"""What the lifecycle needs from a place that keeps events."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from datetime import datetime
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol

from ace_hitl.model.record import Presence, Record, Slot, Stamp
from ace_hitl.model.values import LogEntry, Question, Summary
from ace_hitl.store.document import Document

if TYPE_CHECKING:
    from ace_hitl.model.mail import Post
    from ace_hitl.model.sessions import SessionRecord, StoredSession

RECENT_SESSIONS = 16
Progress = Callable[[str, int, int], None]
"""Is told what is being done, how much of it is done, and how much there is."""
Stray = Literal["stale", "typed"]
"""How the file of a sensitive event differs from its document, and so must be written again."""


class Stored(NamedTuple):
    """One reading of an event. `path` is only there to be shown. `approvers` are its project's."""

    id: str
    document: Document
    question: Question
    record: Record | None
    shelf: str
    path: str | None
    worktree: str | None
    branch: str | None
    owner: str
    modified_at: datetime
    version: object
    still: bool
    effect_start: Stamp | None
    present: frozenset[Presence]
    holds_secret: bool
    last_post: "Post | None"
    approvers: tuple[str, ...] = ()
    stray: Stray | None = None
    worktree_gone: bool = False

    @property
    def is_thread(self) -> bool:
        return bool(self.last_post and self.last_post.thread)


class Extras(NamedTuple):
    """What is stored with a new event, outside its document."""

    attachments: Mapping[str, bytes] = {}
    clipboard: str | None = None
    first_post: "Post | None" = None


class Selection(NamedTuple):
    """A folder, or `all` but those in `skip`. Without `with_json`, `json` may be missing.

    The rest are hints. Of the settled events that need nobody, a store may give only the `latest`
    so many, those settled `since` a time, or the latest so many of each of `sessions`.
    """

    folder: str
    skip: tuple[str, ...] = ()
    with_json: bool = False
    latest: int | None = None
    since: datetime | None = None
    sessions: tuple[str, ...] | None = None


Summariser = Callable[[Stored], tuple[Summary, bool]]
"""Also says whether the summary holds for as long as the stored event is unchanged."""


class Watch(Protocol):
    def wait(self, timeout: float) -> None:
        """Return once the event may have changed since the last return, or at the timeout."""

    def listen(self, listener: Callable[[], object]) -> None:
        """In a server: call it, from any thread, when `wait` would return. `wait(0)` follows."""


class Mailbox(Protocol):
    """Posts in order. Only reading from the start costs more in a long one."""

    def post(self, post: "Post") -> "Post":
        """Append it under the next number, or return the one that already has its id."""

    def count(self) -> int:
        """The last number that was given out."""

    def get(self, number: int) -> "Post | None": ...

    def find(self, post_id: str) -> "Post | None": ...

    def after(self, number: int) -> "Iterator[Post]":
        """Broken posts are warned of."""

    def remove(self, post_id: str) -> bool: ...

    def replace(self, post: "Post") -> None:
        """In place of the one with its id and number, unless that is gone. It wakes nobody."""

    def cursor(self, reader: str) -> int:
        """The number of the last post that this reader has had."""

    def cursors(self, readers: Sequence[str]) -> list[int]:
        """The `cursor` of each, in one reading."""

    def move_cursor(self, reader: str, number: int) -> None:
        """Never backwards."""

    def advancing(self, reader: str, number: int) -> AbstractContextManager[None]:
        """Move a cursor once the block has ended, for a reader that has no rival. What could keep
        it from moving fails before the block."""

    def taking(self) -> AbstractContextManager[object]:
        """Keeps other takers out, and no sender."""


class Sessions(Protocol):
    """The agents that a store knows."""

    def all(self) -> "Iterator[StoredSession]":
        """Broken ones are warned of."""

    def recent(self, worktree: str) -> "Iterator[StoredSession]":
        """The `RECENT_SESSIONS` that changed last, at a cost that does not grow with the others.
        Only a server's store tells worktrees apart."""

    def read(self, session_id: str) -> "StoredSession | None": ...

    def lock(self, session_id: str) -> AbstractContextManager[object]: ...

    def save(self, record: "SessionRecord") -> None:
        """Needs the session's lock."""

    def remove(self, session_id: str) -> None:
        """Needs the session's lock."""

    def touch(self, session_id: str, idle: bool | None) -> None:
        """Note a heartbeat. Unlike other writes, a power cut may undo it. An `idle` of None
        stays as it is."""

    def asked(self, session_id: str) -> list[str]:
        """The events whose end it was not told. Only a hint, which a recovery makes anew."""

    def note_asked(self, session_id: str, event_id: str) -> None: ...

    def forget_asked(self, session_id: str, event_id: str) -> None: ...

    def listen(self, session_id: str) -> AbstractContextManager[bool]:
        """Be the one process that wakes the session. False if another is."""

    def has_listener(self, session_id: str) -> bool: ...

    def present_as(self, session_id: str, for_mail: bool = False) -> AbstractContextManager[None]:
        """Be waiting until the block ends or the process dies."""

    def waits_for_mail(self, session_id: str) -> bool: ...

    def run(self, session_id: str) -> AbstractContextManager[None]:
        """Be its runner until the block ends or the process dies."""

    def has_runner(self, session_id: str) -> bool: ...


class Store(Protocol):
    """Writes to an event need its lock. Every write is durable when it returns, or in a store that
    `is_atomic`, with all the others when the outermost lock is given up."""

    is_atomic: bool

    def made(self, event_id: str) -> bool:
        """Whether this store gave out the id and still has the event. Needs no search."""

    def search(self, ending: str) -> list[tuple[str, str]]:
        """The id and path of each event whose id has this ending. A store with no files gives the
        id for the path, and takes a request id too."""

    def read(self, event_id: str, *, still: bool = False, path: str | None = None) -> Stored:
        """With `still`, first give whoever is saving the document a moment to finish. A `path`
        from a summary saves a search."""

    def summaries(self, selection: Selection, summarise: Summariser) -> list[Summary]:
        """Broken events are warned of. What `summarise` gave earlier may be used again."""

    def counts(self) -> dict[str, int]:
        """How many events each folder has."""

    def add(
        self,
        event_id: str,
        title: str,
        document: Document,
        record: Record,
        shelf: str,
        extras: Extras,
    ) -> bool:
        """Store a new event; False if the id is taken."""

    def record(self, event_id: str) -> Record | None:
        """The record alone, which can be read even while the document is broken."""

    def attachment(self, event_id: str, name: str) -> bytes | None:
        """As it is now, which may not be as it was attached. None if it is gone."""

    def replace_attachment(self, event_id: str, name: str, content: bytes) -> None: ...

    def lock(self, event_id: str) -> AbstractContextManager[None]: ...

    def together(self) -> AbstractContextManager[object]:
        """As a lock that keeps nobody out."""

    def save_record(self, event_id: str, record: Record, *, followed: bool = False) -> None:
        """It is `followed` if the document now lags, so that somebody is sure to save that."""

    def keeping_record(self, event_id: str) -> AbstractContextManager[None]:
        """Whoever replaces today's record within the block need not wait for it to be freed."""

    def save_document(self, stored: Stored, document: Document) -> None:
        """Raises ConflictError if the document is no longer the version in `stored`."""

    def move(self, event_id: str, shelf: str) -> None: ...

    def remove(self, event_id: str) -> None:
        """For good, with its messages. Needs its lock."""

    def mark_effect(self, event_id: str, stamp: Stamp) -> bool:
        """Create the effect's mark. True only once for an event."""

    def keep_secret(self, event_id: str, slot: Slot, text: str) -> None:
        """Where only the event's owner can read it, and with no second copy on the way."""

    def secret(self, event_id: str, slot: Slot) -> str | None: ...

    def drop_secret(self, event_id: str, slot: Slot) -> None: ...

    def exposure(self, event_id: str) -> str | None:
        """Why another user could have tampered with the event, if one could."""

    def present_as(self, event_id: str, role: Presence) -> AbstractContextManager[None]:
        """Be present in a role until the block ends or the process dies."""

    def watch(self, event_id: str, check_every: float) -> AbstractContextManager[Watch]: ...

    def flag(self, event_id: str, raised: bool) -> None:
        """Keep an event in `flagged`, whichever folder it is in."""

    def flagged(self) -> list[str]: ...

    def lock_key(self, key: str) -> AbstractContextManager[str | None]:
        """Hold a key against other askers, and give the id that it was last bound to."""

    def bound_to(self, key: str) -> str | None: ...

    def bind_key(self, key: str, event_id: str) -> None: ...

    def mailbox(self, name: str) -> Mailbox:
        """An event's is named by its id. One that has had no post is empty."""

    def listen(self, mailbox: str) -> AbstractContextManager[Watch]:
        """Wakes on a post, and on a `wake`."""

    def wake(self, mailbox: str) -> None: ...

    def has_sessions(self) -> bool: ...

    def sessions(self) -> Sessions: ...

    def log(self, entries: Sequence[LogEntry], *, followed: bool = False) -> None:
        """If another process's entry will follow, making these durable may be left to that."""
