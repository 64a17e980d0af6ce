"""Looks for what a step waits for. An error is never a match, and neither is stale text.

The app's output is read like a stream. A gate sees what came after the point where the step before
it ended, not what came after its own opening. So nothing is missed while the drill moves from one
step to the next, and nothing counts twice. Each watched file has such a point too.
"""

import math
import os
import shlex
import stat
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from ace_hitl.drills import matching
from ace_hitl.drills.app import App
from ace_hitl.drills.browser import Browser, PageError
from ace_hitl.drills.programs import run_program
from ace_hitl.drills.results import Ending
from ace_hitl.drills.script import HOOK_TIMEOUT_MS, Options, Watch
from ace_hitl.model.text import MIB

_SHORTEST_INTERVAL_S = 0.1
# A file's time comes from a clock that only moves at each tick of the kernel.
_FILE_CLOCK_LAG_S = 0.01
_FILE_TAIL_BYTES, _SEAM_BYTES = 4 * MIB, 4096


class Observation(NamedTuple):
    met: bool = False
    text: str | None = None
    error: str | None = None


Observer = Callable[[Callable[[], bool]], Observation]


def describe(watch: Watch, url: str | None) -> str:
    if watch.program:
        command = shlex.join(watch.program.argv)
        return f"`{command}` to succeed" + (f" and print '{watch.text}'" if watch.text else "")
    if watch.file:
        return (
            f"'{watch.text}' in the file {watch.file}" if watch.text else f"the file {watch.file}"
        )
    wanted = f"'{watch.text}'" if watch.text else "text"
    if watch.selector:
        return f"{wanted} in `{watch.selector}`" + (f" at {url}" if url else "")
    return f"{wanted} in the app's output"


class _Version(NamedTuple):
    inode: int
    size: int
    modified_ns: int


class _FileMark(NamedTuple):
    """How far a file has been read. `known`, the bytes before that, tells a rewrite from growth."""

    version: _Version | None = None
    offset: int = 0
    known: bytes = b""


class Watcher:
    def __init__(self, options: Options, app: App, browser: Browser | None):
        self._options, self._app, self._browser = options, app, browser
        self.interval = max(options.interval_ms / 1000, _SHORTEST_INTERVAL_S)
        self._output_position, self._output_time = 0, 0.0
        self._paths: set[str] = set()
        self._marks: dict[str, _FileMark] = {}

    def can_watch(self, watch: Watch) -> bool:
        return not watch.selector or self._browser is not None

    def begin(self, watches: list[Watch]) -> None:
        """What the watched files hold now is stale."""
        self._paths = {self._path(watch.file) for watch in watches if watch.file}
        self._ignore_files_before(math.inf)

    def ignore_all_before(self, moment: float) -> None:
        self.ignore_output_before(moment)
        self._ignore_files_before(moment - _FILE_CLOCK_LAG_S)

    def ignore_output_before(self, moment: float) -> None:
        self._output_time = max(self._output_time, moment)

    def _ignore_files_before(self, moment: float) -> None:
        for path in self._paths:
            with suppress(OSError):
                version, start, data = _read_tail(path)
                if version.modified_ns / 1e9 < moment:
                    self._marks[path] = _FileMark(version, start + len(data), data)

    def poller(self, watch: Watch, *, only_new: bool) -> "Poller":
        if watch.selector:
            return Poller(self._page_observer(watch.selector, watch.text), self.interval)
        if program := watch.program:

            def try_command(give_up: Callable[[], bool]) -> Observation:
                result, output = run_program(program, HOOK_TIMEOUT_MS, give_up, watch.text)
                met = result.ending is Ending.PASSED
                return Observation(met, output, None if met else result.message)

            return Poller(try_command, self.interval)
        if file := watch.file:
            path = self._path(file)
            return Poller(lambda _: self._in_file(path, watch.text, only_new), None)
        return Poller(lambda _: self._in_output(str(watch.text), only_new), None)

    def _path(self, file: str) -> str:
        name = os.path.expanduser(os.fsdecode(file.encode()))  # Whatever the locale can spell.
        return os.path.normpath(os.path.join(self._options.workspace, name))

    def _in_output(self, text: str, only_new: bool) -> Observation:
        if not (output := self._app.output):
            return Observation()
        is_there = text in output.text
        occurrences = output.occurrences(text)
        for start, end, at in occurrences:
            if not only_new:
                return Observation(True, text)
            if start >= self._output_position and at >= self._output_time:
                self._output_position = end
                return Observation(True, text)
        return Observation(error=matching.near_miss(text) if is_there and not occurrences else None)

    def _in_file(self, path: str, text: str | None, only_new: bool) -> Observation:
        """Never tells more of the file than the expected text: it may hold credentials."""
        mark = self._marks.get(path, _FileMark()) if only_new else _FileMark()
        wanted = (text or "").encode()
        try:
            version, start, data = _read_tail(path)
        except OSError as error:
            if isinstance(error, FileNotFoundError):
                self._marks.pop(path, None)
            return Observation(error=f"{path}: {error.strerror or error}")
        seen = mark.offset - start
        if version == mark.version and seen >= len(data):
            return Observation(error=f"{path} has not changed")
        continued = mark.version and (version == mark.version or version.size > mark.version.size)
        if not text:
            found = 0
        elif continued and data.endswith(mark.known[-_SEAM_BYTES:], 0, max(seen, 0)):
            found = matching.find(wanted, data, max(0, seen - len(wanted) + 1))
        elif (found := _first_new(wanted, data, mark.known)) < 0:
            # Rewritten with nothing new. Text that has gone from it counts if it comes back.
            self._marks[path] = _FileMark(version, start + len(data), data)
        if found < 0:
            is_near = wanted in data and matching.find(wanted, data) < 0
            return Observation(error=matching.near_miss(str(text)) if is_near else None)
        end = found + len(wanted) if text else len(data)
        self._marks[path] = _FileMark(version, start + end, data[:end])
        return Observation(True, text)

    def _page_observer(self, selector: str, text: str | None) -> Observer:
        browser, fresh = self._browser, True
        assert browser

        def look(give_up: Callable[[], bool]) -> Observation:
            nonlocal fresh
            try:
                shown = browser.text_of(selector, fresh, give_up)
            except PageError as error:
                return Observation(error=str(error))
            finally:
                fresh = False
            if shown is None:
                return Observation(error=f"no element `{selector}` is visible")
            if not text:
                return Observation(bool(shown.strip()), shown)
            met = matching.is_in_page(text, shown)
            return Observation(
                met, shown, matching.near_miss(text) if text in shown and not met else None
            )

        return look


