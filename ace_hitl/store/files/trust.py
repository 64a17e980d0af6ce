"""Whether anyone but its owner could have written an event."""

import grp
import os
import pwd
import stat
from collections.abc import Iterable

from ace_hitl.store.files.disk import user_name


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
    if status.st_mode & stat.S_IWOTH or (status.st_mode & stat.S_IWGRP and _is_shared(status)):
        return f"other users can write {path} (mend it with chmod go-w)"
    return None


def _is_shared(status: os.stat_result) -> bool:
    """Many systems give each user a group of their own, and a umask that lets it write."""
    try:
        user, group = pwd.getpwuid(status.st_uid), grp.getgrgid(status.st_gid)
    except KeyError:
        return True
    return group.gr_name != user.pw_name or any(name != user.pw_name for name in group.gr_mem)
