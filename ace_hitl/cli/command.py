"""What all commands share, and what the Ruby tool's parser does that Click does not."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial, reduce
from typing import Any

import click

from ace_hitl.model.errors import HitlError, missing_extra
from ace_hitl.model.folders import NEXT
from ace_hitl.model.times import read_duration
from ace_hitl.model.values import KINDS, PRIORITIES

Decorator = Callable[[Any], Any]
Surplus = str | Callable[[click.Context, list[str]], str] | None
_COMPLETED_SETTLED = 200


class Command(click.Command):
    """Takes unique prefixes of long options and `--no-` forms of switches; refuses empty values."""

    allow_extra_args = True  # Refused below, in the Ruby tool's words.

    def __init__(self, *args: Any, surplus: Surplus = None, **kwargs: Any):
        """`surplus` is said in place of unexpected arguments, where those may be a secret."""
        super().__init__(*args, **kwargs)
        self._surplus = surplus
        self.params += _common_switches()

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if ctx.resilient_parsing:
            return super().parse_args(ctx, args)
        try:
            extra = super().parse_args(ctx, self._spelled_out(ctx, args))
        except click.MissingParameter as error:
            name = error.param.name if error.param else "argument"
            said = "Title required" if name == "title" else f"Missing required argument: {name}"
            raise click.UsageError(said, ctx) from None
        if extra:
            takes_text = any(p.name in _TEXTS for p in self.params if isinstance(p, click.Argument))
            hint = "\nPut quotes around a text of several words." if takes_text else ""
            surplus = self._surplus(ctx, extra) if callable(self._surplus) else self._surplus
            said = surplus or " ".join(extra) + hint
            raise click.UsageError(f"Unexpected arguments: {said}", ctx)
        return extra

    def _spelled_out(self, ctx: click.Context, args: list[str]) -> list[str]:
        options = [param for param in self.get_params(ctx) if isinstance(param, click.Option)]
        takes_value = {name: not option.is_flag for option in options for name in option.opts}
        negations = {
            f"--no-{name[2:]}": option.opts
            for option in options
            for name in option.opts
            if option.is_flag and name.startswith("--")
        }
        words: list[list[str]] = []
        rest = iter(args)
        for word in rest:
            if word == "--":
                words.append([word, *rest])
            elif word.startswith("--"):
                name, equals, value = word.partition("=")
                name = _completed(name, [*takes_value, *negations])
                if name in negations and not equals:
                    words = [given for given in words if given[0] not in negations[name]]
                elif takes_value.get(name):
                    words.append(_with_value(ctx, name, value if equals else next(rest, None)))
                else:
                    words.append([name + equals + value])
            elif word.startswith("-") and _ends_wanting_value(word, takes_value):
                words.append(_with_value(ctx, word, next(rest, None)))
            elif word.startswith("-") and " " in word and word[:2] not in takes_value:
                raise click.UsageError(f"Put -- before text that starts with a dash: {word}", ctx)
            else:
                words.append([word])
        return [word for given in words for word in given]

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        _write_examples(self.epilog, formatter)


class Group(click.Group):
    """A command with commands of its own. By itself it prints its help."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        """As they were given, which is the order of use."""
        return list(self.commands)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Each with its whole first sentence, which Click would cut at the end of the line."""
        rows = [(name, each.get_short_help_str(limit=200)) for name, each in self.commands.items()]
        with formatter.section("Commands"):
            formatter.write_dl(rows)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        _write_examples(self.epilog, formatter)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in self.commands and not ctx.resilient_parsing:
            known = ", ".join(self.commands)
            raise click.UsageError(f"unknown command '{self.name} {args[0]}'. Known: {known}", ctx)
        return super().resolve_command(ctx, args)


def _write_examples(epilog: str | None, formatter: click.HelpFormatter) -> None:
    examples = "".join(f"  {line}\n" for line in (epilog or "").splitlines())
    formatter.write(f"\nExamples:\n{examples}" if examples else "")


_TEXTS = ("question", "title", "text", "prompt", "line", "label")


def _completed(prefix: str, names: list[str]) -> str:
    matches = [name for name in names if name.startswith(prefix)]
    return matches[0] if len(matches) == 1 else prefix


def _ends_wanting_value(word: str, takes_value: dict[str, bool]) -> bool:
    wanting = [takes_value.get(f"-{letter}") for letter in word[1:]]
    return wanting[-1:] == [True] and True not in wanting[:-1]


def _with_value(ctx: click.Context, name: str, value: str | None) -> list[str]:
    # An empty value is nearly always an unset variable, and `--expect ""` must not pass.
    if not value:
        raise click.UsageError(f"Option '{name}' needs a value, and it may not be empty.", ctx)
    return [name, value]


def _switch(*names: str, **settings: Any) -> click.Option:
    return click.Option(names, is_flag=True, expose_value=False, **settings)


def _json_switch() -> click.Option:
    return _switch("--json", callback=_use_json, is_eager=True, help="Print one line of JSON.")


@cache
def _common_switches() -> tuple[click.Option, ...]:
    """Made once, as a module of many commands would spend a millisecond on them."""
    ignored = ("quiet", "verbose", "debug")
    return _json_switch(), *(_switch(f"-{name[0]}", f"--{name}", hidden=True) for name in ignored)


def _use_json(ctx: click.Context, _: click.Parameter, wanted: bool) -> None:
    if ctx.obj:
        ctx.obj.json |= wanted


