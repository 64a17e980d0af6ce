"""Waits until any of an agent's threads changes.

It has cursors of its own, since hearing of a thread is not reading it.
"""

import time
from collections.abc import Iterator
from datetime import UTC, datetime

from ace_hitl.lifecycle import threads
from ace_hitl.model.errors import NoAnswerError
from ace_hitl.model.folders import THREADS
from ace_hitl.model.mail import Post
from ace_hitl.model.threads import Wake, involves, is_leased
from ace_hitl.model.values import Summary, ThreadState
from ace_hitl.store.protocol import Mailbox
from ace_hitl.threads.reply_waits import Deliver, hand_over
from ace_hitl.workspace.store_handle import StoreHandle
from ace_hitl.workspace.waits import Sleep, Waiting

_RELIST_EVERY_S = 10
_LATEST_ENDED = 500


def watching(
    handle: StoreHandle,
    agent: str | None,
    statuses: tuple[str, ...],
    timeout: float,
    deliver: Deliver,
) -> Waiting[Wake]:
    call, deadline = handle.workspace.call(), handle.workspace.deadline(timeout)
    news = _News(agent, statuses)
    with handle.open() as lifecycle, lifecycle.store.listen(THREADS) as bell:
        while True:
            rows = threads.most_urgent_first(threads.listed(lifecycle, call, _LATEST_ENDED))
            # Taken first, so that a lease which runs out during the look still ends the sleep.
            look_again = time.monotonic() + min(_RELIST_EVERY_S, *_leases_left(rows), timeout)
            for row, state in rows:
                if found := news.of(row, state, lifecycle.store.mailbox(row.id)):
                    event = lifecycle.glance(row.id)
                    return hand_over(handle, lifecycle, event, *found, deliver, agent)
            news.seen = {row.id: row.message_count for row, _ in rows}
            if time.monotonic() >= deadline:
                whose = f" of {agent}'s" if agent else ""
                raise NoAnswerError(
                    f"No thread{whose} became {' or '.join(statuses) or 'different'} in that time.",
                    code="no_matching_work",
                )
            yield Sleep(bell, min(deadline, look_again) - time.monotonic())


def _leases_left(rows: list[threads.Row]) -> Iterator[float]:
    now = datetime.now(UTC)
    ends = (state.lease_until for _, state in rows if state.lease_until)
    return ((end - now).total_seconds() for end in ends if end > now)


class _News:
    """`seen` has each thread's length at the last look. The first look goes by the cursors."""

    def __init__(self, agent: str | None, statuses: tuple[str, ...]):
        self._agent, self._statuses = agent, statuses
        self.seen: dict[str, int] | None = None

    def of(
        self, row: Summary, state: ThreadState, mailbox: Mailbox
    ) -> tuple[Post, str | None] | None:
        """The post to tell of, and the cursor that then moves."""
        agent = self._agent
        if agent and not involves(state, agent):
            return None
        cursor, posts = agent and f"{agent}\nwatch", iter(list[Post]())
        if self.seen is not None and row.message_count > self.seen.get(row.id, 0):
            posts = mailbox.after(self.seen.get(row.id, 0))
        elif self.seen is None and agent and cursor and self._wants(state.status):
            heard = max(mailbox.cursor(agent), mailbox.cursor(cursor), state.since - 1)
            posts = self._unanswered(mailbox, heard)
        if post := next(filter(self._is_wanted, posts), None):
            return post, cursor
        return self._lapsed(state, mailbox)

    def _wants(self, status: str) -> bool:
        return not self._statuses or status in self._statuses

    def _is_wanted(self, post: Post) -> bool:
        state = post.thread
        if not state or post.sender == self._agent or not self._wants(state.status):
            return False
        return post.kind != "event" or state.since == post.number  # Not a renewal.

    def _unanswered(self, mailbox: Mailbox, heard: int) -> Iterator[Post]:
        """Newest first, back to the agent's own last answer."""
        for post in filter(None, map(mailbox.get, range(mailbox.count(), heard, -1))):
            if post.sender == self._agent and post.kind == "answer":
                return
            yield post

    def _lapsed(self, state: ThreadState, mailbox: Mailbox) -> tuple[Post, str] | None:
        """Work whose lease has run out is as good as pending, though no step says so."""
        agent = self._agent
        if not (agent and state.lease_until and self._wants("pending")) or is_leased(state):
            return None
        cursor = f"{agent}\nlapsed"
        if state.assigned_to == agent or mailbox.cursor(cursor) >= state.claimed:
            return None
        claim = mailbox.get(state.claimed)
        return claim and (claim, cursor)
