"""`MODE ID...`: forks a waiter for each event, answers them all and prints the delays as JSON."""

import gc
import json
import os
import pkgutil
import signal
import sys
import time
import traceback
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import NoReturn

import inotify_faults

import ace_hitl
from ace_hitl.system.spawn import NOT_PRELOADED

_PATIENCE_S = 120


def main(mode: str, *ids: str) -> None:
    if mode != "notices":
        inotify_faults.install(mode)
    # Imported before the fork, so that the waiters share the memory and start at once.
    for module in pkgutil.walk_packages(ace_hitl.__path__, "ace_hitl."):
        if module.name.split(".")[1] not in NOT_PRELOADED:
            with suppress(ModuleNotFoundError):  # It is part of an extra.
                import_module(module.name)
    gc.freeze()
    reading, writing = os.pipe()
    pids: list[int] = []
    try:
        for event_id in ids:
            pids.append(os.fork() or _wait(event_id, writing))
        os.close(writing)
        hitl = ace_hitl.Hitl()
        _until_waiting(hitl, ids)
        watching = sum(map(_has_watch, pids))
        sent = {}
        for event_id in ids:
            sent[event_id] = time.monotonic()
            hitl.answer(event_id, event_id)
        with open(reading) as lines:
            delays = [float(woke) - sent[event_id] for event_id, woke in map(str.split, lines)]
    finally:
        # None has been reaped yet, so each id is still ours.
        for pid in pids:
            os.kill(pid, signal.SIGKILL)
        for pid in pids:
            os.waitpid(pid, 0)
    print(json.dumps({"delays": delays, "watching": watching}))


def _wait(event_id: str, report: int) -> NoReturn:
    try:
        event = ace_hitl.Hitl().wait(event_id, timeout=_PATIENCE_S)
        woke = time.monotonic()
        assert event.answer == event_id
        os.write(report, f"{event_id} {woke}\n".encode())
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(0)


def _until_waiting(hitl: ace_hitl.Hitl, ids: tuple[str, ...]) -> None:
    deadline = time.monotonic() + _PATIENCE_S / 2
    for event_id in ids:
        # A waiter's pid reaches the file in its last write before it blocks.
        while not (hitl.show(event_id).waiting and "waiter_pid" in hitl.content(event_id)):
            if time.monotonic() > deadline:
                sys.exit(f"Nobody waits for {event_id}")
            time.sleep(0.05)
    time.sleep(1.5)


def _has_watch(pid: int) -> bool:
    for path in Path(f"/proc/{pid}/fdinfo").iterdir():
        with suppress(OSError):
            if "inotify wd:" in path.read_text():
                return True
    return False


if __name__ == "__main__":
    main(*sys.argv[1:])
