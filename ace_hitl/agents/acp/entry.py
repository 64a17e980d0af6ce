"""The runner's process. Its starter waits until it has closed its stderr."""

import json
import os
import sys

from ace_hitl.api.hitl import Hitl
from ace_hitl.api.runner import run_of
from ace_hitl.model.record import ACP
from ace_hitl.model.sessions import RUNNER_READY, RunState
from ace_hitl.system.process_tree.child import Program


def main(session_id: str) -> None:
    """The other arguments come on stdin, since other users can read a command line."""
    given = json.load(sys.stdin)
    directory = given["directory"]
    hitl = Hitl(directory, face=ACP, session=session_id, on_warning=lambda _: None)
    run = run_of(hitl)
    with run.held():
        os.write(2, f"\n{RUNNER_READY}\n".encode())
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        state: RunState = "crashed"
        try:
            # Only now, as the SDK takes most of a second to import.
            from ace_hitl.agents.acp.handshake import Handshake
            from ace_hitl.agents.acp.runner import run_agent

            handshake = Handshake(directory, session_id, given["tools"], given["startup_timeout"])
            state, detail = run_agent(
                hitl, run, Program(tuple(given["argv"]), directory), handshake
            )
        except Exception as error:
            detail = f"Its runner failed: {type(error).__name__}: {error}"
        run.finish(state, detail)
    os._exit(0)  # The threads that watch and wait have nothing to finish.
