"""The members of the group `slack` that set a bridge up."""

from functools import partial

import click

from ace_hitl.cli.command import command
from ace_hitl.cli.console import Console
from ace_hitl.cli.extras import require_extra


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
    verdict = f"{faults} to mend." if faults else "No fault. Start the bridge: ace-hitl slack"
    console.result(checks, "\n".join([*lines, verdict]))
    if faults:
        click.get_current_context().exit(1)


@command("manifest", "ace-hitl slack manifest", "ace-hitl slack manifest --json")
def manifest(console: Console, /) -> None:
    """Print the app's manifest, to paste at https://api.slack.com/apps."""
    from ace_hitl.people.slack import manifest as shipped

    console.result(shipped.fields(), shipped.text().rstrip())
