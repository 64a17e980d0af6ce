"""Follows a repository through the watcher's process, which also handles its stalls and alerts."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from ace_hitl.model.errors import HitlError
from ace_hitl.model.sessions import Session
from ace_hitl.model.slack import FACE
from ace_hitl.model.values import Summary
from ace_hitl.people.shared.child_process import ChildProcess
from ace_hitl.people.shared.watcher import Listed, News, Problems, Sessions
from ace_hitl.people.shared.watcher_thread import WatcherThread

_RESTART_S = 2


class Listing(NamedTuple):
    rows: dict[str, Summary]
    sessions: list[Session]


class Feed:
    """Each of `listeners` is given the listing, never to be changed, after any news."""

    def __init__(
        self,
        place: str,
        warn: Callable[[str], None],
        watcher: Callable[[], WatcherThread] | None = None,
    ):
        """With no `watcher`, `place` is a repository's folder."""
        self._place, self._warn = place, warn
        self._watcher: Callable[[], ChildProcess | WatcherThread] = watcher or partial(
            ChildProcess, "watcher", directory=place, scope="all", face=FACE
        )
        self.listeners: list[Callable[[Listing], None]] = []
        self._loop = asyncio.new_event_loop()
        self._task = self._loop.create_task(self._follow())
        self.thread = threading.Thread(target=self._run, daemon=True)

    def stop(self) -> None:
        self._loop.call_soon_threadsafe(self._task.cancel)

    def _run(self) -> None:
        with suppress(asyncio.CancelledError):
            self._loop.run_until_complete(self._task)
        self._loop.close()  # A team's server makes one for each time that it leads.

    async def _follow(self) -> None:
        while True:
            try:
                watcher = self._watcher()
                try:
                    await self._take_from(watcher)
                finally:
                    watcher.close()
            except (HitlError, OSError):
                self._warn(f"The process that lists {self._place} ended. It is started again.")
            await asyncio.sleep(_RESTART_S)

    async def _take_from(self, watcher: ChildProcess | WatcherThread) -> None:
        listing, is_whole = Listing({}, []), False
        while True:
            match await watcher.receive():
                case News(changed, gone):
                    rows = listing.rows | {row.id: row for row in changed}
                    for event_id in gone:
                        rows.pop(event_id, None)
                    listing = listing._replace(rows=rows)
                case Sessions(sessions):
                    listing = listing._replace(sessions=sessions)
                case Problems(texts):
                    for text in texts:
                        self._warn(text)
                case Listed():
                    is_whole = True
            for listener in self.listeners if is_whole else ():
                listener(listing)
