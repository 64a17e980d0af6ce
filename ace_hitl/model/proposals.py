"""A proposed change, and what applying it did."""

import hashlib
from typing import Literal, NamedTuple

from ace_hitl.model.errors import InvalidInputError, NotPermittedError
from ace_hitl.model.values import Attachment, Event

DIFF = "change.diff"
"""The attachment that holds the change."""

ApplyState = Literal["not_applied", "unfinished", "applied"]


class AppliedFile(NamedTuple):
    """`path` is from the top of the worktree, and `bytes` the size that the file now has."""

    path: str
    change: Literal["added", "modified", "deleted"]
    bytes: int


class Applied(NamedTuple):
    event: Event
    files: tuple[AppliedFile, ...]


def is_as_proposed(patch: bytes, attachments: tuple[Attachment, ...]) -> bool:
    promised = [item.sha256 for item in attachments if item.name == DIFF]
    return promised == [hashlib.sha256(patch).hexdigest()]


def invalid_diff(message: str) -> InvalidInputError:
    return InvalidInputError(message, code="invalid_diff")


def path_violation(path: str, cause: str) -> NotPermittedError:
    return NotPermittedError(
        f"A proposal cannot touch {path}: it {cause}. Leave it out of the diff.",
        code="path_violation",
    )
