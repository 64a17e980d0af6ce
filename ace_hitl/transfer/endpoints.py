"""One end of a move: all the stores of a repository, or a project in a database."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cached_property
from typing import NamedTuple, Protocol

from ace_hitl.model.bundles import EventBundle, Extent, Omission, SessionBundle
from ace_hitl.model.errors import HitlError
from ace_hitl.model.values import LogEntry
from ace_hitl.store.files import bundles, disk
from ace_hitl.store.files.audit import SPOOL
from ace_hitl.store.files.survey import Survey
from ace_hitl.store.protocol import Sessions
from ace_hitl.workspace.store_handle import StoreHandle
from ace_hitl.workspace.workspace import Workspace

_PAGE = 500


class BundleStore(Protocol):
    """See `bundles` in each kind of store."""

    def reserved(self, event_id: str) -> AbstractContextManager[object]: ...
    def has(self, event_id: str) -> bool: ...
    def add(self, bundle: EventBundle, title: str, fill: Callable[[], object]) -> None: ...
    def hand_over(self, event_id: str, requester: str) -> None: ...
    def mailboxes(self) -> list[str]: ...
    def cursors(self, mailbox: str) -> dict[str, int]: ...
    def move_cursor(self, mailbox: str, key: str, number: int) -> None: ...
    def sessions(self, on_broken: Callable[[str], None]) -> Sessions: ...
    def save_session(self, bundle: SessionBundle) -> None: ...


class Copy(NamedTuple):
    """Where an event lies."""

    handle: StoreHandle
    path: str | None


class Files:
    def __init__(self, workspace: Workspace):
        self.workspace, self.handles = workspace, list(workspace.stores.handles("all"))

    def bundle_store(self, handle: StoreHandle) -> BundleStore:
        return bundles.FileBundles(handle.files)

    @cached_property
    def _survey(self) -> tuple[dict[str, list[Copy]], list[Omission]]:
        copies, faults = defaultdict[str, list[Copy]](list), list[Omission]()
        for handle in self.handles:
            try:
                with handle.open(), disk.folder_locked(handle.root, shared=True):
                    self.workspace.audit.take_over(handle.root)
                    survey = Survey(handle.root)
            except HitlError as error:
                faults.append(Omission("broken", None, str(error)))
                continue
            faults += [Omission("broken", f.id, f"{f.path}: {f.message}") for f in survey.faults]
            for place in survey.places:
                copies[place.id] += [Copy(handle, f"{place.folder}/{file}") for file in place.files]
        return copies, faults

    def faults(self) -> list[Omission]:
        return self._survey[1]

    def event_ids(self, after: str) -> Iterator[str]:
        return iter(sorted(event_id for event_id in self._survey[0] if event_id > after))

    def copies(self, event_id: str) -> list[Copy]:
        return self._survey[0].get(event_id, [])

    def extent(self) -> Extent:
        events, steps = len(self._survey[0]), 0
        for path in self._logs:
            with suppress(HitlError), self._reading(path):
                steps += bundles.count_steps(path)
        return Extent(events, steps)

    @cached_property
    def _logs(self) -> dict[str, StoreHandle | None]:
        """The shared log has no handle."""
        spools = {f"{handle.root}/{SPOOL}": handle for handle in self.handles}
        logs = {self.workspace.audit.path(self.workspace.home.root): None, **spools}
        return dict(sorted(logs.items()))

    @contextmanager
    def _reading(self, path: str) -> Iterator[None]:
        handle = self._logs[path]
        rights = handle.as_owner() if handle else self.workspace.worktrees.as_log_owner()
        with rights, disk.explained(os.path.dirname(path)):
            yield

    def steps(self, name: str, number: int) -> Iterator[tuple[str, int, LogEntry | Omission]]:
        for path in (path for path in self._logs if path >= name):
            offset = number if path == name else 0
            while True:
                try:
                    with self._reading(path):
                        page = bundles.steps_from(path, offset, _PAGE)
                except HitlError as error:
                    yield f"{path}/", 0, Omission("broken", None, str(error))
                    break
                if not page:
                    break
                yield from ((path, end, step) for end, step in page if step)
                offset = page[-1][0]

    def log(self, steps: Sequence[LogEntry]) -> int:
        """Gives the number that were new."""
        for path in self._logs:
            with suppress(HitlError), self._reading(path):
                steps = bundles.unlogged(path, steps)
        if steps:
            with self.workspace.home.open() as lifecycle:
                self.workspace.home.files.prepare()
                lifecycle.store.log(steps)
        return len(steps)


class Project:
    def __init__(self, workspace: Workspace):
        from ace_hitl.store.postgres.bundles import PostgresBundles
        from ace_hitl.workspace.project import ProjectStores

        self.workspace, self.handles = workspace, [workspace.home]
        self._bundle_store = PostgresBundles(ProjectStores.of(workspace).scope)

    def bundle_store(self, handle: StoreHandle) -> BundleStore:
        return self._bundle_store

    def faults(self) -> list[Omission]:
        return []

    def event_ids(self, after: str) -> Iterator[str]:
        return self._bundle_store.event_ids(after)

    def copies(self, event_id: str) -> list[Copy]:
        """It may not be there, but can be nowhere else."""
        return [Copy(self.workspace.home, None)]

    def extent(self) -> Extent:
        return self._bundle_store.extent()

    def steps(self, name: str, number: int) -> Iterator[tuple[str, int, LogEntry | Omission]]:
        return (("", after, step) for after, step in self._bundle_store.steps(number))

    def log(self, steps: Sequence[LogEntry]) -> int:
        if steps := steps and self._bundle_store.unlogged(steps):
            self.workspace.home.store.log(steps)
        return len(steps)


Endpoint = Files | Project


def endpoint_of(workspace: Workspace) -> Endpoint:
    if workspace.home.has_files:
        return Files(workspace)
    return Project(workspace)


def original_among(copies: list[Copy], event_id: str) -> Copy | None:
    """A store that was copied into another worktree still says where its events were asked."""
    if len(copies) == 1:
        return copies[0]
    originals = []
    for copy in copies:
        with suppress(HitlError), copy.handle.open() as lifecycle:
            record = lifecycle.store.record(event_id)
            originals += [copy] if record and copy.handle.is_used_by(record.worktree) else []
    return originals[0] if len(originals) == 1 else None
