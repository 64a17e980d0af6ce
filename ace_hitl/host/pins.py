"""Pinned files, whose content is part of what gets approved, and what has changed since an ask."""

import os
from collections.abc import Iterable, Sequence

from ace_hitl.model.errors import HitlError, InvalidInputError
from ace_hitl.model.text import clean_text
from ace_hitl.model.values import Attachment, Baseline, Changes, Effect, Pin


def pin_all(paths: Iterable[str]) -> tuple[Pin, ...]:
    pins = []
    for path in dict.fromkeys(paths):
        clean_text(path, "path of a pinned file")
        if (sha256 := sha256_of(path)) is None:
            raise InvalidInputError(f"Cannot pin {path}: it is not a file that you can read.")
        pins.append(Pin(path, sha256))
    return tuple(pins)


def changed_pins(pins: Iterable[Pin]) -> dict[str, str | None]:
    """The hash that each of them now has, by its path."""
    return {pin.path: now for pin in pins if (now := sha256_of(pin.path)) != pin.sha256}


def changes_in(
    pins: Sequence[Pin],
    effect: Effect | None,
    baseline: Baseline | None,
    attachments: Sequence[Attachment] = (),
) -> Changes | None:
    """An `effect` with no `baseline` is one whose baseline has been lost."""
    from ace_hitl.model.changes import changes_between

    # An original that has been tidied away can no longer mislead.
    sources = changed_pins(baseline.sources if baseline else ())
    attached: dict[str, str | None] = {path: now for path, now in sources.items() if now}
    for item in attachments:
        if item.path and (content := sha256_of(item.path)) != item.sha256:
            attached[item.name] = content
    now = commits = None
    if effect:
        from ace_hitl.host.binding import baseline_of, commits_between

        try:
            now = baseline_of(effect, baseline.worktree if baseline else str(effect.cwd))
        except (HitlError, OSError) as error:
            return Changes((f"its worktree cannot be checked ({error})",), "unchecked")
        commits = baseline and commits_between(baseline, now)
    return changes_between(baseline, now, changed_pins(pins), attached, commits)


def sha256_of(path: str) -> str | None:
    import hashlib

    if not os.path.isfile(path):
        return None
    try:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None
