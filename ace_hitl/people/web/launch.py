"""Starts the server, and stops it."""

import asyncio
import errno
import gc
import resource
import signal
import socket
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import NamedTuple, Protocol
from urllib.parse import urlencode

import uvicorn
from fastapi import FastAPI
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from ace_hitl.model import plain_http
from ace_hitl.model.errors import HitlError
from ace_hitl.people.web import sign_in
from ace_hitl.people.web.addresses import Addresses
from ace_hitl.people.web.app import build
from ace_hitl.people.web.callers import Callers
from ace_hitl.people.web.changes import Listings
from ace_hitl.people.web.guard import Guard
from ace_hitl.people.web.probes import Meters
from ace_hitl.server.http.service import Service

_MOST_FILES = 65_536
_FILES_PER_POLL, _SPARE_FILES = 3, 256
_BACKLOG = 4096
_GRACE_S = 3


class Listening(NamedTuple):
    url: str
    sign_in: str
    public_sign_in: str | None


class Tools(Protocol):
    """The MCP server, which is another face's."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None: ...

    def close(self) -> None: ...


class _Server(uvicorn.Server):
    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        """Ours end the long polls and streams first, and exit 0."""
        return nullcontext()


def run(
    service: Service, tools: Tools, host: str, port: int, announce: Callable[[Listening], None]
) -> None:
    public_url = service.own.public_url
    if public_url and plain_http.is_exposed(public_url) and not service.allows_http:
        raise plain_http.refusal(f"public_url, {public_url},", "Give your proxy or tunnel TLS.")
    with _listen(host, port, service.allows_http) as listener:
        address, port = listener.getsockname()[:2]
        addresses, callers = Addresses(host, port, public_url), Callers(service)
        if not plain_http.is_loopback(address):
            service.warn(
                f"{host} can be reached from other machines, and plain HTTP shows the token to "
                "the network. Prefer loopback, behind a proxy or tunnel with TLS."
            )
        app = build()
        app.router.routes.append(Route("/mcp", tools, name="mcp"))
        app.state.tools = tools
        app.state.service, app.state.listings = service, Listings(service)
        app.state.callers, app.state.meters, app.state.probe = callers, Meters(), None
        app.state.polls, app.state.finishing, app.state.is_stopping = {}, set(), False
        files = _raise_file_limit()
        app.state.most_polls = max(1, (files - min(_SPARE_FILES, files // 2)) // _FILES_PER_POLL)
        config = uvicorn.Config(
            Guard(app, addresses, callers, service),
            lifespan="off",
            ws="none",
            http="h11",  # httptools, which is taken if it is installed, has no limit on headers.
            # An address may hold the token or a signature, so nothing is logged.
            log_config=None,
            log_level="critical",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            backlog=_BACKLOG,
            timeout_graceful_shutdown=_GRACE_S,
        )
        link = sign_in.PATH + (
            f"?{urlencode({'token': callers.token.text})}" if callers.token else ""
        )
        public = public_url and public_url.rstrip("/") + link
        listening = Listening(addresses.url, addresses.url + link, public)
        gc.freeze()
        asyncio.run(_serve(app, _Server(config), listener, lambda: announce(listening)))


async def _serve(
    app: FastAPI, server: _Server, listener: socket.socket, announce: Callable[[], None]
) -> None:
    state, loop = app.state, asyncio.get_running_loop()
    state.revoking = asyncio.create_task(state.callers.open_requests.end_revoked())
    on_files = None if state.service.team else state.listings.follow(None)

    def stop() -> None:
        server.force_exit, server.should_exit = server.should_exit, True
        state.is_stopping = True
        state.listings.close()
        state.tools.close()
        for poll in state.polls:
            poll.abandon()

    def on_steps(ids: list[str]) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            if on_files:
                loop.call_soon_threadsafe(on_files.touch, ids)

    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, stop)
    state.service.watch(on_steps)
    announce()
    await server.serve([listener])


def _listen(host: str, port: int, allows_http: bool) -> socket.socket:
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, kind, protocol, _, address = min(found, key=lambda each: each[0])
        # Any client would have sent its token by the time that we could refuse it.
        if not (allows_http or plain_http.is_loopback(str(address[0]))):
            way_out = "Stay on loopback, behind a proxy or tunnel with TLS."
            raise plain_http.refusal(f"Serving on {host}", way_out)
        made = socket.create_server(address, family=family, backlog=_BACKLOG)
        # With its protocol named, or asyncio leaves Nagle's delay on.
        return socket.socket(family, kind, protocol, made.detach())
    except (OSError, UnicodeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise HitlError(
                f"Port {port} is in use, perhaps by another ace-hitl serve. Name another with "
                "--port, or take a free one with --port 0.",
                code="port_in_use",
            ) from None
        cause = getattr(error, "strerror", error)
        raise HitlError(
            f"Cannot listen on {host}:{port}: {cause}. Check --host and --port."
        ) from None


def _raise_file_limit() -> int:
    """Each open wait holds its socket and a lock or two."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _MOST_FILES if hard == resource.RLIM_INFINITY else min(hard, _MOST_FILES)
    if soft == resource.RLIM_INFINITY or soft >= wanted:
        return wanted
    # macOS has a ceiling of its own, below the hard limit, and a sandbox may allow no change.
    while wanted > soft:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
            return wanted
        wanted //= 2
    return soft
