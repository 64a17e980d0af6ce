"""Starts a managed session. All that can refuse it does so before anything is made.

Each has a runner: a process of its own that speaks ACP with the agent. Nobody talks to a runner.
Orders are written into the session's record and inbox, which it watches, so any face can give them.
It holds a lock for as long as it lives, so its death needs no heartbeat.
"""

import json
import os
import subprocess
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec

from ace_hitl.lifecycle import mail, runs, steering
from ace_hitl.model.errors import (
    ConflictError,
    HitlError,
    InvalidInputError,
    NotFoundError,
    NotPermittedError,
    missing_extra,
)
from ace_hitl.model.ids import hex_of, session_key
from ace_hitl.model.mail import Post
from ace_hitl.model.masking import masked
from ace_hitl.model.record import ACP
from ace_hitl.model.sessions import RUNNER_READY, Managed, NamedWorkspace, Session
from ace_hitl.model.team import CREDENTIAL_VARIABLES
from ace_hitl.model.text import clean_text
from ace_hitl.sessions import lookup, managed_stop, status
from ace_hitl.sessions.lookup import LocatedSession
from ace_hitl.sessions.recovery import hand_over
from ace_hitl.settings import structured
from ace_hitl.settings.structured import Agent, SessionLimits
from ace_hitl.system import git, spawn
from ace_hitl.system.privileges import owner_to_become
from ace_hitl.system.worktrees import checkout_of
from ace_hitl.workspace.verbs import admit
from ace_hitl.workspace.workspace import SESSION_VARIABLES, Caller, Workspace

# With these the agent would pass for its starter, or could answer its own questions.
_WITHHELD = (
    *SESSION_VARIABLES,
    "GEMINI_CLI",
    "ACE_HITL_AGENT",
    *CREDENTIAL_VARIABLES,
    "SLACK_BOT_TOKEN",
    "SLACK_APP_TOKEN",
)
_PROMPT_SHOWN = 2000


def agent_names(workspace: Workspace) -> list[str]:
    return [*structured.agents(workspace.load_settings())] if workspace.has_own_files else []


def startable_agents(workspace: Workspace) -> list[str]:
    managed_stop.require_managing(workspace)
    return [*_agents_and_limits(workspace)[0]]


def named_workspaces(workspace: Workspace) -> list[NamedWorkspace]:
    return structured.workspaces(workspace.load_settings()) if workspace.has_own_files else []


def start(
    workspace: Workspace,
    prompt: str,
    name: str | None,
    place_name: str | None,
    new_worktree: bool,
    branch: str | None,
    wait: bool,
) -> Session:
    """An operation that is repeated gives the session that it started the first time."""
    managed_stop.require_managing(workspace)
    admit(workspace, "operator", writes=True)
    place, call = _named_place(workspace, place_name), workspace.call()
    if not clean_text(prompt, "prompt"):
        raise InvalidInputError("The prompt is empty. Say what the agent is to do.")
    post = mail.draft(call, "instruction", prompt)
    known, limits = _agents_and_limits(place)
    agent = structured.runnable_agent(known, name)
    with _start_lock(place):
        session_id, found = _id_for(place, agent, post)
        if not found:
            _require_room(place, limits)
            if new_worktree or branch is not None:
                place = _in_new_worktree(place, session_id if branch is None else branch.strip())
            found = _begin(place, session_id, agent, limits, [post], None)
    return _started(found, wait)


def restart(workspace: Workspace, session: str, wait: bool) -> Session:
    """Its prompt, the tasks that came with that, the instructions that it never took, and the
    questions whose answers it has not had go to the new one."""
    managed_stop.require_managing(workspace)
    admit(workspace, "operator", writes=True)
    old = lookup.find(workspace, session)
    run = _replaceable(old)
    place = _former_place(old, run)
    known, limits = _agents_and_limits(place)
    agent = structured.runnable_agent(known, run.agent)
    if len(known) > 1:
        _require_as_started(old, agent)
    managed_stop.stop(managed_stop.reaped(old), f"{place.caller.user} restarted it.")
    with _start_lock(place):
        _require_room(place, limits)
        _replaceable(lookup.find(old.workspace, old.id))
        with old.open() as lifecycle:
            first, *given = runs.opening(lifecycle, old.id)
            unread = [p for p in steering.queued(lifecycle, old.id) if p.kind == "instruction"]
        earlier = [first, *given, *(post for post in unread if post.id != first.id)]
        posts = [mail.draft(place.call(), post.kind, post.body, post.sender) for post in earlier]
        found = _begin(place, _id_for(place, agent, posts[0])[0], agent, limits, posts, old)
    return _started(found, wait)


def _require_as_started(old: LocatedSession, agent: Agent) -> None:
    """A confined agent could name, in its record, one that has no sandbox."""
    if old.handle.proof_store and old.handle.proof_store.get(_agent_proof(old.id)) != agent.name:
        raise NotPermittedError(
            f"There is no proof that session '{old.id}' was started with the agent '{agent.name}', "
            "which its record names. Start a new one: ace-hitl session start"
        )


def _agent_proof(session_id: str) -> str:
    return f"{session_key(session_id)}.agent"


def _started(found: LocatedSession, wait: bool) -> Session:
    """With `wait`, after its handshake, which its runner limits."""
    if not wait:
        return status.view_of(found)
    found = managed_stop.watch(found, lambda run: run.ended or run.state == "running")
    run = managed_stop.run_of(found)
    if run.state == "failed":
        managed_stop.await_exit(found)
        raise HitlError(
            f"Session '{found.id}' could not start: {run.detail}\n"
            f"To try again with the same prompt: ace-hitl session restart {found.id}",
            code="start_failed",
        )
    return status.view_of(found)


