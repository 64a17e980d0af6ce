"""What looking after a store gives back."""

from typing import Literal, NamedTuple

from ace_hitl.model.values import Event

FindingKind = Literal["broken", "duplicate", "temporary", "orphan", "doubtful"]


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


class Archival(NamedTuple):
    """The events that were moved, or would be, and the ids of those that could not be."""

    archived: list[Event]
    failed: list[str]
