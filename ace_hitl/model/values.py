"""What callers give and get: questions, events, effects and messages."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from ace_hitl.model.sessions import Session

KINDS = ("clarification", "decision", "approval")
PRIORITIES = ("low", "normal", "high", "urgent")
RISKS = ("low", "high", "critical")
MODES = ("local", "remote", "hybrid")
DETAIL_LEVELS = ("minimal", "standard", "verbose")
REF_SCHEMA = "ace.hitl.ref/v1"
REPORT, RECORDED = "a report awaits no answer", "recorded"
"""A report of the Ruby tool's is closed from the start: the reason, and its status."""
NO_REASON = "unspecified"
"""Of a cancel that gave none."""
EXPIRED = "expired"
"""The reason of a cancellation by the deadline."""
REDACTED = "[REDACTED]"
MASKED_NOTICE = f"Masked: {REDACTED} stands for a credential that is no longer kept"
APPROVING_IDS = ("approve", "yes", "y", "approved")
REJECTING_IDS = ("no", "n", "deny", "reject", "rejected")
HUMAN, ASKER = "human", "asker"
PROCEEDING = ("approved", "continue", "done")
DECLINING = ("rejected", "fail", "abort")
"""These never run an effect. `retry` and `skip` decline too, but may run one."""

ChoiceOutcome = Literal["approved", "rejected", "continue", "retry", "skip", "fail", "abort"]
Outcome = Literal[ChoiceOutcome, "done", "failed"]
ThreadStatus = Literal[
    "pending", "claimed", "in_progress", "blocked", "done", "failed", "cancelled"
]
Reach = Literal["session", "repository", "everywhere"]
InputKind = Literal["text", "multiline", "number", "boolean"]
Phase = Literal["created", "answer-delivered", "consumed", "cancelled"]
EffectState = Literal[
    "declared",
    "skipped",
    "due",
    "running",
    "succeeded",
    "failed",
    "timed_out",
    "mismatch",
    "blocked",
    "unknown",
]
ESCALATED_STATES = ("failed", "timed_out", "mismatch", "blocked", "unknown")
DEFAULT_EFFECT_TIMEOUT_S = 120.0
_OUTCOME_OF_ID: dict[str, ChoiceOutcome] = {
    **dict.fromkeys(APPROVING_IDS, "approved"),
    **dict.fromkeys((*REJECTING_IDS, "decline"), "rejected"),
    **dict.fromkeys(("abort", "cancel", "stop"), "abort"),
    "retry": "retry",
    "skip": "skip",
    "fail": "fail",
}


class Choice(NamedTuple):
    """Without an `outcome`, its id decides."""

    id: str
    label: str | None = None
    outcome: ChoiceOutcome | None = None
    recommended: bool = False

    @property
    def effective_outcome(self) -> ChoiceOutcome:
        return self.outcome or _OUTCOME_OF_ID.get(self.id.casefold(), "continue")


class Input(NamedTuple):
    """A field of a form. A sensitive one is kept as a secret is."""

    id: str
    label: str | None = None
    kind: InputKind = "text"
    required: bool = False
    pattern: str | None = None
    sensitive: bool = False


class Clipboard(NamedTuple):
    """A value that the asker hands to the person, such as a device code."""

    label: str
    value: str
    sensitive: bool = True


class Attachment(NamedTuple):
    """A file that was copied into the event. `path` is that of the copy."""

    name: str
    size: int
    sha256: str
    path: str | None = None


class Pin(NamedTuple):
    """A file whose content is part of what gets approved."""

    path: str
    sha256: str


class Binding(NamedTuple):
    """Where an effect was asked for: its folder with no links in it, and git's state there."""

    folder: str
    branch: str | None = None
    commit: str | None = None


class Baseline(NamedTuple):
    """All that an effect is bound to. `files` has a hash of each tracked file that differs from the
    commit, and of each recipe and link that it names. `sources` are its attachments' originals."""

    binding: Binding
    worktree: str
    files: Mapping[str, str] = {}
    sources: tuple[Pin, ...] = ()


class Changes(NamedTuple):
    """How things differ from the ask. An approval that gives the `digest` accepts just this."""

    lines: tuple[str, ...]
    digest: str


