"""The parent of one program, which can stop all that the program started.

On Linux it adopts orphans, so its descendants are exactly the program's tree, daemons included.
Elsewhere it remembers the descendants that it has seen, and the members of the program's group.
Where it can see no process at all, it signals that group.
It stops the tree when its socket closes, which also happens if its starter is killed outright.

It reads the argument list from the socket. It writes `started PID` or `failed CAUSE`, then
`exited STATUS`, and after a stop `left PID...`. Any byte that it is sent lets the tree live on.
"""

import marshal
import os
import select
import signal
import sys
import time

from ace_hitl.system import processes

_GRACE_S, _KILL_LIMIT_S = 3.0, 3.0
_SCAN_EVERY_S = 0.5
_PR_SET_CHILD_SUBREAPER = 36


def main(fd: str) -> None:
    os.set_inheritable(socket := int(fd), False)
    with open(socket, "rb", closefd=False) as orders:
        argv = marshal.load(orders)
    woken, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake)
    # What a signal to everyone means is for the starter to decide.
    for number in (signal.SIGCHLD, signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    try:
        tree = _Tree(argv, socket)
    except OSError as error:
        _tell(socket, "failed", error.strerror)
        return
    while socket not in select.select([socket, woken], [], [], tree.scan_every)[0]:
        if select.select([woken], [], [], 0)[0]:
            os.read(woken, 4096)
        tree.reap()
        if tree.scan_every:
            tree.members()
    if not _is_released(socket):
        _tell(socket, "left", *tree.stop())


def _is_released(socket: int) -> bool:
    try:
        return bool(os.read(socket, 1))
    except OSError:
        return False


def _tell(socket: int, *words: object) -> None:
    try:
        os.write(socket, f"{' '.join(map(str, words))}\n".encode())
    except OSError:
        return  # The starter is gone.


def _adopt_orphans() -> bool:
    if sys.platform != "linux" or not processes.HAS_PROC:
        return False
    try:
        from ctypes import CDLL, c_ulong
    except ImportError:
        return False
    return bool(CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, *map(c_ulong, (1, 0, 0, 0))) == 0)


class _Tree:
    def __init__(self, argv: list[str], socket: int):
        self._socket, self._adopts = socket, _adopt_orphans()
        self.scan_every = None if self._adopts else _SCAN_EVERY_S
        ignored_by_python = (signal.SIGPIPE, signal.SIGXFSZ)
        self._pid = os.posix_spawnp(
            argv[0], argv, os.environ, setpgroup=0, setsigdef=ignored_by_python
        )
        self._seen: set[str] = set()
        self._owns_group, self._is_blind = not self._adopts, False
        _tell(socket, "started", self._pid)
        # The output must end when the program's does.
        for stream in (0, 1, 2):
            os.dup2(os.open(os.devnull, os.O_RDWR), stream)

    def reap(self) -> bool:
        """Whether any child is left."""
        try:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self._pid:
                    _tell(self._socket, "exited", os.waitstatus_to_exitcode(ended[1]))
        except ChildProcessError:
            return False
        return True

    def members(self) -> list[processes.Process]:
        table = processes.every()
        self._is_blind = not table
        roots = [one for one in table if one.parent == os.getpid() or one.name in self._seen]
        if self._owns_group:
            # Once the group has been empty, its number may be given to a stranger.
            group = [one for one in table if one.group == self._pid]
            self._owns_group = processes.signal(-self._pid, 0) if self._is_blind else bool(group)
            roots += group
        found = processes.with_descendants(roots, table)
        self._seen = {one.name for one in found}
        return found

    def stop(self) -> list[int]:
        """Returns the processes that would not end."""
        self._signal(signal.SIGTERM, signal.SIGCONT)
        deadline = time.monotonic() + _GRACE_S
        while self._lives() and time.monotonic() < deadline:
            time.sleep(0.01)
        deadline = time.monotonic() + _KILL_LIMIT_S
        while self._lives() and time.monotonic() < deadline:
            self._signal(signal.SIGKILL)
            time.sleep(0.01)
        return [abs(target) for target in self._targets()] if self._lives() else []

    def _targets(self) -> list[int]:
        pids = [one.pid for one in self.members()]
        return [-self._pid] if self._is_blind and self._owns_group else pids

    def _lives(self) -> bool:
        return self.reap() or (not self._adopts and bool(self._targets()))

    def _signal(self, *numbers: int) -> None:
        for target in self._targets():
            processes.signal(target, *numbers)
