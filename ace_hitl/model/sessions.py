"""A session: one running agent, as it is stored and as callers see it."""

from datetime import datetime
from typing import Literal, NamedTuple

from ace_hitl.model.values import Event, Message, Ref

RunState = Literal["starting", "running", "stopping", "stopped", "crashed", "failed"]
SessionStatus = Literal[
    "active",
    "waiting",
    "idle",
    "paused",
    "stalled",
    "cleared",
    "starting",
    "stopping",
    "stopped",
    "crashed",
    "failed",
]
ENDED = ("stopped", "crashed", "failed")
OVER = ("stopping", *ENDED)
TROUBLES = ("stalled", "crashed", "failed")
Hears = Literal[
    "now",
    "after_tool",
    "after_turn",
    "after_wait",
    "when_nudged",
    "next_prompt",
    "next_check",
    "when_resumed",
    "never",
]
ARRIVALS: dict[Hears, str] = {
    "now": "A message reaches it at once.",
    "after_tool": "A message reaches it after its next tool call, or when its turn ends.",
    "after_turn": "A message is its next prompt, when this turn ends. A pause ends the turn.",
    "after_wait": "A message does not end its wait. It arrives after that.",
    "when_nudged": "Its pane is nudged, and it reads a message when it acts on that.",
    "next_prompt": "Its turn has ended, and nothing can wake it. It hears when you next prompt it.",
    "next_check": "A message waits until it next checks its inbox. It has no hooks and no pane.",
    "when_resumed": "It is paused, and nothing wakes it for a message until you resume it.",
    "never": "It has ended or was cleared, so it takes no messages.",
}
GONE = (
    "Its agent seems to be gone. Its questions are kept, and an answer or a message waits for it "
    "to come back."
)
QUESTIONS_WITHDRAWN = "Its open questions are withdrawn."
_CLOSED = {
    "stopping": "is stopping",
    "stopped": "was stopped",
    "crashed": "has crashed",
    "failed": "failed to start",
    "ended": "has ended",
}
WITHDRAWABLE = ("instruction", "task")
STEP_STATUSES = ("done", "in_progress", "pending")
LEVELS = ("info", "success", "warning", "error")
RUNNER_READY = "ready"
"""A runner's last line on stderr. Warnings, such as the loader's, may come before it."""
PAUSED = (
    "A person has paused this session. Do no more work until it is resumed. "
    "To wait for that: ace-hitl session inbox --wait"
)


def short_session(session_id: str) -> str:
    """Both ends of a UUID, since those that are made in one minute may begin alike."""
    is_uuid = len(session_id) == 36 and session_id.count("-") == 4
    return f"{session_id[:4]}…{session_id[-4:]}" if is_uuid else session_id


def never_delivered(texts: tuple[str, ...]) -> str:
    return "Never delivered: " + ", ".join(f'"{text}"' for text in texts)


class Step(NamedTuple):
    label: str
    status: str = "pending"


class Managed(NamedTuple):
    """An agent that we started. `prompt` is the beginning of its first message, and `detail` says
    why it ended. A restart links two sessions by `replaces` and `replaced_by`."""

    agent: str
    prompt: str
    cwd: str
    started_via: str
    state: RunState = "starting"
    detail: str | None = None
    ended_at: datetime | None = None
    replaces: str | None = None
    replaced_by: str | None = None

    @property
    def ended(self) -> bool:
        return self.state in ENDED

    @property
    def over(self) -> bool:
        """It has ended, or has been told to."""
        return self.state in OVER


class NamedWorkspace(NamedTuple):
    """A folder that the operator's settings name. One that is `here` is in this repository."""

    name: str
    path: str
    channel: str | None = None
    here: bool = False


class SessionRecord(NamedTuple):
    """`knows_pause` means that it was last told of a pause. `nudges`, `nudged_at` and
    `escalated_at` count the present silence. `process` is the host that runs its hooks. `heir` is
    the id of the later session that took over its questions with `session recover`. `idle` is only
    read: it is a part of the heartbeat. Its host has `exited` if that said so, and nothing has been
    heard since. `in_wait` means that a wait of its was still going on when it was last heard from.
    """

    id: str
    user: str
    worktree: str | None
    first_seen_at: datetime
    provider: str | None = None
    ref: Ref = Ref()
    message: str | None = None
    progress: tuple[Step, ...] = ()
    idle: bool = False
    paused: bool = False
    cleared: bool = False
    knows_pause: bool = False
    nudges: int = 0
    nudged_at: datetime | None = None
    escalated_at: datetime | None = None
    process: str | None = None
    mode: str | None = None
    heir: str | None = None
    protocol: str | None = None
    managed: Managed | None = None
    branch: str | None = None
    exited: bool = False
    in_wait: bool = False


