from typing import Any

import click

from ace_hitl.cli.command import (
    command,
    kind_option,
    priority_option,
    repeatable,
    session_option,
    tags_option,
    words,
)
from ace_hitl.cli.console import Console
from ace_hitl.model.describe import name
from ace_hitl.model.folders import ARCHIVE, NEXT


@command(
    "create",
    'ace-hitl create "Which auth strategy?" --kind decision -Q "JWT or sessions?"',
    'ace-hitl create "Review the results" --resume "make release" -T release',
)
@click.argument("title")
@kind_option
@repeatable("-Q", "--question", "questions", help="A question.")
@tags_option(help="Tags, separated by commas.")
@priority_option(help="Default: normal.")
@click.option("--assignment", help="The ace-assign assignment that asks.")
@click.option("--step", help="Its step number.")
@click.option("--step-name", help="Its step name.")
@click.option("--resume", help="What `update --resume` runs, or shows, once there is an answer.")
@click.option(
    "-m",
    "--move-to",
    "folder",
    default=NEXT,
    metavar="FOLDER",
    shell_complete=words(NEXT, ARCHIVE),
    help="The folder to make it in.",
)
@session_option
def create(console: Console, /, title: str, priority: str | None, **options: Any) -> None:
    """Make an event that takes a free-text answer. For choices or an effect, use `ask`."""
    event = console.hitl().create(title, priority=priority or "normal", **options)
    folder = "" if event.folder == NEXT else f" (_{event.folder})"
    path = f"\n  Path: {event.path}" if event.path else ""
    console.result(event, f"HITL event created: {name(event)}{folder}{path}")
