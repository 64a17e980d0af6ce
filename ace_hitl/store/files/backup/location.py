"""Where a store lives now, and the guard around every write that keeps its backup whole.

A store lives in its worktree while that folder has all that the backup has. Otherwise it lives in
the backup, which is a store like any other, until it is restored. So there is one live copy, and
one set of locks: writers share a lock on the backup's folder, which a restore takes for itself.

A writer in the worktree first leaves a file in `.state/.unsaved` that names the part it changes.
Whoever can write the backup copies those parts: the writer itself before it returns, or the next
command if it was killed or is confined to its worktree.
"""

import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from contextvars import ContextVar
from typing import TYPE_CHECKING, Protocol

from ace_hitl.model.errors import HitlError, StorageError
from ace_hitl.store.files import disk, layout
from ace_hitl.store.files.backup.journal import JOURNAL, Journal, is_later
from ace_hitl.store.files.names import BACKUP_STAMP, CONFINED, MAIL, REMOVED, STATE, UNSAVED
from ace_hitl.store.files.state import prepare

if TYPE_CHECKING:
    from ace_hitl.store.files.backup.copying import Screen

_PATIENCE_S = 3.0


class Worktree(Protocol):
    """The one that holds a store."""

    is_removed: bool
    """Once `store_root` has found that git has forgotten it."""

    def backup_folder(self) -> str | None:
        """None until it has been given one."""

    def may_back_up(self) -> bool: ...

    def prepare_backup(self) -> str:
        """Make the folder, and note there what must be known of the worktree once it is gone."""

    def store_root(self) -> str | None:
        """Today's, with no link in it. None if the worktree is gone."""

    def stashed_stamps(self) -> list[str]: ...


class _Write:
    """The outermost `writing` of a thread."""

    def __init__(self, root: str):
        self.root, self.must_save = root, False
        self.parts: set[str] = set()


_writes: ContextVar[Mapping[str, _Write]] = ContextVar("writes")
_held_at: dict[tuple[str, str], object] = {}
"""For a store and its backup: the stamp's and the journal's versions when they last agreed."""


