"""A program that we started, as seen through its keeper."""

import marshal
import os
import signal
import socket
import subprocess
import threading
from collections.abc import Container, Mapping
from contextlib import suppress
from typing import NamedTuple

from ace_hitl.model.errors import HitlError
from ace_hitl.system import processes, spawn

_STOP_LIMIT_S = 20


class Program(NamedTuple):
    argv: tuple[str, ...]
    cwd: str


class StartError(HitlError):
    def __init__(self, program: Program, cause: str):
        name = program.argv[0]
        hint = " No shell reads it, so its arguments go in a list." if " " in name else ""
        super().__init__(f"'{name}' could not start: {cause}.{hint}")


class Child:
    """It runs in a session of its own, so that a Ctrl-C reaches only its starter."""

    def __init__(
        self,
        program: Program,
        *,
        stdin: int = subprocess.DEVNULL,
        stdout: int,
        stderr: int,
        env: Mapping[str, str] | None = None,
        withheld: Container[str] = (),
    ):
        inherited = {name: value for name, value in os.environ.items() if name not in withheld}
        self._socket, theirs = socket.socketpair()
        try:
            with theirs:
                self._keeper = subprocess.Popen(
                    spawn.command("keeper", str(theirs.fileno())),
                    cwd=program.cwd,
                    env=inherited | {"PWD": program.cwd} | dict(env or {}),
                    stdin=stdin,
                    stdout=stdout,
                    stderr=stderr,
                    pass_fds=[theirs.fileno()],
                    start_new_session=True,
                )
        except OSError as error:
            self._socket.close()
            raise StartError(program, str(error)) from None
        self._news = self._socket.makefile(encoding="utf-8", errors="replace")
        word = detail = ""
        with suppress(OSError):
            self._socket.sendall(marshal.dumps([str(argument) for argument in program.argv]))
            word, _, detail = self._news.readline().strip().partition(" ")
        if word != "started":
            self._close()
            raise StartError(program, detail or "its keeper ended")
        self.pid = int(detail)
        self._process = processes.find(self.pid)
        if not self._process and processes.is_hidden():
            self._process = processes.Process(self.pid)
        self.status: int | None = None
        self.ended = threading.Event()
        self._survivors: list[int] | None = None
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def _listen(self) -> None:
        with suppress(OSError):
            for line in self._news:
                word, *numbers = line.split()
                if word == "exited":
                    self.status = int(numbers[0])
                    self.ended.set()
                else:
                    self._survivors = list(map(int, numbers))
        self.ended.set()

    def is_running(self) -> bool:
        """Unlike `ended`, never behind. Once it is false, `status` is known."""
        if not self.ended.is_set() and self._process and self._process.is_alive():
            return True
        self.ended.wait(_STOP_LIMIT_S)
        return False

    @property
    def ending(self) -> str:
        if self.status is None:
            return "lost its keeper"
        if self.status >= 0:
            return f"exited with status {self.status}"
        return f"was killed by signal {-self.status}"

    def family(self) -> list[processes.Process]:
        table = processes.every()
        children = (process for process in table if process.parent == self._keeper.pid)
        return processes.with_descendants(children, table)

    def release(self) -> None:
        """Leave alone what it started in the background."""
        with suppress(OSError):
            self._socket.sendall(b"!")
        self._listener.join(_STOP_LIMIT_S)
        self._close()

    def stop(self) -> list[int]:
        """Ends the whole tree. Returns the processes that would not end."""
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_WR)
        self._listener.join(_STOP_LIMIT_S)
        self._close()
        if self._survivors is None and self._process and self._process.is_alive():
            # Somebody killed the keeper. The living leader proves that the group is still ours.
            with suppress(OSError):
                os.killpg(self.pid, signal.SIGKILL)
        return self._survivors or []

    def _close(self) -> None:
        self._keeper.kill()
        self._keeper.wait()
        self._news.close()
        self._socket.close()
