"""Reports: what an agent tells the operator with no wish for an answer, and which were read.

Each reader has one post of read marks, which lists their ids. It is replaced by writing the next
before removing the last, and all of a reader's posts count. So no crash or import loses a mark.
"""

from collections.abc import Collection

from ace_hitl.lifecycle import mail
from ace_hitl.lifecycle.core import Lifecycle
from ace_hitl.model.ids import message_id_for
from ace_hitl.model.mail import Post
from ace_hitl.model.masking import masked
from ace_hitl.model.record import Call, is_elsewhere
from ace_hitl.model.sessions import Report
from ace_hitl.store.protocol import Mailbox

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


def read_by(lifecycle: Lifecycle, call: Call) -> set[str]:
    mailbox = lifecycle.store.mailbox(mail.READ_MARKS)
    while True:
        count, posts = mailbox.count(), [*mailbox.after(0)]
        if mailbox.count() == count:  # Or a post may have gone, whose successor was not seen.
            return _seen_by(call, posts)


def _seen_by(call: Call, posts: list[Post]) -> set[str]:
    return _ids_in([post for post in posts if post.to in (None, call.user)])


def mark_read(lifecycle: Lifecycle, call: Call, ids: Collection[str]) -> None:
    """Files have one reader, under whatever name. Only a team server tells people apart."""
    mailbox, reader = lifecycle.store.mailbox(mail.READ_MARKS), call.user if call.role else None
    with mailbox.taking():
        posts = [*mailbox.after(0)]
        if new := set(ids) - _seen_by(call, posts):
            own = [post for post in posts if post.to == reader]
            _replace(mailbox, call, own, reader, _ids_in(own) | new)
            mail.log(lifecycle, call, "message.read", mail.REPORTS, count=len(new))


def forget_marks(lifecycle: Lifecycle, call: Call, ids: Collection[str]) -> None:
    """Of reports that were deleted, for every reader."""
    mailbox = lifecycle.store.mailbox(mail.READ_MARKS)
    if not (ids and mailbox.count()):
        return
    with mailbox.taking():
        posts = [*mailbox.after(0)]
        for reader in {post.to for post in posts}:
            own = [post for post in posts if post.to == reader]
            _replace(mailbox, call, own, reader, _ids_in(own).difference(ids))


def _replace(
    mailbox: Mailbox, call: Call, earlier: list[Post], reader: str | None, ids: set[str]
) -> None:
    body = "\n".join(sorted(ids))
    post_id = message_id_for(f"{reader}\n{body}")
    if ids:
        mailbox.post(Post(post_id, call.user, call.stamp().at, "read", to=reader, body=body))
    for post in earlier:
        if post.id != post_id:
            mailbox.remove(post.id)


def _ids_in(posts: list[Post]) -> set[str]:
    return {report_id for post in posts for report_id in post.body.split()}
