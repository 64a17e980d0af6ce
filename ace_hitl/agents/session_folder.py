"""The folder that a session has moved to, which Claude Code tells its hooks but not an MCP server.

A subagent may have a worktree of its own and shares the server, so its note is for one tool call.

Each hook comes here, so nothing at the top may import `typing` or `Hitl`. The notes are in the
user's home, where a confined agent cannot write, and where they also serve a server's client.
"""

import os
import time
from contextlib import suppress

from ace_hitl.model.ids import session_key

_KEPT_S = 30 * 24 * 3600


def folder_for(session: str, tool_call: object) -> str | None:
    return (_noted(_path(session, str(tool_call))) if tool_call else None) or _noted(_path(session))


def _noted(path: str) -> str | None:
    with suppress(OSError), open(path, "rb") as file:
        return os.fsdecode(file.read())
    return None


def note(session: str, folder: str | None, tool_call: str = "") -> None:
    """`folder` is None if the session is back where its host started, or has ended."""
    if _noted(path := _path(session, tool_call)) == folder:
        return
    notes, temporary = os.path.dirname(path), f"{path}.{os.getpid()}"
    with suppress(OSError):
        if folder is None:
            os.unlink(path)
            return
        for each in (os.path.dirname(notes), notes):
            os.makedirs(each, 0o700, exist_ok=True)
        with open(temporary, "wb") as file:
            file.write(os.fsencode(folder))
        os.replace(temporary, path)
        # Remove old notes, which hosts that were killed leave behind.
        for other in (f"{notes}/{name}" for name in os.listdir(notes)):
            if time.time() - os.stat(other).st_mtime > _KEPT_S:
                os.unlink(other)


def _path(session: str, tool_call: str = "") -> str:
    return os.path.expanduser(f"~/.ace/hitl/session-folders/{session_key(session + tool_call)}")
