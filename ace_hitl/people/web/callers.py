"""Knows a caller by a token or a cookie: the one token of a server on files, or a team's."""

from starlette.requests import Request

from ace_hitl.api.served import Pass, Service
from ace_hitl.model.errors import HitlError, NotPermittedError
from ace_hitl.model.floods import WRONG_TOKENS, Gauge
from ace_hitl.model.team import hash_of
from ace_hitl.people.web.passes import Passes
from ace_hitl.people.web.tokens import Token


def bearer_of(request: Request) -> str | None:
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    return given if scheme.lower() == "bearer" else None  # Any other may be a proxy's own.


class Callers:
    def __init__(self, service: Service, port: int):
        self.passes = Passes(service.team) if service.team else None
        self.token = None if service.team else Token(service.own_token())
        self._wrong_tokens = Gauge(WRONG_TOKENS)
        # A browser shares cookies among ports.
        self.cookie_name = self.passes.cookie_name if self.passes else f"ace_hitl_{port}"

    async def identify(self, request: Request) -> tuple[str, Pass | None]:
        """The face, and on a team server what the token gives."""
        if (given := bearer_of(request)) is not None:
            return "http", await self._holder(request, given)
        cookie = request.cookies.get(self.cookie_name, "")
        if self.token and self.token.issued(cookie):
            return "web", None
        if self.passes and (held := await self.passes.of_cookie(cookie)):
            return "web", held
        raise HitlError(
            "This needs a token, as `Authorization: Bearer TOKEN`. An admin makes one with "
            "`ace-hitl token create`."
            if self.passes
            else "This needs the server's token, as `Authorization: Bearer TOKEN`. In a browser, "
            "open the link that `ace-hitl serve` printed.",
            code="unauthorized",
        )

    async def cookie_for(self, request: Request, given: str) -> str:
        held = await self._holder(request, given)
        if self.token:
            return self.token.cookie()
        if not (self.passes and held) or not held.member.may_answer:
            raise NotPermittedError(
                "That is an agent's token. Sign in with an operator's or an admin's.",
                code="wrong_role",
            )
        return self.passes.cookie(held)

    async def _holder(self, request: Request, given: str) -> Pass | None:
        """The right one always passes, so that a guesser locks nobody out."""
        if self.token and self.token.matches(given):
            return None
        if self.passes and (held := await self.passes.find(hash_of(given))):
            return held
        self._wrong_tokens.admit(request.client.host if request.client else "")
        raise HitlError(
            "That token is unknown here, or has been revoked."
            if self.passes
            else "That is not this server's token.",
            code="unauthorized",
        )
