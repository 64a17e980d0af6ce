import re
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, get_args

import click

from ace_hitl.cli.command import answer_options, command, ref_argument, scope_option, words
from ace_hitl.cli.console import Console
from ace_hitl.model import describe, receipts
from ace_hitl.model.errors import InvalidInputError, NoAnswerError
from ace_hitl.model.folders import ARCHIVE, NEXT
from ace_hitl.model.plain import to_plain
from ace_hitl.model.text import as_written
from ace_hitl.model.values import Event, Reach

_RESUMPTIONS = {
    "dispatched": "Resume dispatched: mode={mode} details={details}\n"
    "HITL event archived after successful dispatch.",
    "waiter_active": "Resume dispatch skipped: active waiter lease detected.",
    "collected": "Resume dispatch skipped: a waiter already has the answer.",
    "repeated": "Resume dispatch skipped: it was dispatched before.",
    "unfinished": "Resume dispatch skipped: one began at {details}. It is still running, or was "
    "killed and may have run.",
    "rejected": "Resume dispatch skipped: the answer reads as a no, so this was not run: {details}",
    "manual": "Resume is an agent command, so no shell ran it. Give it to the agent: {details}",
    "nothing": "Nothing to resume: the event has no agent session and no resume instructions.",
}


def _pairs(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> dict[str, Any]:
    """A repeated key forms a list."""
    fields: dict[str, Any] = {}
    for text in texts:
        key, equals, spelled = (part.strip() for part in text.partition("="))
        if not (key and equals):
            raise InvalidInputError(f"Invalid format '{text}': expected key=value")
        value = _value(spelled)
        fields[key] = [*_items(fields[key]), *_items(value)] if key in fields else value
    return fields


def _value(text: str, *, in_list: bool = False) -> Any:
    if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'":
        return text[1:-1]
    if text.startswith("[") and text.endswith("]") and not in_list:
        items = re.findall(r"""\s*+((?:"[^"]*+"|'[^']*+')?[^,]*+),?""", text[1:-1])
        return [_value(item.strip(), in_list=True) for item in items if item.strip()]
    return as_written(text)


def _items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _inputs(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    """Values stay text, and out of the errors."""
    inputs: dict[str, str] = {}
    for name, equals, value in (text.partition("=") for text in texts):
        if not (name and equals):
            raise InvalidInputError("--input takes NAME=VALUE.")
        if name in inputs:
            raise InvalidInputError(f"--input {name} is given twice. Keep one.")
        inputs[name] = value
    return inputs


def _field_option(name: str, help: str) -> Callable[[Any], Any]:
    return click.option(name, multiple=True, metavar="KEY=VALUE", callback=_pairs, help=help)


@command(
    "update",
    'ace-hitl update abc123 --answer "Use JWT with refresh tokens"',
    "ace-hitl update abc123 --answer approve --resume",
    'ace-hitl update abc123 --choice reject --note "Take a backup first"',
    "ace-hitl update abc123 --choice ship --input ticket=OPS-12",
    "ace-hitl update abc123 --choice approve --always repository",
    "ace-hitl update abc123 --set status=on-hold --add tags=legal",
    "ace-hitl update abc123 --move-to archive",
)
@ref_argument
@click.option("--answer", help="Answer it. The first answer wins.")
@click.option(
    "--choice",
    "choices",
    multiple=True,
    metavar="ID",
    help="Answer with this choice. Repeatable, for a multiple selection.",
)
@click.option(
    "--input",
    "inputs",
    multiple=True,
    metavar="NAME=VALUE",
    callback=_inputs,
    help="Answer with this input of its form. Repeatable. Never a sensitive one: use deliver.",
)
@answer_options
@_field_option("--set", "Set a key in the header. Repeatable.")
@_field_option("--add", "Add to a list in the header. Repeatable.")
@_field_option("--remove", "Remove from a list in the header. Repeatable.")
@click.option(
    "-m",
    "--move-to",
    metavar="FOLDER",
    shell_complete=words(NEXT, ARCHIVE),
    help="Move it to archive, next, or a folder of your own.",
)
@click.option(
    "--always",
    type=click.Choice(get_args(Reach)),
    help="With the approval of an action: allow its like from now on, this far.",
)
@click.option(
    "--rule",
    "rules",
    multiple=True,
    metavar="TEXT",
    help="With --always: a rule that `show` offers. Repeatable. Without it, a terminal asks.",
)
@click.option("--resume", is_flag=True, help="Hand the answer to an agent that is not waiting.")
@scope_option
def update(
    console: Console,
    /,
    ref: str,
    resume: bool,
    always: str | None,
    rules: tuple[str, ...],
    **options: Any,
) -> None:
    """Change an event. The order is: set, add, remove, answer, move, resume."""
    if always:
        _approve_always(console, ref, always, rules, resume=resume, **options)
        return
    if rules:
        raise click.UsageError("--rule goes with --always.")
    answers = any(options[key] for key in ("answer", "choices", "inputs", "note"))
    if not (resume or answers or any(options[key] for key in ("set", "add", "remove", "move_to"))):
        raise click.UsageError("No update operations specified")
    hitl = console.hitl()
    if resume:
        hitl._require_resuming()
    event = hitl.update(ref, **options)
    folder = "root" if event.folder == NEXT else f"_{event.folder}"
    lines = [
        f"HITL event updated: {describe.name(event)}" + f" -> {folder}" * bool(options["move_to"])
    ]
    lines += receipts.taken_as(event) if answers else []
    if answers and event.action and not console.json:
        rule = hitl.policy.offer(event.id, scope=options["scope"])
        lines += [receipts.rule_offer(event, rule)] if rule else []
    if not (resume and console.json):
        console.result(event, "\n".join(lines))
    if not resume:
        return

    def announce(line: str) -> None:
        console.inform("running", {"command": line}, describe.labelled("Running", line))

    status, event, mode, details = hitl.resume(ref, scope=options["scope"], on_run=announce)
    console.result(
        to_plain(event) | {"resume": {"status": status, "mode": mode, "details": details}},
        _RESUMPTIONS[status].format(mode=mode, details=details),
    )


def _approve_always(
    console: Console, ref: str, reach: str, rules: tuple[str, ...], **options: Any
) -> None:
    from ace_hitl.model import explanations

    said = [*options.pop("choices"), *filter(None, [options.pop("answer")])]
    expect, note, scope = (options.pop(name) for name in ("expect", "note", "scope"))
    if said != ["approve"] or any(options.values()):
        raise click.UsageError(
            "--always goes with --choice approve, and else only with --rule, --note and --expect."
        )
    hitl = console.hitl()
    if not rules and (rules := explanations.offers(event := hitl.show(ref, scope=scope))):
        _require_consent(console, event, reach)
        expect = expect or event.digest
    result = hitl.policy.approve_always(
        ref, rules, reach, expect=expect, note=note or "", scope=scope
    )
    lines = [f"HITL event updated: {describe.name(result.event)}"]
    if result.failure:
        console.warn(explanations.always_allowed(result))
    else:
        lines.append(explanations.always_allowed(result))
    fields = {name: value for name, value in to_plain(result).items() if name != "event"}
    console.result(to_plain(result.event) | {"always": fields}, "\n".join(lines))


def _require_consent(console: Console, event: Event, reach: str) -> None:
    """Nobody saves a rule that they have not seen."""
    from ace_hitl.model import explanations
    from ace_hitl.people.keyboard import Keyboard

    if reach not in explanations.reaches(event):
        return  # The core refuses it, and says which are possible.
    keyboard = Keyboard(sys.stderr)
    rules = f"This allows {explanations.REACHES[reach]}: {explanations.spell_offers(event)}."
    if console.json or not keyboard.is_terminal:
        way = explanations.always_command(event, reach)
        raise InvalidInputError(f"Nothing was sent. {rules} If you want that: {way}")
    keyboard.show_question([*describe.terms(event._replace(choices=())), rules], event)
    keyboard.forget_typed_ahead()
    with suppress(EOFError):
        if keyboard.line("To approve it and save that, type yes: ", lambda: None).strip() == "yes":
            return
    raise NoAnswerError(f"Nothing was sent. {event.id} is still pending.", event=event)
