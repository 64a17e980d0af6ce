"""The record: what happened to an event, kept where an editor cannot undo it."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from ace_hitl.model.notes import with_note
from ace_hitl.model.values import (
    EXPIRED,
    REPORT,
    Baseline,
    Changes,
    Effect,
    EffectState,
    Explanation,
    LogEntry,
    Outcome,
    Phase,
    Pin,
    RefusedEdit,
)

Role = Literal["agent", "operator", "admin"]
"""Each may do all that those before it may."""
Presence = Literal["waiter", "runner"]
Slot = Literal["secret", "clipboard"]
"""A secret that the person gave, or one that the asker hands to the person."""
HOOK, ACP, MCP = "hook", "acp", "mcp"
"""The faces of an agent's host, of our own runner, and of an agent's tools."""
HOSTS = (HOOK, ACP)
UNCONFINED_FACES = (HOOK, MCP, ACP)
"""These act for an agent, and may do so from outside its sandbox."""
SYSTEM = "ace-hitl"
PROMPT_KEY = "host-prompt/"
"""Begins the key of an event that stands for a prompt that a hook holds."""


def is_elsewhere(worktree: str | None) -> bool:
    """A server's caller names its worktree as `MACHINE:PATH`."""
    return worktree is not None and not worktree.startswith("/")


class Stamp(NamedTuple):
    """Who took a step, and under which operation id."""

    by: str | None
    face: str
    at: datetime
    operation: str | None = None


class Call(NamedTuple):
    """The actor of a verb and its operation id. A repeated id returns the first result.

    With a `role`, `user` is the owner of a token. Only an asker, or a caller elsewhere, tells
    its `branch`, or with none the commit that it is `detached_at`. An asker on files tells the
    `inode` of its worktree, which a rename keeps and a copy does not.
    """

    user: str
    face: str
    operation: str
    worktree: str | None = None
    session: str | None = None
    role: Role | None = None
    branch: str | None = None
    detached_at: str | None = None
    inode: int | None = None

    def part(self, name: str) -> "Call":
        """For one of several steps of a kind, which would otherwise be taken for repeats."""
        return self._replace(operation=f"{self.operation}/{name}")

    def by_system(self) -> "Call":
        """For a step that no person chose, whoever's process happens to take it."""
        return self._replace(user=SYSTEM)

    def stamp(self) -> Stamp:
        return Stamp(self.user, self.face, datetime.now(UTC), self.operation)


def step_of(call: Call, name: str, about: str, details: dict[str, object]) -> LogEntry:
    return LogEntry(
        at=call.stamp().at,
        name=f"hitl.{name}",
        id=about,
        title=None,
        request_id=None,
        by=call.user,
        face=call.face,
        worktree=call.worktree,
        open=False,
        details=details,
    )


class Answer(NamedTuple):
    """One that was given `in_thread` is a message there too, made under the same operation id."""

    """Once it is `masked`, its text, note or values are no longer as the person gave them."""

    text: str
    choice: str | None
    outcome: Outcome | None
    stamp: Stamp
    from_asker: bool = False
    amends: bool = False
    selected: tuple[str, ...] = ()
    values: Mapping[str, object] = {}
    has_secret: bool = False
    note: str | None = None
    accepted: Changes | None = None
    masked: bool = False
    in_thread: bool = False

    @property
    def written(self) -> str:
        return with_note(self.text, self.note)

    @property
    def chosen(self) -> tuple[str, ...]:
        """`selected` is only stored where there are several."""
        return (self.choice,) if self.choice else self.selected


class Cancellation(NamedTuple):
    reason: str
    stamp: Stamp

    @property
    def is_report(self) -> bool:
        return self.reason == REPORT


class EffectResult(NamedTuple):
    state: EffectState
    exit_status: int | None = None
    output: str | None = None
    detail: str | None = None


class Dispatch(NamedTuple):
    state: Literal["started", "dispatched", "failed"]
    stamp: Stamp


class Rewrite(NamedTuple):
    """A file that an apply replaces: its hash before and after, and the mode that it had."""

    path: str
    before: str | None
    after: str | None
    mode: int | None = None


class Record(NamedTuple):
    """`digest`, `effect` and `pins` are as they were asked; `guarded` makes the digest binding.

    The answer is `returned` by anyone's first wait, and `collected` by the requester's.
    A proposal has `applying` from before its first file is touched until all are, or none is.
    On a server, `applier` tells the worktree that does so from others of the same token, and
    `reported` is what the requester last said has changed since the `baseline`.
    A `sensitive` event keeps its `markdown` as ace-hitl last wrote it; see `store.screening`.

    Once its credentials are masked, `masked` is the digest of the question as it then reads.
    Until then `to_mask` names the attachments that hold any. Its first `clean_posts` hold none.
    A change that the requester found only after the approval has had the event `reopened_at`.
    An answer from a backup that was `restored_at` may have been used since, and cannot be again.
    An action's `explanation` is as it was at the ask, and never holds a credential.
    """

    asked: Stamp
    digest: str
    guarded: bool
    effect: Effect | None = None
    pins: tuple[Pin, ...] = ()
    worktree: str | None = None
    session: str | None = None
    answer: Answer | None = None
    cancellation: Cancellation | None = None
    returned: Stamp | None = None
    collected: Stamp | None = None
    consumed: Stamp | None = None
    result: EffectResult | None = None
    acknowledged: Stamp | None = None
    dispatch: Dispatch | None = None
    refused: tuple[RefusedEdit, ...] = ()
    sensitive: bool = False
    markdown: str | None = None
    expires_at: datetime | None = None
    applying: tuple[Rewrite, ...] | None = None
    applied: Stamp | None = None
    branch: str | None = None
    applier: str | None = None
    baseline: Baseline | None = None
    reported: Changes | None = None
    inode: int | None = None
    masked: str | None = None
    to_mask: tuple[str, ...] | None = None
    reopened_at: datetime | None = None
    restored_at: datetime | None = None
    clean_posts: int | None = None
    explanation: Explanation | None = None

    @property
    def expired(self) -> bool:
        return bool(self.cancellation and self.cancellation.reason == EXPIRED and self.expires_at)

    @property
    def phase(self) -> Phase:
        if self.cancellation:
            return "cancelled"
        if self.consumed:
            return "consumed"
        return "answer-delivered" if self.answer else "created"
