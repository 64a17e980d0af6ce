"""`Hitl` for one request to a server."""

import builtins
from datetime import UTC, datetime
from typing import TYPE_CHECKING, NamedTuple

from ace_hitl.api.hitl import Hitl
from ace_hitl.events.reading import SettledCap
from ace_hitl.events.waiting import waiting
from ace_hitl.lifecycle.posting import posted_by
from ace_hitl.lifecycle.waits import Claim
from ace_hitl.model.ids import hex_of, message_id_for
from ace_hitl.model.values import Event, LogEntry
from ace_hitl.server.http.talk import CallersSessions, CallersThreads
from ace_hitl.workspace.waits import Waiting

if TYPE_CHECKING:
    from ace_hitl.events.waiting import OnMessages


class Backlog(NamedTuple):
    pending_events: int
    oldest_pending_age_seconds: float
    escalated_effects: int


class ServedHitl(Hitl):
    @property
    def session(self) -> str | None:
        return self._workspace.caller.session

    @property
    def threads(self) -> CallersThreads:
        return CallersThreads(self._workspace)

    @property
    def sessions(self) -> CallersSessions:
        return CallersSessions(self._workspace)

    def has_written(self, key: str, event_id: str | None) -> bool:
        """Whether the request under `key` has answered, cancelled or written to that event. With
        no event, whether it has left a session a message or a task."""
        workspace = self._workspace
        call = workspace.call()._replace(operation=operation_of(workspace.caller.user, key))
        if event_id is None:
            message_id = message_id_for(call.operation)
            return any(step.id == message_id for step in workspace.stores.steps(message_id))
        with workspace.open_event(event_id, "all") as (_, lifecycle, event_id):
            record = lifecycle.store.read(event_id).record
            endings = (record.answer, record.cancellation) if record else ()
            has_ended = any(each and each.stamp.operation == call.operation for each in endings)
            return has_ended or bool(posted_by(lifecycle, call, event_id))

    def cap_settled(self, most: int | None) -> None:
        """A listing of a database then leaves out all but so many of the latest settled events."""
        self._cap = None if most is None else SettledCap(most)

    @property
    def cut_at(self) -> int | None:
        """That cap, if a listing has reached it."""
        return self._cap.most if self._cap and self._cap.was_reached else None

    def latest_steps(self, most: int) -> builtins.list[LogEntry]:
        return self._workspace.stores.latest_steps(most, None)

    def backlog(self) -> Backlog:
        rows, now = self._latest(0, "all"), datetime.now(UTC)
        asked = [row.created_at for row in rows if row.open and not row.thread]
        age_s = max(0, (now - min(asked, default=now)).total_seconds())
        return Backlog(len(asked), age_s, sum("escalated" in row.marks for row in rows))

    def waiting(
        self, ref: str, claim: Claim, timeout: float, on_messages: "OnMessages"
    ) -> Waiting[Event]:
        """`wait` or `consume`, without blocking."""
        return waiting(self._workspace, ref, None, claim, timeout, deliver=on_messages)


def operation_of(user: str, key: str) -> str:
    """Under its owner's name, so that no token can pass for another by repeating its key."""
    return hex_of(f"{user}\n{key}")[:32]
