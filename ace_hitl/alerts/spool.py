"""One user's files for one repository's alerts, and the lock that makes one process their sender.

They lie in the home folder, because targets belong to a user. A caller leaves a request file and
then tries the lock. A sender gives up the lock and then checks for one again. So none is missed.
"""

import fcntl
import json
import os
import subprocess
import sys
import threading
from contextlib import suppress

from ace_hitl.model.errors import StorageError
from ace_hitl.model.ids import hex_of
from ace_hitl.store.files import disk
from ace_hitl.system.privileges import owner_to_become
from ace_hitl.system.proof_store import make_own_folder
from ace_hitl.workspace.workspace import Workspace

# The wording is a face's, and is joined to the loop only here, in the new process.
_BOOT = (
    "import json, sys; job = json.loads(sys.argv[1]); sys.path[:] = job.pop('path'); "
    "from ace_hitl.alerts.sender import main; "
    "from ace_hitl.people.notifications import send; main(send, **job)"
)
CHANGED, TENDED = "rung", "tended"
"""The requests: after a step, and from a running face, which also has reminders sent."""


class AlertSpool:
    def __init__(self, workspace: Workspace):
        self._home, checkout = os.path.expanduser("~"), workspace.project_checkout
        self.top, self.repository = checkout.main().top, checkout.common or checkout.top
        name = hex_of(ascii(self.repository))[:16]
        self.folder = f"{self._home}/.ace/hitl/alerts/{name}"

    @property
    def is_foreign(self) -> bool:
        """Root, among another user's files. Neither's questions may go to the other's targets."""
        return any(owner_to_become(folder, folder) for folder in (self._home, self.top))

    def prepare(self) -> str:
        make_own_folder(self.folder)
        return self.folder

    def start_sender(self, *, tended: bool) -> None:
        """Unless one runs. Where a sandbox forbids that, a running face does it later."""
        if self.is_foreign:
            return
        with suppress(OSError, StorageError):
            os.close(self._open(TENDED if tended else CHANGED))
            if (lock := self.take_lock()) is not None:
                try:
                    self._start(lock)
                finally:
                    os.close(lock)

    def take_lock(self) -> int | None:
        lock = self._open("lock")
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # Where the caller has closed its stdin, the lock must not take that number.
            return fcntl.fcntl(lock, fcntl.F_DUPFD_CLOEXEC, 3)
        except BlockingIOError:
            return None
        finally:
            os.close(lock)

    def has_request(self) -> bool:
        return any(os.path.exists(f"{self.folder}/{request}") for request in (CHANGED, TENDED))

    def take_request(self, request: str) -> bool:
        try:
            os.unlink(f"{self.folder}/{request}")
        except FileNotFoundError:
            return False
        return True

    def fault(self, target: str) -> str | None:
        return disk.read_if_there(f"{self.folder}/fault-{target}")

    def note_fault(self, target: str, fault: str | None) -> None:
        if fault:
            disk.write(f"{self.prepare()}/fault-{target}", fault, 0o600, sync=False)
        else:
            with suppress(FileNotFoundError):
                os.unlink(f"{self.folder}/fault-{target}")

    def _open(self, name: str) -> int:
        return os.open(f"{self.prepare()}/{name}", os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)

    def _start(self, lock: int) -> None:
        job = {"path": [*map(os.path.abspath, sys.path)], "directory": self.top, "lock": lock}
        sender = subprocess.Popen(
            [sys.executable, "-I", "-c", _BOOT, json.dumps(job)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            pass_fds=(lock,),
            start_new_session=True,
        )
        threading.Thread(target=sender.wait, daemon=True).start()
