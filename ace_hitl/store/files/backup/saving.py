"""Brings a backup up to date with its store. The caller holds the backup's lock."""

import os
from contextlib import suppress
from datetime import UTC, datetime

from ace_hitl.model.errors import BrokenFileError
from ace_hitl.model.record import Stamp
from ace_hitl.store.files import disk
from ace_hitl.store.files.backup.copying import Copy, Screen, is_part
from ace_hitl.store.files.backup.journal import Journal
from ace_hitl.store.files.names import CONFINED, EVERYTHING, STATE, UNSAVED
from ace_hitl.store.files.state import EventState, hinted_place, prepare

_CLAIMED = "~"


def save(root: str, folder: str, screen: Screen | None) -> None:
    journal, unsaved = Journal(folder), prepare(root, UNSAVED)
    stamp = journal.stamp_of(root)
    # It is new, or git's folder has been put back to an earlier state.
    if not (stamp and 0 < journal.size() >= stamp.offset):
        disk.write(f"{unsaved}/{EVERYTHING}", "")
    # Renamed first, so that a writer who marks a part again during the copy is not lost.
    names = {name.removesuffix(_CLAIMED) for name in os.listdir(unsaved)}
    names = {name for name in names if not name.startswith(disk.TEMPORARY)}
    for name in names:
        with suppress(FileNotFoundError):
            disk.rename(f"{unsaved}/{name}", f"{unsaved}/{name}{_CLAIMED}")
    if CONFINED in names and not os.path.lexists(f"{folder}/{CONFINED}"):
        disk.write(f"{folder}/{CONFINED}", "")
    if parts := sorted(filter(is_part, (name.replace("%", "/") for name in names))):
        backup = f"{folder}/store"
        disk.make_below(folder, f"store/{STATE}")
        journal.add_from(root, parts)
        for event_id in Copy(root, backup, screen).parts(parts):
            with suppress(BrokenFileError, FileNotFoundError):
                _guard_effect(root, backup, event_id, os.path.lexists(f"{folder}/{CONFINED}"))
    for name in names:
        with suppress(FileNotFoundError):
            disk.remove(f"{unsaved}/{name}{_CLAIMED}")


def _guard_effect(root: str, backup: str, event_id: str, has_confined_writers: bool) -> None:
    """Give the copy a mark, so that its effect is in doubt and never runs, in two cases. A confined
    agent could run it and clean the worktree before anyone copies the real mark. And a copy, being
    ours, no longer shows that another user could write the event."""
    copy = EventState(backup, event_id)
    if not ((record := copy.record()) and record.effect and not record.result):
        return
    from ace_hitl.store.files.trust import exposure

    place = hinted_place(root, event_id)
    files = [EventState(root, event_id).record_path, *([place.path] if place else [])]
    if (has_confined_writers and record.answer) or exposure(root, files):
        copy.mark(Stamp("ace-hitl", "backup", datetime.now(UTC)))
