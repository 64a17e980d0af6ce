"""A workspace whose one store is a project in a team's database, with nothing on this machine."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from datetime import datetime
from typing import TYPE_CHECKING, TypeVar

from ace_hitl.lifecycle.core import Lifecycle
from ace_hitl.model.errors import NotFoundError, UnsupportedOperationError
from ace_hitl.model.ids import is_event_id
from ace_hitl.model.team import Member, Project
from ace_hitl.model.values import LogEntry, LogPage
from ace_hitl.store.files.backup.location import Location
from ace_hitl.store.files.file_store import FileStore
from ace_hitl.store.postgres import audit, roster
from ace_hitl.store.postgres.scope import Scope
from ace_hitl.store.postgres.store import PostgresStore
from ace_hitl.workspace.store_handle import Site
from ace_hitl.workspace.workspace import Workspace

if TYPE_CHECKING:
    from ace_hitl.workspace.team_database import Team

T = TypeVar("T")


class TeamSite(Site):
    has_files = False

    def __init__(self, workspace: "TeamWorkspace"):
        self.workspace, self.checkout, self.owner = workspace, workspace.checkout, None
        self.root_dir, self._project = "the database", workspace.project.name
        self.location = Location(self.root_dir)
        self.store = PostgresStore(workspace.scope)

    @property
    def key(self) -> str:
        return f"project {self._project}"

    def whereabouts(self, recorded: str | None) -> tuple[str | None, None]:
        return recorded, None

    @property
    def files(self) -> FileStore:
        raise UnsupportedOperationError("This needs a store of files, and a team server has none.")

    @property
    def place(self) -> str | None:
        return self.workspace.place

    def is_used_by(self, top: str | None) -> bool:
        return True

    def as_owner(self) -> AbstractContextManager[None]:
        return nullcontext()


class TeamWorkspace(Workspace):
    def __init__(
        self,
        team: "Team",
        project: Project,
        member: Member | None,
        face: str,
        warn: Callable[[str], None],
    ):
        local, self.team, self.project = team.local, team, project
        self.directory, self.checkout, self.settings = (
            local.directory,
            local.checkout,
            local.settings,
        )
        self.project_checkout = local.project_checkout
        self.face, self.session, self.warn, self.progress = face, None, warn, local.progress
        self.user, self.role = (member.name, member.role) if member else (local.user, None)
        self.rules = local.rules._replace(
            changes=lambda *_: None, hand_edits=False, approvers=project.approvers
        )
        keeper = self.user if self.role == "agent" else None
        self.scope = Scope(team.database, team.listener, project.name, keeper, warn)
        self.home = self.main = TeamSite(self)

    @property
    def place(self) -> str:
        """A caller that is not our own client names no worktree."""
        return self.origin.worktree if self.origin else f"{self.face}:/"

    def people(self) -> set[str]:
        members = roster.members(self.team.database, self.project.name)
        return {each.name for each in members if each.may_answer}

    def is_here(self, worktree: str | None) -> bool:
        return False

    @property
    def default_scope(self) -> str:
        return "all"

    def wake_sender(self) -> None:
        """The server that leads looks by itself."""

    def announce_home(self) -> None:
        pass

    def sites(self, scope: str | None) -> Iterator[Site]:
        self.checked_scope(scope)
        yield self.home

    def visit(
        self, scope: str | None, read: Callable[[Site, Lifecycle], Iterable[T]]
    ) -> Iterator[T]:
        for site in self.sites(scope):
            with site.entered() as lifecycle:
                found = list(read(site, lifecycle))
            yield from found

    def find(self, typed: str, scope: str | None) -> tuple[Site, str]:
        self.checked_scope(scope)
        if is_event_id(ref := typed.strip().lower()) and self.home.store.made(ref):
            return self.home, ref
        try:
            return super().find(typed, scope)
        except NotFoundError as error:
            # The same words whether or not another project has it.
            fact, _, commands = str(error).partition("\n")
            why = (
                f"The project {self.project.name} does not have it. If it is another project's, "
                "it takes a token of that project."
            )
            # Only a client has a command line.
            raise NotFoundError("\n".join([fact, why, *[commands] * bool(self.origin)])) from None

    def locate(self, typed: str, scope: str | None) -> tuple[Site, str]:
        self.checked_scope(scope)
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

    def left_open(self, but: set[str]) -> list[LogEntry]:
        return []

    def was_open(self, event_id: str) -> bool:
        return False

    def change_mark(self) -> object:
        return audit.extent(self.scope)
