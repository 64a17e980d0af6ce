"""Where a path really leads, and the places that no rule opens."""

import os
import unicodedata
from contextlib import suppress
from functools import cached_property
from typing import Literal

from ace_hitl.host.site import Site
from ace_hitl.model.rules import Rule, reach
from ace_hitl.store.files.names import STATE

# Whoever writes these can run commands later, or answer for the person.
_SETTINGS = (".git", ".ace/hitl", ".ace-local/hitl", ".claude", ".codex", ".gemini", ".mcp.json")
_SKILLS = ".agents/skills"
_OFTEN_LINKED = (
    *(f".ace/hitl/{name}.{ending}" for name in ("policy", "config") for ending in ("yml", "yaml")),
    *(".claude/settings.json", ".claude/settings.local.json", ".gemini/settings.json"),
    *(".codex/config.toml", ".codex/hooks.json", ".git/hooks"),
)


class Place:
    """The worktree in which an action is judged."""

    def __init__(self, site: Site):
        self.top, self._site = site.checkout.top, site

    def below_top(self, path: str) -> str | None:
        return os.path.relpath(path, self.top) if _within(path, self.top) else None

    def spellings(self, cwd: str, path: str) -> list[str]:
        """As the system resolves it, as a tool that drops `..` first does, and as written."""
        joined = os.path.join(cwd, os.path.expanduser(path))
        tidied = os.path.normpath(joined)
        return [os.path.realpath(joined), os.path.realpath(tidied), tidied]

    @cached_property
    def _guarded(self) -> list[str]:
        checkout, workspace = self._site.checkout, self._site.workspace
        folders = {self.top, checkout.main().top, os.path.expanduser("~")}
        paths = [f"{folder}/{name}" for folder in folders for name in (*_SETTINGS, *_OFTEN_LINKED)]
        paths += [self._site.root, workspace.home.root, workspace.main.root]
        paths += filter(None, (checkout.git_dir, checkout.common))
        real = {_folded(os.path.realpath(path)) for path in paths}
        # Some hosts keep whole worktrees in their own folder.
        return [path for path in real if not _folded(self.top).startswith(f"{path}/")]

    def is_guarded(self, path: str) -> bool:
        named = f"/{_folded(self.below_top(path) or '')}/"
        return any(f"/{name}/" in named for name in (*_SETTINGS, _SKILLS)) or any(
            _within(_folded(path), guarded) for guarded in self._guarded
        )

    def holds_guarded(self, path: str) -> bool:
        """Whoever replaces such a folder replaces what is in it."""
        return os.path.basename(_folded(path)) in (".ace", ".ace-local", ".agents") or any(
            _within(guarded, _folded(path)) for guarded in self._guarded
        )

    def holds_top(self, path: str) -> bool:
        return _within(_folded(self.top), _folded(path))

    def objection(self, kind: str, spellings: list[str]) -> str | None:
        """Why no rule may allow this read or write."""
        real = spellings[0]
        if real != spellings[1]:
            return "has a .. after a link, so it may lead to two places"
        if self.below_top(real) is None:
            return "lies outside the worktree"
        if kind == "read":
            state = _folded(os.path.realpath(f"{self._site.root}/{STATE}"))
            return "lies where secrets wait" if _within(_folded(real), state) else None
        if self.holds_guarded(real) or any(map(self.is_guarded, spellings)):
            return "is part of git, of ace-hitl or of an agent's settings"
        below = f"/{self.below_top(real)}"
        folders = (below[:at] for at, letter in enumerate(below) if at and letter == "/")
        if any(os.path.lexists(f"{self.top}{folder}/.git") for folder in folders):
            return "lies in a submodule or in another worktree"
        with suppress(OSError):
            if os.path.isfile(real) and os.stat(real).st_nlink > 1:
                return "has a hard link, which may lie anywhere"
        return None

    def denial(self, rule: Rule, spellings: list[str]) -> Literal["deny", "ask"] | None:
        """`ask` for a folder that may have a denied path in it."""
        glob = _folded(os.path.expanduser(rule.text))
        paths = [below for path in spellings if (below := self.below_top(path))]
        paths += spellings if glob.startswith(("/", "**")) else ()
        reached = {reach(glob, _folded(path)) for path in paths}
        if reached & {"match", "inside"}:
            return "deny"
        return "ask" if "above" in reached and os.path.isdir(spellings[0]) else None


def _within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")


def _folded(path: str) -> str:
    """As a Mac's disk compares names."""
    if path.isascii():
        return path.lower()
    letters = unicodedata.normalize("NFD", path).casefold()
    return "".join(letter for letter in letters if unicodedata.category(letter) != "Cf")
