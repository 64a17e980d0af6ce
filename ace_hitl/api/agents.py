"""What hooks and the MCP server need beside `Hitl`. None of this is public.

An agent is followed from `start`, the folder where its host started, to the worktree of `cwd`.
The deny rules of where it started go with it.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

from ace_hitl.api.hitl import Hitl
from ace_hitl.model.values import Action, Event
from ace_hitl.system.worktrees import followed
from ace_hitl.workspace.workspace import Caller, Workspace

if TYPE_CHECKING:
    from ace_hitl.model.verdicts import Verdict
    from ace_hitl.sessions.hooks import HookSession

__all__ = ["HookSession"]


def open_for_agent(
    start: str, cwd: str, face: str, session: str | None, warn: Callable[[str], None]
) -> Hitl:
    folder, earlier = followed(start, cwd)
    hitl = Hitl(folder, face=face, session=session, on_warning=warn)
    return Hitl._of(hitl._workspace.coming_from(earlier))


def denial_without_settings(
    start: str, cwd: str, face: str, session: str, action: Action
) -> "Verdict | None":
    """Deny rules hold even where broken settings let no `Hitl` be made."""
    from ace_hitl.policy.deciding import denial, resolved_action

    folder, earlier = followed(start, cwd)
    workspace = Workspace.for_policy(folder, Caller.local(face, session)).coming_from(earlier)
    return denial(workspace, resolved_action(workspace, action))


def hook_session(hitl: Hitl) -> "HookSession":
    from ace_hitl.sessions.hooks import HookSession

    return HookSession(hitl._workspace)


def generated_session_id() -> str:
    """For a host that names none."""
    from ace_hitl.sessions import generated

    return generated.new_id()


def is_dead_generated_session(session: str | None) -> bool:
    """Whether the process that made up this id has ended, so that no call will name it again.

    Ask only about this worktree's sessions: another machine's process ids mean nothing here.
    """
    from ace_hitl.sessions import generated

    return generated.is_dead(session)


def abandoned_questions(hitl: Hitl) -> list[Event]:
    """This worktree's questions of such sessions, whose answers nobody has had."""
    from ace_hitl.sessions import generated

    return generated.abandoned_questions(hitl._workspace, hitl._latest, hitl.show)


def own_question(hitl: Hitl, ref: str) -> Event:
    """Another session's answer is not this one's to take, nor its question to withdraw."""
    from ace_hitl.sessions import generated

    return generated.own_or_abandoned(hitl._workspace, hitl.show(ref))
