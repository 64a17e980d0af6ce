"""Knows a caller by a token or a sign-in: of the one token of a server on files, or of a team's.

No look-up runs on the event loop.
"""

import asyncio
import hmac
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from http import HTTPStatus
from typing import Any, NamedTuple, TypeVar

from starlette.requests import Request
from starlette.types import Message, Receive, Send

from ace_hitl.model.errors import HitlError, NotPermittedError
from ace_hitl.model.floods import WRONG_TOKENS, RateLimiter
from ace_hitl.model.team import hash_of
from ace_hitl.server.http.service import Authenticated, Service, SignIn

_RECHECK_S = 2
T = TypeVar("T")
_SIGN_IN = "ace-sign-in"
"""A header, since a browser would send a cookie to every other port of the host too."""
_RECONNECT_S, _POLL_S = 1, 0.05
_pool = ThreadPoolExecutor(4, "tokens")


class Token:
    def __init__(self, text: str):
        self.text = text

    def matches(self, given: str) -> bool:
        # Digests, so that not even its length shows in the time taken.
        return hmac.compare_digest(self._signed(given.strip()), self._signed(self.text))

    def _signed(self, text: str) -> str:
        return hmac.digest(self.text.encode(), text.encode(errors="replace"), "sha256").hex()


class Identity(NamedTuple):
    """`auth` is what a team's token gives. With a `key`, it is a browser's sign-in."""

    auth: Authenticated | None = None
    key: str | None = None


class OpenRequest:
    """One request's hold on its token. A revocation looks to its route as if the client had left,
    so a wait ends and takes nothing."""

    def __init__(self, receive: Receive, send: Send):
        self._receive, self._send = receive, send
        self._is_sending = self._is_refused = False
        self.ended: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    async def receive(self) -> Message:
        receiving = asyncio.ensure_future(self._receive())
        either: list[asyncio.Future[Any]] = [receiving, self.ended]
        try:
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            return {"type": "http.disconnect"} if self.ended.done() else receiving.result()
        finally:
            receiving.cancel()

    async def send(self, message: Message) -> None:
        if self.ended.done() and message.get("status") == HTTPStatus.SERVICE_UNAVAILABLE:
            self._is_refused = True  # In place of what a wait says when it is cut short.
        if not self._is_refused:
            self._is_sending = "status" in message or message.get("more_body", False)
            await self._send(message)

    async def finish(self) -> None:
        if self._is_refused:
            raise HitlError("This token has been revoked, or signed out.", code="unauthorized")
        # A stream leaves its last message out for a client that has left.
        if self.ended.done() and self._is_sending:
            await self._send({"type": "http.response.body"})


class OpenRequests:
    """By caller. `holds` says whether one would still be let in."""

    def __init__(self, holds: Callable[[Identity], Awaitable[bool]]):
        self._holds, self._changed = holds, asyncio.Event()
        self._open: dict[Identity, set[OpenRequest]] = {}
        self._loop: asyncio.AbstractEventLoop | None = None

    @contextmanager
    def of(self, caller: Identity, receive: Receive, send: Send) -> Iterator[OpenRequest]:
        open_request = OpenRequest(receive, send)
        open_requests = self._open.setdefault(caller, set())
        open_requests.add(open_request)
        try:
            yield open_request
        finally:
            open_requests.discard(open_request)
            if not open_requests:
                del self._open[caller]

    def recheck(self) -> None:
        """From any thread."""
        with suppress(RuntimeError):  # The loop has closed.
            if self._loop:
                self._loop.call_soon_threadsafe(self._changed.set)

    async def end_revoked(self) -> None:
        """For the life of the server. The timer is for a change that nobody announces, and for a
        request that began just as one was."""
        self._loop = asyncio.get_running_loop()
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), _RECHECK_S)
            self._changed.clear()
            with suppress(HitlError):
                for caller in [*self._open]:
                    if not await self._holds(caller):
                        self._end(caller)

    def _end(self, caller: Identity) -> None:
        for open_request in self._open.get(caller, ()):
            if not open_request.ended.done():
                open_request.ended.set_result(None)


def bearer_of(request: Request) -> str | None:
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    return given if scheme.lower() == "bearer" else None  # Any other may be a proxy's own.


class Callers:
    def __init__(self, service: Service):
        self._team = service.team
        self.token = None if service.team else Token(service.own_token())
        self._sign_ins = service.sign_ins(self.token.text if self.token else "")
        self._wrong_tokens = RateLimiter(WRONG_TOKENS)
        self.open_requests = OpenRequests(self._still_holds)
        if self._team:
            self._team.on_accounts_changed.append(self.open_requests.recheck)

    async def identify(self, request: Request) -> Identity:
        if (given := bearer_of(request)) is not None:
            return Identity(await self._holder(request, given))
        key = request.headers.get(_SIGN_IN)
        if key and (found := await self._looked_up(self._sign_ins.find, key)):
            return Identity(found.auth, key)
        raise HitlError(
            "This needs a token, as `Authorization: Bearer TOKEN`. An admin makes one with "
            "`ace-hitl token create`."
            if self._team
            else "This needs the server's token, as `Authorization: Bearer TOKEN`. In a browser, "
            "open the link that `ace-hitl serve` printed.",
            code="unauthorized",
        )

    async def sign_in(self, request: Request, given: str) -> SignIn:
        auth = await self._holder(request, given)
        if auth and not auth.member.may_answer:
            raise NotPermittedError(
                "That is an agent's token. Sign in with an operator's or an admin's.",
                code="wrong_role",
            )
        return await self._looked_up(self._sign_ins.begin, auth)

    async def sign_out(self, identity: Identity) -> None:
        if identity.key:
            await self._looked_up(self._sign_ins.end, SignIn(identity.key, identity.auth))
            self.open_requests.recheck()

    async def _still_holds(self, identity: Identity) -> bool:
        if identity.key:
            return bool(await self._looked_up(self._sign_ins.find, identity.key))
        return not identity.auth or bool(await self._authenticated(identity.auth.token_hash))

    async def _holder(self, request: Request, given: str) -> Authenticated | None:
        """The right one always passes, so that a guesser locks nobody out."""
        if self.token and self.token.matches(given):
            return None
        if self._team and (auth := await self._authenticated(hash_of(given))):
            return auth
        self._wrong_tokens.admit(request.client.host if request.client else "")
        raise HitlError(
            "That token is unknown here, or has been revoked."
            if self._team
            else "That is not this server's token.",
            code="unauthorized",
        )

    async def _authenticated(self, token_hash: str) -> Authenticated | None:
        assert self._team
        auth = self._team.cached(token_hash)
        return auth or await self._looked_up(self._team.look_up, token_hash)

    async def _looked_up(self, step: Callable[..., T], given: object) -> T:
        # In an outage, requests would queue behind each other's attempts to connect.
        if team := self._team:
            for _ in range(round(_RECONNECT_S / _POLL_S)):
                if team.listener.connected.is_set() or team.listener.refusal:
                    break
                await asyncio.sleep(_POLL_S)
            team.require_listening()
        return await asyncio.wrap_future(_pool.submit(step, given))
