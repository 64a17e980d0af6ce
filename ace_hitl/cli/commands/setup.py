from typing import Any

import click

from ace_hitl.agents.hooks.call import HOSTS
from ace_hitl.cli.command import comma_list, command, words
from ace_hitl.cli.commands.hook import approval_options, plug_in, show_setup, user_option
from ace_hitl.cli.console import Console
from ace_hitl.model.version import __version__


@command(
    "init",
    "ace-hitl init --agent claude",
    "ace-hitl init --agent codex --agent gemini --approvals",
    "ace-hitl init --agent claude --undo",
    "ace-hitl init --agent claude --skills",
)
@comma_list(
    "--agent",
    "agents",
    metavar="|".join(HOSTS),
    shell_complete=words(*HOSTS),
    help="Give it a skill for asking, the MCP server and the hooks, in all worktrees. Repeatable.",
)
@user_option
@approval_options
@click.option("--undo", is_flag=True, help="Remove what --agent added.")
@click.option(
    "--skills",
    is_flag=True,
    help="Install every skill: for asking, for threads and for the self-test.",
)
@click.option("--force", is_flag=True, help="Replace skill files that were edited.")
def init(console: Console, /, agents: list[str], skills: bool, force: bool, **options: Any) -> None:
    """Set `provider: auto` in this worktree's settings, and plug agents in. Safe to repeat.

    The main checkout's settings hold in all its worktrees.
    """
    if not agents:
        for name, value in options.items():
            if value is not None and value is not False:
                raise click.UsageError(f"--{name.replace('_', '-')} goes with --agent.")
        _set_up(console, skills, force)
    elif not options.pop("undo"):
        plug_in(console, agents, skills=skills, force=force, **options)
    elif options["without_approvals"]:
        raise click.UsageError("--undo removes everything. Leave it out to remove only approvals.")
    elif skills:
        raise click.UsageError("--undo removes all that --agent added. Leave out --skills.")
    else:
        show_setup(console, console.hitl().unplug(agents, user=options["user"]), undone=True)


def _set_up(console: Console, skills: bool, force: bool) -> None:
    hitl = console.hitl()
    steps = hitl.init(skills=skills, force=force)
    lines = [f"{action.capitalize()}: {path}" for path, action in steps]
    if any(step.action == "kept" for step in steps):
        lines.append("A kept file differs from ours. To replace it, add --force.")
    if hitl.default_scope == "current":
        lines.append("This covers only this worktree. Run it in the main checkout to cover all.")
    elif skills:
        lines.append("Commit these files, so that agents in other worktrees have the skill too.")
    console.result(steps, "\n".join(lines))


@command(
    "completion",
    'eval "$(ace-hitl completion bash)"    # in ~/.bashrc; likewise for zsh',
    "ace-hitl completion fish | source     # in ~/.config/fish/config.fish",
)
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(console: Console, /, shell: str) -> None:
    """Print the script that completes commands, options and event ids."""
    from click.shell_completion import BashComplete, FishComplete, ZshComplete

    kind = {"bash": BashComplete, "zsh": ZshComplete, "fish": FishComplete}[shell]
    root = click.get_current_context().find_root().command
    script = kind(root, {}, "ace-hitl", "_ACE_HITL_COMPLETE").source()
    console.result({"script": script}, script)


@command("help", "ace-hitl help --all", "ace-hitl help ask", "ace-hitl help session start")
@click.argument("names", metavar="[COMMAND]...", nargs=-1)
@click.option("--all", "is_whole", is_flag=True, help="List every command.")
def show_help(console: Console, /, names: tuple[str, ...], is_whole: bool) -> None:
    """Show the everyday commands, or a command's options and examples."""
    context = click.get_current_context().find_root()
    context.meta["all_commands"] = is_whole
    for name in filter(None, names):
        if not isinstance(context.command, click.Group):
            raise click.UsageError(f"Unexpected arguments: {name}", context)
        _, chosen, _ = context.command.resolve_command(context, [name])
        context = click.Context(chosen or context.command, context, name)
    console.result({"help": context.get_help()}, context.get_help())


@command("version")
def version(console: Console, /) -> None:
    """Print the version."""
    console.result({"version": __version__}, f"ace-hitl {__version__}")
