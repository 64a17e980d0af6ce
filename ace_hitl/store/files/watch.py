"""Wakes a waiter when its event, or its mailbox, changes.

Notices from watchdog are only hints to look: what decides is a fingerprint of the files.
The same fingerprint is taken on a timer, so a file system that sends no notices, or a machine
with no inotify instance to spare, costs a moment and no more.
"""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from watchdog import events
from watchdog.observers import Observer

from ace_hitl.store.files import disk
from ace_hitl.store.files.layout import Place
from ace_hitl.store.files.state import EventState

_LONGEST_CHECK_S = 0.5
_T = TypeVar("_T")
_Filter = list[type[events.FileSystemEvent]]
# Reading a file sends notices too, so only these are asked for.
_WRITES: _Filter = [
    events.FileCreatedEvent,
    events.FileDeletedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
]
# The record arrives by a rename. Notices of its temporary file would make watchdog hold that one
# back for a millisecond, as part of a burst.
_RENAMES: _Filter = [events.FileMovedEvent]


class _Notices(events.FileSystemEventHandler):
    def __init__(self, check_every: float):
        self._check_every = min(check_every, _LONGEST_CHECK_S)
        self._noticed, self._closed = threading.Event(), threading.Event()
        self._watched: set[str] = set()
        self._observer = Observer()
        self._observer.start()
        threading.Thread(target=self._stop_when_closed, daemon=True).start()

    def add(self, folder: str, wanted: _Filter) -> None:
        if folder not in self._watched:
            self._watched.add(folder)
            with suppress(OSError):
                self._observer.schedule(self, folder, event_filter=wanted)

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        self._noticed.set()

    def next_after(self, seen: _T, fingerprint: Callable[[], _T], timeout: float) -> _T:
        deadline = time.monotonic() + timeout
        while (now := fingerprint()) == seen and deadline > time.monotonic():
            self._noticed.wait(min(deadline - time.monotonic(), self._check_every))
            self._noticed.clear()
        return now

    def close(self) -> None:
        self._closed.set()

    def _stop_when_closed(self) -> None:
        """Stopping takes milliseconds, and even starting a thread for it would delay the waiter."""
        self._closed.wait()
        time.sleep(0.01)
        self._observer.stop()


class FolderWatch:
    """For files that arrive by a rename, in a folder that stays put."""

    def __init__(self, folder: str, fingerprint: Callable[[], object]):
        self._fingerprint, self._seen = fingerprint, fingerprint()
        self._notices = _Notices(_LONGEST_CHECK_S)
        self._notices.add(folder, _RENAMES)

    def wait(self, timeout: float) -> None:
        self._seen = self._notices.next_after(self._seen, self._fingerprint, timeout)

    def close(self) -> None:
        self._notices.close()


class EventWatch:
    """An event's file can move, and editors save it in many ways."""

    def __init__(
        self,
        state: EventState,
        locate: Callable[[], Place | None],
        count_posts: Callable[[], int],
        check_every: float,
    ):
        self._state, self._locate, self._count_posts = state, locate, count_posts
        self._path = ""
        self._seen: tuple[object, ...]
        self._notices = _Notices(check_every)
        try:
            self._follow()
        except BaseException:
            self.close()
            raise

    def wait(self, timeout: float) -> None:
        seen = self._seen
        self._seen = self._notices.next_after(seen, self._fingerprint, timeout)
        if self._seen[0] is None or self._seen[0] != seen[0]:
            self._follow()

    def close(self) -> None:
        self._notices.close()

    def _follow(self) -> None:
        if place := self._locate():
            self._path = place.path
            self._notices.add(self._state.folder, _RENAMES)
            self._notices.add(place.folder, _WRITES)
        self._seen = self._fingerprint()

    def _fingerprint(self) -> tuple[object, ...]:
        file, record = disk.version_at(self._path), disk.version_at(self._state.record_path)
        return file, record, self._state.is_present("runner"), self._count_posts()
