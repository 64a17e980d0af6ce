"""The stores that a caller can reach: those of a repository's worktrees, or a team's project."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from datetime import datetime
from functools import cached_property, partial
from typing import TYPE_CHECKING, Protocol, TypeVar

from ace_hitl.model.errors import (
    AmbiguousError,
    HitlError,
    InvalidInputError,
    NoAccessError,
    NotFoundError,
)
from ace_hitl.model.folders import ALL
from ace_hitl.model.ids import event_id_in, is_event_id, is_request_id, request_id_for
from ace_hitl.model.plain import to_json
from ace_hitl.model.values import LogEntry, LogPage
from ace_hitl.store.files import audit, disk
from ace_hitl.store.files.audit import AuditLog
from ace_hitl.store.files.names import DEFAULT_ROOT, POINTERS, STATE
from ace_hitl.system.privileges import acting_as, owner_to_become
from ace_hitl.system.worktrees import Checkout
from ace_hitl.workspace.backups import unlisted
from ace_hitl.workspace.store_handle import StoreHandle, identity

if TYPE_CHECKING:
    from ace_hitl.lifecycle.core import Lifecycle
    from ace_hitl.workspace.workspace import Workspace

_FOLDERS_BELOW = ".projects"
T = TypeVar("T")


class Stores(Protocol):
    @property
    def home(self) -> StoreHandle: ...

    @property
    def main(self) -> StoreHandle: ...

    @property
    def default_scope(self) -> str: ...

    def copy_for(self, workspace: "Workspace") -> "Stores": ...

    def handles(self, scope: str | None) -> Iterator[StoreHandle]:
        """The caller's own first."""

    def visit(
        self, scope: str | None, read: Callable[[StoreHandle, "Lifecycle"], Iterable[T]]
    ) -> Iterator[T]:
        """Read each store in scope."""

    def find(self, typed: str, scope: str | None) -> tuple[StoreHandle, str]:
        """The store that has the event, and its whole id."""

    def locate(self, typed: str, scope: str | None) -> tuple[StoreHandle, str]:
        """As `find`, but it may leave it to the next read to say that there is no such event."""

    def steps(self, about: str | None = None) -> list[LogEntry]:
        """The audit log. Those that do not have `about` in an id may be left out."""

    def steps_after(self, cursor: tuple[int, ...], since: datetime | None) -> LogPage: ...

    def latest_steps(self, count: int, since: datetime | None) -> list[LogEntry]:
        """At least so many of those that were logged last."""

    def steps_back(self, since: datetime, names: tuple[str, ...]) -> Iterator[LogEntry]:
        """Those with these names, from the last that was logged. Older ones are not read."""

    def change_mark(self) -> object:
        """Differs after each step."""

    def people(self) -> set[str] | None:
        """Whose tokens may answer, where tokens have owners."""


