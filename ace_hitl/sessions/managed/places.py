"""Where a managed session runs."""

import os

from ace_hitl.model.errors import ConflictError, InvalidInputError, NotFoundError, NotPermittedError
from ace_hitl.model.sessions import Managed
from ace_hitl.sessions.finding import LocatedSession
from ace_hitl.settings import workspaces
from ace_hitl.system import git
from ace_hitl.system.privileges import owner_to_become
from ace_hitl.system.worktrees import checkout_of
from ace_hitl.workspace.workspace import Caller, Workspace


def named(workspace: Workspace, name: str | None) -> Workspace:
    """The workspace of that name, or else the top of the caller's worktree."""
    path = workspace.checkout.top if name is None else workspaces.find(workspace, name).path
    return _at(workspace, path)


def former(found: LocatedSession, run: Managed) -> Workspace:
    """The agent could write its record, so that may name no folder outside its worktree."""
    workspace, cwd = found.handle.workspace, os.path.realpath(run.cwd)
    top = str(found.handle.whereabouts(found.stored.record.worktree)[0])
    is_worktree = any(checkout.top == top for checkout in workspace.checkout.all())
    if not is_worktree:
        raise NotFoundError(f"The worktree of session '{found.id}' is gone: {top}")
    # Nor a repository in it, whose settings could name any program.
    return _at(workspace, cwd if os.path.isdir(cwd) and checkout_of(cwd).top == top else top)


def in_new_worktree(place: Workspace, branch: str) -> Workspace:
    """Beside the main checkout, on a new branch from the commit that `place` has."""
    top, main = place.checkout.top, place.checkout.main().top
    if not place.checkout.common:
        raise InvalidInputError(f"A new worktree needs a git repository, and {top} is none.")
    if branch.startswith("-") or git.run(["check-ref-format", f"heads/{branch}"], top).returncode:
        raise InvalidInputError(f"Git does not take '{branch}' as the name of a branch.")
    if not (commit := git.run(["rev-parse", "--verify", "-q", "HEAD"], top).stdout.strip()):
        raise InvalidInputError(f"A new worktree needs a commit, and {top} has none yet.")
    path = f"{main.removesuffix('/.git')}-{branch.replace('/', '-')}"
    if os.path.lexists(path):
        raise ConflictError(f"{path} exists. Start the session there, or name another branch.")
    if not git.run(["show-ref", "--verify", "-q", f"refs/heads/{branch}"], top).returncode:
        raise ConflictError(f"The branch '{branch}' exists. Name another.")
    # From the main checkout: this runs git's hooks, which a linked worktree's agent could write.
    git.output(main, "worktree", "add", "-q", "-b", branch, path, commit.decode(), fetches=True)
    below = os.path.normpath(os.path.join(path, os.path.relpath(place.directory, top)))
    return _at(place, below if os.path.isdir(below) else path)


def _at(workspace: Workspace, path: str) -> Workspace:
    if owner := owner_to_become(path, path):
        raise NotPermittedError(
            f"Root starts no agent in {path}, which belongs to user {owner.uid}. "
            f"Start it as that user: sudo -u '#{owner.uid}' ace-hitl ..."
        )
    return Workspace(path, Caller(workspace.caller.user, workspace.caller.face), workspace.warn)
