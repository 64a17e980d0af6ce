"""When the watcher may read again. Rests grow with costs, so no store takes a whole core."""

import math
import time
from collections.abc import Callable
from typing import NamedTuple

_BUSY_SHARE, _BURST_S = 0.1, 1.5


class Rest(NamedTuple):
    """In multiples of what a reading cost, within bounds in seconds."""

    times: float
    shortest: float
    longest: float = math.inf


class Chore:
    def __init__(self, work: Callable[[], None], rest: Rest):
        self._work, self.rest = work, rest
        self._ended, self._cost, self._last_cost = -math.inf, 0.0, math.inf

    def run_if_due(self) -> None:
        times, shortest, longest = self.rest
        if time.monotonic() - self._ended >= max(shortest, min(self._cost * times, longest)):
            self.run()

    def put_off(self, seconds: float) -> None:
        self._ended = time.monotonic() + seconds - self.rest.shortest

    def run(self) -> float:
        """Returns its cost, in seconds of CPU."""
        began = time.thread_time()
        self._work()
        cost = time.thread_time() - began
        # One dear reading, such as the first, says little about the next.
        self._cost, self._last_cost = min(cost, self._last_cost), cost
        self._ended = time.monotonic()
        return cost


class Allowance:
    """CPU time for following changes: a few at once, and a small share of a steady stream."""

    def __init__(self, clock: Callable[[], float] = time.monotonic):
        self._clock, self._repaid_at = clock, -math.inf

    def spend(self, cost: float) -> None:
        self._repaid_at = max(self._repaid_at, self._clock()) + cost / _BUSY_SHARE

    @property
    def is_left(self) -> bool:
        return self._repaid_at - self._clock() < _BURST_S / _BUSY_SHARE
