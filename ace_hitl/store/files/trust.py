"""Whether anyone but its owner could have written an event."""

import os
import stat
from collections.abc import Iterable

from ace_hitl.store.files.disk import user_name
from ace_hitl.store.files.sharing import others_can_write


def exposure(root: str, files: Iterable[str]) -> str | None:
    """Check each file and every folder from it up to the store, for the user who would run it."""
    for path in files:
        while path.startswith(root):
            if reason := _exposure_of(path, os.stat(path, follow_symlinks=path == root)):
                return reason
            path = os.path.dirname(path)
    return None


def _exposure_of(path: str, status: os.stat_result) -> str | None:
    if stat.S_ISLNK(status.st_mode):
        return f"{path} is a symbolic link"
    if status.st_uid not in (os.geteuid(), 0):
        return f"{path} belongs to {user_name(status.st_uid)}"
    if others_can_write(status):
        return f"other users can write {path} (fix it with chmod go-w)"
    return None
