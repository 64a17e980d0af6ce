"""Starts the inbox, and leaves nothing running behind it."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from ace_hitl.people.inbox.guard import Guard, KeyTiming
from ace_hitl.people.inbox.state import WORKER_TIMEOUT_S, InboxState
from ace_hitl.people.shared.child_process import ChildProcess


@contextmanager
def opened_state(
    directory: str, scope: str, timing: KeyTiming, is_remote: bool = False
) -> Iterator[InboxState]:
    with ExitStack() as stack:
        watcher = ChildProcess("watcher", directory=directory, scope=scope)
        stack.callback(watcher.close)
        new_worker = partial(ChildProcess, "worker", directory=directory, scope=scope)
        worker = new_worker()
        stack.callback(worker.close, WORKER_TIMEOUT_S)
        yield InboxState(watcher, worker, new_worker, Guard(timing), is_remote)


def run(
    worktree: str, server_url: str | None, scope: str, on_unsent: Callable[[str, str], None]
) -> None:
    """`on_unsent` gets each draft, with its event's id, however the inbox ends."""
    with opened_state(os.getcwd(), scope, KeyTiming(), bool(server_url)) as state:
        # Only now, so that the first listing runs while Textual loads.
        from ace_hitl.people.inbox.app import Inbox

        app = Inbox(state, (server_url or "").partition("://")[2] or os.path.basename(worktree))
        try:
            app.run()
        finally:
            for event_id, text in state.drafts.unsent().items():
                on_unsent(event_id, text)
    if app.failure:
        raise app.failure
