"""`Hitl.threads`: work between agents, and messages on any event."""

import builtins
from collections.abc import Callable, Iterable

from ace_hitl.model.mail import Content
from ace_hitl.model.threads import Thread, Wake
from ace_hitl.model.times import DEFAULT_WAIT_S, positive_or
from ace_hitl.threads import reading, steps
from ace_hitl.threads.steps import Draft
from ace_hitl.workspace.verbs import verb
from ace_hitl.workspace.waits import finish
from ace_hitl.workspace.workspace import Workspace

Deliver = Callable[[Wake], None]


class Threads:
    """`agent` names the caller. It defaults to `$ACE_HITL_AGENT`, and then to the session.

    A `ref` is as elsewhere, or a thread's name. `content` is a `Content`, or just a summary.
    """

    def __init__(self, workspace: Workspace):
        self._workspace = workspace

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
        draft = Draft(content, agent, to, kind)
        return steps.send(self._workspace, draft, thread, subject, priority, run, task)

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
        return steps.reply(self._workspace, ref, Draft(content, agent, to, kind), question)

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
        return steps.claim(self._workspace, ref, agent, pools, lease, deliver)

    @verb("threads.renew", "agent", writes=True)
    def renew(self, ref: str, *, agent: str | None = None, lease: float | None = None) -> Thread:
        return steps.renew(self._workspace, ref, agent, lease)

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
        return steps.update(self._workspace, ref, status, Draft(content, agent, to))

    @verb("threads.done", "agent")
    def done(self, ref: str, content: Content | str = "", *, agent: str | None = None) -> Thread:
        return steps.finish(self._workspace, ref, "done", Draft(content, agent))

    @verb("threads.fail", "agent")
    def fail(self, ref: str, content: Content | str = "", *, agent: str | None = None) -> Thread:
        return steps.finish(self._workspace, ref, "failed", Draft(content, agent))

    @verb("threads.cancel", "agent")
    def cancel(self, ref: str, content: Content | str = "", *, agent: str | None = None) -> Thread:
        """Anyone may. The summary is the reason."""
        return steps.cancel(self._workspace, ref, content, agent)

    @verb("threads.show", "agent")
    def show(
        self,
        ref: str,
        *,
        agent: str | None = None,
        mark_read: bool = False,
        peek: bool = False,
        deliver: Callable[[Thread], None] | None = None,
    ) -> Thread:
        """With every message. `mark_read` moves the cursor once `deliver` has returned.

        A person's `reply` may then answer its open question without naming it. A program that
        reads in the background gives `peek`, which does not count as showing the question.
        """
        return reading.show(self._workspace, ref, agent, mark_read, peek, deliver)

    @verb("threads.fetch", "agent")
    def fetch(
        self,
        *,
        agent: str | None = None,
        pools: Iterable[str] = (),
        statuses: Iterable[str] = (),
        unread: bool = False,
        limit: int | None = None,
    ) -> builtins.list[Thread]:
        """Work that the agent could claim, most urgent first; or else its threads that have
        `statuses`, or `unread` messages. It grants nothing."""
        return reading.fetch(self._workspace, agent, pools, statuses, unread, limit)

    @verb("threads.list", "agent")
    def list(
        self,
        *,
        agent: str | None = None,
        statuses: Iterable[str] = (),
        created_by: str | None = None,
        assigned_to: str | None = None,
        run: str | None = None,
        task: str | None = None,
        limit: int | None = None,
    ) -> builtins.list[Thread]:
        """Oldest first. Here only an `agent` that is given narrows the list, to its threads."""
        people = {"created_by": created_by, "assigned_to": assigned_to}
        labels = {"run_id": run, "task_id": task}
        return reading.listed(self._workspace, agent, statuses, limit, people | labels)

    def wait_reply(
        self,
        ref: str,
        *,
        agent: str | None = None,
        kinds: Iterable[str] = (),
        after_message: str | None = None,
        after_event: int | None = None,
        timeout: float | None = None,
        any_answer: bool = False,
        deliver: Deliver | None = None,
    ) -> Wake:
        """The next message from someone else, by default past the agent's cursor.

        The cursor moves once `deliver` has returned. A timeout raises NoAnswerError, and a
        cancelled thread EventCancelledError. Without `any_answer`, a person's no is delivered and
        then raises DeclinedError, which has it as `.wake`.
        """
        from ace_hitl.threads.waiting import unless_declined, waiting_for_reply

        after, seconds = (after_message, after_event), positive_or(timeout, DEFAULT_WAIT_S)
        wait = waiting_for_reply(self._workspace, ref, agent, kinds, *after, seconds, deliver)
        return finish(wait) if any_answer else unless_declined(finish(wait))

    def watch(
        self,
        *,
        agent: str | None = None,
        statuses: Iterable[str] = (),
        timeout: float | None = None,
        deliver: Deliver | None = None,
    ) -> Wake:
        """The next step by someone else that leaves one of the agent's threads in `statuses`."""
        from ace_hitl.threads.waiting import watching

        seconds = positive_or(timeout, DEFAULT_WAIT_S)
        return finish(watching(self._workspace, agent, statuses, seconds, deliver))
