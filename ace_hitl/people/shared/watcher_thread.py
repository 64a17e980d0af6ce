"""The watcher on a thread of a team server, whose pool it shares. It acts as a `ChildProcess`."""

import asyncio
import queue
import threading
from contextlib import suppress
from typing import Any

from ace_hitl.model.errors import HitlError
from ace_hitl.people.shared.watcher import Opener, Watcher


class WatcherThread:
    def __init__(self, open_hitl: Opener, face: str):
        self._connection = _Queues()
        threading.Thread(target=self._watch, args=(open_hitl, face), daemon=True).start()

    def _watch(self, open_hitl: Opener, face: str) -> None:
        with suppress(ConnectionError):
            try:
                Watcher(self._connection, open_hitl, "all", face).run()
            finally:
                self._connection.send(None)

    async def send(self, value: object) -> None:
        self._connection.inward.put(value)

    async def receive(self) -> Any:
        if (news := await self._connection.outward.get()) is None:
            raise HitlError("The listing has ended.")
        return news

    def close(self) -> None:
        self._connection.closed.set()


class _Queues:
    def __init__(self) -> None:
        self._loop, self.closed = asyncio.get_running_loop(), threading.Event()
        self.inward, self.outward = queue.SimpleQueue[object](), asyncio.Queue[object]()

    def send(self, value: object) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(self.outward.put_nowait, value)

    def receive(self) -> Any:
        return self.inward.get()

    def poll(self, within_s: float) -> bool:
        if self.closed.wait(within_s):
            raise ConnectionError
        return not self.inward.empty()
