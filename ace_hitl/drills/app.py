"""The app under test, pinned so that nothing else can stand in for it.

Two things are pinned: the process that the drill started, and whoever serves `--url` once the app
is ready. The second catches what the first cannot: a supervisor that restarts its server, and a
stranger on the same port.
"""

import os
import shutil
import struct
import subprocess
import time
from collections.abc import Iterable
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address
from urllib.parse import urlsplit

from ace_hitl.drills.capture import Capture
from ace_hitl.drills.programs import WITHHELD
from ace_hitl.drills.results import Ending, Result
from ace_hitl.drills.script import Options
from ace_hitl.system import processes
from ace_hitl.system.process_tree.child import Child, Program

_LISTENING = "0A"
_Address = IPv4Address | IPv6Address
_LOCALHOST = (ip_address("127.0.0.1"), ip_address("::1"))


class Port:
    def __init__(self, addresses: tuple[_Address, ...], number: int):
        self._addresses, self.number = addresses, number

    @classmethod
    def of(cls, url: str) -> "Port | None":
        """None unless the URL names this machine's loopback."""
        parts = urlsplit(url)
        host, number = str(parts.hostname), parts.port or (443 if parts.scheme == "https" else 80)
        if f".{host}".endswith(".localhost"):
            return cls(_LOCALHOST, number)
        with suppress(ValueError):
            if (address := ip_address(host)).is_loopback or address.is_unspecified:
                return cls(_LOCALHOST if address.is_unspecified else (address,), number)
        return None

    def sockets(self) -> frozenset[str]:
        """Their inodes; or, where only lsof can tell, the ids of the processes that hold them."""
        if not processes.HAS_PROC:
            return self._from_lsof()
        rows: list[list[str]] = []
        for name in ("tcp", "tcp6"):
            with suppress(FileNotFoundError), open(f"/proc/net/{name}") as table:
                rows += (line.split() for line in table if f":{self.number:04X} " in line)
        return frozenset(row[9] for row in rows if row[3] == _LISTENING and self._serves(row[1]))

    def _serves(self, local: str) -> bool:
        digits = local.partition(":")[0]
        words = (int(digits[at : at + 8], 16) for at in range(0, len(digits), 8))
        address = ip_address(b"".join(struct.pack("=I", word) for word in words))
        address = getattr(address, "ipv4_mapped", None) or address
        return address.is_unspecified or address in self._addresses

    def _from_lsof(self) -> frozenset[str]:
        lsof = shutil.which("lsof", path="/usr/sbin:/usr/bin")
        if not lsof:
            return frozenset()
        argv = [lsof, "-t", "-nP", f"-iTCP:{self.number}", "-sTCP:LISTEN"]
        done = subprocess.run(argv, capture_output=True, text=True, start_new_session=True)
        return frozenset(done.stdout.split())


def holders_of(sockets: frozenset[str], among: list[processes.Process]) -> list[processes.Process]:
    return [process for process in among if sockets & held_by(process)]


def held_by(process: processes.Process) -> set[str]:
    if not processes.HAS_PROC:
        return {str(process.pid)}
    folder, links = f"/proc/{process.pid}/fd", set()
    with suppress(OSError):
        for name in os.listdir(folder):
            with suppress(OSError):
                links.add(os.readlink(f"{folder}/{name}"))
    return {link[8:-1] for link in links if link.startswith("socket:[")}


_CHECK_SERVER_EVERY_S = 0.5


class App:
    def __init__(self, options: Options):
        self._options = options
        self._port = Port.of(options.url) if options.url else None
        self.child: Child | None = None
        self.output: Capture | None = None
        self.servers: list[processes.Process] = []
        self.exit_code: int | None = None
        self._sockets: frozenset[str] = frozenset()
        self._next_server_check = 0.0
        self._loss: str | None = None

    def start(self, expected: Iterable[str]) -> Result:
        if self._port and self._port.sockets():
            return Result(
                Ending.FAILED,
                f"Port {self._port.number} is in use, so the page at --url would not be this "
                "app's. Stop what uses it, or leave out the command to drill that program.",
            )
        output = Capture(expected, terminal=True)
        # Never written to, and never closed: many development servers quit at the end of input.
        stdin, self._stdin_writer = os.pipe()
        try:
            self.child = Child(
                Program(self._options.command, self._options.workspace),
                stdin=stdin,
                stdout=output.writer,
                stderr=output.writer,
                env={"TERM": "dumb"},
                withheld=WITHHELD,
            )
        finally:
            os.close(stdin)
            output.start()
        self.output = output
        return Result(Ending.PASSED, f"It is process {self.child.pid}.", {"pid": self.child.pid})

    def pin_server(self) -> str | None:
        """Returns a warning, if the server is not provably the app."""
        self._sockets = self._port.sockets() if self._port else frozenset()
        if not self._sockets:
            return "The server at --url is not visible from here, so it is not pinned."
        own = holders_of(self._sockets, self.child.family()) if self.child else []
        holders = own or holders_of(self._sockets, processes.every())
        # Workers inherit the socket, and may come and go.
        pids = {holder.pid for holder in holders}
        self.servers = [holder for holder in holders if holder.parent not in pids]
        if self.child and not own:
            return "The server at --url is no child of the app, as with Docker. It is pinned too."
        return None

    @property
    def has_finished(self) -> bool:
        """It ended by itself, and well, like a sign-in command that has done its work."""
        return bool(self.child and self.child.status == 0 and not self._options.url)

    def loss(self, *, thorough: bool) -> str | None:
        """How the app was lost, if it was. Only a `thorough` look is sure to be up to date."""
        thorough |= time.monotonic() >= self._next_server_check
        child = self.child
        if child and (child.ended.is_set() or (thorough and not child.is_running())):
            self._loss, self.exit_code = f"The app {child.ending}.", child.status
        elif thorough and not self._loss:
            self._loss = self._server_loss()
            self._next_server_check = time.monotonic() + _CHECK_SERVER_EVERY_S
        return self._loss

    def _server_loss(self) -> str | None:
        if not (self._port and self._sockets):
            return None
        for server in self.servers:
            if not server.is_alive():
                return f"Process {server.pid}, which served --url, has ended."
        now = self._port.sockets()
        if not (now or self.servers):
            return "The server at --url has ended."
        if now <= self._sockets:
            return None
        # The server may open another socket, and while it keeps its own, so may its workers.
        allowed = self.servers
        if now & self._sockets:
            allowed = processes.with_descendants(allowed, processes.every())
        strange = (now - self._sockets).difference(*map(held_by, allowed))
        if strange & self._port.sockets():
            return "The app was replaced: another process now serves --url."
        self._sockets = now
        return None

    def stop(self) -> Result:
        if not self.child:
            return Result(Ending.SKIPPED, "It had not started.")
        known = self._loss
        loss = self.loss(thorough=True)
        survivors = self.child.stop()
        os.close(self._stdin_writer)
        details = {"rootPid": self.child.pid, "survivors": survivors}
        if survivors:
            listed = ", ".join(map(str, survivors))
            return Result(Ending.FAILED, f"These processes would not end: {listed}.", details)
        if loss and not known and not self.has_finished:
            return Result(Ending.APP_LOST, loss, details)
        return Result(Ending.PASSED, "No process of the app is left.", details)
