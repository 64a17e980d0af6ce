"""Lines from stdin, with an eye on something else while the person thinks.

`input` and `getpass` cannot be called off when a question is answered elsewhere.
"""

import os
import select
import sys
import termios
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NoReturn, TextIO

from ace_hitl.model.diffs import as_text
from ace_hitl.model.errors import InvalidInputError
from ace_hitl.model.explanations import for_terminal
from ace_hitl.model.text import MAX_TEXT_BYTES, too_large, visible
from ace_hitl.model.values import Event

_STDIN = 0
_LOOK_EVERY_S = 0.25
_PASTE_GAP_S = 0.02
_NOTICING_S, _UNFINISHED_LINE_S = 3, 30
_INPUT_MODES, _LOCAL_MODES, _SPECIAL_KEYS = 0, 3, 6
_CTRL_S, _F2 = b"\x13", (b"\x1bOQ", b"\x1b[12~", b"\x1b[[B")


class Keyboard:
    """`was_sent` says that the last line ended in Ctrl-S, and not in Enter."""

    def __init__(self, out: TextIO):
        self._out = out
        self.is_terminal = os.isatty(_STDIN)
        self._unread = bytearray()
        self.was_sent = False

    def say(self, text: str, end: str = "\n") -> None:
        print(visible(text), end=end, file=self._out, flush=True)

    def show_diff(self, diff: str) -> None:
        print(as_text(diff, coloured=self._is_coloured), file=self._out, flush=True)

    def show_question(self, lines: Sequence[str], event: Event) -> None:
        print(for_terminal(lines, event, coloured=self._is_coloured), file=self._out, flush=True)

    @property
    def _is_coloured(self) -> bool:
        return self._out.isatty() and not os.environ.get("NO_COLOR")

    def forget_typed_ahead(self) -> None:
        """What was typed for one question must not answer the next."""
        if self.is_terminal:
            termios.tcflush(_STDIN, termios.TCIFLUSH)
            self._unread.clear()

    def swallow_line(self) -> None:
        """Let someone who has not noticed a withdrawal finish, so that the rest goes nowhere."""
        timeout = _UNFINISHED_LINE_S if self._unread else _NOTICING_S
        if self.is_terminal:
            self.say("It has been settled elsewhere. What you type is dropped; Enter goes on.")
        while self.is_terminal and _is_readable(timeout):
            timeout = _UNFINISHED_LINE_S
            if b"\n" in (os.read(_STDIN, 65536) or b"\n"):
                return

    def pause(self, prompt: str) -> None:
        with self.hidden():
            self.line(prompt, lambda: None)

    def is_pasting(self) -> bool:
        return self.is_terminal and (bool(self._unread) or _is_readable(_PASTE_GAP_S))

    def line(self, prompt: str, meanwhile: Callable[[], None]) -> str:
        """Raises EOFError at the end of input, and whatever `meanwhile` raises."""
        if sys.stdin is None:
            raise EOFError
        self.say(prompt, end="")
        try:
            while not (end := self._line_end()) and self._read(meanwhile):
                continue
        except BaseException:
            self.say("")
            raise
        line, ended, self._unread = self._unread.partition(end or b"\n")
        self.was_sent = bool(ended) and end != b"\n"
        if not (self.is_terminal and ended == b"\n") or self._is_hidden():
            self.say("")
        if not (line or ended):
            raise EOFError
        try:
            return line.decode("utf-8-sig").removesuffix("\r")
        except UnicodeDecodeError:
            raise InvalidInputError("That line is not UTF-8. Type it again.") from None

    def _line_end(self) -> bytes | None:
        ends = (b"\n", _CTRL_S, *_F2 * self._is_hidden()) if self.is_terminal else (b"\n",)
        return min(
            (end for end in ends if end in self._unread), key=self._unread.find, default=None
        )

    def _read(self, meanwhile: Callable[[], None]) -> bool:
        while not _is_readable(_LOOK_EVERY_S):
            meanwhile()
        data = os.read(_STDIN, 65536)
        if len(self._unread) > MAX_TEXT_BYTES:
            self.refuse_as_too_large()
        if self._is_hidden():
            return self._edit(data)
        self._unread += data
        if self.is_terminal and len(data) >= _longest_line():
            self._unread.clear()
            raise InvalidInputError("The terminal cut that line short. Break it up, or use :edit.")
        return bool(data)

    def refuse_as_too_large(self) -> NoReturn:
        """The rest of a paste must not be taken for the next answer."""
        self._unread.clear()
        while self.is_pasting() and os.read(_STDIN, 65536):
            continue
        raise too_large("answer", MAX_TEXT_BYTES)

    def _edit(self, keys: bytes) -> bool:
        """The terminal's own line editing would cut a long token short, unseen."""
        special, unread = termios.tcgetattr(_STDIN)[_SPECIAL_KEYS], self._unread
        for key in (keys[at : at + 1] for at in range(len(keys))):
            if key in (special[termios.VERASE], b"\b", b"\x7f"):
                start = unread.rfind(b"\n") + 1
                unread[start:] = unread[start:].decode(errors="ignore")[:-1].encode()
            elif key == special[termios.VKILL]:
                del unread[unread.rfind(b"\n") + 1 :]
            elif key != special[termios.VEOF]:
                unread += key
            elif not unread:
                return False
        return bool(keys)

    def _is_hidden(self) -> bool:
        return self.is_terminal and not termios.tcgetattr(_STDIN)[_LOCAL_MODES] & termios.ICANON

    @contextmanager
    def taking_ctrl_s(self) -> Iterator[None]:
        """It then ends a line, where it would freeze the terminal."""
        if not self.is_terminal:
            yield
            return
        before, taking = termios.tcgetattr(_STDIN), termios.tcgetattr(_STDIN)
        taking[_INPUT_MODES] &= ~termios.IXON
        taking[_SPECIAL_KEYS][termios.VEOL] = _CTRL_S
        termios.tcsetattr(_STDIN, termios.TCSANOW, taking)
        try:
            yield
        finally:
            with suppress(termios.error):  # The terminal may have been closed.
                termios.tcsetattr(_STDIN, termios.TCSANOW, before)

    @contextmanager
    def hidden(self) -> Iterator[None]:
        if not self.is_terminal:
            yield
            return
        before, quiet = termios.tcgetattr(_STDIN), termios.tcgetattr(_STDIN)
        quiet[_INPUT_MODES] &= ~termios.IXON
        quiet[_LOCAL_MODES] &= ~(termios.ECHO | termios.ICANON)
        quiet[_SPECIAL_KEYS][termios.VMIN], quiet[_SPECIAL_KEYS][termios.VTIME] = 1, 0
        termios.tcsetattr(_STDIN, termios.TCSANOW, quiet)
        try:
            yield
        finally:
            # The rest of a pasted secret must reach neither the next prompt nor the shell.
            termios.tcsetattr(_STDIN, termios.TCSAFLUSH, before)
            self._unread.clear()


def _is_readable(timeout: float) -> bool:
    return bool(select.select([_STDIN], [], [], timeout)[0])


def _longest_line() -> int:
    """Linux reports 255, and takes 4096."""
    return 4096 if os.uname().sysname == "Linux" else os.fpathconf(_STDIN, "PC_MAX_CANON")