def _first_new(wanted: bytes, data: bytes, known: bytes) -> int:
    """Where a rewritten file has the text in a line that it did not have before, or -1."""
    old = Counter(line for _, line in _lines_with(wanted, known))
    for found, line in _lines_with(wanted, data):
        # What met a step was only read up to the end of its text.
        same = line if old[line] else line[: line.find(wanted) + len(wanted)]
        if not old[same] or not (same is line or known.endswith(same)):
            return found
        old[same] -= 1
    return -1


def _lines_with(wanted: bytes, data: bytes) -> Iterator[tuple[int, bytes]]:
    end = 0
    while (found := matching.find(wanted, data, end)) >= 0:
        end = data.find(b"\n", found + len(wanted))
        end = len(data) if end < 0 else end
        yield found, data[data.rfind(b"\n", 0, found) + 1 : end]


def _read_tail(path: str) -> tuple[_Version, int, bytes]:
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            raise OSError("it is no regular file")
        start = max(0, status.st_size - _FILE_TAIL_BYTES)
        data = os.pread(descriptor, status.st_size - start, start)
    finally:
        os.close(descriptor)
    return _Version(status.st_ino, status.st_size, status.st_mtime_ns), start, data


class Poller:
    """Looks until there is a match.

    With an `interval`, a look may be slow, and a thread takes them so that no deadline, answer or
    death waits for one. Without, each `poll` takes one.
    """

    def __init__(self, look: Observer, interval: float | None):
        self._look, self._interval = look, interval
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._repeat, daemon=True)
        self.latest = Observation()

    def __enter__(self) -> "Poller":
        if self._interval:
            self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        if self._interval:
            self._thread.join()

    def poll(self) -> bool:
        if not (self._interval or self.latest.met):
            self._observe_once()
        return self.latest.met

    def _repeat(self) -> None:
        while not self._closed.is_set() and not self._observe_once():
            self._closed.wait(self._interval)

    def _observe_once(self) -> bool:
        try:
            look = self._look(self._closed.is_set)
        except OSError as error:
            look = Observation(error=str(error))
        if not self._closed.is_set():
            self.latest = look
        return look.met
