"""Follows an agent from the folder where its host started to the worktree where it works now.

It is followed only within that repository, since another one's policy would replace its project's,
and nobody may be looking at that inbox. The deny rules of where it started go with it.
"""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING

from ace_hitl.api import Hitl
from ace_hitl.api.approving import placed
from ace_hitl.model.values import Action
from ace_hitl.system.worktrees import ancestors, checkout_of, moved_to
from ace_hitl.workspace.workspace import Caller, Workspace

if TYPE_CHECKING:
    from ace_hitl.model.verdicts import Verdict


def _folders(start: str, cwd: str) -> tuple[str, str | None]:
    """The folder to work in; and the starting one, if that is of another worktree."""
    first, now = _present(start), _present(cwd)
    if not (first and now) or first == now:
        return first or now or start, None
    checkout = checkout_of(first)
    project = checkout.outermost()
    tops = {each.top for each in (*checkout.all(), *project.all())}
    top = next((folder for folder in ancestors(now) if folder in tops), None)
    return (first, None) if top in (None, checkout.top, project.top) else (str(top), first)


def open_for_agent(
    start: str, cwd: str, face: str, session: str | None, warn: Callable[[str], None]
) -> Hitl:
    folder, earlier = _folders(start, cwd)
    hitl = Hitl(folder, face=face, session=session, on_warning=warn)
    if not earlier:
        return hitl
    return Hitl._of(hitl._workspace.derive(started_in=_for_policy(earlier, face, session)))


def denial_without_settings(
    start: str, cwd: str, face: str, session: str, action: Action
) -> "Verdict | None":
    """Deny rules hold even where broken settings let no `Hitl` be made."""
    from ace_hitl.policy.deciding import denial

    folder, earlier = _folders(start, cwd)
    workspace = _for_policy(folder, face, session)
    if earlier:
        workspace = workspace.derive(started_in=_for_policy(earlier, face, session))
    return denial(workspace, placed(workspace, action))


def _for_policy(folder: str, face: str, session: str | None) -> Workspace:
    caller = Caller.local(face, session)
    return Workspace(os.path.realpath(folder), caller, lambda _: None, reads_settings=False)


def host_process_id() -> str:
    """Of the agent that runs this hook. Empty if it cannot be told."""
    from ace_hitl.system.processes import own_host

    return (own_host() or "").partition("@")[0]


def _present(folder: str) -> str | None:
    """A host goes on naming the old path after `git worktree move`."""
    real = os.path.realpath(folder)
    return real if os.path.isdir(real) else moved_to(real)
