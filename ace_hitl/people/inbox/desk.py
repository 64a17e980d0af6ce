"""What the inbox knows, kept up to date: the list, the selected event and the drafts."""

import asyncio
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from typing import Any

from ace_hitl.model.values import Event
from ace_hitl.people.inbox.board import Board
from ace_hitl.people.inbox.clerk import Result
from ace_hitl.people.inbox.drafts import Drafts
from ace_hitl.people.inbox.guard import Guard
from ace_hitl.people.inbox.link import Link
from ace_hitl.people.inbox.watcher import News, Progress

_REREAD_S, _REST_PER_READ = 0.5, 20


class Desk:
    """`event` is the selected event as last read. `trouble` says why it cannot be read now."""

    def __init__(self, watcher: Link, clerk: Link, guard: Guard):
        self._watcher, self._clerk, self.guard = watcher, clerk, guard
        self._turn, self._wake = asyncio.Lock(), asyncio.Event()
        self._selected_id: str | None = None
        self.drafts = Drafts()
        self.board = Board(self.drafts.has_text)
        self.event: Event | None = None
        self.trouble: str | None = None
        self.problems: list[str] = []
        self.loading: str | None = "Looking for questions…"
        self.on_change: Callable[[], None] = lambda: None
        self.on_reworded: Callable[[], None] = lambda: None

    async def follow_list(self) -> None:
        while True:
            news: News | Progress = await self._watcher.receive()
            if isinstance(news, Progress):
                self.loading = news.text
            else:
                self.board.take(news.changed, news.gone)
                self.follow_selection(by_person=self.loading is not None)
                self.problems, self.loading = news.problems, None
            self.on_change()

    async def follow_event(self) -> None:
        while True:
            self._wake.clear()
            began = time.monotonic()
            await self.reread()
            # Reading hashes the pinned files, which may be large.
            rest = max(_REREAD_S, min((time.monotonic() - began) * _REST_PER_READ, 3))
            with suppress(TimeoutError):
                async with asyncio.timeout(rest):
                    await self._wake.wait()

    def follow_selection(self, *, by_person: bool) -> None:
        selected = self.board.selected
        if (event_id := selected.id if selected else None) != self._selected_id:
            self._selected_id, self.event, self.trouble = event_id, None, None
            self.guard.replaced(by_person=by_person)
            self._wake.set()

    async def reread(self) -> None:
        if event_id := self._selected_id:
            result = await self.call("show", event_id)
            if result.error and event_id == self._selected_id and result.error != self.trouble:
                self.trouble = result.error
                self.on_change()

    async def call(self, method: str, event_id: str, **options: Any) -> Result:
        """A method of `Hitl`. Calls take turns, so events come back in the order of their age."""
        async with self._turn:
            await self._clerk.send((method, event_id, options))
            result: Result = await self._clerk.receive()
        return self._noted(method, result)

    async def call_alone(
        self, around: AbstractContextManager[None], method: str, event_id: str
    ) -> Result:
        """Blocks the whole event loop, so that nothing is drawn over another program."""
        async with self._turn:
            with around:
                await self._clerk.send((method, event_id, {}))
                self._clerk.block_until_reply()
            result: Result = await self._clerk.receive()
        return self._noted(method, result)

    def _noted(self, method: str, result: Result) -> Result:
        if isinstance(result.value, Event):
            self._take(result.value)
        if method != "show":
            self._wake.set()
        return result

    def _take(self, event: Event) -> None:
        self.board.learn(event)
        self.follow_selection(by_person=False)
        before = self.event
        if event.id == self._selected_id:
            if event == before and not self.trouble:
                return
            reworded = before and before.digest != event.digest
            if reworded or self.trouble:
                self.guard.replaced(by_person=False)
            self.event, self.trouble = event, None
            if reworded:
                self.on_reworded()
        self.on_change()
