"""Starts the inbox, and leaves nothing running behind it."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from ace_hitl.people.inbox.desk import CLERK_PATIENCE_S, Desk
from ace_hitl.people.inbox.guard import Guard, Pace
from ace_hitl.people.live.link import Link


@contextmanager
def opened_desk(directory: str, scope: str, pace: Pace, is_remote: bool = False) -> Iterator[Desk]:
    with ExitStack() as stack:
        watcher = Link("watcher", directory=directory, scope=scope)
        stack.callback(watcher.close)
        new_clerk = partial(Link, "worker", directory=directory, scope=scope)
        clerk = new_clerk()
        stack.callback(clerk.close, CLERK_PATIENCE_S)
        yield Desk(watcher, clerk, new_clerk, Guard(pace), is_remote)


def run(
    worktree: str, server_url: str | None, scope: str, on_unsent: Callable[[str, str], None]
) -> None:
    """`on_unsent` gets each draft, with its event's id, however the inbox ends."""
    with opened_desk(os.getcwd(), scope, Pace(), bool(server_url)) as desk:
        # Only now, so that the first listing runs while Textual loads.
        from ace_hitl.people.inbox.app import Inbox

        app = Inbox(desk, (server_url or "").partition("://")[2] or os.path.basename(worktree))
        try:
            app.run()
        finally:
            for event_id, text in desk.drafts.unsent().items():
                on_unsent(event_id, text)
    if app.failure:
        raise app.failure
