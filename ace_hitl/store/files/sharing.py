"""Whether a folder of ours was shared on purpose, and closing one that was not."""

import grp
import os
import pwd
import re
import stat
from contextlib import suppress

_SETGID_READABLE = stat.S_ISGID | stat.S_IRGRP


def is_shared(path: str, status: os.stat_result) -> bool:
    """By what no usual umask gives: a right to write, the setgid bit, or an ACL."""
    if others_can_write(status) or status.st_mode & _SETGID_READABLE == _SETGID_READABLE:
        return True
    with suppress(OSError, AttributeError):  # Only Linux shows ACLs so.
        return "system.posix_acl_access" in os.listxattr(path)
    return False


def others_can_write(status: os.stat_result) -> bool:
    if not status.st_mode & stat.S_IWGRP or status.st_mode & stat.S_IWOTH:
        return bool(status.st_mode & stat.S_IWOTH)
    # Many systems give each user a group of their own, and a umask that lets it write.
    try:
        user, group = pwd.getpwuid(status.st_uid), grp.getgrgid(status.st_gid)
    except KeyError:
        return True
    return group.gr_name != user.pw_name or any(name != user.pw_name for name in group.gr_mem)


def repository_mode(common: str | None) -> int:
    """The mode for a folder that goes by git's `core.sharedRepository`."""
    config = ""
    with suppress(OSError):
        if common and os.path.isfile(path := f"{common}/config"):
            with open(path, errors="replace") as file:
                config = file.read()
    value = ["", *re.findall(r'(?m)^\s*sharedrepository\s*=\s*"?(\w+)', config.lower())][-1]
    if value in ("1", "true", "yes", "on", "group"):
        value = "0660"
    elif value in ("2", "all", "world", "everybody"):
        value = "0664"
    bits = int(value, 8) & 0o064 if re.fullmatch("0[0-7]{3}", value) else 0
    return stat.S_ISGID | 0o700 | bits | (bits & 0o044) >> 2 if bits else 0o700


def restrict(folder: int, mode: int) -> None:
    """Take from all below an open folder the rights that `mode` lacks. What others could have
    written keeps them, as the sign that no effect may run from it."""
    for name in os.listdir(folder):
        with suppress(OSError):  # It is gone, another's, or a link.
            status = os.stat(name, dir_fd=folder, follow_symlinks=False)
            is_folder, excess = stat.S_ISDIR(status.st_mode), status.st_mode & 0o077 & ~mode
            if not (is_folder or (excess and stat.S_ISREG(status.st_mode))):
                continue
            fd = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
            try:
                if excess and not others_can_write(status):
                    os.fchmod(fd, stat.S_IMODE(status.st_mode) & ~excess)
                if is_folder:
                    restrict(fd, mode)
            finally:
                os.close(fd)
