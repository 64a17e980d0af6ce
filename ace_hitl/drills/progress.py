"""Tells the person at the terminal what happens, and passes on what the app prints."""

import threading
from collections.abc import Callable
from typing import Literal, NamedTuple

from ace_hitl.drills.capture import Capture
from ace_hitl.drills.redaction import Secrets

_EVERY_S = 0.1
# For a reader that is no terminal, such as an agent. A line costs its framing too.
_BUDGET_CHARS, _LINE_COST = 24_000, 32
_HOOK_TAIL_CHARS = 2000
_TOO_MUCH = "The app prints too much to show. The report has the end."


class Line(NamedTuple):
    kind: Literal["progress", "output", "waiting"]
    text: str
    event_id: str | None = None


class ProgressPrinter:
    """`write` escapes control characters, and never fails."""

    def __init__(self, write: Callable[[Line], None], secrets: Secrets, *, terminal: bool):
        self._write, self._secrets = write, secrets
        self._budget = float("inf") if terminal else _BUDGET_CHARS
        self._lock = threading.Lock()
        self._output: Capture | None = None
        self._shown = self._seen = 0
        self._closed = threading.Event()
        self.holding_back = False

    def say(self, text: str, awaited_id: str | None = None) -> None:
        with self._lock:
            self._pass_on(even_unfinished=False)
            shown = self._secrets.hide(text)
            self._write(Line("waiting" if awaited_id else "progress", shown, awaited_id))

    def quote(self, output: str) -> None:
        """The end of a failed hook's output."""
        if output.strip() and not self._secrets.some_unknown:
            with self._lock:
                for line in self._secrets.hide_in_tail(output, _HOOK_TAIL_CHARS).splitlines():
                    self._write(Line("output", line))

    def follow(self, output: Capture) -> None:
        self._output = output
        threading.Thread(target=self._follow, daemon=True).start()

    def close(self) -> None:
        with self._lock:
            self._pass_on(even_unfinished=True)
            self._output = None
        self._closed.set()

    def _follow(self) -> None:
        while not self._closed.wait(_EVERY_S):
            with self._lock:
                self._pass_on(even_unfinished=False)

    def _pass_on(self, even_unfinished: bool) -> None:
        if not self._output or self.holding_back or self._secrets.some_unknown or self._budget <= 0:
            return
        start, text = self._output.since(self._shown)
        # A prompt has no line end, so it is shown once the app has fallen silent.
        silent, self._seen = self._seen == start + len(text), start + len(text)
        length = text.rfind("\n") + 1
        if silent or even_unfinished:
            length += self._secrets.settled_length(text[length:])
        if not length:
            return
        lost, self._shown = start > self._shown, start + length
        # After a gap, the start of the text may be the end of a secret.
        text = self._secrets.hide_in_tail(text[:length], length // 2 if lost else length)
        for line in text.removesuffix("\n").split("\n"):
            self._budget -= len(line) + _LINE_COST
            if self._budget <= 0:
                self._write(Line("progress", _TOO_MUCH))
                return
            self._write(Line("output", line))
