"""The machine's living processes, and whether the program that asked is still in its terminal.

A pid alone is reused, so a process is named by its pid and its start time. Both survive `exec`,
as in `agent; exec bash`, so a shell that takes its commands from the terminal never counts as
being there: it would run whatever is typed.

A sandbox on macOS refuses `ps`. There the table is empty, a name has no start time, and all that
can be learnt is whether a pid is taken. That keeps a session alive, but lets nothing be typed.

Each keeper of a process tree loads this module, and `typing` or `re` would double its start-up.
"""

import os
from collections.abc import Iterable, Iterator

HAS_PROC = os.path.exists("/proc/self/stat")
_SHELL = r"-?(\S*/)?(a|ba|c|da|fi|k|mk|tc|z)?sh"
# A shell with neither a script nor a command among its arguments.
_PROMPT = rf"{_SHELL}( (--rcfile |--init-file |-)\S+)*"


class Process:
    def __init__(
        self,
        pid: int,
        parent: int = 0,
        group: int = 0,
        foreground: int = 0,
        started: str = "",
        command: str | None = None,
    ):
        self.pid, self.parent, self.group, self.foreground = pid, parent, group, foreground
        self.started, self._command = started, command

    @property
    def name(self) -> str:
        return f"{self.pid}@{self.started}"

    @property
    def command(self) -> str:
        """Read only on demand, as that can block while the process pages in."""
        if self._command is None:
            self._command = _in_proc(self.pid, "cmdline").replace("\0", " ").strip()
        return self._command

    def runs(self, pattern: str) -> bool:
        import re

        return re.fullmatch(pattern, self.command, re.DOTALL) is not None

    @property
    def is_prompt(self) -> bool:
        return self.runs(_PROMPT)

    def is_alive(self) -> bool:
        return _named(self.name) is not None if self.started else signal(self.pid, 0)


def find(pid: int) -> Process | None:
    """None too where the table is empty."""
    if pid <= 0:
        return None
    return _from_proc(pid) if HAS_PROC else next(iter(_from_ps("-p", str(pid))), None)


def every() -> list[Process]:
    if not HAS_PROC:
        return _from_ps("-A")
    pids = (int(name) for name in os.listdir("/proc") if name.isdecimal())
    return list(filter(None, map(_from_proc, pids)))


def is_hidden() -> bool:
    """Whether the table is empty."""
    return find(os.getpid()) is None


def with_descendants(roots: Iterable[Process], table: list[Process]) -> list[Process]:
    children: dict[int, list[Process]] = {}
    for process in table:
        children.setdefault(process.parent, []).append(process)
    found = list(roots)
    for process in found:
        found.extend(children.pop(process.pid, ()))
    return list({process.pid: process for process in found}.values())


def signal(target: int, *numbers: int) -> bool:
    """Whether the process, or with a negative `target` the group, is there and is ours."""
    try:
        for number in numbers:
            os.kill(target, number)
    except (ProcessLookupError, PermissionError):
        return False
    return True


def is_taken(pid: int) -> bool:
    """By anyone's process, even a zombie. This needs no table."""
    try:
        if pid > 0:
            os.kill(pid, 0)
    except (OSError, OverflowError) as error:
        return isinstance(error, PermissionError)
    return pid > 0


def is_alive(name: str, *, in_doubt: bool = True) -> bool:
    if process := _named(name):
        return not process.is_prompt
    return in_doubt and is_taken(_pid_in(name)) and is_hidden()


def own_name() -> str:
    return (find(os.getpid()) or Process(os.getpid())).name


def kill(name: str, marks: Iterable[str]) -> None:
    """Only if each of `marks` is in its command line."""
    from signal import SIGKILL

    if (process := _named(name)) and all(mark in process.command for mark in marks):
        signal(process.pid, SIGKILL)


def foreground_of(pid: int) -> str | None:
    """The leader of the foreground job in the terminal that `pid` belongs to."""
    process = find(pid)
    leader = find(process.foreground) if process else None
    return leader.name if leader and not leader.is_prompt else None


def started_by_foreground_of(pid: int) -> bool:
    """Whether we belong to, or descend from, the foreground job in the terminal of `pid`."""
    process = find(pid)
    return process is not None and any(own.group == process.foreground for own in _lineage())


def own_foreground() -> str | None:
    """Agents often run their tools with no terminal, so the nearest ancestor with one counts."""
    leader = find(next((own.foreground for own in _lineage() if own.foreground > 0), 0))
    return leader.name if leader else None


def own_host() -> str | None:
    """The nearest ancestor that is no shell: the agent that runs this hook, tool or command."""
    ancestors = _lineage()
    if next(ancestors, None) is None:
        # A shell gives way to a lone command. That of Gemini's hooks has two, and soon ends.
        is_host = os.getppid() > 1 and "GEMINI_PROJECT_DIR" not in os.environ
        return f"{os.getppid()}@" if is_host else None
    return next((each.name for each in ancestors if not each.runs(rf"{_SHELL}( .*)?")), None)


def _pid_in(name: str) -> int:
    pid = name.partition("@")[0]
    return int(pid) if pid.isdecimal() and len(pid) < 10 else 0


def _named(name: str) -> Process | None:
    process = find(_pid_in(name))
    return process if process and name in (process.name, f"{process.pid}@") else None


def _lineage() -> Iterator[Process]:
    pid = os.getpid()
    while process := find(pid):
        yield process
        pid = process.parent


def _in_proc(pid: int, file: str) -> str:
    try:
        with open(f"/proc/{pid}/{file}", "rb") as opened:
            return opened.read().decode(errors="replace")
    except OSError:
        return ""


def _from_proc(pid: int) -> Process | None:
    fields = _in_proc(pid, "stat").rpartition(")")[2].split()
    # A zombie that has threads left has lost only its first one.
    if not fields or (fields[0] in "ZX" and int(fields[17]) < 2):
        return None
    return Process(pid, int(fields[1]), int(fields[2]), int(fields[5]), fields[19])


def _from_ps(*selection: str) -> list[Process]:
    import subprocess

    argv = ["/bin/ps", "-ww", *selection, "-o", "stat=,pid=,ppid=,pgid=,tpgid=,lstart=,args="]
    env, pipe, none = {"LC_ALL": "C", "TZ": "UTC"}, subprocess.PIPE, subprocess.DEVNULL
    try:
        # In a session of its own, or a Ctrl-C would end it and every process would seem dead.
        with subprocess.Popen(
            argv, env=env, stdout=pipe, stderr=none, start_new_session=True
        ) as ps:
            rows = map(str.split, ps.communicate()[0].decode(errors="replace").split("\n")[:-1])
    except OSError:
        return []
    return [
        Process(int(pid), int(parent), int(group), int(tty), "-".join(rest[:5]), " ".join(rest[5:]))
        for state, pid, parent, group, tty, *rest in rows
        if not state.startswith("Z") and int(pid) != ps.pid
    ]
