"""Brings a store up to date with its backup."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

from ace_hitl.store.files import disk
from ace_hitl.store.files.backup.copying import Copy, other_records
from ace_hitl.store.files.backup.journal import Journal
from ace_hitl.store.files.names import BACKUP_STAMP, EVERYTHING, UNSAVED
from ace_hitl.store.files.state import prepare


def restore(root: str, folder: str) -> None:
    """The caller is `alone_in` the backup. The stamp comes last, and makes the store live."""
    journal, backup = Journal(folder), f"{folder}/store"
    stamp, had_files = journal.stamp_of(root), os.path.lexists(root)
    missed = journal.missed(stamp) - {EVERYTHING}
    if not os.path.lexists(f"{root}/{BACKUP_STAMP}"):  # It may be from before the first one.
        missed |= other_records(backup, root)
    unsaved = prepare(root, UNSAVED)
    Copy(backup, root).parts(missed)
    Copy(backup, root, replaces=False).parts([EVERYTHING])
    if had_files and not stamp:
        disk.write(f"{unsaved}/{EVERYTHING}", "")
    journal.stamp(root)


@contextmanager
def alone_in(folder: str, patience_s: float) -> Iterator[bool]:
    """It gives up, as a writer may be held up by whoever reads its output."""
    fd, give_up = os.open(folder, os.O_RDONLY | os.O_DIRECTORY), time.monotonic() + patience_s
    try:
        while not (is_alone := disk.try_lock(fd)) and time.monotonic() < give_up:
            time.sleep(0.01)
        yield is_alone
    finally:
        os.close(fd)
