"""Prints ace-hitl's speed beside its targets, DBOS and any other ace-hitl program."""

import argparse
import os
import shutil
import signal
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks import commands, hooks, installs, listings, policy, report, talk, team, waiters, web
from benchmarks.report import Row
from benchmarks.rig import FULL, SMALL, BenchError, Rig
from benchmarks.scratch import scratch_folder

SECTIONS: dict[str, tuple[str, Callable[..., list[Row]]]] = {
    "commands": ("One event", commands.measure),
    "session": ("An agent with a session", talk.measure_session),
    "hooks": ("Hooks", hooks.measure),
    "policy": ("Policy on an agent's commands", policy.measure),
    "append": ("Appending to a long thread", talk.measure_append),
    "list": ("Listing", listings.measure_flat),
    "archive": ("A large archive over many worktrees", listings.measure_archive),
    "log": ("A large audit log", listings.measure_log),
    "wake": ("Answer sent, to waiter awake", waiters.measure_wake),
    "messages": ("Message sent, to waiter awake", waiters.measure_messages),
    "idle": ("An idle waiter", waiters.measure_idle),
    "crowd": ("Many waiters at once", waiters.measure_crowd),
    "web": ("Long polls and streams over HTTP", web.measure),
    "team": ("A team server on PostgreSQL", team.measure),
}


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="make bench ARGS=", description=__doc__)
    add = parser.add_argument
    add("--only", nargs="+", action="extend", choices=SECTIONS, help="run only these sections")
    add("--small", action="store_true", help="small stores and few rounds, to try the harness")
    add("--other", metavar="PROGRAM", help="another ace-hitl to measure")
    add("--commands", type=Path, metavar="FILE", help="command lines to replay, as JSON Lines")
    add("--must-ask", type=Path, metavar="FILE", help="more of them, of which none may be allowed")
    add("--no-dbos", action="store_true", help="neither install nor measure DBOS")
    add("--peer-limit", type=int, metavar="N", help="skip peers above N events (default 10000)")
    add("--dbos-poll", type=float, metavar="MS", help="DBOS's fast polling (default 30)")
    options = parser.parse_args()
    if sys.platform != "linux":
        parser.error("the benchmark reads /proc, so it needs Linux")
    for path in filter(None, (options.commands, options.must_ask)):
        if not path.is_file():
            parser.error(f"{path} is not a file")
    if options.other:
        found = shutil.which(os.path.expanduser(options.other))
        if not found:
            parser.error(f"{options.other} is not a program")
        options.other = os.path.abspath(found)
    return options


def main() -> int:
    options = _options()
    # Unwinding is what stops the workers and removes the scratch data.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    with scratch_folder() as scratch:
        return _run(options, scratch)


def _run(options: argparse.Namespace, scratch: Path) -> int:
    """A missed target is a result. Only a failed check is an error."""
    scale = SMALL if options.small else FULL
    if options.peer_limit is not None:
        scale = scale._replace(peer_limit=options.peer_limit)
    if options.dbos_poll:
        scale = scale._replace(dbos_poll_s=options.dbos_poll / 1000)
    began, load = time.monotonic(), os.getloadavg()[0]
    report.progress("installing")
    product, dbos = installs.product(), None if options.no_dbos else installs.dbos()
    rows: list[Row] = []
    floors: list[float] = []
    failed = False
    for name in dict.fromkeys(options.only or SECTIONS):
        title, measure = SECTIONS[name]
        files = (options.commands, options.must_ask) if name == "policy" else ()
        if files and not options.commands:
            print(f"### {title}\n\nSkipped, as there is no --commands FILE.\n", flush=True)
            continue
        report.progress(f"{name}, at {time.monotonic() - began:.0f} s")
        rig = Rig(scratch / name, scale, product, dbos, options.other)
        try:
            measured = measure(rig, *files)
        except BenchError as error:
            print(f"### {title}\n\nFAILED: {error}\n", flush=True)
            failed = True
            continue
        print(report.table(title, measured), flush=True)
        rows += measured
        floors += rig.floors
    if floors:
        print(f"F is {statistics.median(floors) * 1000:.0f} ms, the median of {len(floors)} runs.")
    print(report.verdict(rows) + (" This was a small run." if options.small else ""))
    print(report.hardware())
    print(f"The run took {time.monotonic() - began:.0f} s. The load before it was {load:.1f}.")
    sys.stdout.flush()
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
