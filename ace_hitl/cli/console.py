"""All input and output. Users' text passes through `visible` on its way to a terminal."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, TYPE_CHECKING

from ace_hitl.model.errors import InvalidInputError, StorageError
from ace_hitl.model.plain import to_json
from ace_hitl.model.text import MAX_TEXT_BYTES, too_large, visible

if TYPE_CHECKING:
    from ace_hitl.api.hitl import Hitl

_LONG_WORK = 1000


class Styled(str):
    """Text whose parts were made visible before our own escape codes went in."""

    __slots__ = ()


class Console:
    def __init__(self, *, json: bool):
        self.json = json
        self.session: str | None = None
        self.terminal = sys.stdout is not None and sys.stdout.isatty()
        self._styled = self.terminal and not os.environ.get("NO_COLOR")
        self._warned: set[str] = set()
        self._percent = -1
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors="surrogateescape")

    def hitl(self, *, face: str = "cli", session: str | None = None) -> "Hitl":
        from ace_hitl.api.hitl import Hitl

        watched = sys.stderr is not None and sys.stderr.isatty() and not self.json
        progress = self._show_progress if watched else None
        return Hitl(
            face=face, session=session or self.session, on_warning=self.warn, on_progress=progress
        )

    def _show_progress(self, what: str, done: int, total: int) -> None:
        """One line that is rewritten, and wiped at the end. Work too short to notice shows none."""
        if total >= _LONG_WORK and (percent := 100 * done // total) != self._percent:
            self._percent = percent
            line = "" if done == total else f"{what}: {done:,} of {total:,}"
            print(f"\r\x1b[K{line}", end="", file=sys.stderr, flush=True)

    def say(self, text: str) -> None:
        self.say_as_is(text if isinstance(text, Styled) else visible(text))

    def say_as_is(self, *parts: str, end: str = "\n") -> None:
        if sys.stdout is None:  # A message must not count as written out.
            raise StorageError("The output is closed. The command itself may have taken effect.")
        try:
            print(*parts, sep="", end=end, flush=True)
        except BrokenPipeError:
            raise  # Click ends quietly on this one.
        except OSError as error:
            # Or Python would fail again, flushing at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise StorageError(
                f"The output could not be written: {error.strerror}. "
                "The command itself may have taken effect."
            ) from None

    def result(self, value: object, text: str) -> None:
        """Text, unless JSON was asked for."""
        self.say(Styled(to_json(value)) if self.json else text)

    def relay_result(self, value: object, text: str) -> None:
        """JSON, unless a person is looking."""
        self.say(Styled(to_json(value)) if self.json or not self.terminal else text)

    def aside(self, kind: str, fields: dict[str, object], text: str) -> None:
        """On stderr. Under --json, each line there is an object with one key."""
        print(to_json({kind: fields}) if self.json else visible(text), file=sys.stderr, flush=True)

    def inform(self, kind: str, fields: dict[str, object], text: str) -> None:
        """Ahead of the result: on stdout, but under --json on stderr."""
        if self.json:
            self.aside(kind, fields, text)
        else:
            self.say(text)

    def warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            self.aside("warning", {"message": message}, f"warning: {message}")

    def note_scope(self, hitl: "Hitl", scope: str | None) -> None:
        """After an empty result, which could pass for that of the whole project."""
        if scope is None and hitl.default_scope == "current":
            text = "That covers only this worktree. For all of them, add --scope all"
            self.aside("note", {"message": text}, text)

    def error(self, code: str, message: str, event_id: str | None = None) -> None:
        about = {"id": event_id} if event_id else {}
        self.aside("error", {"code": code, "message": message, **about}, message)

    def dim(self, text: str) -> str:
        return f"\x1b[2m{visible(text)}\x1b[0m" if self._styled and text else visible(text)

    def text_or_stdin(self, text: str) -> str:
        return self.read_stdin("message", MAX_TEXT_BYTES) if text == "-" else text

    def read_file(
        self, path: str, what: str, option: str, limit: int, *, exact: bool = False
    ) -> str:
        """`-` is stdin."""
        if path == "-":
            return self.read_stdin(what, limit, exact=exact)
        with opened(path, option) as file:
            return read_text(file, f"{what} in {path}", limit, exact=exact)

    def read_stdin(self, what: str, limit: int, *, exact: bool = False) -> str:
        return read_text(self.stdin(f"Type the {what}"), what, limit, exact=exact)

    def stdin(self, request: str) -> IO[bytes]:
        """On a terminal, it first says what is wanted."""
        if sys.stdin is None:
            return io.BytesIO()
        if sys.stdin.isatty():
            prompt = f"{request}, then Enter and Ctrl-D:"
            self.aside("prompt", {"message": prompt}, prompt)
        return sys.stdin.buffer


@contextmanager
def opened(path: str, option: str) -> Iterator[IO[bytes]]:
    try:
        with open(path, "rb") as file:
            yield file
    except OSError as error:
        raise InvalidInputError(f"Cannot read {option} {path}: {error.strerror}") from None


def read_text(source: IO[bytes], what: str, limit: int, *, exact: bool = False) -> str:
    """An `exact` text keeps its BOM."""
    # The limit is on the text with LF line ends, which CRLF can double.
    data = source.read(2 * limit + 8)
    if len(data) == 2 * limit + 8:
        raise too_large(what, limit)
    try:
        return data.decode("utf-8" if exact else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InvalidInputError(f"The {what} is not UTF-8 (line {line}). Convert it.") from None
