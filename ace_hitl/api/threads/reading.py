"""The verbs that look at threads, or wait on them."""

import builtins
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import islice

from ace_hitl.api.threads.base import Base, nameless
from ace_hitl.lifecycle import blockers, posting, threads
from ace_hitl.lifecycle.core import Lifecycle
from ace_hitl.model import threads as rules
from ace_hitl.model.errors import InvalidInputError, NoAccessError
from ace_hitl.model.mail import Cursor
from ace_hitl.model.plain import several
from ace_hitl.model.text import among
from ace_hitl.model.threads import Thread, Wake, thread_of
from ace_hitl.model.times import DEFAULT_WAIT_S, positive_or
from ace_hitl.model.values import ThreadState
from ace_hitl.workspace.verbs import verb
from ace_hitl.workspace.waits import Waiting, finish

Deliver = Callable[[Wake], None]


def _ignore(_: Wake) -> None:
    pass


class Reading(Base):
    @verb("threads.show", "agent")
    def show(
        self,
        ref: str,
        *,
        agent: str | None = None,
        mark_read: bool = False,
        deliver: Callable[[Thread], None] | None = None,
    ) -> Thread:
        """With every message. `mark_read` moves the cursor once `deliver` has returned."""
        handle, event_id = self._find(ref)
        with self._contact(), handle.open() as lifecycle:
            call = self._workspace.call()
            event = blockers.current(lifecycle, call, lifecycle.get(call, event_id))
            reader, mailbox = (
                self._reader(lifecycle, event_id, agent),
                lifecycle.store.mailbox(event_id),
            )
            if mark_read and not reader:
                raise nameless("--mark-read")
            posts, cursor = [*mailbox.after(0)], mailbox.cursor(reader or "")
            unread = sum(p.number > cursor and posting.is_for(reader, p) for p in posts)
            thread = thread_of(event, posts, unread if reader else None)
            if deliver:
                deliver(thread)
                if shown := blockers.shown_mark(call, event, reader, event.message_count):
                    with suppress(NoAccessError):
                        handle.mark_read(shown)
            if mark_read and reader and posts:
                handle.mark_read(Cursor(event_id, reader, posts[-1].number))
            return thread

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
        who, wanted = self._who(agent), among(several(statuses), rules.STATUSES, "status")
        if unread and not who:
            raise nameless("--unread")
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
        with self._contact(), self._workspace.main.open() as lifecycle:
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
        any_answer: bool = False,
        deliver: Deliver | None = None,
    ) -> Wake:
        """The next message from someone else, by default past the agent's cursor.

        The cursor moves once `deliver` has returned. A timeout raises NoAnswerError, and a
        cancelled thread EventCancelledError. Without `any_answer`, a person's no is delivered and
        then raises DeclinedError, which has it as `.wake`.
        """
        after, seconds = (after_message, after_event), positive_or(timeout, DEFAULT_WAIT_S)
        wake = finish(self._waiting_for_reply(ref, agent, kinds, *after, seconds, deliver))
        if not any_answer and (refusal := rules.refusal_in(wake)):
            raise refusal
        return wake

    @verb("threads.wait_reply", "agent", waits=True)
    def _waiting_for_reply(
        self,
        ref: str,
        agent: str | None,
        kinds: Iterable[str],
        after_message: str | None,
        after_event: int | None,
        timeout: float | None,
        deliver: Deliver | None,
    ) -> Waiting[Wake]:
        from ace_hitl.threads.reply_waits import ReplyWait, waiting_for_reply

        if after_message is not None and after_event is not None:
            raise InvalidInputError("Give --after-message or --after-event, not both.")
        handle, event_id = self._find(ref)
        with handle.open() as lifecycle:
            reader = self._reader(lifecycle, event_id, agent)
        how = ReplyWait(
            reader,
            among(several(kinds), rules.KINDS, "kind"),
            after_message,
            after_event and max(0, after_event),
            positive_or(timeout, DEFAULT_WAIT_S),
        )
        with self._contact(waits=True):
            return (yield from waiting_for_reply(handle, event_id, how, deliver or _ignore))

    def watch(
        self,
        *,
        agent: str | None = None,
        statuses: Iterable[str] = (),
        timeout: float | None = None,
        deliver: Deliver | None = None,
    ) -> Wake:
        """The next step by someone else that leaves one of the agent's threads in `statuses`."""
        seconds = positive_or(timeout, DEFAULT_WAIT_S)
        return finish(self._watching(agent, statuses, seconds, deliver))

    @verb("threads.watch", "agent", waits=True)
    def _watching(
        self,
        agent: str | None,
        statuses: Iterable[str],
        timeout: float | None,
        deliver: Deliver | None,
    ) -> Waiting[Wake]:
        from ace_hitl.threads.watching import watching

        wanted = among(several(statuses), rules.STATUSES, "status")
        seconds, handle = positive_or(timeout, DEFAULT_WAIT_S), self._workspace.main
        with self._contact(waits=True):
            return (
                yield from watching(handle, self._who(agent), wanted, seconds, deliver or _ignore)
            )

    def _reader(self, lifecycle: Lifecycle, event_id: str, agent: str | None) -> str | None:
        stored = lifecycle.store.read(event_id)
        if stored.is_thread:
            return self._who(agent)
        return posting.side_of(lifecycle, self._workspace.call(), stored, self._speaker(agent))
