"""What an effect is bound to: noted at the ask, and compared at the approval and at the start."""

import json
import os
from collections.abc import Iterable
from contextlib import suppress

from ace_hitl.model.changes import OTHER_FILES
from ace_hitl.model.errors import HitlError
from ace_hitl.model.ids import hex_of
from ace_hitl.model.values import Baseline, Binding, Effect, Pin
from ace_hitl.system.pins import sha256_of
from ace_hitl.system.recipes import recipes_of, words_in
from ace_hitl.system.tracked import State, between, read_by_git, state_of
from ace_hitl.system.worktrees import Checkout, checkout_of

_MOST_FILES = 500
States = dict[Checkout, State]


def baseline_of(
    effect: Effect, worktree: str, sources: Iterable[Pin] = (), states: States | None = None
) -> Baseline:
    """`worktree` is the asker's. It counts even where the effect runs in another folder.

    `states` has those that were read just now, and gets any that this reads.
    """
    known = {} if states is None else states
    cwd = str(effect.cwd)
    folder = os.path.realpath(cwd) if os.path.isdir(cwd) else ""
    binding, files = Binding(folder), _links_in(effect)
    if folder and not effect.independent:
        checkout, own = _checkout(folder, worktree), checkout_of(worktree)
        known |= {each: state_of(each) for each in {checkout, own} - known.keys()}
        branch, commit, modified = known[checkout]
        binding = Binding(folder, branch, commit)
        if own != checkout and own.git_dir:
            files[own.top] = hex_of(json.dumps(known[own], sort_keys=True))
        files |= {path: sha256_of(path) or "unreadable" for path in recipes_of(effect.argv, folder)}
        if checkout.git_dir and "git" in map(os.path.basename, words := words_in(effect.argv)):
            files |= read_by_git(checkout, words)
        files |= _cut({f"{checkout.top}/{path}": name for path, name in modified.items()})
    return Baseline(binding, worktree, files, tuple(sources))


def commits_between(asked: Baseline, now: Baseline) -> tuple[str, list[str]] | None:
    """For the person to read. The old commit may be gone, or the folder in another repository."""
    old, new = asked.binding.commit, now.binding.commit
    if old and new and old != new:
        with suppress(HitlError):
            return between(_checkout(now.binding.folder, now.worktree), old, new)
    return None


def _checkout(folder: str, worktree: str) -> Checkout:
    checkout = checkout_of(folder)
    return checkout if checkout.git_dir else checkout_of(worktree)


def _links_in(effect: Effect) -> dict[str, str]:
    """An argument such as `staging/db` may come to lead elsewhere."""
    cwd = os.path.realpath(str(effect.cwd))
    words = (word.rpartition("=")[2] for word in words_in(effect.argv[1:]))
    paths = {os.path.normpath(os.path.join(cwd, word)) for word in words}
    # Some of these lead elsewhere for each process. /dev/shm is a folder like any other.
    special = {p for p in paths if p.startswith(("/dev/", "/proc/")) and p[:9] != "/dev/shm/"}
    ends = {path: os.path.realpath(path) for path in paths - special}
    return {f"{path} (a link)": end for path, end in ends.items() if end != path}


def _cut(files: dict[str, str]) -> dict[str, str]:
    items = sorted(files.items())
    rest = items[_MOST_FILES:]
    return dict(items[:_MOST_FILES]) | ({OTHER_FILES: hex_of(json.dumps(rest))} if rest else {})
