"""Workers empty a queue while some are killed, and the check that each task was completed once."""

import json
import os
import select
import subprocess
import sys
from collections import Counter, defaultdict
from itertools import count, cycle, islice
from pathlib import Path

from ace_hitl import Hitl

from support.commands import TIMEOUT_S, eventually, header
from support.torture import SOURCE, importing_from

CRASH_POINTS = ("working", "before-link", "after-link")


class WorkerPool:
    def __init__(self, gate, source):
        self._gate, self._serial, self._running = gate, count(), {}
        self._env = importing_from(f"{source}{os.pathsep}{Path(__file__).parents[2]}")
        reading, self._writing = os.pipe()
        self._reports = open(reading, "rb", buffering=0)  # noqa: SIM115

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for name in list(self._running):
            self._end(name)
        self._reports.close()
        os.close(self._writing)

    def spawn(self, tree, mode, quota):
        name, program = f"worker-{next(self._serial)}", Path(__file__).with_name("worker.py")
        argv = [sys.executable, "-P", program, name, mode, str(quota), self._gate]
        process = subprocess.Popen(argv, cwd=tree.path, env=self._env, stdout=self._writing)
        self._running[name] = tree, process

    def _end(self, name):
        tree, process = self._running.pop(name)
        process.kill()
        process.wait()
        return tree

    def work(self, modes, quota):
        """Gives all that they said. One that is killed has a successor, with the next mode."""
        said = defaultdict(list)
        while self._running:
            assert select.select([self._reports], [], [], 4 * TIMEOUT_S)[0], "the workers hang"
            step, name, thread_id, detail = json.loads(self._reports.readline())
            assert step != "failed", detail
            said[step].append((name, thread_id, detail))
            if step == "left":
                self._end(name)
            elif step == "stopped":
                self.spawn(self._end(name), next(modes, "lives"), quota)
        return said


def check_a_drain(main, *, tasks, workers, kills, source=SOURCE):
    warnings = []
    hitl = Hitl(main.path, on_warning=warnings.append)
    ids = [hitl.threads.send(subject=f"Task {n}", agent="lead").id for n in range(tasks)]
    modes = islice(cycle(CRASH_POINTS), kills)
    # Small enough that every doomed worker finds its share, large enough to spread the kills.
    quota = tasks // (3 * kills + workers)
    with WorkerPool(main.path.with_name("gate"), source) as pool:
        pool.spawn(main.worktree("slow"), "slow", quota)
        # Or the others might leave it no task to be slow with.
        eventually(lambda: hitl.threads.list(assigned_to="slow"))
        for number in range(1, workers):
            pool.spawn(main.worktree(f"agent-{number}"), next(modes, "lives"), quota)
        said = pool.work(modes, quota)

    acknowledged, logged = defaultdict(list), defaultdict(list)
    for _, thread_id, message_id in said["done"]:
        acknowledged[thread_id].append(message_id)
    unspoken = {thread_id: name for name, thread_id, linked in said["stopped"] if linked}
    for entry in hitl.log():
        if entry.name == "hitl.event.answered" or entry.details.get("kind") == "result":
            said_there = entry.details.get("answer") or entry.details["summary"]
            logged[entry.id].append((entry.name.removeprefix("hitl.event."), said_there))

    claims = Counter()
    for thread_id in ids:
        thread, event = hitl.threads.show(thread_id), hitl.show(thread_id)
        _, *taken, result = thread.messages
        assert [m.number for m in thread.messages] == [*range(1, thread.message_count + 1)]
        assert [m.kind for m in (*taken, result)] == ["event"] * len(taken) + ["result"]
        assert result.from_agent == taken[-1].from_agent, "finished by one who had lost the lease"
        assert (thread.status, event.answer) == ("done", result.summary)
        assert header(event.path)["thread_status"] == "done"
        steps = [("answered", result.summary)]
        if thread_id in unspoken:
            assert (acknowledged[thread_id], result.from_agent) == ([], unspoken[thread_id])
        else:
            assert acknowledged[thread_id] == [result.id]
            steps.append(("message", result.summary))
        assert sorted(logged[thread_id]) == steps
        claims[thread_id] = len(taken)

    assert [code for _, _, (agent, code) in said["refused"] if agent == "slow"] == [
        "lease_conflict"
    ]
    assert len(said["stopped"]) == kills
    assert all(claims[thread_id] > 1 for _, thread_id, linked in said["stopped"] if not linked)
    assert (hitl.pending(), warnings) == ([], [])
    again = claims.total() - tasks
    print(f"drain: {tasks} tasks, {kills} kills, {again} claimed again")
