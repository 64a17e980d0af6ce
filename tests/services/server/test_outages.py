"""Servers are killed and the database is restarted while agents and people go on working."""

import signal
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from queue import Queue

from ace_hitl import Effect

from support.commands import eventually
from support.postgres import cluster, sql
from support.scratch import FULL, MEMORY
from support.team import Team

TRIPS = 10_000 if FULL else 200
PAIRS, EFFECT_EVERY = 8, 50


class Traffic:
    """Agents ask and consume while people answer, half of each through either server."""

    def __init__(self, team, shares):
        self._team, self._share = team, TRIPS // shares
        self._numbers, self._asked, self.done = iter(range(TRIPS)), Queue(), {}
        # So that the work cannot be over before the outages are.
        self._allowed = threading.Semaphore(self._share)

    def _ask(self, hitl):
        for number in self._numbers:
            self._allowed.acquire()
            record = Effect(("sh", "-c", f"echo {number} {{answer}} >> runs"))
            event = hitl.ask(f"No. {number}?", effect=None if number % EFFECT_EVERY else record)
            self._asked.put((event.id, f"answer-{number}"))
            assert hitl.consume(event.id, timeout=120).answer == f"answer-{number}"
            self.done[event.id] = number

    def _answer(self, hitl):
        for event_id, text in iter(self._asked.get, None):
            assert hitl.answer(event_id, text).answer == text

    def _start(self, pool, work, machine):
        urls = [server.url for server in self._team.servers] * (PAIRS // 2)
        variables = [{"ACE_HITL_URL": url, "ACE_HITL_RETRY_FOR": "120"} for url in urls]
        clients = [machine.hitl(each, on_warning=lambda _: None) for each in variables]
        return [pool.submit(work, hitl) for hitl in clients]

    def run(self, agent, person, outages):
        """Each outage comes in the middle of a share."""
        with ThreadPoolExecutor(2 * PAIRS) as pool:
            workers = self._start(pool, self._ask, agent) + self._start(pool, self._answer, person)
            try:
                for turn, outage in enumerate(outages):
                    self._reach(int((turn + 0.5) * self._share), workers)
                    outage()
                    self._allowed.release(self._share)
                self._reach(TRIPS, workers)
            finally:
                self._allowed.release(len([*self._numbers]) + PAIRS)
                for _ in range(PAIRS):
                    self._asked.put(None)
        for worker in workers:
            worker.result()

    def _reach(self, goal, workers):
        while (count := len(self.done)) < goal:
            for worker in workers:
                assert not worker.done() or worker.result() is None
            eventually(lambda: len(self.done) > count)


def test_no_acknowledged_step_is_lost_and_no_effect_runs_twice(main):
    with cluster(MEMORY) as postgres, Team(main, postgres.new_database()) as team:
        first, second = team.server, team.add_server()
        agent, person = team.machine("builder"), team.machine("on-call", "operator")
        outages = [
            lambda: (first.stop(signal.SIGKILL), first.start()),
            lambda: (second.stop(signal.SIGKILL), second.start()),
            lambda: (postgres.stop("immediate"), postgres.start()),
            lambda: (postgres.stop("fast"), postgres.start()),
        ]
        traffic = Traffic(team, len(outages))
        traffic.run(agent, person, outages)

        done = traffic.done
        events = person.hitl().list()
        assert len(events) == len(done) == TRIPS
        assert {(e.id, e.answer, e.state) for e in events} == {
            (event_id, f"answer-{number}", "consumed") for event_id, number in done.items()
        }
        runs = sorted((agent.path / "runs").read_text().splitlines())
        assert runs == sorted(f"{n} answer-{n}" for n in range(0, TRIPS, EFFECT_EVERY))
        steps = Counter(sql(team.database, "SELECT id, name FROM log"))
        for name in ("created", "answered", "consumed"):
            assert {steps[event_id, f"hitl.event.{name}"] for event_id in done} == {1}
        eventually(lambda: not any(event.waiting for event in person.hitl().list()))
        print(f"{TRIPS:,} round trips, {len(runs)} effects, {len(outages)} outages")
