"""Tells whether the program that asked is still the one in its terminal.

A pid alone is reused, so a process is named by its pid and its start time.
"""

import os
from typing import NamedTuple


class Process(NamedTuple):
    parent: int
    foreground: int
    started: str


def identity(pid: int) -> str | None:
    process = _read(pid)
    return f"{pid}@{process.started}" if process else None


def is_alive(name: str) -> bool:
    pid = name.partition("@")[0]
    return pid.isdecimal() and identity(int(pid)) == name


def foreground_of(pid: int) -> str | None:
    """The leader of the foreground job in the terminal that `pid` belongs to."""
    process = _read(pid)
    return identity(process.foreground) if process and process.foreground > 0 else None


def own_foreground() -> str | None:
    """Agents often run their tools with no terminal, so the nearest ancestor with one counts."""
    pid = os.getpid()
    while process := _read(pid):
        if process.foreground > 0:
            return identity(process.foreground)
        pid = process.parent
    return None


def _read(pid: int) -> Process | None:
    if pid <= 0:
        return None
    return _from_proc(pid) if os.path.isdir("/proc/self") else _from_ps(pid)


def _from_proc(pid: int) -> Process | None:
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:
            fields = file.read().rpartition(b")")[2].decode().split()
    except OSError:
        return None
    return None if fields[0] == "Z" else Process(int(fields[1]), int(fields[5]), fields[19])


def _from_ps(pid: int) -> Process | None:
    from ace_hitl.host.commands import run

    argv = ["/bin/ps", "-o", "stat=,ppid=,tpgid=,lstart=", "-p", str(pid)]
    status, output = run(argv, env={"LC_ALL": "C", "TZ": "UTC"})
    if status != 0 or output.startswith("Z"):
        return None
    _, parent, foreground, *started = output.split()
    return Process(int(parent), int(foreground), "-".join(started))
