import os
import signal

import click

from ace_hitl.cli.command import command, duration, require_extra, session_option
from ace_hitl.cli.console import Console
from ace_hitl.model.times import positive_or

_LONGEST_CALL_S = 50


@command("mcp", "ace-hitl mcp", "ace-hitl mcp --tools intercom", "ace-hitl mcp --longest-call 9m")
@click.option(
    "--tools",
    type=click.Choice(["default", "intercom", "operator"]),
    default="default",
    help="intercom has agent-intercom's nine. operator can answer: never give it to an agent.",
)
@session_option
@duration("--longest-call", help="How long a tool waits before it returns 'pending'. Default: 50s.")
def mcp(console: Console, /, tools: str, longest_call: float | None) -> None:
    """Serve the Model Context Protocol on stdin and stdout. An agent's host starts this."""
    require_extra("mcp", "mcp", "The MCP server")
    from ace_hitl.agents.mcp.server import build_server, serve_stdio

    # Python's own handler would wait for the thread that reads stdin.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    server = build_server(
        tools,
        os.getcwd(),
        session=console.session,
        longest_call_s=positive_or(longest_call, _LONGEST_CALL_S),
        on_warning=console.warn,
    )
    serve_stdio(server, console.warn)
