"""`Hitl.threads`: work between agents, and messages on any event."""

import builtins
import os
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, suppress
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, cast

from ace_hitl.api.base import several
from ace_hitl.api.contact import in_contact
from ace_hitl.host.workspace import Site, Workspace
from ace_hitl.lifecycle import blockers, posting, threads
from ace_hitl.lifecycle.core import Lifecycle
from ace_hitl.lifecycle.posting import Posted
from ace_hitl.model import threads as rules
from ace_hitl.model.errors import InvalidInputError, NotFoundError
from ace_hitl.model.mail import Content, checked_content, checked_name
from ace_hitl.model.record import Call
from ace_hitl.model.text import among
from ace_hitl.model.threads import Thread, Wake, thread_of
from ace_hitl.model.times import LONGEST_S, positive_or
from ace_hitl.model.values import ASKER, HUMAN, ThreadState, ThreadStatus

if TYPE_CHECKING:
    from ace_hitl.host.thread_waits import Deliver

_DEFAULT_WAIT_S = 4 * 3600


class Threads:
    """`agent` names the caller. It defaults to `$ACE_HITL_AGENT`, and then to the session.

    A `ref` is as elsewhere, or a thread's name. `content` is a `Content`, or just a summary.
    """

    def __init__(self, workspace: Workspace):
        self._workspace = workspace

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
            found = self._find(thread) if thread else None
        except NotFoundError:
            if not subject:
                raise
            found = None
        if found:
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

    def reply(
        self,
        ref: str,
        content: Content | str,
        *,
        agent: str | None = None,
        to: str | None = None,
        kind: str | None = None,
    ) -> Thread:
        """Write to a thread, or to the other side of an ordinary event, which stays open."""
        return self._say(*self._find(ref), content, agent, to, kind, "answer")

    def _say(
        self,
        site: Site,
        event_id: str,
        content: Content | str,
        agent: str | None,
        to: str | None,
        kind: str | None,
        usual_kind: str,
    ) -> Thread:
        said, kind, to = self._checked(content), _kind(kind), to and checked_name(to, "--to")

        def say(lifecycle: Lifecycle, call: Call) -> Posted:
            last = lifecycle.store.read(event_id).last_post
            if last and last.thread:
                sender = self._who(agent) or HUMAN
                return threads.say(lifecycle, call, event_id, sender, to, kind or usual_kind, said)
            own, name = self._workspace.call(), _named(agent)
            linked = self._workspace.checkout.linked
            return posting.converse(lifecycle, own, event_id, name, linked, kind, said)

        posted = self._in(site, say)
        if posted.post.to == ASKER and posted.event.request:
            from ace_hitl.providers.relay import nudge

            nudge(site, posted.event)
        return _shown(posted)

    def claim(
        self,
        ref: str | None = None,
        *,
        agent: str | None = None,
        pools: Iterable[str] = (),
        lease: float | None = None,
    ) -> Thread:
        """Take the lease. With no `ref`, on the most urgent work for the agent, its `pools` or
        anyone; NoAnswerError if there is none."""
        name, seconds = self._worker(agent), _lease(lease)
        if ref is None:
            site = self._workspace.main
            take = partial(threads.claim_next, agent=name, pools=several(pools), lease_s=seconds)
        else:
            site, event_id = self._find(ref)
            take = partial(threads.claim, event_id=event_id, agent=name, lease_s=seconds)
        event = self._in(site, take).event
        with site.entered() as lifecycle:
            return thread_of(event, [*lifecycle.store.mailbox(event.id).after(0)])

    def renew(self, ref: str, *, agent: str | None = None, lease: float | None = None) -> Thread:
        return self._on(ref, threads.renew, self._worker(agent), _lease(lease))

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

    def done(self, ref: str, content: Content | str = "", *, agent: str | None = None) -> Thread:
        return self._on(ref, threads.advance, self._worker(agent), "done", self._checked(content))

    def fail(self, ref: str, content: Content | str = "", *, agent: str | None = None) -> Thread:
        return self._on(ref, threads.advance, self._worker(agent), "failed", self._checked(content))

    def cancel(self, ref: str, content: Content | str = "", *, agent: str | None = None) -> Thread:
        """Anyone may. The summary is the reason."""
        return self._on(ref, threads.cancel, self._who(agent), self._checked(content))

    def show(
        self,
        ref: str,
        *,
        agent: str | None = None,
        mark_read: bool = False,
        deliver: Callable[[Thread], None] | None = None,
    ) -> Thread:
        """With every message. `mark_read` moves the cursor once `deliver` has returned."""
        site, event_id = self._find(ref)
        with site.entered() as lifecycle:
            call = self._workspace.call()
            event = blockers.current(lifecycle, call, lifecycle.get(call, event_id))
            reader, mailbox = (
                self._reader(lifecycle, event_id, agent),
                lifecycle.store.mailbox(event_id),
            )
            if mark_read and not reader:
                raise _nameless("--mark-read")
            posts, cursor = [*mailbox.after(0)], mailbox.cursor(reader or "")
            unread = sum(p.number > cursor and posting.is_for(reader, p) for p in posts)
            thread = thread_of(event, posts, unread if reader else None)
            if deliver:
                deliver(thread)
            if mark_read and reader and posts:
                mailbox.move_cursor(reader, posts[-1].number)
            return thread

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
        who, wanted = self._who(agent), among(several(statuses), rules.STATUSES, "status")
        if unread and not who:
            raise _nameless("--unread")
        names = (*filter(None, [who]), *several(pools))

        def matches(state: ThreadState) -> bool:
            mine = (
                not names
                or rules.is_meant_for(state, names)
                or (unread and state.created_by == who)
            )
            return mine and (
                state.status in wanted if wanted else unread or rules.is_claimable(state)
            )

        return self._list(matches, who, limit, by_urgency=True, only_unread=unread)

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
        wanted = among(several(statuses), rules.STATUSES, "status")
        given = {
            "created_by": created_by,
            "assigned_to": assigned_to,
            "run_id": run,
            "task_id": task,
        }

        def matches(state: ThreadState) -> bool:
            return (
                (not wanted or state.status in wanted)
                and (not agent or rules.involves(state, agent))
                and all(value in (None, getattr(state, key)) for key, value in given.items())
            )

        return self._list(matches, self._who(agent), limit)

    def _list(
        self,
        matches: Callable[[ThreadState], bool],
        reader: str | None,
        limit: int | None,
        *,
        by_urgency: bool = False,
        only_unread: bool = False,
    ) -> builtins.list[Thread]:
        with self._workspace.main.entered() as lifecycle:
            call = self._workspace.call()
            rows = [row for row in threads.listed(lifecycle, call) if matches(row[1])]
            rows = threads.most_urgent_first(rows) if by_urgency else rows
            found = posting.overviews(lifecycle, call, [row for row, _ in rows], reader)
            kept = (thread for thread in found if thread.unread or not only_unread)
            return [*islice(kept, limit if limit and limit > 0 else None)]

    def wait_reply(
        self,
        ref: str,
        *,
        agent: str | None = None,
        kinds: Iterable[str] = (),
        after_message: str | None = None,
        after_event: int | None = None,
        timeout: float | None = None,
        deliver: "Deliver | None" = None,
    ) -> Wake:
        """The next message from someone else, by default past the agent's cursor.

        The cursor moves once `deliver` has returned. A timeout raises NoAnswerError, and a
        cancelled thread EventCancelledError.
        """
        from ace_hitl.host.thread_waits import ReplyWait, wait_reply

        if after_message is not None and after_event is not None:
            raise InvalidInputError("Give --after-message or --after-event, not both.")
        site, event_id = self._find(ref)
        with site.entered() as lifecycle:
            reader = self._reader(lifecycle, event_id, agent)
            usual = rules.REPLY_KINDS if _is_thread(lifecycle, event_id) else ()
        how = ReplyWait(
            reader,
            among(several(kinds), rules.KINDS, "kind") or usual,
            after_message,
            after_event and max(0, after_event),
            positive_or(timeout, _DEFAULT_WAIT_S),
        )
        with self._contact(waits=True):
            return wait_reply(site, event_id, how, deliver or (lambda _: None))

    def watch(
        self,
        *,
        agent: str | None = None,
        statuses: Iterable[str] = (),
        timeout: float | None = None,
        deliver: "Deliver | None" = None,
    ) -> Wake:
        """The next step by someone else that leaves one of the agent's threads in `statuses`."""
        from ace_hitl.host.thread_waits import watch

        wanted = among(several(statuses), rules.STATUSES, "status")
        seconds, site = positive_or(timeout, _DEFAULT_WAIT_S), self._workspace.main
        with self._contact(waits=True):
            return watch(site, self._who(agent), wanted, seconds, deliver or (lambda _: None))

    def _find(self, ref: str) -> tuple[Site, str]:
        main = self._workspace.main
        with suppress(NotFoundError), main.entered() as lifecycle:
            named = lifecycle.store.bound_to(threads.name_key(ref.strip()))
            if named and lifecycle.store.made(named):
                return main, named
        return self._workspace.find(ref, None)

    def _on(self, ref: str, step: Callable[..., Posted], *arguments: object) -> Thread:
        site, event_id = self._find(ref)
        return _shown(self._in(site, lambda there, call: step(there, call, event_id, *arguments)))

    def _in(self, site: Site, step: Callable[[Lifecycle, Call], Posted]) -> Posted:
        """What a thread's step makes belongs to that store's worktree, and not to the caller's."""
        call = self._workspace.call()._replace(worktree=site.checkout.top)
        with self._contact(), site.entered() as lifecycle:
            return step(lifecycle, call)

    def _contact(self, *, waits: bool = False) -> AbstractContextManager[None]:
        return in_contact(self._workspace, waits=waits)

    def _checked(self, content: Content | str) -> Content:
        content = checked_content(Content(content) if isinstance(content, str) else content)
        here = self._workspace.directory
        located = (
            item._replace(absolute_path=None if "://" in item.path else _absolute(here, item.path))
            for item in content.artifacts
        )
        return content._replace(artifacts=tuple(located))

    def _who(self, agent: str | None) -> str | None:
        return _named(agent) or self._workspace.session

    def _worker(self, agent: str | None) -> str:
        if name := self._who(agent):
            return name
        raise _nameless("A lease")

    def _reader(self, lifecycle: Lifecycle, event_id: str, agent: str | None) -> str | None:
        if _is_thread(lifecycle, event_id):
            return self._who(agent)
        call, stored = self._workspace.call(), lifecycle.store.read(event_id)
        return posting.side_of(
            lifecycle, call, stored, _named(agent), self._workspace.checkout.linked
        )


def _is_thread(lifecycle: Lifecycle, event_id: str) -> bool:
    last = lifecycle.store.read(event_id).last_post
    return bool(last and last.thread)


def _named(agent: str | None) -> str | None:
    name = agent or os.environ.get("ACE_HITL_AGENT")
    return checked_name(name, "agent's name") if name else None


def _nameless(what: str) -> InvalidInputError:
    return InvalidInputError(f"{what} needs your name: add --agent NAME, or set ACE_HITL_AGENT.")


def _kind(kind: str | None) -> str | None:
    return kind and among((kind,), rules.KINDS, "kind")[0]


def _lease(seconds: float | None) -> float:
    return min(positive_or(seconds, rules.DEFAULT_LEASE_S), LONGEST_S)


def _absolute(folder: str, path: str) -> str:
    return os.path.normpath(os.path.join(folder, path))


def _shown(posted: Posted) -> Thread:
    return thread_of(posted.event, [posted.post])
