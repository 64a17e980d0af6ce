"""Builds an MCP server from a set of tools, and serves it on stdio. `remote` serves it on HTTP."""

import inspect
import os
import re
import threading
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from types import ModuleType
from typing import IO, TYPE_CHECKING, Any, cast

import anyio
from anyio.to_thread import run_sync
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage
from mcp_types import INVALID_REQUEST, ErrorData, JSONRPCError, ToolAnnotations

from ace_hitl.agents.mcp.calls import Call, ServerState
from ace_hitl.api.hitl import Hitl
from ace_hitl.model.errors import HitlError
from ace_hitl.model.text import MAX_JSON_LINE_BYTES, MIB, too_large
from ace_hitl.model.version import __version__

if TYPE_CHECKING:
    from ace_hitl.server.http.service import Service

_WRITING = ("apply", "check_diff", "respond_human_gate")
"""The other tools change no files, and a host that is told so calls them without a prompt."""
_LOCAL = ("propose", "apply", "check_clearance", "check_diff")
"""These read and write the files that the caller names."""
_WITHOUT_LOCAL = "\nOver this connection there are no tools for proposing a change."
_EDGE_BYTES = 512
# Only before or after the parameters is an `id` sure to be the request's own.
_ID = rb'"id"\s*:\s*(?:(\d{1,18})|"([ !#-\[\]-~]*)")'
_ID_FIRST, _ID_LAST = rb"\A\s*\{[^{]*?" + _ID + rb"\s*,", _ID + rb"[^{}]*\}\s*\Z"
_RequestId = int | str | None


class _Server(MCPServer):
    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Context[Any, Any] | None = None
    ) -> Any:
        """Some models spell an argument that they leave out as null."""
        given = {key: value for key, value in arguments.items() if value is not None}
        return await super().call_tool(name, given, context)


def build_server(
    tools: str,
    directory: str,
    *,
    session: str | None,
    longest_call_s: float,
    on_warning: Callable[[str], None],
    service: "Service | None" = None,
) -> MCPServer:
    """`tools` is `default`, `intercom` or `operator`. A `service` is for remote callers."""
    tool_set = _tool_set(tools)
    shared = ServerState(directory, session, longest_call_s, on_warning, service)
    if not service and os.getuid() == 0 and os.stat(directory).st_uid != 0:
        # Root becomes a store's owner in all of its threads at once, so calls must take turns.
        shared.call_lock = threading.Lock()
    elif not service and os.getuid() == 0:
        from ace_hitl.server.http.service import stay_the_same_user

        stay_the_same_user()
    if not service:
        with suppress(HitlError):  # Sees the worktree before its agent can change what it is.
            shared.first = Hitl(directory, on_warning=lambda _: None)
    offered = [tool for tool in tool_set.TOOLS if not (service and tool.__name__ in _LOCAL)]
    said = tool_set.INSTRUCTIONS + ("" if len(offered) == len(tool_set.TOOLS) else _WITHOUT_LOCAL)
    server = _Server("ace-hitl", version=__version__, instructions=said, log_level="WARNING")
    for tool in offered:
        server.add_tool(
            _handler(tool, shared, tools),
            name=tool.__name__,
            description=" ".join(tool.__doc__.split()),
            annotations=ToolAnnotations(
                destructive_hint=tool.__name__ in _WRITING, open_world_hint=False
            ),
        )
    return server


def _tool_set(name: str) -> ModuleType:
    """Only the one that is served is loaded."""
    if name == "intercom":
        from ace_hitl.agents.mcp import intercom

        return intercom
    if name == "operator":
        from ace_hitl.agents.mcp import operator

        return operator
    from ace_hitl.agents.mcp import default

    return default


def _handler(tool: Callable[..., object], shared: ServerState, tools: str) -> Callable[..., Any]:
    """The SDK reads the arguments from the signature, where its context replaces our `Call`."""
    signature = inspect.signature(tool)
    first, *parameters = signature.parameters.values()

    def work(call: Call, arguments: dict[str, Any]) -> object:
        try:
            if tools != "operator":
                call.hitl.sessions.note_call(tool.__name__)
            return tool(call, **arguments)
        except HitlError as error:
            if tools == "intercom":
                from ace_hitl.agents.mcp.intercom_results import failure

                return failure(error)
            raise ToolError(f"[{error.code}] {error}") from None

    async def handle(request: Context[Any, Any], **arguments: Any) -> object:
        sent = (request.request_context.params or {}).get("arguments") or {}
        # The SDK drops them, and a misspelt `confirm` would then turn an approval into free text.
        if tools != "intercom" and (unknown := sorted(sent.keys() - arguments.keys())):
            known = ", ".join(arguments) or "none"
            raise ToolError(f"Unknown arguments: {', '.join(unknown)}. It takes: {known}.")
        call = Call(shared, request)
        return await call.run(lambda: work(call, arguments))

    own = first.replace(name="request", annotation=Context)
    vars(handle)["__signature__"] = signature.replace(parameters=[own, *parameters])
    handle.__annotations__ = {**tool.__annotations__, "request": Context}
    handle.__name__ = tool.__name__
    return handle


def serve_stdio(server: MCPServer, warn: Callable[[str], None]) -> None:
    """With a limit on a line's length, which the SDK lacks."""
    # No child of ours may read what the host sends.
    with open(os.dup(0), "rb") as source, open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
        anyio.run(_serve, server, source, warn)


async def _serve(server: MCPServer, source: IO[bytes], warn: Callable[[str], None]) -> None:
    message = str(too_large("request", MAX_JSON_LINE_BYTES))

    async def refuse(request_id: _RequestId) -> None:
        warn(message)
        error = ErrorData(code=INVALID_REQUEST, message=message)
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