class WorktreeStores:
    """A store of files in each worktree, and the audit log that they share."""

    def __init__(self, workspace: "Workspace"):
        self._workspace = workspace
        self.audit = AuditLog(workspace.project_checkout.common, self.as_log_owner, workspace.warn)

    def copy_for(self, workspace: "Workspace") -> "WorktreeStores":
        return WorktreeStores(workspace)

    def as_log_owner(self) -> AbstractContextManager[None]:
        top, _, common = self._workspace.project_checkout
        return acting_as(owner_to_become(top, common or self.home.location.own))

    @cached_property
    def home(self) -> StoreHandle:
        return self._handle(self._workspace.checkout, self._workspace.settings.root_dir)

    @cached_property
    def main(self) -> StoreHandle:
        checkout, home = self._workspace.checkout.main(), self.home
        is_home = (checkout, self._workspace.shared_root_dir) == (home.checkout, home.root_dir)
        return home if is_home else self._handle(checkout)

    def forget_handles(self) -> None:
        for name in ("home", "main"):
            vars(self).pop(name, None)

    def _handle(self, checkout: Checkout, root_dir: str | None = None) -> StoreHandle:
        return StoreHandle(self._workspace, checkout, root_dir or self._workspace.shared_root_dir)

    @property
    def default_scope(self) -> str:
        """A bare repository has no main checkout for the operator to sit in."""
        is_narrow = self._is_linked and not self._workspace.project_checkout.is_of_bare_repository
        return "current" if is_narrow else "all"

    @property
    def _is_linked(self) -> bool:
        workspace = self._workspace
        is_linked = workspace.checkout.linked or workspace.project_checkout.linked
        return is_linked and not (workspace.server or workspace.caller.origin)

    def announce_home(self) -> None:
        """A store that others would not look for leaves a pointer: one that only nearer settings
        name, and outside git one below the folder where `init` ran."""
        workspace, checkout = self._workspace, self._workspace.checkout
        if workspace.settings.root_dir != workspace.shared_root_dir:
            self.announce(checkout, workspace.settings.root_dir)
        if not checkout.git_dir and (above := workspace.project_checkout) != checkout:
            below = os.path.relpath(checkout.top, above.top)
            with suppress(NoAccessError):
                _point(self._handle(above, DEFAULT_ROOT), _FOLDERS_BELOW, below)

    def announce(self, checkout: Checkout, root_dir: str) -> None:
        _point(self._handle(checkout), POINTERS, root_dir)

    def _checkouts(self, *, everywhere: bool) -> Iterator[Checkout]:
        own, project = self._workspace.checkout, self._workspace.project_checkout
        for checkout in [*own.all(), *project.all()] if everywhere else [own]:
            yield from checkout.with_submodules() if checkout.git_dir else [checkout]
        if everywhere and not project.git_dir:
            below = _pointers(self._handle(project, DEFAULT_ROOT), _FOLDERS_BELOW)
            tops = (os.path.realpath(f"{project.top}/{relative}") for relative in below)
            yield from (Checkout(top) for top in tops if top.startswith(f"{project.top}/"))

    def handles(self, scope: str | None) -> Iterator[StoreHandle]:
        """Our own first, before any other worktree is looked at; last, what only a backup names."""
        workspace = self._workspace
        is_everywhere = workspace.checked_scope(scope) == "all" or bool(workspace.caller.origin)
        # A program may keep its `Hitl` while its worktree changes.
        is_fresh, root_dir = self.home.refresh(), workspace.settings.root_dir
        home = self.home if is_fresh else self._handle(workspace.checkout, root_dir)
        yield home
        # By path too, as a store that is made meanwhile changes its identity.
        seen = _names_of(home)
        for checkout in dict.fromkeys(self._checkouts(everywhere=is_everywhere)):
            usual = self._handle(checkout)
            root_dirs = _pointers(usual, POINTERS)
            if checkout.common != workspace.checkout.common or not checkout.git_dir:
                root_dirs.append(DEFAULT_ROOT)  # It has settings of its own, or once had.
            for handle in (usual, *(self._handle(checkout, root_dir) for root_dir in root_dirs)):
                if seen.isdisjoint(names := _names_of(handle)):
                    seen |= names
                    yield handle
                    seen.add(handle.location.backup_root)  # It may have got one just now.
        if is_everywhere and (common := workspace.project_checkout.common):
            # Of worktrees that are gone, and stores that an earlier `root_dir` named.
            for holder in unlisted(common, seen | _names_of(home), workspace.warn):
                yield StoreHandle(workspace, holder.checkout, holder.root_dir, holder)

    def visit(
        self, scope: str | None, read: Callable[[StoreHandle, "Lifecycle"], Iterable[T]]
    ) -> Iterator[T]:
        """Another worktree's store that is closed to us hides no other."""
        for handle in self.handles(scope):
            try:
                with handle.open() as lifecycle:
                    self.audit.take_over(handle.root)
                    if handle.checkout.common:
                        self.audit.take_over_from(handle.checkout.common)
                    handle.location.catch_up()
                    found = list(read(handle, lifecycle))
            except NoAccessError as error:
                if handle.location.own == self.home.location.own:
                    raise
                self._workspace.warn(str(error))
            else:
                yield from found

    def find(self, typed: str, scope: str | None) -> tuple[StoreHandle, str]:
        """Without a scope, a linked worktree looks in itself first and then everywhere."""
        if found := search(self, typed, scope, nearest_first=self._is_linked):
            return found
        hint = where_to_look(typed, scope)
        event_id = event_id_in(typed.strip().lower())
        if scope is None and event_id and self.audit.was_open(event_id):
            hint = f"It was removed while open. See ace-hitl log {event_id}, and ace-hitl duty"
        raise NotFoundError(f"HITL event '{typed}' not found\n{hint}")

    def locate(self, typed: str, scope: str | None) -> tuple[StoreHandle, str]:
        """An open event of this worktree is about to be written, which does what `visit` would."""
        self._workspace.checked_scope(scope)
        if is_event_id(typed) and self._workspace.has_own_files and (home := self.home).refresh():
            with suppress(HitlError), home.as_owner():
                if (record := home.files.open_record(typed)) and home.is_used_by(record.worktree):
                    return home, typed
        return self.find(typed, scope)

    def explaining_faults(self) -> AbstractContextManager[None]:
        """Around work on the audit log."""
        return disk.explained(self._workspace.checkout.common or self.home.root)

    def steps(self, about: str | None = None) -> list[LogEntry]:
        spelled = to_json(about or "")[1:-1]
        spooled = list(self.visit("all", lambda each, _: self.audit.spooled(each.root, spelled)))
        with self.explaining_faults():
            return self.audit.entries(spooled, spelled)

    def steps_after(self, cursor: tuple[int, ...], since: datetime | None) -> LogPage:
        """The log, and then each spool that could not be moved into it. A cursor has the number of
        that file, and an offset."""
        number, offset = cursor or (0, 0)
        spools = list(self.visit("all", _if_spooling)) if number or not cursor else []
        if number:
            found = LogPage([], None)
            for handle in spools[number - 1 : number]:
                with handle.open():
                    found = audit.page(_spool_of(handle), offset, since)
        else:
            with self.explaining_faults():
                found = self.audit.page(offset, since)
        if found.next:
            return found._replace(next=(number, *found.next))
        return found._replace(next=(number + 1, 0) if not number or number < len(spools) else None)

    def latest_steps(self, count: int, since: datetime | None) -> list[LogEntry]:
        spooled = [*self.visit("all", lambda each, _: audit.latest(_spool_of(each), count, since))]
        with self.explaining_faults():
            return self.audit.latest(count, since) + spooled

    def steps_back(self, since: datetime, names: tuple[str, ...]) -> Iterator[LogEntry]:
        from heapq import merge

        spooled = self.visit("all", lambda each, _: audit.back(_spool_of(each), since, names))
        newest_first = sorted(spooled, key=lambda step: step.at, reverse=True)
        with self.explaining_faults():
            shared = self.audit.back(since, names)
            yield from merge(shared, newest_first, key=lambda step: step.at, reverse=True)

    def change_mark(self) -> object:
        return self.audit.extent([handle.root for handle in self.handles("all")])

    def people(self) -> None:
        return None


