"""What dead processes left in a store, and removing it where that loses nothing.

A pid that is unknown here may be alive in another container, and one that is alive may have been
reused. So a temporary file is dead only if it is also old and its event's lock is free.
"""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import get_args

from ace_hitl.model.errors import BrokenFileError
from ace_hitl.model.record import Presence
from ace_hitl.model.upkeep import Finding
from ace_hitl.store.files import disk
from ace_hitl.store.files.names import MAIL, STATE
from ace_hitl.store.files.state import EventState
from ace_hitl.store.files.survey import writer_of

_GRACE_S = 600
_SUSPECT_S = 86400
"""After this long, a file is reported even if some process has its writer's pid."""

PRESENCE = tuple(f"{role}-" for role in get_args(Presence))


def temporary(path: str, state: EventState | None, *, keep: bool, fix: bool) -> Finding | None:
    """`keep` is for one beside a broken or missing file, of which it may be the only good copy."""
    name = os.path.basename(path)
    pid, age = writer_of(name) or 0, _age(path)
    alive = _is_alive(pid)
    if age < (_SUSPECT_S if alive else _GRACE_S):
        return None
    with _unless_busy(state, exclusive=fix) as free:
        if not free or (not os.path.islink(path) and disk.is_locked(path)):
            return None
        if alive:
            reason = f"process {pid} may still be writing it. If that is not ace-hitl, delete it"
        elif keep:
            reason = "its event is broken or missing. Fix that first: this may be a good copy"
        elif not name.startswith(disk.TEMPORARY) and not _repeats_its_event(path):
            reason = "it differs from its event, and may hold an answer. Compare, then delete it"
        else:
            found = Finding("temporary", path, "was left by a write that never finished")
            return _removed(found, fix)
        return Finding("temporary", path, f"is a temporary file, but {reason}")


def presence(path: str, *, fix: bool) -> Finding | None:
    """Such a file is locked before it has its name, and loses its name before its lock."""
    if disk.is_locked(path) or not os.path.lexists(path):
        return None
    role = os.path.basename(path).partition("-")[0]
    return _removed(Finding("temporary", path, f"was left by a {role} that died"), fix)


def may_be_new(state: EventState) -> bool:
    """An event's state folder comes first. Nothing locks it before the event is there."""
    return not os.path.lexists(state.lock_path) and _age(state.folder) < _GRACE_S


def orphan(state: EventState, is_back: Callable[[], bool], *, fix: bool) -> Finding | None:
    with _unless_busy(state, exclusive=fix) as free:
        mark, present, record, has_mail = state.read(has_effect=True)
        if not free or present or _is_being_written(state.folder) or is_back():
            return None
        if mark or (record and (record.phase != "created" or record.refused)):
            held = "that its effect was started" if mark else "how it was settled"
            way_out = "Put the event's folder back, or delete this one"
            return Finding("orphan", state.folder, f"has no event, but records {held}. {way_out}")
        if has_mail:
            way_out = f"Put the event back, or delete this folder and its like in {MAIL}"
            return Finding("orphan", state.folder, f"has no event, but has messages. {way_out}")
        if record and record.guarded:
            guards = "guards what it asked to have approved. Put the event back, or delete this"
            return Finding("orphan", state.folder, f"has no event, but {guards}")
        cause = "belongs to an event that was deleted unanswered, or never came to be"
        return _removed(Finding("orphan", state.folder, cause), fix)


def drop_index(root: str) -> None:
    if disk.is_real_folder(f"{root}/{STATE}"):
        for name in (".index", ".index-journal"):
            with suppress(OSError):  # Like any cache that cannot be written, it only costs time.
                disk.remove(f"{root}/{STATE}/{name}")


def _removed(finding: Finding, fix: bool) -> Finding:
    if not fix:
        return finding._replace(fixable=True)
    try:
        with suppress(FileNotFoundError):
            (disk.remove_tree if disk.is_real_folder(finding.path) else disk.remove)(finding.path)
    except OSError as error:
        message = f"{finding.message}, and cannot be removed: {error.strerror}"
        return finding._replace(message=message)
    return finding._replace(message=f"{finding.message}. Removed", fixable=True, fixed=True)


@contextmanager
def _unless_busy(state: EventState | None, *, exclusive: bool) -> Iterator[bool]:
    """Hold the event's lock if it is free. One that was never made has no holder to wait for."""
    if not (state and os.path.lexists(state.lock_path)):
        yield True
        return
    access = os.O_RDWR if exclusive else os.O_RDONLY
    fd = os.open(state.lock_path, access | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        yield disk.try_lock(fd, shared=not exclusive)
    finally:
        os.close(fd)


def _is_being_written(folder: str) -> bool:
    writers = ((name, writer_of(name)) for name in os.listdir(folder))
    return any(
        pid is not None and (_is_alive(pid) or _age(f"{folder}/{name}") < _GRACE_S)
        for name, pid in writers
    )


def _repeats_its_event(path: str) -> bool:
    try:
        return disk.read_text(path)[0] == disk.read_if_there(path.rpartition(".tmp.")[0])
    except BrokenFileError:
        return False


def _age(path: str) -> float:
    try:
        return time.time() - os.lstat(path).st_mtime
    except FileNotFoundError:
        return 0.0


def _is_alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    except PermissionError:
        pass
    return True
