from functools import partial
from typing import Any

import click

from ace_hitl.cli.command import (
    command,
    duration,
    file_option,
    one_of,
    ref_argument,
    scope_option,
    session_option,
)
from ace_hitl.cli.console import Console, opened
from ace_hitl.model.describe import action_terms, labelled, name
from ace_hitl.model.diffs import legible
from ace_hitl.model.endings import require_success
from ace_hitl.model.receipts import decision
from ace_hitl.model.text import MAX_ATTACHMENT_BYTES
from ace_hitl.model.values import RISKS, Event


@command(
    "propose",
    "ace-hitl propose --diff fix.diff --risk low",
    'ace-hitl propose --diff - --risk high --title "Drop the old table" --wait < drop.diff',
)
@file_option("--diff", required=True, help="A unified diff that is not yet applied; - is stdin.")
@one_of("--risk", RISKS, default="low", help="Policy never allows a critical change. Default: low.")
@click.option("--title", help="A short name for lists. Default: the files.")
@click.option("--body", help="Why, in Markdown.")
@click.option("--key", help="Proposing again with this key returns the event, until collected.")
@duration("--expires", help="Cancel it if it is unanswered after 90, 45s, 10m... Default: never.")
@click.option("--wait", is_flag=True, help="Then block, as `wait` does. This applies nothing.")
@duration("--timeout", help="With --wait: give up after 90, 45s, 10m... Default: 4h.")
@session_option
def propose(
    console: Console, /, diff: str, wait: bool, timeout: float | None, **options: Any
) -> None:
    """Ask for approval of a change, given as a diff. Policy answers first, and a person the rest.

    No file changes until `apply`. Exit 7: policy denies it. 9: it touches what is out of bounds.
    """
    if timeout is not None and not wait:
        raise click.UsageError("--timeout goes with --wait.")
    hitl = console.hitl()
    event = hitl.propose(_read(console, diff), **options)
    if not wait:
        console.result(event, "\n".join([*_proposed(event), *_next_step(event)]))
        require_success(event)
        return
    from ace_hitl.cli.commands.waiting import report_wait

    ids: dict[str, object] = {"id": event.id, "request_id": event.request_id}
    console.aside("waiting", ids, "\n".join(_proposed(event)))
    report_wait(console, partial(hitl.wait, event.id, timeout=timeout))


def _read(console: Console, path: str) -> bytes:
    """As bytes, since the files that it changes need not be UTF-8."""
    if path == "-":
        return console.stdin("Paste the diff").read(MAX_ATTACHMENT_BYTES + 1)
    with opened(path, "--diff") as file:
        return file.read(MAX_ATTACHMENT_BYTES + 1)


def _proposed(event: Event) -> list[str]:
    action = event.action and event.action._replace(cwd=None)
    terms = action_terms(action, event.changed_files) if action else []
    return [f"HITL event: {event.id}", *terms]


def _next_step(event: Event) -> list[str]:
    if event.open:
        return [f"Next: ace-hitl wait {event.id} && ace-hitl apply {event.id}"]
    lines = [labelled(f"Answered by {event.answered_by}", event.answer), *decision(event)]
    return lines if event.declined else [*lines, f"Next: ace-hitl apply {event.id}"]


@command("apply", "ace-hitl apply abc123", "ace-hitl wait abc123 && ace-hitl apply abc123")
@ref_argument
@scope_option
@session_option
def apply(console: Console, /, ref: str, scope: str | None) -> None:
    """Apply an approved change: only its requester, only once, and wholly or not at all.

    Exit 4: applied before, or a file has changed. 5: no answer yet. 6: cancelled. 7: declined.
    9: not permitted.
    """
    applied = console.hitl().apply(ref, scope=scope)
    files = (f"  {file.change:<8} {legible(file.path)}" for file in applied.files)
    console.result(applied, "\n".join([f"Applied: {name(applied.event)}", *files]))
