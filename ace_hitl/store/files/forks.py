"""Spreads the reading of many events over the machine's cores."""

import marshal
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

T = TypeVar("T")
_SMALLEST_SHARE = 500
_MOST_PROCESSES = 8


@contextmanager
def shared_out(
    items: Sequence[T], work: Callable[[Sequence[T]], list[Any]]
) -> Iterator[tuple[Sequence[T], Iterator[list[Any]]]]:
    """Gives the caller's own share, and then the results of the others.

    A child that fails or cannot be had gives nothing, so the caller must do what remains.
    """
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    # A fork copies only this thread, and with it any lock that another holds.
    most = min(cores or 1, _MOST_PROCESSES) if threading.active_count() == 1 else 1
    shares = max(1, min(most, len(items) // _SMALLEST_SHARE))
    children: list[tuple[int, int]] = []
    try:
        with suppress(OSError):
            for share in range(1, shares):
                children.append(_fork(work, items[share::shares]))
        yield items[::shares], (_result(pipe) for _, pipe in children)
    finally:
        for pid, pipe in children:
            os.close(pipe)
            with suppress(OSError):
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)


def _fork(work: Callable[[Sequence[T]], list[Any]], share: Sequence[T]) -> tuple[int, int]:
    read_end, write_end = os.pipe()
    with open(write_end, "wb") as pipe:
        try:
            pid = os.fork()
        except OSError:
            os.close(read_end)
            raise
        if pid == 0:
            try:
                os.close(read_end)
                pipe.write(marshal.dumps(work(share)))
                pipe.flush()
            finally:
                os._exit(0)
    return pid, read_end


def _result(fd: int) -> list[Any]:
    with open(fd, "rb", closefd=False) as pipe, suppress(EOFError, ValueError):
        return list(marshal.loads(pipe.read()))
    return []
