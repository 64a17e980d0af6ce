"""Starts the runner: a process in a session of its own, so that an effect outlives our terminal."""

import subprocess
import threading
from collections.abc import Callable

from ace_hitl.model.errors import HitlError
from ace_hitl.model.record import Call
from ace_hitl.system import spawn
from ace_hitl.system.privileges import regained
from ace_hitl.workspace.store_handle import StoreHandle

DIGEST_VARIABLE = "ACE_HITL_RUN_DIGEST"


def launch(
    handle: StoreHandle,
    call: Call,
    event_id: str,
    timeout: float | None = None,
    until: Callable[[], bool] | None = None,
    run_digest: str = "",
) -> None:
    """Return when the runner has ended; or leave it running at the timeout, or once `until`.

    With a `run_digest`, it runs only what has that. Other users could read one in its arguments.
    """
    job = {
        "directory": handle.workspace.directory,
        "checkout": handle.checkout,
        "root_dir": handle.root_dir,
        "call": call,
        "event_id": event_id,
    }
    try:
        with regained():  # The runner drops root's rights by itself, for good.
            runner = subprocess.Popen(
                spawn.command("effect-runner", **job),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                start_new_session=True,
                env=handle.workspace.child_environment | {DIGEST_VARIABLE: run_digest},
            )
    except OSError as error:
        raise HitlError(f"The effect's runner could not start: {error}") from error
    complaints: list[bytes] = []
    reaper = threading.Thread(
        target=lambda: complaints.append(runner.communicate()[1]), daemon=True
    )
    reaper.start()
    if until:
        while reaper.is_alive() and not until():
            reaper.join(0.01)
    else:
        reaper.join(timeout)
    if complaints and runner.returncode > 0:
        last_line = complaints[0].decode(errors="replace").strip().rpartition("\n")[2]
        raise HitlError(f"The effect's runner failed: {last_line}")
