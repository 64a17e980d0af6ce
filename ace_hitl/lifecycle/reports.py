"""Reports: what an agent tells the operator with no wish for an answer."""

from ace_hitl.lifecycle import mail
from ace_hitl.lifecycle.core import Lifecycle
from ace_hitl.model.mail import Post
from ace_hitl.model.masking import masked
from ace_hitl.model.record import Call, is_elsewhere
from ace_hitl.model.sessions import Report

Place = tuple[str | None, str | None]
"""A worktree and its branch."""


def send(
    lifecycle: Lifecycle,
    call: Call,
    level: str,
    text: str,
    sender: str | None,
    about: str | None = None,
) -> Post:
    """`about` is the session that it concerns, where that is not its sender.

    A report lasts, and no agent reads it back, so it is masked from the start.
    """
    drafted = mail.draft(call, level, masked(text), sender)._replace(reply_to=about)
    if is_elsewhere(call.worktree):
        drafted = drafted._replace(worktree=call.worktree, branch=call.branch)
    return mail.post(lifecycle, call, mail.REPORTS, drafted)


def view(post: Post, place: Place, detail: str) -> Report:
    announced = detail != "minimal" or post.kind in ("warning", "error")
    place = (post.worktree, post.branch) if post.worktree else place
    return Report(post.id, post.kind, post.body, post.sender, *place, post.created_at, announced)
