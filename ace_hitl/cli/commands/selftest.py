import sys
from functools import partial
from typing import TYPE_CHECKING

import click

from ace_hitl.cli.command import command, duration, split_commas, words
from ace_hitl.cli.console import Console
from ace_hitl.cli.drill_desk import desk_for, discard, tolerantly
from ace_hitl.model.errors import HitlError
from ace_hitl.model.text import among
from ace_hitl.model.times import positive_or

if TYPE_CHECKING:
    from ace_hitl.drills.selftest.table import Outcome
    from ace_hitl.server.selftest import Rig

_FACES = ("cli", "editor", "inbox", "web", "slack", "notifications", "agent", "hooks")
_LONGEST_S = 24 * 3600


@command("selftest", "ace-hitl drill selftest", "ace-hitl drill selftest --face slack,agent")
@click.option(
    "--face",
    "faces",
    multiple=True,
    metavar="A,B",
    callback=split_commas,
    shell_complete=words(*_FACES),
    help=f"Only these, of: {', '.join(_FACES)}.",
)
@click.option("--agent", metavar="NAME", help="The managed agent to start. Default: the first.")
@duration("--timeout", "How long each step waits. Default: 5m.")
@duration("--ready-timeout", "How long the question whether you are ready waits. Default: 10m.")
@click.option(
    "--save-in",
    metavar="FOLDER",
    type=click.Path(file_okay=False),
    help="Where the table goes, as Markdown and JSON. Default: .selftest in the store.",
)
def selftest(
    console: Console,
    /,
    faces: list[str],
    agent: str | None,
    timeout: float | None,
    ready_timeout: float | None,
    save_in: str | None,
) -> None:
    """Walk a person through each face that is set up, and check what the store then holds.

    Each step is an event that says where to answer and what to type, so this needs no terminal.

    Exit 0: passed. 1: a step failed, or nothing was tested. 5, 6, 7: the question whether you
    are ready went unanswered, was cancelled or was declined. 130: interrupted.
    """
    from ace_hitl.drills.interrupts import Interrupts
    from ace_hitl.drills.selftest import run
    from ace_hitl.drills.selftest.bench import Bench, Options
    from ace_hitl.drills.selftest.services import Neighbours
    from ace_hitl.people.notifications import send
    from ace_hitl.server.selftest import Rig

    def warn(message: str) -> None:
        tolerantly(partial(console.warn, message))

    rig, interrupts = Rig(warn), Interrupts()
    if agent:
        rig.require_agent(agent)
    limits = (positive_or(timeout, 300), positive_or(ready_timeout, 600))
    if max(limits) > _LONGEST_S:
        raise click.UsageError("A timeout may be 24h at most.")
    options = Options(among(tuple(faces), _FACES, "face") or _FACES, agent, *limits)
    folder = rig.results_folder(save_in)
    bench = Bench(rig, options, desk_for(console, rig), interrupts)
    with interrupts.caught():
        outcome = run.Run(bench, Neighbours(send, partial(_slack_faults, rig))).outcome()
        outcome = run.post(bench, outcome, warn)
        try:
            outcome = run.save(bench, outcome, folder)
        except HitlError as error:
            tolerantly(partial(console.error, error.code, f"The table was not saved. {error}"))
            outcome = outcome._replace(exit_code=outcome.exit_code or error.exit_code)
        _show(console, outcome)
    click.get_current_context().exit(outcome.exit_code)


def _slack_faults(rig: "Rig") -> list[str]:
    from ace_hitl.people.slack.checkup import Checkup

    checks = Checkup(rig.slack_settings).run()
    return [f"{each.name}: {each.message}" for each in checks if each.status == "fault"]


def _show(console: Console, outcome: "Outcome") -> None:
    from ace_hitl.drills.selftest.table import markdown

    saved = "".join(f"\nSaved: {path}" for path in outcome.files)
    try:
        console.result(outcome, "\n" * console.terminal + f"{markdown(outcome)}\n{saved}")
    except BrokenPipeError:
        discard(sys.stdout)
