"""Sessions whose host gave them no id, and what they leave behind when their process ends."""

import os
import re
from contextlib import suppress

from ace_hitl.api import Hitl
from ace_hitl.model.errors import NotFoundError, NotPermittedError
from ace_hitl.model.folders import NEXT
from ace_hitl.model.values import Event

_LATEST_SETTLED = 500


def made_up_session() -> str:
    return f"mcp-{os.getpid()}-{os.urandom(2).hex()}"


def is_orphan(session: str | None) -> bool:
    """Whether the process that made up this id has ended, so that no call will name it again.

    Ask only about this worktree's sessions: another machine's process ids mean nothing here.
    """
    made_up = re.fullmatch(r"mcp-([0-9]{1,7})-[0-9a-f]{4}", session or "")
    if not made_up:
        return False
    try:
        os.kill(int(made_up[1]), 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False


def left_behind(hitl: Hitl) -> list[Event]:
    """This worktree's questions of such sessions, whose answers nobody has had."""
    events = []
    for row in sorted(hitl._latest(_LATEST_SETTLED, "current"), key=lambda row: row.created_at):
        is_here = (row.worktree, row.folder) == (hitl.place, NEXT)
        if is_here and row.status != "cancelled" and is_orphan(row.session):
            with suppress(NotFoundError):
                events.append(hitl.show(row.id))
    return [event for event in events if not event.collected_at]


def own_question(hitl: Hitl, ref: str) -> Event:
    """Another session's answer is not this one's to take, nor its question to withdraw."""
    event = hitl.show(ref)
    is_left_here = event.worktree == hitl.place and (not event.session or is_orphan(event.session))
    if not (is_left_here or hitl.sessions.owns(event)):
        raise NotPermittedError(f"HITL event '{event.id}' is not a question of this session.")
    return event
