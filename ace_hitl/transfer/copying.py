"""Copies a store between files and a server: events, then sessions, then mail, then the log."""

import math
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager

from ace_hitl.model.bundles import Batch, Copied, Extent, Omission, Position, Remote
from ace_hitl.model.errors import InvalidInputError, NotFoundError
from ace_hitl.model.team import DEFAULT_PROJECT, checked_team_name
from ace_hitl.model.text import MIB
from ace_hitl.store.files import disk
from ace_hitl.transfer.endpoints import Files, endpoint_of
from ace_hitl.transfer.packing import Packer, weight_of
from ace_hitl.transfer.unpacking import Unpacker
from ace_hitl.workspace.client import machine_name
from ace_hitl.workspace.stores import WorktreeStores
from ace_hitl.workspace.verbs import verb
from ace_hitl.workspace.workspace import Caller, Workspace

_MOST_BYTES_SENT = 160 * MIB
"""Of one event. In base64, and with the rest of its batch, it stays within a server's limit."""


@verb("transfer.extent", "admin")
def extent_of(workspace: Workspace) -> Extent:
    return endpoint_of(workspace).extent()


@verb("transfer.read", "admin")
def _read(workspace: Workspace, after: Position) -> Batch:
    return next(Packer(endpoint_of(workspace)).batches(after))


@verb("transfer.write", "admin", writes=True)
def _write(workspace: Workspace, batch: Batch) -> Copied:
    return Unpacker(endpoint_of(workspace)).unpack(batch)


def send(local: Workspace, far: Workspace, requester: str | None, most_bytes: float) -> Copied:
    def write(batch: Batch) -> Copied:
        large = [e.id for e in batch.events if weight_of(e) > most_bytes]
        cause = "is too large for one request. Import it with --database."
        refused = tuple(Omission("refused", each, f"{each} {cause}") for each in large)
        events = tuple(event for event in batch.events if event.id not in large)
        return _write(far, batch._replace(events=events, omitted=())).plus(Copied(omitted=refused))

    _write(far, Batch())  # A wrong token is refused before anything here is touched.
    files = Files(local)
    packer = Packer(files, moves_out=True, requester=requester)
    copied = _copy(local, files.extent(), packer.batches(Position()), write)
    if copied.events and packer.has_waiting_agents and not requester:
        local.warn(
            "Agents have yet to collect some answers. On a team server an agent sees only its own "
            "questions: run this again with --requester NAME, the name of its token."
        )
    return copied


def fetch(local: Workspace, far: Workspace, extent: Extent) -> Copied:
    def batches() -> Iterator[Batch]:
        rest: Position | None = Position()
        while rest is not None:
            yield (batch := _read(far, rest))
            rest = batch.rest

    with local.home.open():
        local.announce_home()
        local.home.files.prepare()
    return _copy(local, extent, batches(), Unpacker(Files(local), machine_name()).unpack)


def _copy(
    local: Workspace, extent: Extent, batches: Iterable[Batch], write: Callable[[Batch], Copied]
) -> Copied:
    copied, events, steps = Copied(), 0, 0
    try:
        for batch in batches:
            copied = copied.plus(Copied(omitted=batch.omitted)).plus(write(batch))
            events, steps = events + len(batch.events), steps + len(batch.steps)
            if batch.steps:
                local.progress("Copying the log", min(steps, extent.steps), extent.steps)
            else:
                local.progress("Copying events", min(events, extent.events), extent.events)
    finally:
        local.progress("", max(extent), max(extent))
    return copied


def import_files(
    own: Workspace, directory: str | None, remote: Remote, requester: str | None
) -> Copied:
    requester = requester and checked_team_name(requester, "token")
    if directory and not os.path.isdir(directory):
        raise InvalidInputError(f"{directory} is not a folder. Name the one that has the store.")
    local = _files(own, directory)
    if not any(os.path.lexists(handle.root) for handle in local.stores.handles("all")):
        raise NotFoundError(f"There is nothing to import: {local.home.root} does not exist.")
    with _reached(own, remote, makes=True) as far:
        return send(local, far, requester, math.inf if remote.database else _MOST_BYTES_SENT)


def export_files(own: Workspace, directory: str | None, remote: Remote) -> tuple[Copied, str]:
    """Also gives the store, which in a repository lies at its top."""
    with _reached(own, remote, makes=False) as far:
        extent = extent_of(far)
        if directory:
            with disk.explained(directory):
                disk.make_path(os.path.abspath(directory))
        local = _files(own, directory)
        return fetch(local, far, extent), local.home.root


def _files(own: Workspace, directory: str | None) -> Workspace:
    path = os.path.realpath(directory or own.directory)
    local = Workspace(path, Caller.local(own.caller.face), own.warn, own.progress)
    return local.derive(stores=WorktreeStores)


@contextmanager
def _reached(own: Workspace, remote: Remote, *, makes: bool) -> Iterator[Workspace]:
    if not remote.database:
        own.require_client(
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
    from ace_hitl.store.postgres import accounts

    with closing(team.database) as database:
        if makes:
            accounts.create_project(database, name)
        if not (projects := accounts.projects(database, name)):
            known = ", ".join(project.name for project in accounts.projects(database)) or "none"
            raise NotFoundError(f"The database has no project '{name}'. It has: {known}")
        yield team.workspace(projects[0], Caller.local(own.caller.face), own.warn)
