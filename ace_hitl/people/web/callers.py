"""Knows a caller by a token or a sign-in: of the one token of a server on files, or of a team's.

No look-up runs on the event loop.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, TypeVar

from starlette.requests import Request

from ace_hitl.model.errors import HitlError, NotPermittedError
from ace_hitl.model.floods import WRONG_TOKENS, RateLimiter
from ace_hitl.model.team import hash_of
from ace_hitl.people.web.tenures import Tenures
from ace_hitl.people.web.tokens import Token
from ace_hitl.server.http.service import Authenticated, Service, SignIn

T = TypeVar("T")
_SIGN_IN = "ace-sign-in"
"""A header, since a browser would send a cookie to every other port of the host too."""
_RECONNECT_S, _GLANCE_S = 1, 0.05
_pool = ThreadPoolExecutor(4, "tokens")


def bearer_of(request: Request) -> str | None:
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    return given if scheme.lower() == "bearer" else None  # Any other may be a proxy's own.


class Identity(NamedTuple):
    """`held` is what a team's token gives. With a `key`, it is a browser's sign-in."""

    held: Authenticated | None = None
    key: str | None = None


class Callers:
    def __init__(self, service: Service):
        self._team = service.team
        self.token = None if service.team else Token(service.own_token())
        self._sign_ins = service.sign_ins(self.token.text if self.token else "")
        self._wrong_tokens = RateLimiter(WRONG_TOKENS)
        self.tenures = Tenures(self._still_holds)
        if self._team:
            self._team.on_roster.append(self.tenures.recheck)

    async def identify(self, request: Request) -> Identity:
        if (given := bearer_of(request)) is not None:
            return Identity(await self._holder(request, given))
        key = request.headers.get(_SIGN_IN)
        if key and (found := await self._looked_up(self._sign_ins.find, key)):
            return Identity(found.held, key)
        raise HitlError(
            "This needs a token, as `Authorization: Bearer TOKEN`. An admin makes one with "
            "`ace-hitl token create`."
            if self._team
            else "This needs the server's token, as `Authorization: Bearer TOKEN`. In a browser, "
            "open the link that `ace-hitl serve` printed.",
            code="unauthorized",
        )

    async def sign_in(self, request: Request, given: str) -> SignIn:
        held = await self._holder(request, given)
        if held and not held.member.may_answer:
            raise NotPermittedError(
                "That is an agent's token. Sign in with an operator's or an admin's.",
                code="wrong_role",
            )
        return await self._looked_up(self._sign_ins.begin, held)

    async def sign_out(self, identity: Identity) -> None:
        if identity.key:
            await self._looked_up(self._sign_ins.end, SignIn(identity.key, identity.held))
            self.tenures.recheck()

    async def _still_holds(self, identity: Identity) -> bool:
        if identity.key:
            return bool(await self._looked_up(self._sign_ins.find, identity.key))
        return not identity.held or bool(await self._pass_of(identity.held.token_hash))

    async def _holder(self, request: Request, given: str) -> Authenticated | None:
        """The right one always passes, so that a guesser locks nobody out."""
        if self.token and self.token.matches(given):
            return None
        if self._team and (held := await self._pass_of(hash_of(given))):
            return held
        self._wrong_tokens.admit(request.client.host if request.client else "")
        raise HitlError(
            "That token is unknown here, or has been revoked."
            if self._team
            else "That is not this server's token.",
            code="unauthorized",
        )

    async def _pass_of(self, token_hash: str) -> Authenticated | None:
        assert self._team
        held = self._team.remembered(token_hash)
        return held or await self._looked_up(self._team.look_up, token_hash)

    async def _looked_up(self, step: Callable[..., T], given: object) -> T:
        # In an outage, requests would queue behind each other's attempts to connect.
        if team := self._team:
            for _ in range(round(_RECONNECT_S / _GLANCE_S)):
                if team.listener.connected.is_set() or team.listener.refusal:
                    break
                await asyncio.sleep(_GLANCE_S)
            team.require_listening()
        return await asyncio.wrap_future(_pool.submit(step, given))
