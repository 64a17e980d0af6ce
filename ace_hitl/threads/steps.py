"""The steps that add to a thread: messages, claims and changes of status."""

import os
from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

from ace_hitl.lifecycle import posting, threads
from ace_hitl.lifecycle.core import Lifecycle
from ace_hitl.lifecycle.posting import Posted
from ace_hitl.model import threads as rules
from ace_hitl.model.errors import InvalidInputError, NotFoundError
from ace_hitl.model.mail import Content, Cursor, checked_content, checked_name
from ace_hitl.model.plain import several
from ace_hitl.model.record import Call
from ace_hitl.model.text import among
from ace_hitl.model.threads import Thread, thread_of
from ace_hitl.model.times import LONGEST_S, positive_or
from ace_hitl.model.values import ASKER, HUMAN, ThreadState, ThreadStatus
from ace_hitl.sessions.activity import heartbeat_around
from ace_hitl.threads.naming import caller_name, find, nameless, speaker
from ace_hitl.workspace.store_handle import StoreHandle
from ace_hitl.workspace.workspace import Workspace


class Draft(NamedTuple):
    """A message as its sender gave it. `agent` is the sender's name."""

    content: Content | str
    agent: str | None
    to: str | None = None
    kind: str | None = None


def send(
    workspace: Workspace,
    draft: Draft,
    thread: str | None,
    subject: str | None,
    priority: str,
    run: str | None,
    task: str | None,
) -> Thread:
    try:
        found = find(workspace, thread, by_ending=not subject) if thread else None
    except NotFoundError:
        if not subject:
            raise
        found = None
    if found:
        if subject or run or task or priority != "normal":
            workspace.warn(f"'{thread}' exists, and keeps its subject, priority and labels.")
        return _say(*found, draft, "task")
    if not (subject or "").strip():
        raise InvalidInputError("A new thread needs --subject. To append, name the thread.")
    given = ((draft.to, "--to"), (run, "--run"), (task, "--task"), (thread, "name"))
    to, run, task, name = (text and checked_name(text, what) for text, what in given)
    creator = caller_name(workspace, draft.agent) or HUMAN
    state = ThreadState("pending", creator, to, to, run, task, name)
    opening = threads.Opening(str(subject), priority, _kind(draft.kind) or "task", state)
    start = partial(threads.start, opening=opening, content=_checked(workspace, draft.content))
    return _shown(_step_in(workspace.main, start))


def reply(workspace: Workspace, ref: str, draft: Draft, question: str | None) -> Thread:
    return _say(*find(workspace, ref), draft, "answer", question)


def _say(
    handle: StoreHandle, event_id: str, draft: Draft, usual_kind: str, question: str | None = None
) -> Thread:
    workspace, (content, agent, to, kind) = handle.workspace, draft
    said, kind, to = _checked(workspace, content), _kind(kind), to and checked_name(to, "--to")

    def say(lifecycle: Lifecycle, call: Call) -> Posted:
        if lifecycle.store.read(event_id).is_thread:
            sender = caller_name(workspace, agent) or HUMAN
            posted = threads.say(
                lifecycle, call, event_id, sender, to, kind or usual_kind, said, question
            )
        else:
            own, name = workspace.call(), speaker(workspace, agent)
            posted = posting.converse(lifecycle, own, event_id, name, kind, said)
        threads.pass_across(lifecycle, call, posted, said)
        return posted

    posted = _step_in(handle, say)
    if posted.post.to == ASKER and posted.event.request:
        from ace_hitl.sessions.nudging import nudge

        nudge(handle, posted.event)
    return _shown(posted)


def claim(
    workspace: Workspace,
    ref: str | None,
    agent: str | None,
    pools: Iterable[str],
    lease: float | None,
    deliver: Callable[[Thread], None] | None,
) -> Thread:
    name, seconds = _worker(workspace, agent), _lease(lease)
    if ref is None:
        handle = workspace.main
        take = partial(threads.claim_next, agent=name, pools=several(pools), lease_s=seconds)
    else:
        handle, event_id = find(workspace, ref)
        take = partial(threads.claim, event_id=event_id, agent=name, lease_s=seconds)
    event, claimed = _step_in(handle, take)
    with handle.open() as lifecycle:
        mailbox = lifecycle.store.mailbox(event.id)
        # A reply that has come since is left for a wait to find.
        posts = [post for post in mailbox.after(0) if post.number <= claimed.number]
        thread = thread_of(event, posts)
        if deliver:
            deliver(thread)
        handle.mark_read(Cursor(event.id, name, claimed.number))
        return thread


def renew(workspace: Workspace, ref: str, agent: str | None, lease: float | None) -> Thread:
    return _step_on(workspace, ref, threads.renew, _worker(workspace, agent), _lease(lease))


def update(workspace: Workspace, ref: str, status: str, draft: Draft) -> Thread:
    [status] = among((status,), ("in_progress", "blocked"), "status")
    said, to = _checked(workspace, draft.content), draft.to and checked_name(draft.to, "--to")
    worker = _worker(workspace, draft.agent)
    return _step_on(workspace, ref, threads.advance, worker, status, said, to)


def finish(workspace: Workspace, ref: str, status: ThreadStatus, draft: Draft) -> Thread:
    worker, said = _worker(workspace, draft.agent), _checked(workspace, draft.content)
    return _step_on(workspace, ref, threads.advance, worker, status, said)


def cancel(workspace: Workspace, ref: str, content: Content | str, agent: str | None) -> Thread:
    name, said = caller_name(workspace, agent), _checked(workspace, content)
    return _step_on(workspace, ref, threads.cancel, name, said)


def _step_on(
    workspace: Workspace, ref: str, step: Callable[..., Posted], *arguments: object
) -> Thread:
    handle, event_id = find(workspace, ref)
    return _shown(_step_in(handle, lambda there, call: step(there, call, event_id, *arguments)))


def _step_in(handle: StoreHandle, step: Callable[[Lifecycle, Call], Posted]) -> Posted:
    """What a thread's step makes belongs to that store's worktree, and not to the caller's."""
    workspace = handle.workspace
    call = workspace.call()._replace(worktree=handle.place)
    with heartbeat_around(workspace), handle.open() as lifecycle:
        posted = step(lifecycle, call)
    if posted.post.thread and posted.post.thread.question_id:
        workspace.wake_sender()
    return posted


def _checked(workspace: Workspace, content: Content | str) -> Content:
    content = checked_content(Content(content) if isinstance(content, str) else content)
    here = (workspace.caller.origin or workspace).directory
    located = (
        item._replace(absolute_path=None if "://" in item.path else _absolute(here, item.path))
        for item in content.artifacts
    )
    return content._replace(artifacts=tuple(located))


def _worker(workspace: Workspace, agent: str | None) -> str:
    if name := caller_name(workspace, agent):
        return name
    raise nameless("A lease")


def _kind(kind: str | None) -> str | None:
    return kind and among((kind,), rules.KINDS, "kind")[0]


def _lease(seconds: float | None) -> float:
    return min(positive_or(seconds, rules.DEFAULT_LEASE_S), LONGEST_S)


def _absolute(folder: str, path: str) -> str:
    return os.path.normpath(os.path.join(folder, path))


def _shown(posted: Posted) -> Thread:
    return thread_of(posted.event, [posted.post])
