from typing import Any

import click

from ace_hitl.cli import talk
from ace_hitl.cli.command import command
from ace_hitl.cli.console import Console
from ace_hitl.model.sessions import Session

_target = click.argument("target", metavar="SESSION")
_no_wait = click.option("--no-wait", is_flag=True, help="Return before the handshake has ended.")


def _announce(console: Console, session: Session) -> None:
    lines = [talk.session_row(session), f"Worktree: {session.worktree}"]
    lines += [f"Follow it: ace-hitl inbox, or ace-hitl session show {session.id}"]
    console.result(session, "\n".join(lines))


@command(
    "start",
    'ace-hitl session start "Fix the failing test"',
    'ace-hitl session start "Upgrade Django" --agent gemini --branch django-6',
)
@click.argument("prompt")
@click.option("--agent", metavar="NAME", help="From the setting `agents`. Default: its first.")
@click.option("--workspace", metavar="NAME", help="From the setting `workspaces`. Default: here.")
@click.option("--new-worktree", is_flag=True, help="Run it in a new worktree, on a new branch.")
@click.option("--branch", metavar="NAME", help="The same, and name that branch.")
@_no_wait
def start(console: Console, /, prompt: str, no_wait: bool, **options: Any) -> None:
    """Start an agent that speaks ACP. It runs on after this command. - reads PROMPT from stdin."""
    sessions = console.hitl().sessions
    _announce(console, sessions.start(console.text_or_stdin(prompt), wait=not no_wait, **options))


@command("stop", "ace-hitl session stop 3f2a")
@_target
def stop(console: Console, /, target: str) -> None:
    """End an agent that `session start` started, with its processes and its open questions."""
    session = console.hitl().sessions.stop(target)
    console.result(session, talk.session_row(session))


@command("restart", "ace-hitl session restart 3f2a")
@_target
@_no_wait
def restart(console: Console, /, target: str, no_wait: bool) -> None:
    """Stop a managed agent, and start a new session with the same prompt, agent and worktree."""
    _announce(console, console.hitl().sessions.restart(target, wait=not no_wait))
