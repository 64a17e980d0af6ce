"""Which server does a duty that only one may do: the one whose listener holds the duty's lock.

PostgreSQL frees the lock when that connection ends, so the holder must have stopped by then. If the
connection is closed, the holder learns of it at once, and the next one lets a tick pass before it
begins. If it only falls silent, a term runs out in half the time that PostgreSQL waits.
"""

import queue
import threading
import time
from typing import Any

from psycopg import Connection

from ace_hitl.store.postgres.listener import Listener

_LIFE_S = 10
_TAKE = "SELECT pg_try_advisory_lock(2, hashtext(%s))"
_GIVE_UP = "SELECT pg_advisory_unlock(2, hashtext(%s))"


class Term:
    """One unbroken time of leading. Once over, it stays over."""

    def __init__(self) -> None:
        self._ended = threading.Event()
        self.renew()

    def renew(self) -> None:
        self._until = time.monotonic() + _LIFE_S

    def end(self) -> None:
        self._ended.set()

    def lasts(self, seconds: float = 0) -> bool:
        """Waits so long, unless it is ended meanwhile."""
        if not self._ended.wait(seconds) and time.monotonic() > self._until:
            self.end()
        return not self._ended.is_set()


class Candidate:
    """Each term that it wins is put in `terms`. To resign, end that."""

    def __init__(self, listener: Listener, duty: str):
        self.terms = queue.SimpleQueue[Term]()
        self._duty, self._has_lock = duty, False
        self._term: Term | None = None
        listener.on_tick.append(self._tick)

    def _tick(self, connection: Connection[Any] | None) -> None:
        if connection is None or (self._term and not self._term.lasts()):
            if self._term:
                self._term.end()
            self._term, self._has_lock = None, False
            if connection:
                connection.execute(_GIVE_UP, (self._duty,))
        elif self._term:
            self._term.renew()
        elif self._has_lock:
            self._term = Term()
            self.terms.put(self._term)
        else:
            [(self._has_lock,)] = connection.execute(_TAKE, (self._duty,))
