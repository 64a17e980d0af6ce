"""A team server on a large PostgreSQL, with a crowd of waiters, beside DBOS on the same one."""

import json
import math
import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from statistics import median
from typing import NamedTuple

from benchmarks import installs
from benchmarks.processes import Child
from benchmarks.report import NOT_APPLICABLE, Row, progress
from benchmarks.rig import WORKERS, Rig, require
from benchmarks.team_stores import fill, query
from benchmarks.waiters import Wakes
from tests.support.postgres import Cluster, cluster

_OPEN, _FEW, _SAME, _ROUNDS = 100, 1_000, 1.25, 3
_PEER = str(WORKERS / "team_peer.py")


class Side(NamedTuple):
    """An asker and an answerer. `blocked` counts those who wait."""

    asker: Child
    answerer: Child
    blocked: Callable[[], int]
    command: tuple[str, ...] = ()


class Load(NamedTuple):
    wakes: Wakes
    trips_per_s: float


def measure(rig: Rig) -> list[Row]:
    many, crowd = rig.scale.team_events, rig.scale.team_waiters
    with cluster(shared_buffers="1GB", max_wal_size="8GB") as postgres:
        with _ours(rig, postgres, _FEW) as small, _ours(rig, postgres, many) as large:
            rows = _lists(rig, small, large)
            ours = _under_load(rig, large)
        theirs = None
        if rig.dbos:
            with _dbos(rig, postgres, rig.dbos[0], many) as side:
                theirs = _under_load(rig, side)

    def beside(name: str, read: Callable[[Load], float], unit: str, more: bool = False) -> Row:
        if not theirs:
            return Row(name, f"{read(ours):.1f}{unit}")
        ratio = read(ours) / read(theirs)
        cell, peer = f"{read(ours):.1f}{unit}, x{ratio:.2f}", f"{read(theirs):.1f}{unit}"
        return Row(name, cell, "ahead", (ratio > 1) == more, peer)

    return [
        *rows,
        Row(
            "Waiters, each woken by its own answer",
            f"{crowd:,}",
            dbos=f"{crowd:,}" if theirs else NOT_APPLICABLE,
        ),
        beside("Answer sent, to waiter has it: median", lambda load: load.wakes.median, " ms"),
        beside("The same, p99", lambda load: load.wakes.p99, " ms"),
        beside("Round trips a second, 8 at once", lambda load: load.trips_per_s, "", more=True),
    ]


@contextmanager
def _ours(rig: Rig, postgres: Cluster, size: int) -> Iterator[Side]:
    url, cwd, program = postgres.new_database(), rig.repository(f"ours-{size}"), installs.team()
    with ExitStack() as stack:
        serve = (program, "serve", "--database", url, "--port", "0", "--json")
        address = json.loads(stack.enter_context(Child(rig, cwd, *serve)).read_line())["url"]
        children = []
        for role in ("agent", "operator"):
            create = ("token", "create", role, "--role", role, "--database", url, "--json")
            token = json.loads(rig.run(cwd, program, *create).output)["token"]
            peer = Child(rig, cwd, rig.python, _PEER, "hitl", address, token)
            children.append(stack.enter_context(peer))
        side = Side(
            *children,
            lambda: int(query(rig, url, "SELECT count(*) FROM ace_hitl.presence")),
            ("env", f"ACE_HITL_URL={address}", f"ACE_HITL_TOKEN={token}", rig.hitl),
        )
        _filled(rig, side, url, "hitl", size)
        yield side


@contextmanager
def _dbos(rig: Rig, postgres: Cluster, python: str, size: int) -> Iterator[Side]:
    url, cwd = postgres.new_database(), rig.folder("dbos")
    waiting = """SELECT count(*) FROM dbos.workflow_status JOIN dbos.operation_outputs
        USING (workflow_uuid) WHERE status = 'PENDING'"""
    peer = (python, _PEER, "dbos", url)
    with Child(rig, cwd, *peer) as asker, Child(rig, cwd, *peer) as answerer:
        side = Side(asker, answerer, lambda: int(query(rig, url, waiting)))
        _filled(rig, side, url, "dbos", size)
        yield side


def _filled(rig: Rig, side: Side, url: str, kind: str, size: int) -> None:
    progress(f"storing {size:,} for {kind}")
    _wake(side)
    fill(rig, url, kind, size - _OPEN - 1)


def _wake(side: Side) -> float:
    name = side.asker.tell("wait")
    time.sleep(0.05)
    sent = float(side.answerer.tell(f"send {name}"))
    return (float(side.asker.read_line()) - sent) * 1000


def _lists(rig: Rig, small: Side, large: Side) -> list[Row]:
    def in_process(side: Side) -> float:
        count, seconds = side.answerer.tell("pending").split()
        require(int(count) == _OPEN, f"pending gave {count} events")
        return float(seconds)

    def command(*arguments: str) -> Callable[[Side], float]:
        def run(side: Side) -> float:
            seconds, output = rig.run(rig.scratch, *side.command, *arguments)
            require(output.count("Which region?") >= _OPEN, f"{arguments} printed {output[-300:]}")
            return seconds

        return run

    for side in (small, large):
        side.asker.tell(f"leave {_OPEN}")
    rows = []
    for name, timed in {
        "Hitl.pending()": in_process,
        "pending": command("pending"),
        "list --status pending": command("list", "--status", "pending"),
        "duty": command("duty"),
    }.items():
        pairs = [(timed(small), timed(large)) for _ in range(rig.scale.rounds * 2 + 1)][1:]
        few, many = map(median, zip(*pairs, strict=True))
        cell = f"x{many / few:.2f} ({many * 1000:.0f} ms, {few * 1000:.0f} ms)"
        label = f"{name}, at {rig.scale.team_events:,} events against {_FEW:,}"
        rows.append(Row(label, cell, f"x{_SAME}", many / few <= _SAME))
    return rows


def _under_load(rig: Rig, side: Side) -> Load:
    size, deadline = rig.scale.team_waiters, time.monotonic() + 300
    names = side.asker.tell(f"crowd {size}")
    while side.blocked() < size:
        require(time.monotonic() < deadline, f"Only {side.blocked()} of {size} came to wait")
        time.sleep(0.5)
    delays = sorted(_wake(side) for _ in range(rig.scale.wakes))
    require(delays[0] > 0, "A waiter woke before anything was sent")
    os.mkfifo(pipe := rig.scratch / "ids")
    rates, count = [], rig.scale.wakes * 5
    for _ in range(_ROUNDS):
        side.answerer.tell(f"serve {pipe}")
        rates.append(count / float(side.asker.tell(f"trips {pipe} {count}")))
        side.answerer.read_line()
    pipe.unlink()
    require(side.blocked() >= size, "Some waiters have left")
    side.answerer.tell(f"release {names}")
    require(int(side.asker.tell("woken")) == size, "Not every waiter had its answer")
    return Load(Wakes(median(delays), delays[math.ceil(0.99 * len(delays)) - 1]), median(rates))
