"""Times one-shot commands against F, the start of a Python that imports click and yaml."""

from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.report import NOT_APPLICABLE, SKIPPED, Row, peer_cell
from benchmarks.rig import WORKERS, Rig, require


class Call(NamedTuple):
    """One run's arguments, and the test that its output must pass."""

    args: tuple[str, ...]
    check: Callable[[str], object]
    stdin: str = ""

    def again(self) -> "Call":
        return self


class Timing(NamedTuple):
    seconds: float
    floor: float

    @property
    def ratio(self) -> float:
        return self.seconds / self.floor

    def __str__(self) -> str:
        return f"{self.ratio:.2f} F ({self.seconds * 1000:,.0f} ms)"

    def row(self, name: str, target: float) -> Row:
        return Row(name, str(self), f"{target:g} F", self.ratio <= target)


Calls = Callable[[], Call]
"""Prepares the next run, off the clock."""


def timed(rig: Rig, cwd: Path, program: tuple[str, ...], calls: Calls, rounds: int) -> Timing:
    """F runs before each round, so that a drift in the machine's speed reaches both medians."""
    floors, times = [], []
    for _ in range(rounds):
        call = calls()
        floors.append(rig.run(cwd, rig.python, "-c", "import click, yaml").seconds)
        seconds, output = rig.run(cwd, *program, *call.args, stdin=call.stdin)
        require(
            _passes(call, output), f"{' '.join(program + call.args)} printed: {output[-300:]!r}"
        )
        times.append(seconds)
    rig.floors += floors
    return Timing(median(times), median(floors))


def _passes(call: Call, output: str) -> bool:
    try:
        return bool(call.check(output))
    except (KeyError, TypeError, ValueError):
        return False


def other_cell(rig: Rig, cwd: Path, size: int, needs: tuple[str, ...], calls: Calls) -> str:
    """`needs` is the command, and any option, that the other program must have."""

    def measure() -> object:
        if not rig.other or not rig.other_can(*needs):
            return NOT_APPLICABLE
        if size > rig.scale.peer_limit:
            return SKIPPED
        return timed(rig, cwd, (rig.other,), calls, rig.scale.slow_rounds)

    return peer_cell(measure)


def peak_mib(rig: Rig, cwd: Path, *argv: str) -> float:
    return int(rig.run(cwd, rig.python, "-S", str(WORKERS / "peak.py"), *argv).output) / 1024
