"""The steps that add to a thread: messages, claims and changes of status."""

import os
from collections.abc import Callable, Iterable
from functools import partial
from typing import cast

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


def send(
    workspace: Workspace,
    content: Content | str,
    thread: str | None,
    agent: str | None,
    to: str | None,
    subject: str | None,
    kind: str | None,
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
        return _say(workspace, *found, content, agent, to, kind, "task")
    if not (subject or "").strip():
        raise InvalidInputError("A new thread needs --subject. To append, name the thread.")
    to, run, task, name = (
        text and checked_name(text, what)
        for text, what in ((to, "--to"), (run, "--run"), (task, "--task"), (thread, "name"))
    )
    state = ThreadState("pending", caller_name(workspace, agent) or HUMAN, to, to, run, task, name)
    opening = threads.Opening(str(subject), priority, _kind(kind) or "task", state)
    start = partial(threads.start, opening=opening, content=_checked(workspace, content))
    return _shown(_step_in(workspace, workspace.main, start))


def reply(
    workspace: Workspace,
    ref: str,
    content: Content | str,
    agent: str | None,
    to: str | None,
    kind: str | None,
    question: str | None,
) -> Thread:
    return _say(workspace, *find(workspace, ref), content, agent, to, kind, "answer", question)


def _say(
    workspace: Workspace,
    handle: StoreHandle,
    event_id: str,
    content: Content | str,
    agent: str | None,
    to: str | None,
    kind: str | None,
    usual_kind: str,
    question: str | None = None,
) -> Thread:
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

    posted = _step_in(workspace, handle, say)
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
    event, claimed = _step_in(workspace, handle, take)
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


def update(
    workspace: Workspace,
    ref: str,
    status: str,
    content: Content | str,
    agent: str | None,
    to: str | None,
) -> Thread:
    [status] = among((status,), ("in_progress", "blocked"), "status")
    arguments = (cast(ThreadStatus, status), _checked(workspace, content))
    to = to and checked_name(to, "--to")
    return _step_on(workspace, ref, threads.advance, _worker(workspace, agent), *arguments, to)


def finish(
    workspace: Workspace, ref: str, status: ThreadStatus, content: Content | str, agent: str | None
) -> Thread:
    return _step_on(
        workspace,
        ref,
        threads.advance,
        _worker(workspace, agent),
        status,
        _checked(workspace, content),
    )


def cancel(workspace: Workspace, ref: str, content: Content | str, agent: str | None) -> Thread:
    return _step_on(
        workspace, ref, threads.cancel, caller_name(workspace, agent), _checked(workspace, content)
    )


def _step_on(
    workspace: Workspace, ref: str, step: Callable[..., Posted], *arguments: object
) -> Thread:
    handle, event_id = find(workspace, ref)
    return _shown(
        _step_in(workspace, handle, lambda there, call: step(there, call, event_id, *arguments))
    )


def _step_in(
    workspace: Workspace, handle: StoreHandle, step: Callable[[Lifecycle, Call], Posted]
) -> Posted:
    """What a thread's step makes belongs to that store's worktree, and not to the caller's."""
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
