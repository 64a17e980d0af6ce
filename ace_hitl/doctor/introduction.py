"""What a server knows of its caller, and what a client should know of its own set-up."""

from typing import TYPE_CHECKING, cast

from ace_hitl.model.upkeep import Connection
from ace_hitl.model.version import __version__
from ace_hitl.workspace.verbs import verb
from ace_hitl.workspace.workspace import Workspace

if TYPE_CHECKING:
    from ace_hitl.workspace.team import TeamWorkspace


@verb("introduce", "agent")
def introduce(workspace: Workspace, url: str) -> Connection:
    project = None if workspace.home.has_files else cast("TeamWorkspace", workspace).project.name
    return Connection(url, __version__, workspace.user, workspace.role, project)
