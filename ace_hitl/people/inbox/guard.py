"""Whether a key was meant for what is on the screen now.

A terminal does not say what the person saw, nor whether a key is held down. Times do: those of
the key's arrival, of the keys before it, and of the moment when the event was drawn. That stray
text settles nothing rests on no time: see `confirmation`.
"""

import math
import time
from typing import NamedTuple


class KeyTiming(NamedTuple):
    """In seconds."""

    after_move: float = 0.15  # From drawing an event that was moved to, until it takes a key.
    after_change: float = 1.0  # The same, for one that came or changed by itself.
    repeat: float = 0.7  # Longer than the usual delay before a held key repeats.
    typing: float = 0.5  # A pause that ends a run of typing.
    burst: float = 0.08  # Keys closer than this were pasted or typed ahead.
    forgotten: float = 60  # With no key for this long, a picked action is dropped.
    recheck: float = 2  # The least time between two looks at what an effect is bound to.


class Guard:
    def __init__(self, timing: KeyTiming):
        self.timing = timing
        self._key, self.pressed_at = "", -math.inf
        self._gap, self.repeated = math.inf, False
        self.is_typing = self._strayed = False
        self._by_person, self._delay, self._ready_at = False, timing.after_change, math.inf

    def press(self, key: str, at: float) -> None:
        self._gap = at - self.pressed_at
        self.repeated = key == self._key and self._gap < self.timing.repeat
        self._key, self.pressed_at = key, at
        if self._gap >= self.timing.typing:
            self.is_typing = self._strayed = False

    def expect_typing(self) -> None:
        """What follows without a pause is text that has lost its field, not commands."""
        self.is_typing = True

    def is_stray(self, harmless: bool) -> bool:
        """A harmless key, such as one that moves, may follow a refusal sooner than others."""
        self._strayed |= self.is_typing and (not harmless or self.in_burst)
        return self._strayed

    def replaced(self, *, by_person: bool) -> None:
        """Something else is about to be shown. Until it is drawn, no key is for it."""
        self._by_person, self._ready_at = by_person, math.inf
        self._delay = self.timing.after_move if by_person else self.timing.after_change

    def added_to(self) -> None:
        """A message or a change has come. A form may still open, but nothing is sent unread."""
        self._by_person |= time.monotonic() >= self._ready_at
        self._delay, self._ready_at = self.timing.after_change, math.inf

    def drawn(self, at: float) -> None:
        self._ready_at = min(self._ready_at, at + self._delay)

    @property
    def unseen_since(self) -> float:
        """What changed after this moment was not yet taken in when the key was pressed."""
        return self.pressed_at - self.timing.after_change

    @property
    def is_unattended(self) -> bool:
        return time.monotonic() - self.pressed_at > self.timing.forgotten

    @property
    def in_burst(self) -> bool:
        return self._gap < self.timing.burst

    @property
    def awaits_drawing(self) -> bool:
        return self._ready_at == math.inf

    @property
    def too_soon(self) -> bool:
        return self.pressed_at < self._ready_at

    @property
    def surprised(self) -> bool:
        return self.too_soon and not self._by_person
