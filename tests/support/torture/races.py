"""Real processes that start each round together, and the check that one answer wins."""

import itertools
import json
import os
import select
import subprocess
import sys
from pathlib import Path

import yaml

from ace_hitl import Hitl

from support.commands import TIMEOUT_S, eventually
from support.torture import SOURCE, importing_from

_sessions = itertools.count()


def step(verb, *arguments, **options):
    return verb, arguments, options


class Racers:
    def __init__(self, count, source=SOURCE):
        self._barrier, self._gate = os.pipe(), os.pipe()
        ends = self._barrier[0], self._gate[0]
        self._processes = [
            subprocess.Popen(
                [sys.executable, "-P", Path(__file__).with_name("racer.py"), *map(str, ends)],
                env=importing_from(source),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                pass_fds=ends,
                bufsize=0,
            )
            for _ in range(count)
        ]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._processes:
            with process:
                process.kill()
        for fd in (*self._barrier, *self._gate):
            os.close(fd)

    def race(self, jobs, *, hold=False):
        """A job is a worktree and its steps. Gives the results of all steps.

        With `hold`, nobody saves a record, a post or a cursor until all are about to, or are
        waiting for a lock: the worst order, with no luck needed. It can be used once.
        """
        for process, (tree, steps) in zip(self._processes, jobs, strict=True):
            with open(process.stdin.fileno(), "w", closefd=False) as pipe:
                print(json.dumps([str(tree.path), steps, hold]), file=pipe)
        assert {_read_line(process) for process in self._processes} == {"ready"}
        os.write(self._barrier[1], b"." * len(jobs))
        if hold:
            eventually(lambda: all(_spoke(p) or _awaits_lock(p) for p in self._processes))
            os.write(self._gate[1], b"." * len(jobs))
        return [result for process in self._processes for result in _results(process)]


def _spoke(process, timeout=0):
    return bool(select.select([process.stdout], [], [], timeout)[0])


def _awaits_lock(process):
    rows = map(str.split, Path("/proc/locks").read_text().splitlines())
    return any("->" in row and str(process.pid) in row for row in rows)


def _read_line(process):
    assert _spoke(process, 4 * TIMEOUT_S), "a racer hangs"
    line = process.stdout.readline()
    assert line, "a racer died"
    return json.loads(line)


def _results(process):
    said = _read_line(process)
    return _read_line(process) if said == "held" else said


def settling(event_id, number):
    if number % 3:
        return step("answer", event_id, f"answer {number}")
    return step("cancel", event_id, reason=f"reason {number}")


def require_one_winner(tree, event_id, results):
    """Exactly one answer or cancel succeeded, and the record, the file and the log all name it."""
    racers = [result for result in results if result["verb"] in ("answer", "cancel")]
    winners = [result for result in racers if "error" not in result]
    assert len(winners) == 1, f"not one winner: {winners}"
    status = {"answer": "answered", "cancel": "cancelled"}[winners[0]["verb"]]
    assert [result for result in racers if result.get("error") != f"already_{status}"] == winners

    hitl = Hitl(tree.path)
    [listed] = (event for event in hitl.list(folder="all") if event.id == event_id)
    for event in (listed, hitl.show(event_id)):
        assert (event.status, event.answer or event.cancel_reason) == (status, winners[0]["said"])
    assert yaml.safe_load(hitl.content(event_id).split("\n---\n")[0])["status"] == status
    names = [entry.name.removeprefix("hitl.event.") for entry in hitl.log(event_id)]
    assert [name for name in names if name in ("answered", "cancelled", "amended")] == [status]


def check_one_wins_in_the_worst_order(tree, source=SOURCE):
    event_id = tree.ask()["id"]
    with Racers(3, source) as racers:
        results = racers.race([(tree, [settling(event_id, n)]) for n in range(3)], hold=True)
    require_one_winner(tree, event_id, results)


def check_one_claim_wins(tree, racers, count, *, hold=False):
    """Half name the thread, and half take whatever is next."""
    threads = Hitl(tree.path).threads
    thread_id = threads.send(subject="Fix it", agent="lead").id
    claims = [
        step("threads.claim", None if n % 2 else thread_id, agent=f"agent-{n}")
        for n in range(count)
    ]

    results = racers.race([(tree, [claim]) for claim in claims], hold=hold)

    winners = [result["said"] for result in results if "error" not in result]
    assert len(winners) == 1, f"not one winner: {winners}"
    for number, result in enumerate(results):
        assert result.get("error") in (None, "no_matching_work" if number % 2 else "lease_conflict")
    thread = threads.show(thread_id)
    assert [message.from_agent for message in thread.messages] == ["lead", *winners]
    assert [thread.lease.holder] == winners


def check_one_taker_gets_each_message(tree, racers, count, *, hold=False):
    session = f"s{next(_sessions)}"  # A server limits the messages a second to each.
    hitl, texts = Hitl(tree.path, session=session), ["First", "Second", "Third"]
    hitl.sessions.ping()
    for text in texts:
        hitl.sessions.tell(session, text)

    results = racers.race([(tree, [step("take", session)])] * count, hold=hold)

    assert [result["said"] for result in results if result["said"]] == [texts], "not one taker"
