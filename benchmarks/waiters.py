"""How soon a waiter wakes, what it costs meanwhile, and how a crowd of them fares."""

import json
import math
import random
import time
from contextlib import ExitStack
from itertools import product
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.processes import Child
from benchmarks.report import NOT_APPLICABLE, Row
from benchmarks.rig import WORKERS, Rig, require
from benchmarks.stores import Repository, Templates
from benchmarks.talk import SAME

DBOS_DEFAULT_S = 1.0
WAKE_SHARE, P99_FACTOR = 0.2, 10
MEMORY_MIB, IDLE_PERCENT, CROWD_S = 26, 0.5, 1
_MESSAGES = {"reply": "thread reply to wait-reply", "tell": "tell to session inbox"}
_CROWDS = {
    "notices": "with notices",
    "no-instance": "no inotify instance",
    "silent": "no notices",
}


class Wakes(NamedTuple):
    """In milliseconds."""

    median: float
    p99: float

    def __str__(self) -> str:
        return f"{self.median:.1f} ms, p99 {self.p99:.1f} ms"


def measure_wake(rig: Rig) -> list[Row]:
    rounds, slow_rounds = rig.scale.wakes, rig.scale.slow_wakes
    poll = rig.scale.dbos_poll_s
    program = (rig.python, str(WORKERS / "hitl_pair.py"))
    ours = _wakes(rig, rig.repository("wake"), program, rounds, poll)
    middle = Row(f"median of {rounds}", f"{ours.median:.1f} ms")
    tail = Row("p99", f"{ours.p99:.1f} ms")
    if not rig.dbos:
        return [middle, tail]
    cwd = rig.folder("dbos")
    fast = _wakes(rig, cwd, (*rig.dbos, "serve", str(poll)), rounds, poll)
    default = _wakes(rig, cwd, (*rig.dbos, "serve"), slow_rounds, DBOS_DEFAULT_S)
    target = fast.median * WAKE_SHARE
    return [
        middle._replace(
            ours=f"{middle.ours}, {ours.median / fast.median:.2f} of DBOS",
            target=f"{WAKE_SHARE} of DBOS, {target:.1f} ms",
            holds=ours.median <= target,
            dbos=f"{fast.median:.1f} ms, {_polling(rig)}",
        ),
        tail._replace(
            target=f"{P99_FACTOR} times that, {target * P99_FACTOR:.0f} ms",
            holds=ours.p99 < target * P99_FACTOR,
            dbos=f"{fast.p99:.1f} ms, {_polling(rig)}",
        ),
        Row(
            "median, beside DBOS's default polling",
            f"{ours.median / default.median:.3f} of DBOS",
            dbos=f"{default.median:.0f} ms; slowest of {slow_rounds}, {default.p99:.0f} ms",
        ),
    ]


def measure_messages(rig: Rig) -> list[Row]:
    rounds, program = rig.scale.wakes, (rig.python, str(WORKERS / "hitl_pair.py"))
    cwd, kinds = rig.repository("messages"), ("answer", *_MESSAGES)
    answer, *others = _wakes_by(kinds, rig, cwd, program, rounds, rig.scale.dbos_poll_s)
    rows = [Row(f"answer to wait, median of {rounds}", str(answer))]
    for name, wakes in zip(_MESSAGES.values(), others, strict=True):
        ratio = wakes.median / answer.median
        rows.append(Row(name, f"x{ratio:.2f}; {wakes}", f"x{SAME}", ratio <= SAME))
    return rows


def _polling(rig: Rig) -> str:
    return f"polling every {rig.scale.dbos_poll_s * 1000:g} ms"


def _wakes(rig: Rig, cwd: Path, program: tuple[str, ...], rounds: int, period: float) -> Wakes:
    return _wakes_by(("answer",), rig, cwd, program, rounds, period)[0]


