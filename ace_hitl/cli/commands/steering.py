import click

from ace_hitl.cli import formatting
from ace_hitl.cli.command import command, one_of, scope_option, session_option, words
from ace_hitl.cli.console import Console
from ace_hitl.model.sessions import LEVELS


@command(
    "tell",
    'ace-hitl tell 3f2a "Stop after the tests, and do not push"',
    'ace-hitl tell --next "Upgrade the linter"',
    "ace-hitl tell 3f2a --withdraw msg-5c1e0b7a9d3f2e64",
)
@click.argument("first", metavar="[SESSION] TEXT", required=False)
@click.argument("text", metavar="", required=False)
@click.option("--next", "to_next", is_flag=True, help="A task for whichever session starts next.")
@click.option("--withdraw", metavar="MESSAGE", help="Take back this one, while it is queued.")
def tell(
    console: Console, /, first: str | None, text: str | None, to_next: bool, withdraw: str | None
) -> None:
    """Queue an instruction for a running agent, and nudge its pane. A TEXT of - reads stdin."""
    if withdraw is not None:
        if text is not None or (first is None) != to_next:
            raise click.UsageError("--withdraw goes with SESSION or --next, and no TEXT.")
        console.hitl().sessions.withdraw(first, withdraw)
        console.result({"id": withdraw, "withdrawn": True}, f"Withdrawn: {withdraw}")
        return
    if first is None or (text is None) != to_next:
        raise click.UsageError("Give SESSION and TEXT, or --next and TEXT.")
    session, said = (None, first) if text is None else (first, text)
    message = console.hitl().sessions.tell(session, console.text_or_stdin(said))
    console.result(message, f"Queued for {message.to or 'the next session'}: {message.id}")


@command("report", 'ace-hitl report "The migration is done" --level success')
@click.argument("text")
@one_of("--level", LEVELS, default="info", help="Default: info.")
@session_option
def report(console: Console, /, text: str, level: str) -> None:
    """Tell the operator something that needs no answer. A TEXT of - reads stdin."""
    sent = console.hitl().sessions.report(console.text_or_stdin(text), level=level)
    console.result(sent, f"Reported: {sent.id}")


@command("reports", "ace-hitl reports --limit 5", "ace-hitl reports --level error --mark-read")
@click.option("--limit", type=click.IntRange(1), default=50, metavar="N", help="Default: 50.")
@click.option("--level", shell_complete=words(*LEVELS), help="Only this level.")
@click.option("--mark-read", is_flag=True, help="Count those that are printed as read.")
@scope_option
def reports(
    console: Console, /, limit: int, level: str | None, mark_read: bool, scope: str | None
) -> None:
    """The latest that agents have reported, oldest first."""
    hitl = console.hitl()
    found = hitl.sessions.reports(latest=limit, scope=scope, level=level)
    nothing = f"No report has the level {level}." if level else "Nothing has been reported."
    console.result(found, "\n".join(map(formatting.report, found)) or nothing)
    if not found:
        console.note_scope(hitl, scope)
    if mark_read:
        hitl.sessions.mark_read([report.id for report in found])
