"""A worktree's state at a moment: its commit, and a hash of each file that differs from that.

Git is only read, so this works in a sandbox that cannot write git's folder.
"""

import hashlib
import json
import os
from typing import Any, Literal

from ace_hitl.host import git
from ace_hitl.host.sessions import Found
from ace_hitl.lifecycle import mail
from ace_hitl.model.errors import HitlError, NotFoundError
from ace_hitl.model.mail import Post
from ace_hitl.model.plain import from_plain, to_plain
from ace_hitl.model.sessions import Checkpoint, FileChange, Step

_Change = Literal["added", "modified", "deleted"]


def record(found: Found, label: str | None) -> Checkpoint:
    session, call = found.stored.record, found.site.workspace.call()
    with found.site.entered() as lifecycle:
        state: dict[str, object] = {
            "message": session.message,
            "progress": to_plain(session.progress),
        }
        if found.site.checkout.git_dir:
            top = str(found.site.whereabouts(session.worktree)[0])
            head = git.output(top, "rev-parse", "--revs-only", "HEAD").strip() or None
            state |= {"head": head, "files": {p: _hash(f"{top}/{p}") for p in _changes(top, head)}}
        post = mail.draft(call, "checkpoint", json.dumps(state), found.id)._replace(summary=label)
        post = lifecycle.store.mailbox(mail.checkpoints_of(found.id)).post(post)
        mail.log(lifecycle, call, "session.checkpoint", found.id, checkpoint=post.id, label=label)
    return _checkpoint(post)


def listed(found: Found) -> list[Checkpoint]:
    return [_checkpoint(post) for post in _posts(found)]


def changes_since(found: Found, ref: str | None) -> list[FileChange]:
    """`ref` is a checkpoint's id or label. The latest that fits counts."""
    fitting = [post for post in _posts(found) if ref in (None, post.id, post.summary)]
    if not fitting:
        raise NotFoundError(
            f"Session '{found.id}' has no checkpoint{f' {ref!r}' * bool(ref)}. "
            "List them: ace-hitl session checkpoint --list"
        )
    state = json.loads(fitting[-1].body)
    if "files" not in state:
        raise HitlError("That checkpoint was made outside git, so it knows no files.")
    with found.site.entered():
        top = str(found.site.whereabouts(found.stored.record.worktree)[0])
        changes: dict[str, _Change | None] = {**_changes(top, state["head"])}
        for path, then in state["files"].items():
            now = _hash(f"{top}/{path}")
            changes[path] = (
                None
                if now == then
                else "modified"
                if now and then
                else "added"
                if now
                else "deleted"
            )
    return [FileChange(path, change) for path, change in sorted(changes.items()) if change]


def _posts(found: Found) -> list[Post]:
    with found.site.entered() as lifecycle:
        return list(lifecycle.store.mailbox(mail.checkpoints_of(found.id)).after(0))


def _checkpoint(post: Post) -> Checkpoint:
    state: dict[str, Any] = json.loads(post.body)
    steps = tuple(from_plain(Step, step) for step in state["progress"])
    files = len(state.get("files", ()))
    return Checkpoint(
        post.id, post.summary, post.created_at, state["message"], steps, state.get("head"), files
    )


def _changes(top: str, commit: str | None) -> dict[str, _Change]:
    """How the files that git does not ignore differ from a commit."""
    base = commit or git.output(top, "hash-object", "-t", "tree", os.devnull).strip()
    compare = ("diff", "--name-status", "--no-renames", "--no-ext-diff", "-z", "--end-of-options")
    words = git.output(top, *compare, base, "--").split("\0")
    meanings: dict[str, _Change] = {"A": "added", "D": "deleted"}
    changes = {
        path: meanings.get(how, "modified")
        for how, path in zip(words[::2], words[1::2], strict=False)
    }
    for path in git.output(top, "ls-files", "--others", "--exclude-standard", "-z").split("\0")[
        :-1
    ]:
        changes[path] = "modified" if path in changes else "added"
    return changes


def _hash(path: str) -> str | None:
    if os.path.islink(path):
        return f"link to {os.readlink(path)}"
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return "unread" if os.path.lexists(path) else None
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]
