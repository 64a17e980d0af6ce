"""Shows a thread, and lists threads."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import islice

from ace_hitl.lifecycle import blockers, posting, threads
from ace_hitl.model import threads as rules
from ace_hitl.model.errors import NoAccessError
from ace_hitl.model.mail import Cursor
from ace_hitl.model.plain import several
from ace_hitl.model.text import among
from ace_hitl.model.threads import Thread, thread_of
from ace_hitl.model.values import ThreadState
from ace_hitl.sessions.activity import heartbeat_around
from ace_hitl.threads.naming import caller_name, find, nameless, reader_name
from ace_hitl.workspace.workspace import Workspace


def show(
    workspace: Workspace,
    ref: str,
    agent: str | None,
    mark_read: bool,
    peek: bool,
    deliver: Callable[[Thread], None] | None,
) -> Thread:
    handle, event_id = find(workspace, ref)
    with heartbeat_around(workspace), handle.open() as lifecycle:
        call = workspace.call()
        event = blockers.current(lifecycle, call, lifecycle.get(call, event_id))
        reader = reader_name(workspace, lifecycle, event_id, agent)
        mailbox = lifecycle.store.mailbox(event_id)
        if mark_read and not reader:
            raise nameless("--mark-read")
        posts, cursor = [*mailbox.after(0)], mailbox.cursor(reader or "")
        unread = sum(p.number > cursor and posting.is_for(reader, p) for p in posts)
        thread = thread_of(event, posts, unread if reader else None)
        if deliver:
            deliver(thread)
        if not peek and (shown := blockers.shown_mark(call, event, reader, event.message_count)):
            with suppress(NoAccessError):
                handle.mark_read(shown)
        if mark_read and reader and posts:
            handle.mark_read(Cursor(event_id, reader, posts[-1].number))
        return thread


def fetch(
    workspace: Workspace,
    agent: str | None,
    pools: Iterable[str],
    statuses: Iterable[str],
    unread: bool,
    limit: int | None,
) -> list[Thread]:
    who, wanted = caller_name(workspace, agent), among(several(statuses), rules.STATUSES, "status")
    if unread and not who:
        raise nameless("--unread")
    names = (*filter(None, [who]), *several(pools))

    def matches(state: ThreadState) -> bool:
        mine = not names or rules.is_meant_for(state, names) or (unread and state.created_by == who)
        return mine and (state.status in wanted if wanted else unread or rules.is_claimable(state))

    return _list(workspace, matches, who, limit, by_urgency=True, only_unread=unread)


def listed(
    workspace: Workspace,
    agent: str | None,
    statuses: Iterable[str],
    limit: int | None,
    fields: dict[str, str | None],
) -> list[Thread]:
    """`fields` are those of a `ThreadState`. One that is None matches any."""
    wanted = among(several(statuses), rules.STATUSES, "status")

    def matches(state: ThreadState) -> bool:
        return (
            (not wanted or state.status in wanted)
            and (not agent or rules.involves(state, agent))
            and all(value in (None, getattr(state, key)) for key, value in fields.items())
        )

    return _list(workspace, matches, caller_name(workspace, agent), limit)


def _list(
    workspace: Workspace,
    matches: Callable[[ThreadState], bool],
    reader: str | None,
    limit: int | None,
    *,
    by_urgency: bool = False,
    only_unread: bool = False,
) -> list[Thread]:
    with heartbeat_around(workspace), workspace.main.open() as lifecycle:
        call = workspace.call()
        rows = [row for row in threads.listed(lifecycle, call) if matches(row[1])]
        rows = threads.most_urgent_first(rows) if by_urgency else rows
        found = posting.overviews(lifecycle, call, [row for row, _ in rows], reader)
        kept = (thread for thread in found if thread.unread or not only_unread)
        return [*islice(kept, limit if limit and limit > 0 else None)]
