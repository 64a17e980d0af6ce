import os
import sys
from functools import partial
from typing import Any

import click

from ace_hitl.cli.command import (
    any_answer_option,
    command,
    duration,
    file_option,
    kind_option,
    priority_option,
    repeatable,
    session_option,
    tags_option,
    words,
)
from ace_hitl.cli.console import Console
from ace_hitl.model.text import MAX_FILE_BYTES, too_large
from ace_hitl.model.values import Action, Choice, Effect, Event, Ref


@command(
    "ask",
    'ace-hitl ask "Deploy?" --confirm --wait --timeout 90 && ./deploy',
    'ace-hitl ask "Which queue?" --choice redis=Redis --choice pg=Postgres',
    'ace-hitl ask "Publish?" --key publish --effect-arg make --effect-arg publish',
    'ace-hitl ask "One-time code?" --secret --expires 5m --effect-arg ./sign-in',
    'ace-hitl ask "Release?" --form release.yml --attach plan.txt --priority high',
    "ace-hitl ask --file question.md --wait",
)
@click.argument("question", required=False)
@file_option(
    "--file",
    help="Ask from Markdown; - is stdin. Its YAML header has `question` or `title`, these options "
    "by name and a form's keys. Its body is the context. With no header, "
    "its opening heading or its only paragraph is the question.",
)
@click.option("--title", help="A short name for lists. Default: the question.")
@kind_option
@tags_option(help="Tags, separated by commas.")
@click.option(
    "--choice",
    "choices",
    multiple=True,
    metavar="ID[=LABEL]",
    help="An allowed answer. Repeatable. One such as no, reject, cancel or skip declines.",
)
@click.option("--confirm", is_flag=True, help="Offer approve and reject, as --kind approval does.")
@click.option("--recommend", metavar="ID", help="Mark this choice as the one that you would take.")
@file_option("--form", help="Choices and inputs, in JSON or YAML; - is stdin.")
@click.option(
    "--secret", is_flag=True, help="Ask for a code or token, for the effect or one consume."
)
@click.option("--body", help="Context for the person, in Markdown.")
@file_option("--body-file", help="The same; - is stdin.")
@file_option(
    "--attach", "attachments", multiple=True, help="Copy this file into the event. Repeatable."
)
@priority_option(help="Default: normal.")
@duration("--expires", help="After 90, 45s, 10m... cancel it, and let an unused approval lapse.")
@click.option(
    "--key",
    help="Asking again with this key on this branch returns the event, until it is collected.",
)
@file_option(
    "--pin", "pins", multiple=True, help="Refuse an approval if this file changes. Repeatable."
)
@repeatable(
    "--approver",
    "approvers",
    metavar="NAME",
    help="Only this token's owner, member of Slack or OS user may answer.",
)
@click.option("--wait", is_flag=True, help="Then block, as `wait` does.")
@duration("--timeout", help="With --wait: give up after 90, 45s, 10m... Default: 4h.")
@any_answer_option
@repeatable(
    "--effect-arg",
    metavar="WORD",
    help="One word of a command to run on approval; {answer} is replaced.",
)
@click.option("--effect-cwd", metavar="DIR", help="Where it runs. Default: here.")
@click.option("--effect-match", metavar="REGEX", help="Run only if the whole answer matches.")
@duration("--effect-timeout-s", help="End it after this long. Default: 2m.")
@repeatable("--effect-on", metavar="ID", help="A choice that runs it.")
@repeatable("--effect-env", metavar="NAME", help="A runner's variable to pass.")
@click.option(
    "--effect-independent",
    is_flag=True,
    help="It does not depend on the branch, the commit or the files, which may then change.",
)
@click.option(
    "--provider",
    metavar="NAME",
    shell_complete=words("auto", "local", "tmux", "lab"),
    help="auto, local, tmux, lab... Default: $ACE_HITL_PROVIDER, the settings, then lab.",
)
@click.option("--work", help="A label: the piece of work.")
@click.option("--attempt", envvar="LAB_ATTEMPT_ID", help="A label. Default: $LAB_ATTEMPT_ID.")
@click.option("--project", help="A label. Default: ace. A team's project comes from the token.")
@click.option("--harness", help="A label. Default: lab-admin.")
@click.option("--plan", help="A label. Default: ace-hitl ask.")
@session_option
def ask(console: Console, /, file: str | None, **options: Any) -> None:
    """Ask a person a question.

    With --wait, exit 0 means go ahead. For an approval, use --confirm or an effect.
    """
    if options["form"] == options["body_file"] == "-":
        raise click.UsageError("Only one of --body-file and --form can read stdin.")
    options["choices"] = [
        Choice(name, label) for name, _, label in (c.partition("=") for c in options["choices"])
    ]
    _refuse_file_name(options["question"] or "")
    if file:
        _add_file(console, file, options)
    if options["question"] is None:
        hint = ". Give `question` or `title` in the file's header." if file else ""
        raise click.UsageError(f"Question required{hint}")
    _ask(console, **options)


