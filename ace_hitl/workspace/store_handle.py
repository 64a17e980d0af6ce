"""One store, as a workspace reaches it: `open` gives its lifecycle.

The store and the lifecycle are imported at their first use, as a hook that policy allows has none.
"""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

from ace_hitl.model.errors import BrokenFileError, NoAccessError
from ace_hitl.model.record import UNCONFINED_FACES, Record, is_elsewhere
from ace_hitl.store.files import disk
from ace_hitl.store.files.backup.location import Location
from ace_hitl.store.files.layout import Place
from ace_hitl.store.files.names import STATE
from ace_hitl.system.privileges import acting_as, owner_to_become
from ace_hitl.system.proof_store import ProofStore
from ace_hitl.system.worktrees import Checkout, ancestors, checkout_of
from ace_hitl.workspace.backups import BackedUp, backup_roots

if TYPE_CHECKING:
    from ace_hitl.lifecycle.core import Lifecycle
    from ace_hitl.model.mail import Cursor
    from ace_hitl.store.files.file_store import FileStore
    from ace_hitl.store.protocol import Store, Stored
    from ace_hitl.workspace.workspace import Workspace

_opened: "ContextVar[dict[StoreHandle, Lifecycle] | None]" = ContextVar("opened", default=None)


@contextmanager
def opening_once() -> Iterator[None]:
    """For a short step of many parts, such as a hook's: each store is checked, and restored, only
    at its first `open`. Not around a wait or a command, during which it may be removed."""
    earlier = _opened.set(_opened.get() or {})
    try:
        yield
    finally:
        _opened.reset(earlier)


