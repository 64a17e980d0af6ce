"""Root, acting on another user's store, first becomes that user.

Whoever owns a folder decides what is in it, links included. Checking each path would leave
races; having no more rights than the owner leaves none. The owner comes from the file system,
never from a name in a file. The change holds for the whole process, so a program that runs as
root must not use other users' stores from several threads. A server refuses them instead.
"""

import os
import pwd
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import NamedTuple

from ace_hitl.model.errors import NoAccessError

_STARTED_AS = os.getuid()
# What a program still gets of root's variables. The rest may be root's secrets.
_HARMLESS = ("PATH", "LANG", "LC_ALL", "TERM")
# Inside a function, or by a codec's name.
_IMPORTED_LATE = ("difflib", "encodings.idna", "encodings.utf_8_sig", "sqlite3", "urllib.request")


class Owner(NamedTuple):
    uid: int
    gid: int


def caller_uid() -> int:
    return _STARTED_AS if _dropped else os.getuid()


def owner_to_become(top: str, root: str) -> Owner | None:
    """None unless root is about to use a store, in worktree `top`, that another user controls."""
    if caller_uid() != 0:
        return None
    inside = root == top or root.startswith(f"{top}/")
    with regained():
        owners, whole = _owners_along(top, root[len(top) :] if inside else "")
        if inside and whole and owners[-1].uid:
            return owners[-1]
        if other := next((owner for owner in owners if owner.uid), None):
            return other
        # Only root's own links can have led here.
        while not os.path.exists(root):
            root = os.path.dirname(root)
        status = os.stat(root)
    return Owner(status.st_uid, status.st_gid) if status.st_uid else None


def _owners_along(top: str, relative: str) -> tuple[list[Owner], bool]:
    """Each folder's owner from `top` down, up to a link or a gap; and whether there was none."""
    owners: list[Owner] = []
    fd = None
    try:
        for name in (top, *filter(None, relative.split("/"))):
            parent, fd = fd, os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=fd)
            if parent is not None:
                os.close(parent)
            status = os.fstat(fd)
            owners.append(Owner(status.st_uid, status.st_gid))
    except OSError:
        with suppress(OSError):
            status = os.stat(name, dir_fd=fd, follow_symlinks=False)
            owners.append(Owner(status.st_uid, status.st_gid))
        return owners, False
    finally:
        if fd is not None:
            os.close(fd)
    return owners, True


_dropped: Owner | None = None
_for_good = False
_may_switch = True


def stay_the_same_user() -> None:
    global _may_switch
    _may_switch = False


@contextmanager
def acting_as(owner: Owner | None) -> Iterator[None]:
    if owner == _dropped or _for_good:
        yield
        return
    if owner and not _may_switch:
        raise NoAccessError(
            f"A server that runs as root does not open a worktree of user {owner.uid}. "
            f"Run it as that user: sudo -u '#{owner.uid}' ace-hitl ..."
        )
    before = _dropped
    _switch(owner)
    try:
        yield
    finally:
        _switch(before)


@contextmanager
def regained() -> Iterator[None]:
    with acting_as(None):
        yield


def become(owner: Owner | None) -> None:
    """With no way back."""
    global _for_good
    if owner:
        _for_good = True
        _switch(owner)
        uid, gid = os.geteuid(), os.getegid()
        os.seteuid(0)
        os.setgid(gid)
        os.setuid(uid)


def _switch(owner: Owner | None) -> None:
    global _dropped
    own_gid, own_groups = _prepare()
    os.seteuid(0)
    gid, groups = _groups_of(owner) if owner else (own_gid, own_groups)
    uid = owner.uid if owner else 0
    os.setgroups(groups)
    if hasattr(os, "setresuid"):
        # Only the saved id stays root, and starting a program discards that.
        os.setresgid(gid, gid, gid)
        os.setresuid(uid, uid, 0)
    else:
        os.setegid(gid)
        os.seteuid(uid)
    _dropped = owner


def _groups_of(owner: Owner) -> tuple[int, list[int]]:
    try:
        account = pwd.getpwuid(owner.uid)
    except KeyError:
        # With no account, as in a container, the folder's group serves unless it is root's.
        return owner.gid or owner.uid, []
    return account.pw_gid, os.getgrouplist(account.pw_name, account.pw_gid)


@cache
def _prepare() -> tuple[int, list[int]]:
    """Load all that may be needed later: root's Python often lies where nobody else can read."""
    import importlib
    import pkgutil

    from ace_hitl.system.spawn import NOT_PRELOADED

    for name in _IMPORTED_LATE:
        importlib.import_module(name)
    package = importlib.import_module("ace_hitl")
    for module in pkgutil.walk_packages(package.__path__, "ace_hitl."):
        if module.name.split(".")[1] not in NOT_PRELOADED:
            with suppress(ModuleNotFoundError):  # It is part of an extra that is not installed.
                importlib.import_module(module.name)
    return os.getgid(), os.getgroups()


def ids_for_child() -> Owner | tuple[None, None]:
    """Where only the effective ids could be dropped, a child must not keep root's real ones."""
    return Owner(os.geteuid(), os.getegid()) if os.getuid() != os.geteuid() else (None, None)


def home() -> str:
    """Of the user that we act as. Empty if there is no such account."""
    if _dropped:
        return environment().get("HOME", "")
    return os.environ.get("HOME", "").rstrip("/") or os.path.expanduser("~")


def environment() -> dict[str, str]:
    """The variables for a program that is started now."""
    if not _dropped:
        return dict(os.environ)
    variables = {name: os.environ[name] for name in _HARMLESS if name in os.environ}
    with suppress(KeyError):
        account = pwd.getpwuid(_dropped.uid)
        variables |= {"HOME": account.pw_dir, "USER": account.pw_name}
    return variables
