"""Makes an MCP server of a set of tools. The caller chooses the transport."""

import inspect
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING, Any

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp_types import ToolAnnotations

from ace_hitl.agents.mcp.calls import Call, Serving
from ace_hitl.api.hitl import Hitl
from ace_hitl.model.errors import HitlError
from ace_hitl.model.version import __version__

if TYPE_CHECKING:
    from ace_hitl.server.http.service import Service

_WRITING = ("apply", "check_diff", "respond_human_gate")
"""The other tools only talk, and a host that is told so calls them without a prompt."""
_LOCAL = ("propose", "apply", "check_clearance", "check_diff")
"""These read and write the files that the caller names."""
_WITHOUT_LOCAL = "\nOver this connection there are no tools for proposing a change."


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
    tool_set = import_module(f"ace_hitl.agents.mcp.{tools}")
    serving = Serving(directory, session, longest_call_s, on_warning, service)
    if not service and os.getuid() == 0 and os.stat(directory).st_uid != 0:
        # Root becomes a store's owner in all of its threads at once, so calls must take turns.
        serving.turn = threading.Lock()
    elif not service and os.getuid() == 0:
        from ace_hitl.server.http.service import stay_the_same_user

        stay_the_same_user()
    if not service:
        with suppress(HitlError):  # Sees the worktree before its agent can change what it is.
            serving.first = Hitl(directory, on_warning=lambda _: None)
    offered = [tool for tool in tool_set.TOOLS if not (service and tool.__name__ in _LOCAL)]
    said = tool_set.INSTRUCTIONS + ("" if len(offered) == len(tool_set.TOOLS) else _WITHOUT_LOCAL)
    server = _Server("ace-hitl", version=__version__, instructions=said, log_level="WARNING")
    for tool in offered:
        server.add_tool(
            _handler(tool, serving, tools),
            name=tool.__name__,
            description=" ".join(tool.__doc__.split()),
            annotations=ToolAnnotations(
                destructive_hint=tool.__name__ in _WRITING, open_world_hint=False
            ),
        )
    return server


def _handler(tool: Callable[..., object], serving: Serving, tools: str) -> Callable[..., Any]:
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
        call = Call(serving, request)
        return await call.run(lambda: work(call, arguments))

    own = first.replace(name="request", annotation=Context)
    vars(handle)["__signature__"] = signature.replace(parameters=[own, *parameters])
    handle.__annotations__ = {**tool.__annotations__, "request": Context}
    handle.__name__ = tool.__name__
    return handle
