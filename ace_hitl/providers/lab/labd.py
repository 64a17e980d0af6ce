"""Asks labd whether the caller's attempt at a piece of work is live. Any doubt is a no."""

import json
import os
import socket
import time
from typing import Any

from ace_hitl.model.errors import ProviderUnavailableError
from ace_hitl.model.values import Request
from ace_hitl.store.files.disk import user_name

_LIVE = ("reserved", "starting", "working")
_TIMEOUT_S = 10
_MAX_REPLY_BYTES = 64 * 1024


def require_binding(path: str, request: Request) -> None:
    query = {"op": "hitl_binding", "work": request.work, "attempt": request.attempt}
    try:
        reply = json.loads(_exchange(path, f"{json.dumps(query)}\n".encode()))
        fault = _fault_in(reply, request)
    except OSError as error:
        fault = f"cannot be reached ({error.strerror or error})"
    except (AttributeError, KeyError, TypeError, ValueError):
        fault = "sent a reply that is not a work binding"
    if fault:
        raise ProviderUnavailableError(
            f"labd at {path} {fault}. To ask without it, unset ACE_HITL_LABD_SOCKET"
        )


def _fault_in(reply: Any, request: Request) -> str | None:
    if reply["ok"] is not True:
        return f"refused the binding ({reply.get('error') or 'no reason given'})"
    attempt, user = reply["result"]["attempt"], user_name(os.getuid())
    asked = {"id": request.attempt, "work": request.work}
    if any(value and attempt.get(key) != value for key, value in asked.items()):
        return "answered about another attempt"
    if attempt["state"] not in _LIVE:
        return f"says that the attempt is {attempt['state']}, not live"
    if attempt.get("unix_user") != user:
        return f"says that the attempt does not belong to {user}"
    return None


def _exchange(path: str, query: bytes) -> bytes:
    deadline, reply = time.monotonic() + _TIMEOUT_S, b""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(_TIMEOUT_S)
        connection.connect(path)
        connection.sendall(query)
        while b"\n" not in reply and (chunk := connection.recv(4096)):
            reply += chunk
            if len(reply) > _MAX_REPLY_BYTES:
                raise ValueError
            connection.settimeout(max(deadline - time.monotonic(), 0.001))
    return reply
