"""Times the real inbox on a terminal, with few events and with many, all of them open.

Run it with a Python that has the extra `tui` and pexpect: .venv/bin/python -m benchmarks.inbox
"""

import argparse
import json
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median, quantiles

import pexpect

from benchmarks import report
from benchmarks.rig import FULL, Rig
from benchmarks.scratch import scratch_folder
from benchmarks.stores import Repository, Templates

_FEW, _STARTS, _KEYS, _ARRIVALS, _IDLE_S, _BUSY_S = 50, 5, 40, 5, 40, 30
_SESSIONS = 10
_KEY_GAP_S = 0.25  # So that the keys span at least one listing.


@contextmanager
def _inbox(rig: Rig, top: Path) -> Iterator[pexpect.spawn]:
    env = rig.env | {"TERM": "xterm-256color"}
    child = pexpect.spawn(
        rig.hitl, ["inbox"], cwd=top, env=env, dimensions=(40, 160), maxread=65536
    )
    child.delaybeforesend = child.delayafterread = None
    try:
        yield child
    finally:
        child.close(force=True)


def _idle(child: pexpect.spawn, seconds: float) -> None:
    child.expect(pexpect.TIMEOUT, timeout=seconds)


def _until(child: pexpect.spawn, text: str, began: float) -> float:
    child.expect_exact(text, timeout=60)
    return time.perf_counter() - began


def _cpu_seconds(pid: int) -> float:
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    stats = [path for each in (pid, *children) for path in Path(f"/proc/{each}/task").iterdir()]
    return sum(int((path / "schedstat").read_text().split()[0]) for path in stats) / 1e9


def _measure(rig: Rig, templates: Templates, count: int) -> dict[str, float]:
    """In milliseconds. An event's id is drawn only in the reading pane, so it marks that."""
    repository = Repository(rig, f"open-{count}", worktrees=4)
    repository.add(templates.open, count)
    repository.settle()
    top = repository.top
    ids = [event["id"] for event in json.loads(rig.run(top, rig.hitl, "list", "--json").output)]
    for number in range(_SESSIONS):
        rig.run(top, rig.hitl, "session", "ping", "--session", f"agent-{number}", "--idle")
        rig.run(top, rig.hitl, "report", "Done", "--level", "success")
    starts, keys, arrivals = [], [], []
    for _ in range(_STARTS):
        rig.floors.append(rig.run(top, rig.python, "-c", "import textual.app").seconds)
        began = time.perf_counter()
        with _inbox(rig, top) as child:
            starts.append(_until(child, "Context", began))
    with _inbox(rig, top) as child:
        child.expect_exact("Context")
        for event_id in ids[1 : _KEYS + 1]:
            _idle(child, _KEY_GAP_S)
            began = time.perf_counter()
            child.send("\x1b[B")
            keys.append(_until(child, event_id, began))
        before = _cpu_seconds(child.pid)
        _idle(child, _IDLE_S)
        idle = (_cpu_seconds(child.pid) - before) / _IDLE_S
        for number in range(1, _ARRIVALS + 1):
            _idle(child, 1 + number / 7)
            rig.run(top, rig.hitl, "ask", "New?", "--provider", "local")
            arrivals.append(_until(child, f"{count + number:,} open", time.perf_counter()))
        _idle(child, _BUSY_S / 3)
        tree = top.with_name(f"late-{count}")
        rig.run(top, "git", "worktree", "add", "-q", str(tree))
        rig.run(tree, rig.hitl, "ask", "New?", "--provider", "local")
        late = _until(child, f"{count + _ARRIVALS + 1:,} open", time.perf_counter())
        before, began = _cpu_seconds(child.pid), time.perf_counter()
        while (spent := time.perf_counter() - began) < _BUSY_S:
            rig.run(top, rig.hitl, "ask", "More?", "--provider", "local")
            _idle(child, 0.1)
        busy = (_cpu_seconds(child.pid) - before) / spent
    return {
        "Start, to the first event drawn": median(starts) * 1000,
        "Key, to the next event drawn: median": median(keys) * 1000,
        "Key, to the next event drawn: 95th percentile": quantiles(keys, n=20)[-1] * 1000,
        "A new question, to its place in the list": median(arrivals) * 1000,
        "The first question in a new worktree": late * 1000,
        "CPU time for each idle second": idle * 1000,
        "CPU time for each second of unbroken asking": busy * 1000,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=10_000, help="how many are many")
    many = max(parser.parse_args().events, _FEW + 1)
    with scratch_folder() as scratch:
        rig = Rig(scratch / "inbox", FULL, Path(sys.executable).parent, None, None)
        templates = Templates(rig)
        small, large = (_measure(rig, templates, count) for count in (_FEW, many))
        print(f"| | {_FEW} events | {many:,} events | Ratio |\n|---|---|---|---|")
        for name, few in small.items():
            print(f"| {name} | {few:,.0f} ms | {large[name]:,.0f} ms | {large[name] / few:.1f} |")
        print(f"\nPython takes {median(rig.floors) * 1000:.0f} ms to import Textual's app.")
        print(report.hardware(), flush=True)


if __name__ == "__main__":
    main()
