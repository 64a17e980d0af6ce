"""Git's worktrees, read from its files: starting `git` would cost more than most commands do.

An agent that is confined to a linked worktree may be able to rewrite its `.git`, and so make a
folder of its own the main checkout, whose policy and settings count. So the first look at a linked
worktree leaves a proof, which outranks that file for as long as git lists the worktree.
"""

import os
import re
from typing import NamedTuple

from ace_hitl.host.proof_store import ProofStore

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

    def branch(self) -> str | None:
        head = _text(f"{self.git_dir}/HEAD") if self.git_dir else ""
        name = head.removeprefix("ref: refs/heads/")
        # With reftable, HEAD holds only this stand-in.
        return name if name != head and name != ".invalid" else None

    def detached_at(self) -> str | None:
        """The commit, where there is no branch."""
        head = _text(f"{self.git_dir}/HEAD") if self.git_dir else ""
        return head if head.isalnum() else None

    def main(self) -> "Checkout":
        """A bare repository has no main checkout; its own folder then stands in."""
        if not self.linked or not self.common:
            return self
        # A submodule's checkout is named in its settings.
        named = re.search(r"(?m)^\s*worktree = (.+)", _text(f"{self.common}/config"))
        top = _resolved(self.common, named[1] if named else "..")
        found = _checkout_at(top)
        return found if found and found.git_dir == self.common else _bare(self.common)

    def governing(self) -> "Checkout":
        """The main checkout whose policy and settings count here. A repository that lies in a
        linked worktree is as open to that worktree's agent as any other folder of it."""
        around = filter(None, map(_checkout_at, reversed(ancestors(self.top)[1:])))
        return next((checkout for checkout in around if checkout.linked), self).main()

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
    return Checkout(next(marked, directory))


def _checkout_at(folder: str) -> Checkout | None:
    kept = ProofStore(f"{folder}/.git")
    if (git_dir := kept.get("gitdir")) and _is_listed(noted := _with_git_dir(folder, git_dir)):
        return noted
    found = _as_it_says(folder)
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


def _as_it_says(folder: str) -> Checkout | None:
    entry = os.path.join(folder, ".git")
    if os.path.isfile(f"{entry}/HEAD"):
        return Checkout(folder, os.path.realpath(entry), os.path.realpath(entry))
    if (pointer := _text(entry)).startswith("gitdir: "):
        return _with_git_dir(folder, _resolved(folder, pointer.removeprefix("gitdir: ")))
    is_bare = os.path.isfile(f"{folder}/HEAD") and "bare = true" in _text(f"{folder}/config")
    return _bare(folder) if is_bare else None


def _with_git_dir(folder: str, git_dir: str) -> Checkout:
    return Checkout(folder, git_dir, _resolved(git_dir, _text(f"{git_dir}/commondir")))


def _bare(folder: str) -> Checkout:
    return Checkout(folder, folder, folder)


def _resolved(base: str, path: str) -> str:
    return os.path.realpath(os.path.join(base, path))


def _text(path: str) -> str:
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return ""
    with open(path, "rb") as file:
        return os.fsdecode(file.read(64 * 1024)).strip()
