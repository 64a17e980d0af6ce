"""Writes a secret to stdout, and gives it back if nobody can have read it.

A write into a pipe succeeds as long as its reader lives, even one that never reads. So the pipe is
watched until it is read, or its reader is gone. On Linux, only what can then be taken out of it
again, whole, counts as unread. Other systems drop what a pipe holds when its reader goes, and even
Linux may not let it be opened again: another user's, or with no `/proc`. Then the first byte goes
ahead, and the secret follows once that has been read. In any doubt the secret has been given, and
is never given twice.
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
from functools import partial
from typing import Literal

from ace_hitl.model.errors import StorageError

_STDOUT, _REOPENED = 1, "/proc/self/fd/1"
_FOREGROUND_S, _BACKGROUND_S, _POLL_MS = 0.5, 600, 5
_Outcome = Literal["given", "cut", "unread"]


def write_secret(data: bytes, give_back: Callable[[], object], event_id: str) -> None:
    is_pipe = bool(sys.stdout) and stat.S_ISFIFO(os.fstat(_STDOUT).st_mode)
    can_take_back = sys.platform == "linux" and os.access(_REOPENED, os.R_OK, effective_ids=True)
    written = _write(data[:1] if is_pipe and not can_take_back else data)
    if not (written and is_pipe):
        outcome: _Outcome = "given" if written == data else "cut" if written else "unread"
    else:
        watch = partial(_take_back if can_take_back else _write_rest, data, written)
        unwatched: _Outcome = "given" if can_take_back else "unread"
        outcome = watch(_FOREGROUND_S) or _watch_in_background(watch, give_back) or unwatched
    if outcome == "unread":
        give_back()
        raise StorageError(
            "Nothing read the output, so the secret was not taken. Take it: "
            f"ace-hitl consume {event_id}",
            code="not_read",
        )
    if outcome == "cut":
        raise StorageError("The output was cut short, and the secret is gone. Ask again.")


def _write(data: bytes) -> bytes:
    """As much as could be written. With no stdout, its number may be another file's."""
    count = 0
    with suppress(OSError):
        while sys.stdout and count < len(data):
            select.select([], [_STDOUT], [])  # It may be set not to block.
            count += os.write(_STDOUT, data[count:])
    return data[:count]


def _take_back(data: bytes, written: bytes, seconds: float) -> _Outcome | None:
    if not _await_reader(len(written), seconds):
        return None
    with suppress(OSError):
        if (held := _bytes_in_pipe()) >= len(written) and _is_reader_gone(0):
            fd = os.open(_REOPENED, os.O_RDONLY | os.O_NONBLOCK)
            with open(fd, "rb", buffering=0) as pipe:
                if written in (pipe.read(held) or b""):
                    return "unread"
    return "given" if written == data else "cut"


def _write_rest(data: bytes, written: bytes, seconds: float) -> _Outcome | None:
    if not _await_reader(len(written), seconds):
        return None
    rest = _write(data[len(written) :])
    return "given" if written + rest == data else "cut" if rest else "unread"


def _await_reader(count: int, seconds: float) -> bool:
    """False if the last `count` bytes still lie in the pipe, and may yet be read."""
    deadline = time.monotonic() + seconds
    with suppress(OSError):
        while _bytes_in_pipe() >= count and not _is_reader_gone(_POLL_MS):
            if time.monotonic() > deadline:
                return False
    return True


def _is_reader_gone(milliseconds: int) -> bool:
    hang_up = select.poll()
    hang_up.register(_STDOUT, 0)
    return bool(hang_up.poll(milliseconds))


def _bytes_in_pipe() -> int:
    """macOS tells a pipe's writer only through `fstat`, and says 0 once the reader is gone."""
    if sys.platform != "linux":
        return os.fstat(_STDOUT).st_size
    return int.from_bytes(fcntl.ioctl(_STDOUT, termios.FIONREAD, bytes(4)), sys.byteorder)


def _watch_in_background(
    watch: Callable[[float], _Outcome | None], give_back: Callable[[], object]
) -> _Outcome | None:
    """The reader may be waiting for this process to end before it reads. None if it cannot."""
    try:
        if os.fork():
            return "given"
    except OSError:
        return None
    try:
        nowhere = os.open(os.devnull, os.O_RDWR)
        for stream in (0, 2):
            os.dup2(nowhere, stream)
        if watch(_BACKGROUND_S) == "unread":
            give_back()
    finally:
        os._exit(0)
