"""`fill COUNT` makes a thread of that many messages, and prints its id.

`time ROUNDS ID` appends to it and to a new thread in turn, and prints the seconds as JSON.
"""

import json
import os
import sys
import time

from ace_hitl import Hitl

threads = Hitl().threads


def _new() -> str:
    return threads.send(subject="Move the replica", agent="lead").id


def _append(thread_id: str) -> float:
    began = time.perf_counter()
    threads.reply(thread_id, "The second region", agent="lead")
    return time.perf_counter() - began


def fill(count: int) -> str:
    os.fsync = lambda fd: None  # The benchmark syncs the whole store afterwards.
    thread_id = _new()
    for _ in range(count - 1):
        _append(thread_id)
    return thread_id


def compare(rounds: int, long_id: str) -> str:
    times: dict[str, list[float]] = {"long": [], "new": []}
    for turn in range(rounds):
        pair = [("long", long_id), ("new", _new())]
        # Whichever follows the making of a thread finds the disk busier, so they take turns.
        for name, thread_id in pair[:: 1 if turn % 2 else -1]:
            times[name].append(_append(thread_id))
    return json.dumps(times)


if __name__ == "__main__":
    mode, number, *ids = sys.argv[1:]
    print(fill(int(number)) if mode == "fill" else compare(int(number), *ids))
