"""The verbs that add to a thread."""

import os
from collections.abc import Callable, Iterable
from functools import partial
from typing import cast

from ace_hitl.api.threads.base import Base, nameless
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
from ace_hitl.workspace.store_handle import StoreHandle
from ace_hitl.workspace.verbs import verb


class Steps(Base):
    @verb("threads.send", "agent", writes=True)
    def send(
        self,
        content: Content | str = "",
        *,
        thread: str | None = None,
        agent: str | None = None,
        to: str | None = None,
        subject: str | None = None,
        kind: str | None = None,
        priority: str = "normal",
        run: str | None = None,
        task: str | None = None,
    ) -> Thread:
        """Open a thread, or append to `thread`. If that is unknown, it names the new one."""
        try:
            found = self._find(thread, by_ending=not subject) if thread else None
        except NotFoundError:
            if not subject:
                raise
            found = None
        if found:
            if subject or run or task or priority != "normal":
                self._workspace.warn(
                    f"'{thread}' exists, and keeps its subject, priority and labels."
                )
            return self._say(*found, content, agent, to, kind, "task")
        if not (subject or "").strip():
            raise InvalidInputError("A new thread needs --subject. To append, name the thread.")
        to, run, task, name = (
            text and checked_name(text, what)
            for text, what in ((to, "--to"), (run, "--run"), (task, "--task"), (thread, "name"))
        )
        state = ThreadState("pending", self._who(agent) or HUMAN, to, to, run, task, name)
        opening = threads.Opening(str(subject), priority, _kind(kind) or "task", state)
        start = partial(threads.start, opening=opening, content=self._checked(content))
        return _shown(self._in(self._workspace.main, start))

    @verb("threads.reply", "agent", writes=True)
    def reply(
        self,
        ref: str,
        content: Content | str,
        *,
        agent: str | None = None,
        to: str | None = None,
        kind: str | None = None,
        question: str | None = None,
    ) -> Thread:
        """Write to a thread, or to the other side of an ordinary event, which stays open.

        `question` is the thread's `question_id` as the person saw it, or "none". If the thread asks
        another by now, nothing is sent.
        """
        return self._say(*self._find(ref), content, agent, to, kind, "answer", question)

    def _say(
        self,
        handle: StoreHandle,
        event_id: str,
        content: Content | str,
        agent: str | None,
        to: str | None,
        kind: str | None,
        usual_kind: str,
        question: str | None = None,
    ) -> Thread:
        said, kind, to = self._checked(content), _kind(kind), to and checked_name(to, "--to")

        def say(lifecycle: Lifecycle, call: Call) -> Posted:
            if lifecycle.store.read(event_id).is_thread:
                sender = self._who(agent) or HUMAN
                posted = threads.say(
                    lifecycle, call, event_id, sender, to, kind or usual_kind, said, question
                )
            else:
                own, name = self._workspace.call(), self._speaker(agent)
                posted = posting.converse(lifecycle, own, event_id, name, kind, said)
            threads.pass_across(lifecycle, call, posted, said)
            return posted

        posted = self._in(handle, say)
        if posted.post.to == ASKER and posted.event.request:
            from ace_hitl.sessions.nudging import nudge

            nudge(handle, posted.event)
        return _shown(posted)

    @verb("threads.claim", "agent", writes=True)
    def claim(
        self,
        ref: str | None = None,
        *,
        agent: str | None = None,
        pools: Iterable[str] = (),
        lease: float | None = None,
        deliver: Callable[[Thread], None] | None = None,
    ) -> Thread:
        """Take the lease. With no `ref`, on the most urgent work for the agent, its `pools` or
        anyone; NoAnswerError if there is none. The history counts as read after `deliver`."""
        name, seconds = self._worker(agent), _lease(lease)
        if ref is None:
            handle = self._workspace.main
            take = partial(threads.claim_next, agent=name, pools=several(pools), lease_s=seconds)
        else:
            handle, event_id = self._find(ref)
            take = partial(threads.claim, event_id=event_id, agent=name, lease_s=seconds)
        event, claimed = self._in(handle, take)
        with handle.open() as lifecycle:
            mailbox = lifecycle.store.mailbox(event.id)
            # A reply that has come since is left for a wait to find.
            posts = [post for post in mailbox.after(0) if post.number <= claimed.number]
            thread = thread_of(event, posts)
            if deliver:
                deliver(thread)
            handle.mark_read(Cursor(event.id, name, claimed.number))
            return thread

    @verb("threads.renew", "agent", writes=True)
    def renew(self, ref: str, *, agent: str | None = None, lease: float | None = None) -> Thread:
        return self._on(ref, threads.renew, self._worker(agent), _lease(lease))

    @verb("threads.update", "agent", writes=True)
    def update(
        self,
        ref: str,
        status: str,
        content: Content | str = "",
        *,
        agent: str | None = None,
        to: str | None = None,
    ) -> Thread:
        """`in_progress`, or `blocked` with a question for `to`: by default the thread's creator."""
        [status] = among((status,), ("in_progress", "blocked"), "status")
        arguments = (cast(ThreadStatus, status), self._checked(content))
        to = to and checked_name(to, "--to")
        return self._on(ref, threads.advance, self._worker(agent), *arguments, to)

    @verb("threads.done", "agent")
    def done(self, ref: str, content: Content | str = "", *, agent: str | None = None) -> Thread:
        return self._on(ref, threads.advance, self._worker(agent), "done", self._checked(content))

    @verb("threads.fail", "agent")
    def fail(self, ref: str, content: Content | str = "", *, agent: str | None = None) -> Thread:
        return self._on(ref, threads.advance, self._worker(agent), "failed", self._checked(content))

    @verb("threads.cancel", "agent")
    def cancel(self, ref: str, content: Content | str = "", *, agent: str | None = None) -> Thread:
        """Anyone may. The summary is the reason."""
        return self._on(ref, threads.cancel, self._who(agent), self._checked(content))

    def _on(self, ref: str, step: Callable[..., Posted], *arguments: object) -> Thread:
        handle, event_id = self._find(ref)
        return _shown(self._in(handle, lambda there, call: step(there, call, event_id, *arguments)))

    def _in(self, handle: StoreHandle, step: Callable[[Lifecycle, Call], Posted]) -> Posted:
        """What a thread's step makes belongs to that store's worktree, and not to the caller's."""
        call = self._workspace.call()._replace(worktree=handle.place)
        with self._contact(), handle.open() as lifecycle:
            posted = step(lifecycle, call)
        if posted.post.thread and posted.post.thread.question_id:
            self._workspace.wake_sender()
        return posted

    def _checked(self, content: Content | str) -> Content:
        content = checked_content(Content(content) if isinstance(content, str) else content)
        here = (self._workspace.caller.origin or self._workspace).directory
        located = (
            item._replace(absolute_path=None if "://" in item.path else _absolute(here, item.path))
            for item in content.artifacts
        )
        return content._replace(artifacts=tuple(located))

    def _worker(self, agent: str | None) -> str:
        if name := self._who(agent):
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
