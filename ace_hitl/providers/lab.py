"""The `lab` provider: herdr's panes and labd's work bindings. Nothing else knows either."""

import json
import os
import time
from collections.abc import Callable, Mapping
from typing import Any

from ace_hitl.model.errors import (
    InvalidRefError,
    ProviderUnavailableError,
    UnsupportedOperationError,
)
from ace_hitl.model.values import Event, Question, Ref, Request
from ace_hitl.providers.base import Provider, invalid_ref, is_token
from ace_hitl.store.files.disk import user_name
from ace_hitl.system.privileges import environment
from ace_hitl.system.processes import is_alive, own_foreground

DEFAULT_SESSION = "default"
_LIVE = ("reserved", "starting", "working")
_MAX_REPLY_BYTES = 64 * 1024
_TIMEOUT_S = 10


class LabProvider(Provider):
    def ref(self, environ: Mapping[str, str]) -> Ref:
        """`HERDR_PANE` is the Ruby tool's name. herdr itself sets `HERDR_PANE_ID` and
        `HERDR_SOCKET_PATH`, and `HERDR_SESSION` only in a named session."""
        session, typed_pane, own_pane, socket = (
            environ.get(f"HERDR_{name}", "").strip()
            for name in ("SESSION", "PANE", "PANE_ID", "SOCKET_PATH")
        )
        if not ((session and typed_pane) or (own_pane and (session or socket))):
            raise invalid_ref(
                "Provider 'lab' needs a herdr pane: HERDR_SESSION and HERDR_PANE, "
                "or HERDR_PANE_ID and HERDR_SOCKET_PATH."
            )
        pane_name, pane = ("PANE", typed_pane) if typed_pane else ("PANE_ID", own_pane)
        for name, value in (("SESSION", session or DEFAULT_SESSION), (pane_name, pane)):
            if not is_token(value):
                raise invalid_ref(
                    f"HERDR_{name} must be 1 to 128 letters, digits or `._:-`, with no dash first."
                )
        if socket and not (os.path.isabs(socket) and socket.isprintable()):
            raise invalid_ref("HERDR_SOCKET_PATH must be an absolute path.")
        return Ref(session or DEFAULT_SESSION, pane, socket or None, own_foreground())

    def ask(self, question: Question, submit: Callable[[], Event]) -> Event:
        """The binding is checked first and never again, so labd can cancel nothing."""
        socket, request = os.environ.get("ACE_HITL_LABD_SOCKET"), question.request
        if socket and request and (request.work or request.attempt):
            _require_binding(socket, request)
        return submit()

    def nudge(self, ref: Ref, line: str) -> None:
        """Types through `herdr agent prompt`, which refuses if the agent has left it."""
        import shutil

        from ace_hitl.system.commands import run

        program = shutil.which(os.environ.get("HERDR_BIN_PATH") or "herdr") or shutil.which("herdr")
        if not program:
            raise UnsupportedOperationError("herdr is not on PATH")
        if not (is_token(ref.session) and is_token(ref.pane)):
            raise InvalidRefError("the event's ref_session or ref_pane is not valid")
        if ref.process and not is_alive(ref.process, in_doubt=False):
            raise ProviderUnavailableError(f"the process that asked is not in pane {ref.pane}")
        # The answerer's own variables would pick the answerer's server.
        env = {
            name: value for name, value in environment().items() if not name.startswith("HERDR_")
        }
        if ref.socket:
            env["HERDR_SOCKET_PATH"] = ref.socket
        server = [] if ref.socket else ["--session", str(ref.session)]
        argv = [program, *server, "agent", "prompt", str(ref.pane), line]
        status, output = run(argv, env=env, timeout=_TIMEOUT_S)
        if status != 0:
            raise ProviderUnavailableError(f"herdr failed: {output or f'exit status {status}'}")


def _require_binding(path: str, request: Request) -> None:
    """Asks labd whether the caller's attempt at a piece of work is live. Any doubt is a no."""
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
    import socket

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
