"""Wakes a waiter when its event, or its mailbox, changes.

Notices from watchdog are only hints to look: what decides is a fingerprint of the files.
The same fingerprint is taken on a timer, so a file system that sends no notices, a sandbox that
denies them or a machine with no inotify instance to spare costs a moment and no more.
"""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from watchdog import events
from watchdog.observers import Observer

from ace_hitl.store import wakeups
from ace_hitl.store.files import disk
from ace_hitl.store.files.layout import Place
from ace_hitl.store.files.state import EventState

_LONGEST_CHECK_S = 0.5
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
    """A watcher for one watch alone."""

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
            # A sandbox on macOS denies FSEvents, which watchdog reports as a SystemError.
            with suppress(OSError, SystemError):
                self._observer.schedule(self, folder, event_filter=wanted)

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        self._noticed.set()

    def sleep(self, seconds: float) -> None:
        self._noticed.wait(min(seconds, self._check_every))

    def clear(self) -> None:
        self._noticed.clear()

    def close(self) -> None:
        self._closed.set()

    def _stop_when_closed(self) -> None:
        """Stopping takes milliseconds, and even starting a thread for it would delay the waiter."""
        self._closed.wait()
        time.sleep(0.01)
        self._observer.stop()


class _Watch:
    def __init__(self, name: str | None, fingerprint: Callable[[], object], check_every: float):
        """One with a `name` is woken by the shared watcher, if the process has that."""
        self._fingerprint = fingerprint
        self._seen: object = None
        self._notices = (
            wakeups.Wakeup(name, lambda: fingerprint() != self._seen)
            if name and wakeups.in_use
            else _Notices(check_every)
        )

    def wait(self, timeout: float) -> None:
        deadline = time.monotonic() + timeout
        while True:
            self._notices.clear()
            now, left = self._fingerprint(), deadline - time.monotonic()
            if now != self._seen or left <= 0:
                break
            self._notices.sleep(left)
        self._seen = now

    def listen(self, listener: Callable[[], object]) -> None:
        assert isinstance(self._notices, wakeups.Wakeup)
        self._notices.listen(listener)

    def close(self) -> None:
        self._notices.close()


class FolderWatch(_Watch):
    """For files that arrive by a rename, in a folder that stays put."""

    def __init__(self, name: str, folder: str, fingerprint: Callable[[], object]):
        seen = fingerprint()
        super().__init__(name, fingerprint, _LONGEST_CHECK_S)
        self._seen = seen
        self._notices.add(folder, _RENAMES)


class FileWatch(_Watch):
    """For a file that grows. Its folder may be yet to come."""

    def __init__(self, path: str):
        super().__init__(None, lambda: disk.version_at(path), _LONGEST_CHECK_S)
        self._folder = os.path.dirname(path)

    def wait(self, timeout: float) -> None:
        if os.path.isdir(self._folder):
            self._notices.add(self._folder, [events.FileModifiedEvent])
        super().wait(timeout)


class EventWatch(_Watch):
    """An event's file can move, as can its store, and editors save it in many ways."""

    _seen: tuple[object, ...]

    def __init__(
        self,
        event_id: str,
        state: Callable[[], EventState],
        locate: Callable[[], Place | None],
        count_posts: Callable[[], int],
        check_every: float,
    ):
        self._state, self._locate, self._count_posts = state, locate, count_posts
        self._path = self._record_path = ""
        super().__init__(event_id, self._news, check_every)
        try:
            self._follow()
        except BaseException:
            self.close()
            raise

    def wait(self, timeout: float) -> None:
        file = self._seen[:2]
        super().wait(timeout)
        if self._seen[0] is None or self._seen[:2] != file:
            self._follow()

    def _follow(self) -> None:
        if place := self._locate():
            self._path = place.path
            self._notices.add(self._state().folder, _RENAMES)
            self._notices.add(place.folder, _WRITES)
        self._seen = self._versions()

    def _versions(self) -> tuple[object, ...]:
        state = self._state()
        self._record_path = state.record_path
        file, record = disk.version_at(self._path), disk.version_at(state.record_path)
        return file, state.folder, record, state.is_present("runner"), self._count_posts()

    def _news(self) -> tuple[object, ...]:
        """A new record wakes the waiter before the rest is read. The next wait then ends at once,
        since that rest is not known."""
        record = self._seen and disk.version_at(self._record_path)
        if record and record != self._seen[2]:
            return *self._seen[:2], record
        return self._versions()
