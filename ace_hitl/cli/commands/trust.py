import sys

import click

from ace_hitl.api.hitl import Hitl
from ace_hitl.cli.command import command
from ace_hitl.cli.console import Console
from ace_hitl.model.errors import DeclinedError, InvalidInputError
from ace_hitl.model.trust import Grant, Review

_RESTART = " An inbox, a server or an agent that is running here needs a restart for settings."


@command(
    "trust",
    "ace-hitl trust",
    "ace-hitl trust --expect 3f9c0a1be27d4c55   # in a script: only what you have read",
    "ace-hitl trust --revoke",
)
@click.option("--dry-run", is_flag=True, help="Only show it, with its digest.")
@click.option("--expect", metavar="DIGEST", help="Agree with no question, if it has this digest.")
@click.option("--yes", is_flag=True, help="Agree with no question, to whatever is there.")
@click.option("--revoke", is_flag=True, help="Withdraw all your trust in this project.")
def trust(console: Console, /, dry_run: bool, expect: str | None, yes: bool, revoke: bool) -> None:
    """Show what this project's policy and settings grant, and ask whether you agree.

    Until you do, its allow rules and such settings do not count. Its deny rules always hold.
    """
    if dry_run + revoke + bool(yes or expect) > 1:
        raise click.UsageError("Give only one of --dry-run, --revoke, and --yes or --expect.")
    # The warnings of other commands would only send the person here.
    hitl = Hitl(face="cli", on_warning=lambda text: _warn(console, text))
    if revoke:
        review = hitl.trust.revoke()
        console.result(review, f"The files of {review.project} grant nothing now.{_RESTART}")
        return
    review = hitl.trust.review()
    if dry_run:
        console.result(review, f"{_listing(review)}\nDigest: {review.digest}")
        return
    hitl.trust._require_person()
    if not console.json:
        console.say(_listing(review))
    if review.untrusted and not (yes or expect):
        _ask(console, review)
    agreed = hitl.trust.agree(expect=expect or review.digest)
    if console.json or review.untrusted:
        has_settings = any(grant.kind == "setting" for grant in review.untrusted)
        console.result(agreed, f"Trusted.{_RESTART * has_settings}")


def _warn(console: Console, text: str) -> None:
    if not text.endswith("ace-hitl trust"):
        console.warn(text)


def _ask(console: Console, review: Review) -> None:
    if console.json or not (console.terminal and sys.stdin and sys.stdin.isatty()):
        raise InvalidInputError(
            "Nothing was trusted, as there is no terminal to ask on. A script agrees to just this "
            f"with: ace-hitl trust --expect {review.digest}",
            code="no_terminal",
        )
    import termios

    termios.tcflush(sys.stdin, termios.TCIFLUSH)  # What was typed ahead is no answer to this.
    count = len(review.untrusted)  # A long list may have left the screen.
    marked = f"{count} marked changes" if count > 1 else "marked change"
    console.say_as_is(f"Trust the {marked}? Type yes: ", end="")
    if sys.stdin.readline().strip().lower() != "yes":
        raise DeclinedError("Nothing was trusted. To agree, type the whole word: yes")


def _listing(review: Review) -> str:
    if not review.grants:
        return f"The files of {review.project} grant nothing, so they need no trust."
    lines = []
    for file in dict.fromkeys(grant.file for grant in review.grants):
        lines += [file, *(_row(grant) for grant in review.grants if grant.file == file)]
    return "\n".join(lines if review.untrusted else [*lines, "You have trusted all of this."])


def _row(grant: Grant) -> str:
    mark = " " if grant.trusted else "-" if grant.kind == "removal" else "+"
    # A rule's own line break must not pass for another row.
    text = grant.text.replace("\n", "\\n")
    return f"{mark} {grant.line or '':>4}  {text}\n          {grant.meaning}"
