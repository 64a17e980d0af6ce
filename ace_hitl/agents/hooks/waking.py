"""Wakes an idle session, where its host has a way.

The line that wakes it is fixed and carries no news. The host then runs its prompt hook, which
delivers the news, so a failed wake loses nothing.
"""

import os
import subprocess
import sys

from ace_hitl.agents.hooks.call import Call
from ace_hitl.agents.hooks.session import hitl_for
from ace_hitl.api.agents import hook_session

_LINE = (
    "There is news from the operator for this session. If it does not come with this notice, the "
    "ace-hitl tool `ping` or the command `ace-hitl session recover` has it."
)
_REWAKE = 2
_QUEUE_S = 60


def wake(call: Call) -> int:
    if call.host == "gemini" or _is_headless(call):
        return 0
    session = hook_session(hitl_for(call))
    if not session.listen():
        return 0
    if call.host == "claude":
        print(_LINE, file=sys.stderr, flush=True)
        return _REWAKE
    queue = ["codex", "queue", f"--thread={call.session}", f"--message={_LINE}"]
    try:
        subprocess.run(queue, input=b"", capture_output=True, timeout=_QUEUE_S, check=True)
    except (OSError, subprocess.SubprocessError):
        session.finish_hook(idle=True)
        raise
    return 0


def _is_headless(call: Call) -> bool:
    """`claude -p` would not exit before its listener did."""
    return call.host == "claude" and (
        os.environ.get("CLAUDE_CODE_SESSION_ATTENDED") == "0"
        or os.environ.get("CLAUDE_CODE_ENTRYPOINT", "").startswith("sdk")
    )
