"""What a server knows of its caller, and what a client should know of its own set-up."""

from ace_hitl.model.upkeep import Connection
from ace_hitl.model.version import __version__
from ace_hitl.workspace.verbs import verb
from ace_hitl.workspace.workspace import Workspace


@verb("introduce", "agent")
def introduce(workspace: Workspace, url: str) -> Connection:
    project = None
    if not workspace.home.has_files:
        from ace_hitl.workspace.project import ProjectStores

        project = ProjectStores.of(workspace).project.name
    return Connection(url, __version__, workspace.caller.user, workspace.caller.role, project)
