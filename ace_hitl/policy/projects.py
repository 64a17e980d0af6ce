"""The policy of a team's project: the text of a policy file, kept in the database."""

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from ace_hitl.workspace.workspace import Workspace

if TYPE_CHECKING:
    from ace_hitl.store.postgres.scope import Scope

T = TypeVar("T")


def name_of(workspace: Workspace) -> str:
    """What stands where a rule's file is named."""
    return f"project {_scope(workspace).project}"


def read(workspace: Workspace) -> str | None:
    if workspace.home.has_files:
        return None
    from ace_hitl.store.postgres import accounts

    scope = _scope(workspace)
    return next((each.policy for each in accounts.projects(scope.database, scope.project)), None)


def rewrite(workspace: Workspace, change: Callable[[str | None], tuple[str | None, T]]) -> T:
    """Under the lock that `project set` takes too, so that no rival's change is lost."""
    from ace_hitl.store.postgres import accounts

    scope = _scope(workspace)
    with scope.database.locked("roster", scope.project):
        [project] = accounts.projects(scope.database, scope.project)
        text, result = change(project.policy)
        if text != project.policy:
            accounts.save(scope.database, project._replace(policy=text))
    return result


def _scope(workspace: Workspace) -> "Scope":
    from ace_hitl.workspace.project import ProjectStores

    return ProjectStores.of(workspace).scope
