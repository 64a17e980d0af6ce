"""Tells whether the program that asked is still the one in its terminal.

A pid alone is reused, so a process is named by its pid and its start time. Both survive `exec`,
as in `agent; exec bash`, so a shell that takes its commands from the terminal never counts as
being there: it would run whatever is typed.

A sandbox on macOS refuses `ps`. A name that is made there has no start time, and all that can be
learnt there is whether a pid is taken. That keeps a session alive, but lets nothing be typed.
"""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

_SHELL = r"-?(\S*/)?(a|ba|c|da|fi|k|mk|tc|z)?sh"
# A shell with neither a script nor a command among its arguments.
_PROMPT = rf"{_SHELL}( (--rcfile |--init-file |-)\S+)*"


class Process(NamedTuple):
    pid: int
    parent: int
    group: int
    foreground: int
    started: str
    command: str

    @property
    def name(self) -> str:
        return f"{self.pid}@{self.started}"

    @property
    def is_prompt(self) -> bool:
        return re.fullmatch(_PROMPT, self.command) is not None


def is_alive(name: str, *, in_doubt: bool = True) -> bool:
    if process := _named(name):
        return not process.is_prompt
    return in_doubt and _is_taken(_pid_in(name)) and _read(os.getpid()) is None


def own_name() -> str:
    return process.name if (process := _read(os.getpid())) else f"{os.getpid()}@"


def kill(name: str, marks: Iterable[str]) -> None:
    """Only if each of `marks` is in its command line."""
    import signal

    if (process := _named(name)) and all(mark in process.command for mark in marks):
        with suppress(ProcessLookupError, PermissionError):
            os.kill(process.pid, signal.SIGKILL)


def foreground_of(pid: int) -> str | None:
    """The leader of the foreground job in the terminal that `pid` belongs to."""
    process = _read(pid)
    leader = _read(process.foreground) if process else None
    return leader.name if leader and not leader.is_prompt else None


def started_by_foreground_of(pid: int) -> bool:
    """Whether we belong to, or descend from, the foreground job in the terminal of `pid`."""
    process = _read(pid)
    return process is not None and any(own.group == process.foreground for own in _lineage())


def own_foreground() -> str | None:
    """Agents often run their tools with no terminal, so the nearest ancestor with one counts."""
    leader = _read(next((own.foreground for own in _lineage() if own.foreground > 0), 0))
    return leader.name if leader else None


def own_host() -> str | None:
    """The nearest ancestor that is no shell: the agent that runs this hook, tool or command."""
    ancestors = _lineage()
    if next(ancestors, None) is None:
        # A shell gives way to a lone command. That of Gemini's hooks has two, and soon ends.
        is_host = os.getppid() > 1 and "GEMINI_PROJECT_DIR" not in os.environ
        return f"{os.getppid()}@" if is_host else None
    return next((p.name for p in ancestors if not re.match(rf"{_SHELL}( |$)", p.command)), None)


def _pid_in(name: str) -> int:
    pid = name.partition("@")[0]
    return int(pid) if pid.isdecimal() and len(pid) < 10 else 0


def _named(name: str) -> Process | None:
    process = _read(_pid_in(name))
    return process if process and name in (process.name, f"{process.pid}@") else None


def _is_taken(pid: int) -> bool:
    if not pid:
        return False
    try:
        os.kill(pid, 0)
    except OSError as error:
        return isinstance(error, PermissionError)
    return True


def _lineage() -> Iterator[Process]:
    pid = os.getpid()
    while process := _read(pid):
        yield process
        pid = process.parent


def _read(pid: int) -> Process | None:
    if pid <= 0:
        return None
    return _from_proc(pid) if os.path.isdir("/proc/self") else _from_ps(pid)


def _from_proc(pid: int) -> Process | None:
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:
            fields = file.read().rpartition(b")")[2].decode().split()
        with open(f"/proc/{pid}/cmdline", "rb") as file:
            command = file.read().decode(errors="replace").replace("\0", " ").strip()
    except OSError:
        return None
    if fields[0] == "Z":
        return None
    return Process(pid, int(fields[1]), int(fields[2]), int(fields[5]), fields[19], command)


def _from_ps(pid: int) -> Process | None:
    from ace_hitl.system.commands import run

    argv = ["/bin/ps", "-ww", "-o", "stat=,ppid=,pgid=,tpgid=,lstart=,args=", "-p", str(pid)]
    status, output = run(argv, env={"LC_ALL": "C", "TZ": "UTC"})
    if status != 0 or output.startswith("Z"):
        return None
    _, parent, group, foreground, *words = output.split()
    started, command = "-".join(words[:5]), " ".join(words[5:])
    return Process(pid, int(parent), int(group), int(foreground), started, command)
