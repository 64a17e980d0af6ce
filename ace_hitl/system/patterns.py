"""Matches an asker's pattern in a process of its own, as a bad one could run for years."""

import json
import signal
import subprocess
import sys

from ace_hitl.model.errors import HitlError
from ace_hitl.system.privileges import regained

_MATCH = (
    "import json, re, signal, sys; signal.setitimer(signal.ITIMER_VIRTUAL, 1); "
    "sys.exit(0 if re.fullmatch(*json.load(sys.stdin)) else 3)"
)


def matches(pattern: str, text: str) -> bool:
    """Raises ValueError for a pattern that takes over a second of CPU time."""
    with regained():  # Root's Python often lies where nobody else can read.
        status = subprocess.run(
            [sys.executable, "-I", "-S", "-c", _MATCH],
            input=json.dumps([pattern, text]).encode(),
            stderr=subprocess.DEVNULL,
            check=False,
        ).returncode
    if status == -signal.SIGVTALRM:
        raise ValueError(f"took over a second to check against {pattern}")
    if status not in (0, 3):
        raise HitlError(f"The pattern {pattern} could not be checked (exit status {status}).")
    return status == 0
