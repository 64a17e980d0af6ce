"""What every request passes before any route, known or not, and what every response gets."""

import json
import math
import re
import time
import traceback
from contextlib import suppress
from urllib.parse import quote, unquote

from fastapi import FastAPI
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Message, Receive, Scope, Send

from ace_hitl.model import wire
from ace_hitl.model.errors import HitlError, InvalidInputError
from ace_hitl.model.text import MIB
from ace_hitl.people.web import probes, remote, sign_in
from ace_hitl.people.web.addresses import Addresses, is_of_the_page
from ace_hitl.people.web.callers import Callers, Token, bearer_of
from ace_hitl.people.web.replies import JSON, refusal, unexpected
from ace_hitl.server.http.service import Service

SLASH = "\0"
"""Stands for `%2F` in a path, so that a session's id with a slash in it stays one segment."""
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; "
    "connect-src 'self'; manifest-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'"
)
_HEADERS = {
    b"content-security-policy": POLICY.encode(),
    b"x-content-type-options": b"nosniff",
    b"referrer-policy": b"same-origin",
    b"cross-origin-resource-policy": b"same-origin",
    b"cross-origin-opener-policy": b"same-origin",
    b"cache-control": b"no-store",
}
_PROBES = ("/health", "/api/v1/health", probes.READY)
_OPEN = (*_PROBES, sign_in.PATH)
_SIGNED = "/act/"
_READS = ("GET", "HEAD")
_MOST_WARNINGS, _LONGEST_WARNING = 5, 500
MOST_BYTES = 8 * MIB
"""Escapes can make a text of 1 MiB six times as long."""
MOST_BYTES_OF_CLIENTS = 256 * MIB
"""Our own clients send attachments."""
MOST_BYTES_UNSIGNED = 16 * 1024
_DEEPEST = 20
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class Guard:
    def __init__(self, app: FastAPI, addresses: Addresses, callers: Callers, service: Service):
        self._app, self._addresses, self._callers = app, addresses, callers
        self._service = service
        self._scraper = (text := service.metrics_token()) and Token(text)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, started, began = Request(scope, receive), False, time.monotonic()
        warnings = request.state.warnings = list[str]()
        request.state.auth, request.state.project, request.state.route = None, "", "none"

        async def send_with_headers(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started, message["headers"] = True, _completed(message["headers"], warnings)
                route = scope["route"].name if "route" in scope else request.state.route
                status, seconds = message["status"], time.monotonic() - began
                self._app.state.meters.note(request.state.project, route, status, seconds)
            await send(message)

        try:
            with suppress(ClientDisconnect):
                await self._serve(request, send_with_headers)
        except Exception as error:
            if not isinstance(error, HitlError):
                # Not its text, which could quote the request.
                where = "".join(traceback.format_tb(error.__traceback__, limit=-8)).rstrip()
                self._service.warn(
                    f"A request failed on an unexpected {type(error).__name__}:\n{where}"
                )
                error = unexpected(error)
            if not started:
                await refusal(error)(scope, receive, send_with_headers)

    async def _serve(self, request: Request, send: Send) -> None:
        scope, raw_path = request.scope, request.scope["raw_path"].decode("latin-1")
        path = scope["path"] = unquote(re.sub("%2[fF]", SLASH, raw_path))
        # A page that has pointed its own name at us has no token, and a probe tells it nothing.
        if not (self._service.team and (path in _PROBES or _goes_by_token(request))):
            self._require_our_host(request)
        # A signed link uses no sign-in, and a notifier's own page may be what sends it.
        is_signed = path.startswith(_SIGNED)
        if not is_signed:
            self._require_our_origin(request)
        is_open = is_signed or path in _OPEN or (request.method in _READS and is_of_the_page(path))
        state = request.state
        if is_open or (path == probes.METRICS and self._is_scraper(request)):
            state.face = "web"
            return await self._route(request, is_open, request.receive, send)
        identity = state.identity = await self._callers.identify(request)
        state.face, state.auth = "web" if identity.key else "http", identity.auth
        state.project = probes.project_of(state.auth)
        if not any(identity):  # The token of a server on files holds as long as it runs.
            return await self._route(request, is_open, request.receive, send)
        with self._callers.open_requests.of(identity, request.receive, send) as open_request:
            await self._route(request, is_open, open_request.receive, open_request.send)
            return await open_request.finish()

    async def _route(self, request: Request, is_open: bool, listen: Receive, send: Send) -> None:
        scope, path = request.scope, request.scope["path"]
        if path.startswith(wire.PATH) and (request.method, request.state.face) == ("POST", "http"):
            body = await _read_body(request, MOST_BYTES_OF_CLIENTS)
            return await remote.serve({**scope, "app": self._app}, body, listen, send)
        body = await _read_body(request, MOST_BYTES_UNSIGNED if is_open else MOST_BYTES)
        if path == sign_in.PATH:
            return await (await self._sign_in(request, body))(scope, listen, send)
        if body and not is_open:
            check_json(body)
            if request.state.face == "http":  # `curl -d` calls it a form.
                others = (pair for pair in scope["headers"] if pair[0] != b"content-type")
                scope["headers"] = [*others, (b"content-type", JSON.encode())]
        if b"%00" in scope["raw_path"] or b"%00" in scope["query_string"]:
            raise InvalidInputError("The address holds a NUL.")
        request.state.body = body
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def receive() -> Message:
            return unread.pop() if unread else await listen()

        return await self._app(scope, receive, send)

    def _require_our_host(self, request: Request) -> None:
        if not self._addresses.has_host(request.headers.get("host", ""), _reached_at(request)):
            raise HitlError(
                "This server does not go by that name. Behind a proxy or a tunnel, set public_url "
                "to its address and start the server again.",
                code="foreign_host",
            )

    def _require_our_origin(self, request: Request) -> None:
        """Another local port is the same site, but not ours. Only a link may lead from one."""
        headers = request.headers
        origin = headers.get("origin")
        is_link = request.method in _READS and headers.get("sec-fetch-dest") == "document"
        is_foreign = headers.get("sec-fetch-site") in ("same-site", "cross-site") and not is_link
        is_ours = origin is None or self._addresses.has_origin(origin, _reached_at(request))
        if is_foreign or not is_ours:
            raise HitlError(
                "A page from another origin may not call this server. If that origin is your "
                "proxy or tunnel, set public_url to it and start the server again.",
                code="foreign_origin",
            )

    def _is_scraper(self, request: Request) -> bool:
        return bool(self._scraper and self._scraper.matches(bearer_of(request) or ""))

    async def _sign_in(self, request: Request, body: bytes) -> Response:
        token, target = sign_in.form_of(request, body)
        if not token:
            return sign_in.form(self._service, target)
        try:
            return sign_in.welcome(target, await self._callers.sign_in(request, token))
        except HitlError as error:
            return (
                sign_in.form(self._service, target, error)
                if _is_browser(request)
                else refusal(error)
            )


def _goes_by_token(request: Request) -> bool:
    return bearer_of(request) is not None and request.scope["path"] != sign_in.PATH


def _reached_at(request: Request) -> str:
    return str(request.scope["server"][0]).removeprefix("::ffff:")


def _is_browser(request: Request) -> bool:
    return "text/html" in request.headers.get("accept", "")


def _completed(given: list[tuple[bytes, bytes]], warnings: list[str]) -> list[tuple[bytes, bytes]]:
    named = {name for name, _ in given}
    headers = [*given, *(pair for pair in _HEADERS.items() if pair[0] not in named)]
    for warning in [*dict.fromkeys(warnings)][:_MOST_WARNINGS]:
        spelled = quote(warning.strip(), safe=" !\"#$&'()*+,/:;<=>?@[]`{|}", errors="replace")
        headers.append((b"ace-warning", spelled[:_LONGEST_WARNING].strip().encode()))
    return headers


async def _read_body(request: Request, limit: int) -> bytes:
    promised, body = int(request.headers.get("content-length", 0)), bytearray()
    if promised <= limit:
        async for chunk in request.stream():
            body += chunk
            if len(body) > limit:
                break
    if max(promised, len(body)) > limit:
        raise InvalidInputError(f"The body is over the limit of {limit:,} bytes.", code="too_large")
    return bytes(body)


def check_json(body: bytes) -> None:
    """No message quotes the body, which may hold a secret."""
    try:
        _check(json.loads(body.decode("utf-8-sig"), object_pairs_hook=_distinct), _DEEPEST)
    except json.JSONDecodeError as error:
        raise _refused(f"is not JSON: {error.msg}, at character {error.pos + 1}") from None
    except UnicodeDecodeError:
        raise _refused("is not UTF-8") from None
    except RecursionError:
        raise _refused(f"is nested more than {_DEEPEST} deep") from None
    except (ValueError, OverflowError):
        raise _refused("holds a number that is out of range") from None


def _distinct(pairs: list[tuple[str, object]]) -> dict[str, object]:
    if len(mapping := dict(pairs)) < len(pairs):
        raise _refused("has a key twice in one object")
    return mapping


def _check(value: object, depth: int) -> None:
    if isinstance(value, str) and _UNSTORABLE.search(value):
        raise _refused("holds a NUL, or half of a surrogate pair")
    if isinstance(value, int | float) and not math.isfinite(value):
        raise OverflowError
    if isinstance(value, list | dict):
        if not depth:
            raise RecursionError
        for item in (*value, *value.values()) if isinstance(value, dict) else value:
            _check(item, depth - 1)


def _refused(fault: str) -> InvalidInputError:
    return InvalidInputError(f"The body {fault}.")
