"""Reads a program's output as it comes, in bounded memory."""

import codecs
import os
import pty
import re
import select
import threading
import time
import tty
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from ace_hitl.drills import matching

# Twice what a report shows, so that a secret that straddles the report's cut is still whole here.
KEPT_CHARS = 2 * 65_536
_MOST_OCCURRENCES = 1000
_COLOUR = re.compile(r"\x1b\[[0-9;:]*m")
_UNFINISHED = re.compile(r"(?:\x1b(?:\[[0-9;:]{0,64})?|\r)\Z")


class Occurrence(NamedTuple):
    start: int
    end: int
    at: float


class Capture:
    """Give `writer` to the program, then call `start`.

    Each `expected` text is looked for as the output arrives, so no flood can carry it out of
    sight. Colour codes are dropped and line ends become LF. Positions count characters.
    """

    def __init__(self, expected: Iterable[str] = (), *, terminal: bool = False):
        self._reader, self.writer = _terminal() if terminal else os.pipe()
        os.set_blocking(self._reader, False)
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._lock = threading.Lock()
        self._occurrences = {text: deque[Occurrence](maxlen=_MOST_OCCURRENCES) for text in expected}
        self._text = self._unfinished = ""
        self._end = 0
        self._open = True

    def start(self) -> None:
        os.close(self.writer)
        threading.Thread(target=self._follow, daemon=True).start()

    def since(self, position: int = 0) -> tuple[int, str]:
        """What is still kept of the output from `position` on, and where that starts."""
        with self._lock:
            self._catch_up()
            first = self._end - len(self._text)
            return max(position, first), self._text[max(0, position - first) :]

    @property
    def text(self) -> str:
        return self.since()[1]

    def occurrences(self, text: str) -> list[Occurrence]:
        with self._lock:
            self._catch_up()
            return list(self._occurrences[text])

    def _follow(self) -> None:
        while self._open:
            select.select([self._reader], [], [], 1)
            with self._lock:
                self._read()
        os.close(self._reader)

    def _catch_up(self) -> None:
        """Bounded, since the program may write faster than we read."""
        for _ in range(64):
            if not self._read():
                return

    def _read(self) -> bool:
        if not self._open:
            return False
        try:
            data = os.read(self._reader, 65_536)
        except BlockingIOError:
            return False
        except OSError:
            data = b""  # How a terminal ends on Linux.
        text = self._unfinished + self._decoder.decode(data, final=not data)
        unfinished = _UNFINISHED.search(text, max(0, len(text) - 70)) if data else None
        cut = unfinished.start() if unfinished else len(text)
        self._unfinished = text[cut:]
        self._add(_COLOUR.sub("", text[:cut]).replace("\r\n", "\n"))
        self._open = bool(data)
        return self._open

    def _add(self, new: str) -> None:
        text, first = self._text + new, self._end - len(self._text)
        for wanted, occurrences in self._occurrences.items():
            # The latest are judged again, now that more of what follows them is known.
            start, times = max(first, self._end - len(wanted) - matching.LOOK_AHEAD), {}
            while occurrences and occurrences[-1].start >= start:
                latest = occurrences.pop()
                times[latest.start] = latest.at
            start = max(start, occurrences[-1].end) if occurrences else start
            for at in (first + at for at in matching.find_all(wanted, text, start - first)):
                occurrences.append(Occurrence(at, at + len(wanted), times.get(at, time.time())))
        self._text, self._end = text[-KEPT_CHARS:], self._end + len(new)


def _terminal() -> tuple[int, int]:
    """Most programs keep their output in a buffer unless it goes to a terminal."""
    try:
        reader, writer = pty.openpty()
    except OSError:
        return os.pipe()
    tty.setraw(writer)
    return reader, writer
