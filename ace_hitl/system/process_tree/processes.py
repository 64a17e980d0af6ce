"""The machine's living processes. A pid is reused, so one is known by its start time too.

A sandbox on macOS refuses `ps`. There the table is empty, and a process is known by its pid alone.
"""

import os
from collections.abc import Iterable

HAS_PROC = os.path.exists("/proc/self/stat")


class Process:
    # No NamedTuple: each keeper loads this module, and `typing` would double its start-up.
    def __init__(self, pid: int, parent: int, group: int, started: str):
        self.pid, self.parent, self.group, self.started = pid, parent, group, started

    @property
    def name(self) -> str:
        return f"{self.pid}@{self.started}"

    def is_alive(self) -> bool:
        now = find(self.pid)
        return now is not None and now.started == self.started


def find(pid: int) -> Process | None:
    if HAS_PROC:
        return _from_proc(pid)
    try:
        return next(iter(_from_ps("-p", str(pid))), None)
    except OSError:
        return Process(pid, 0, 0, "") if signal(pid, 0) else None


def signal(target: int, *numbers: int) -> bool:
    """Whether the process, or with a negative `target` the group, is there and is ours."""
    try:
        for number in numbers:
            os.kill(target, number)
    except (ProcessLookupError, PermissionError):
        return False
    return True


def every() -> list[Process]:
    if not HAS_PROC:
        try:
            return _from_ps("-A")
        except OSError:
            return []
    pids = (int(name) for name in os.listdir("/proc") if name.isdecimal())
    return list(filter(None, map(_from_proc, pids)))


def with_descendants(roots: Iterable[Process], table: list[Process]) -> list[Process]:
    children: dict[int, list[Process]] = {}
    for process in table:
        children.setdefault(process.parent, []).append(process)
    found = list(roots)
    for process in found:
        found.extend(children.pop(process.pid, ()))
    return list({process.pid: process for process in found}.values())


def _from_proc(pid: int) -> Process | None:
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:
            fields = file.read().rpartition(b")")[2].decode().split()
    except OSError:
        return None
    # A zombie that has threads left has lost only its first one.
    if not fields or (fields[0] in "ZX" and int(fields[17]) < 2):
        return None
    return Process(pid, int(fields[1]), int(fields[2]), fields[19])


def _from_ps(*selection: str) -> list[Process]:
    import subprocess

    argv = ["/bin/ps", *selection, "-o", "stat=,pid=,ppid=,pgid=,lstart="]
    env = {"LC_ALL": "C", "TZ": "UTC"}
    # In a session of its own, or a Ctrl-C would end it and every process would seem dead.
    with subprocess.Popen(argv, env=env, stdout=subprocess.PIPE, start_new_session=True) as ps:
        rows = [line.split() for line in ps.communicate()[0].decode().splitlines()]
    return [
        Process(int(pid), int(parent), int(group), "-".join(started))
        for state, pid, parent, group, *started in rows
        if not state.startswith("Z") and int(pid) != ps.pid
    ]
