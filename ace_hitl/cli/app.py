"""The command table, the overview in `--help`, and the one place where errors become exit codes."""

import os
from importlib import import_module
from itertools import takewhile

import click

from ace_hitl.cli.console import Console
from ace_hitl.model.errors import HitlError
from ace_hitl.model.version import __version__

# Each command's module and summary, so that neither help nor a run loads the others.
_SECTIONS = {
    "For agents": {
        "ask": ("ask", "Ask a person; optionally wait, and declare an effect"),
        "wait": ("waiting", "Block until an event is answered"),
        "consume": ("waiting", "Wait for your own answer and take it, once"),
        "cancel": ("settle", "End an event unanswered"),
        "create": ("create", "Make a free-text event, with no provider"),
        "propose": ("proposing", "Ask for approval of a change, given as a diff"),
        "apply": ("proposing", "Apply an approved change, once"),
        "report": ("steering", "Tell the operator something that needs no answer"),
        "thread": ("thread", "Work between agents, and messages on any event"),
        "session": ("session", "Running agents: ping, inbox; list, start, stop"),
        "drill": ("drill", "Start an app and have a person take it through gates"),
    },
    "For people": {
        "inbox": ("inbox", "A live list in the terminal: read, and answer with two keys"),
        "serve": ("serve", "The inbox in a browser or on a phone, and an HTTP API"),
        "slack": ("slack", "The inbox in Slack, where you also start and steer agents"),
        "answer": ("answer", "Answer at a prompt: one event, or each in turn"),
        "list": ("listing", "List events"),
        "show": ("show", "Show one event, with its whole effect"),
        "update": ("update", "Answer, edit, move or resume an event"),
        "edit": ("settle", "Answer in your editor"),
        "tell": ("steering", "Queue an instruction for a running agent"),
        "reports": ("steering", "What agents have reported"),
        "duty": ("views", "All that needs a person: pending, escalated, stalled"),
        "log": ("log", "The audit log"),
    },
    "For relays and scripts": {
        "deliver": ("settle", "Answer with the text on stdin"),
        "pending": ("views", "Open events"),
        "states": ("views", "The state of every event, never its answer"),
        "overseer-send": ("overseer", "Queue the message on stdin in the outbox"),
        "overseer-pending": ("overseer", "Messages in the outbox"),
        "overseer-ack": ("overseer", "Remove a message that has been relayed"),
    },
    "Maintenance": {
        "archive": ("upkeep", "Archive settled events, by age"),
        "prune": ("upkeep", "Delete settled events and reports, by age"),
    },
    "For a team, whose server is `serve --database`": {
        "token": ("team", "Create, list and revoke the tokens of a team server"),
        "project": ("team", "A project's approvers and policy"),
        "recover": ("team", "Let a database that was restored from a backup serve again"),
        "import": ("team", "Copy the files here to a team server"),
        "export": ("team", "Copy a project from a team server to files here"),
    },
    "Set-up": {
        "init": ("setup", "Write the settings; --agent plugs in claude, codex or gemini"),
        "doctor": ("upkeep", "Find what is wrong; --fix repairs what is safe"),
        "policy": ("policy", "What needs no person: check a command, save a rule"),
        "trust": ("trust", "See what this project's files grant, and agree to it"),
        "notify": ("notify", "Notifications by ntfy, mail and more: send a test"),
        "mcp": ("mcp", "Serve the tools for an agent, over stdio"),
        "hook": ("hook", "An agent's hooks: install, status, uninstall"),
        "completion": ("setup", "Print the completion script for a shell"),
        "help": ("setup", "Show the commands, or one's options and examples"),
        "version": ("setup", "Print the version"),
    },
}
_COMMANDS = {name: entry for section in _SECTIONS.values() for name, entry in section.items()}
_EVERYDAY = {
    *("ask", "wait", "cancel", "report"),
    *("inbox", "serve", "answer", "list", "show", "tell", "init", "doctor"),
}
_EXAMPLES = """\
Examples:
  ace-hitl init                                         # once
  ace-hitl ask "Deploy?" --confirm --wait && ./deploy   # the agent
  ace-hitl answer                                       # you

Every command takes --help and --json. Exit codes: 0 done, 1 failed,
2 bad input, 3 not found, 4 conflict, 5 no answer yet, 6 cancelled,
7 declined, 8 effect escalated, 9 not permitted.
"""
# What people try first, and where the nearest spelling would lead them astray.
_GUESSES = {
    "approve": "update ID --answer approve",
    "reject": "update ID --choice reject",
    "deny": "update ID --choice reject",
    "status": "duty",
    "sessions": "session list",
}


class _App(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            if ctx.resilient_parsing:
                return None
            from difflib import get_close_matches

            close = get_close_matches(cmd_name, _COMMANDS, n=1)
            meant = _GUESSES.get(cmd_name) or next(iter(close), None)
            hint = f". Did you mean '{meant}'?" if meant else ""
            raise click.UsageError(f"unknown command '{cmd_name}'{hint}", ctx)
        module, summary = _COMMANDS[cmd_name]
        members = vars(import_module(f"ace_hitl.cli.commands.{module}")).values()
        command = next(m for m in members if isinstance(m, click.Command) and m.name == cmd_name)
        command.short_help = summary
        return command

    def format_help(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """`help --all` asks for every command through the context."""
        is_whole = ctx.meta.get("all_commands")
        names = _COMMANDS.keys() if is_whole else _EVERYDAY
        width = max(map(len, names)) + 2
        formatter.write("Usage: ace-hitl COMMAND [OPTIONS]\n\n")
        formatter.write("How a coding agent asks a human, and how the human answers.\n")
        for title, commands in _SECTIONS.items():
            if rows := [f"  {n:<{width}}{commands[n][1]}\n" for n in commands if n in names]:
                formatter.write(f"\n{title}:\n{''.join(rows)}")
        if not is_whole:
            formatter.write(f"\nFor all {len(_COMMANDS)} commands: ace-hitl help --all\n")
        formatter.write(f"\n{_EXAMPLES}")


@click.group(
    cls=_App, invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.option("--json", "as_json", is_flag=True)
@click.option("--version", is_flag=True)
@click.pass_context
def app(ctx: click.Context, as_json: bool, version: bool) -> None:
    console: Console = ctx.obj
    console.json = as_json
    if version:
        console.result({"version": __version__}, f"ace-hitl {__version__}")
        ctx.exit()
    if ctx.invoked_subcommand is None:
        console.say(ctx.get_help())


def run(arguments: list[str]) -> int:
    # Until the arguments have been parsed, this guess decides how a usage error is spelled.
    console = Console(json="--json" in takewhile("--".__ne__, arguments))
    guess = console.json
    try:
        return int(app.main(arguments, "ace-hitl", standalone_mode=False, obj=console) or 0)
    except HitlError as error:
        console.error(error.code, str(error), error.event and error.event.id)
        return error.exit_code
    except click.UsageError as error:
        console.json |= guess
        path = error.ctx.command_path if error.ctx else "ace-hitl"
        console.error("usage", f"{error.format_message()}\nFor the options: {path} --help")
        return 2
    except click.Abort:
        return 130
    except Exception as error:
        if os.environ.get("ACE_HITL_TRACEBACK"):
            raise
        hint = "ACE_HITL_TRACEBACK=1 shows where."
        console.error("failed", f"Unexpected {type(error).__name__}: {error}\n{hint}")
        return 1
