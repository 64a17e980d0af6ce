"""Sessions whose id the MCP server made up, as its host named none, and what they leave behind."""

import os
import re
from collections.abc import Callable
from contextlib import suppress

from ace_hitl.model.errors import NotFoundError, NotPermittedError
from ace_hitl.model.folders import NEXT
from ace_hitl.model.values import Event, Summary
from ace_hitl.sessions import agent
from ace_hitl.workspace.workspace import Workspace

_LATEST_SETTLED = 500


def new_id() -> str:
    return f"mcp-{os.getpid()}-{os.urandom(2).hex()}"


def is_dead(session: str | None) -> bool:
    made_up = re.fullmatch(r"mcp-([0-9]{1,7})-[0-9a-f]{4}", session or "")
    if not made_up:
        return False
    try:
        os.kill(int(made_up[1]), 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False


def abandoned_questions(
    workspace: Workspace,
    latest: Callable[[int, str], list[Summary]],
    show: Callable[[str], Event],
) -> list[Event]:
    events = []
    for row in sorted(latest(_LATEST_SETTLED, "current"), key=lambda row: row.created_at):
        is_here = (row.worktree, row.folder) == (workspace.place, NEXT)
        if is_here and row.status != "cancelled" and is_dead(row.session):
            with suppress(NotFoundError):
                events.append(show(row.id))
    return [event for event in events if not event.collected_at]


def own_or_abandoned(workspace: Workspace, event: Event) -> Event:
    is_left = event.worktree == workspace.place and (not event.session or is_dead(event.session))
    if not (is_left or agent.owns(workspace, event)):
        raise NotPermittedError(f"HITL event '{event.id}' is not a question of this session.")
    return event
