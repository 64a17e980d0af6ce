import re
import shlex
import sys
from datetime import datetime
from itertools import islice
from typing import Any

import click

from ace_hitl.cli.command import (
    Command,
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
from ace_hitl.model.rules import (
    SESSION_HOURS,
    STARTING_PRESETS,
    PolicyChange,
    Rule,
    command_to_allow,
    extent,
    in_quotes,
    is_outside,
)
from ace_hitl.model.text import one_line
from ace_hitl.model.trust import ADVICE
from ace_hitl.model.values import RISKS, Action

_EXIT_CODES = {"allow": 0, "ask": NoAnswerError.exit_code, "deny": DeclinedError.exit_code}
_UNTRUSTED = {"allow": "  (not trusted)", "deny": "  (removed, which is not trusted)"}
_NO_POLICY = "There is no .ace/hitl/policy.yml. To start one: ace-hitl policy init"
_MOST_SUGGESTIONS = 20
_user_option = click.option(
    "--user", is_flag=True, help="Write to ~/.ace/hitl/policy.yml, which holds in every project."
)


class _TakesLine(Command):
    """Where a command line was left without quotes, its options must not be taken for ours."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        words, options = self._sorted(ctx, args)
        takes_several = any(param.nargs == -1 for param in self.params)
        is_bare = words and not re.search(r"^(-|(preset|read|write|tool):)|\s", words[0])
        is_surplus = any(word.startswith("-") or not takes_several for word in words[1:])
        if is_bare and is_surplus and not ctx.resilient_parsing:
            meant = " ".join((ctx.command_path, in_quotes(words), *map(shlex.quote, options)))
            raise click.UsageError(f"Put the command's words in quotes:\n  {meant}", ctx)
        return super().parse_args(ctx, args)

    def _sorted(self, ctx: click.Context, args: list[str]) -> tuple[list[str], list[str]]:
        """The line's words, and our options with their values. Those may be cut short."""
        own = [p for p in self.get_params(ctx) if isinstance(p, click.Option) and not p.hidden]
        is_flag = {name: option.is_flag for option in own for name in option.opts}
        words: list[str] = []
        options: list[str] = []
        rest = iter(args)
        for word in rest:
            start, equals, _ = word.partition("=")
            names = [name for name in is_flag if name.startswith(start)]
            if word == "--" and not words:
                words += rest
            elif start in is_flag or (start.startswith("--") and len(names) == 1):
                options += [word, *islice(rest, 0 if equals or is_flag[names[0]] else 1)]
            else:
                words.append(word)
        return words, options


@command("init", "ace-hitl policy init")
@_user_option
def init(console: Console, /, user: bool) -> None:
    """Write a first policy: agents may read and edit in the worktree, but not credentials.

    On a terminal it offers the project's test, build and lint tasks. A policy that is there stays.
    """
    change = console.hitl().policy.init(user=user)
    presets = {rule.text for rule in change.present if rule.kind == "preset"}
    missing = [f"preset:{name}" for name in STARTING_PRESETS if name not in presets]
    if change.added:
        rows = (_row(rule) for rule in change.added if rule.decision == "allow")
        lines = [f"Created {change.file}:", *rows, "The usual credential files are denied."]
    else:
        lines = [f"{change.file} is there already, and stays as it is. See: ace-hitl policy show"]
        adding = f"To add the presets: {command_to_allow(missing)}{' --user' * user}"
        lines += [adding] if missing else []
    console.result(change, "\n".join((*lines, *change.cautions)))
    offer_tasks(console, change.offers)


def offer_tasks(console: Console, offers: tuple[str, ...]) -> None:
    if console.json or not offers:
        return
    if not (console.terminal and sys.stdin and sys.stdin.isatty()):
        console.say(f"\nTo allow the project's own tasks too: {command_to_allow(offers)}")
        return
    import termios

    rows = "".join(f"  {number:>2}  {text}\n" for number, text in enumerate(offers, 1))
    termios.tcflush(sys.stdin, termios.TCIFLUSH)  # What was typed ahead is no answer to this.
    console.say(f"\nThe project's own tasks. They run code that an agent can edit.\n{rows}")
    while (chosen := _chosen(console, offers)) is None:
        console.say(f"Type y, n, or numbers from 1 to {len(offers)}.")
    if chosen:
        change = console.hitl().policy.allow(chosen)
        console.say("\n".join(_changed(change, "Added to")))
    else:
        console.say("None was allowed. The inbox offers each when it is first asked.")


def _chosen(console: Console, offers: tuple[str, ...]) -> list[str] | None:
    console.say_as_is("Allow them without asking? [y/N, or numbers] ", end="")
    said = sys.stdin.readline().strip().lower()
    if said in ("y", "yes", "all", "", "n", "no", "none"):
        return [*offers] if said in ("y", "yes", "all") else []
    numbered = {str(number): text for number, text in enumerate(offers, 1)}
    numbers = re.split(r"[\s,]+", said)
    return [numbered[number] for number in numbers] if numbered.keys() >= {*numbers} else None


@command(
    "check",
    'ace-hitl policy check "git status && make test"',
    "ace-hitl policy check --tool Write --write logs/today.txt",
    cls=_TakesLine,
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
        said = f"{part.stake}. It {part.reason}" if part.stake else part.reason
        lines.append(f"  {part.decision:<5}  `{one_line(part.subject)}` {one_line(said)}{source}")
    if verdict.offers:
        lines.append(f"To allow it and its like: {command_to_allow(verdict.offers)}")
    lines += filter(None, [verdict.no_offer])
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
    lines += [f"max_risk: {policy.max_risk}" if lines else _NO_POLICY]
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
    cls=_TakesLine,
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
    place = f"the session's rules, until {_time(change.until)}" if change.until else change.file
    lines = _changed(change._replace(file=place), "Added to", explained=True)
    console.result(change, "\n".join((*lines, *change.cautions)))


@command(
    "remove",
    'ace-hitl policy remove "make test"',
    "ace-hitl policy remove preset:edit",
    cls=_TakesLine,
)
@click.argument("text", metavar="RULE")
@click.option("--user", is_flag=True, help="Only from ~/.ace/hitl/policy.yml.")
@click.option("--for-session", metavar="ID", help="Only from this session's rules.")
def remove(console: Console, /, text: str, user: bool, for_session: str | None) -> None:
    """Take a rule back, wherever it stands.

    Write RULE as `policy allow` takes it, or as `policy show` prints it.
    """
    change = console.hitl().policy.remove(text, user=user, session=for_session)
    lines = []
    for file in dict.fromkeys(rule.file for rule in change.removed):
        rules = [rule for rule in change.removed if rule.file == file]
        lines += [f"Removed from {file if rules[0].line else 'a session'}:", *map(_row, rules)]
    console.result(change, "\n".join((*lines, *change.cautions)))


@command("suggest", "ace-hitl policy suggest")
def suggest(console: Console, /) -> None:
    """Propose rules for what you have approved, with the prompts that each would have saved.

    Nothing changes until you run a command that it prints.
    """
    found = console.hitl().policy.suggest()
    lines = ["Prompts  To stop them"] if found else ["No rule would have saved an approval."]
    for each in found[:_MOST_SUGGESTIONS]:
        lines += [f"{each.prompts:>7}  {each.command}", f"         such as: {each.example}"]
    if rest := found[_MOST_SUGGESTIONS:]:
        lines.append(f"There are {len(rest)} more, which --json lists.")
    console.result(found, "\n".join(lines))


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
    """Add what is safe of Claude Code's or agent-intercom's rules, and list the rest with reasons.

    With no FILE, it reads the project's .claude/settings.json, .claude/settings.local.json and
    .intercom/settings.json.
    """
    change = console.hitl().policy.import_settings(file, user=user, dry_run=dry_run)
    lines = _changed(change, "Would add to" if dry_run else "Added to") or ["No rule to add."]
    if change.max_risk:
        lines.append(f"{'Would set' if dry_run else 'Set'} max_risk: {change.max_risk}")
    if change.skipped:
        lines += ["Not carried over:", *(f"  {what}\n      {why}" for what, why in change.skipped)]
    console.result(change, "\n".join((*lines, *change.cautions)))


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
    "policy",
    "Rules that answer before a person is asked.",
    init,
    check,
    show,
    allow,
    remove,
    suggest,
    save,
    import_,
)
