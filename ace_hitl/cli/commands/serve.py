import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING

import click

from ace_hitl.cli.command import command, require_extra
from ace_hitl.cli.commands.slack import bridging, connected
from ace_hitl.cli.console import Console
from ace_hitl.model.errors import missing_extra

if TYPE_CHECKING:
    from ace_hitl.people.web.launch import Listening
    from ace_hitl.server.slack.projects import Team


_PORT = 4485


@command(
    "serve",
    "ace-hitl serve",
    "ace-hitl serve --slack",
    "ace-hitl serve --port 0 --json",
    "ace-hitl serve --database postgresql://hitl@db/hitl",
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="N",
    default=_PORT,
    help=f"0 takes a free one. Default: {_PORT}.",
)
@click.option("--host", default="127.0.0.1", help="The address to listen on. Default: 127.0.0.1.")
@click.option("--slack", is_flag=True, help="Also run the bridge to Slack, as `slack` does.")
@click.option(
    "--database",
    metavar="URL",
    envvar="ACE_HITL_DATABASE",
    help="Serve a team from this PostgreSQL. Default: $ACE_HITL_DATABASE, or else the files here.",
)
def serve(console: Console, /, port: int, host: str, slack: bool, database: str | None) -> None:
    """Serve the web inbox, the HTTP API and MCP, and print a sign-in link. Stopping loses nothing.

    The token is $ACE_HITL_TOKEN, or else the one kept in ~/.ace/hitl/token. With --database
    there is no such token: see `ace-hitl token`.
    """
    if not all(map(find_spec, ("fastapi", "uvicorn", "markdown_it", "mcp", "prometheus_client"))):
        packages = "fastapi uvicorn markdown-it-py mcp prometheus-client"
        if database:  # That extra brings this one.
            packages += " 'psycopg[binary,pool]' cryptography"
        raise missing_extra("postgres" if database else "web", packages, "The server")
    from ace_hitl.agents.mcp.remote import RemoteTools
    from ace_hitl.people.web.launch import run
    from ace_hitl.server.http.service import Service

    def announce(at: "Listening") -> None:
        team = service.team
        served = f"the database ({team.database.name})" if team else service.own.worktree
        lines = [f"Serving {served} at {at.url}", f"Sign in: {at.sign_in}"]
        lines += [f"From elsewhere: {at.public_sign_in}"] if at.public_sign_in else []
        lines += [connected(bridged)] if bridged else []
        fields = {**at._asdict(), "slack": bridged} if bridged else at
        advice = (
            "Tokens come from `ace-hitl token create`." if team else "Keep the link to yourself."
        )
        console.result(fields, "\n".join([*lines, f"{advice} Ctrl-C stops."]))

    if database is None and os.environ.get("ACE_HITL_URL", "").strip():
        console.warn(
            "This serves the files here, and ignores ACE_HITL_URL. For that server's questions, "
            "open its address in a browser."
        )
    service = Service(None, console.warn, database)
    with ExitStack() as stack:
        if service.team:
            stack.enter_context(_leader_jobs(console, service.team, slack=slack))
        bridged = stack.enter_context(bridging(console)) if slack and not service.team else None
        run(service, RemoteTools(service), host.strip("[]"), port, announce)


@contextmanager
def _leader_jobs(console: Console, team: "Team", *, slack: bool) -> Iterator[None]:
    from ace_hitl.people.notifications import send
    from ace_hitl.server.leader import alerting, when_leader

    with ExitStack() as stack:
        stack.enter_context(alerting(team, send))
        if slack:
            require_extra("slack", "slack_bolt", "The bridge to Slack")
            from ace_hitl.people.slack.team import bridge_for

            stack.enter_context(when_leader(team, "slack", bridge_for(team, console.warn)))
        yield
