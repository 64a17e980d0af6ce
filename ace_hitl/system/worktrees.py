"""Git's worktrees, read from its files: starting `git` would cost more than most commands do.

An agent that is confined to a linked worktree may be able to rewrite its `.git`, and so make a
folder of its own the main checkout, whose policy and settings count. So the first read of a linked
worktree leaves a proof, which outranks that file for as long as git lists the worktree.
"""

import os
import re
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from ace_hitl.model.errors import HitlError
from ace_hitl.store.files.names import DEFAULT_ROOT
from ace_hitl.system.proof_store import ProofStore

_ON_BRANCH = "ref: refs/heads/"
_REFTABLE_HEAD = f"{_ON_BRANCH}.invalid"
_PROJECT_MARKERS = (
    "Gemfile",
    "package.json",
    "Cargo.toml",
    "pyproject.toml",
    "go.mod",
    ".hg",
    ".svn",
    "Rakefile",
    "Makefile",
)


class Checkout(NamedTuple):
    """A worktree, or outside git a project folder. Paths have no links in them."""

    top: str
    git_dir: str | None = None
    common: str | None = None

    @property
    def linked(self) -> bool:
        return self.git_dir != self.common

    @property
    def is_of_bare_repository(self) -> bool:
        return self.linked and _says_bare(str(self.common))

    def _head(self) -> str:
        head = _text(f"{self.git_dir}/HEAD") if self.git_dir else ""
        if head != _REFTABLE_HEAD:
            return head
        return _head_in_reftable(str(self.git_dir), _text(f"{self.git_dir}/reftable/tables.list"))

    def branch(self) -> str | None:
        head = self._head()
        return head.removeprefix(_ON_BRANCH) if head.startswith(_ON_BRANCH) else None

    def detached_at(self) -> str | None:
        """The commit, where there is no branch."""
        return head if (head := self._head()).isalnum() else None

    def main(self) -> "Checkout":
        """A bare repository has no main checkout; its own folder then stands in."""
        if not self.linked or not self.common:
            return self
        return _main_of(self.common) or _bare(self.common)

    def outermost(self) -> "Checkout":
        """Itself, or the checkout that has it as a submodule. Outside git, the folder above it
        where `init` ran."""
        if not self.git_dir:
            above = _initialised_above(self.top)
            return Checkout(above).outermost() if above else self
        top = self.main().top
        for folder in ancestors(top)[1:]:
            if top in _submodules_of(folder) and (outer := _checkout_at(folder)):
                return outer.outermost()
        return self

    def governing(self) -> "Checkout":
        """The main checkout whose policy and settings count here. A repository that lies in a
        linked worktree is as open to that worktree's agent as any other folder of it."""
        around = filter(None, map(_checkout_at, reversed(ancestors(self.top)[1:])))
        found = next((checkout for checkout in around if checkout.linked), self)
        return (found.outermost() if found.git_dir else found).main()

    def with_submodules(self) -> list["Checkout"]:
        """This one first."""
        found = [self]
        for inner in filter(None, map(_checkout_at, _submodules_of(self.top))):
            found += inner.with_submodules()
            found += [other for other in inner.all() if other != inner]
        return found

    def added_at(self) -> float:
        """Of a linked worktree: git writes this file once."""
        with suppress(OSError):
            return os.stat(f"{self.git_dir}/commondir").st_mtime
        return 0.0

    def now(self) -> "Checkout | None":
        """After any `git worktree move`. None if it is gone."""
        pointer = _text(f"{self.git_dir}/gitdir") if self.linked else ""
        listed = [_resolved(str(self.git_dir), os.path.dirname(pointer))] if pointer else []
        tops = (top for top in (*listed, self.top) if os.path.lexists(f"{top}/.git"))
        found = filter(None, map(_proven_or_read, tops))
        return next((checkout for checkout in found if checkout.git_dir == self.git_dir), None)

    def all(self) -> list["Checkout"]:
        """This one first."""
        found = [self, self.main()]
        registry = f"{self.common}/worktrees"
        for name in sorted(os.listdir(registry)) if self.common and os.path.isdir(registry) else ():
            git_dir = f"{registry}/{name}"
            if pointer := _text(f"{git_dir}/gitdir"):
                top = _resolved(git_dir, os.path.dirname(pointer))  # Its `.git` may be a link.
                found += [Checkout(top, git_dir, self.common)] if os.path.isdir(top) else []
        return list({checkout.top: checkout for checkout in found}.values())


def ancestors(directory: str) -> list[str]:
    parent = os.path.dirname(directory)
    return [directory] if parent == directory else [directory, *ancestors(parent)]


def checkout_of(directory: str) -> Checkout:
    folders = ancestors(directory)
    for folder in folders:
        if checkout := _checkout_at(folder):
            return checkout
    named = os.environ.get("PROJECT_ROOT_PATH")
    if named and os.path.realpath(named) in folders:
        return Checkout(os.path.realpath(named))
    marked = (f for f in folders if any(os.path.exists(f"{f}/{m}") for m in _PROJECT_MARKERS))
    top = next(marked, directory)
    is_in_use = _is_initialised(top) or os.path.lexists(f"{top}/{DEFAULT_ROOT}")
    return Checkout(top if is_in_use else _initialised_above(top) or top)


def moved_to(folder: str) -> str | None:
    """Where a folder that is gone lies now, if git has moved a worktree that we had seen."""
    for top in ancestors(folder):
        if git_dir := ProofStore(f"{top}/.git").get("gitdir"):
            now = _with_git_dir(top, git_dir).now()
            inside = now and now.top + folder.removeprefix(top)
            return inside if inside and os.path.isdir(inside) else now and now.top
    return None


