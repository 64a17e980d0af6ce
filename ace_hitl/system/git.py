"""Runs git, with none of the caller's own `GIT_` variables: in a hook they name another place."""

import os
import subprocess
from collections.abc import Mapping, Sequence

from ace_hitl.model.errors import HitlError
from ace_hitl.system.privileges import environment, ids_for_child

# A partial clone would fetch what it lacks, by a program that its settings name.
_NO_FETCH = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}


def run(
    arguments: Sequence[str],
    cwd: str,
    stdin: bytes = b"",
    variables: Mapping[str, str] = {},
    *,
    fetches: bool = False,
) -> "subprocess.CompletedProcess[bytes]":
    inherited = {key: text for key, text in environment().items() if not key.startswith("GIT_")}
    env = {**inherited, "LC_ALL": "C", **({} if fetches else _NO_FETCH), **variables}
    # In an agent's worktree, an entry such as `bin` would find a git of the agent's.
    env["PATH"] = os.pathsep.join(filter(os.path.isabs, os.get_exec_path(env))) or os.defpath
    user, group = ids_for_child()
    try:
        return subprocess.run(
            ["git", "--no-optional-locks", "-c", "core.fsmonitor=false", *arguments],
            input=stdin,
            capture_output=True,
            cwd=cwd,
            env=env,
            user=user,
            group=group,
            check=False,
        )
    except FileNotFoundError as error:
        if error.filename != "git":
            raise
        raise HitlError("This needs git. Install it, or put it on the PATH.") from None


def output(top: str, *arguments: str, fetches: bool = False) -> str:
    done = run(arguments, top, fetches=fetches)
    if done.returncode:
        raise HitlError(f"git {arguments[0]} failed in {top}: {os.fsdecode(done.stderr).strip()}")
    return os.fsdecode(done.stdout)
