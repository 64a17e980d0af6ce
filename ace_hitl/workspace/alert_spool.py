"""One user's files for one repository's alerts, and the lock that makes one process their sender.

They lie in the home folder, because targets belong to a user. A caller leaves a request file and
then tries the lock. A sender gives up the lock and then checks for one again. So none is missed.
"""

import fcntl
import os
import subprocess
import threading
from contextlib import suppress

from ace_hitl.model.errors import StorageError
from ace_hitl.model.ids import hex_of
from ace_hitl.store.files import disk
from ace_hitl.system import spawn
from ace_hitl.system.privileges import owner_to_become
from ace_hitl.system.proof_store import make_own_folder
from ace_hitl.system.worktrees import Checkout

CHANGED, FROM_FACE = "rung", "tended"
"""The requests: after a step, and from a running face, which also has reminders sent."""


class AlertSpool:
    def __init__(self, checkout: Checkout):
        self._home = os.path.expanduser("~")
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

    def start_sender(self, *, from_face: bool) -> None:
        """Unless one runs. Where a sandbox forbids that, a running face does it later."""
        if self.is_foreign:
            return
        with suppress(OSError, StorageError):
            os.close(self._open(FROM_FACE if from_face else CHANGED))
            if (lock := self.take_lock()) is not None:
                try:
                    self._start(lock)
                finally:
                    os.close(lock)

    def take_lock(self) -> int | None:
        lock = self._open("lock")
        try:
            # Where the caller has closed its stdin, the lock must not take that number.
            return fcntl.fcntl(lock, fcntl.F_DUPFD_CLOEXEC, 3) if disk.try_lock(lock) else None
        finally:
            os.close(lock)

    def has_request(self) -> bool:
        return any(os.path.exists(f"{self.folder}/{request}") for request in (CHANGED, FROM_FACE))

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
        sender = subprocess.Popen(
            spawn.command("alert-sender", directory=self.top, lock=lock),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            pass_fds=(lock,),
            start_new_session=True,
        )
        threading.Thread(target=sender.wait, daemon=True).start()
