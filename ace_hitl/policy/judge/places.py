"""Where a path really leads, and the places that no rule opens."""

import os
import unicodedata
from contextlib import suppress
from functools import cached_property
from itertools import takewhile
from typing import Literal

from ace_hitl.model.rules import Rule
from ace_hitl.policy.matching import reach
from ace_hitl.store.files.names import DEFAULT_ROOT, STATE
from ace_hitl.system.worktrees import ancestors
from ace_hitl.workspace.store_handle import StoreHandle

# Whoever writes these can run commands later, or answer for the person.
_SETTINGS = (".git", ".ace/hitl", ".ace-local/hitl", ".claude", ".codex", ".gemini", ".mcp.json")
_UNNAMED, _UNNAMED_HOME = "/<worktree>", "/~"
_SKILLS = ".agents/skills"
_OFTEN_LINKED = (
    *(f".ace/hitl/{name}.{ending}" for name in ("policy", "config") for ending in ("yml", "yaml")),
    *(".claude/settings.json", ".claude/settings.local.json", ".gemini/settings.json"),
    *(".codex/config.toml", ".codex/hooks.json", ".git/hooks"),
)


class Place:
    """The worktree in which an action is judged, known only by its name.

    This looks at no file, so a server can judge a caller's paths with it. A home that is not
    known stays `/~`. A caller that names its worktree judges too, with its files before
    it. For any other, this `is_only_judge`, and must assume the worst of files.
    """

    sees_files = False

    def __init__(self, top: str, home: str = _UNNAMED_HOME):
        self.top, self._home = top, home
        self.is_only_judge = top == _UNNAMED

    @cached_property
    def home(self) -> str:
        return self._real(self._expanded("~"))

    @cached_property
    def worktrees(self) -> list[str]:
        """Of this repository."""
        return [self.top]

    def below_top(self, path: str) -> str | None:
        return _below(path, self.top)

    def in_any_worktree(self, path: str) -> bool:
        return within(path, self.top) or any(within(path, top) for top in self.worktrees)

    def shortened(self, path: str) -> str:
        """For a person, or for a rule."""
        if (below := self.below_top(path)) is not None:
            return below
        return f"~{path[len(self.home) :]}" if within(path, self.home) else path

    def repository_of(self, path: str) -> str | None:
        return self.top if within(path, self.top) else None

    def is_in_bare_repository(self, folder: str) -> bool:
        return False

    def is_temporary(self, path: str) -> bool:
        """A home may lie in the temp folder, and the other way round."""
        return any(
            within(path, folder) and (not within(path, self.home) or _below(folder, self.home))
            for folder in map(self._real, self._temp_folders())
            if folder not in ("/", self.home)
        )

    def _temp_folders(self) -> list[str]:
        return ["/tmp", "/private/tmp"]

    def real_glob(self, glob: str) -> str:
        """Of a rule for an outside folder, which may be named through a link."""
        return self._real(self._expanded(glob))

    def is_folder(self, path: str) -> bool:
        return self.holds_top(path)

    def spellings(self, cwd: str, path: str) -> list[str]:
        """As the system resolves it, as a tool that drops `..` first does, and as written."""
        joined = os.path.join(cwd, self._expanded(path))
        tidied = os.path.normpath(joined)
        return [self._real(joined), self._real(tidied), tidied]

    def may_exist(self, path: str) -> bool:
        return True

    def _expanded(self, path: str) -> str:
        if path.partition("/")[0] == "~":
            return self._home + path[1:]
        return f"/{path}" if path.startswith("~") else path

    def _real(self, path: str) -> str:
        return os.path.normpath(path)

    def _may_be_folder(self, path: str, glob: str) -> bool:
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
        named = f"/{folded(self.below_top(path) or path)}/"
        return any(f"/{name}/" in named for name in (*_SETTINGS, _SKILLS)) or any(
            within(folded(path), guarded) for guarded in self._guarded
        )

    def holds_guarded(self, path: str) -> bool:
        """Whoever replaces such a folder replaces what is in it."""
        return os.path.basename(folded(path)) in (".ace", ".ace-local", ".agents") or any(
            within(guarded, folded(path)) for guarded in self._guarded
        )

    def holds_top(self, path: str) -> bool:
        return within(folded(self.top), folded(path))

    def objection(self, kind: str, spellings: list[str]) -> str | None:
        """Why no rule may allow this read or write."""
        real = spellings[0]
        if real != spellings[1]:
            return "has a .. after a link, so it may lead to two places"
        if kind == "read":
            return "lies where secrets wait" if self.is_where_secrets_wait(real) else None
        if self.holds_guarded(real) or any(map(self.is_guarded, spellings)):
            return "is part of git, of ace-hitl or of an agent's settings"
        return None if self.below_top(real) is None else self._hidden_objection(real)

    @cached_property
    def _state(self) -> str:
        return folded(self._real(f"{self._store}/{STATE}"))

    def is_where_secrets_wait(self, real: str) -> bool:
        path = folded(real)
        return within(path, self._state) or f"/{DEFAULT_ROOT}/{STATE}/" in f"{path}/"

    def denial(
        self, rule: Rule, spellings: list[str], *, as_folder: bool = False
    ) -> Literal["deny", "ask"] | None:
        """`ask` for a folder that may have a denied path in it."""
        glob = folded(self._expanded(rule.text))
        spellings = list(dict.fromkeys(spellings))
        is_own = all(within(path, self.top) for path in spellings)
        tops = [self.top] if is_own else self.worktrees
        paths = [below for path in spellings for top in tops if (below := _below(path, top))]
        paths += spellings if glob.startswith(("/", "**")) else ()
        reached = {reach(glob, folded(path)) for path in paths}
        if reached & {"match", "inside"}:
            return "deny"
        is_above = "above" in reached and (as_folder or self._may_be_folder(spellings[0], glob))
        return "ask" if is_above else None