def _replaceable(found: LocatedSession) -> Managed:
    run = managed_stop.run_of(found)
    if run.replaced_by:
        raise ConflictError(
            f"Session '{found.id}' was restarted already, as '{run.replaced_by}'.",
            code="invalid_state",
        )
    return run


def _agents_and_limits(place: Workspace) -> tuple[dict[str, Agent], SessionLimits]:
    if not find_spec("acp"):
        raise missing_extra("acp", "agent-client-protocol mcp", "Starting an agent")
    loaded = place.load_settings()
    return structured.required_agents(loaded), structured.session_limits(loaded)


@contextmanager
def _start_lock(place: Workspace) -> Iterator[None]:
    """Keeps the repository's other starters out, until the new session counts."""
    with place.main.open() as lifecycle, lifecycle.store.mailbox(mail.STARTS).taking():
        yield


def _require_room(place: Workspace, limits: SessionLimits) -> None:
    known = map(managed_stop.reaped, lookup.every(place, "all"))
    live = [f.id for f in known if (run := f.record.managed) and not run.ended]
    if len(live) >= limits.max_sessions:
        raise ConflictError(
            f"max_sessions is {limits.max_sessions}, and these are running: "
            f"{', '.join(live) or 'none'}. Stop one, or raise that setting.",
            code="session_limit",
        )


def _id_for(place: Workspace, agent: Agent, prompt: Post) -> tuple[str, LocatedSession | None]:
    """With the session, if this very prompt has started it. The digits come first, so that a
    short beginning names it."""
    digits = hex_of(prompt.id)
    while found := lookup.exactly(place, session_id := f"{digits[:6]}-{agent.name}"):
        with found.open() as lifecycle:
            if lifecycle.store.mailbox(mail.inbox_of(session_id)).find(prompt.id):
                break
        digits = hex_of(digits)
    return session_id, found


def _begin(
    place: Workspace,
    session_id: str,
    agent: Agent,
    limits: SessionLimits,
    posts: Sequence[Post],
    old: LocatedSession | None,
) -> LocatedSession:
    prompt = masked(posts[0].body)
    shown = prompt[:_PROMPT_SHOWN] + "…" * (len(prompt) > _PROMPT_SHOWN)
    run = Managed(
        agent.name, shown, place.directory, place.caller.face, replaces=old.id if old else None
    )
    place.announce_home()
    if place.home.proof_store:
        place.home.proof_store.put(_agent_proof(session_id), agent.name)
    # We stand in for the runner until it is there, so that only a dead session has none.
    with place.home.open() as lifecycle, lifecycle.store.sessions().run(session_id):
        runs.begin(lifecycle, place.call(), session_id, run, posts)
        if old:  # Before the launch, so that a restart that is cut off cannot start two.
            hand_over(old, lookup.find(place, session_id))
            with old.open() as there:
                runs.note_successor(there, old.id, session_id)
        if complaint := _launch(place.directory, session_id, agent, limits):
            call = place.call()._replace(face=ACP)
            runs.advance(lifecycle, call, session_id, "crashed", f"Its runner failed: {complaint}")
    return lookup.find(place, session_id)


def _launch(directory: str, session_id: str, agent: Agent, limits: SessionLimits) -> str:
    """Returns once the runner has closed its stderr, with the cause if it failed."""
    job = {
        "directory": directory,
        "argv": agent.argv,
        "startup_timeout": limits.startup_timeout,
        "tools": limits.agent_tools,
    }
    inherited = {name: value for name, value in os.environ.items() if name not in _WITHHELD}
    own = {"ACE_SESSION_ID": session_id, "ACE_HITL_MANAGED": "1", "ACE_HITL_PROVIDER": "local"}
    try:
        runner = subprocess.Popen(
            spawn.command("session-runner", session_id),
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            cwd="/",
            env=inherited | own,
            start_new_session=True,
        )
    except OSError as error:
        return str(error)
    threading.Thread(target=runner.wait, daemon=True).start()
    assert runner.stdin and runner.stderr
    with runner.stderr:
        with runner.stdin:
            runner.stdin.write(json.dumps(job).encode())
        last = runner.stderr.read().decode(errors="replace").strip().rpartition("\n")[2]
    return "" if last == RUNNER_READY else last


def _named_place(workspace: Workspace, name: str | None) -> Workspace:
    """The workspace of that name, or else the top of the caller's worktree."""
    if name is None:
        return _at(workspace, workspace.checkout.top)
    return _at(workspace, structured.workspace_named(workspace.load_settings(), name).path)


def _former_place(found: LocatedSession, run: Managed) -> Workspace:
    """The agent could write its record, so that may name no folder outside its worktree."""
    workspace, cwd = found.workspace, os.path.realpath(run.cwd)
    top = str(found.handle.worktree_and_branch(found.record.worktree)[0])
    if all(checkout.top != top for checkout in workspace.checkout.all()):
        raise NotFoundError(f"The worktree of session '{found.id}' is gone: {top}")
    # Nor a repository in it, whose settings could name any program.
    return _at(workspace, cwd if os.path.isdir(cwd) and checkout_of(cwd).top == top else top)


def _in_new_worktree(place: Workspace, branch: str) -> Workspace:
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
