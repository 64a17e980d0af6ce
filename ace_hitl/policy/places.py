"""Where a path really leads, and the places that no rule opens."""

import os
import unicodedata
from contextlib import suppress
from functools import cached_property
from typing import Literal

from ace_hitl.model.rules import Rule
from ace_hitl.policy.matching import reach
from ace_hitl.store.files.names import DEFAULT_ROOT, STATE
from ace_hitl.workspace.store_handle import StoreHandle

# Whoever writes these can run commands later, or answer for the person.
_SETTINGS = (".git", ".ace/hitl", ".ace-local/hitl", ".claude", ".codex", ".gemini", ".mcp.json")
_UNNAMED = "/<worktree>"
_SKILLS = ".agents/skills"
_OFTEN_LINKED = (
    *(f".ace/hitl/{name}.{ending}" for name in ("policy", "config") for ending in ("yml", "yaml")),
    *(".claude/settings.json", ".claude/settings.local.json", ".gemini/settings.json"),
    *(".codex/config.toml", ".codex/hooks.json", ".git/hooks"),
)


class Place:
    """The worktree in which an action is judged, known only by its name.

    This looks at no file, so a server can judge a caller's paths with it. That caller's home is
    not known, and stays `/~`.
    """

    def __init__(self, top: str):
        self.top = top

    def below_top(self, path: str) -> str | None:
        return os.path.relpath(path, self.top) if _within(path, self.top) else None

    def spellings(self, cwd: str, path: str) -> list[str]:
        """As the system resolves it, as a tool that drops `..` first does, and as written."""
        joined = os.path.join(cwd, self._expanded(path))
        tidied = os.path.normpath(joined)
        return [self._real(joined), self._real(tidied), tidied]

    def may_exist(self, path: str) -> bool:
        return True

    def _expanded(self, path: str) -> str:
        return f"/{path}" if path.startswith("~") else path

    def _real(self, path: str) -> str:
        return os.path.normpath(path)

    def _is_folder(self, path: str, glob: str) -> bool:
        """The glob itself may say so."""
        spelled = (folded(path), folded(self.below_top(path) or path))
        return self.holds_top(path) or any(glob.startswith(f"{name}/") for name in spelled)

    @property
    def _store(self) -> str:
        return os.path.join(self.top, DEFAULT_ROOT)

    def _guarded_paths(self) -> list[str]:
        return _settings_in(self.top, self._expanded("~"))

    def _hidden_objection(self, real: str) -> str | None:
        """What only a look at the files shows."""
        return None

    @cached_property
    def _guarded(self) -> list[str]:
        real = {folded(self._real(path)) for path in self._guarded_paths()}
        # Some hosts keep whole worktrees in their own folder.
        return [path for path in real if not folded(self.top).startswith(f"{path}/")]

    def is_guarded(self, path: str) -> bool:
        named = f"/{folded(self.below_top(path) or '')}/"
        return any(f"/{name}/" in named for name in (*_SETTINGS, _SKILLS)) or any(
            _within(folded(path), guarded) for guarded in self._guarded
        )

    def holds_guarded(self, path: str) -> bool:
        """Whoever replaces such a folder replaces what is in it."""
        return os.path.basename(folded(path)) in (".ace", ".ace-local", ".agents") or any(
            _within(guarded, folded(path)) for guarded in self._guarded
        )

    def holds_top(self, path: str) -> bool:
        return _within(folded(self.top), folded(path))

    def objection(self, kind: str, spellings: list[str]) -> str | None:
        """Why no rule may allow this read or write."""
        real = spellings[0]
        if real != spellings[1]:
            return "has a .. after a link, so it may lead to two places"
        if self.below_top(real) is None:
            return "lies outside the worktree"
        if kind == "read":
            state = folded(self._real(f"{self._store}/{STATE}"))
            return "lies where secrets wait" if _within(folded(real), state) else None
        if self.holds_guarded(real) or any(map(self.is_guarded, spellings)):
            return "is part of git, of ace-hitl or of an agent's settings"
        return self._hidden_objection(real)

    def denial(self, rule: Rule, spellings: list[str]) -> Literal["deny", "ask"] | None:
        """`ask` for a folder that may have a denied path in it."""
        glob = folded(self._expanded(rule.text))
        paths = [below for path in spellings if (below := self.below_top(path))]
        paths += spellings if glob.startswith(("/", "**")) else ()
        reached = {reach(glob, folded(path)) for path in paths}
        if reached & {"match", "inside"}:
            return "deny"
        return "ask" if "above" in reached and self._is_folder(spellings[0], glob) else None


class SeenPlace(Place):
    """A worktree on this machine, with its links, submodules and hard links."""

    def __init__(self, handle: StoreHandle):
        super().__init__(handle.checkout.top)
        self._handle = handle

    def may_exist(self, path: str) -> bool:
        return os.path.lexists(path)

    def _expanded(self, path: str) -> str:
        return os.path.expanduser(path)

    def _real(self, path: str) -> str:
        return os.path.realpath(path)

    def _is_folder(self, path: str, glob: str) -> bool:
        return os.path.isdir(path)

    @property
    def _store(self) -> str:
        return self._handle.root

    def _guarded_paths(self) -> list[str]:
        checkout, workspace = self._handle.checkout, self._handle.workspace
        paths = super()._guarded_paths() + _settings_in(checkout.main().top)
        paths += [self._handle.root, workspace.home.root, workspace.main.root]
        return [*paths, *filter(None, (checkout.git_dir, checkout.common))]

    def _hidden_objection(self, real: str) -> str | None:
        below = f"/{self.below_top(real)}"
        folders = (below[:at] for at, letter in enumerate(below) if at and letter == "/")
        if any(os.path.lexists(f"{self.top}{folder}/.git") for folder in folders):
            return "lies in a submodule or in another worktree"
        with suppress(OSError):
            if os.path.isfile(real) and os.stat(real).st_nlink > 1:
                return "has a hard link, which may lie anywhere"
        return None


def named_place(worktree: str) -> Place:
    """Of `MACHINE:PATH`. A caller of the REST routes names none, so no absolute path is in it."""
    top = os.path.normpath("/" + worktree.partition(":")[2].lstrip("/"))
    return Place(_UNNAMED if top == "/" else top)


def _settings_in(*folders: str) -> list[str]:
    return [f"{folder}/{name}" for folder in folders for name in (*_SETTINGS, *_OFTEN_LINKED)]


def _within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")


def folded(path: str) -> str:
    """Some file systems, such as a Mac's, ignore case, composition and invisible characters."""
    if path.isascii():
        return path.lower()
    letters = unicodedata.normalize("NFD", path).casefold()
    return "".join(letter for letter in letters if unicodedata.category(letter) != "Cf")
