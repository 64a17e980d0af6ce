"""For a process that holds many waits: their watches share one watcher, which wakes them.

A `Wakeup` has no thread, no timer and no inotify instance. Its name is its event's id, or its
mailbox.
"""

import threading
from collections.abc import Callable, Iterable
from contextlib import suppress

from ace_hitl.model.errors import HitlError

_lock = threading.Lock()
_by_name: "dict[str, set[Wakeup]]" = {}
in_use = False


class Wakeup:
    def __init__(self, name: str, is_stale: Callable[[], bool]):
        self._name, self._is_stale = name, is_stale
        self._woken, self._listener = threading.Event(), _nothing
        with _lock:
            _by_name.setdefault(name, set()).add(self)

    def add(self, *_: object) -> None:
        """The shared watcher needs no folder."""

    def listen(self, listener: Callable[[], object]) -> None:
        self._listener = listener
        if self._woken.is_set():
            self.wake()

    def wake(self) -> None:
        self._woken.set()
        self._listener()

    def sleep(self, seconds: float) -> None:
        self._woken.wait(seconds)

    def clear(self) -> None:
        self._listener = _nothing
        self._woken.clear()

    def check(self) -> None:
        with suppress(OSError, HitlError):  # A fault is for the waiter to meet.
            if not self._is_stale():
                return
        self.wake()

    def close(self) -> None:
        with _lock:
            _by_name[self._name].discard(self)
            if not _by_name[self._name]:
                del _by_name[self._name]


def _nothing() -> object:
    return None


def _named(names: Iterable[str]) -> list[Wakeup]:
    with _lock:
        return [wakeup for name in names for wakeup in _by_name.get(name, ())]


def wake(name: str) -> None:
    for wakeup in _named([name]):
        wakeup.wake()


def check(names: Iterable[str] | None = None) -> None:
    """Wake those that say they are stale."""
    for wakeup in _named(_by_name if names is None else names):
        wakeup.check()
