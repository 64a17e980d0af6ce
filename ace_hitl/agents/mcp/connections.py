"""A team server's MCP connections, of which it keeps nothing, so that any server takes any call.

A connection's id holds its client's name, and is signed for the token that opened it.
"""

import hmac
import os
from contextlib import suppress
from typing import Any

from ace_hitl.model.errors import NotFoundError

_LONGEST_NAME = 80


def opened(token_hash: str, hello: Any) -> str:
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
