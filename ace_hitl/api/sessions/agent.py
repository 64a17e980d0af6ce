"""What an agent does for its own session."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from ace_hitl.api.contact import in_contact
from ace_hitl.api.sessions.base import Base, no_session
from ace_hitl.lifecycle import mail, reports, steering
from ace_hitl.lifecycle.sessions import Sign, note_told
from ace_hitl.model.errors import InvalidInputError
from ace_hitl.model.sessions import (
    LEVELS,
    PAUSED,
    STEP_STATUSES,
    Checkpoint,
    Delivery,
    Recovery,
    Report,
    Session,
    Step,
    TreeState,
)
from ace_hitl.model.text import among, clean_text
from ace_hitl.model.times import DEFAULT_WAIT_S, positive_or
from ace_hitl.model.values import MODES, Event, Message
from ace_hitl.sessions import finding, heartbeat, inboxes, tasks
from ace_hitl.sessions.finding import LocatedSession
from ace_hitl.workspace.verbs import verb
from ace_hitl.workspace.waits import Waiting, finish

if TYPE_CHECKING:
    from ace_hitl.model.news import News


class AgentSide(Base):
    def ping(
        self,
        message: str | None = None,
        *,
        progress: Iterable[Step] | None = None,
        idle: bool = False,
    ) -> Session:
        """A sign of life. `progress` replaces the steps; `idle` says that the turn has ended."""
        return self._ping(message, _steps(progress), idle)

    @verb("sessions.ping", "agent", writes=True)
    def _ping(self, message: str | None, progress: tuple[Step, ...] | None, idle: bool) -> Session:
        found = self._contact(Sign(message=_text(message), progress=_steps(progress), idle=idle))
        if found.stored.record.knows_pause and not found.stored.record.paused:
            with found.handle.open() as lifecycle:
                note_told(lifecycle, found.id, False)
        return finding.own_view(found)

    def inbox(
        self,
        *,
        peek: bool = False,
        wait: bool = False,
        timeout: float | None = None,
        deliver: Callable[[Delivery], None] | None = None,
    ) -> Delivery:
        """Take the queued messages. They count as delivered once `deliver` has returned.

        `wait` blocks for one, or for a pause or a resume, and raises NoAnswerError at `timeout`.
        """
        seconds = positive_or(timeout, DEFAULT_WAIT_S) if wait else None
        if seconds and (peek or not self._workspace.server):
            return finish(self._awaiting_mail(peek, seconds, deliver))
        if seconds:
            # Takers on one machine take turns, which none may hold while it waits.
            finish(self._awaiting_mail(True, seconds, None, taker=True))
        return self._take_mail(peek, deliver)

    @verb("sessions.take_mail", "agent", takes=True)
    def _take_mail(self, peek: bool, deliver: Callable[[Delivery], None] | None) -> Delivery:
        found = self._glanced_at(peek) or self._contact(Sign())
        return inboxes.take(found, deliver or (lambda _: None), peek=peek, wait_s=None)

    @verb("sessions.await_mail", "agent", waits=True)
    def _awaiting_mail(
        self,
        peek: bool,
        timeout: float,
        deliver: Callable[[Delivery], None] | None,
        taker: bool = False,
    ) -> Waiting[Delivery]:
        known = self._glanced_at(peek and not taker)
        found, deliver = known or self._contact(Sign(), warns=True), deliver or (lambda _: None)
        try:
            return (yield from inboxes.taking(found, deliver, peek=peek, wait_s=timeout))
        finally:
            if not known:
                heartbeat.note(self._workspace, quiet=True)

    def _glanced_at(self, peek: bool) -> LocatedSession | None:
        """Anyone may peek, so that is no sign of the agent's life."""
        workspace = self._workspace
        return (
            finding.exactly(workspace, workspace.caller.session)
            if peek and workspace.caller.session
            else None
        )

    @verb("sessions.news", "agent", takes=True)
    def news(
        self, *, room: int | None = None, deliver: "Callable[[News], None] | None" = None
    ) -> "News":
        """As `inbox`, with what became of its questions too. An answer is collected as by a wait.

        `room` is about as many bytes as the caller can pass on. The rest stays for the next call.
        """
        from ace_hitl.sessions import news

        return news.take(self._contact(Sign(deaf=True)), room, deliver or (lambda _: None))

    @verb("sessions.reply", "agent", writes=True)
    def reply(
        self, text: str, *, reply_to: str | None = None, require_awaiting: bool = False
    ) -> Message | None:
        """Settles `reply_to`, or else every delivered message. With `require_awaiting` and none
        to settle, the reply is dropped."""
        found, call = self._contact(Sign(), warns=True), self._workspace.call()
        with found.handle.open() as lifecycle:
            return steering.reply(lifecycle, call, found.id, text, reply_to, require_awaiting)

    @verb("sessions.report", "agent", writes=True)
    def report(self, text: str, *, level: str = "info") -> Report:
        """Tell the operator something that needs no answer. It needs no session either."""
        workspace, [level] = self._workspace, among((level,), LEVELS, "level")
        workspace.announce_home()
        with in_contact(workspace), workspace.home.open() as lifecycle:
            post = reports.send(lifecycle, workspace.call(), level, text, workspace.caller.session)
            workspace.wake_sender()
            detail = workspace.settings.detail_level
            return reports.view(post, workspace.home.whereabouts(None), detail)

    def set_mode(self, mode: str) -> str:
        """Returns the one before. A change is announced by a report."""
        [mode] = among((mode,), MODES, "mode")
        before = self._mode()  # A step of its own, as the next may be sent twice.
        self._set_mode(mode, before)
        return before

    @verb("sessions.mode", "agent")
    def _mode(self) -> str:
        return self._contact(Sign()).stored.record.mode or self._workspace.settings.mode

    @verb("sessions.set_mode", "agent", writes=True)
    def _set_mode(self, mode: str, before: str) -> None:
        [mode] = among((mode,), MODES, "mode")
        self._contact(Sign(mode=mode))
        if mode != before:
            self.report(f"The mode is now {mode}. It was {before}.")

    @verb("sessions.note_call", "agent", writes=True)
    def note_call(self, tool: str) -> None:
        """A sign of life that goes into the audit log, for a face that offers tools."""
        found = self._contact(Sign(deaf=True))
        with found.handle.open() as lifecycle:
            mail.log(lifecycle, self._workspace.call(), "tool.called", found.id, tool=tool)

    def owns(self, event: Event) -> bool:
        """Whether this session asked it, or has recovered the one that did."""
        workspace = self._workspace
        if not (event.session and workspace.caller.session):
            return False
        return event.session == workspace.caller.session or self._has_recovered(event.session)

    @verb("sessions.has_recovered", "agent")
    def _has_recovered(self, session: str) -> bool:
        asker = finding.exactly(self._workspace, session)
        return bool(asker and asker.stored.record.heir == self._workspace.caller.session)

    def hosting(self) -> str | None:
        """The session whose hooks run under the same agent process as the caller."""
        return finding.hosting(self._workspace)

    def checkpoint(
        self, label: str | None = None, *, progress: Iterable[Step] | None = None
    ) -> Checkpoint:
        from ace_hitl.sessions.checkpoints import state_in

        workspace, clients = self._workspace, None
        if workspace.server and workspace.checkout.git_dir:
            with workspace.home.as_owner():
                clients = state_in(workspace.checkout.top)
        return self._checkpoint(label, _steps(progress), clients)

    @verb("sessions.checkpoint", "agent", writes=True)
    def _checkpoint(
        self, label: str | None, progress: tuple[Step, ...] | None, clients: TreeState | None
    ) -> Checkpoint:
        from ace_hitl.sessions.checkpoints import record

        found = self._contact(Sign(progress=_steps(progress)), warns=True)
        return record(found, _text(label), clients)

    @verb("sessions.recover", "agent", takes=True)
    def recover(
        self, session: str | None = None, *, deliver: Callable[[Recovery], None] | None = None
    ) -> Recovery:
        """What was left open by `session`: by default the caller's own, or else this worktree's
        latest. Tasks and messages are given once, as by `inbox`."""
        from ace_hitl.sessions.recovery import recover

        workspace = self._workspace
        own = self._contact(Sign(), restarted=session is None) if workspace.caller.session else None
        if session or not own:
            own = finding.find(workspace, session) if session else self._latest_here()
            tasks.reserve(workspace, own, restarted=True)
        names = {own.id, workspace.caller.session or own.id, workspace.caller.agent or own.id}
        return recover(workspace, own, names, deliver or (lambda _: None))

    def _latest_here(self) -> LocatedSession:
        here = [f for f in finding.every(self._workspace, "current") if not f.stored.record.cleared]
        if not here:
            raise no_session()
        return max(here, key=lambda found: found.stored.seen_at)

    def _contact(
        self, sign: Sign, *, restarted: bool = False, warns: bool = False
    ) -> LocatedSession:
        from ace_hitl.providers.registry import own_pane

        workspace = self._workspace
        if not workspace.caller.session:
            raise no_session()
        if pane := own_pane(workspace.settings.provider):
            sign = sign._replace(provider=pane[0], ref=pane[1])
        found = heartbeat.make(workspace, sign)
        tasks.reserve(workspace, found, restarted=restarted)
        if warns and found.stored.record.paused:
            workspace.warn(PAUSED)
        return found


def _text(text: str | None) -> str | None:
    return clean_text(text or "", "text") or None


def _steps(steps: Iterable[Step] | None) -> tuple[Step, ...] | None:
    if steps is None:
        return None
    checked = tuple(
        Step(_text(label) or "", *among((status,), STEP_STATUSES, "step status"))
        for label, status in steps
    )
    if not all(step.label for step in checked):
        raise InvalidInputError("Each step needs a label.")
    return checked