class StoreHandle:
    """One worktree's store."""

    has_files = True
    _areas: Sequence[disk.Area] = ()
    proof_store: ProofStore | None = None
    holder: BackedUp | None = None

    def __init__(
        self,
        workspace: "Workspace",
        checkout: Checkout,
        root_dir: str,
        holder: BackedUp | None = None,
    ):
        """A `holder` is given for a worktree that git does not list."""
        self.workspace, self.checkout, self.root_dir = workspace, checkout, root_dir
        own = self._root_in(checkout.top)
        self.owner = owner_to_become(checkout.top, own)
        self.proof_store = ProofStore(checkout.common or checkout.top, checkout.common)
        self.holder = holder or BackedUp.holding(own, checkout, workspace.project_checkout.common)
        self.holder = self.holder and self.holder.watched(self._follow)
        if holder and (folder := holder.backup_folder()):
            # Whoever owns it says what its worktree was.
            self.owner = owner_to_become(folder, folder) or self.owner
        self.location = Location(own, self.holder, workspace.warn, self._without_secrets)
        self._protect()
        self._worktree_and_branch = cache(self._find_worktree_and_branch)

    @property
    def root(self) -> str:
        """In its worktree or, while that lacks it, in its backup."""
        return self.location.root

    def refresh(self) -> bool:
        """Notice a change of branch or owner, or a move. False if its worktree lacks it now."""
        self._worktree_and_branch.cache_clear()
        is_there = self.root == self.location.own
        self.owner = owner_to_become(self.checkout.top, self.location.own)
        for area in self._areas:  # Another face of this process may have put its own in place.
            area.protect()
        return is_there

    def _protect(self) -> None:
        top, own = self.checkout.top, self._root_in(self.checkout.top)
        is_set_above = self.root_dir == self.workspace.shared_root_dir
        is_meant = is_set_above and not own.startswith(f"{top}/")
        is_strict = self.workspace.caller.face in UNCONFINED_FACES and not is_meant
        areas = [disk.Area(own, top, self.checkout.common, is_strict=is_strict)]
        if common := self.workspace.project_checkout.common:
            areas.append(disk.Area(f"{common}/ace-hitl", common, common))
        self._areas = [area.protect() for area in areas]

    def _follow(self, before: Checkout, now: Checkout) -> None:
        if self.checkout == before:
            self.checkout = now
            self._protect()
            self._worktree_and_branch.cache_clear()
        self.workspace.follow(before, now)

    def _without_secrets(self, place: Place, content: bytes) -> bytes | None:
        """Someone may have just typed one into the file."""
        from ace_hitl.lifecycle import secrets
        from ace_hitl.lifecycle.hand_edits import absorb
        from ace_hitl.lifecycle.projection import project

        try:
            record = self.store.record(place.id)
            if not (record.sensitive if record else re.search(rb"(?i)secret|sensitive", content)):
                return content
            stored, record, _ = absorb(self.files.read_at(place), self.workspace.rules)
        except (BrokenFileError, FileNotFoundError):
            return None
        is_typed = secrets.was_typed(stored, record)
        return (project(stored, record) if is_typed else stored.document).text.encode()

    @cached_property
    def store(self) -> "Store":
        return self.files

    @cached_property
    def files(self) -> "FileStore":
        from ace_hitl.store.files.file_store import FileStore

        return FileStore(
            self.location,
            worktree_and_branch=self.worktree_and_branch,
            siblings=self._siblings,
            users=self,
            audit=self.workspace.audit,
            warn=self.workspace.warn,
            progress=self.workspace.progress,
        )

    @property
    def place(self) -> str | None:
        """The worktree of an event that belongs to no asker, such as a thread."""
        return self.checkout.top

    def _root_in(self, top: str) -> str:
        return os.path.normpath(os.path.join(top, os.path.expanduser(self.root_dir)))

    def is_used_by(self, top: str | None) -> bool:
        if top is None or top == self.checkout.top or is_elsewhere(top):
            return True
        return identity(self._root_in(top)) == identity(self.location.own)

    def _siblings(self) -> list[str]:
        """Those that may have given out an id."""
        others = (other for other in self.checkout.all() if not self.is_used_by(other.top))
        common, own = self.workspace.project_checkout.common, self.location.backup_root
        backups = [root for root in backup_roots(common) if root != own] if common else []
        return [*(self._root_in(other.top) for other in others), *backups]

    @property
    def key(self) -> str:
        """Tells it from the other stores that this process opens."""
        return self.root

    def worktree_and_branch(self, recorded: str | None) -> tuple[Any, str | None]:
        """Today's worktree for a recorded one, and its branch."""
        return self._worktree_and_branch(recorded)

    def _find_worktree_and_branch(self, recorded: str | None) -> tuple[str, str | None]:
        """The recorded worktree counts only in a shared store: elsewhere it has been renamed."""
        if is_elsewhere(recorded):
            return str(recorded), None
        if recorded and recorded != self.checkout.top and self.is_used_by(recorded):
            return recorded, checkout_of(recorded).branch() if os.path.isdir(recorded) else None
        if self.holder and self.is_gone:
            return self.checkout.top, self.holder.last_branch()
        return self.checkout.top, self.checkout.branch()

    def has_left(self, record: Record) -> bool:
        """Whether the worktree that asked in this shared store is gone, or is a newer one."""
        top = record.worktree
        if not (top and self.checkout.common) or is_elsewhere(top):
            return False
        if (self.holder and self.holder.checkout.top == top) or not self.is_used_by(top):
            return False
        return not os.path.isdir(top) or checkout_of(top).added_at() > record.asked.at.timestamp()

    def version(self) -> str:
        is_shared = os.path.normpath(self.root_dir).startswith(("/", "~", ".."))
        return str(disk.version_at(f"{self.checkout.common}/worktrees")) if is_shared else ""

    def _has_folder(self, path: str) -> bool:
        """A team's server cannot tell."""
        return not self.has_files or os.path.isdir(path)

    def _has_diff(self, stored: "Stored") -> bool:
        from ace_hitl.model.proposals import DIFF, is_as_proposed

        patch = self.store.attachment(stored.id, DIFF)
        return patch is not None and is_as_proposed(patch, stored.question.attachments)

    def _changed_targets(self, stored: "Stored") -> list[str]:
        from ace_hitl.system.snapshots import differing

        action, top = stored.question.action, stored.worktree
        if not (self.has_files and action and top) or stored.worktree_gone:
            return []
        return differing(top, dict(action.targets))

    def _is_copy(self, event_id: str, record: Record) -> bool:
        """Rather than renamed. An early record has no inode, and a snapshot keeps the number."""
        if not self.has_files or not record.worktree or self.is_gone:
            return False
        if os.path.lexists(f"{self._root_in(record.worktree)}/{STATE}/{event_id}"):
            return True
        return record.inode is not None and record.inode != os.stat(self.checkout.top).st_ino

    @property
    def is_gone(self) -> bool:
        """Whether its worktree is."""
        return self.has_files and self.location.is_gone

    @contextmanager
    def as_owner(self) -> Iterator[None]:
        """For work on its worktree's files."""
        with acting_as(self.owner), disk.explained(self.location.own):
            yield

    @contextmanager
    def open(self, *, restores: bool = True) -> Iterator["Lifecycle"]:
        """Unless it `restores`, this writes neither the store nor its backup."""
        self.workspace.refuse_as_client(
            "This works only on a store's own files, and ACE_HITL_URL names {url}. "
            "Unset that to use the files here."
        )
        opened = _opened.get()
        with self.as_owner():
            lifecycle = (opened or {}).get(self) or self._prepared(restores)
            if opened is not None and restores:
                opened[self] = lifecycle
            yield lifecycle

    def _prepared(self, restores: bool) -> "Lifecycle":
        from ace_hitl.lifecycle.core import Lifecycle

        is_there = not self.has_files or self.root == self.location.own
        if is_there or not self.is_gone:
            self._check_and_restore(restores, is_there)
        rules = self.workspace.rules._replace(
            aliases=self.workspace.caller.aliases,
            is_copy=self._is_copy,
            has_folder=self._has_folder,
            has_diff=self._has_diff,
            changed_targets=self._changed_targets,
        )
        return Lifecycle(self.store, rules, self.workspace.warn, self.proof_store)

    def _check_and_restore(self, restores: bool, is_there: bool) -> None:
        if self._areas and (self._areas[0].is_strict or self._is_behind_tracked_link()):
            self._require_no_new_store_outside()
        if restores and not is_there:
            self.restore()
        for area in self._areas:
            area.tighten()
        if restores and self.has_files and self.location.has_confined_steps:
            self.location.catch_up()

    def restore(self) -> None:
        """Not from another worktree, unless its folder is back: git may be removing that one."""
        location = self.location
        if location.root == location.own or location.is_gone:
            return
        is_wanted = self.checkout == self.workspace.checkout or os.path.lexists(location.own)
        if is_wanted and not location.is_stashed():
            try:
                location.restore()
            except OSError as error:  # Its backup serves meanwhile.
                self.workspace.warn(str(disk.explain(error, location.own)))

    def _is_behind_tracked_link(self) -> bool:
        """One that may have come with a clone. The user's own may lead anywhere."""
        top, own = self.checkout.top, self.location.own
        if not (self.checkout.git_dir and own.startswith(f"{top}/")):
            return False
        if os.path.lexists(f"{own}/{STATE}") or os.path.realpath(own) == own:
            return False
        from ace_hitl.system import git

        links = [path for path in ancestors(own) if len(path) > len(top) and os.path.islink(path)]
        listing = ["--literal-pathspecs", "ls-files", "--", *links[-1:]]
        return bool(links and git.run(listing, top).stdout)

    def _require_no_new_store_outside(self) -> None:
        """By a link or a setting of its own, an agent could have us write in any folder."""
        if os.path.lexists(f"{self.location.own}/{STATE}"):
            return
        top, real = self.checkout.top, os.path.realpath(self.location.own)
        if real.startswith(f"{top}/"):
            return
        raise NoAccessError(
            f"A link or a setting in {top} puts its store outside it, in {real}. If that is "
            f"meant, make the store: mkdir -p {real}/{STATE}"
        )

    def mark_read(self, cursor: "Cursor") -> None:
        """Of what has been passed on. See `sessions.receipts`."""
        from ace_hitl.model.mail import Receipt

        if self.workspace.receipts is None:
            self.store.mailbox(cursor.event_id).move_cursor(cursor.reader, cursor.number)
        else:
            self.workspace.receipts.append(Receipt((cursor,)))


def identity(root: str) -> object:
    try:
        status = os.stat(root)
    except OSError:
        return root
    return status.st_dev, status.st_ino