def followed(start: str, cwd: str) -> tuple[str, str | None]:
    """The folder in which to act for an agent; and the one where its host started, if that is of
    another worktree.

    An agent is followed only within the repository where it started: another one's policy would
    replace its project's, and nobody may be looking at that inbox.
    """
    first, now = _present(start), _present(cwd)
    if not (first and now) or first == now:
        return first or now or start, None
    checkout = checkout_of(first)
    project = checkout.outermost()
    tops = {each.top for each in (*checkout.all(), *project.all())}
    top = next((folder for folder in ancestors(now) if folder in tops), None)
    return (first, None) if top in (None, checkout.top, project.top) else (str(top), first)


def _present(folder: str) -> str | None:
    """A host goes on naming the old path after `git worktree move`."""
    real = os.path.realpath(folder)
    return real if os.path.isdir(real) else moved_to(real)


def _is_initialised(folder: str) -> bool:
    return any(os.path.exists(f"{folder}/.ace/hitl/config.{ending}") for ending in ("yml", "yaml"))


def _initialised_above(top: str) -> str | None:
    """The home folder's settings are the user's, and anyone can leave some in `/tmp`."""
    home = os.path.realpath(os.path.expanduser("~"))
    above = (folder for folder in ancestors(top)[1:] if folder != home and _is_initialised(folder))
    found = next(above, None)
    return found if found and os.lstat(f"{found}/.ace").st_uid == os.stat(top).st_uid else None


def _submodules_of(top: str) -> list[str]:
    if not (listing := _text(f"{top}/.gitmodules")):
        return []  # To compile the pattern would slow a command's start.
    named = re.findall(r'(?m)^\s*path\s*=\s*"?(.*?)"?\s*$', listing)
    paths = (_resolved(top, path) for path in named if "\0" not in path)
    return [path for path in dict.fromkeys(paths) if path.startswith(f"{top}/")]


def _main_of(common: str) -> Checkout | None:
    """A submodule's is named in its settings. Git has no note of one that was made with
    `--separate-git-dir`, so we keep our own."""
    named = re.search(r"(?m)^\s*worktree = (.+)", _text(f"{common}/config"))
    found = _proven_or_read(_resolved(common, named[1] if named else ".."))
    if not (found and found.git_dir == common) and (top := ProofStore(common).get("main")):
        found = _proven_or_read(top)
    return found if found and found.git_dir == common else None


def _note_if_main(checkout: Checkout) -> None:
    """Not a folder that an agent has made to look like one, in its linked worktree."""
    top, common = checkout.top, str(checkout.common)
    if checkout.linked or common in (top, f"{top}/.git") or _main_of(common):
        return
    if not any(found and found.linked for found in map(_proven_or_read, ancestors(top)[1:])):
        ProofStore(common).put("main", top)


@lru_cache(maxsize=512)
def _head_in_reftable(git_dir: str, _tables: str) -> str:
    """As a file `HEAD` would have it. Only git reads that format; each change renames a table."""
    from ace_hitl.system import git

    with suppress(HitlError, OSError):
        if name := git.run(["--git-dir", git_dir, "symbolic-ref", "-q", "HEAD"], git_dir).stdout:
            return f"ref: {os.fsdecode(name).strip()}"
        return git.output(git_dir, "--git-dir", git_dir, "rev-parse", "HEAD").strip()
    return ""


def _checkout_at(folder: str) -> Checkout | None:
    if found := _proven_or_read(folder):
        _note_if_main(found)
    return found


def _proven_or_read(folder: str) -> Checkout | None:
    kept = ProofStore(f"{folder}/.git")
    if (git_dir := kept.get("gitdir")) and _is_listed(noted := _with_git_dir(folder, git_dir)):
        return noted
    found = _read_checkout(folder)
    if found and _is_listed(found):
        kept.put("gitdir", str(found.git_dir))
    return found


def _is_listed(checkout: Checkout) -> bool:
    """As a linked worktree, by a repository that lies outside it."""
    git_dir = str(checkout.git_dir)
    if not checkout.linked or git_dir.startswith(f"{checkout.top}/"):
        return False
    pointer = _text(f"{git_dir}/gitdir")
    return bool(pointer) and _resolved(git_dir, os.path.dirname(pointer)) == checkout.top


def _read_checkout(folder: str) -> Checkout | None:
    entry = os.path.join(folder, ".git")
    if os.path.isfile(f"{entry}/HEAD"):
        return Checkout(folder, os.path.realpath(entry), os.path.realpath(entry))
    if (pointer := _text(entry)).startswith("gitdir: "):
        return _with_git_dir(folder, _resolved(folder, pointer.removeprefix("gitdir: ")))
    return _bare(folder) if os.path.isfile(f"{folder}/HEAD") and _says_bare(folder) else None


def _says_bare(git_dir: str) -> bool:
    return "bare = true" in _text(f"{git_dir}/config")


def _with_git_dir(folder: str, git_dir: str) -> Checkout:
    return Checkout(folder, git_dir, _resolved(git_dir, _text(f"{git_dir}/commondir")))


def _bare(folder: str) -> Checkout:
    return Checkout(folder, folder, folder)


def _resolved(base: str, path: str) -> str:
    return os.path.realpath(os.path.join(base, path))


def _text(path: str) -> str:
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return ""
    with open(path, "rb", buffering=0) as file:
        return os.fsdecode(file.read(64 * 1024)).strip()
