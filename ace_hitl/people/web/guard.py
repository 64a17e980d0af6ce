"""What every request passes before any route, known or not, and what every response gets."""

import asyncio
import re
import traceback
from contextlib import suppress
from urllib.parse import quote, unquote

from fastapi import FastAPI
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Message, Receive, Scope, Send

from ace_hitl.api.served import Service
from ace_hitl.model import wire
from ace_hitl.model.errors import HitlError, InvalidInputError
from ace_hitl.model.floods import WRONG_TOKENS, Gauge
from ace_hitl.model.team import hash_of
from ace_hitl.people.web import bodies, remote, sign_in
from ace_hitl.people.web.addresses import Addresses
from ace_hitl.people.web.replies import JSON, refusal, unexpected
from ace_hitl.people.web.tokens import Token

SLASH = "\0"
"""Stands for `%2F` in a path, so that a session's id with a slash in it stays one segment."""
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "manifest-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'"
)
_HEADERS = {
    b"content-security-policy": POLICY.encode(),
    b"x-content-type-options": b"nosniff",
    b"referrer-policy": b"same-origin",
    b"cross-origin-resource-policy": b"same-origin",
    b"cross-origin-opener-policy": b"same-origin",
    b"cache-control": b"no-store",
}
_OPEN = ("/health", "/api/v1/health", sign_in.PATH)
_SIGNED = "/act/"
_READS = ("GET", "HEAD")
_MOST_WARNINGS, _LONGEST_WARNING = 5, 500


class Guard:
    def __init__(self, app: FastAPI, addresses: Addresses, token: Token, service: Service):
        self._app, self._addresses, self._token, self._warn = app, addresses, token, service.warn
        self._team = service.team
        self._wrong_tokens = Gauge(WRONG_TOKENS)
        self._cookie = f"ace_hitl_{addresses.port}"  # A browser shares cookies among ports.

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, started = Request(scope, receive), False
        warnings = request.state.warnings = list[str]()

        async def send_with_headers(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started, message["headers"] = True, _completed(message["headers"], warnings)
            await send(message)

        try:
            with suppress(ClientDisconnect):
                await self._serve(request, send_with_headers)
        except Exception as error:
            if not isinstance(error, HitlError):
                # Not its text, which could quote the request.
                where = "".join(traceback.format_tb(error.__traceback__, limit=-8)).rstrip()
                self._warn(f"A request failed on an unexpected {type(error).__name__}:\n{where}")
                error = unexpected(error)
            if not started:
                await _refusal_for(request, error)(scope, receive, send_with_headers)

    async def _serve(self, request: Request, send: Send) -> None:
        scope, raw_path = request.scope, request.scope["raw_path"].decode("latin-1")
        path = scope["path"] = unquote(re.sub("%2[fF]", SLASH, raw_path))
        self._require_our_host(request)
        # A signed link uses no cookie, and a notifier's own page may be what sends it.
        is_signed = path.startswith(_SIGNED)
        if not is_signed:
            self._require_our_origin(request)
        is_open = is_signed or path in _OPEN
        request.state.held = None
        request.state.face = "web" if is_open else await self._face_of(request)
        if path.startswith(wire.PATH) and (request.method, request.state.face) == ("POST", "http"):
            body = await bodies.read(request, bodies.MOST_BYTES_OF_CLIENTS)
            return await remote.serve({**scope, "app": self._app}, body, request.receive, send)
        body = await bodies.read(
            request, bodies.MOST_BYTES_UNSIGNED if is_open else bodies.MOST_BYTES
        )
        if path == sign_in.PATH:
            return await self._sign_in(request, body)(scope, request.receive, send)
        if body and not is_open:
            bodies.check_json(body)
            if request.state.face == "http":  # `curl -d` calls it a form.
                others = (pair for pair in scope["headers"] if pair[0] != b"content-type")
                scope["headers"] = [*others, (b"content-type", JSON.encode())]
        if "%00" in raw_path or b"%00" in scope["query_string"]:
            raise InvalidInputError("The address holds a NUL.")
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def receive() -> Message:
            return unread.pop() if unread else await request.receive()

        return await self._app(scope, receive, send)

    def _require_our_host(self, request: Request) -> None:
        if not self._addresses.has_host(request.headers.get("host", ""), _reached_at(request)):
            raise HitlError(
                "This server does not go by that name. Behind a proxy or a tunnel, set public_url "
                "to its address and start the server again.",
                code="foreign_host",
            )

    def _require_our_origin(self, request: Request) -> None:
        """To a cookie, another local port is the same site. Only a link may lead from one."""
        headers = request.headers
        origin = headers.get("origin")
        is_link = request.method in _READS and headers.get("sec-fetch-dest") == "document"
        is_foreign = headers.get("sec-fetch-site") in ("same-site", "cross-site") and not is_link
        if is_foreign or not (
            origin is None or self._addresses.has_origin(origin, _reached_at(request))
        ):
            raise HitlError(
                "A page from another origin may not call this server. If that origin is your "
                "proxy or tunnel, set public_url to it and start the server again.",
                code="foreign_origin",
            )

    async def _face_of(self, request: Request) -> str:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":  # Any other may be a proxy's own.
            if self._team:
                token_hash = hash_of(given)
                held = self._team.remembered(token_hash)
                held = held or await asyncio.to_thread(self._team.look_up, token_hash)
                request.state.held = held
            if not request.state.held:
                self._require_token(request, given)
            return "http"
        if self._token.issued(request.cookies.get(self._cookie, "")):
            return "web"
        raise HitlError(
            "This needs the server's token, as `Authorization: Bearer TOKEN`. In a browser, open "
            "the link that `ace-hitl serve` printed.",
            code="unauthorized",
        )

    def _require_token(self, request: Request, given: str) -> None:
        """The right one always passes, so that a guesser locks nobody out."""
        if not self._token.matches(given):
            self._wrong_tokens.admit(request.client.host if request.client else "")
            raise HitlError("That is not this server's token.", code="unauthorized")

    def _sign_in(self, request: Request, body: bytes) -> Response:
        token, target = sign_in.form_of(request, body)
        if not token:
            return sign_in.page(target)
        try:
            self._require_token(request, token)
        except HitlError as error:
            return sign_in.page(target, error) if _is_browser(request) else refusal(error)
        proxied = request.headers.get("x-forwarded-proto", "").lower().startswith("https")
        secure = proxied or self._addresses.is_https(request.headers["host"])
        return sign_in.welcome(target, self._cookie, self._token.cookie(), secure)


def _reached_at(request: Request) -> str:
    return str(request.scope["server"][0]).removeprefix("::ffff:")


def _is_browser(request: Request) -> bool:
    return "text/html" in request.headers.get("accept", "")


def _refusal_for(request: Request, error: HitlError) -> Response:
    path = request.scope["path"]
    is_page = path == "/" or path.startswith("/e/") or _is_browser(request)
    if error.code == "unauthorized" and request.method in _READS and is_page:
        return sign_in.page(quote(path).replace("%00", "%2F"))
    return refusal(error)


def _completed(given: list[tuple[bytes, bytes]], warnings: list[str]) -> list[tuple[bytes, bytes]]:
    named = {name for name, _ in given}
    headers = [*given, *(pair for pair in _HEADERS.items() if pair[0] not in named)]
    for warning in [*dict.fromkeys(warnings)][:_MOST_WARNINGS]:
        spelled = quote(warning.strip(), safe=" !\"#$&'()*+,/:;<=>?@[]`{|}", errors="replace")
        headers.append((b"ace-warning", spelled[:_LONGEST_WARNING].strip().encode()))
    return headers
