"""One store, as a workspace reaches it."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from typing import TYPE_CHECKING

from ace_hitl.host.privileges import Owner, acting_as, owner_to_become
from ace_hitl.host.proof_store import ProofStore
from ace_hitl.host.worktrees import Checkout, checkout_of
from ace_hitl.lifecycle.core import Lifecycle
from ace_hitl.model.errors import NoAccessError, UnsupportedOperationError
from ace_hitl.model.record import UNCONFINED_FACES, Record, is_elsewhere
from ace_hitl.store.files import disk
from ace_hitl.store.files.file_store import FileStore
from ace_hitl.store.files.names import STATE
from ace_hitl.store.protocol import Store

if TYPE_CHECKING:
    from ace_hitl.host.workspace import Workspace
    from ace_hitl.model.mail import Cursor


class Site:
    """One worktree's store."""

    has_files = True
    store: Store
    _areas: Sequence[disk.Area] = ()
    proof_store: ProofStore | None = None
    whereabouts: Callable[[str | None], tuple[str | None, str | None]]

    def __init__(self, workspace: "Workspace", checkout: Checkout, root_dir: str):
        self.workspace, self.checkout, self.root_dir = workspace, checkout, root_dir
        self.root = self._root_in(checkout.top)
        self.owner = owner_to_become(checkout.top, self.root)
        self.proof_store = ProofStore(checkout.common or checkout.top, checkout.common)
        self._areas = [area.protect() for area in self._own_areas()]
        self.whereabouts = cache(self._whereabouts)
        self.store = self._files = FileStore(
            self.root,
            whereabouts=self.whereabouts,
            siblings=lambda: [self._root_in(c.top) for c in self._others()],
            audit=workspace.audit,
            warn=workspace.warn,
            progress=workspace.progress,
        )

    def _own_areas(self) -> Iterator[disk.Area]:
        top, common = self.checkout.top, self.checkout.common
        is_set_above = self.root_dir == self.workspace.shared_root_dir
        is_meant = is_set_above and not self.root.startswith(f"{top}/")
        is_strict = self.workspace.face in UNCONFINED_FACES and not is_meant
        yield disk.Area(self.root, top, common, is_strict=is_strict)
        if common:
            yield disk.Area(f"{common}/ace-hitl", common, common)

    @property
    def files(self) -> FileStore:
        return self._files

    @property
    def place(self) -> str | None:
        """The worktree of an event that belongs to no asker, such as a thread."""
        return self.checkout.top

    def _root_in(self, top: str) -> str:
        return os.path.normpath(os.path.join(top, os.path.expanduser(self.root_dir)))

    def is_used_by(self, top: str | None) -> bool:
        if top is None or top == self.checkout.top or is_elsewhere(top):
            return True
        return identity(self._root_in(top)) == identity(self.root)

    def _others(self) -> list[Checkout]:
        return [other for other in self.checkout.all() if not self.is_used_by(other.top)]

    def _whereabouts(self, recorded: str | None) -> tuple[str, str | None]:
        """The recorded worktree counts only in a shared store: elsewhere it has been renamed."""
        if is_elsewhere(recorded):
            return str(recorded), None
        if recorded and recorded != self.checkout.top and self.is_used_by(recorded):
            return recorded, checkout_of(recorded).branch() if os.path.isdir(recorded) else None
        return self.checkout.top, self.checkout.branch()

    def _is_copy(self, event_id: str, record: Record) -> bool:
        """Rather than renamed. An early record has no inode, and a snapshot keeps the number."""
        if not self.has_files or not record.worktree:
            return False
        if os.path.lexists(f"{self._root_in(record.worktree)}/{STATE}/{event_id}"):
            return True
        return record.inode is not None and record.inode != os.stat(self.checkout.top).st_ino

    def as_owner(self) -> AbstractContextManager[None]:
        """For work on its worktree's files."""
        return _working(self.owner, self.root)

    @contextmanager
    def entered(self) -> Iterator[Lifecycle]:
        if server := self.workspace.server:
            raise UnsupportedOperationError(
                f"This works only on a store's own files, and ACE_HITL_URL names {server.url}. "
                "Unset that to use the files here."
            )
        with self.as_owner():
            if self._areas and self._areas[0].is_strict:
                self._require_no_new_store_outside()
            for area in self._areas:
                area.tighten()
            rules = self.workspace.rules._replace(is_copy=self._is_copy)
            yield Lifecycle(self.store, rules, self.workspace.warn, self.proof_store)

    def _require_no_new_store_outside(self) -> None:
        """By a link or a setting of its own, an agent could have us write in any folder."""
        if os.path.lexists(f"{self.root}/{STATE}"):
            return
        top, real = self.checkout.top, os.path.realpath(self.root)
        if real.startswith(f"{top}/"):
            return
        raise NoAccessError(
            f"A link or a setting in {top} puts its store outside it, in {real}. If that is "
            f"meant, make the store: mkdir -p {real}/{STATE}"
        )

    def mark_read(self, cursor: "Cursor") -> None:
        """Of what has been passed on. See `host.receipts`."""
        from ace_hitl.model.mail import Receipt

        if self.workspace.receipts is None:
            self.store.mailbox(cursor.event_id).move_cursor(cursor.reader, cursor.number)
        else:
            self.workspace.receipts.append(Receipt((cursor,)))


@contextmanager
def _working(owner: Owner | None, root: str) -> Iterator[None]:
    with acting_as(owner), disk.explained(root):
        yield


def identity(root: str) -> object:
    try:
        status = os.stat(root)
    except OSError:
        return root
    return status.st_dev, status.st_ino
