"""Runs git, with none of the caller's own `GIT_` variables: in a hook they name another place."""

import os
import subprocess
from collections.abc import Mapping, Sequence

from ace_hitl.host.privileges import environment
from ace_hitl.model.errors import HitlError


def run(
    arguments: Sequence[str], cwd: str, stdin: bytes = b"", variables: Mapping[str, str] = {}
) -> "subprocess.CompletedProcess[bytes]":
    inherited = {key: text for key, text in environment().items() if not key.startswith("GIT_")}
    # Where only the effective ids could be dropped, git must not keep root's real ones.
    half_dropped = os.getuid() != os.geteuid()
    try:
        return subprocess.run(
            ["git", "--no-optional-locks", "-c", "core.fsmonitor=false", *arguments],
            input=stdin,
            capture_output=True,
            cwd=cwd,
            env={**inherited, "LC_ALL": "C", **variables},
            user=os.geteuid() if half_dropped else None,
            group=os.getegid() if half_dropped else None,
            check=False,
        )
    except FileNotFoundError as error:
        if error.filename != "git":
            raise
        raise HitlError("This needs git. Install it, or put it on the PATH.") from None


def output(top: str, *arguments: str) -> str:
    done = run(arguments, top)
    if done.returncode:
        raise HitlError(f"git {arguments[0]} failed in {top}: {os.fsdecode(done.stderr).strip()}")
    return os.fsdecode(done.stdout)
