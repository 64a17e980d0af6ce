"""Hands an answer to an agent that is not waiting: through its session, or else a command."""

import os
import re
import shlex
import shutil
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from ace_hitl.lifecycle import resumes
from ace_hitl.model.answers import stops_resume_command, whole_answer
from ace_hitl.model.errors import ResumeError, UnsupportedOperationError
from ace_hitl.model.times import iso
from ace_hitl.model.values import Event, Resumption
from ace_hitl.system.commands import run
from ace_hitl.workspace.store_handle import StoreHandle
from ace_hitl.workspace.workspace import Workspace

_AGENTS = {"codex": ("codex", "exec", "resume"), "claude": ("claude", "-p", "--resume")}
_KEPT_OUTPUT = 2000


class _Method(NamedTuple):
    mode: Literal["session", "command"]
    details: str
    argv: tuple[str, ...]
    stdin: str = ""


def require_own_files(workspace: Workspace) -> None:
    workspace.refuse_as_client(
        "An event on {url} cannot be resumed, since that would run a command of "
        "the asker's here. Nothing was changed. Drop --resume: its agent gets the answer "
        "from `ace-hitl wait`, or from its hooks."
    )


def resume(
    workspace: Workspace, ref: str, scope: str | None, announce: Callable[[str], None]
) -> Resumption:
    require_own_files(workspace)
    handle, event_id = workspace.stores.find(ref, scope)
    call = handle.workspace.call()
    with handle.open() as lifecycle:
        event = lifecycle.get(call, event_id)
        _require_here(handle, event)
        session, command = _session(event), _command(event)
        ways = [way for way in (session, command) if way and shutil.which(way.argv[0])]
        if skipped := resumes.claim(lifecycle, call, event, wanted=bool(ways)):
            return skipped
        if session and session not in ways:
            missing = f"Cannot resume session {session.details}: {session.argv[0]} is not on PATH."
            if not event.resume_instructions:
                raise ResumeError(missing, event=resumes.fail(lifecycle, call, event_id, missing))
            lifecycle.warn(missing)
        if not ways:
            return _undispatched(event)
        for way in ways:
            announce(f"{shlex.join(way.argv)}  (in {event.worktree})")
            try:
                status, output = run(way.argv, stdin=way.stdin, cwd=event.worktree)
            except KeyboardInterrupt:
                resumes.fail(lifecycle, call, event_id, f"Resume {way.mode} was interrupted")
                raise
            if status == 0:
                event = resumes.succeed(lifecycle, call, event_id, way.mode, way.details)
                return Resumption("dispatched", event, way.mode, way.details)
            said = output[-_KEPT_OUTPUT:] or f"exit status {status}"
            error = f"Resume {way.mode} failed: {said}"
            if way is not ways[-1]:
                lifecycle.warn(error)
        event = resumes.fail(lifecycle, call, event_id, error)
    if _is_slash_command(event.resume_instructions or ""):
        error += f"\nGive the agent this yourself: {event.resume_instructions}"
    raise ResumeError(f"{error}\nThe answer stands, and --resume can be tried again.", event=event)


def _require_here(handle: StoreHandle, event: Event) -> None:
    if event.worktree_gone:
        raise UnsupportedOperationError(
            f"HITL event '{event.id}' cannot be resumed: its worktree {event.worktree} is gone."
        )
    if not handle.workspace.is_here(event.worktree):
        raise UnsupportedOperationError(
            f"HITL event '{event.id}' was asked in {event.worktree}, so it cannot be resumed "
            f"from here. Its agent gets the answer by: ace-hitl wait {event.id}"
        )


def _undispatched(event: Event) -> Resumption:
    if not event.resume_instructions:
        return Resumption("nothing", event)
    if stops_resume_command(event):
        return Resumption("rejected", event, details=event.resume_instructions)
    return Resumption("manual", event, details=event.resume_instructions)


def _is_slash_command(text: str) -> bool:
    found = re.match(r"/[\w:.-]+(?!\S)", text)
    return found is not None and not os.path.isfile(found[0])


def _command(event: Event) -> _Method | None:
    text = event.resume_instructions
    if not text or stops_resume_command(event) or _is_slash_command(text):
        return None
    return _Method("command", "resume_instructions", ("bash", "-lc", text))


def _session(event: Event) -> _Method | None:
    """A rejection goes to the session too: the agent needs to know."""
    said = {key: str(value) for key, value in event.metadata.items() if value not in (None, "")}
    provider, session = said.get("requester_provider", ""), said.get("requester_session_id", "")
    agent = _AGENTS.get(provider.lower())
    if not agent or not session or session.startswith("-"):
        return None
    lines = [
        "HITL event answer received.",
        f"id: {event.id}",
        *(f"{key}: {said[key]}" for key in ("assignment", "step") if key in said),
        f"answered_at: {iso(datetime.now(UTC))}",
        f"\nanswer:\n{whole_answer(event)}",
    ]
    if event.declined:
        lines.append("\nThis answer declines. Do not proceed.")
    elif event.resume_instructions:
        lines.append(f"\nresume_instructions: {event.resume_instructions}")
    return _Method("session", f"{provider}:{session}", (*agent, session), "\n".join(lines) + "\n")
