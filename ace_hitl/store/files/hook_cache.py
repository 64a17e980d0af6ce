"""A session's heartbeat, and the note that lets a hook stop there.

A host runs a hook after every tool call, and nearly always there is nothing to deliver. To find
that out takes the settings, the worktrees and the events, whose imports alone cost more than a hook
may. So a hook that has checked leaves a note of the files that its finding rests on, and the next
one only compares those. The note is a cache: with none, or a stale one, the hook checks again.
"""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime

from ace_hitl.model.errors import HitlError
from ace_hitl.model.ids import session_key
from ace_hitl.model.version import __version__
from ace_hitl.store.files import disk
from ace_hitl.store.files.names import DEFAULT_ROOT, SESSIONS, STATE

SEEN, IDLE, NOTE, LISTENER = "seen", "idle", "quiet", "listener"
RECOVERED = "recovered"
"""There if it had nothing to recover, and has done nothing since."""


def touch(folder: str, idle: bool | None) -> None:
    # As text, since a copy or a restore would give a file's own time a false heartbeat.
    disk.overwrite(f"{folder}/{SEEN}", datetime.now(UTC).isoformat().encode(), sync=False)
    if idle is not None:
        mark(folder, IDLE, idle)


def mark(folder: str, name: str, there: bool) -> None:
    with suppress(FileExistsError, FileNotFoundError):
        if there:
            disk.write_new(f"{folder}/{name}", "", sync=False)
        else:
            disk.remove(f"{folder}/{name}")


def fingerprint(path: str) -> object:
    """Empty for what is missing. A folder's time could hide a second change in the same tick."""
    if os.path.isdir(path):
        return sorted(disk.names_in(path))
    return list(disk.version_at(path) or ())


def write_note(
    folder: str, files: Mapping[str, object], pid: int, until: float | None, owes: bool
) -> None:
    note = {"version": __version__, "files": files, "pid": pid, "until": until, "owes": owes}
    disk.write(f"{folder}/{NOTE}", json.dumps(note), sync=False)


def folder_of(directory: str, session_id: str) -> str | None:
    """In the nearest store that has the default name, if that is this user's own."""
    top, relative = directory, f"{DEFAULT_ROOT}/{STATE}/{SESSIONS}/{session_key(session_id)}"
    while not os.path.isdir(folder := f"{top}/{relative}"):
        if top == (top := os.path.dirname(top)):
            return None
    owners = {os.lstat(path).st_uid for path in (top, folder)}
    disk.Area(f"{top}/{DEFAULT_ROOT}", top).protect()
    return folder if owners == {os.geteuid()} else None


def holds(folder: str, *, starts: bool, stops: bool) -> bool:
    """Whether nothing has changed since the note, and its host lives. A session that `starts` must
    also have nothing to recover, and one that `stops` owe no reply."""
    try:
        note = json.loads(disk.read_text(f"{folder}/{NOTE}")[0])
        os.kill(note["pid"], 0)
        return (
            note["version"] == __version__
            and (not starts or os.path.lexists(f"{folder}/{RECOVERED}"))
            and not (stops and note["owes"])
            and (note["until"] is None or datetime.now(UTC).timestamp() < note["until"])
            and all(fingerprint(path) == seen for path, seen in note["files"].items())
        )
    except (OSError, HitlError, ValueError, TypeError, KeyError):
        return False