class Effect(NamedTuple):
    """A command to run when the answer allows it. From `state` to `acknowledged` is its receipt.

    An `independent` one is not bound to the branch, the commit or the files of its worktree.
    """

    argv: tuple[str, ...]
    cwd: str | None = None
    match: str | None = None
    timeout_s: float = DEFAULT_EFFECT_TIMEOUT_S
    on: tuple[str, ...] = ()
    env: tuple[str, ...] = ()
    state: EffectState = "declared"
    exit_status: int | None = None
    output: str | None = None
    detail: str | None = None
    acknowledged: bool = False
    independent: bool = False

    @property
    def escalated(self) -> bool:
        return self.state in ESCALATED_STATES

    @property
    def needs_person(self) -> bool:
        return self.escalated and not self.acknowledged

    @property
    def unfinished(self) -> bool:
        return self.state in ("due", "running")


class Target(NamedTuple):
    """A file that a proposed change touches, by its path in the worktree. A new one has no hash."""

    path: str
    sha256: str | None = None


class ChangedFile(NamedTuple):
    """What a proposal's diff does to a file. Only one that is renamed has a `new_path`."""

    path: str
    change: Literal["added", "modified", "emptied", "deleted", "renamed"]
    new_path: str | None = None


class Action(NamedTuple):
    """What an agent asks permission to do: run a command line, call a tool, or apply a change.

    `reads`, `writes` and `deletes` are paths from `cwd`; the last are removed, renamed or emptied.
    Only a proposed change has `targets`. An `unsandboxed` one would leave its host's sandbox.
    """

    command: str | None = None
    tool: str | None = None
    reads: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()
    risk: str = "low"
    cwd: str | None = None
    targets: tuple[Target, ...] = ()
    deletes: tuple[str, ...] = ()
    unsandboxed: bool = False


class Concern(NamedTuple):
    """A part of an action that needs a person: a command of its line, its tool or a path.

    `reason` and `stake` each complete a sentence about the `subject`. `span` is its place in the
    line, in characters. `reported` is the stake as a server's client gives it, which nobody checks.
    It `is_routine` if a general rule could allow it.
    """

    subject: str
    reason: str | None = None
    stake: str | None = None
    span: tuple[int, int] | None = None
    reported: str | None = None
    is_routine: bool = False


class Explanation(NamedTuple):
    """Why an action is put to a person. `reason` has what is not about one part of it.

    `offers` are rules that would allow its like, which this caller can save with an approval, for
    any of the `reaches`. Only `show` gives them. Where there are none, `no_offer` may say why.
    `home` is what `~` means to an asker who is a server's client.
    """

    reason: str | None = None
    concerns: tuple[Concern, ...] = ()
    no_offer: str | None = None
    offers: tuple[str, ...] = ()
    reaches: tuple[Reach, ...] = ()
    home: str | None = None

    @property
    def stake(self) -> str | None:
        """The gravest, as a phrase that can stand alone."""
        stakes = (*(c.stake for c in self.concerns), *(c.reported for c in self.concerns))
        return next(filter(None, stakes), None)


class Ref(NamedTuple):
    """The way back to the asker. `process` identifies the program that was in the pane."""

    session: str | None = None
    pane: str | None = None
    socket: str | None = None
    process: str | None = None
    schema: str = REF_SCHEMA


class Request(NamedTuple):
    """What `ask` adds to an event."""

    provider: str
    ref: Ref = Ref()
    key: str | None = None
    work: str | None = None
    attempt: str | None = None
    project: str | None = None
    harness: str | None = None
    plan: str | None = None


class Question(NamedTuple):
    """All that an asker says; it becomes an event."""

    title: str
    kind: str
    questions: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    context: str | None = None
    choices: tuple[Choice, ...] = ()
    effect: Effect | None = None
    pins: tuple[Pin, ...] = ()
    resume_instructions: str | None = None
    request: Request | None = None
    labels: tuple[tuple[str, str], ...] = ()
    multiple: bool = False
    inputs: tuple[Input, ...] = ()
    secret: bool = False
    clipboard: Clipboard | None = None
    attachments: tuple[Attachment, ...] = ()
    priority: str = "normal"
    expires_at: datetime | None = None
    thread_id: str | None = None
    action: Action | None = None
    approvers: tuple[str, ...] = ()
    baseline: Baseline | None = None

    @property
    def is_proposal(self) -> bool:
        return bool(self.action and self.action.targets)

    @property
    def sensitive(self) -> bool:
        return self.secret or any(field.sensitive for field in self.inputs)


class ThreadState(NamedTuple):
    """Where work between agents stands. `to` is the first addressee; a claim sets `assigned_to`.

    The last three fields are numbers of messages: the claim, the latest question, and the one that
    set the status.
    """

    status: ThreadStatus
    created_by: str
    to: str | None = None
    assigned_to: str | None = None
    run_id: str | None = None
    task_id: str | None = None
    name: str | None = None
    lease_until: datetime | None = None
    question_id: str | None = None
    claimed: int = 0
    asked: int = 0
    since: int = 1