class Location:
    """With no `worktree`, the store has no backup and stays where it is."""

    def __init__(
        self,
        own: str,
        worktree: Worktree | None = None,
        warn: Callable[[str], None] = lambda _: None,
        screen: "Screen | None" = None,
    ):
        self.own, self._worktree, self._warn, self._screen = own, worktree, warn, screen
        self._is_gone = False

    @property
    def _folder(self) -> str | None:
        return self._worktree.backup_folder() if self._worktree else None

    @property
    def backup_root(self) -> str | None:
        return f"{folder}/store" if (folder := self._folder) else None

    @property
    def root(self) -> str:
        write = _writes.get({}).get(self.own)
        return write.root if write else self._find()

    @property
    def is_gone(self) -> bool:
        return self.root != self.own and self._is_gone

    def _find(self) -> str:
        if not (self._worktree and (folder := self._worktree.backup_folder())):
            return self.own
        if self._worktree.is_removed and not os.access(self.own, os.F_OK):
            return f"{folder}/store"
        if self._is_held(folder):
            return self.own
        now = self._worktree.store_root()
        self._is_gone = now is None
        if now and now != os.path.realpath(self.own):
            self.own = now
            if self._is_held(folder):
                return self.own
        return f"{folder}/store"

    def _is_held(self, folder: str) -> bool:
        seen = disk.version_at(f"{self.own}/{BACKUP_STAMP}"), disk.version_at(f"{folder}/{JOURNAL}")
        if seen == _held_at.get(key := (self.own, folder)):
            return True
        # A backup that is closed to us is another user's, whose next command looks after it.
        with suppress(PermissionError):
            if not Journal(folder).is_held_by(self.own):
                return False
        _held_at[key] = seen
        return True

    @property
    def has_backup(self) -> bool:
        """Whether this process keeps one."""
        return bool(self._worktree and self._worktree.may_back_up())

    @property
    def has_confined_steps(self) -> bool:
        """Which no writer of theirs will come back to copy."""
        return os.path.lexists(f"{self.own}/{STATE}/{UNSAVED}/{CONFINED}")

    @contextmanager
    def writing(
        self, *parts: str, saves: bool = True, is_marked_later: bool = False
    ) -> Iterator[str]:
        """Gives the root, which stays the same until the outermost block ends. `parts` are what
        the block changes. Unless it `saves`, copying them may be left to the next command."""
        write = _writes.get({}).get(self.own)
        with nullcontext(write) if write else self._begun() as write:
            new = set() if is_marked_later and write.root == self.own else set(parts) - write.parts
            if self._worktree and new:
                self._announce(write.root, new)
                write.parts |= new
            write.must_save |= saves and bool(parts) and not is_marked_later
            yield write.root

    @contextmanager
    def _begun(self) -> Iterator[_Write]:
        lock, token = self._lock_backup(), None
        try:
            if (root := self._find()) != self.own and not self.has_backup:
                if lock is not None:  # A restore takes it for itself.
                    os.close(lock)
                    lock = None
                self.restore()
                lock = self._lock_backup()
                root = self._find()
            write = _Write(root)
            token = _writes.set({**_writes.get({}), self.own: write})
            try:
                yield write
            finally:
                if write.parts and write.root == self.own:
                    self._end(write)
            if write.parts and write.root == self.own and self._find() == self.backup_root:
                raise StorageError(
                    f"{write.root} was removed during this step, which may be lost. "
                    "Look whether it was done, and if not, run the command again."
                )
        finally:
            if token:
                _writes.reset(token)
            if lock is not None:
                os.close(lock)

    def _lock_backup(self) -> int | None:
        try:
            return disk.lock_folder(folder, shared=True) if (folder := self._folder) else None
        except PermissionError:
            return None

    def _announce(self, root: str, parts: set[str]) -> None:
        if root == self.own:
            self._mark_unsaved(parts)
            return
        stamp = disk.version_at(f"{self.own}/{BACKUP_STAMP}")
        Journal(str(self._folder)).add_direct(parts)
        if disk.version_at(f"{self.own}/{BACKUP_STAMP}") != stamp:
            raise StorageError(f"{self.own} came back just now. Run the command again.")

    def _mark_unsaved(self, parts: set[str]) -> None:
        if not os.path.isdir(folder := f"{self.own}/{STATE}/{UNSAVED}"):
            prepare(self.own, UNSAVED)
        for part in parts:
            with suppress(FileExistsError):
                disk.write_new(f"{folder}/{part.replace('/', '%')}", "", sync=False)

    def _end(self, write: _Write) -> None:
        """Marked again, since another process may have copied the parts half done."""
        with suppress(OSError, HitlError):
            if self._find() == self.own and os.path.isdir(f"{self.own}/{STATE}"):
                self._mark_unsaved(write.parts | (set() if self.has_backup else {CONFINED}))
        if write.must_save:
            self.catch_up()

    def lacks(self, path: str, modified_ns: int) -> bool:
        """Whether the backup is without this version of a file in the worktree."""
        if not (path.startswith(f"{self.own}/") and (backup := self.backup_root)):
            return False
        copy = disk.version_at(backup + path.removeprefix(self.own))
        return not copy or is_later(modified_ns, copy[2])

    def save_unannounced(self, parts: set[str]) -> None:
        """What no command has written: hand edits, and the Ruby tool's events."""
        if self.root == self.own and self.has_backup and os.path.isdir(f"{self.own}/{STATE}"):
            self._mark_unsaved(parts)
            self.catch_up()

    def catch_up(self) -> None:
        """Copy what is unsaved. The store has it, so a failure is only a warning."""
        try:
            self.save()
        except (OSError, HitlError) as error:
            with suppress(OSError):
                if os.path.isdir(f"{self.own}/{STATE}") and self._find() == self.own:
                    cause = error.strerror if isinstance(error, OSError) else error
                    self._warn(
                        f"{self.own} is not backed up in {self._folder or 'git'}: {cause}. "
                        "The store has all, and a later command makes the copy."
                    )

    def save(self) -> None:
        if not (self._worktree and self._is_due() and self.has_backup) or self.root != self.own:
            return
        from ace_hitl.store.files.backup.copying import save

        folder = self._worktree.prepare_backup()
        with disk.folder_locked(folder, shared=True), disk.locked(f"{folder}/lock"):
            if self._find() == self.own:
                save(self.own, folder, self._screen)

    def _is_due(self) -> bool:
        try:
            if os.listdir(f"{self.own}/{STATE}/{UNSAVED}"):
                return True
        except OSError:  # A store of an earlier release has no such folder. A Ruby one has neither.
            return os.path.isdir(f"{self.own}/{STATE}") or _has_events(self.own)
        return not (folder := self._folder) or not Journal(folder).size()

    def is_stashed(self) -> bool:
        """Then restoring it would make `git stash pop` fail on the files that are in its way."""
        if not self._worktree or os.path.lexists(f"{self.own}/{BACKUP_STAMP}"):
            return False
        journal = Journal(str(self._folder))
        stamps = filter(None, map(journal.parse, self._worktree.stashed_stamps()))
        return any(map(journal.is_latest, stamps))

    def await_quiet(self) -> None:
        """Git may be half way through deleting the store and its parent, or bringing them back."""
        give_up = time.monotonic() + (_PATIENCE_S if self._worktree else 0)
        folders = (os.path.dirname(self.own), self.own, f"{self.own}/{STATE}", f"{self.own}/{MAIL}")
        while time.monotonic() < give_up and any(map(_has_just_changed, folders)):
            time.sleep(0.01)

    def restore(self) -> None:
        """Bring the store back to its worktree. If it is in use, a later command does that."""
        if not self._worktree or self.own in _writes.get({}) or self.root == self.own:
            return
        from ace_hitl.store.files.backup.copying import alone_in, restore

        self.await_quiet()
        folder = str(self._folder)
        with alone_in(folder, _PATIENCE_S) as is_alone:
            if is_alone and self._find() != self.own and (root := self._worktree.store_root()):
                restore(root, folder)

    def forget(self, event_id: str) -> None:
        """Drop from the backup an event that the store no longer has."""
        self._mark_unsaved({f"{REMOVED}{event_id}"})
        self.catch_up()

    def restore_event(self, event_id: str) -> None:
        """One that has been deleted by hand."""
        from ace_hitl.store.files.backup.copying import Copy

        with self.writing() as root:
            copy = Copy(str(self.backup_root), root, replaces=False)
            copy.parts([f"{MAIL}/{event_id}", event_id])


def _has_events(root: str) -> bool:
    """And can be given a stamp."""
    names = (name for _, _, files in os.walk(root) for name in files)
    is_open = os.access(root, os.W_OK, effective_ids=True)
    return is_open and any(name.endswith(layout.SUFFIX) for name in names)


def _has_just_changed(folder: str) -> bool:
    with suppress(OSError):
        return bool(layout.seconds_until_quiet(os.lstat(folder)))
    return False
