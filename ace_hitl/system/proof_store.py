"""`~/.ace/hitl/proofs/`: small facts, kept where an agent that is confined to a worktree cannot
write. It may read them, so none is a secret: that it is there is all the proof.

Git's folder would not do, as many sandboxes leave it open so that the agent can commit. It serves
only an account that has no home folder.
"""

import os
import time
from contextlib import suppress

from ace_hitl.model.errors import BrokenFileError, StorageError
from ace_hitl.model.ids import hex_of
from ace_hitl.store.files import disk
from ace_hitl.system import privileges

_DAY_S = 24 * 3600
_KEPT_DAYS = 90
_LONGEST_NAME = 200


def make_own_folder(path: str) -> None:
    """One in `~/.ace/hitl`, which is closed to others: its settings hold credentials too."""
    disk.make_path(path)
    top = "".join(path.rpartition("/.ace/hitl")[:2])
    with suppress(OSError):
        if top and (status := os.stat(top)).st_mode & 0o077 and status.st_uid == os.geteuid():
            os.chmod(top, disk.FOLDER_MODE)


def name_for(path: str) -> str:
    name = path.replace("%", "%%").replace("/", "%-")
    is_short = len(os.fsencode(name)) <= _LONGEST_NAME  # Hashing costs an import.
    return name if is_short else hex_of(name)


class ProofStore:
    """Those about one `subject`: a repository, or a linked worktree's `.git`."""

    def __init__(self, subject: str, common: str | None = None):
        self._subject, self._common = subject, common

    def _folder(self) -> str | None:
        """Anew each time, since root changes its user."""
        if not os.path.isdir(home := privileges.home()):
            return self._common and f"{self._common}/ace-hitl/proofs"
        return f"{home}/.ace/hitl/proofs/{name_for(self._subject)}"

    def get(self, name: str) -> str | None:
        with suppress(OSError, BrokenFileError):
            return disk.read_text(f"{folder}/{name}")[0] if (folder := self._folder()) else None
        return None

    def put(self, name: str, text: str, *, sync: bool = False) -> bool:
        """False where that is not allowed, as in a sandbox."""
        if folder := self._folder():
            with suppress(OSError, StorageError):
                make_own_folder(folder)
                disk.write(f"{folder}/{name}", text, 0o600, sync=sync)
                return True
        return False

    def tidy(self) -> None:
        """Remove the old ones, at most once a day."""
        now = time.time()
        if self.get("tidied") != (today := str(now // _DAY_S)) and self.put("tidied", today):
            with suppress(OSError), os.scandir(self._folder()) as entries:
                for entry in entries:
                    if now - entry.stat().st_mtime > _KEPT_DAYS * _DAY_S:
                        os.unlink(entry)
