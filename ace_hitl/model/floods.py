"""How fast a caller of a server may write. `workspace.verbs` applies these to each verb."""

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

    def __init__(self, what: str, retry_after: int, limit: Limit | None = None):
        super().__init__(f"That is over the limit of {what}. Try again in {retry_after} s.")
        self.retry_after, self.limit = retry_after, limit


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
                raise FloodError(f"{most:,} {what}", math.ceil(left), self._limit)
            times.append(now)
            self._times.pop(key, None)
            self._times[key] = times


class Limiters:
    """A project's."""

    def __init__(self) -> None:
        self.writes, self.client_writes = RateLimiter(WRITES), RateLimiter(CLIENT_WRITES)
        self.session_messages = RateLimiter(SESSION_MESSAGES)


class Quota:
    """What one request may use of them.

    One session's flood holds up no other. Our own clients share their token's limit instead, which
    is far higher, as each step of a hook is a request.
    """

    def __init__(self, limiters: Limiters, user: str, session: str | None, *, is_client: bool):
        self._writes = limiters.client_writes if is_client else limiters.writes
        self._key = user if is_client else f"{user}\n{session or ''}"
        self._messages, self._is_counted = limiters.session_messages, False

    def count_write(self) -> None:
        """Only the first, so that no request is refused halfway."""
        if not self._is_counted:
            self._writes.admit(self._key)
            self._is_counted = True

    def count_message(self, to_session: str) -> None:
        self._messages.admit(to_session)
