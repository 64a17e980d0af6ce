"""Where a host's settings are: in a worktree, or in the user's home."""

import os
from typing import NamedTuple

from ace_hitl.install.hosts import CLAUDE, CODEX, GEMINI, Host
from ace_hitl.system.privileges import Owner, owner_to_become
from ace_hitl.system.worktrees import Checkout

_HOME_VARIABLES = {
    CLAUDE.name: "CLAUDE_CONFIG_DIR",
    CODEX.name: "CODEX_HOME",
    GEMINI.name: "GEMINI_CLI_HOME",
}


class Files(NamedTuple):
    hooks: str
    server: str
    skills: str


class Place(NamedTuple):
    top: str
    owner: Owner | None
    # None for the user's own settings.
    checkout: Checkout | None = None

    def files(self, host: Host) -> Files:
        return _files_in(self.top, host) if self.checkout else _for_user(self.top, host)

    def roots(self) -> list[str]:
        """Folders that must stay, even when empty."""
        named = () if self.checkout else map(_folder_in, _HOME_VARIABLES.values())
        return [self.top, *filter(None, named)]


def _files_in(top: str, host: Host) -> Files:
    names = (host.hooks_file, host.server_file, host.skills_folder)
    return Files(*(f"{top}/{name}" for name in names))


def _for_user(top: str, host: Host) -> Files:
    usual, moved = _files_in(top, host), _folder_in(_HOME_VARIABLES[host.name])
    if host is CLAUDE:
        folder = moved or f"{top}/.claude"
        return Files(f"{folder}/settings.json", f"{moved or top}/.claude.json", f"{folder}/skills")
    if host is CODEX and moved:
        return usual._replace(hooks=f"{moved}/hooks.json", server=f"{moved}/config.toml")
    return _files_in(moved, host) if moved else usual


def _folder_in(variable: str) -> str | None:
    value = os.environ.get(variable)
    return os.path.abspath(os.path.expanduser(value)) if value else None


def home() -> Place:
    top = os.path.realpath(os.path.expanduser("~"))
    return Place(top, owner_to_become(top, top))


def place_of(checkout: Checkout) -> Place:
    return Place(checkout.top, owner_to_become(checkout.top, checkout.top), checkout)


def worktrees(checkout: Checkout) -> list[Place]:
    """The main checkout first, or this one if there is none. No agent works in a bare folder."""
    ordered = dict.fromkeys([checkout.main(), *checkout.all()])
    return [place_of(each) for each in ordered if not _is_bare(each)]


def _is_bare(checkout: Checkout) -> bool:
    return checkout.top == checkout.git_dir


def hooks_source(host: Host, place: Place) -> Place:
    """The place whose hooks the host runs when it works in `place`."""
    if not (host.shares_hooks and place.checkout):
        return place
    main = place.checkout.main()
    return place if _is_bare(main) else place_of(main)
