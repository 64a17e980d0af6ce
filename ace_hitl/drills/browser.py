"""The drill's side of the browser that `page_reader` holds."""

import json
import socket
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress

from ace_hitl.drills.interrupts import Interrupts
from ace_hitl.drills.programs import TICK_S, WITHHELD
from ace_hitl.drills.script import Options
from ace_hitl.model.errors import HitlError
from ace_hitl.system import spawn
from ace_hitl.system.process_tree.child import Child, Program

_START_LIMIT_S, _QUIT_LIMIT_S = 90, 3


class PageError(HitlError):
    code = "browser"


class Browser:
    """For one thread at a time."""

    def __init__(self, options: Options, interrupts: Interrupts):
        argv = spawn.command("page-reader", url=options.url, headed=options.headed)
        self._socket, theirs = socket.socketpair()
        with theirs:
            self._child = Child(
                Program(tuple(argv), options.workspace),
                stdin=theirs.fileno(),
                stdout=theirs.fileno(),
                stderr=subprocess.DEVNULL,
                withheld=WITHHELD,
            )
        self._socket.settimeout(TICK_S)
        self._received, self._replies_due = b"", 1
        deadline = time.monotonic() + _START_LIMIT_S
        try:
            self._reply(lambda: bool(interrupts.first) or time.monotonic() > deadline)
        except PageError as error:
            self.close()
            if interrupts.first:
                raise KeyboardInterrupt from None
            raise PageError(
                f"The browser could not start: {error}\nInstall Chromium or Chrome, run "
                "`playwright install chromium`, or name a browser in ACE_HITL_BROWSER."
                + (" --headed also needs a display." if options.headed else "")
            ) from None

    def text_of(self, selector: str, fresh: bool, give_up: Callable[[], bool]) -> str | None:
        """None if no such element is visible. `fresh` loads the page anew."""
        with suppress(OSError):  # The reply says so.
            self._socket.sendall(f"{json.dumps({'selector': selector, 'fresh': fresh})}\n".encode())
        self._replies_due += 1
        return self._reply(give_up)

    def _reply(self, give_up: Callable[[], bool]) -> str | None:
        """The last of those that are due: the others answer questions that were given up."""
        while self._received.count(b"\n") < self._replies_due:
            if give_up():
                raise PageError("the browser did not answer in time")
            try:
                data = self._socket.recv(1 << 20)
            except TimeoutError:
                continue
            except OSError:
                data = b""
            if not data:
                raise PageError("the browser has ended")
            self._received += data
        reply: dict[str, str | None] = json.loads(self._received.splitlines()[-1])
        self._received, self._replies_due = b"", 0
        if error := reply.get("error"):
            raise PageError(error)
        return reply.get("text")

    def close(self) -> None:
        """At the end of its input it quits by itself, which also removes its profile."""
        self._socket.close()
        self._child.ended.wait(_QUIT_LIMIT_S)
        self._child.stop()
