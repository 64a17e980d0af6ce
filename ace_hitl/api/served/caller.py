"""`Hitl` for one request to a server."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ace_hitl.api import Hitl
from ace_hitl.api.served.talk import CallersSessions, CallersThreads
from ace_hitl.host.naps import Waiting
from ace_hitl.host.workspace import Workspace
from ace_hitl.lifecycle.waits import Claim
from ace_hitl.model.errors import InvalidInputError
from ace_hitl.model.floods import SESSION_MESSAGES, WRITES, Gauge
from ace_hitl.model.values import Event

if TYPE_CHECKING:
    from ace_hitl.host.waiting import OnMessages

# What `resume` would run, or be led by.
_LOCAL_KEYS = r"(resume|resume_instructions|requester_.*|assignment|step|provider)(\..*)?"


class Gauges:
    def __init__(self) -> None:
        self.writes, self.session_messages = Gauge(WRITES), Gauge(SESSION_MESSAGES)


class Caller(Hitl):
    _runs_due_effects = False

    def __init__(self, workspace: Workspace, gauges: Gauges):
        self._workspace, self._gauges = workspace, gauges

    @property
    def session(self) -> str | None:
        return self._workspace.session

    @property
    def threads(self) -> CallersThreads:
        return CallersThreads(self._workspace)

    @property
    def sessions(self) -> CallersSessions:
        return CallersSessions(self._workspace, self._gauges.session_messages, self.count_write)

    def count_write(self) -> None:
        """Before each new event, message or report. One session's flood holds up no other."""
        workspace = self._workspace
        self._gauges.writes.admit(f"{workspace.user}\n{workspace.session or ''}")

    def update(self, ref: str, **changes: Any) -> Event:
        for fields in changes.values():
            for key in fields if isinstance(fields, Mapping) else ():
                if re.fullmatch(_LOCAL_KEYS, key.strip().lower(), re.DOTALL):
                    raise InvalidInputError(
                        f"'{key}' cannot be edited through a server, since it says how an agent "
                        "is resumed. On that machine: ace-hitl update"
                    )
        return super().update(ref, **changes)

    def waiting(
        self, ref: str, claim: Claim, timeout: float, on_messages: "OnMessages"
    ) -> Waiting[Event]:
        """`wait` or `consume`, without blocking."""
        return self._waiting(ref, None, claim, timeout, deliver=on_messages)
