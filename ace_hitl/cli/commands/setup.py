import click

from ace_hitl.cli.command import command
from ace_hitl.cli.console import Console
from ace_hitl.model.version import __version__


@command("init", "ace-hitl init --skills")
@click.option("--skills", is_flag=True, help="Also install the skill and workflow for agents.")
@click.option("--force", is_flag=True, help="Replace skill files that differ from ours.")
def init(console: Console, /, **options: bool) -> None:
    """Set `provider: auto` in this worktree's settings. Safe to repeat.

    The main checkout's settings hold in all its worktrees.
    """
    hitl = console.hitl()
    steps = hitl.init(**options)
    lines = [f"{action.capitalize()}: {path}" for path, action in steps]
    if any(step.action == "kept" for step in steps):
        lines.append("A kept file differs from ours. To replace it, add --force.")
    if hitl.default_scope == "current":
        lines.append("This covers only this worktree. Run it in the main checkout to cover all.")
    elif options["skills"]:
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


@command("help", "ace-hitl help ask")
@click.argument("name", metavar="[COMMAND]", required=False)
def show_help(console: Console, /, name: str | None) -> None:
    """Show the overview, or a command's options and examples."""
    context = click.get_current_context().find_root()
    if name and isinstance(context.command, click.Group):
        chosen = context.command.get_command(context, name) or context.command
        context = click.Context(chosen, context, name)
    console.result({"help": context.get_help()}, context.get_help())


@command("version")
def version(console: Console, /) -> None:
    """Print the version."""
    console.result({"version": __version__}, f"ace-hitl {__version__}")
