"""A worktree's state at a moment: its commit, and a hash of each file that differs from that.

Git is only read, so this works in a sandbox that cannot write git's folder.
"""

import hashlib
import json
import os
from collections.abc import Iterable
from typing import Any

from ace_hitl.lifecycle import mail
from ace_hitl.lifecycle.sessions import Heartbeat
from ace_hitl.model.errors import HitlError, NotFoundError, UnsupportedOperationError
from ace_hitl.model.mail import Post
from ace_hitl.model.plain import from_plain, to_plain
from ace_hitl.model.sessions import Checkpoint, FileChange, Step, TreeState
from ace_hitl.sessions import heartbeat, lookup
from ace_hitl.sessions.agent import checked_steps, optional_text
from ace_hitl.sessions.lookup import LocatedSession
from ace_hitl.system import git, tracked
from ace_hitl.system.worktrees import checkout_of
from ace_hitl.workspace.verbs import on_client, verb
from ace_hitl.workspace.workspace import Workspace


def _make_as_client(
    workspace: Workspace, label: str | None, progress: Iterable[Step] | None
) -> Checkpoint:
    with workspace.home.as_owner():
        state = state_in(workspace.checkout.top) if workspace.checkout.git_dir else None
    return _made(workspace, label, checked_steps(progress), state)


@on_client(_make_as_client)
def make(workspace: Workspace, label: str | None, progress: Iterable[Step] | None) -> Checkpoint:
    return _made(workspace, label, checked_steps(progress), None)


@verb("sessions.checkpoint", "agent", writes=True)
def _made(
    workspace: Workspace,
    label: str | None,
    progress: tuple[Step, ...] | None,
    clients: TreeState | None,
) -> Checkpoint:
    found = heartbeat.check_in(workspace, Heartbeat(progress=checked_steps(progress)), warns=True)
    return record(found, optional_text(label), clients)


def _changes_as_client(
    workspace: Workspace, session: str | None, since: str | None
) -> list[FileChange]:
    then = _own_state(workspace, lookup.named(workspace, session), since)
    with workspace.home.as_owner():
        return _compared(workspace.checkout.top, then)


@on_client(_changes_as_client)
def changes(workspace: Workspace, session: str | None, since: str | None) -> list[FileChange]:
    """`since` is a checkpoint's id or label. The latest that fits counts."""
    found = lookup.find_or_own(workspace, session)
    then, worktree = _recorded(found, since)
    if not (_is_here(found) and workspace.is_here(worktree)):
        raise _not_here(found.id, worktree)
    with found.open():
        return _compared(_top_of(found), then)


def state_in(top: str) -> TreeState:
    head = git.output(top, "rev-parse", "--revs-only", "HEAD").strip() or None
    return TreeState(head, {path: _hash(f"{top}/{path}") for path in _changes(top, head)})


def record(
    found: LocatedSession, label: str | None, clients: TreeState | None = None
) -> Checkpoint:
    """Git runs only for a session that is here. A client has run its own."""
    session, workspace = found.record, found.workspace
    with found.open() as lifecycle:
        call = workspace.call()
        state = {"message": session.message, "progress": to_plain(session.progress)}
        if clients:
            state |= {**clients._asdict(), "worktree": workspace.place}
        elif found.handle.checkout.git_dir and _is_here(found):
            state |= state_in(_top_of(found))._asdict()
        post = mail.draft(call, "checkpoint", json.dumps(state), found.id)._replace(summary=label)
        post = lifecycle.store.mailbox(mail.checkpoints_of(found.id)).post(post)
        mail.log(lifecycle, call, "session.checkpoint", found.id, checkpoint=post.id, label=label)
    return _checkpoint(post)


def listed(found: LocatedSession) -> list[Checkpoint]:
    return [_checkpoint(post) for post in _posts(found)]


@verb("checkpoint.state", "agent")
def _own_state(workspace: Workspace, session: str, ref: str | None) -> TreeState:
    found = lookup.find(workspace, session)
    then, worktree = _recorded(found, ref)
    if worktree != workspace.place:
        raise _not_here(found.id, worktree)
    return then


def _recorded(found: LocatedSession, ref: str | None) -> tuple[TreeState, str | None]:
    """With the worktree that it is of."""
    fitting = [post for post in _posts(found) if ref in (None, post.id, post.summary)]
    if not fitting:
        raise NotFoundError(
            f"Session '{found.id}' has no checkpoint{f' {ref!r}' * bool(ref)}. "
            "List them: ace-hitl session checkpoint --list"
        )
    state = json.loads(fitting[-1].body)
    if "files" not in state:
        how = "outside git" if _is_here(found) else "outside git or away from its worktree"
        raise HitlError(f"That checkpoint was made {how}, so it knows no files.")
    return from_plain(TreeState, state), state.get("worktree", found.record.worktree)


def _is_here(found: LocatedSession) -> bool:
    workspace = found.workspace
    return not workspace.caller.origin and workspace.is_here(found.record.worktree)


def _top_of(found: LocatedSession) -> str:
    return str(found.handle.worktree_and_branch(found.record.worktree)[0])


def _not_here(session_id: str, worktree: str | None) -> HitlError:
    return UnsupportedOperationError(
        f"The files of session '{session_id}' are in {worktree}, so their changes can be listed "
        "only there: ace-hitl session checkpoint --changes"
    )


def _compared(top: str, then: TreeState) -> list[FileChange]:
    changes = _changes(top, then.head)
    for path, old in then.files.items():
        if (new := _hash(f"{top}/{path}")) == old:
            changes.pop(path, None)
        else:
            changes[path] = "modified" if new and old else "added" if new else "deleted"
    return [FileChange(*each) for each in sorted(changes.items())]


def _posts(found: LocatedSession) -> list[Post]:
    with found.open() as lifecycle:
        return list(lifecycle.store.mailbox(mail.checkpoints_of(found.id)).after(0))


def _checkpoint(post: Post) -> Checkpoint:
    state: dict[str, Any] = json.loads(post.body)
    steps = tuple(from_plain(Step, step) for step in state["progress"])
    files = len(state.get("files", ()))
    return Checkpoint(
        post.id, post.summary, post.created_at, state["message"], steps, state.get("head"), files
    )


def _changes(top: str, commit: str | None) -> dict[str, tracked.Change]:
    """How the files that git does not ignore differ from a commit."""
    changes = tracked.changes_since(checkout_of(top), commit)
    untracked = git.output(top, "ls-files", "--others", "--exclude-standard", "-z")
    for path in untracked.split("\0")[:-1]:
        changes[path] = "modified" if path in changes else "added"
    return changes


def _hash(path: str) -> str | None:
    if os.path.islink(path):
        return f"link to {os.readlink(path)}"
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return "unread" if os.path.lexists(path) else None
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]
