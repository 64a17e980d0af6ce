"""Settings that grant something: agents to start, workspaces, and who may act from Slack.

An agent can write its linked worktree, and a clone brings its author's files. So these come from
the user's file, and from the main checkout's. They are read anew for each use, and only by the
commands that need them, so a fault in one fails no ask.
"""

import os
from collections.abc import Iterable
from typing import Any, NamedTuple

from ace_hitl.host import git
from ace_hitl.host.privileges import acting_as, owner_to_become
from ace_hitl.host.settings import file_in, read_yaml
from ace_hitl.host.workspace import Workspace
from ace_hitl.host.worktrees import ancestors
from ace_hitl.model.errors import HitlError, InvalidInputError, UnsupportedOperationError


class Entry(NamedTuple):
    """A key as one file has it. Paths in it start from `folder`."""

    key: str
    value: Any
    folder: str

    def refusal(self, expected: str, part: str | None = None) -> InvalidInputError:
        key = f"{self.key}.{part}" if part else self.key
        return InvalidInputError(
            f"{file_in(self.folder)}: {key} must be {expected}", code="invalid_settings"
        )


def entries(workspace: Workspace, key: str, *, from_clone: bool = False) -> list[Entry]:
    """The one that counts most comes first. A file that came with the project counts only
    `from_clone`, and then for less than the user's."""
    home, main = os.path.realpath(os.path.expanduser("~")), workspace.checkout.governing().top
    top = workspace.checkout.top
    with acting_as(owner_to_become(top, top)):
        for folder in ancestors(workspace.directory):
            if folder != main and f"{folder}/".startswith(f"{top}/") and _entry(folder, key):
                workspace.warn(f"{key} is ignored in {file_in(folder)}. Set it in {file_in(main)}")
    users = _entry(home, key)
    with acting_as(owner_to_become(main, main)):
        projects = _entry(main, key) if main != home else []
        if not (projects and came_with(main)):
            return projects + users
    if from_clone:
        return users + projects
    workspace.warn(f"{file_in(main)}: {came_with_complaint([key])}")
    return users


def require_own_machine(workspace: Workspace, done: str, command: str) -> None:
    """A client's own settings say nothing of what its server does."""
    if workspace.server:
        raise UnsupportedOperationError(
            f"{done} by the server that ACE_HITL_URL names, by its own settings. There, run: "
            f"{command}\nTo use the files here, unset ACE_HITL_URL."
        )


def _entry(folder: str, key: str) -> list[Entry]:
    fields = {name.lower(): value for name, value in read_yaml(file_in(folder))[1].items()}
    return [] if fields.get(key) is None else [Entry(key, fields[key], folder)]


def came_with(main: str) -> bool:
    """Whether git tracks the main checkout's settings, or a link or a submodule on the way to
    them. True wherever git cannot tell."""
    try:
        tracked = git.output(main, "ls-files", "-z", "--", ":(icase).ace").casefold().split("\0")
    except (OSError, HitlError):
        return True
    own = os.path.relpath(file_in(main), main)
    return any(f"{own}/".startswith(f"{path}/") for path in tracked)


def came_with_complaint(keys: Iterable[str]) -> str:
    return (
        f"{', '.join(keys)} here may have come with the project, and is ignored. "
        f"Set it in {file_in(os.path.expanduser('~'))}, or keep this file out of git."
    )
