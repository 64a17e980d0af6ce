"""Runs the command under strace, and reads the trace."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from collections import Counter
from typing import NamedTuple

from support.commands import COMMAND, TIMEOUT_S, script
from support.torture import importing_from

STRACE = shutil.which("strace")

OPENS = {"open", "openat", "openat2", "creat"}
WRITES = {"write", "writev", "pwrite64", "pwritev", "pwritev2", "ftruncate", "fallocate"}
SYNCS = {"fsync", "fdatasync"}
RENAMES = {"rename", "renameat", "renameat2"}
LINKS = {"link", "linkat"}
MAKES = {"mkdir", "mkdirat", "symlink", "symlinkat"}
REMOVES = {"unlink", "unlinkat", "rmdir"}
_BY_DESCRIPTOR = WRITES | SYNCS | {"fchmod", "fchown"}
_BY_NAME = RENAMES | LINKS | MAKES | REMOVES | {"chmod", "fchmodat", "truncate", "utimensat"}
_CHANGES = _BY_DESCRIPTOR | _BY_NAME
# "?" lets strace pass over a call that this architecture lacks.
_TRACED = ",".join(f"?{name}" for name in sorted(_CHANGES | OPENS | {"execve"}))

_WITH_RUNNER = "import sys; sys.executable = sys.argv.pop(1); from ace_hitl.cli import main; main()"
# Events are backed up in the order of their ids, so a new one must have the same id in each run.
_SEEDED = (
    "import os, random; os.urandom = random.Random(0).randbytes; "
    "from ace_hitl.cli import main; main()"
)


class Call(NamedTuple):
    """`number` is what `when=` counts: this is its thread's nth call of that name."""

    name: str
    number: int
    arguments: str
    result: str

    @property
    def paths(self):
        if self.name in _BY_DESCRIPTOR:
            return re.findall(r"^\d+<(.*?)>", self.arguments)
        named = re.findall(r'(?:<([^>]*)>, )?"([^"]*)"', self.arguments)
        return [os.path.normpath(os.path.join(folder, name)) for folder, name in named]

    @property
    def failed(self):
        return self.result.startswith("-1")

    @property
    def injected(self):
        return self.result == "?" or self.result.endswith("(INJECTED)")

    def changes(self, folder):
        opens_to_change = self.name in OPENS and re.search("O_CREAT|O_TRUNC", self.arguments)
        inside = any(f"{path}/".startswith(f"{folder}/") for path in self.paths)
        return inside and bool(self.name in _CHANGES or opens_to_change)

    def __str__(self):
        tails = ("/".join(path.split("/")[-2:]) for path in self.paths)
        return f"{self.name} #{self.number} {' '.join(tails)}"


class Traced(NamedTuple):
    code: int
    out: str
    err: str
    calls: list[Call]


def output_of(tree):
    """Standard output is a file, so that printing is one more call that can fail."""
    return tree.path / "stdout"


def trace(tree, source, arguments, stdin="", *, process="all", inject=None):
    """`process` is `all`, `command` or `runner`.

    An injection strikes every traced thread at its own nth call, so it follows only the main one,
    and the first runner gets a strace of its own. A clean trace follows the other threads too:
    should one of them come to change a file, the sweep reports a miss.
    """
    assert STRACE, "These tests need strace."
    log = tree.path.with_name("trace")
    log.write_text("")
    strace = [STRACE, "-qq", "-y", "-s", "16", "-o", str(log), "-e", f"trace={_TRACED}"]
    strace += ["-e", f"inject={inject}"] if inject else ["-f"]
    strace += [] if process == "all" else ["-b", "execve"]
    program = [*strace, COMMAND]
    if process == "command":
        program = [*strace, sys.executable, "-c", _SEEDED]
    elif process == "runner":
        python = f'{shlex.quote(sys.executable)} "$@"'
        body = f"[ -s {log} ] && exec {python}\nexec {shlex.join(strace)} {python}"
        program = [sys.executable, "-c", _WITH_RUNNER, script(log.with_name("python"), body)]
    with output_of(tree).open("wb") as out:
        done = subprocess.run(
            [*program, *arguments],
            cwd=tree.path,
            # The order of a set must not change the numbers of the calls between runs.
            env=importing_from(source) | {"PYTHONHASHSEED": "0"},
            input=stdin.encode(),
            stdout=out,
            stderr=subprocess.PIPE,
            timeout=TIMEOUT_S,
        )
    calls = list(_parse(log.read_text()))
    return Traced(done.returncode, output_of(tree).read_text(), done.stderr.decode(), calls)


def _parse(text):
    """In the order in which the calls ended."""
    begun, counts = {}, Counter()
    for line in text.splitlines():
        thread, said = re.fullmatch(r"(\d*) *(.*)", line).groups()
        if said.endswith(" <unfinished ...>"):
            begun[thread] = said.removesuffix(" <unfinished ...>")
            continue
        if said.startswith("<... "):
            said = begun.pop(thread, "") + said.partition(" resumed>")[2]
        if found := re.fullmatch(r"(\w+)\((.*)\) += (.*)", said):
            name, arguments, result = found.groups()
            counts[thread, name] += 1
            yield Call(name, counts[thread, name], arguments, result)