def search(
    stores: Stores, typed: str, scope: str | None, *, nearest_first: bool = False
) -> tuple[StoreHandle, str] | None:
    """By an id, a unique ending of one, or a request id."""
    ref = typed.strip().lower()
    if not ref:
        raise InvalidInputError("Missing required argument: ref")
    for found in stores.visit("all" if scope is None else scope, partial(_asked_in, ref)):
        return found
    for reach in [scope] if scope else ["current"] * nearest_first + ["all"]:
        matches = list(stores.visit(reach, partial(_searched_in, ref)))
        if len(matches) == 1:
            return matches[0][:2]
        if matches:
            raise AmbiguousError(
                f"HITL event '{typed}' is ambiguous across scope '{reach}'. Candidates: "
                f"{', '.join(path for _, _, path in matches)}\nGive more of the id, or "
                "use --scope current in its worktree. If one store has an id twice, rename one "
                "of the folders."
            )
    return None


def where_to_look(typed: str, scope: str | None) -> str:
    """For an event that was not found."""
    hint = "List them all: ace-hitl list --in all --scope all"
    if scope is None and (event_id := event_id_in(typed.strip().lower())):
        hint += f"\nIf it was pruned, its steps are still in: ace-hitl log {event_id}"
    return hint


def _spool_of(handle: StoreHandle) -> str:
    return f"{handle.root}/{audit.SPOOL}"


def _if_spooling(handle: StoreHandle, _: "Lifecycle") -> list[StoreHandle]:
    return [handle] if (disk.version_at(_spool_of(handle)) or (0, 0))[1] else []


def _names_of(handle: StoreHandle) -> set[object]:
    own = handle.location.own
    return {own, identity(own), handle.location.backup_root or own}


def _pointers(handle: StoreHandle, file: str) -> list[str]:
    text = None
    with suppress(HitlError), handle.as_owner():  # Whoever uses the store next reports the fault.
        text = disk.read_if_there(f"{handle.root}/{STATE}/{file}")
    return [line for line in (text or "").split("\n") if line and "\0" not in line]


def _point(handle: StoreHandle, file: str, line: str) -> None:
    if line in _pointers(handle, file):
        return
    with handle.open(), handle.location.writing(f"{STATE}/{POINTERS}"):
        folder = handle.files.prepare()
        with disk.locked(f"{folder}/.stores-lock"):
            lines = dict.fromkeys((*_pointers(handle, file), line))
            disk.write(f"{folder}/{file}", "".join(f"{each}\n" for each in lines))


def _asked_in(ref: str, handle: StoreHandle, _: "Lifecycle") -> list[tuple[StoreHandle, str]]:
    """Ids that we gave out are unique, so the store where one was asked needs no search.

    A copy of that store in another worktree is not it.
    """
    event_id = event_id_in(ref)
    record = handle.store.record(event_id) if event_id else None
    if not (event_id and record and record.asked.operation and handle.is_used_by(record.worktree)):
        return []
    if ref not in (event_id, request_id_for(event_id, record.asked.operation)):
        return []
    return [(handle, event_id)] if handle.store.made(event_id) else []


def _searched_in(
    ref: str, handle: StoreHandle, lifecycle: "Lifecycle"
) -> list[tuple[StoreHandle, str, str]]:
    if not is_request_id(ref) or not handle.has_files:
        return [(handle, event_id, path) for event_id, path in handle.store.search(ref)]
    from ace_hitl.lifecycle.listing import summaries
    from ace_hitl.store.protocol import Selection

    every = summaries(lifecycle, handle.workspace.call(), Selection(ALL, with_json=True))
    spelled = f', "request_id": "{ref}", '
    return [(handle, row.id, str(row.path)) for row in every if spelled in str(row.json)]
