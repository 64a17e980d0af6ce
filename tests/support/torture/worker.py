"""One worker of the drain: `NAME MODE QUOTA GATE`. It says each step on stdout, as a JSON line.

After `QUOTA` tasks it stops where `MODE` says, and reports that. Only the test kills it.
"""

import json
import os
import signal
import sys
from pathlib import Path

from ace_hitl import ConflictError, Hitl, NoAnswerError

from support.commands import eventually

LEASE_S = 1
SLOW = "slow"

name, mode, quota, gate = sys.argv[1], sys.argv[2], int(sys.argv[3]), Path(sys.argv[4])
threads = Hitl().threads


def say(step, thread_id=None, detail=None):
    # One write, since all workers share the pipe.
    os.write(1, f"{json.dumps([step, name, thread_id, detail])}\n".encode())


def stop(thread_id, detail=None):
    say("stopped", thread_id, detail)
    signal.pause()


def finish(thread_id, agent):
    try:
        say("done", thread_id, threads.done(thread_id, f"by {agent}", agent=agent).messages[-1].id)
    except ConflictError as error:
        say("refused", thread_id, [agent, error.code])


def die_finishing(thread_id):
    """On one side of the link that makes its result count, with the thread's lock held."""
    armed, linked = True, False

    def hook(event, arguments):
        nonlocal armed, linked
        # The backup links too, to a temporary name, also when it catches up on a dead worker.
        is_post = event == "os.link" and Path(arguments[1]).stem.isdecimal()
        if armed and (linked or (is_post and mode == "before-link")):
            armed = False
            stop(thread_id, linked)
        linked |= is_post

    sys.addaudithook(hook)
    finish(thread_id, name)
    armed = False  # It had lost the lease, so there was no link.


def take(agent):
    """None once no work is left. A dead worker's lease may still have to run out."""

    def look():
        try:
            return [threads.claim(agent=agent, lease=LEASE_S)]
        except NoAnswerError:
            return None if threads.list(statuses=("pending", "claimed"), limit=1) else [None]

    [thread] = eventually(look)
    if thread and agent != SLOW and any(m.from_agent == SLOW for m in thread.messages):
        eventually(gate.exists)  # So that the slow one meets a lease, and not an ended thread.
    return thread


def be_slow():
    thread_id = take(SLOW).id
    eventually(lambda: threads.show(thread_id).assigned_to != SLOW)
    finish(thread_id, SLOW)
    gate.touch()


def main():
    if mode == SLOW:
        be_slow()
    taken = 0
    while thread := take(name):
        taken += 1
        if taken > quota and mode == "working":
            stop(thread.id)
        elif taken > quota and mode.endswith("-link"):
            die_finishing(thread.id)
        else:
            finish(thread.id, name)
    say("left")


try:
    main()
except BaseException as error:
    say("failed", None, repr(error)[:1000])
    raise
