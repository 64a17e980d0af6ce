"""The run of a managed session: its beginning, and each change of its state."""

from collections.abc import Iterable

from ace_hitl.lifecycle import mail, reports, steering
from ace_hitl.lifecycle.core import Lifecycle
from ace_hitl.lifecycle.sessions import change, new_record
from ace_hitl.model.errors import ConflictError, NotFoundError
from ace_hitl.model.mail import Post
from ace_hitl.model.record import ACP, Call
from ace_hitl.model.sessions import ENDED, Managed, RunState, SessionRecord, StoredSession

# What each state becomes, by what happens to it. Anything else leaves it as it is.
_NEXT: dict[tuple[RunState, RunState], RunState] = {
    ("starting", "running"): "running",
    ("starting", "stopping"): "stopping",
    ("starting", "stopped"): "stopped",
    ("starting", "crashed"): "failed",
    ("running", "stopping"): "stopping",
    ("running", "stopped"): "stopped",
    ("running", "crashed"): "crashed",
    ("stopping", "stopped"): "stopped",
    ("stopping", "crashed"): "stopped",
}
_FAULTS = {"crashed": "crashed", "failed": "could not start"}


def begin(
    lifecycle: Lifecycle, call: Call, session_id: str, managed: Managed, posts: Iterable[Post]
) -> None:
    """The first of `posts` is its prompt. They go first, so that no session is without one."""
    for post in posts:
        # Not by `tell`, whose limit a full inbox and its prompt would pass.
        mail.post(lifecycle, call, mail.inbox_of(session_id), post._replace(to=session_id))
    sessions = lifecycle.store.sessions()
    with sessions.lock(session_id):
        sessions.save(new_record(call, session_id)._replace(protocol=ACP, managed=managed))
        sessions.touch(session_id, idle=False)
    details = {"agent": managed.agent, "replaces": managed.replaces}
    mail.log(lifecycle, call, "session.started", session_id, **details)


def opening(lifecycle: Lifecycle, session_id: str) -> list[Post]:
    """Its prompt, and then the tasks that it took off the queue."""
    inbox = lifecycle.store.mailbox(mail.inbox_of(session_id))
    if not (prompt := inbox.get(1)):
        raise NotFoundError(f"The first message of session '{session_id}' is gone.")
    posts = [prompt, *(post for post in inbox.after(1) if post.kind == "task")]
    if any(post.masked for post in posts):
        raise ConflictError(
            f"The prompt of session '{session_id}' held a credential, which is no longer kept. "
            "Start a new one: ace-hitl session start",
            code="masked",
        )
    return posts


def advance(
    lifecycle: Lifecycle, call: Call, session_id: str, to: RunState, detail: str | None = None
) -> Managed | None:
    """None if that changes nothing. The first `detail` stands: a stop explains what follows it."""

    def advanced(stored: StoredSession) -> SessionRecord:
        record, run = stored.record, stored.record.managed
        if not (run and (state := _NEXT.get((run.state, to)))):
            return record
        run = run._replace(state=state, detail=run.detail or detail)
        if state not in ENDED:
            return record._replace(managed=run)
        return record._replace(managed=run._replace(ended_at=call.stamp().at), paused=False)

    before, after = change(lifecycle, session_id, advanced)
    if before == after or not (run := after.managed):
        return None
    lifecycle.store.wake(mail.inbox_of(session_id))
    mail.log(lifecycle, call, f"session.{run.state}", session_id, detail=run.detail)
    if fault := _FAULTS.get(run.state):
        text = f"Session {session_id} {fault}: {run.detail}"
        reports.send(lifecycle, call, "error", text, "ace-hitl", session_id)
    return run


def note_successor(lifecycle: Lifecycle, session_id: str, successor: str) -> None:
    def linked(stored: StoredSession) -> SessionRecord:
        run = stored.record.managed
        return stored.record._replace(managed=run and run._replace(replaced_by=successor))

    change(lifecycle, session_id, linked)
    steering.mask_history(lifecycle, session_id, handed_over=True)
