"""A project in a team's database: a workspace's one store, with nothing on this machine."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import TypeVar

from ace_hitl.lifecycle.core import Lifecycle
from ace_hitl.model.errors import NotFoundError, UnsupportedOperationError
from ace_hitl.model.ids import is_event_id
from ace_hitl.model.team import Project
from ace_hitl.model.values import LogEntry, LogPage
from ace_hitl.store.files.backup.location import Location
from ace_hitl.store.files.file_store import FileStore
from ace_hitl.store.postgres import accounts, audit
from ace_hitl.store.postgres.database import Database
from ace_hitl.store.postgres.listener import Listener
from ace_hitl.store.postgres.scope import Scope
from ace_hitl.store.postgres.store import PostgresStore
from ace_hitl.workspace.store_handle import StoreHandle
from ace_hitl.workspace.stores import search, where_to_look
from ace_hitl.workspace.workspace import Workspace

T = TypeVar("T")


class ProjectHandle(StoreHandle):
    has_files = False

    def __init__(self, workspace: Workspace, scope: Scope):
        self.workspace, self.checkout, self.owner = workspace, workspace.checkout, None
        self.root_dir, self._project = "the database", scope.project
        self.location = Location(self.root_dir)
        self.store = PostgresStore(scope)

    @property
    def key(self) -> str:
        return f"project {self._project}"

    def worktree_and_branch(self, recorded: str | None) -> tuple[str | None, None]:
        return recorded, None

    @property
    def files(self) -> FileStore:
        raise UnsupportedOperationError("This needs a store of files, and a team server has none.")

    @property
    def place(self) -> str | None:
        return self.workspace.place

    def is_used_by(self, top: str | None) -> bool:
        return True

    @contextmanager
    def as_owner(self) -> Iterator[None]:
        yield


class ProjectStores:
    default_scope = "all"

    def __init__(
        self, database: Database, listener: Listener, project: Project, workspace: Workspace
    ):
        self.database, self.project = database, project
        self._listener, self._workspace = listener, workspace
        agent = workspace.caller.user if workspace.caller.role == "agent" else None
        self.scope = Scope(database, listener, project.name, agent, workspace.warn)
        self.home = self.main = ProjectHandle(workspace, self.scope)

    @staticmethod
    def of(workspace: Workspace) -> "ProjectStores":
        """For a workspace that is known to have no files."""
        assert isinstance(workspace.stores, ProjectStores)
        return workspace.stores

    def copy_for(self, workspace: Workspace) -> "ProjectStores":
        return ProjectStores(self.database, self._listener, self.project, workspace)

    def handles(self, scope: str | None) -> Iterator[StoreHandle]:
        self._workspace.checked_scope(scope)
        yield self.home

    def visit(
        self, scope: str | None, read: Callable[[StoreHandle, Lifecycle], Iterable[T]]
    ) -> Iterator[T]:
        for handle in self.handles(scope):
            with handle.open() as lifecycle:
                found = list(read(handle, lifecycle))
            yield from found

    def find(self, typed: str, scope: str | None) -> tuple[StoreHandle, str]:
        self._workspace.checked_scope(scope)
        if is_event_id(ref := typed.strip().lower()) and self.home.store.made(ref):
            return self.home, ref
        if found := search(self, typed, scope):
            return found
        # The same words whether or not another project has it. Only a client has a command line.
        commands = f"\n{where_to_look(typed, scope)}" if self._workspace.caller.origin else ""
        raise NotFoundError(
            f"HITL event '{typed}' not found\nThe project {self.project.name} does not have it. "
            f"If it is another project's, it takes a token of that project.{commands}"
        )

    def locate(self, typed: str, scope: str | None) -> tuple[StoreHandle, str]:
        self._workspace.checked_scope(scope)
        is_whole = is_event_id(ref := typed.strip().lower())
        return (self.home, ref) if is_whole else self.find(typed, scope)

    def steps(self, about: str | None = None) -> list[LogEntry]:
        if about and not (found := audit.entries(self.scope, about)):
            with suppress(NotFoundError):
                return audit.entries(self.scope, self.find(about, None)[1])
        return found if about else audit.entries(self.scope, None)

    def steps_after(self, cursor: tuple[int, ...], since: datetime | None) -> LogPage:
        return audit.page(self.scope, cursor[-1] if cursor else 0, since)

    def latest_steps(self, count: int, since: datetime | None) -> list[LogEntry]:
        return audit.entries(self.scope, None, count, since)

    def steps_back(self, since: datetime, names: tuple[str, ...]) -> Iterator[LogEntry]:
        return audit.back(self.scope, since, names)

    def change_mark(self) -> object:
        return audit.extent(self.scope)

    def people(self) -> set[str]:
        members = accounts.members(self.database, self.project.name)
        return {each.name for each in members if each.may_answer}
