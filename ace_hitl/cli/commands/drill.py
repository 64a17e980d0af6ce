"""`drill` and its self-test. Their terminal may be absent, or go away."""

import os
import sys
import termios
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, TextIO

import click

from ace_hitl.cli.command import (
    comma_list,
    command,
    duration,
    file_option,
    group,
    require_extra,
    words,
)
from ace_hitl.cli.console import Console, opened, read_text
from ace_hitl.model.errors import HitlError, StorageError
from ace_hitl.model.text import MIB, among
from ace_hitl.model.times import positive_or
from ace_hitl.model.values import Event

if TYPE_CHECKING:
    from ace_hitl.api.hitl import Hitl
    from ace_hitl.drills.context import Terminal
    from ace_hitl.drills.progress import Line
    from ace_hitl.drills.report import Report, ReportFile
    from ace_hitl.drills.script import Options, Script
    from ace_hitl.drills.selftest.table import Outcome
    from ace_hitl.server.selftest import SelfTestHitl


_FACES = ("cli", "editor", "inbox", "web", "slack", "notifications", "agent", "hooks")
_LONGEST_S = 24 * 3600


@command("selftest", "ace-hitl drill selftest", "ace-hitl drill selftest --interface slack,agent")
@comma_list(
    "--interface",
    "--face",
    "faces",
    shell_complete=words(*_FACES),
    help=f"Only these, of: {', '.join(_FACES)}.",
)
@click.option("--agent", metavar="NAME", help="The managed agent to start. Default: the first.")
@duration("--timeout", help="How long each step waits. Default: 5m.")
@duration(
    "--ready-timeout", help="How long the question whether you are ready waits. Default: 10m."
)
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
    """Walk a person through each interface that is set up, and check what the store then holds.

    Each step is an event that says where to answer and what to type, so this needs no terminal.

    Exit 0: passed. 1: a step failed, or nothing was tested. 5, 6, 7: the question whether you
    are ready went unanswered, was cancelled or was declined. 130: interrupted.
    """
    from ace_hitl.drills.interrupts import Interrupts
    from ace_hitl.drills.selftest import run
    from ace_hitl.drills.selftest.harness import Harness, Options
    from ace_hitl.drills.selftest.services import Integrations
    from ace_hitl.people.notifications import send
    from ace_hitl.server.selftest import SelfTestHitl

    def warn(message: str) -> None:
        _write_or_drop(partial(console.warn, message))

    hitl, interrupts = SelfTestHitl(warn), Interrupts()
    if agent:
        hitl.require_agent(agent)
    limits = (positive_or(timeout, 300), positive_or(ready_timeout, 600))
    if max(limits) > _LONGEST_S:
        raise click.UsageError("A timeout may be 24h at most.")
    options = Options(among(tuple(faces), _FACES, "interface") or _FACES, agent, *limits)
    folder = hitl.results_folder(save_in)
    harness = Harness(hitl, options, _terminal_for(console, hitl), interrupts)
    with interrupts.caught():
        outcome = run.Run(harness, Integrations(send, partial(_slack_faults, hitl))).outcome()
        outcome = run.post(harness, outcome, warn)
        try:
            outcome = run.save(harness, outcome, folder)
        except HitlError as error:
            _write_or_drop(partial(console.error, error.code, f"The table was not saved. {error}"))
            outcome = outcome._replace(exit_code=outcome.exit_code or error.exit_code)
        _show(console, outcome)
    click.get_current_context().exit(outcome.exit_code)


def _slack_faults(hitl: "SelfTestHitl") -> list[str]:
    from ace_hitl.people.slack.checkup import Checkup

    checks = Checkup(hitl.slack_settings).run()
    return [f"{each.name}: {each.message}" for each in checks if each.status == "fault"]


def _show(console: Console, outcome: "Outcome") -> None:
    from ace_hitl.drills.selftest.table import markdown

    saved = "".join(f"\nSaved: {path}" for path in outcome.files)
    try:
        console.result(outcome, "\n" * console.terminal + f"{markdown(outcome)}\n{saved}")
    except BrokenPipeError:
        _silence(sys.stdout)


def _refuse_tauri_flag(context: click.Context, option: click.Parameter, given: bool) -> None:
    if given:
        raise click.UsageError(
            f"{option.opts[0]} only makes sense for a Tauri app under Auditaur. "
            "To wait for a page, give --url, or `ready` in the script.",
            context,
        )


def _not_negative(_: click.Context, __: click.Parameter, number: int) -> int:
    if not 0 <= number <= 10**9:
        raise click.BadParameter("it must be from 0 to 1000000000.")
    return number


_tauri_flag = partial(
    click.option, is_flag=True, hidden=True, expose_value=False, callback=_refuse_tauri_flag
)