class StoredSession(NamedTuple):
    """`idle` means that it has ended its turn."""

    record: SessionRecord
    seen_at: datetime
    waiting: bool
    idle: bool = False


class Session(NamedTuple):
    """`waiting_on` has the ids of its open questions, and `unread` counts its queued messages.
    `hears` says when a message that is sent now would reach it. `protocol` is the way that it
    first came by. One that is `gone` has a question or an answer, and no agent to take it.
    `unseen_reply` is the id of its latest reply, until the caller has seen that, and
    `reply_seen_by` names those of a team who have. `cannot_restart` says why a managed one cannot
    be restarted. One whose worktree was `removed` is listed only while it has `undelivered`
    messages, until it is cleared."""

    id: str
    status: SessionStatus
    worktree: str | None
    branch: str | None
    user: str
    first_seen_at: datetime
    last_seen_at: datetime
    message: str | None
    progress: tuple[Step, ...]
    waiting_on: tuple[str, ...]
    unread: int
    paused: bool
    nudges: int
    escalated_at: datetime | None
    mode: str = "hybrid"
    hears: Hears = "next_check"
    protocol: str | None = None
    managed: Managed | None = None
    gone: bool = False
    unseen_reply: str | None = None
    cannot_restart: str | None = None
    reply_seen_by: tuple[str, ...] = ()
    removed: bool = False
    undelivered: tuple[str, ...] = ()

    def for_person(self, name: str) -> "Session":
        return self._replace(unseen_reply=None) if name in self.reply_seen_by else self

    @property
    def shown_status(self) -> str:
        return "ended" if self.removed else "gone" if self.gone else self.status

    @property
    def is_running(self) -> bool:
        return self.status not in (*OVER, "cleared")

    @property
    def in_trouble(self) -> bool:
        """A crash that has been answered by a restart needs nobody."""
        is_replaced = self.managed and self.managed.replaced_by
        return bool(self.undelivered) or (self.status in TROUBLES and not is_replaced)

    @property
    def why_closed(self) -> str | None:
        """Why one that is still listed takes no messages."""
        how = _CLOSED.get(self.shown_status)
        return how and f"This session {how}, and takes no messages."

    @property
    def on_clear(self) -> str:
        """What clearing it would do, in words."""
        if self.removed:
            return "It leaves the list, with the messages that it never got."
        if not self.managed:
            return "Its questions stay open, and it comes back if it is heard from."
        if self.status not in ENDED:
            return f"Its agent is ended at once. {QUESTIONS_WITHDRAWN}"
        withdrawn = f" {QUESTIONS_WITHDRAWN}" * bool(self.waiting_on)
        return f"It leaves the list, and its worktree stays.{withdrawn}"

    @property
    def arrival(self) -> str:
        """When a message would reach it, in words."""
        return GONE if self.gone else ARRIVALS[self.hears]


class Delivery(NamedTuple):
    """What an agent is handed from its inbox."""

    session: str
    paused: bool
    messages: tuple[Message, ...]


class Report(NamedTuple):
    """One that the detail level holds back is kept, but not `announced`. It is `read` once
    the person who lists it has opened it."""

    id: str
    level: str
    text: str
    sender: str
    worktree: str | None
    branch: str | None
    created_at: datetime
    announced: bool = True
    worktree_gone: bool = False
    read: bool = False

    @property
    def is_new(self) -> bool:
        return self.announced and not self.read


class Checkpoint(NamedTuple):
    """`head` is the commit that was checked out, and `changed_files` counts those unlike it."""

    id: str
    label: str | None
    created_at: datetime
    message: str | None
    progress: tuple[Step, ...]
    head: str | None
    changed_files: int


class TreeState(NamedTuple):
    """A worktree's commit, and a hash of each file that differs from that."""

    head: str | None
    files: dict[str, str | None]


class FileChange(NamedTuple):
    path: str
    change: Literal["added", "modified", "deleted"]


class Recovery(NamedTuple):
    """What a restarted agent needs. `others` names this worktree's sessions that left work open."""

    session: Session
    questions: tuple[Event, ...]
    answers: tuple[Event, ...]
    tasks: tuple[Message, ...]
    messages: tuple[Message, ...]
    threads: tuple[str, ...]
    checkpoint: Checkpoint | None
    others: tuple[str, ...]
