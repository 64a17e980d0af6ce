"""Types into a pane through `herdr agent prompt`, which refuses if the agent has left it."""

import os
import shutil

from ace_hitl.model.errors import (
    InvalidRefError,
    ProviderUnavailableError,
    UnsupportedOperationError,
)
from ace_hitl.model.values import Ref
from ace_hitl.providers.base import is_token
from ace_hitl.system.commands import run
from ace_hitl.system.privileges import environment
from ace_hitl.system.processes import is_alive

_TIMEOUT_S = 10


def prompt(ref: Ref, line: str) -> None:
    program = shutil.which(os.environ.get("HERDR_BIN_PATH") or "herdr") or shutil.which("herdr")
    if not program:
        raise UnsupportedOperationError("herdr is not on PATH")
    if not (is_token(ref.session) and is_token(ref.pane)):
        raise InvalidRefError("the event's ref_session or ref_pane is not valid")
    if ref.process and not is_alive(ref.process, in_doubt=False):
        raise ProviderUnavailableError(f"the process that asked is not in pane {ref.pane}")
    # The answerer's own variables would pick the answerer's server.
    env = {name: value for name, value in environment().items() if not name.startswith("HERDR_")}
    if ref.socket:
        env["HERDR_SOCKET_PATH"] = ref.socket
    server = [] if ref.socket else ["--session", str(ref.session)]
    argv = [program, *server, "agent", "prompt", str(ref.pane), line]
    status, output = run(argv, env=env, timeout=_TIMEOUT_S)
    if status != 0:
        raise ProviderUnavailableError(f"herdr failed: {output or f'exit status {status}'}")
