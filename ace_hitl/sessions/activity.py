"""Counts any command of an agent as a heartbeat, and tells it then what it has missed.

This is apart from `heartbeat`, which a caller with no session need not import.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from ace_hitl.model.errors import DeclinedError, EscalatedError, EventCancelledError
from ace_hitl.model.values import Event
from ace_hitl.workspace.workspace import Workspace


@contextmanager
def heartbeat_around(workspace: Workspace, *, waits: bool = False) -> Iterator[None]:
    """For a session that is already known. One that `waits` is not silent meanwhile."""
    with ExitStack() as stack:
        if waits and workspace.caller.session:
            from ace_hitl.sessions.heartbeat import waiting

            stack.enter_context(waiting(workspace))
        try:
            yield
        except (EventCancelledError, DeclinedError, EscalatedError) as ending:
            note_ending(workspace, ending.event)
            raise
        finally:
            if workspace.caller.session:
                from ace_hitl.sessions.heartbeat import record_if_known

                record_if_known(workspace, ends_wait=waits)


def note_ending(workspace: Workspace, event: Event | None) -> None:
    """A receipt would not do: anyone's wait in the asker's worktree leaves one."""
    if event and event.session and workspace.caller.session:
        from ace_hitl.sessions.heartbeat import note_ending_seen

        note_ending_seen(workspace, event.id)
