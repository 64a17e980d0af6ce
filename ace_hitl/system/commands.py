"""Starts other programs, with the rights and variables of the user that we act as."""

import os
import subprocess
import tempfile
from collections.abc import Mapping, Sequence

from ace_hitl.system.privileges import environment, ids_for_child

_OUTPUT_BYTES = 16 * 1024


def run(
    argv: Sequence[str],
    *,
    stdin: str = "",
    cwd: str | None = None,
    env: Mapping[str, str] | None = None,
    timeout: float | None = None,
) -> tuple[int | None, str]:
    """The exit status, or None if there is none; and its last output, or else what went wrong."""
    user, group = ids_for_child()
    try:
        # Not a pipe, which a child left in the background would hold open.
        with tempfile.TemporaryFile() as output:
            done = subprocess.run(
                argv,
                input=stdin.encode(),
                stdout=output,
                stderr=subprocess.STDOUT,
                cwd=cwd,
                env=environment() if env is None else env,
                timeout=timeout,
                user=user,
                group=group,
                check=False,
            )
            start = max(0, os.fstat(output.fileno()).st_size - _OUTPUT_BYTES)
            tail = os.pread(output.fileno(), _OUTPUT_BYTES, start)
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        return None, str(error)
    return done.returncode, tail.decode(errors="replace").strip()
