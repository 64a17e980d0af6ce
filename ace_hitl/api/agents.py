"""What hooks and the MCP server need beside `Hitl`. None of this is public.

An agent is followed from the folder where its host started to the worktree where it works now,
but only within that repository: another one's policy would replace its project's, and nobody may
be looking at that inbox. The deny rules of where it started go with it.
"""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from ace_hitl.api.hitl import Hitl
from ace_hitl.model.errors import NotFoundError, NotPermittedError
from ace_hitl.model.folders import NEXT
from ace_hitl.model.values import Action, Event
from ace_hitl.sessions.hooks import HookSession
from ace_hitl.system.worktrees import ancestors, checkout_of, moved_to
from ace_hitl.workspace.workspace import Caller, Workspace

if TYPE_CHECKING:
    from ace_hitl.model.verdicts import Verdict

__all__ = ["HookSession"]
_LATEST_SETTLED = 500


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
    from ace_hitl.policy.deciding import denial, resolved_action

    folder, earlier = _folders(start, cwd)
    workspace = _for_policy(folder, face, session)
    if earlier:
        workspace = workspace.derive(started_in=_for_policy(earlier, face, session))
    return denial(workspace, resolved_action(workspace, action))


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


def hook_session(hitl: Hitl) -> HookSession:
    return HookSession(hitl._workspace)


def generated_session_id() -> str:
    """For a host that names none."""
    return f"mcp-{os.getpid()}-{os.urandom(2).hex()}"


def is_dead_generated_session(session: str | None) -> bool:
    """Whether the process that made up this id has ended, so that no call will name it again.

    Ask only about this worktree's sessions: another machine's process ids mean nothing here.
    """
    made_up = re.fullmatch(r"mcp-([0-9]{1,7})-[0-9a-f]{4}", session or "")
    if not made_up:
        return False
    try:
        os.kill(int(made_up[1]), 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False


def abandoned_questions(hitl: Hitl) -> list[Event]:
    """This worktree's questions of such sessions, whose answers nobody has had."""
    events = []
    for row in sorted(hitl._latest(_LATEST_SETTLED, "current"), key=lambda row: row.created_at):
        is_here = (row.worktree, row.folder) == (hitl.place, NEXT)
        if is_here and row.status != "cancelled" and is_dead_generated_session(row.session):
            with suppress(NotFoundError):
                events.append(hitl.show(row.id))
    return [event for event in events if not event.collected_at]


def own_question(hitl: Hitl, ref: str) -> Event:
    """Another session's answer is not this one's to take, nor its question to withdraw."""
    event = hitl.show(ref)
    is_left_here = event.worktree == hitl.place and (
        not event.session or is_dead_generated_session(event.session)
    )
    if not (is_left_here or hitl.sessions.owns(event)):
        raise NotPermittedError(f"HITL event '{event.id}' is not a question of this session.")
    return event
