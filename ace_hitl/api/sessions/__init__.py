"""`Hitl.sessions`: running agents, and the talk between them and the operator."""

from ace_hitl.api.sessions.agent import AgentSide
from ace_hitl.api.sessions.managing import Managing
from ace_hitl.api.sessions.operator import OperatorSide
from ace_hitl.api.sessions.reports import Reports


class Sessions(AgentSide, OperatorSide, Managing, Reports):
    """The agent's verbs act for the session that `Hitl` was given, or the host's variable names.

    The operator's take a `session`: its id, or a unique beginning of that.
    """