def _refuse_file_name(question: str) -> None:
    is_markdown = question.lower().endswith((".md", ".markdown")) and os.path.isfile(question)
    if is_markdown or question == "-":
        import shlex

        raise click.UsageError(
            f"That would ask the person only '{question}'. To ask what it holds: ace-hitl ask "
            f"--file {shlex.quote(question)}. To ask about it, write a sentence."
        )


def _add_file(console: Console, path: str, options: dict[str, Any]) -> None:
    from ace_hitl.cli.question_file import read_options

    if options["form"]:
        raise click.UsageError("Give --file or --form, not both. The header takes a form's keys.")
    if path == options["body_file"] == "-":
        raise click.UsageError("Only one of --file and --body-file can read stdin.")
    text = console.read_file(path, "question", "--file", MAX_FILE_BYTES)
    if len(text.replace("\r\n", "\n").encode()) > MAX_FILE_BYTES:
        raise too_large("question", MAX_FILE_BYTES)
    given = read_options(text, "stdin" if path == "-" else path, click.get_current_context())
    _check_attachments(console, given.get("attachments", ()))
    options |= given | {"choices": given.get("choices") or options["choices"]}
    options["question"] = options["question"] or options["title"]


def _check_attachments(console: Console, paths: tuple[str, ...]) -> None:
    """Policy judges a command line, and cannot see a path in a file that the line names."""
    if not (paths and (policy := console.hitl().policy).show().rules):
        return
    for path in paths:
        if (verdict := policy.check(Action(reads=(path,)))).decision != "allow":
            raise click.UsageError(
                f"Give {path} by --attach and not in the header, so that policy sees it. "
                + verdict.reason
            )


def _ask(
    console: Console,
    question: str,
    form: str | None,
    body_file: str | None,
    wait: bool,
    timeout: float | None,
    any_answer: bool,
    **options: Any,
) -> None:
    if (timeout is not None or any_answer) and not wait:
        raise click.UsageError(f"{'--any-answer' if any_answer else '--timeout'} goes with --wait.")
    if body_file and options["body"]:
        raise click.UsageError("Give --body or --body-file, not both.")
    if body_file:
        options["body"] = console.read_file(body_file, "body", "--body-file", MAX_FILE_BYTES)
    if form:
        _add_form(console, form, options)
    effect = _effect({key: options.pop(key) for key in [*options] if key.startswith("effect_")})
    hitl = console.hitl()
    event = hitl.ask(
        question,
        effect=effect,
        **{key: value for key, value in options.items() if value is not None},
    )
    if not wait:
        console.result(event, _asked(event, console.terminal))
        return
    from ace_hitl.cli.commands.waiting import report_wait

    said = _asked(event, sys.stderr is not None and sys.stderr.isatty())
    console.aside("waiting", {"id": event.id, "request_id": event.request_id}, said)
    waiting = partial(hitl.wait, event.id, timeout=timeout, any_answer=any_answer)
    report_wait(console, partial(waiting, first=bool(options["key"])))


def _add_form(console: Console, path: str, options: dict[str, Any]) -> None:
    from ace_hitl.form_files import parse
    from ace_hitl.model.forms import read_form

    text = console.read_file(path, "form", "--form", MAX_FILE_BYTES)
    form = read_form(parse(text, "stdin" if path == "-" else path))
    if form.choices and options["choices"]:
        raise click.UsageError("The form has choices of its own. Drop --choice, or move it there.")
    options |= form._replace(choices=form.choices or options["choices"])._asdict()


def _effect(options: dict[str, Any]) -> Effect | None:
    if all(value in (None, ()) or value is False for value in options.values()):
        return None
    return Effect(
        argv=options["effect_arg"],
        cwd=options["effect_cwd"],
        match=options["effect_match"],
        timeout_s=options["effect_timeout_s"] or 0,
        on=options["effect_on"],
        env=options["effect_env"],
        independent=options["effect_independent"],
    )


def _asked(event: Event, on_terminal: bool) -> str:
    """Programs parse the Ruby tool's three lines, and a lab's may do so in a pane."""
    provider, ref = event.request[:2] if event.request else ("", Ref())
    if on_terminal and provider != "lab":
        return f"HITL event: {event.id}\nA person can answer it with: ace-hitl answer {event.id}"
    address = f"ref {ref.session}/{ref.pane}" if ref.pane else "no pane"
    return (
        f"HITL event: {event.id}\n"
        f"Provider: {provider} ({address}, {ref.schema})\n"
        f"Lab request: {event.request_id}"
    )
