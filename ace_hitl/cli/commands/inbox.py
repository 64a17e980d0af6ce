import sys

import click

from ace_hitl.cli.command import command, require_extra
from ace_hitl.cli.console import Console
from ace_hitl.model.describe import labelled
from ace_hitl.model.errors import InvalidInputError, NotPermittedError


@command("inbox", "ace-hitl inbox", "ace-hitl inbox --scope current")
@click.option(
    "--scope",
    type=click.Choice(["current", "all"]),
    default="all",
    help="Worktrees to look in. Default: all, even from a linked one.",
)
def inbox(console: Console, /, scope: str) -> None:
    """A live list of all that needs you, in the terminal. Press ? there for the keys."""
    # Textual reads stdin and draws on stderr, and an editor needs stdout.
    streams = (sys.stdin, sys.stdout, sys.stderr)
    if console.json or not all(stream and stream.isatty() for stream in streams):
        raise InvalidInputError(
            "The inbox needs a terminal, and has no JSON. For a script: ace-hitl duty --json"
        )
    require_extra("tui", "textual", "The inbox", "Without it, use: ace-hitl answer")
    from ace_hitl.people.inbox.launch import run

    def show_unsent(event_id: str, text: str) -> None:
        console.say(labelled(f"Your draft for {event_id}, not sent", text))

    hitl = console.hitl(face="inbox")
    if not hitl.may_answer():
        raise NotPermittedError(
            "ACE_HITL_TOKEN is an agent's token, and the inbox needs an operator's. "
            "To see this agent's own questions: ace-hitl list",
            code="wrong_role",
        )
    run(hitl.worktree, hitl.server_url, scope, show_unsent)
