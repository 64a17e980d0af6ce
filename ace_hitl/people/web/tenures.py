"""Ends a request that is under way once its token is revoked, or its sign-in is over."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from typing import Any, Generic, TypeVar

from starlette.types import Message, Receive, Send

from ace_hitl.model.errors import HitlError

T = TypeVar("T", bound=Hashable)
_RECHECK_S = 2


class Tenure:
    """One request's hold on its token. A revocation looks to its route as if the client had left,
    so a wait ends and takes nothing."""

    def __init__(self, receive: Receive, send: Send):
        self._receive, self._send = receive, send
        self._is_sending = self._is_refused = False
        self.ended: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    async def receive(self) -> Message:
        hearing = asyncio.ensure_future(self._receive())
        either: list[asyncio.Future[Any]] = [hearing, self.ended]
        try:
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            return {"type": "http.disconnect"} if self.ended.done() else hearing.result()
        finally:
            hearing.cancel()

    async def send(self, message: Message) -> None:
        if self.ended.done() and message.get("status") == HTTPStatus.SERVICE_UNAVAILABLE:
            self._is_refused = True  # In place of what a wait says when it is cut short.
        if not self._is_refused:
            self._is_sending = "status" in message or message.get("more_body", False)
            await self._send(message)

    async def finish(self) -> None:
        if self._is_refused:
            raise HitlError("This token has been revoked, or signed out.", code="unauthorized")
        if (
            self.ended.done() and self._is_sending
        ):  # A stream leaves that out for a client that has left.
            await self._send({"type": "http.response.body"})


class Tenures(Generic[T]):
    """By caller. `holds` says whether one would still be let in."""

    def __init__(self, holds: Callable[[T], Awaitable[bool]]):
        self._holds, self._changed = holds, asyncio.Event()
        self._open: dict[T, set[Tenure]] = {}
        self._loop: asyncio.AbstractEventLoop | None = None

    @contextmanager
    def of(self, caller: T, receive: Receive, send: Send) -> Iterator[Tenure]:
        tenure, tenures = Tenure(receive, send), self._open.setdefault(caller, set())
        tenures.add(tenure)
        try:
            yield tenure
        finally:
            tenures.discard(tenure)
            if not tenures:
                del self._open[caller]

    def recheck(self) -> None:
        """From any thread."""
        with suppress(RuntimeError):  # The loop has closed.
            if self._loop:
                self._loop.call_soon_threadsafe(self._changed.set)

    async def end_revoked(self) -> None:
        """For the life of the server. The timer is for what rings no bell, and for a request that
        began as one rang."""
        self._loop = asyncio.get_running_loop()
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), _RECHECK_S)
            self._changed.clear()
            with suppress(HitlError):
                for caller in [*self._open]:
                    if not await self._holds(caller):
                        self._end(caller)

    def _end(self, caller: T) -> None:
        for tenure in self._open.get(caller, ()):
            if not tenure.ended.done():
                tenure.ended.set_result(None)