def _use_session(ctx: click.Context, _: click.Parameter, session: str | None) -> None:
    if ctx.obj:
        ctx.obj.session = session


def command(
    name: str, *examples: str, surplus: Surplus = None, cls: type[Command] = Command
) -> Callable[[Callable[..., None]], Command]:
    """The function gets the `Console` as its first argument."""

    def decorate(function: Callable[..., None]) -> Command:
        epilog = "\n".join(examples)
        return click.command(name, cls=cls, epilog=epilog, surplus=surplus)(
            click.pass_obj(function)
        )

    return decorate


def group(name: str, help: str, *commands: Command, options: Sequence[click.Option] = ()) -> Group:
    """Its examples are the first of each of its commands."""

    @click.pass_context
    def show_help(ctx: click.Context, /, **_: object) -> None:
        if ctx.invoked_subcommand is None:
            ctx.obj.result({"help": ctx.get_help()}, ctx.get_help())

    return Group(
        name,
        commands,
        invoke_without_command=True,
        callback=show_help,
        params=[*options, _json_switch()],
        help=help,
        epilog="\n".join((member.epilog or "").partition("\n")[0] for member in commands),
    )


def _to_seconds(_: click.Context, __: click.Parameter, text: str | None) -> float | None:
    return None if text is None else read_duration(text)


def _split_commas(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> list[str]:
    return [tag.strip() for text in texts for tag in text.split(",") if tag.strip()]


def words(*offered: str) -> Callable[[click.Context, click.Parameter, str], list[str]]:
    """Completes to these, and leaves checking the value to `Hitl`."""
    return lambda _, __, typed: [word for word in offered if word.startswith(typed)]


def together(*decorators: Decorator) -> Decorator:
    return lambda function: reduce(lambda done, add: add(done), reversed(decorators), function)


def one_of(name: str, offered: Sequence[str], **settings: Any) -> Decorator:
    """Unlike `click.Choice`, it leaves checking the value to `Hitl`."""
    return click.option(name, metavar="|".join(offered), shell_complete=words(*offered), **settings)


def repeatable(*names: str, help: str, **settings: Any) -> Decorator:
    return click.option(*names, multiple=True, help=f"{help} Repeatable.", **settings)


duration = partial(click.option, metavar="TIME", callback=_to_seconds)
file_option = partial(click.option, metavar="FILE", type=click.Path())
comma_list = partial(click.option, multiple=True, metavar="A,B", callback=_split_commas)
tags_option = partial(comma_list, "-T", "--tags")
priority_option = partial(one_of, "--priority", PRIORITIES)


def complete_event_ids(context: click.Context, _: click.Parameter, typed: str) -> list[Any]:
    from click.shell_completion import CompletionItem

    from ace_hitl.api.hitl import Hitl
    from ace_hitl.model.text import one_line, visible

    with suppress(HitlError):
        hitl = Hitl(face="cli", on_warning=lambda _: None)
        with hitl.retrying_for(0):  # The shell is frozen meanwhile.
            events = [row for row in hitl._latest(_COMPLETED_SETTLED, "all") if row.folder == NEXT]
            if context.parent and context.parent.command.name == "thread":
                events += hitl.summaries(scope="all", folder="threads")
        events.sort(key=lambda row: row.created_at)
        return [
            CompletionItem(event.id, help=visible(one_line(event.title))[:60])
            for event in events
            if event.id.startswith(typed)
        ]
    return []


ref_argument = click.argument("ref", metavar="ID", shell_complete=complete_event_ids)
optional_ref_argument = click.argument(
    "ref", metavar="[ID]", required=False, shell_complete=complete_event_ids
)
kind_option = click.option(
    "-k", "--kind", metavar="KIND", shell_complete=words(*KINDS), help=", ".join(KINDS)
)
session_option = click.option(
    "--session",
    metavar="ID",
    expose_value=False,
    callback=_use_session,
    help="The agent's session. Default: $ACE_SESSION_ID, or its host's variable.",
)
scope_option = one_of(
    "--scope",
    ("current", "all"),
    help="Worktrees to look in. Default: all in the main checkout, current in a linked one.",
)
amend_option = click.option(
    "--amend", is_flag=True, help="Replace an answer that no wait and no effect has used."
)
answer_options = together(
    click.option(
        "--note",
        default="",
        metavar="TEXT",
        help="A remark for the asker. What you approve still runs now and unchanged.",
    ),
    click.option(
        "--expect",
        metavar="DIGEST",
        help="Refuse, unless it rejects, if the event has another digest.",
    ),
    click.option(
        "--accept-changes",
        metavar="DIGEST",
        help="Approve although things have changed since the ask. "
        "`show` prints what, and this digest.",
    ),
    click.option(
        "--outside-sandbox",
        is_flag=True,
        help="Run a sandboxed asker's effect here, as you. "
        "Its agent can still change what that reads.",
    ),
    amend_option,
)
any_answer_option = click.option(
    "--any-answer",
    is_flag=True,
    help="Exit 0 also on a no in words, or a choice such as cancel. A rejection still exits 7.",
)


def require_extra(extra: str, package: str, what: str, otherwise: str = "") -> None:
    """For a part that needs a package beyond the base install."""
    from importlib.util import find_spec

    if not find_spec(package):
        raise missing_extra(extra, package, what, otherwise)
