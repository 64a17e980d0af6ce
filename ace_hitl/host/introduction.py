"""What a server knows of its caller, and what a client should know of its own set-up."""

import ipaddress
from typing import TYPE_CHECKING, cast
from urllib.parse import urlsplit

from ace_hitl.host.verbs import verb
from ace_hitl.host.workspace import Workspace
from ace_hitl.model.upkeep import Connection
from ace_hitl.model.version import __version__

if TYPE_CHECKING:
    from ace_hitl.host.team.workspace import TeamWorkspace


@verb("introduce", "agent")
def introduce(workspace: Workspace, url: str) -> Connection:
    project = None if workspace.home.has_files else cast("TeamWorkspace", workspace).project.name
    return Connection(url, __version__, workspace.user, workspace.role, project)


def is_exposed(url: str) -> bool:
    """Whether what is sent there crosses a network unencrypted."""
    parts = urlsplit(url)
    try:
        is_local = ipaddress.ip_address(str(parts.hostname)).is_loopback
    except ValueError:
        is_local = parts.hostname == "localhost"
    return parts.scheme == "http" and not is_local
