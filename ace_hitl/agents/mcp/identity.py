"""Whose session a call belongs to."""

import re
from collections.abc import Mapping

from ace_hitl.api import Hitl
from ace_hitl.model.errors import InvalidInputError


def named_session(hitl: Hitl, meta: Mapping[str, object]) -> str | None:
    """The variable comes last: it keeps its first value when the host begins a new session."""
    sent = meta.get("sessionId") or meta.get("threadId")  # Codex's. A subagent has its own thread.
    if named := (sent.strip() if isinstance(sent, str) else None) or hitl.sessions.hosting():
        return named
    try:
        return hitl.sessions.inbox(peek=True).session
    except InvalidInputError as error:
        if error.code != "no_session":
            raise
    return None


def remote_session(client: str | None, connection: str | None) -> str:
    """For a caller over HTTP that names none. The newest protocol has no connections."""
    name = re.sub(r"[^\w.-]+", "-", client or "mcp")[:40]
    return f"http-{name}-{connection[:8]}" if connection else f"http-{name}"
