"""Which session and which connection a call belongs to.

A team server keeps nothing of a connection, so that any server takes any call. Its id holds the
client's name, and is signed for the token that opened it.
"""

import hmac
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from ace_hitl.api.hitl import Hitl
from ace_hitl.model.errors import InvalidInputError, NotFoundError

_LONGEST_NAME = 80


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


def new_connection(token_hash: str, hello: Any) -> str:
    """`hello` is the `params` of `initialize`, which the SDK has yet to check."""
    name = ""
    with suppress(LookupError, TypeError):
        name = str(hello["clientInfo"]["name"])[:_LONGEST_NAME]
    return _signed(token_hash, f"{os.urandom(8).hex()}.{name.encode().hex()}")


def client_of(token_hash: str, connection: str) -> str | None:
    said = connection.rpartition(".")[0]
    if hmac.compare_digest(connection.encode(), _signed(token_hash, said).encode()):
        with suppress(ValueError):
            return bytes.fromhex(said.partition(".")[2]).decode() or None
    raise NotFoundError("This token has no such MCP connection. Connect again.")


def _signed(token_hash: str, said: str) -> str:
    return f"{said}.{hmac.digest(token_hash.encode(), said.encode(), 'sha256').hex()[:32]}"
