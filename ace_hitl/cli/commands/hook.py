"""`hook`, and what `init --agent` shares with it."""

import os
import shlex
from typing import TYPE_CHECKING, Any

import click

from ace_hitl.agents.hooks.call import HOSTS
from ace_hitl.cli.command import Command, command, duration, group, together, words
from ace_hitl.cli.console import Console
from ace_hitl.model.times import spell_duration

if TYPE_CHECKING:
    from ace_hitl.model.upkeep import AgentSetup

_EXIT_CODES = {"installed": 0, "outdated": 1, "not-installed": 3}

_host_argument = click.argument("host", metavar="|".join(HOSTS), shell_complete=words(*HOSTS))
user_option = click.option(
    "--user", is_flag=True, help="In your own settings, which hold for every project."
)


approval_options = together(
    click.option(
        "--approvals",
        is_flag=True,
        help="Send the agent's permission prompts to policy and then to the inbox. "
        "`init` starts a policy where there is none.",
    ),
    duration("--timeout", help="With --approvals: how long each waits. Default: 9m."),
    click.option("--without-approvals", is_flag=True, help="Take approvals off again."),
)


def plug_in(
    console: Console, hosts: str | list[str], approvals: bool, without_approvals: bool, **rest: Any
) -> None:
    if approvals and without_approvals:
        raise click.UsageError("Give --approvals or --without-approvals, not both.")
    wanted = approvals if approvals or without_approvals else None
    show_setup(console, setup := console.hitl().plug_in(hosts, approvals=wanted, **rest))
    if setup.offers:
        from ace_hitl.cli.commands.policy import offer_tasks

        offer_tasks(console, setup.offers)


def show_setup(console: Console, setup: "AgentSetup", *, undone: bool = False) -> None:
    changed = [f"{action.capitalize()}: {path}" for path, action in setup.steps]
    changed = [line for line in changed if not line.startswith("Unchanged")]
    nothing = "There was nothing to remove." if undone else "All was set up already."
    parts = ["\n".join(changed) or nothing]
    if setup.commit:
        git = "git" if os.getcwd() == setup.folder else f"git -C {shlex.quote(setup.folder)}"
        names = shlex.join(os.path.relpath(path, setup.folder) for path in setup.commit)
        why = "Commit the removal:" if undone else "Commit these, for later worktrees:"
        parts.append(f"{why}\n  {git} add {names}")
    console.result(setup, "\n\n".join([*parts, *setup.notes]))


@command(
    "install",
    "ace-hitl hook install claude",
    "ace-hitl hook install codex --user --approvals --timeout 30m",
)
@_host_argument
@user_option
@approval_options
def install(console: Console, /, host: str, **options: Any) -> None:
    """Add the hooks to this worktree's settings, or update them.

    Safe to repeat. `init --agent` also adds the skill and the MCP server, in every worktree.
    """
    plug_in(console, host, hooks_only=True, **options)


@command("status", "ace-hitl hook status claude")
@_host_argument
@user_option
def status(console: Console, /, host: str, user: bool) -> None:
    """Say if the hooks are there. Exits 0 installed, 1 outdated, 3 not-installed."""
    found = console.hitl().hook_status(host, user=user)
    lines = [f"{found.status}: {found.path}"]
    if found.status != "not-installed":
        timeout = f", with a timeout of {spell_duration(found.timeout)}" if found.timeout else ""
        lines.append(f"Approvals are {'on' if found.approvals else 'off'}{timeout}.")
    if found.status != "installed":
        lines.append(f"To install: ace-hitl hook install {found.host}{' --user' * user}")
    if found.status == "not-installed" and not user:
        lines.append(f"For your own settings: ace-hitl hook status {found.host} --user")
    console.result(found, "\n".join(lines))
    click.get_current_context().exit(_EXIT_CODES[found.status])


@command("uninstall", "ace-hitl hook uninstall claude")
@_host_argument
@user_option
def uninstall(console: Console, /, host: str, user: bool) -> None:
    """Remove our hooks from this worktree's settings."""
    show_setup(console, console.hitl().unplug(host, user=user, hooks_only=True), undone=True)


def _entry(host: str) -> Command:
    """A host's call is dispatched before Click loads. This gives it help and completion."""

    @command(host, f"ace-hitl hook {host} < call.json")
    @click.option("--approvals", is_flag=True, help="Put the host's prompt to a person.")
    @click.option("--timeout", metavar="TIME", help="How long an approval waits. Default: 9m.")
    @click.option("--wake", is_flag=True, help="Wait for news, then wake the idle session.")
    def entry(_: Console, /, approvals: bool, timeout: str | None, wake: bool) -> None:
        """What that host runs, with its JSON on stdin."""
        from ace_hitl.agents.hooks.entry import main

        options = ["--approvals"] * approvals + ["--wake"] * wake
        arguments = [host, *options, *(["--timeout", timeout] if timeout else [])]
        click.get_current_context().exit(main(arguments))

    return entry


hook = group(
    "hook",
    "The hooks that bring messages and answers to an agent, and its prompts to you.",
    *(install, status, uninstall, *map(_entry, HOSTS)),
)