class RefusedEdit(NamedTuple):
    """Text found in the file after the event was settled otherwise."""

    text: str
    at: datetime


class Event(NamedTuple):
    """One question and its whole lifecycle, as it stood when it was read.

    With `changes`, an open event's `problem` says the same in one sentence, unless it has another.
    An effect that is `left_to_asker` runs in that one's own wait, and so inside any sandbox.
    Like `changes`, a proposal's `changed_files` are not in a listing. Nor are `cannot_approve`,
    which says why only a no can answer it, `cannot_answer`, why this caller can give none, and
    `cannot_apply`, which files of an approved proposal have changed.
    `can_amend` says that its answer can still be replaced, and from `show`, by this caller.
    With `answer_masked`, a credential in its answer, note or values has become `[REDACTED]`.
    """

    id: str
    title: str
    kind: str
    status: str
    state: Phase
    tags: tuple[str, ...]
    questions: tuple[str, ...]
    context: str | None
    choices: tuple[Choice, ...]
    answer: str | None
    choice: str | None
    outcome: Outcome | None
    folder: str
    path: str | None
    worktree: str | None
    created_at: datetime
    updated_at: datetime
    digest: str
    requester: str
    request_id: str | None
    request: Request | None
    effect: Effect | None
    pins: tuple[Pin, ...]
    resume_instructions: str | None
    answered_at: datetime | None
    answered_by: str | None
    answered_via: str | None
    self_answered: bool
    cancelled_at: datetime | None
    cancelled_by: str | None
    cancel_reason: str | None
    collected_at: datetime | None
    consumed_at: datetime | None
    waiting: bool
    draft: str | None
    refused: tuple[RefusedEdit, ...]
    problem: str | None
    metadata: Mapping[str, object]
    multiple: bool
    inputs: tuple[Input, ...]
    secret: bool
    clipboard: Clipboard | None
    attachments: tuple[Attachment, ...]
    priority: str
    expires_at: datetime | None
    session: str | None
    selected: tuple[str, ...]
    values: Mapping[str, object]
    message_count: int
    thread: ThreadState | None
    thread_id: str | None
    branch: str | None
    action: Action | None = None
    approvers: tuple[str, ...] = ()
    note: str | None = None
    binding: Binding | None = None
    changes: Changes | None = None
    accepted_changes: Changes | None = None
    lapses_at: datetime | None = None
    secret_expired: bool = False
    left_to_asker: bool = False
    worktree_gone: bool = False
    changed_files: tuple[ChangedFile, ...] = ()
    cannot_approve: str | None = None
    cannot_answer: str | None = None
    can_amend: bool = False
    cannot_apply: str | None = None
    answer_masked: bool = False
    explanation: Explanation | None = None

    @property
    def open(self) -> bool:
        return self.state == "created"

    @property
    def is_proposal(self) -> bool:
        return bool(self.action and self.action.targets)

    @property
    def sensitive(self) -> bool:
        """Whether its answer, or a part of that, is a secret."""
        return self.secret or any(field.sensitive for field in self.inputs)

    @property
    def headline(self) -> str:
        stake = self.explanation.stake if self.explanation and self.open else None
        return _headline(self.title, stake)

    @property
    def obstacle(self) -> str | None:
        """Why this caller cannot say yes to it, whatever they accept."""
        return self.cannot_answer or self.cannot_approve

    @property
    def possible_choices(self) -> tuple[Choice, ...]:
        if not self.obstacle:
            return self.choices
        declining = (choice for choice in self.choices if choice.effective_outcome in DECLINING)
        return () if self.cannot_answer else tuple(declining)

    @property
    def took_secret(self) -> bool:
        """Whether a secret was given. It may have been used since."""
        given = any(field.sensitive and field.id in self.values for field in self.inputs)
        return given or (self.secret and self.answer is not None and not self.declined)

    @property
    def has_secret_in_it(self) -> bool:
        """Only as a consume returns it."""
        hidden = [self.values.get(field.id) for field in self.inputs if field.sensitive]
        shown = {*map(str, filter(None, [self.answer] if self.secret else hidden))}
        return self.took_secret and bool(self.consumed_at and shown - {REDACTED})

    @property
    def is_report(self) -> bool:
        return self.cancel_reason == REPORT

    @property
    def given_reason(self) -> str | None:
        """Why it was cancelled, if anyone said."""
        return None if self.cancel_reason == NO_REASON else self.cancel_reason

    @property
    def expired(self) -> bool:
        """Cancelled by its deadline, and by nobody."""
        return self.cancel_reason == EXPIRED and self.expires_at is not None

    @property
    def settled_at(self) -> datetime | None:
        return self.answered_at or self.cancelled_at

    @property
    def declined(self) -> bool:
        """Answered so that a wait exits 7."""
        return self.outcome is not None and self.outcome not in PROCEEDING

    @property
    def lapsed(self) -> bool:
        """Approved, but not used in time."""
        return _is_past(self.lapses_at)

    @property
    def can_take_back(self) -> bool:
        """Whether it has an approval that still holds, and that this caller can turn into a no."""
        return self.can_amend and self.lapses_at is not None and not self.lapsed