@command(
    "run",
    "ace-hitl drill run --script sign-in.yml --report report.json -- npm start",
    "ace-hitl drill run --script sign-in.yml --url http://127.0.0.1:3000 -- npm start",
)
@file_option("--script", help="The steps, in JSON or YAML.")
@file_option(
    "--report",
    "reports",
    multiple=True,
    help="Write the report as JSON, or as a table if FILE ends in .md. Repeat it for both.",
)
@click.option("--app", metavar="NAME", help="A label for the gates and the report.")
@click.option(
    "--url", metavar="URL", help="The app's page, for selectors. The app is ready once it answers."
)
@click.option("--headed", is_flag=True, help="Show the browser, so that a person can act in it.")
@click.option("--selector", metavar="CSS", help="A last check: this element has text.")
@click.option("--expect-text", help="A last check: that element, or the app's output, has it.")
@click.option(
    "--timeout-seconds",
    callback=_not_negative,
    default=180,
    metavar="N",
    help="How long the app may take to be ready. Default: 180.",
)
@click.option(
    "--interval-ms",
    callback=_not_negative,
    default=500,
    metavar="N",
    help="The pause between looks at a page or a command. Default: 500.",
)
@_tauri_flag("--require-frontend")
@_tauri_flag("--require-drive-bridge")
@click.argument("command", metavar="[-- COMMAND...]", nargs=-1)
def _run(console: Console, /, script: str | None, reports: tuple[str, ...], **given: Any) -> None:
    """Run a drill's script around the app that COMMAND starts.

    In order: setup, start, readiness, gates, checks, stop, teardown. Each gate is an event:
    answer it here, or wherever you answer others.

    Exit 0: passed. 1: a step failed or the app died. 2: bad script. 5: a gate ran out of time.
    6: a gate was cancelled. 7: a person failed or aborted it. 130: interrupted.
    """
    from ace_hitl.drills import runner
    from ace_hitl.drills.interrupts import Interrupts
    from ace_hitl.drills.report import ReportFile
    from ace_hitl.drills.script import Options

    hitl = console.hitl(face="drill")
    given["timeout_seconds"] = given["timeout_seconds"] or 180
    options = Options(workspace=os.getcwd(), **given)
    steps = _load(script, options)
    files = [ReportFile(name, script) for name in reports]
    if runner.needs_browser(steps, options):
        by_hand = "Without --url, a gate with a selector is answered by hand."
        require_extra("browser", "playwright", "Watching a page", by_hand)
    for file in files:
        file.clear()
    interrupts = Interrupts()
    with interrupts.caught():
        report = runner.run(hitl, steps, options, _terminal_for(console, hitl), interrupts)
        code = _deliver(console, report, files)
    click.get_current_context().exit(code)


drill = group(
    "drill", "Take an app through gates, or ace-hitl through its interfaces.", _run, selftest
)


def _load(name: str | None, options: "Options") -> "Script":
    from ace_hitl.drills.script import Script, load, with_options

    if not name:
        return with_options(Script(), options)
    with opened(name, "--script") as file:
        text = read_text(file, f"script {name}", MIB)
    return with_options(load(text, name, options), options)


def _deliver(console: Console, report: "Report", files: "list[ReportFile]") -> int:
    errors = []
    for file in files:
        try:
            file.write(report)
        except StorageError as error:
            errors.append((error.code, str(error)))
    try:
        console.result(report, _readable(console, report))
    except BrokenPipeError:
        _silence(sys.stdout)
    except StorageError as error:
        errors.append((error.code, str(error)))
    if failure := report["failure"]:
        errors.append((failure["code"], f"The drill did not pass. {failure['message']}"))
    for code, message in errors:
        _write_or_drop(partial(console.error, code, message))
    return int(report["exitCode"] or bool(errors))


def _readable(console: Console, report: "Report") -> str:
    """A table that wraps is unreadable, and a terminal has shown each step already."""
    from shutil import get_terminal_size

    from ace_hitl.drills.report import render, verdict

    whole = render(report)
    if not console.terminal:
        return whole
    fits = max(map(len, whole.split("\n"))) <= get_terminal_size().columns
    return f"\n{whole if fits else verdict(report)}"


def _terminal_for(console: Console, hitl: "Hitl") -> "Terminal":
    from ace_hitl.drills.context import Terminal
    from ace_hitl.people.shared.clipboard import copy

    at_prompt = False

    def write(line: "Line") -> None:
        nonlocal at_prompt
        shown = "\n" * at_prompt + "| " * (line.kind == "output") + line.text
        at_prompt = False
        about = {"id": line.event_id} if line.event_id else {}
        _write_or_drop(partial(console.aside, line.kind, {"message": line.text, **about}, shown))

    def prompt(event: Event, default: str | None) -> None:
        from ace_hitl.people.prompts import prompt_for

        nonlocal at_prompt
        at_prompt = True
        try:
            prompt_for(hitl, event, default=default)
        except (OSError, termios.error):  # The terminal has gone, and other faces may answer.
            _silence(sys.stderr)
        finally:
            at_prompt = False

    return Terminal(write, os.isatty(2), prompt if _owns_terminal() else None, copy)


def _owns_terminal() -> bool:
    """A background job that read from its terminal would be stopped, deadlines and all."""
    try:
        return os.tcgetpgrp(0) == os.getpgrp()
    except OSError:
        return os.isatty(0)


def _write_or_drop(write: Callable[[], None]) -> None:
    """The clean-up must go on when the terminal or the reader has gone."""
    try:
        write()
    except OSError:
        _silence(sys.stderr)


def _silence(stream: TextIO) -> None:
    """Or Python would fail again, flushing at exit, and change the exit code."""
    with suppress(OSError), open(os.devnull, "w") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())
