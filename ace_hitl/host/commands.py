"""Starts other programs, with the rights and variables of the user that we act as."""

import os
import subprocess
from collections.abc import Mapping, Sequence

from ace_hitl.host.privileges import environment


def run(
    argv: Sequence[str],
    *,
    stdin: str = "",
    cwd: str | None = None,
    env: Mapping[str, str] | None = None,
    timeout: float | None = None,
) -> tuple[int | None, str]:
    """The exit status, or None if there is none; and all output, or else what went wrong."""
    # Where only the effective ids could be dropped, the child must not keep root's real ones.
    half_dropped = os.getuid() != os.geteuid()
    try:
        done = subprocess.run(
            argv,
            input=stdin.encode(),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            cwd=cwd,
            env=environment() if env is None else env,
            timeout=timeout,
            user=os.geteuid() if half_dropped else None,
            group=os.getegid() if half_dropped else None,
            check=False,
        )
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        return None, str(error)
    return done.returncode, done.stdout.decode(errors="replace").strip()