def _wakes_by(
    kinds: tuple[str, ...],
    rig: Rig,
    cwd: Path,
    program: tuple[str, ...],
    rounds: int,
    period: float,
) -> list[Wakes]:
    """The kinds take turns, so that a drift in the machine's speed reaches them all."""
    # Pauses cover a whole polling period evenly, or answers would fall in step with the polls.
    pauses = [period * (n + 0.5) / rounds for n in range(rounds)]
    random.Random(0).shuffle(pauses)
    delays: dict[str, list[float]] = {kind: [] for kind in kinds}
    with Child(rig, cwd, *program) as waiter, Child(rig, cwd, *program) as sender:
        for pause, kind in product((0, *pauses), kinds):
            ref = waiter.tell(f"wait {kind}")
            time.sleep(0.02)
            waiter.until_blocked()
            time.sleep(pause)
            sent = float(sender.tell(f"send {kind} {ref}"))
            delays[kind].append((float(waiter.read_line()) - sent) * 1000)
    # The first round pays for imports.
    ranked = [sorted(each[1:]) for each in delays.values()]
    require(all(each[0] > 0 for each in ranked), "A waiter woke before anything was sent")
    return [Wakes(median(each), each[math.ceil(0.99 * rounds) - 1]) for each in ranked]


def measure_idle(rig: Rig) -> list[Row]:
    repository = Repository(rig, "idle")
    ids = repository.add([Templates(rig).free_text], 2)
    repository.settle()
    with ExitStack() as stack:

        def start(cwd: Path, *argv: str) -> Child:
            return stack.enter_context(Child(rig, cwd, *argv))

        children = {"ours": start(repository.top, rig.hitl, "wait", ids[0])}
        if rig.other and rig.other_can("wait"):
            children["other"] = start(repository.top, rig.other, "wait", ids[1])
        if rig.dbos:
            for name, poll in (("default", ()), ("fast", (str(rig.scale.dbos_poll_s),))):
                children[name] = start(rig.folder(name), *rig.dbos, "serve", *poll)
                children[name].tell("wait")
        time.sleep(1)
        children["ours"].until_blocked(looks=30)
        for child in children.values():
            child.until_blocked()
        began = time.monotonic()
        before = {name: child.cpu_seconds() for name, child in children.items()}
        time.sleep(rig.scale.idle_s)
        used = {name: child.cpu_seconds() - before[name] for name, child in children.items()}
        cpu = {name: 100 * used[name] / (time.monotonic() - began) for name in children}
        peak = {name: child.peak_mib() for name, child in children.items()}
    sizes = {name: f"{mib:.1f} MiB" for name, mib in peak.items()}
    loads = {name: f"{percent:.2f}%" for name, percent in cpu.items()}
    if rig.dbos:
        sizes["ours"] += f", {peak['ours'] / peak['default']:.2f} of DBOS"
        loads["default"] += f"; {loads['fast']} {_polling(rig)}"

    def row(name: str, cells: dict[str, str], target: str, holds: bool) -> Row:
        peers = (cells.get(peer, NOT_APPLICABLE) for peer in ("default", "other"))
        return Row(name, cells["ours"], target, holds, *peers)

    return [
        row("peak memory", sizes, f"{MEMORY_MIB} MiB", peak["ours"] <= MEMORY_MIB),
        row("CPU, of one core", loads, f"{IDLE_PERCENT}%", cpu["ours"] <= IDLE_PERCENT),
    ]


def measure_crowd(rig: Rig) -> list[Row]:
    size, template, rows = rig.scale.crowd, Templates(rig).free_text, []
    for mode, label in _CROWDS.items():
        repository = Repository(rig, mode)
        ids = repository.add([template], size)
        repository.settle()
        done = rig.run(repository.top, rig.python, str(WORKERS / "hitl_crowd.py"), mode, *ids)
        result = json.loads(done.output)
        delays, watching = result["delays"], result["watching"]
        require(len(delays) == size and min(delays) > 0, f"Not all {size} woke by their answers")
        require(bool(watching) == (mode == "notices"), f"{watching} had a watch in mode {mode}")
        cell = f"{max(delays) * 1000:.0f} ms (median {median(delays) * 1000:.0f} ms)"
        if 0 < watching < size:
            cell += f"; only {watching} got a watch"
        name = f"slowest of {size}, {label}"
        rows.append(Row(name, cell, f"{CROWD_S * 1000:,} ms", max(delays) <= CROWD_S))
    return rows
