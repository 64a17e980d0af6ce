"""`import` and `export`. None of this is public."""

from ace_hitl.api.hitl import Hitl
from ace_hitl.model.bundles import Copied, Remote
from ace_hitl.transfer import copying


def import_files(
    hitl: Hitl, directory: str | None, remote: Remote, requester: str | None = None
) -> Copied:
    return copying.import_files(hitl._workspace, directory, remote, requester)


def export_files(hitl: Hitl, directory: str | None, remote: Remote) -> tuple[Copied, str]:
    """Also gives the store, which in a repository lies at its top."""
    return copying.export_files(hitl._workspace, directory, remote)
