"""For a process that holds many waits: their watches share one watcher, which rings their bells.

A bell has no thread, no timer and no inotify instance. Its name is its event's id, or its mailbox.
"""

import threading
from collections.abc import Callable, Iterable
from contextlib import suppress

from ace_hitl.model.errors import HitlError

_lock = threading.Lock()
_hung: "dict[str, set[Bell]]" = {}
in_use = False


class Bell:
    def __init__(self, name: str, is_stale: Callable[[], bool]):
        self._name, self._is_stale = name, is_stale
        self._rung, self._listener = threading.Event(), _nothing
        with _lock:
            _hung.setdefault(name, set()).add(self)

    def add(self, *_: object) -> None:
        """The shared watcher needs no folder."""

    def listen(self, listener: Callable[[], object]) -> None:
        self._listener = listener
        if self._rung.is_set():
            self.ring()

    def ring(self) -> None:
        self._rung.set()
        self._listener()

    def sleep(self, seconds: float) -> None:
        self._rung.wait(seconds)

    def silence(self) -> None:
        self._listener = _nothing
        self._rung.clear()

    def check(self) -> None:
        with suppress(OSError, HitlError):  # A fault is for the waiter to meet.
            if not self._is_stale():
                return
        self.ring()

    def close(self) -> None:
        with _lock:
            _hung[self._name].discard(self)
            if not _hung[self._name]:
                del _hung[self._name]


def _nothing() -> object:
    return None


def _named(names: Iterable[str]) -> list[Bell]:
    with _lock:
        return [bell for name in names for bell in _hung.get(name, ())]


def ring(name: str) -> None:
    for bell in _named([name]):
        bell.ring()


def check(names: Iterable[str] | None = None) -> None:
    """Ring those that say they are stale."""
    for bell in _named(_hung if names is None else names):
        bell.check()
