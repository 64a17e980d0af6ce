from datetime import datetime
from typing import Any

import click

from ace_hitl.cli.command import (
    command,
    group,
    one_of,
    ref_argument,
    repeatable,
    scope_option,
    session_option,
)
from ace_hitl.cli.console import Console
from ace_hitl.model.errors import DeclinedError, InvalidInputError, NoAnswerError
from ace_hitl.model.rules import SESSION_HOURS, PolicyChange, Rule, extent, is_outside
from ace_hitl.model.text import one_line
from ace_hitl.model.trust import ADVICE
from ace_hitl.model.values import RISKS, Action

_EXIT_CODES = {"allow": 0, "ask": NoAnswerError.exit_code, "deny": DeclinedError.exit_code}
_UNTRUSTED = {"allow": "  (not trusted)", "deny": "  (removed, which is not trusted)"}
_user_option = click.option(
    "--user", is_flag=True, help="Write to ~/.ace/hitl/policy.yml, which holds in every project."
)


@command(
    "check",
    'ace-hitl policy check "git status && make test"',
    "ace-hitl policy check --tool Write --write logs/today.txt",
)
@click.argument("line", required=False)
@click.option("--tool", metavar="NAME", help="The tool that the agent calls.")
@repeatable("--read", "reads", metavar="PATH", help="A path it reads.")
@repeatable("--write", "writes", metavar="PATH", help="One it writes.")
@one_of("--risk", RISKS, default="low", help="Default: low.")
@session_option
def check(console: Console, /, line: str | None, **action: Any) -> None:
    """Explain what policy says of a command line, a tool or a path. Nothing runs, nobody is asked.

    Put the line in quotes. Exit 0: allowed. 5: a person would be asked. 7: denied.
    """
    verdict = console.hitl().policy.check(Action(line, **action))
    lines = [f"{verdict.decision}: {verdict.reason}"]
    for part in verdict.parts:
        source = f" ({part.file})" if part.file else ""
        lines.append(f"  {part.decision:<5}  `{one_line(part.subject)}` {part.reason}{source}")
    console.result(verdict, "\n".join(lines))
    click.get_current_context().exit(_EXIT_CODES[verdict.decision])


@command("show", "ace-hitl policy show")
def show(console: Console, /) -> None:
    """The rules in force here, by file and line. Exit 2 if a file is broken."""
    hitl = console.hitl()
    policy = hitl.policy.show()
    lines = []
    for file in dict.fromkeys((*policy.files, *(str(rule.file) for rule in policy.untrusted))):
        lines += [file, *(_row(rule) for rule in policy.rules if rule.file == file)]
        lines += [_row(r) + _UNTRUSTED[r.decision] for r in policy.untrusted if r.file == file]
    lines += [f"max_risk: {policy.max_risk}" if lines else "There is no .ace/hitl/policy.yml."]
    for session in dict.fromkeys(each.session for each in policy.of_sessions):
        own = (each for each in policy.of_sessions if each.session == session)
        lines.append(f"Only for the session {one_line(session)}:")
        lines += [f"{_row(each.rule)}  (until {_time(each.until)})" for each in own]
    if policy.untrusted or policy.untrusted_max_risk:
        lines.append(f"The project's policy has changes that are not trusted. {ADVICE}")
    if hitl.server_url:
        lines.insert(0, f"Policy is that of {hitl.server_url}. Files here count for nothing.")
    how = "Ignored, on this machine" if hitl.server_url else "Only its deny rules count"
    lines += [f"{how}: {file}" for file in policy.ignored]
    console.result(policy, "\n".join(lines))
    if policy.faults:
        said = "\n".join((*policy.faults, "Nothing is allowed until that is fixed."))
        raise InvalidInputError(said, code="invalid_settings")


@command(
    "allow",
    'ace-hitl policy allow "make test"',
    "ace-hitl policy allow preset:temp read:~/src/other --user",
)
@click.argument("text", nargs=-1, required=True, metavar="RULE...")
@_user_option
@click.option(
    "--for-session", metavar="ID", help=f"Only for this agent's session, for {SESSION_HOURS} hours."
)
def allow(console: Console, /, text: tuple[str, ...], user: bool, for_session: str | None) -> None:
    """Let agents do this without asking, in this repository.

    A RULE is a command's first words in quotes, or exact:LINE, read:GLOB, write:GLOB, tool:NAME
    or preset:NAME.
    """
    change = console.hitl().policy.allow(text, user=user, session=for_session)
    if change.until:
        change_in = change._replace(file=f"the session's rules, until {_time(change.until)}")
    lines = _changed(change_in if change.until else change, "Added to", explained=True)
    console.result(change, "\n".join((*lines, *change.cautions)))


@command("save", "ace-hitl policy save abc123", 'ace-hitl policy save abc123 --prefix "git status"')
@ref_argument
@click.option(
    "--prefix",
    metavar="WORDS",
    help="Allow every command that starts with these words, or every call of this tool.",
)
@_user_option
@scope_option
def save(console: Console, /, ref: str, prefix: str | None, user: bool, scope: str | None) -> None:
    """Allow from now on the command line, or the paths, that a person approved in this event.

    A rule for a path allows whatever is written there later.
    """
    change = console.hitl().policy.save(ref, prefix=prefix, user=user, scope=scope)
    console.result(change, "\n".join(_changed(change, "Added to", explained=True)))


@command("import", "ace-hitl policy import --dry-run", "ace-hitl policy import old/settings.json")
@click.argument("file", required=False, type=click.Path())
@click.option("--dry-run", is_flag=True, help="Say what would be added, and write nothing.")
@_user_option
def import_(console: Console, /, file: str | None, dry_run: bool, user: bool) -> None:
    """Add what is safe of agent-intercom's settings, and list the rest with reasons.

    FILE defaults to the main checkout's .intercom/settings.json.
    """
    change = console.hitl().policy.import_intercom(file, user=user, dry_run=dry_run)
    lines = _changed(change, "Would add to" if dry_run else "Added to") or ["No rule to add."]
    if change.max_risk:
        lines.append(f"{'Would set' if dry_run else 'Set'} max_risk: {change.max_risk}")
    if change.skipped:
        lines += ["Not carried over:", *(f"  {what}\n      {why}" for what, why in change.skipped)]
    console.result(change, "\n".join(lines))


def _row(rule: Rule, *, explained: bool = False) -> str:
    is_explained = rule.decision == "allow" and (
        explained or rule.kind == "preset" or is_outside(rule)
    )
    remark = f" (advice: {rule.advice})" if rule.advice else extent(rule) * is_explained
    return f"  {rule.line or '':>4}  {rule.decision:<5}  {rule.name}{remark}"


def _time(moment: datetime) -> str:
    return f"{moment.astimezone():%a %H:%M}"


def _changed(change: PolicyChange, verb: str, *, explained: bool = False) -> list[str]:
    lines = []
    for heading, rules in ((verb, change.added), ("Already in", change.present)):
        rows = (_row(rule, explained=explained) for rule in rules)
        lines += [f"{heading} {change.file}:", *rows] if rules else []
    return lines


policy = group(
    "policy", "Rules that answer before a person is asked.", check, show, allow, save, import_
)
