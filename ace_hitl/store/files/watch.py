"""Wakes a waiter when its event changes.

Notices from watchdog are only hints to look: what decides is a fingerprint of the event's files.
The same fingerprint is taken on a timer, so a file system that sends no notices, or a machine
with no inotify instance to spare, costs a moment and no more.
"""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

from watchdog import events
from watchdog.observers import Observer

from ace_hitl.store.files import disk
from ace_hitl.store.files.layout import Place
from ace_hitl.store.files.state import EventState

_LONGEST_CHECK_S = 0.5
# Reading a file sends notices too, so only these are asked for.
_WRITES: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileDeletedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
]
# The record arrives by a rename. Notices of its temporary file would make watchdog hold that one
# back for a millisecond, as part of a burst.
_RENAMES: list[type[events.FileSystemEvent]] = [events.FileMovedEvent]


class FileWatch(events.FileSystemEventHandler):
    def __init__(self, state: EventState, locate: Callable[[], Place | None], check_every: float):
        self._state, self._locate = state, locate
        self._check_every = min(check_every, _LONGEST_CHECK_S)
        self._noticed = threading.Event()
        self._observer = Observer()
        self._watched: set[str] = set()
        self._path = ""
        self._seen: tuple[object, object, bool]
        self._closed = threading.Event()
        self._observer.start()
        threading.Thread(target=self._stop_when_closed, daemon=True).start()
        try:
            self._follow()
        except BaseException:
            self.close()
            raise

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        self._noticed.set()

    def wait(self, timeout: float) -> None:
        deadline = time.monotonic() + timeout
        while (now := self._fingerprint()) == self._seen and deadline > time.monotonic():
            self._noticed.wait(min(deadline - time.monotonic(), self._check_every))
            self._noticed.clear()
        if now[0] is not None and now[0] == self._seen[0]:
            self._seen = now
        else:
            self._follow()

    def close(self) -> None:
        self._closed.set()

    def _stop_when_closed(self) -> None:
        """Stopping takes milliseconds, and even starting a thread for it would delay the waiter."""
        self._closed.wait()
        time.sleep(0.01)
        self._observer.stop()

    def _follow(self) -> None:
        place = self._locate()
        self._path = place.path if place else self._path
        for folder in {self._state.folder, place.folder} - self._watched if place else ():
            self._watched.add(folder)
            with suppress(OSError):
                self._observer.schedule(
                    self, folder, event_filter=_RENAMES if folder == self._state.folder else _WRITES
                )
        self._seen = self._fingerprint()

    def _fingerprint(self) -> tuple[object, object, bool]:
        file, record = disk.version_at(self._path), disk.version_at(self._state.record_path)
        return file, record, self._state.is_present("runner")
