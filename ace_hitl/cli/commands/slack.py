import signal
from contextlib import AbstractContextManager, suppress
from functools import partial
from typing import TYPE_CHECKING

import click

from ace_hitl.cli.command import command, group, require_extra
from ace_hitl.cli.console import Console

if TYPE_CHECKING:
    from ace_hitl.people.slack.bridge import Connected


@command("check", "ace-hitl slack check", "ace-hitl slack check --json")
def check(console: Console, /) -> None:
    """Name each missing or wrong token, scope, channel and setting. It posts nothing.

    Exits 1 if there is a fault.
    """
    require_extra("slack", "slack_bolt", "Slack")
    from ace_hitl.people.slack.checkup import Checkup
    from ace_hitl.server.slack.hitl import SlackHitl

    hitl = partial(SlackHitl, None, None, console.warn)
    checks = Checkup(lambda: hitl().slack_settings(), lambda: hitl().projects_settings()).run()
    faults = sum(each.status == "fault" for each in checks)
    lines = [f"{each.status:<7}  {each.name}: {each.message}" for each in checks]
    verdict = f"{faults} to fix." if faults else "No fault. Start the bridge: ace-hitl slack"
    console.result(checks, "\n".join([*lines, verdict]))
    if faults:
        click.get_current_context().exit(1)


@command("manifest", "ace-hitl slack manifest", "ace-hitl slack manifest --json")
def manifest(console: Console, /) -> None:
    """Print the app's manifest, to paste at https://api.slack.com/apps."""
    from ace_hitl.people.slack import manifest as shipped

    console.result(shipped.fields(), shipped.text().rstrip())


_HELP = """Run the bridge to Slack: questions become cards, and agents are steered from there.

It needs $SLACK_BOT_TOKEN and $SLACK_APP_TOKEN, and the settings slack_channel and slack_users.
Stopping loses nothing: the next start catches up.
"""


def bridging(console: Console) -> "AbstractContextManager[Connected]":
    require_extra("slack", "slack_bolt", "The bridge to Slack")
    from ace_hitl.people.slack.bridge import running

    return running(console.warn)


def connected(to: "Connected") -> str:
    places = (f"\n  {each.name}: {each.path} in {each.channel}" for each in to.workspaces)
    return f"Connected to Slack ({to.team}) as @{to.bot}{''.join(places)}"


@click.pass_context
def _run(ctx: click.Context) -> None:
    if ctx.invoked_subcommand:
        return
    console: Console = ctx.obj
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    with suppress(KeyboardInterrupt), bridging(console) as to:
        console.result(to, f"{connected(to)}\nCtrl-C stops.")
        while True:
            signal.pause()


slack = group("slack", _HELP, check, manifest)
slack.callback, slack.epilog = _run, f"ace-hitl slack\n{slack.epilog}"
