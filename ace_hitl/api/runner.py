"""What the runner of a managed session may call. None of this is public."""

from ace_hitl.api.hitl import Hitl
from ace_hitl.sessions.managed_run import Orders, Run

__all__ = ["Orders", "Run", "run_of"]


def run_of(hitl: Hitl) -> Run:
    return Run(hitl._workspace)
