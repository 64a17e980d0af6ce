"""Runs waits on an event loop. Only their steps take a thread, from a small pool of their own.

New waits begin two at a time, so that a rush of them holds up neither a wake nor another request.
"""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Generic, TypeVar

from ace_hitl.workspace.waits import Sleep, Waiting, advance

__all__ = ["AbandonedError", "Poll", "Waiting"]

T = TypeVar("T")
_pool, _beginning = ThreadPoolExecutor(16, "wait"), asyncio.Semaphore(2)
_LONGEST_TURN_S = 1


class AbandonedError(Exception):
    """The wait has ended early, and has collected and taken nothing."""


class Poll(Generic[T]):
    def __init__(self) -> None:
        self.is_abandoned = False
        self._woken = asyncio.Event()

    def abandon(self) -> None:
        self.is_abandoned = True
        self._woken.set()

    async def run(self, waiting: Waiting[T]) -> T:
        loop = asyncio.get_running_loop()

        def wake() -> None:
            with suppress(RuntimeError):  # The loop has closed.
                loop.call_soon_threadsafe(self._woken.set)

        async with _beginning:
            stepping = loop.run_in_executor(_pool, self._step, waiting, None)
            await asyncio.wait([stepping], timeout=_LONGEST_TURN_S)  # It may be stuck on a lock.
        while isinstance(step := await stepping, Sleep):
            self._woken.clear()
            if not self.is_abandoned:
                step.watch.listen(wake)
                timer = loop.call_later(step.seconds, self._woken.set)
                await self._woken.wait()
                timer.cancel()
            stepping = loop.run_in_executor(_pool, self._step, waiting, step._replace(seconds=0))
        return step[0]

    def _step(self, waiting: Waiting[T], sleep: Sleep | None) -> Sleep | list[T]:
        if self.is_abandoned:
            waiting.close()
            raise AbandonedError
        try:
            return advance(waiting, sleep)
        except StopIteration as end:
            return [end.value]
