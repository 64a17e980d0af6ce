"""The policy of a team's project: the text of a policy file, kept in the database."""

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar, cast

from ace_hitl.host.workspace import Workspace

if TYPE_CHECKING:
    from ace_hitl.store.postgres.scope import Scope

T = TypeVar("T")


def name_of(workspace: Workspace) -> str:
    """What stands where a rule's file is named."""
    return f"project {_scope(workspace).project}"


def read(workspace: Workspace) -> str | None:
    if workspace.home.has_files:
        return None
    from ace_hitl.store.postgres import policies

    return policies.read(_scope(workspace))


def rewrite(workspace: Workspace, change: Callable[[str | None], tuple[str | None, T]]) -> T:
    from ace_hitl.store.postgres import policies

    return policies.rewrite(_scope(workspace), change)


def _scope(workspace: Workspace) -> "Scope":
    from ace_hitl.host.team.workspace import TeamWorkspace

    return cast(TeamWorkspace, workspace).scope
