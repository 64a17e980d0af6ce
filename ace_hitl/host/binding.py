"""What an effect is bound to: noted at the ask, and compared at the approval and at the start."""

import json
import os
from collections.abc import Iterable

from ace_hitl.host.pins import sha256_of
from ace_hitl.host.recipes import recipes_of
from ace_hitl.host.tracked import state_of
from ace_hitl.host.worktrees import checkout_of
from ace_hitl.model.changes import OTHER_FILES
from ace_hitl.model.ids import hex_of
from ace_hitl.model.values import Baseline, Binding, Effect, Pin

_MOST_FILES = 500


def baseline_of(effect: Effect, worktree: str, sources: Iterable[Pin] = ()) -> Baseline:
    """`worktree` is the asker's. It counts even where the effect runs in another folder."""
    cwd = str(effect.cwd)
    folder = os.path.realpath(cwd) if os.path.isdir(cwd) else ""
    binding, files = Binding(folder), _links_in(effect)
    if folder and not effect.independent:
        checkout, own = checkout_of(folder), checkout_of(worktree)
        if not checkout.git_dir:
            checkout = own
        branch, commit, modified = state_of(checkout)
        binding = Binding(folder, branch, commit)
        if own != checkout and own.git_dir:
            files[own.top] = hex_of(json.dumps(state_of(own)))
        files |= {path: sha256_of(path) or "unreadable" for path in recipes_of(effect.argv, folder)}
        files |= _cut({f"{checkout.top}/{path}": name for path, name in modified.items()})
    return Baseline(binding, worktree, files, tuple(sources))


def _links_in(effect: Effect) -> dict[str, str]:
    """An argument such as `staging/` may come to lead elsewhere."""
    cwd = os.path.realpath(str(effect.cwd))
    paths = {os.path.normpath(os.path.join(cwd, word)) for word in effect.argv[1:]}
    # Some of these lead elsewhere for each process.
    paths = {path for path in paths if not path.startswith(("/dev/", "/proc/"))}
    ends = {path: os.path.realpath(path) for path in paths if os.path.isdir(path)}
    return {f"{path}/": end for path, end in ends.items() if end != path}


def _cut(files: dict[str, str]) -> dict[str, str]:
    items = sorted(files.items())
    rest = items[_MOST_FILES:]
    return dict(items[:_MOST_FILES]) | ({OTHER_FILES: hex_of(json.dumps(rest))} if rest else {})
