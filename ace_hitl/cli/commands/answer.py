import shlex
import sys

import click

from ace_hitl.cli.command import command, optional_ref_argument, scope_option
from ace_hitl.cli.console import Console
from ace_hitl.model.errors import HitlError
from ace_hitl.people.keyboard import Keyboard
from ace_hitl.people.prompts import answer_all, answer_one


def _way_to_send(context: click.Context, words: list[str]) -> str:
    """The words are repeated only where they are known to be no secret."""
    said, scope = "the answer is typed at the prompt.", context.params["scope"]
    try:
        event = context.obj.hitl().show(context.params["ref"], scope=scope, with_changes=False)
    except HitlError:
        return f"{said} Give only an event's id, or none."
    where = [event.id, *(["--scope", scope] if scope else [])]
    if event.secret or any(each.sensitive for each in event.inputs):
        return f"{said} There it is unseen:\n  ace-hitl answer {shlex.join(where)}"
    sending = shlex.join([*where, "--answer", " ".join(words)])
    return f"{said} Nothing was sent. To send these words:\n  ace-hitl update {sending}"


@command("answer", "ace-hitl answer", "ace-hitl answer abc123", surplus=_way_to_send)
@optional_ref_argument
@scope_option
def answer(console: Console, /, ref: str | None, scope: str | None) -> None:
    """Answer one event at a prompt, or each open one in turn, oldest first.

    Secrets and sensitive inputs are typed unseen. Exits 5 if you sent nothing.
    """
    hitl, keyboard = (
        console.hitl(face="prompt"),
        Keyboard(sys.stderr if console.json else sys.stdout),
    )
    settled = answer_one(hitl, keyboard, ref, scope) if ref else answer_all(hitl, keyboard, scope)
    if console.json:
        console.result(settled, "")
    if settled == []:
        console.note_scope(hitl, scope)