class SeenPlace(Place):
    """A worktree on this machine, with its links, submodules and hard links."""

    sees_files = True

    def __init__(self, handle: StoreHandle):
        super().__init__(handle.checkout.top)
        self._handle = handle

    def may_exist(self, path: str) -> bool:
        return os.path.lexists(path)

    def _expanded(self, path: str) -> str:
        return os.path.expanduser(path)

    def _real(self, path: str) -> str:
        return os.path.realpath(path)

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(path)

    def _may_be_folder(self, path: str, glob: str) -> bool:
        return os.path.isdir(path)

    @cached_property
    def worktrees(self) -> list[str]:
        return [checkout.top for checkout in self._handle.checkout.all()]

    def repository_of(self, path: str) -> str | None:
        return next((above for above in ancestors(path) if os.path.lexists(f"{above}/.git")), None)

    def is_in_bare_repository(self, folder: str) -> bool:
        """Any folder can be made one with three ordinary files."""
        below = takewhile(lambda above: not os.path.lexists(f"{above}/.git"), ancestors(folder))
        return any(os.path.lexists(f"{above}/HEAD") for above in below)

    def _temp_folders(self) -> list[str]:
        named = os.environ.get("TMPDIR", "")
        return super()._temp_folders() + [named] * os.path.isabs(named)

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


def named_place(worktree: str, home: str | None = None) -> Place:
    """Of `MACHINE:PATH`. A caller of the REST routes names none, so no absolute path is in it."""
    top = os.path.normpath("/" + worktree.partition(":")[2].lstrip("/"))
    home = os.path.normpath("/" + (home or "").lstrip("/"))
    return Place(_UNNAMED) if top == "/" else Place(top, _UNNAMED_HOME if home == "/" else home)


def _settings_in(*folders: str) -> list[str]:
    return [f"{folder}/{name}" for folder in folders for name in (*_SETTINGS, *_OFTEN_LINKED)]


def _below(path: str, folder: str) -> str | None:
    """Both are absolute, and have no `..`."""
    return path[len(folder) :].strip("/") or "." if within(path, folder) else None


def within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")


def folded(path: str) -> str:
    """Some file systems, such as a Mac's, ignore case, composition and invisible characters."""
    if path.isascii():
        return path.lower()
    letters = unicodedata.normalize("NFD", path).casefold()
    return "".join(letter for letter in letters if unicodedata.category(letter) != "Cf")
