"""What a section runs on: the programs, the sizes, a scratch folder and a clean environment."""

import os
import re
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

WORKERS = Path(__file__).resolve().parent / "workers"


class BenchError(Exception):
    """A program failed or gave the wrong output, so its time means nothing."""


class Scale(NamedTuple):
    sizes: tuple[int, ...]
    listed: int
    archived: tuple[int, int]
    worktrees: int
    peer_limit: int
    rounds: int
    slow_rounds: int
    wakes: int
    slow_wakes: int
    idle_s: float
    crowd: int
    threads: int
    messages: int
    team_events: int
    team_waiters: int
    log_mb: int
    dbos_poll_s: float = 0.03


FULL = Scale(
    sizes=(100, 10_000, 100_000),
    listed=10_000,
    archived=(1_000, 100_000),
    worktrees=20,
    peer_limit=10_000,
    rounds=9,
    slow_rounds=3,
    wakes=200,
    slow_wakes=20,
    idle_s=10,
    crowd=500,
    threads=100,
    messages=10_000,
    team_events=1_000_000,
    team_waiters=2_000,
    log_mb=50,
)
SMALL = Scale(
    sizes=(100, 500),
    listed=300,
    archived=(50, 500),
    worktrees=4,
    peer_limit=300,
    rounds=3,
    slow_rounds=1,
    wakes=20,
    slow_wakes=3,
    idle_s=2,
    crowd=20,
    threads=10,
    messages=500,
    team_events=5_000,
    team_waiters=50,
    log_mb=2,
)


class Result(NamedTuple):
    seconds: float
    output: str


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise BenchError(complaint)


class Rig:
    def __init__(
        self, scratch: Path, scale: Scale, product: Path, dbos: Path | None, other: str | None
    ):
        self.scale, self.other = scale, other
        self.hitl, self.python = str(product / "ace-hitl"), str(product / "python")
        self.dbos = (str(dbos / "python"), str(WORKERS / "dbos_peer.py")) if dbos else None
        self.floors: list[float] = []
        self.scratch = scratch
        scratch.mkdir()
        # The other program may need these to find its interpreter and libraries.
        kept = {
            key: os.environ[key] for key in ("PATH", "GEM_HOME", "GEM_PATH") if key in os.environ
        }
        home = str(self.folder("home"))
        self.env = {**kept, "HOME": home, "LANG": "C.UTF-8", "GIT_CONFIG_NOSYSTEM": "1"}

    def folder(self, name: str) -> Path:
        (self.scratch / name).mkdir()
        return self.scratch / name

    def repository(self, name: str) -> Path:
        top = self.folder(name)
        author = ("-c", "user.name=Bench", "-c", "user.email=bench@example.invalid")
        self.run(top, "git", "init", "-q")
        self.run(top, "git", *author, "commit", "-q", "--allow-empty", "-m", "Start")
        return top

    def run(self, cwd: Path, *argv: str, stdin: str = "") -> Result:
        """Output is decoded after the clock stops. A warning from the product is a failure."""
        began = time.perf_counter()
        done = subprocess.run(
            argv, cwd=cwd, env=self.env, input=stdin.encode(), capture_output=True
        )
        seconds = time.perf_counter() - began
        said = done.stderr.decode(errors="replace")[-1000:]
        clean = done.returncode == 0 and not (said and argv[0] == self.hitl)
        require(clean, f"{' '.join(argv)} exited {done.returncode}: {said}")
        return Result(seconds, done.stdout.decode())

    def other_can(self, command: str, option: str | None = None) -> bool:
        """Asks its help, so that a command that it has but that fails is not passed off as n/a."""
        assert self.other
        if not re.search(
            rf"(?m)^\s+{command}\s", self.run(self.scratch, self.other, "--help").output
        ):
            return False
        return not option or option in self.run(self.scratch, self.other, command, "--help").output
