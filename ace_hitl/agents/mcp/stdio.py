"""MCP on stdin and stdout, with a limit on a line. The SDK would gather one of any length."""

import os
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import IO, Any, cast

import anyio
from anyio.to_thread import run_sync
from mcp.server.mcpserver import MCPServer
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage
from mcp_types import INVALID_REQUEST, ErrorData, JSONRPCError

from ace_hitl.model.text import MAX_JSON_LINE_BYTES, MIB, too_large

_EDGE_BYTES = 512
# Only before or after the parameters is an `id` sure to be the request's own.
_ID = rb'"id"\s*:\s*(?:(\d{1,18})|"([ !#-\[\]-~]*)")'
_ID_FIRST, _ID_LAST = rb"\A\s*\{[^{]*?" + _ID + rb"\s*,", _ID + rb"[^{}]*\}\s*\Z"
_RequestId = int | str | None


def serve(server: MCPServer, warn: Callable[[str], None]) -> None:
    # No child of ours may read what the host sends.
    with open(os.dup(0), "rb") as source, open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
        anyio.run(_serve, server, source, warn)


async def _serve(server: MCPServer, source: IO[bytes], warn: Callable[[str], None]) -> None:
    said = str(too_large("request", MAX_JSON_LINE_BYTES))

    async def refuse(request_id: _RequestId) -> None:
        warn(said)
        error = ErrorData(code=INVALID_REQUEST, message=said)
        await replies.send(SessionMessage(JSONRPCError(jsonrpc="2.0", id=request_id, error=error)))

    core = server._lowlevel_server
    async with stdio_server(stdin=cast(Any, _lines(source, refuse))) as (requests, replies):
        await core.run(requests, replies, core.create_initialization_options())


async def _lines(
    source: IO[bytes], refuse: Callable[[_RequestId], Awaitable[None]]
) -> AsyncIterator[str]:
    """One that is too long is refused at once, and again if only its end says whose it was."""
    while line := await run_sync(source.readline, MAX_JSON_LINE_BYTES + 1):
        if len(line) <= MAX_JSON_LINE_BYTES or line.endswith(b"\n"):
            yield line.decode(errors="replace")
            continue
        request_id, line = _id_in(line[:_EDGE_BYTES], _ID_FIRST), line[-_EDGE_BYTES:]
        await refuse(request_id)
        end = await run_sync(_end_of_line, source, line)
        if request_id is None and (request_id := _id_in(end, _ID_LAST)) is not None:
            await refuse(request_id)


def _end_of_line(source: IO[bytes], end: bytes) -> bytes:
    while not end.endswith(b"\n") and (more := source.readline(MIB)):
        end = (end + more)[-_EDGE_BYTES:]
    return end


def _id_in(edge: bytes, pattern: bytes) -> _RequestId:
    if not (found := re.search(pattern, edge)):
        return None
    return int(found[1]) if found[1] else found[2].decode()
