"""Either side of ace-hitl's or DBOS's work on PostgreSQL, as told on stdin.

Its arguments are `hitl URL TOKEN` or `dbos URL`. All processes share Linux's monotonic clock.
"""

import os
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any

_TEXT, _PATIENCE_S, _AT_ONCE = "north", 3600, 8
Waiter = tuple[str, Callable[[], float]]
"""An id, and what blocks until its answer is in hand and gives the time of that."""


class Ours:
    def __init__(self, url: str, token: str):
        os.environ |= {"ACE_HITL_URL": url, "ACE_HITL_TOKEN": token}
        from ace_hitl import Hitl

        self._hitl = Hitl()

    def ask(self) -> Waiter:
        event_id = self._hitl.ask("Which region?", provider="local").id

        def wait() -> float:
            answer = self._hitl.wait(event_id, timeout=_PATIENCE_S).answer
            moment = time.monotonic()
            assert answer == _TEXT
            return moment

        return event_id, wait

    def answer(self, event_id: str) -> None:
        self._hitl.answer(event_id, _TEXT)

    def pending(self) -> int:
        return len(self._hitl.pending())


class Dbos:
    """A question is a workflow that blocks in `recv`. The sender is a plain client."""

    def __init__(self, url: str):
        self._url, self._starting = url, threading.Lock()

    @cached_property
    def _question(self) -> Any:
        from dbos import DBOS

        @DBOS.workflow()
        def question(text: str) -> float:
            answer = DBOS.recv(timeout_seconds=_PATIENCE_S)
            moment = time.monotonic()
            assert answer == _TEXT
            return moment

        quiet: Any = {"enable_otlp": False, "log_level": "ERROR", "executor_id": str(os.getpid())}
        DBOS(config={"name": "bench", "system_database_url": self._url, **quiet})
        DBOS.launch()
        return question

    @cached_property
    def _client(self) -> Any:
        from dbos import DBOSClient

        return DBOSClient(system_database_url=self._url, system_database_pool_size=_AT_ONCE)

    def ask(self) -> Waiter:
        from dbos import DBOS

        with self._starting:
            question = self._question
        handle = DBOS.start_workflow(question, "Which region?")
        return handle.workflow_id, handle.get_result

    def answer(self, workflow_id: str) -> None:
        self._client.send(workflow_id, _TEXT)


class Worker:
    def __init__(self, peer: Ours | Dbos):
        self._peer, self._crowd = peer, list[threading.Thread]()
        self._woken: list[float] = []

    def wait(self) -> float:
        name, wait = self._peer.ask()
        print(name, flush=True)
        return wait()

    def send(self, name: str) -> float:
        moment = time.monotonic()
        self._peer.answer(name)
        return moment

    def crowd(self, size: str) -> str:
        waiters = [self._peer.ask() for _ in range(int(size))]
        for _, wait in waiters:
            self._crowd.append(threading.Thread(target=lambda w=wait: self._woken.append(w())))
            self._crowd[-1].start()
            time.sleep(0.002)
        return " ".join(name for name, _ in waiters)

    def release(self, *names: str) -> str:
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            list(pool.map(self._peer.answer, names))
        return "sent"

    def woken(self) -> int:
        for thread in self._crowd:
            thread.join()
        return len(self._woken)

    def trips(self, pipe: str, count: str) -> float:
        """Asks, tells the id to the other side and waits, several at once. Gives the seconds."""
        with open(pipe, "wb", buffering=0) as ids, ThreadPoolExecutor(_AT_ONCE) as pool:

            def trip(_: int) -> None:
                name, wait = self._peer.ask()
                ids.write(f"{name}\n".encode())
                wait()

            began = time.monotonic()
            list(pool.map(trip, range(int(count))))
            return time.monotonic() - began

    def serve(self, pipe: str) -> str:
        print("ready", flush=True)
        with open(pipe) as ids, ThreadPoolExecutor(_AT_ONCE) as pool:
            list(pool.map(self._peer.answer, map(str.strip, ids)))
        return "served"

    def leave(self, count: str) -> int:
        """Questions that nobody waits for."""
        return len([self._peer.ask() for _ in range(int(count))])

    def pending(self) -> str:
        assert isinstance(self._peer, Ours)
        began = time.perf_counter()
        count = self._peer.pending()
        return f"{count} {time.perf_counter() - began}"


def main(kind: str, *arguments: str) -> None:
    worker = Worker({"hitl": Ours, "dbos": Dbos}[kind](*arguments))
    for line in sys.stdin:
        verb, *words = line.split()
        print(getattr(worker, verb)(*words), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
