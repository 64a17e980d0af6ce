"""Chooses the files that a proposal carries as they were, for whoever wants more than the diff."""

import os
import re
import stat

from ace_hitl.model.text import MIB
from ace_hitl.system import git
from ace_hitl.system.snapshots import Snapshot
from ace_hitl.system.worktrees import Checkout

_MOST_FILES, _LARGEST_BYTES, _NAME_LENGTH = 20, MIB, 50
_SECRET_NAME = re.compile(r"(?i)(^|/)(\.env[^/]*|\.netrc|\.npmrc|id_[a-z0-9]+)$|\.(env|pem|key)$")


def originals(checkout: Checkout, before: Snapshot) -> dict[str, bytes]:
    """By the name to attach it under. None that may be secret, since a copy travels further."""
    harmless = {
        path: file.content
        for path, file in before.items()
        if file and not file.is_link and file.mode & (stat.S_IRGRP | stat.S_IROTH)
        if len(file.content) <= _LARGEST_BYTES and not _SECRET_NAME.search(path)
    }
    attached: dict[str, bytes] = {}
    for path in _not_ignored(checkout, list(harmless))[:_MOST_FILES]:
        name = re.sub(r"[^\w.]", "-", path)[-_NAME_LENGTH:]
        # Some file systems ignore case.
        is_taken = f"original-{name}".casefold() in map(str.casefold, attached)
        attached[f"original{len(attached) + 1 if is_taken else ''}-{name}"] = harmless[path]
    return attached


def _not_ignored(checkout: Checkout, paths: list[str]) -> list[str]:
    if not (paths and checkout.git_dir):
        return paths
    listed = b"".join(os.fsencode(f"./{path}\0") for path in paths)
    done = git.run(("check-ignore", "-z", "--stdin"), checkout.top, listed)
    ignored = os.fsdecode(done.stdout).split("\0")
    return [path for path in paths if done.returncode in (0, 1) and f"./{path}" not in ignored]
