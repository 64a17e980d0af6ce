"""Tasks for the next session.

A task stays in the main checkout's queue until it has been delivered. A copy in a session's inbox
reserves it, so it is free again if that session's worktree is removed first.
"""

from collections.abc import Iterable
from contextlib import suppress

from ace_hitl.lifecycle import mail, steering
from ace_hitl.model.errors import HitlError, NoAccessError
from ace_hitl.model.mail import Post
from ace_hitl.sessions import lookup
from ace_hitl.sessions.lookup import LocatedSession
from ace_hitl.workspace.workspace import Workspace


def free(workspace: Workspace) -> list[Post]:
    with workspace.main.open() as shared:
        tasks = {task.id: task for task in shared.store.mailbox(mail.TASKS).after(0)}
    for found in lookup.every(workspace, "all") if tasks else ():
        with found.open() as lifecycle:
            inbox = lifecycle.store.mailbox(mail.inbox_of(found.id))
            held = {task_id for task_id in tasks if inbox.find(task_id)}
            queued = {post.id for post in steering.queued(lifecycle, found.id)} if held else held
        remove_delivered(workspace, held - queued)  # Its taker died before it could.
        tasks = {task_id: task for task_id, task in tasks.items() if task_id not in held}
    return list(tasks.values())


def reserve(workspace: Workspace, found: LocatedSession, *, restarted: bool) -> None:
    """Those that were queued before this session began, or restarted."""
    record, main = found.record, workspace.main

    def its_own(tasks: list[Post]) -> list[Post]:
        return [task for task in tasks if restarted or task.created_at < record.first_seen_at]

    with suppress(NoAccessError):
        if record.paused or not its_own(free(workspace)):
            return
        try:
            with main.open() as shared, shared.store.mailbox(mail.TASKS).taking():
                for task in its_own(free(workspace)):
                    with found.open() as own:
                        own.store.mailbox(mail.inbox_of(found.id)).post(task)
                    mail.log(
                        shared, workspace.call(), "session.took_task", found.id, message=task.id
                    )
        except NoAccessError:
            workspace.warn(f"A task waits for the next session. To take it, allow {main.root}.")


def remove_delivered(workspace: Workspace, task_ids: Iterable[str]) -> None:
    """Once delivered. If this fails, the next look at the queue does it."""
    for task_id in task_ids:
        with suppress(HitlError), workspace.main.open() as lifecycle:
            lifecycle.store.mailbox(mail.TASKS).remove(task_id)


def release(found: LocatedSession) -> None:
    """Free those that a cleared session never took."""
    with found.open() as lifecycle:
        inbox = lifecycle.store.mailbox(mail.inbox_of(found.id))
        with inbox.taking():
            for post in steering.queued(lifecycle, found.id):
                if post.kind == "task":
                    inbox.remove(post.id)


def requeue_unworked(found: LocatedSession) -> None:
    """A session that was given tasks as it opened may close again without a turn."""
    workspace = found.workspace
    with found.open() as lifecycle:
        inbox = lifecycle.store.mailbox(mail.inbox_of(found.id))
        awaited = map(inbox.find, steering.awaiting_reply(lifecycle, found.id))
        unworked = [post for post in awaited if post and post.kind == "task"]
    for task in sorted(unworked, key=lambda post: post.number):
        with workspace.main.open() as shared:
            call = workspace.call().part(task.id)
            mail.post(shared, call, mail.TASKS, mail.draft(call, "task", task.body, task.sender))
        with found.open() as lifecycle:
            lifecycle.store.mailbox(mail.inbox_of(found.id)).remove(task.id)
