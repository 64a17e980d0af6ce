"""Turns Ctrl-C, SIGTERM and SIGHUP into a flag, so that none can cut the clean-up short."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress


class Interrupts:
    def __init__(self) -> None:
        self.first: str | None = None
        # Only Ctrl-C counts: a terminal that closes often sends its signal twice.
        self.repeats = 0
        self._raising = False

    @contextmanager
    def caught(self) -> Iterator[None]:
        numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
        before = {number: signal.getsignal(number) for number in numbers}
        for number, handler in before.items():
            if handler != signal.SIG_IGN:  # As under nohup.
                signal.signal(number, self._note)
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    def until_interrupted(self, prompt: Callable[[], None]) -> None:
        """Runs a prompt on the main thread. Any of the signals reaches it as a Ctrl-C."""
        with suppress(KeyboardInterrupt):
            self._raising = True
            try:
                if not self.first:
                    prompt()
            except KeyboardInterrupt:
                self.first = self.first or signal.SIGINT.name
            finally:
                self._raising = False

    def _note(self, number: int, _: object) -> None:
        if self.first and number == signal.SIGINT:
            self.repeats += 1
        self.first = self.first or signal.Signals(number).name
        if self._raising:
            self._raising = False
            raise KeyboardInterrupt
