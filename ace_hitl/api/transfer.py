"""`import` and `export`. None of this is public."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple

from ace_hitl.api import Hitl
from ace_hitl.model.bundles import Copied
from ace_hitl.model.errors import InvalidInputError, NotFoundError
from ace_hitl.model.team import DEFAULT_PROJECT, checked_team_name
from ace_hitl.store.files import disk
from ace_hitl.transfer import copying
from ace_hitl.workspace.stores import WorktreeStores
from ace_hitl.workspace.workspace import Caller, Workspace


class Remote(NamedTuple):
    """With no `database`, the server of ACE_HITL_URL and the project of its token."""

    database: str | None = None
    project: str | None = None


def import_files(
    hitl: Hitl, directory: str | None, remote: Remote, requester: str | None = None
) -> Copied:
    requester = requester and checked_team_name(requester, "token")
    if directory and not os.path.isdir(directory):
        raise InvalidInputError(f"{directory} is not a folder. Name the one that has the store.")
    local = _files(hitl, directory)
    if not any(os.path.lexists(handle.root) for handle in local.stores.handles("all")):
        raise NotFoundError(f"There is nothing to import: {local.home.root} does not exist.")
    with _reached(hitl, remote, makes=True) as far:
        return copying.send(local, far, requester)


def export_files(hitl: Hitl, directory: str | None, remote: Remote) -> tuple[Copied, str]:
    """Also gives the store, which in a repository lies at its top."""
    with _reached(hitl, remote, makes=False) as far:
        extent = copying.extent_of(far)
        if directory:
            with disk.explained(directory):
                disk.make_path(os.path.abspath(directory))
        local = _files(hitl, directory)
        return copying.fetch(local, far, extent), local.home.root


def _files(hitl: Hitl, directory: str | None) -> Workspace:
    own = hitl._workspace
    path = os.path.realpath(directory or own.directory)
    local = Workspace(path, Caller.local(own.caller.face), own.warn, own.progress)
    return local.derive(stores=WorktreeStores)


@contextmanager
def _reached(hitl: Hitl, remote: Remote, *, makes: bool) -> Iterator[Workspace]:
    own = hitl._workspace
    if not remote.database:
        if not own.server:
            raise InvalidInputError(
                "No server is named. Give --database, or set ACE_HITL_URL and an admin's "
                "ACE_HITL_TOKEN."
            )
        if remote.project:
            raise InvalidInputError("--project needs --database. A token names its own project.")
        yield own
        return
    from ace_hitl.workspace.team import Team

    name = checked_team_name(remote.project or DEFAULT_PROJECT, "project")
    team = Team(remote.database, own)
    from ace_hitl.store.postgres import roster

    with closing(team.database) as database:
        if makes:
            roster.found(database, name)
        if not (projects := roster.projects(database, name)):
            known = ", ".join(project.name for project in roster.projects(database)) or "none"
            raise NotFoundError(f"The database has no project '{name}'. It has: {known}")
        yield team.workspace(projects[0], Caller.local(own.caller.face), own.warn)
