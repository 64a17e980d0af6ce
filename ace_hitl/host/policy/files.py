"""Where policy lives: the main checkout, the user's home, and a team's project.

It is read anew for each decision. A client has its server's.
"""

import os
from contextlib import AbstractContextManager, suppress

from ace_hitl.host.policy import projects
from ace_hitl.host.policy.document import Document
from ace_hitl.host.privileges import acting_as, owner_to_become
from ace_hitl.host.verbs import verb
from ace_hitl.host.workspace import Workspace
from ace_hitl.model.errors import BrokenFileError, HitlError
from ace_hitl.model.rules import RuleSet
from ace_hitl.store.files import disk


def folder_for(workspace: Workspace, *, user: bool) -> str:
    return os.path.expanduser("~") if user else workspace.checkout.governing().top


def as_owner_of(folder: str) -> AbstractContextManager[None]:
    return acting_as(owner_to_become(folder, folder))


def files_in(folder: str) -> list[str]:
    paths = (f"{folder}/.ace/hitl/policy.{ending}" for ending in ("yml", "yaml"))
    return [path for path in paths if _may_exist(path)]


def file_to_write(folder: str) -> str:
    return next(iter(files_in(folder)), f"{folder}/.ace/hitl/policy.yml")


def _may_exist(path: str) -> bool:
    """A file in a folder that is closed to us may hold deny rules, so it is not a missing one."""
    try:
        os.lstat(path)
    except OSError as error:
        return not isinstance(error, FileNotFoundError | NotADirectoryError)
    return True


def read(path: str) -> str:
    try:
        return disk.read_text(os.path.realpath(path))[0]
    except OSError as error:
        raise BrokenFileError(f"cannot be read: {error.strerror}", path=path) from None


@verb("policy.rules", "agent")
def load(workspace: Workspace) -> RuleSet:
    found: list[str] = []
    faults: list[str] = []
    texts: dict[str, str] = {}
    for folder in dict.fromkeys(folder_for(workspace, user=user) for user in (False, True)):
        with as_owner_of(folder):
            for path in files_in(folder):
                found.append(path)
                try:
                    texts[path] = read(path)
                except BrokenFileError as error:
                    faults.append(str(error))
    if (text := projects.read(workspace)) is not None:
        found.append(name := projects.name_of(workspace))
        texts[name] = text
    documents = [Document(text, path) for path, text in texts.items()]
    risks = {document.max_risk for document in documents} - {None}
    return RuleSet(
        rules=tuple(rule for document in documents for rule in document.rules),
        max_risk="high" if risks == {"high"} else "low",
        files=tuple(found),
        faults=(*faults, *(fault for document in documents for fault in document.faults)),
        ignored=_ignored(workspace, list(texts.values())),
    )


def at_callers(workspace: Workspace) -> tuple[str, ...]:
    folders = (workspace.checkout.top, *(folder_for(workspace, user=u) for u in (False, True)))
    return tuple(path for folder in dict.fromkeys(folders) for path in files_in(folder))


def _ignored(workspace: Workspace, in_force: list[str]) -> tuple[str, ...]:
    """A committed policy lies in every worktree, so only a copy that differs is worth a warning."""
    top = workspace.checkout.top
    with as_owner_of(top):
        paths = files_in(top) if top != folder_for(workspace, user=False) else []
        for path in paths:
            with suppress(HitlError):
                if read(path) in in_force:
                    continue
            place = file_to_write(folder_for(workspace, user=False))
            workspace.warn(f"{path} is ignored in a linked worktree. Put its rules in {place}")
    return tuple(paths)
