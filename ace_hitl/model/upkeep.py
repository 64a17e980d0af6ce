"""What setting up, and looking after a store, give back."""

from typing import Literal, NamedTuple

from ace_hitl.model.record import Role
from ace_hitl.model.values import Event, Summary

FindingKind = Literal[
    "broken",
    "duplicate",
    "temporary",
    "orphan",
    "missing",
    "doubtful",
    "uncovered",
    "outdated",
    "notifier",
    "server",
    "untrusted",
]
HookState = Literal["installed", "outdated", "not-installed"]


class Finding(NamedTuple):
    """Something wrong in a store. `message` says what, and the way out or what was done."""

    kind: FindingKind
    path: str
    message: str
    id: str | None = None
    line: int | None = None
    fixable: bool = False
    fixed: bool = False
    new_id: str | None = None


class Pruned(NamedTuple):
    """What `prune` deleted, or would: events with their messages, and a count of reports. `kept`
    has the old events that someone still needs, and `failed` the ids of those that could not go."""

    events: list[Summary]
    reports: int
    kept: list[Summary]
    failed: list[str]


class Connection(NamedTuple):
    """Whom a server takes the caller for. One on files has no roles and no projects."""

    url: str
    version: str
    name: str
    role: Role | None
    project: str | None


class Original(NamedTuple):
    """An event's Markdown, for an editor to work on a copy of. `name` is for that copy."""

    id: str
    title: str
    name: str
    text: str


class Archival(NamedTuple):
    """The events that were moved, or would be, and the ids of those that could not be."""

    archived: list[Event]
    failed: list[str]


class SetupStep(NamedTuple):
    """What `init` did to a file. One is `kept` when it differs from ours and was left alone."""

    path: str
    action: Literal["created", "updated", "unchanged", "kept", "removed"]


class AgentSetup(NamedTuple):
    """What was done to agents' settings, which files to commit in `folder`, and what is left.

    `offers` would allow the project's own tasks, where a first policy has just been written.
    """

    steps: list[SetupStep]
    folder: str
    commit: list[str]
    notes: list[str]
    offers: tuple[str, ...] = ()


class HookStatus(NamedTuple):
    """Our hooks in the file at `path`. A `timeout` of None is the default one."""

    host: str
    status: HookState
    path: str
    approvals: bool
    timeout: float | None
