"""`Hitl.threads`: work between agents, and messages on any event."""

from ace_hitl.api.threads.reading import Reading
from ace_hitl.api.threads.steps import Steps


class Threads(Steps, Reading):
    """`agent` names the caller. It defaults to `$ACE_HITL_AGENT`, and then to the session.

    A `ref` is as elsewhere, or a thread's name. `content` is a `Content`, or just a summary.
    """
