import os
from typing import Any

import click

from ace_hitl.cli import relay_fields
from ace_hitl.cli.command import amend_option, answer_options, command, ref_argument, scope_option
from ace_hitl.cli.console import Console
from ace_hitl.model import describe, receipts
from ace_hitl.model.errors import InvalidInputError
from ace_hitl.model.text import MAX_TEXT_BYTES
from ace_hitl.model.values import Event


@command(
    "deliver",
    "echo approve | ace-hitl deliver abc123",
    "ace-hitl deliver abc123 < answer.md",
    surplus="the answer goes on stdin, where other users cannot see a secret.",
)
@ref_argument
@answer_options
@scope_option
def deliver(console: Console, /, ref: str, **options: Any) -> None:
    """Answer with the text on stdin.

    This way takes a secret, and a form's inputs as lines of `name: value`. It succeeds once the
    answer stands, even if the effect then fails: `duty` shows that.
    """
    hitl = console.hitl()
    if os.isatty(0) and hitl.show(ref, scope=options["scope"]).sensitive:
        raise InvalidInputError(
            "Typed here, a secret would show on the screen. Pipe it in, or type it unseen: "
            f"ace-hitl answer {ref}",
            code="secret_exposed",
        )
    event = hitl.answer(ref, console.read_stdin("answer", MAX_TEXT_BYTES), **options)
    fields = relay_fields.names(event) | {"delivered": True, "sensitive": event.sensitive}
    if event.outcome:
        fields |= {"outcome": event.outcome, "go_ahead": not event.declined}
    console.relay_result(fields | relay_fields.effect(event), _answered(event))


@command("edit", "EDITOR='code --wait' ace-hitl edit abc123")
@ref_argument
@amend_option
@scope_option
def edit(console: Console, /, ref: str, **options: Any) -> None:
    """Answer in $VISUAL or $EDITOR: write under `## Answer`, save and quit.

    You edit a copy. Nothing is sent unless you save it and the editor exits 0.
    """
    event = console.hitl(face="editor").edit(ref, **options)
    console.result(event, _answered(event))


def _answered(event: Event) -> str:
    return "\n".join(
        [f"HITL event {event.status}: {describe.name(event)}", *receipts.taken_as(event)]
    )


@command("cancel", 'ace-hitl cancel abc123 --reason "solved another way"')
@ref_argument
@click.option("--reason", help="Why. Default: unspecified.")
@scope_option
def cancel(console: Console, /, ref: str, **options: Any) -> None:
    """End an event unanswered. Its waiters wake and exit 6."""
    event = console.hitl().cancel(ref, **options)
    fields = {"cancelled": True, "cancelled_by": event.cancelled_by, "reason": event.cancel_reason}
    console.relay_result(
        relay_fields.names(event) | fields, f"HITL event cancelled: {describe.name(event)}"
    )
