"""What a runner does for its managed session."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from ace_hitl.lifecycle import mail, reports, runs
from ace_hitl.lifecycle.answering import cancel
from ace_hitl.lifecycle.sessions import Heartbeat, note_told
from ace_hitl.model.errors import HitlError, NotFoundError
from ace_hitl.model.news import News
from ace_hitl.model.sessions import RunState, Step
from ace_hitl.model.text import storable
from ace_hitl.model.values import Event
from ace_hitl.sessions import heartbeat, inbox, lookup, managed_stop, tasks, updates
from ace_hitl.sessions.lookup import LocatedSession
from ace_hitl.sessions.reports import send as send_report
from ace_hitl.system import processes
from ace_hitl.workspace.workspace import Workspace

_LOOK_EVERY_S = 1.0
"""An order, an answer or a message wakes it. A hand edit and a deadline do not."""


class Orders(NamedTuple):
    """What the operator wants now. A session that was `cleared` gets no time to wind up."""

    stopping: bool
    cleared: bool
    paused: bool
    counts_as_idle: bool


class Run:
    def __init__(self, workspace: Workspace):
        self._workspace = workspace
        self._found = lookup.find(workspace, str(workspace.caller.session))

    @contextmanager
    def held(self) -> Iterator[None]:
        found = self._found
        with found.open() as lifecycle, lifecycle.store.sessions().run(found.id):
            self._check_in(Heartbeat(process=processes.own_name()))
            yield

    def changes_of_orders(self) -> Iterator[None]:
        """Blocks, and yields whenever the orders may have changed."""
        name = mail.inbox_of(self._found.id)
        with self._found.open() as lifecycle, lifecycle.store.listen(name) as watch:
            while True:
                yield
                watch.wait(_LOOK_EVERY_S)

    def orders(self) -> Orders:
        """Raises NotFoundError once its store is gone."""
        found = lookup.reread(self._found)
        record = found.record
        stopping = managed_stop.run_of(found).over or record.cleared
        return Orders(stopping, record.cleared, record.paused, found.stored.idle)

    def has_news(self) -> bool:
        """Unlike `news`, it is no heartbeat."""
        with (found := lookup.reread(self._found)).open() as lifecycle:
            return updates.are_waiting(found, lifecycle)

    def news(self) -> News:
        return updates.take(self._check_in(Heartbeat()), None, None)

    def reply(self, text: str) -> None:
        inbox.reply(self._check_in(Heartbeat()), text)

    def open_questions(self) -> list[Event]:
        with self._found.open() as lifecycle:
            return [q.event for q in updates.questions(self._found, lifecycle) if q.event.open]

    def withdraw_request(self, event_id: str, reason: str) -> None:
        with self._workspace.open_event(event_id, None) as (_, lifecycle, event_id):
            cancel(lifecycle, self._workspace.call().by_system(), event_id, reason)

    def note_handshake(self) -> None:
        with self._found.open() as lifecycle:
            runs.advance(lifecycle, self._workspace.call(), self._found.id, "running")

    def heartbeat(
        self,
        message: str | None = None,
        progress: tuple[Step, ...] | None = None,
        *,
        idle: bool = False,
    ) -> None:
        """Unlike a ping, it leaves a resume to be told. If it fails, the next will do as well."""
        with suppress(HitlError):
            self._check_in(Heartbeat(message=message or None, progress=progress), idle)

    def require_store(self) -> None:
        """Before a write that would bring back a worktree that was removed."""
        lookup.reread(self._found)

    def warn(self, text: str, level: str = "warning") -> None:
        with suppress(HitlError):
            self.require_store()
            send_report(self._workspace, storable(text), level)

    def note_interruption(self) -> None:
        """A pause has cut its turn short, so the resume will be news to it."""
        with suppress(HitlError), self._found.open() as lifecycle:
            note_told(lifecycle, self._found.id, True)

    def finish(self, state: RunState, detail: str) -> None:
        try:
            managed_stop.finish(lookup.reread(self._found), state, storable(detail))
        except NotFoundError:
            self._report_removal()

    def _report_removal(self) -> None:
        call, session_id = self._workspace.call(), self._found.id
        text = f"Session {session_id} was stopped, since its worktree or its store was removed."
        with self._workspace.main.open() as lifecycle:
            mail.log(lifecycle, call, "session.stopped", session_id, detail=text)
            reports.send(lifecycle, call, "warning", text, "ace-hitl", session_id)

    def _check_in(self, beat: Heartbeat, idle: bool = False) -> LocatedSession:
        """It never begins the session anew, which would bring back a worktree that was removed."""
        known = lookup.reread(self._found)
        found = heartbeat.record(self._workspace, beat, known, idle=idle, tells_pause=False)
        tasks.reserve(self._workspace, found, restarted=False)
        return found
