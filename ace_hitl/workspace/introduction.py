"""What a server knows of its caller."""

from ace_hitl.model.upkeep import Connection
from ace_hitl.model.version import __version__
from ace_hitl.workspace.verbs import verb
from ace_hitl.workspace.workspace import Workspace


def connection(workspace: Workspace) -> Connection | None:
    return _introduce(workspace, workspace.server.url) if workspace.server else None


def user_name(workspace: Workspace) -> str:
    known = connection(workspace)
    return known.name if known else workspace.caller.user


@verb("introduce", "agent")
def _introduce(workspace: Workspace, url: str) -> Connection:
    project = None
    if not workspace.home.has_files:
        from ace_hitl.workspace.project import ProjectStores

        project = ProjectStores.of(workspace).project.name
    return Connection(url, __version__, workspace.caller.user, workspace.caller.role, project)
