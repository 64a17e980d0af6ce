"""The one watcher behind all of a server's waits.

Every step goes into the audit log, so watching that one file tells which waits to wake. What is no
step, such as a hand edit or a sandboxed writer's, is found by checking all of them now and then.
"""

import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress

from ace_hitl.lifecycle.mail import inbox_of
from ace_hitl.model.folders import THREADS
from ace_hitl.model.values import LogEntry
from ace_hitl.store import wakeups
from ace_hitl.store.files.audit import Tail
from ace_hitl.store.files.watch import FileWatch
from ace_hitl.workspace.workspace import Workspace

_SHORTEST_REST_S, _LONGEST_REST_S, _REST_PER_COST = 0.5, 3, 50
# One wait's coming and going is no news to the others on its event.
_WAITERS_OWN = "hitl.event.wait_"


def start(workspace: Workspace, on_steps: Callable[[list[str]], None]) -> None:
    """For the life of the process. `on_steps` gets the ids of events and sessions that had one."""
    wakeups.in_use = True
    tail = Tail(workspace.audit.path(workspace.home.root))
    threading.Thread(target=_follow, args=(tail, on_steps), daemon=True).start()
    threading.Thread(target=_sweep, daemon=True).start()


def _follow(tail: Tail, on_steps: Callable[[list[str]], None]) -> None:
    with closing(FileWatch(tail.path)) as watch:
        while True:
            with suppress(OSError):  # The sweep still wakes the waits.
                if steps := tail.read():
                    wakeups.check({name for step in steps for name in _wakeups_of(step)})
                    on_steps([*dict.fromkeys(step.id for step in steps)])
            watch.wait(_LONGEST_REST_S)


def _wakeups_of(step: LogEntry) -> tuple[str, ...]:
    if not step.name.startswith("hitl.event."):
        return (inbox_of(step.id),)
    return () if step.name.startswith(_WAITERS_OWN) else (step.id, THREADS)


def _sweep() -> None:
    while True:
        began = time.thread_time()
        wakeups.check()
        rest = (time.thread_time() - began) * _REST_PER_COST
        time.sleep(max(_SHORTEST_REST_S, min(rest, _LONGEST_REST_S)))
