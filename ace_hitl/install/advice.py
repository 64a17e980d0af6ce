"""What is left for the user to do once the files are written."""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec

from ace_hitl.install import copies, server_entry
from ace_hitl.install.changes import Changes
from ace_hitl.install.hosts import CLAUDE, CODEX, GEMINI, PROGRAM, Place, home
from ace_hitl.install.installer import Installer
from ace_hitl.model.errors import HitlError, missing_extra

_TRUST_IN_PROJECT = {
    CLAUDE.name: "Claude Code: start it anew at the top of a worktree, and trust the folder if it "
    "asks.",
    CODEX.name: "Codex: start it anew, trust the project, and choose Trust at 'Hooks need review' "
    "(or in /hooks). Until then it skips the hooks without a word.",
    GEMINI.name: "Gemini CLI: start it anew at the top of a worktree, and trust the folder. Each "
    "worktree needs that, unless you trust their parent folder.",
}
_TRUST_FOR_USER = {
    CLAUDE.name: "Claude Code: start it anew.",
    CODEX.name: _TRUST_IN_PROJECT[CODEX.name].replace(" trust the project,", ""),
    GEMINI.name: "Gemini CLI: start it anew.",
}


def about_the_program(*, server: bool) -> Iterator[str]:
    found, environment = shutil.which(PROGRAM), os.environ.get("VIRTUAL_ENV")
    if found and environment and found.startswith(f"{environment}/"):
        yield f"Agents find {PROGRAM} only if they start with {environment} active."
    if not found:
        yield (
            f"{PROGRAM} is not on PATH, so an agent cannot start it. Install it with pipx or "
            "uv tool, or put its folder on the PATH that agents start with."
        )
    if server and not find_spec("mcp"):
        yield str(missing_extra("mcp", "mcp", "The MCP server", "The hooks and skills work now."))


def about_the_host(installer: Installer) -> Iterator[str]:
    host, in_project = installer.host, bool(installer.place.checkout)
    yield (_TRUST_IN_PROJECT if in_project else _TRUST_FOR_USER)[host.name]
    yield from about_switches(installer)
    if installer.approvals() is not None:
        yield f"Approvals are on for {host.title}. To take them off, add --without-approvals."
        if host is GEMINI:
            yield (
                "Gemini CLI still shows its own prompt after you approve, unless it runs with "
                "--approval-mode yolo or tools.allowed lists the tool."
            )
        if in_project and host.fails_closed:
            yield (
                f"{host.title} refuses those tools to anybody who has no {PROGRAM}. If not "
                "everybody in this repository has it, use --user instead."
            )
    with suppress(HitlError):
        user = Installer(Changes(), home(), host)
        if in_project and host is CODEX and user.hooks() != "not-installed":
            yield (
                f"{user.files.hooks} has these hooks too, and Codex would run both. Remove those: "
                f"{PROGRAM} hook uninstall codex --user"
            )


def about_replacing(installer: Installer) -> Iterator[str]:
    if command := server_entry.replaced_command(installer.servers(), installer.host):
        yield f"Replaced the server's command in {installer.files.server}. It was: {command}"
    if names := server_entry.flat_servers(installer.servers()):
        yield (
            f"Moved {', '.join(names)} under mcpServers in {installer.files.server}. Claude Code "
            "reads no server outside that key once a file has it."
        )


def about_keeping(installer: Installer) -> Iterator[str]:
    if keys := server_entry.users_keys(installer.servers(), installer.host):
        yield (
            f"The server stays in {installer.files.server}, as it has keys of yours: "
            f"{', '.join(keys)}. To remove it, delete those and undo again."
        )


def about_switches(installer: Installer) -> Iterator[str]:
    settings, path = installer.settings().value, installer.files.hooks
    if settings.get("disableAllHooks") is True:
        yield f"No hook runs while {path} has disableAllHooks."
    if PROGRAM in str(settings.get("disabledMcpjsonServers")):
        yield f"The server does not start while {path} lists it in disabledMcpjsonServers."


def about_ignored(marks: dict[str, str]) -> Iterator[str]:
    if ignored := [path for path, mark in marks.items() if mark == copies.IGNORED]:
        yield (
            f"Git ignores {', '.join(ignored)}, which a new worktree will therefore lack. Use "
            f"git add -f, or run {PROGRAM} doctor --fix after making one."
        )


def about_committed(places: list[Place]) -> Iterator[str]:
    if tops := ", ".join(sorted(place.top for place in places)):
        yield (
            f"The set-up is committed in {tops}, and stays until you merge its removal. "
            "To remove it from one of them now, undo again there."
        )


def about_copies(changes: Changes, linked: list[Place], *, undone: bool = False) -> Iterator[str]:
    marks = {each for place in linked for each in copies.uncommitted(changes, place).items()}
    untracked = sorted(path for path, mark in marks if mark == copies.UNTRACKED and not undone)
    changed = {path for path, mark in marks if mark not in (copies.UNTRACKED, copies.IGNORED)}
    for path in untracked:
        way_out = "Commit or delete it there first."
        if path == CLAUDE.server_file:
            way_out = (
                f"Commit the main checkout's, then run {PROGRAM} init --agent claude again: git "
                "will pass over the copies from then on."
            )
        stops = "stops git merge and git worktree remove in a linked worktree"
        yield f"An untracked {path} {stops}. {way_out}"
    if changed:
        yield (
            f"Tracked files have changed in linked worktrees: {', '.join(sorted(changed))}. Merge "
            "there with --autostash, and git restore them before git worktree remove."
        )
