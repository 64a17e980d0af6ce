import click

from ace_hitl.cli.command import command, group, require_extra
from ace_hitl.cli.console import Console


@command("test", "ace-hitl notify test", "ace-hitl notify test --json")
def test(console: Console, /) -> None:
    """Send a test message to each target, and say how each fared.

    Targets are Apprise URLs such as ntfys://HOST/TOPIC, under `notify` and `escalate_to` in
    ~/.ace/hitl/config.yml. Exits 1 if one failed, or if there is none.
    """
    require_extra("notify", "apprise", "Sending notifications")
    from ace_hitl.people.notifications import send

    trials = console.hitl().notifications.test(send)
    lines = [f"{t.target}: {'sent' if t.sent else f'failed. {t.reason}'}" for t in trials]
    console.result(trials, "\n".join(lines))
    if not all(trial.sent for trial in trials):
        click.get_current_context().exit(1)


notify = group("notify", "Notifications for when you are away from the desk.", test)
