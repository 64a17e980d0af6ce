"""States of a store on files that take time, size or a file system to reach."""

import errno
import os
import time

from ace_hitl import Hitl
from ace_hitl.store.files.index import WORTHWHILE
from ace_hitl.store.files.layout import QUIET_S


def let_files_settle():
    """Until the last save counts as finished, which is also when the index takes it."""
    time.sleep(QUIET_S + 0.02)


def build_index(tree):
    """With enough events in the folder `later`, which no default listing shows."""
    hitl = Hitl(tree.path)
    for _ in range(WORTHWHILE):
        hitl.update(hitl.create("Filler").id, move_to="later")
    let_files_settle()
    hitl.summaries(folder="all")
    assert (tree.store / ".state/.index").exists()


def refuse_locks(monkeypatch):
    """As a store does that this user may not write. No mode refuses root, who may run the tests."""
    real_open = os.open

    def refusing(path, *arguments, **named):
        if os.path.basename(path) == "lock":
            raise PermissionError(errno.EACCES, "Permission denied", path)
        return real_open(path, *arguments, **named)

    monkeypatch.setattr(os, "open", refusing)
