"""Which backup is whose: `ace-hitl-backups/KEY@ROOT_DIR/` in git's common folder.

The main checkout's key is `main`. Any other worktree's is random, and lies in git's folder for that
worktree. So it follows `git worktree move` and goes with `git worktree remove`, and a new worktree
at the same path is not taken for the old one. A submodule's backup lies in its superproject.

Each backup belongs to its store's owner, as root works on a store only as that user.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from functools import lru_cache
from typing import NamedTuple

from ace_hitl.model.errors import HitlError, StorageError
from ace_hitl.model.ids import hex_of
from ace_hitl.store.files import disk
from ace_hitl.store.files.names import BACKUP_STAMP
from ace_hitl.store.files.state import load
from ace_hitl.store.records import dumped
from ace_hitl.system.privileges import caller_uid, regained
from ace_hitl.system.worktrees import Checkout, checkout_of

_KEY_FILE, _MAIN = "ace-hitl-key", "main"
_LONGEST_NAME = 200


class Origin(NamedTuple):
    """`origin.json`: the worktree as it last was."""

    top: str
    git_dir: str
    common: str
    root_dir: str
    branch: str | None = None


class BackedUp:
    """The worktree that holds a store, for `store.files.backup.location`."""

    def __init__(self, checkout: Checkout, root_dir: str, common: str, key: str | None = None):
        self.checkout, self.root_dir, self.common, self._key = checkout, root_dir, common, key
        self._folder: str | None = None
        self.is_removed = False
        self._on_move: Callable[[Checkout, Checkout], None] = lambda *_: None

    def watched(self, on_move: Callable[[Checkout, Checkout], None]) -> "BackedUp":
        copy = BackedUp(self.checkout, self.root_dir, self.common, self._key or self._stored_key())
        copy._on_move = on_move
        return copy

    @classmethod
    def holding(cls, root: str, near: Checkout, common: str | None) -> "BackedUp | None":
        """None where git will not remove the store. `near` is the checkout that names it, and
        `common` that of the project."""
        real = os.path.realpath(root)
        holder = near if real == root and real.startswith(f"{near.top}/") else None
        if not holder or (holder.linked and holder.now() != holder):
            # It may lie in another worktree. Or a copy of a repository still lists the original's.
            holder = checkout_of(os.path.dirname(real))
            common = holder.outermost().common
            if holder.linked and holder.now() != holder:
                return None  # A copy of a worktree, whose key is the original's.
        if not common or holder.top == holder.git_dir or real.startswith(f"{holder.common}/"):
            return None
        return cls(holder, real[len(holder.top) + 1 :], common)

    def _stored_key(self) -> str | None:
        if self.checkout.git_dir == self.common:
            return _MAIN
        with suppress(OSError, HitlError):
            key = disk.read_if_there(f"{self.checkout.git_dir}/{_KEY_FILE}") or ""
            return key if key.isalnum() else None
        return None

    def backup_folder(self) -> str | None:
        if not self._folder and (key := self._key or self._stored_key()):
            name = self.root_dir.replace("%", "%%").replace("/", "%-").replace("\n", "%n")
            name = name if len(os.fsencode(name)) <= _LONGEST_NAME else hex_of(name)
            self._key, self._folder = key, f"{_backups_in(self.common)}/{key}@{name}"
            disk.Area(self._folder, self.common, self.common).protect()
        return self._folder

    def _is_for_root_to_make(self) -> bool:
        is_acting = caller_uid() == 0 != os.geteuid()
        return is_acting and not os.stat(self.common).st_uid

    def may_back_up(self) -> bool:
        folder = self.backup_folder()
        if folder and os.path.lexists(folder):
            return _is_writable(folder)
        parent = _backups_in(self.common)
        needed = [parent if os.path.lexists(parent) else self.common]
        needed += [] if folder else [str(self.checkout.git_dir)]
        return all(map(_is_writable, needed)) or self._is_for_root_to_make()

    def prepare_backup(self) -> str:
        if not ((folder := self.backup_folder()) and os.path.lexists(folder)):
            owner, by_root = (os.geteuid(), os.getegid()), self._is_for_root_to_make()
            with regained() if by_root else nullcontext():
                folder = self._make_folder(owner if by_root else None)
        top, git_dir, common = map(str, self.checkout)
        origin = dumped(Origin(top, git_dir, common, self.root_dir, self.checkout.branch()))
        if disk.read_if_there(path := f"{folder}/origin.json") != origin:
            disk.write(path, origin)
        return folder

    def _make_folder(self, owner: tuple[int, int] | None) -> str:
        git_dir, parent = str(self.checkout.git_dir), _backups_in(self.common)
        with disk.folder_locked(git_dir, shared=False):
            if not self._stored_key():
                disk.write(f"{git_dir}/{_KEY_FILE}", os.urandom(8).hex(), disk.USUAL)
            if disk.make_folder(parent, private=False):  # As open as git's, unlike what it holds.
                os.chmod(parent, os.stat(self.common).st_mode & 0o2777)
            if not (folder := self.backup_folder()):
                raise StorageError(f"{git_dir}/{_KEY_FILE} cannot be read. Delete it.")
            if earlier := self._earlier_folder(folder):
                os.rename(earlier, folder)
            elif disk.make_folder(folder) and owner:
                os.lchown(folder, *owner)
        return folder

    def _earlier_folder(self, folder: str) -> str | None:
        """The backup of this very store, if its owner has moved it to another `root_dir`."""
        stamp = disk.read_if_there(f"{self.checkout.top}/{self.root_dir}/{BACKUP_STAMP}") or ""
        name = stamp.partition("\n")[0]
        if "/" in name or _key_in(name) != self._key or os.path.lexists(folder):
            return None
        origin = load(Origin, f"{(earlier := f'{os.path.dirname(folder)}/{name}')}/origin.json")
        is_moved = origin and not os.path.lexists(f"{self.checkout.top}/{origin.root_dir}")
        return earlier if is_moved else None

    def last_branch(self) -> str | None:
        origin = load(Origin, f"{self.backup_folder()}/origin.json")
        return origin.branch if origin else None

    def store_root(self) -> str | None:
        self.is_removed = self._key != self._stored_key()
        now = None if self.is_removed else self.checkout.now()
        if now and now != self.checkout:
            before, self.checkout = self.checkout, now
            self._on_move(before, now)
        root = now and f"{now.top}/{self.root_dir}"
        return root if root and root == os.path.realpath(root) else None

    def stashed_stamps(self) -> list[str]:
        common = str(self.checkout.common)
        marks = tuple(disk.version_at(f"{common}/{name}") for name in _STASHES)
        path = f"{self.root_dir}/{BACKUP_STAMP}"
        return _in_stashes(common, path, marks) if any(marks) else []


_STASHES = ("logs/refs/stash", "reftable/tables.list")


@lru_cache(maxsize=64)
def _in_stashes(common: str, path: str, _marks: object) -> list[str]:
    """A stash's third parent has its untracked files."""
    from ace_hitl.system import git

    found = []
    with suppress(HitlError, OSError):
        stashes = git.output(common, "--git-dir", common, "rev-list", "-g", "--parents", "stash")
        for parents in (line.split() for line in stashes.splitlines()):
            for commit in parents[3:]:
                arguments = ["--git-dir", common, "cat-file", "blob", f"{commit}:{path}"]
                found.append(git.run(arguments, common).stdout.decode(errors="replace"))
    return found


def _is_writable(folder: str) -> bool:
    return os.access(folder, os.W_OK | os.X_OK, effective_ids=True)


def _backups_in(common: str) -> str:
    return f"{common}/ace-hitl-backups"


def backup_roots(common: str) -> list[str]:
    folder = _backups_in(common)
    with suppress(PermissionError):
        return [f"{folder}/{name}/store" for name in disk.names_in(folder)]
    return []


def unlisted(common: str, known: set[object], warn: Callable[[str], None]) -> Iterator[BackedUp]:
    """The worktrees of the backups whose roots are not `known`. Most are gone."""
    for folder in sorted(os.path.dirname(r) for r in backup_roots(common) if r not in known):
        try:
            origin = load(Origin, f"{folder}/origin.json")
        except PermissionError:
            continue  # It is another user's.
        except (OSError, HitlError) as error:
            warn(str(disk.explain(error, folder)))
            continue
        if origin:
            yield BackedUp(Checkout(*origin[:3]), origin.root_dir, common, _key_in(folder))


def _key_in(folder: str) -> str:
    return os.path.basename(folder).partition("@")[0]
