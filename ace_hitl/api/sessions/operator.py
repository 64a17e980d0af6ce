"""What the operator, or a running face, does with sessions."""

import builtins

from ace_hitl.api.sessions.base import Base, no_session
from ace_hitl.lifecycle import mail, reports, steering
from ace_hitl.lifecycle import sessions as records
from ace_hitl.model.errors import ConflictError, HitlError, NotFoundError
from ace_hitl.model.ids import is_message_id
from ace_hitl.model.sessions import (
    Checkpoint,
    FileChange,
    Session,
)
from ace_hitl.model.values import Message
from ace_hitl.sessions import finding, tasks
from ace_hitl.sessions.finding import LocatedSession
from ace_hitl.workspace.verbs import verb

_HISTORY = 200
_STALL_NUDGE = (
    "You have been silent for a while. If you are working, say on what: ace-hitl session ping "
    "--message TEXT. If you are stuck, ask. If you have finished: ace-hitl session ping --idle"
)


class OperatorSide(Base):
    @property
    def detects_stalls(self) -> bool:
        return finding.stall_rules(self._workspace).after_s > 0

    @verb("sessions.list", "agent")
    def list(self, *, cleared: bool = False, scope: str | None = None) -> builtins.list[Session]:
        """In the order in which they began."""
        return finding.listed(self._workspace, scope, cleared)

    @verb("sessions.show", "agent")
    def show(self, session: str | None = None) -> Session:
        return self._view(self._find(session))

    @verb("sessions.messages", "agent")
    def messages(
        self, session: str | None = None, *, latest: int = _HISTORY
    ) -> builtins.list[Message]:
        """Both ways of its talk, oldest first, each with its state."""
        found = self._find(session)
        with found.handle.open() as lifecycle:
            return steering.history(lifecycle, found.id, latest)

    @verb("sessions.tell", "operator", writes=True)
    def tell(self, session: str | None, text: str) -> Message:
        """Queue an instruction. With no `session`, a task for the next one that starts."""
        workspace, call = self._workspace, self._workspace.call()
        found = None if session is None else self._running(session)
        self._count_message(found)
        post = mail.draft(call, "instruction" if found else "task", text)
        # A delivered task leaves its queue, as does what is withdrawn. Only the log tells a repeat.
        sign = "hitl.message.withdrawn" if found else "hitl.message.sent"
        if workspace.caller.operation and workspace.has_logged(sign, post.id):
            return mail.as_message(post._replace(to=found.id if found else None))
        if not found:
            with workspace.main.open() as lifecycle:
                return mail.as_message(mail.post(lifecycle, call, mail.TASKS, post))
        with found.handle.open() as lifecycle:
            message = steering.tell(lifecycle, call, found.id, post)
        self._nudge(found)
        return message

    @verb("sessions.withdraw", "operator")
    def withdraw(self, session: str | None, message_id: str) -> None:
        """Take back a message that is still queued. With no `session`, a task for the next one."""
        from ace_hitl.sessions.withdrawing import withdraw

        found = None if session is None else finding.find(self._workspace, session)
        withdraw(self._workspace, found, _message_id(message_id))

    @verb("sessions.mark_seen", "operator")
    def mark_seen(self, session: str, message_id: str) -> None:
        """The caller has seen its replies up to this one, such as its `unseen_reply`."""
        found, call = finding.find(self._workspace, session), self._workspace.call()
        with found.handle.open() as lifecycle:
            steering.mark_seen(lifecycle, call, found.id, _message_id(message_id))

    @verb("sessions.tasks", "agent")
    def tasks(self) -> builtins.list[Message]:
        """Those that wait for the next session."""
        return [mail.as_message(task) for task in tasks.free(self._workspace)]

    @verb("sessions.pause", "operator", writes=True)
    def pause(self, session: str) -> Session:
        """It is told at its next contact. Only a managed session's turn is cut short."""
        found = self._running(session)
        with found.handle.open() as lifecycle:
            records.set_paused(lifecycle, self._workspace.call(), found.id, True)
        return self.show(found.id)

    @verb("sessions.resume", "operator", writes=True)
    def resume(self, session: str, text: str | None = None) -> Session:
        """With an instruction, if there is `text`."""
        found, call = self._running(session), self._workspace.call()
        if text is not None:
            self._count_message(found)
        with found.handle.open() as lifecycle:
            if text is not None:
                steering.tell(lifecycle, call, found.id, mail.draft(call, "instruction", text))
            resumed = records.set_paused(lifecycle, call, found.id, False)
        if resumed or text is not None:
            self._nudge(found)
        return self.show(found.id)

    @verb("sessions.clear", "operator")
    def clear(self, session: str) -> Session:
        """Take it off the lists, until it is heard from again. Its questions stay open.

        A managed one is ended at once, and its questions are withdrawn."""
        removed = finding.give_up_undelivered(self._workspace, session)
        if removed and not finding.exactly(self._workspace, removed.id):
            return removed
        found = finding.find(self._workspace, session)
        with found.handle.open() as lifecycle:
            records.clear(lifecycle, self._workspace.call(), found.id)
        if found.stored.record.managed and found.handle.has_files:
            from ace_hitl.sessions.managed import ending

            ended = ending.stop(found, f"{self._workspace.caller.user} cleared it.")
            ending.withdraw_questions(ended, "was cleared")
        tasks.release(found)
        return self.show(found.id)

    @verb("sessions.checkpoints", "agent")
    def checkpoints(self, session: str | None = None) -> builtins.list[Checkpoint]:
        from ace_hitl.sessions.checkpoints import listed

        return listed(self._find(session))

    def changes(
        self, session: str | None = None, since: str | None = None
    ) -> builtins.list[FileChange]:
        """In its worktree, since the checkpoint with that id or label; by default the latest."""
        from ace_hitl.sessions.checkpoints import changes_at_client, changes_since

        if self._workspace.server:
            return changes_at_client(self._workspace, self._named(session), since)
        return changes_since(self._find(session), since)

    @verb("sessions.tend", "operator")
    def tend(self, *, scope: str | None = None) -> builtins.list[Session]:
        """Nudge each stalled session that is due for it, or escalate it. A running face calls this
        every few seconds. Returns those that it acted on."""
        workspace, acted = self._workspace, []
        for found, session in finding.stalled(workspace, scope):
            try:
                if self._tend(found, session):
                    acted.append(self.show(found.id))
            except HitlError as error:
                workspace.warn(f"Session {found.id} is stalled, and cannot be nudged: {error}")
        return acted

    def _tend(self, found: LocatedSession, session: Session) -> bool:
        call, rules = self._workspace.call().part(found.id), finding.stall_rules(self._workspace)
        with found.handle.open() as lifecycle:
            step = records.tend(lifecycle, call, found.id, session.last_seen_at, rules)
            if step == "escalated":
                text = f"Session {found.id} is still silent after {session.nudges} nudges."
                reports.send(lifecycle, call, "error", text, "ace-hitl", found.id)
                self._workspace.wake_sender()
            elif step and not session.unread:
                nudge = mail.draft(call, "nudge", _STALL_NUDGE, "ace-hitl")
                steering.tell(lifecycle, call, found.id, nudge)
        if step == "nudged":
            self._nudge(found, stalled=True)
        return step is not None

    def _nudge(self, found: LocatedSession, *, stalled: bool = False) -> None:
        """Unless it is paused, or a wait or a hook will tell it. A stalled one runs no hook."""
        record = found.stored.record
        now = finding.exactly(self._workspace, found.id) if record.provider else None
        if not now or now.stored.waiting or now.stored.record.paused:
            return
        if stalled or not finding.will_hear(now):
            from ace_hitl.events.relay import nudge_session

            nudge_session(found.handle, record, warns=not stalled)

    def _count_message(self, to: LocatedSession | None) -> None:
        if quota := self._workspace.caller.quota:
            quota.count_message(to.id if to else "")

    def _find(self, session: str | None) -> LocatedSession:
        return finding.find(self._workspace, self._named(session))

    def _named(self, session: str | None) -> str:
        if ref := session or self._workspace.caller.session:
            return ref
        raise no_session()

    def _running(self, session: str) -> LocatedSession:
        found = finding.reaped(finding.find(self._workspace, session))
        if (run := found.stored.record.managed) and run.over:
            way_on = (
                f"It was restarted as '{run.replaced_by}'."
                if run.replaced_by
                else f"To start it again: ace-hitl session restart {found.id}"
            )
            raise ConflictError(f"Session '{found.id}' has ended. {way_on}", code="invalid_state")
        if found.stored.record.cleared:
            raise ConflictError(
                f"Session '{found.id}' was cleared. For the next one: ace-hitl tell --next TEXT",
                code="invalid_state",
            )
        return found


def _message_id(typed: str) -> str:
    if not is_message_id(message_id := typed.strip().lower()):
        raise NotFoundError(f"'{typed}' is no message's id. See those: ace-hitl session show")
    return message_id
