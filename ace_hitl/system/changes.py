"""Finds what has changed on this machine since an ask."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

from ace_hitl.model.errors import HitlError
from ace_hitl.model.values import Attachment, Baseline, Changes, Effect, Pin
from ace_hitl.system.pins import changed_pins, sha256_of

if TYPE_CHECKING:
    from ace_hitl.system.baselines import States

_states: "ContextVar[States | None]" = ContextVar("states", default=None)


@contextmanager
def reading_once() -> Iterator[None]:
    """For a listing: within the block, each worktree's tracked files are read once."""
    earlier = _states.set({})
    try:
        yield
    finally:
        _states.reset(earlier)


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
        from ace_hitl.system.baselines import baseline_of, commits_between

        try:
            worktree = baseline.worktree if baseline else str(effect.cwd)
            now = baseline_of(effect, worktree, states=_states.get())
        except (HitlError, OSError) as error:
            return Changes((f"its worktree cannot be checked ({error})",), "unchecked")
        commits = baseline and commits_between(baseline, now)
    return changes_between(baseline, now, changed_pins(pins), attached, commits)
