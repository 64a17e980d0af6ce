"""Long-lived child processes: talking to one by lines, and reading its cost from /proc."""

import re
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Self

from benchmarks.rig import BenchError, Rig, require


class Child:
    def __init__(self, rig: Rig, cwd: Path, *argv: str):
        self._name = " ".join(argv)
        self._errors = tempfile.TemporaryFile("w+", dir=rig.scratch)  # noqa: SIM115
        self._process = subprocess.Popen(
            argv,
            cwd=cwd,
            env=rig.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            text=True,
        )
        self._proc = Path(f"/proc/{self._process.pid}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.communicate()
        self._errors.close()

    def tell(self, line: str) -> str:
        with suppress(BrokenPipeError):
            print(line, file=self._process.stdin, flush=True)
        return self.read_line()

    def read_line(self) -> str:
        assert self._process.stdout
        line: str = self._process.stdout.readline()
        if not line:
            raise self._ended()
        return line.strip()

    def until_blocked(self, looks: int = 3) -> None:
        """Until all its threads sleep on several looks in a row. A sync is not a sleep."""
        deadline, asleep = time.monotonic() + 60, 0
        while asleep < looks:
            require(time.monotonic() < deadline, f"{self._name} never blocked")
            time.sleep(0.003)
            states = {stat.rpartition(")")[2].split()[0] for stat in self._of_threads("stat")}
            asleep = asleep + 1 if states == {"S"} else 0

    def cpu_seconds(self) -> float:
        """From the scheduler's nanoseconds, since an idle waiter uses less than a clock tick."""
        return sum(int(stat.split()[0]) for stat in self._of_threads("schedstat")) / 1e9

    def peak_mib(self) -> float:
        found = re.search(r"VmHWM:\s*(\d+)", (self._proc / "status").read_text())
        if not found:
            raise self._ended()
        return int(found[1]) / 1024

    def _of_threads(self, name: str) -> list[str]:
        if self._process.poll() is not None:
            raise self._ended()
        texts = []
        for thread in (self._proc / "task").iterdir():
            with suppress(FileNotFoundError, ProcessLookupError):
                texts.append((thread / name).read_text())
        return texts

    def _ended(self) -> BenchError:
        self._errors.seek(0)
        return BenchError(f"{self._name} ended early: {self._errors.read()[-1000:]}")
