from collections import Counter
from typing import Any

import click

from ace_hitl.cli import describe
from ace_hitl.cli.command import command, scope_option, tags_option, words
from ace_hitl.cli.console import Console, Styled
from ace_hitl.model.folders import ALL, ARCHIVE, NEXT
from ace_hitl.model.text import one_line, visible
from ace_hitl.model.values import KINDS, Summary

_ICONS = {"pending": "○", "answered": "✓"}
_MARKS = {
    "draft": "draft, not sent",
    "problem": "has a problem",
    "refused": "a later edit was refused",
    "escalated": "effect escalated",
    "self_answered": "self-answered",
}


@command("list", "ace-hitl list --status pending", "ace-hitl list --in all --scope all -T auth")
@click.option(
    "-s",
    "--status",
    shell_complete=words("pending", "answered", "cancelled"),
    help="Only this status. Default: all.",
)
@click.option("-k", "--kind", shell_complete=words(*KINDS), help="Only this kind.")
@tags_option("Only events with any of these tags.")
@click.option(
    "-i",
    "--in",
    "folder",
    default=NEXT,
    metavar="FOLDER",
    shell_complete=words(NEXT, ALL, ARCHIVE),
    help="next (the default), all, archive, or a folder of your own.",
)
@scope_option
def list_events(console: Console, /, scope: str | None, **filters: Any) -> None:
    """List events, oldest first: ○ open, ✓ answered, ✗ cancelled."""
    hitl = console.hitl()
    events = hitl.summaries(scope=scope, with_json=console.json, **filters)
    if console.json:
        console.say(f"[{', '.join([str(event.json) for event in events])}]")
        return
    wide = console.terminal and (scope or hitl.default_scope) == "all"
    rows = "\n".join([_row(console, event, wide) for event in events]) or "No HITL events found"
    console.say(Styled(f"{rows}\n\n{_footer(console, events, hitl.counts(scope=scope))}"))


def _row(console: Console, event: Summary, wide: bool) -> str:
    icon = "✗" if event.status == "cancelled" else _ICONS.get(event.status, "○")
    row = f"{icon}   {console.dim(event.id)}  {visible(one_line(event.title))}"
    if event.tags:
        row += console.dim(f" [{one_line(', '.join(event.tags))}]")
    if event.folder != NEXT:
        row += console.dim(f" ({event.folder})")
    if event.status == "cancelled":
        row += " — cancelled"
    for mark in event.marks:
        row += f" — {_MARKS[mark]}"
    return row + console.dim(f"  {describe.situation(event)}") if wide else row


def _footer(console: Console, events: list[Summary], folders: dict[str, int]) -> str:
    statuses = Counter(dict.fromkeys(_ICONS, 0))
    statuses.update(event.status for event in events)
    parts = [f" {_ICONS.get(status, one_line(status))} {n}" for status, n in statuses.items() if n]
    shown, total = len(events), sum(folders.values())
    count = f"{shown} of {total}" if shown < total else f"{shown} total"
    by_folder = " | ".join(f"{folder} {n}" for folder, n in folders.items())
    return visible(f"HITL Events:{' |'.join(parts)} • {count}") + console.dim(
        f" — {by_folder}" if len(folders) > 1 else ""
    )
