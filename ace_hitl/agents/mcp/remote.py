"""The tools over HTTP, as an ASGI app for `ace-hitl serve`, whose guards come first.

A team server keeps no state for a connection, so that any server can take any call. A connection's
id holds the client's name, and is signed for the token that opened it.
"""

import asyncio
import hmac
import json
import logging
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from starlette.requests import Request
from starlette.types import Message, Receive, Scope, Send

from ace_hitl.model.errors import HitlError, InvalidInputError, NotFoundError
from ace_hitl.model.floods import FloodError
from ace_hitl.model.mail import checked_name
from ace_hitl.model.text import among
from ace_hitl.server.http.service import Service

if TYPE_CHECKING:
    from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

_SETS = ("default", "intercom", "operator")
_LONGEST_CALL_S = 50
_LONGEST_NAME = 80
_MOST_CALLS = 500  # Each has a thread.


class RemoteTools:
    """A set is made at its first request, since the SDK takes long to load."""

    def __init__(self, service: Service):
        self._service, self._making = service, asyncio.Lock()
        self._managers: dict[str, StreamableHTTPSessionManager] = {}
        self._manager_tasks: list[asyncio.Task[None]] = []
        self._calls: dict[threading.Event, object] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        if request.state.face != "http":
            raise HitlError("MCP takes the token, and not a sign-in.", code="unauthorized")
        if unknown := request.query_params.keys() - {"tools", "session"}:
            raise InvalidInputError(
                f"Unknown query parameter '{min(unknown)}'. Known: tools, session."
            )
        [tools] = among((request.query_params.get("tools", "default"),), _SETS, "set of tools")
        header = request.headers.get("ace-session", "").encode("latin-1").decode(errors="replace")
        session = header or request.query_params.get("session")
        request.state.session = session and checked_name(session, "session's id")
        manager = await self._manager_of(tools)
        request.state.client = None
        name, headers = self._connect(request) if request.state.auth else (None, [])
        with self._call(request, name) as gone:

            async def receive_noting_disconnect() -> Message:
                message = await receive()
                if message["type"] == "http.disconnect" and gone in self._calls:
                    gone.set()
                return message

            async def send_noting_the_end(message: Message) -> None:
                if message["type"] == "http.response.start":
                    message["headers"] = [*message["headers"], *headers]
                elif not message.get("more_body"):
                    self._calls.pop(gone, None)
                await send(message)

            await manager.handle_request(scope, receive_noting_disconnect, send_noting_the_end)

    def _connect(self, request: Request) -> tuple[object, list[tuple[bytes, bytes]]]:
        """What the SDK does where it keeps connections. Gives the name by which this call can be
        cancelled, and headers for its response."""
        token_hash, sent = request.state.auth.token_hash, json.loads(request.state.body or "{}")
        message: dict[str, Any] = sent if isinstance(sent, dict) else {}
        method, params = message.get("method"), message.get("params")
        if method == "initialize":
            return None, [(b"mcp-session-id", _new_connection(token_hash, params).encode())]
        if not (connection := request.headers.get("mcp-session-id")):
            return None, []
        request.state.client = _client_of(token_hash, connection)
        if method == "notifications/cancelled" and isinstance(params, dict):
            for gone, name in self._calls.items():
                if name == (connection, params.get("requestId")):
                    gone.set()
        return (connection, message.get("id")), []

    @contextmanager
    def _call(self, request: Request, name: object) -> Iterator[threading.Event]:
        """On an older protocol, the SDK lets a call go on when its client has gone."""
        if len(self._calls) >= _MOST_CALLS:
            raise FloodError(f"{_MOST_CALLS} open MCP requests", 5)
        gone = request.state.gone = threading.Event()
        self._calls[gone] = name
        try:
            yield gone
        finally:
            self._calls.pop(gone, None)

    async def _manager_of(self, tools: str) -> "StreamableHTTPSessionManager":
        async with self._making:
            if tools not in self._managers:
                manager = await asyncio.to_thread(self._build, tools)
                running = asyncio.Event()
                self._manager_tasks.append(asyncio.create_task(_run_manager(manager, running)))
                await running.wait()
                self._managers[tools] = manager
        return self._managers[tools]

    def _build(self, tools: str) -> "StreamableHTTPSessionManager":
        from mcp.server.transport_security import TransportSecuritySettings

        from ace_hitl.agents.mcp.server import build_server

        logging.getLogger("mcp").setLevel(logging.CRITICAL)  # It quotes what it refuses.
        server = build_server(
            tools,
            self._service.directory,
            session=None,
            longest_call_s=_LONGEST_CALL_S,
            on_warning=lambda _: None,
            service=self._service,
        )
        guarded = TransportSecuritySettings(enable_dns_rebinding_protection=False)
        server.streamable_http_app(
            transport_security=guarded, stateless_http=bool(self._service.team)
        )
        return server.session_manager

    def close(self) -> None:
        for gone in self._calls:
            gone.set()
        for task in self._manager_tasks:
            task.cancel()


async def _run_manager(manager: "StreamableHTTPSessionManager", running: asyncio.Event) -> None:
    async with manager.run():
        running.set()
        await asyncio.Event().wait()


def _new_connection(token_hash: str, hello: Any) -> str:
    """`hello` is the `params` of `initialize`, which the SDK has yet to check."""
    name = ""
    with suppress(LookupError, TypeError):
        name = str(hello["clientInfo"]["name"])[:_LONGEST_NAME]
    return _signed(token_hash, f"{os.urandom(8).hex()}.{name.encode().hex()}")


def _client_of(token_hash: str, connection: str) -> str | None:
    payload = connection.rpartition(".")[0]
    if hmac.compare_digest(connection.encode(), _signed(token_hash, payload).encode()):
        with suppress(ValueError):
            return bytes.fromhex(payload.partition(".")[2]).decode() or None
    raise NotFoundError("This token has no such MCP connection. Connect again.")


def _signed(token_hash: str, payload: str) -> str:
    return f"{payload}.{hmac.digest(token_hash.encode(), payload.encode(), 'sha256').hex()[:32]}"
