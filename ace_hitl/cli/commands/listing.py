from collections import Counter
from collections.abc import Iterator
from functools import cache
from typing import Any

import click

from ace_hitl.cli.command import command, priority_option, scope_option, tags_option, words
from ace_hitl.cli.console import Console, Styled
from ace_hitl.model import describe
from ace_hitl.model.folders import ALL, ARCHIVE, NEXT
from ace_hitl.model.text import one_line, visible
from ace_hitl.model.values import KINDS, RECORDED, Summary

_ICONS = {"pending": "○", "answered": "✓"}
_MARKS = {
    "draft": "draft, not sent",
    "problem": "has a problem",
    "refused": "a later edit was refused",
    "escalated": "effect escalated",
    "self_answered": "self-answered",
    "asked_back": "asked back",
    "replied": "the asker wrote",
}


@command("list", "ace-hitl list --status pending", "ace-hitl list --in all --scope all -T auth")
@click.option(
    "-s",
    "--status",
    shell_complete=words("pending", "answered", "cancelled"),
    help="Only this status. Default: all.",
)
@click.option("-k", "--kind", shell_complete=words(*KINDS), help="Only this kind.")
@tags_option(help="Only events with any of these tags.")
@click.option(
    "-i",
    "--in",
    "folder",
    default=NEXT,
    metavar="FOLDER",
    shell_complete=words(NEXT, ALL, ARCHIVE),
    help="next (the default), all, archive, or a folder of your own.",
)
@priority_option(help="Only this priority.")
@scope_option
def list_events(console: Console, /, scope: str | None, **filters: Any) -> None:
    """List events, oldest first: ○ open, ✓ answered, ✗ declined, cancelled or run out."""
    hitl = console.hitl()
    events = hitl.summaries(scope=scope, with_json=console.json, **filters)
    if console.json:
        items = ", ".join([str(event.json) for event in events])
        console.say_as_is("[", visible(items) if console.terminal else items, "]")
    else:
        wide = console.terminal and (scope or hitl.default_scope) == "all"
        rows = "\n".join(_rows(console, events, wide)) or "No HITL events found"
        console.say(Styled(f"{rows}\n\n{_footer(console, events, hitl.counts(scope=scope))}"))
    if not events:
        console.note_scope(hitl, scope)


def _rows(console: Console, events: list[Summary], wide: bool) -> Iterator[str]:
    @cache  # Most rows differ only in their id and title.
    def frame(
        status: str,
        unusable: str,
        tags: tuple[str, ...],
        folder: str,
        marks: tuple[str, ...],
        priority: str,
    ) -> list[str]:
        icon = "•" if status == RECORDED else _ICONS.get(status, "○")
        before_id, after_id = console.dim("ID").split("ID")
        return [
            f"{'✗' if unusable else icon}   {before_id}",
            f"{after_id}  ",
            console.dim(f" [{one_line(', '.join(tags))}]" if tags else "")
            + console.dim(f" ({folder})" if folder != NEXT else "")
            + f" — {unusable}" * bool(unusable)
            + " — report" * (status == RECORDED)
            + f" — {priority} priority" * (priority != "normal")
            + "".join(f" — {_MARKS[mark]}" for mark in marks),
        ]

    for event in events:
        priority = event.priority if event.open and console.terminal else "normal"
        unusable = "" if event.open else _why_unusable(event)
        start, middle, end = frame(
            event.status, unusable, event.tags, event.folder, event.marks, priority
        )
        title = event.headline if event.stake else event.title
        title = title if title.isprintable() else visible(one_line(title))
        row = f"{start}{event.id}{middle}{title}{end}"
        if wide:
            row += console.dim(f"  {describe.situation(event)}")
        yield f"{row} — worktree gone" if event.worktree_gone and not wide else row


def _why_unusable(event: Summary) -> str:
    """Empty for an event that its asker can go ahead with."""
    if event.secret_expired:
        return "secret expired"
    if event.ran_out or event.status == "cancelled":
        return event.ran_out or "cancelled"
    return str(event.outcome) if event.outcome and event.declined else ""


def _footer(console: Console, events: list[Summary], folders: dict[str, int]) -> str:
    statuses = Counter(dict.fromkeys(_ICONS, 0))
    statuses.update([event.status for event in events])
    parts = [f" {_ICONS.get(status, one_line(status))} {n}" for status, n in statuses.items() if n]
    shown, total = len(events), sum(folders.values())
    count = f"{shown} of {total}" if shown < total else f"{shown} total"
    by_folder = " | ".join(f"{folder} {n}" for folder, n in folders.items())
    return visible(f"HITL Events:{' |'.join(parts)} • {count}") + console.dim(
        f" — {by_folder}" if len(folders) > 1 else ""
    )
