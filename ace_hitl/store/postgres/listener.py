"""A process's one lasting connection. It gets every server's wakeups, and shows that the process
is alive by a lock, which PostgreSQL frees however the process ends."""

import json
import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from typing import Any

import psycopg
from psycopg import Connection

from ace_hitl.model.errors import HitlError
from ace_hitl.store import wakeups
from ace_hitl.store.postgres.database import CHANNEL, CHECK, Database, refusal_in, wakeup_name

ALIVE = "NOT pg_try_advisory_xact_lock_shared(process)"
"""Of a row of `presence`."""
_TICK_S, _RECONNECT_S = 2, 0.2
_ADD_PRESENCE = "INSERT INTO presence VALUES (%s, %s, %s, %s, %s) ON CONFLICT DO NOTHING"
_DROP_PRESENCE = "DELETE FROM presence WHERE (project, subject, process, serial) = (%s, %s, %s, %s)"
_TIDY = "DELETE FROM presence WHERE process = %s AND serial = ANY(%s::bigint[])"


class Listener:
    """`on_wakeup` gets each project and name, or None where some may have been missed. `on_tick`
    is given the connection every few seconds, and None once that is lost. It stays away from a
    database that is newer or was restored, and `refusal` then says so."""

    def __init__(self, database: Database, warn: Callable[[str], None]):
        self._warn = warn
        self.refusal: str | None = None
        self._database, self._process = database, random.SystemRandom().getrandbits(63)
        self._serials, self._starting = count(), threading.Lock()
        self._present: dict[int, tuple[str, str, str]] = {}
        self._left: list[int] = []
        self._thread: threading.Thread | None = None
        self.connected = threading.Event()
        self.on_wakeup: list[Callable[[tuple[str, str] | None], None]] = []
        self.on_tick: list[Callable[[Connection[Any] | None], None]] = []

    def start(self) -> None:
        """For the life of the process."""
        with self._starting:
            if not self._thread:
                self._thread = threading.Thread(target=self._run, daemon=True, name="listener")
                self._thread.start()
                self.connected.wait(5)

    @contextmanager
    def present_as(self, project: str, subject: str, presence: str) -> Iterator[None]:
        self.start()
        serial = next(self._serials)
        self._present[serial] = (project, subject, presence)
        try:
            self._database.write(_ADD_PRESENCE, (project, subject, presence, self._process, serial))
            yield
        finally:
            del self._present[serial]
            self._left.append(serial)  # For the next tick, in case this write is lost.
            with suppress(HitlError):
                self._database.write(_DROP_PRESENCE, (project, subject, self._process, serial))

    def _run(self) -> None:
        while not self._database.pool.closed:
            try:
                with self._database.connect() as connection:
                    self._arrive(connection)
                    self._listen(connection)
            except (psycopg.Error, HitlError) as error:
                earlier, self.refusal = self.refusal, refusal_in(error)
                if self.refusal and self.refusal != earlier:
                    self._warn(self.refusal)
            if self.connected.is_set():
                self.connected.clear()
                self._missed()
                for on_tick in self.on_tick:
                    on_tick(None)
                with suppress(psycopg.Error):
                    self._database.pool.drain()  # The others have most likely gone with it.
            time.sleep(_TICK_S if self.refusal else _RECONNECT_S)

    def _arrive(self, connection: Connection[Any]) -> None:
        """A crash of the database empties `presence`."""
        connection.execute(CHECK)
        self.refusal = None
        connection.execute(f"LISTEN {CHANNEL}")
        connection.execute("SELECT pg_advisory_lock(%s)", (self._process,))
        for serial, (project, subject, presence) in self._present.copy().items():
            connection.execute(_ADD_PRESENCE, (project, subject, presence, self._process, serial))
        self._missed()
        self.connected.set()
        wakeups.check()

    def _missed(self) -> None:
        for on_wakeup in self.on_wakeup:
            on_wakeup(None)

    def _listen(self, connection: Connection[Any]) -> None:
        while not self._database.pool.closed:
            left = self._left.copy()
            # This fails if the other end has vanished, and as any write does.
            connection.execute(_TIDY, (self._process, left))
            del self._left[: len(left)]
            for on_tick in self.on_tick:
                on_tick(connection)
            for notice in connection.notifies(timeout=_TICK_S):
                with suppress(ValueError, TypeError):  # Anyone can send one.
                    for project, name in json.loads(notice.payload):
                        self._dispatch(project, name)

    def _dispatch(self, project: str, name: str) -> None:
        wakeups.wake(wakeup_name(project, name))
        for on_wakeup in self.on_wakeup:
            on_wakeup((project, name))


class WakeupWatch:
    """It has no fingerprint to compare, so after an outage it counts as stale."""

    def __init__(self, listener: Listener, project: str, name: str):
        listener.start()
        self._wakeup = wakeups.Wakeup(wakeup_name(project, name), lambda: True)

    def listen(self, listener: Callable[[], object]) -> None:
        self._wakeup.listen(listener)

    def close(self) -> None:
        self._wakeup.close()

    def wait(self, timeout: float) -> None:
        self._wakeup.sleep(max(0, timeout))
        self._wakeup.clear()
