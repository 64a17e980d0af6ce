import sys

from ace_hitl.cli.command import command, optional_ref_argument, scope_option
from ace_hitl.cli.console import Console
from ace_hitl.people.keyboard import Keyboard
from ace_hitl.people.prompts import answer_all, answer_one


@command(
    "answer",
    "ace-hitl answer",
    "ace-hitl answer abc123",
    surplus="the answer is typed at the prompt. If it is no secret, use update ID --answer.",
)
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