def is_approver(approvers: tuple[str, ...], *names: str) -> bool:
    """With no approvers, anyone is."""
    known = {name.casefold() for name in approvers}
    return not known or any(name.casefold() in known for name in names)


def _headline(title: str, stake: str | None) -> str:
    """For a row of a list, or a notification."""
    return f"{stake[:1].upper()}{stake[1:]} · {title}" if stake else title


def _is_past(moment: datetime | None) -> bool:
    return moment is not None and moment <= datetime.now(UTC)


Mark = Literal["draft", "problem", "refused", "escalated", "self_answered", "asked_back", "replied"]


class Summary(NamedTuple):
    """An event as a row of a list: cheap enough to make by the ten thousand.

    `chosen` has the label, or else the id, of each choice that was selected. It is `for_others`
    while it is open and the caller is none of its `approvers`. Only an open one has a `stake`.
    """

    created_at: datetime
    id: str
    title: str
    status: str
    kind: str
    tags: tuple[str, ...]
    marks: tuple[Mark, ...]
    open: bool
    outcome: Outcome | None
    priority: str
    requester: str
    session: str | None
    message_count: int
    thread: ThreadState | None
    folder: str
    path: str | None
    worktree: str | None
    branch: str | None
    waiting: bool
    json: str | None
    lapses_at: datetime | None = None
    secret_expired: bool = False
    worktree_gone: bool = False
    settled_at: datetime | None = None
    expired: bool = False
    chosen: tuple[str, ...] = ()
    answered_by: str | None = None
    approvers: tuple[str, ...] = ()
    for_others: bool = False
    stake: str | None = None

    @property
    def headline(self) -> str:
        return _headline(self.title, self.stake if self.open else None)

    @property
    def lapsed(self) -> bool:
        return _is_past(self.lapses_at)

    @property
    def declined(self) -> bool:
        return self.outcome is not None and self.outcome not in PROCEEDING

    @property
    def ran_out(self) -> str | None:
        """The word for an answer that never came, or that nobody used in time."""
        if self.expired or self.secret_expired:
            return EXPIRED
        return "lapsed" if self.lapsed else None

    def seen_by(self, *names: str) -> "Summary":
        """`names` are all one person's."""
        if not self.approvers:
            return self
        return self._replace(for_others=not is_approver(self.approvers, *names))

    @property
    def dated_at(self) -> datetime:
        """When it was settled, or else asked."""
        return self.settled_at or self.created_at


class Resumption(NamedTuple):
    """What `resume` did, or why it had nothing to do."""

    status: Literal[
        "dispatched",
        "waiter_active",
        "collected",
        "repeated",
        "unfinished",
        "rejected",
        "manual",
        "nothing",
    ]
    event: Event
    mode: Literal["session", "command"] | None = None
    details: str | None = None


class LogEntry(NamedTuple):
    """One step in the audit log. `open` says whether the event still needed someone after it."""

    at: datetime
    name: str
    id: str
    title: str | None
    request_id: str | None
    by: str | None
    face: str
    worktree: str | None
    open: bool
    details: Mapping[str, object]


class LogPage(NamedTuple):
    """Steps in the order in which they were logged. `next` is where to go on, unless at the end."""

    steps: list[LogEntry]
    next: tuple[int, ...] | None


class Duty(NamedTuple):
    """What needs a person. `lost` has the last step of each open event whose store is gone."""

    pending: list[Event]
    escalated: list[Event]
    lost: list[LogEntry]
    stalled: "list[Session]"


class Message(NamedTuple):
    id: str
    text: str
    sender: str
    created_at: datetime
    reply_to: str | None = None
    kind: str = "message"
    state: Literal["queued", "delivered", "replied"] = "queued"
    to: str | None = None
    masked: bool = False
