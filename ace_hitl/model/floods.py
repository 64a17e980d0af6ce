"""How fast a caller of a server may write. Answers and cancels are never limited."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from ace_hitl.model.errors import ConflictError


class Limit(NamedTuple):
    most: int
    seconds: float
    what: str


SESSION_MESSAGES = Limit(10, 1, "messages a second to one session")
WRITES = Limit(2000, 60, "new events, messages and reports a minute")
CLIENT_WRITES = Limit(60_000, 60, "new events, messages and reports a minute from one token")
WRONG_TOKENS = Limit(20, 60, "wrong tokens a minute from one address")
FORGED_LINKS = Limit(20, 60, "forged links a minute from one address")


class FloodError(ConflictError):
    code = "flood"

    def __init__(self, what: str, retry_after: int):
        super().__init__(f"That is over the limit of {what}. Try again in {retry_after} s.")
        self.retry_after = retry_after


class RateLimiter:
    """Counts what was admitted, for each key. A refusal does not count, so a flood ends."""

    def __init__(self, limit: Limit, clock: Callable[[], float] = time.monotonic):
        self._limit, self._clock, self._lock = limit, clock, threading.Lock()
        self._times: dict[str, deque[float]] = {}

    def admit(self, key: str = "") -> None:
        most, seconds, what = self._limit
        with self._lock:
            now = self._clock()
            # The keys are in the order of their last use.
            while (idle := next(iter(self._times), None)) is not None:
                if self._times[idle][-1] > now - seconds:
                    break
                del self._times[idle]
            times = self._times.get(key) or deque(maxlen=most)
            if len(times) == most and (left := times[0] + seconds - now) > 0:
                raise FloodError(f"{most:,} {what}", math.ceil(left))
            times.append(now)
            self._times.pop(key, None)
            self._times[key] = times


class Limiters:
    """A project's."""

    def __init__(self) -> None:
        self.writes, self.session_messages = RateLimiter(WRITES), RateLimiter(SESSION_MESSAGES)


class Quota(NamedTuple):
    """One request's share of them. One session's flood holds up no other."""

    limiters: Limiters
    key: str

    def count_write(self) -> None:
        self.limiters.writes.admit(self.key)

    def count_message(self, session: str) -> None:
        self.limiters.session_messages.admit(session)
