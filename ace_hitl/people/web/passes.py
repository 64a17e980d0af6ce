"""Who calls a team server, for as long as the token holds. No look-up runs on the event loop."""

import asyncio
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from http import HTTPStatus
from typing import Any

from starlette.types import Message, Receive, Send

from ace_hitl.api.served import Pass, Team
from ace_hitl.model.errors import HitlError, StorageError
from ace_hitl.model.ids import hex_of
from ace_hitl.people.web.tokens import Token

_RECHECK_S, _RECONNECT_S, _GLANCE_S = 2, 1, 0.05
_pool = ThreadPoolExecutor(4, "tokens")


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
            raise HitlError("This token has been revoked.", code="unauthorized")
        if (
            self.ended.done() and self._is_sending
        ):  # A stream leaves that out for a client that has left.
            await self._send({"type": "http.response.body"})


class Passes:
    def __init__(self, team: Team):
        self._team, self._secret = team, team.database.key().derived("cookies").hex()
        self._tenures: dict[str, set[Tenure]] = {}
        self.cookie_name = f"ace_hitl_{hex_of(self._secret)[:8]}"

    async def find(self, token_hash: str) -> Pass | None:
        if held := self._team.remembered(token_hash):
            return held
        # In an outage, requests would queue behind each other's attempts to connect.
        for _ in range(round(_RECONNECT_S / _GLANCE_S)):
            if self._team.listener.connected.is_set():
                return await asyncio.wrap_future(_pool.submit(self._team.look_up, token_hash))
            await asyncio.sleep(_GLANCE_S)
        raise StorageError("The server's database is unavailable.", code="unavailable")

    def cookie(self, held: Pass) -> str:
        return f"{held.token_hash}.{self._signer(held.token_hash).cookie()}"

    async def of_cookie(self, cookie: str) -> Pass | None:
        token_hash, _, signed = cookie.partition(".")
        return await self.find(token_hash) if self._signer(token_hash).issued(signed) else None

    def _signer(self, token_hash: str) -> Token:
        return Token(f"{self._secret}{token_hash!a}")

    @contextmanager
    def tenure(self, held: Pass, receive: Receive, send: Send) -> Iterator[Tenure]:
        tenure, tenures = Tenure(receive, send), self._tenures.setdefault(held.token_hash, set())
        tenures.add(tenure)
        try:
            yield tenure
        finally:
            tenures.discard(tenure)
            if not tenures:
                del self._tenures[held.token_hash]

    async def end_revoked(self) -> None:
        """For the life of the server. The timer is for a request that began as the bell rang."""
        loop, changed = asyncio.get_running_loop(), asyncio.Event()

        def wake() -> None:
            with suppress(RuntimeError):  # The loop has closed.
                loop.call_soon_threadsafe(changed.set)

        self._team.on_roster.append(wake)
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), _RECHECK_S)
            changed.clear()
            with suppress(HitlError):
                for token_hash in [*self._tenures]:
                    if not await self.find(token_hash):
                        self._end(token_hash)

    def _end(self, token_hash: str) -> None:
        for tenure in self._tenures.get(token_hash, ()):
            if not tenure.ended.done():
                tenure.ended.set_result(None)
