"""`Hitl` for one request to a server, whose waits do not block."""

import builtins
from collections.abc import Callable
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, NamedTuple

from ace_hitl.api.hitl import Hitl
from ace_hitl.events.reading import SettledCap
from ace_hitl.events.waiting import waiting
from ace_hitl.lifecycle.posting import posted_by
from ace_hitl.lifecycle.waits import Claim
from ace_hitl.model.errors import NotFoundError
from ace_hitl.model.ids import hex_of, message_id_for
from ace_hitl.model.sessions import Delivery, Session
from ace_hitl.model.threads import Wake
from ace_hitl.model.values import Event, LogEntry
from ace_hitl.sessions import heartbeat, inbox, lookup
from ace_hitl.sessions.managed_stop import require_managing
from ace_hitl.settings.structured import workspace_named
from ace_hitl.threads.waiting import waiting_for_reply, watching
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

    def waiting_for_reply(self, ref: str, **how: Any) -> Waiting[Wake]:
        return waiting_for_reply(self._workspace, ref, **how)

    def watching_threads(self, **how: Any) -> Waiting[Wake]:
        return watching(self._workspace, **how)

    def start_session(
        self, prompt: str, agent: str | None, workspace: str | None, new_worktree: bool
    ) -> Session:
        """Only in this repository, since the server could not list or stop one elsewhere."""
        require_managing(own := self._workspace)
        if workspace is not None and not workspace_named(own.load_settings(), workspace).here:
            raise NotFoundError(
                f"Workspace '{workspace}' is in another repository. Run ace-hitl serve there."
            )
        return self.sessions.start(
            prompt, agent=agent, workspace=workspace, new_worktree=new_worktree, wait=False
        )

    def peek_inbox(self, session: str) -> Delivery:
        return inbox.take(lookup.find_or_own(self._workspace, session), peek=True)

    def taking_inbox(
        self, timeout: float | None, deliver: Callable[[Delivery], None]
    ) -> Waiting[Delivery]:
        """`sessions.inbox`, which waits only if there is a `timeout`."""
        found = heartbeat.check_in(self._workspace)
        try:
            return (yield from inbox.taking(found, deliver, peek=False, wait_s=timeout))
        finally:
            if timeout:
                heartbeat.record_if_known(self._workspace, quiet=True)


def operation_of(user: str, key: str) -> str:
    """Under its owner's name, so that no token can pass for another by repeating its key."""
    return hex_of(f"{user}\n{key}")[:32]
