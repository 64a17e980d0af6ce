"""Writes a secret to stdout, and gives it back if nobody can have read it.

A write into a pipe succeeds as long as its reader lives, even one that never reads. So the pipe is
watched until it is read, or its reader is gone. Only what can then be taken out of it again, whole,
counts as unread: in any doubt the secret has been given, and is never given twice.
"""

import fcntl
import os
import select
import stat
import sys
import termios
import time
from collections.abc import Callable
from contextlib import suppress

from ace_hitl.model.errors import StorageError

_STDOUT = 1
_PATIENCE_S, _LIFETIME_S, _LOOK_MS = 0.5, 600, 5


def hand_over(data: bytes, give_back: Callable[[], object], event_id: str) -> None:
    written = _write(data)
    is_unread = _is_unread(written, _PATIENCE_S) if written else True
    if is_unread is None:
        _watch_in_background(written, give_back)
    if is_unread:
        give_back()
        raise StorageError(
            "Nothing read the output, so the secret was not taken. Take it: "
            f"ace-hitl consume {event_id}",
            code="not_read",
        )
    if written != data:
        raise StorageError("The output was cut short, and the secret is gone. Ask again.")


def _write(data: bytes) -> bytes:
    """As much as could be written. With no stdout, its number may be another file's."""
    count = 0
    with suppress(OSError):
        while sys.stdout and count < len(data):
            select.select([], [_STDOUT], [])  # It may be set not to block.
            count += os.write(_STDOUT, data[count:])
    return data[:count]


def _is_unread(data: bytes, seconds: float) -> bool | None:
    """None if it still lies in the pipe, and may yet be read."""
    if sys.platform != "linux" or not stat.S_ISFIFO(os.fstat(_STDOUT).st_mode):
        return False
    readers_gone, deadline = select.poll(), time.monotonic() + seconds
    readers_gone.register(_STDOUT, 0)
    with suppress(OSError):
        while (held := _bytes_in_pipe()) >= len(data):
            if readers_gone.poll(_LOOK_MS):
                fd = os.open(f"/proc/self/fd/{_STDOUT}", os.O_RDONLY | os.O_NONBLOCK)
                with open(fd, "rb", buffering=0) as pipe:
                    return data in (pipe.read(max(held, _bytes_in_pipe())) or b"")
            if time.monotonic() > deadline:
                return None
    return False


def _bytes_in_pipe() -> int:
    return int.from_bytes(fcntl.ioctl(_STDOUT, termios.FIONREAD, bytes(4)), sys.byteorder)


def _watch_in_background(data: bytes, give_back: Callable[[], object]) -> None:
    """The reader may be waiting for this process to end before it reads."""
    with suppress(OSError):
        if os.fork():
            return
        try:
            nowhere = os.open(os.devnull, os.O_RDWR)
            for stream in (0, 2):
                os.dup2(nowhere, stream)
            if _is_unread(data, _LIFETIME_S):
                give_back()
        finally:
            os._exit(0)
