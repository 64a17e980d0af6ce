"""`Hitl.sessions`: running agents, and the talk between them and the operator."""

import builtins
import os
from collections.abc import Callable, Iterable
from contextlib import suppress

from ace_hitl.api.contact import in_contact
from ace_hitl.host import contact, inboxes, sessions
from ace_hitl.host.sessions import Found
from ace_hitl.host.workspace import Workspace
from ace_hitl.lifecycle import mail, reports, steering
from ace_hitl.lifecycle import sessions as records
from ace_hitl.lifecycle.sessions import Sign
from ace_hitl.model.errors import ConflictError, HitlError, InvalidInputError, NoAccessError
from ace_hitl.model.sessions import (
    LEVELS,
    PAUSED,
    STEP_STATUSES,
    Checkpoint,
    Delivery,
    FileChange,
    Recovery,
    Report,
    Session,
    Step,
)
from ace_hitl.model.text import among, clean_text
from ace_hitl.model.times import positive_or
from ace_hitl.model.values import Message

_DEFAULT_WAIT_S = 4 * 3600
_HISTORY = 200
_STALL_NUDGE = (
    "You have been silent for a while. If you are working, say on what: ace-hitl session ping "
    "--message TEXT. If you are stuck, ask. If you have finished: ace-hitl session ping --idle"
)


class Sessions:
    """The agent's verbs act for the session that `Hitl` was given, or the host's variable names.

    The operator's take a `session`: its id, or a unique beginning of that.
    """

    def __init__(self, workspace: Workspace):
        self._workspace = workspace

    # The agent's side

    def ping(
        self,
        message: str | None = None,
        *,
        progress: Iterable[Step] | None = None,
        idle: bool = False,
    ) -> Session:
        """A sign of life. `progress` replaces the steps; `idle` says that the turn has ended."""
        sign = Sign(message=_text(message), progress=_steps(progress), idle=idle)
        return self._view(self._contact(sign))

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
        found = self._contact(Sign())
        wait_s = positive_or(timeout, _DEFAULT_WAIT_S) if wait else None
        try:
            return inboxes.take(found, deliver or (lambda _: None), peek=peek, wait_s=wait_s)
        finally:
            if wait:
                contact.note(self._workspace, quiet=True)

    def reply(
        self, text: str, *, reply_to: str | None = None, require_awaiting: bool = False
    ) -> Message | None:
        """Settles `reply_to`, or else every delivered message. With `require_awaiting` and none
        to settle, the reply is dropped."""
        found, call = self._contact(Sign(), warns=True), self._workspace.call()
        with found.site.entered() as lifecycle:
            return steering.reply(lifecycle, call, found.id, text, reply_to, require_awaiting)

    def report(self, text: str, *, level: str = "info") -> Report:
        """Tell the operator something that needs no answer. It needs no session either."""
        workspace, [level] = self._workspace, among((level,), LEVELS, "level")
        workspace.announce_home()
        with in_contact(workspace), workspace.home.entered() as lifecycle:
            post = reports.send(lifecycle, workspace.call(), level, text, workspace.session)
            return reports.view(post, workspace.home.whereabouts(None))

    def checkpoint(
        self, label: str | None = None, *, progress: Iterable[Step] | None = None
    ) -> Checkpoint:
        from ace_hitl.host.checkpoints import record

        return record(self._contact(Sign(progress=_steps(progress)), warns=True), _text(label))

    def recover(
        self, session: str | None = None, *, deliver: Callable[[Recovery], None] | None = None
    ) -> Recovery:
        """What was left open by `session`: by default the caller's own, or else this worktree's
        latest. Tasks and messages are given once, as by `inbox`."""
        from ace_hitl.host.recovery import recover

        workspace = self._workspace
        own = self._contact(Sign(), restarted=session is None) if workspace.session else None
        if session or not own:
            own = sessions.find(workspace, session) if session else self._latest_here()
            inboxes.adopt_tasks(workspace, own, restarted=True)
        names = {own.id, workspace.session or own.id, os.environ.get("ACE_HITL_AGENT") or own.id}
        return recover(workspace, own, names, deliver or (lambda _: None))

    def _latest_here(self) -> Found:
        here = [
            f for f in sessions.every(self._workspace, "current") if not f.stored.record.cleared
        ]
        if not here:
            raise _no_session()
        return max(here, key=lambda found: found.stored.seen_at)

    def _contact(self, sign: Sign, *, restarted: bool = False, warns: bool = False) -> Found:
        from ace_hitl.providers.registry import own_pane

        workspace = self._workspace
        if not workspace.session:
            raise _no_session()
        if pane := own_pane(workspace.settings.provider):
            sign = sign._replace(provider=pane[0], ref=pane[1])
        found = contact.make(workspace, sign)
        with suppress(NoAccessError):
            inboxes.adopt_tasks(workspace, found, restarted=restarted)
        if warns and found.stored.record.paused:
            workspace.warn(PAUSED)
        return found

    # The operator's side

    def list(self, *, cleared: bool = False, scope: str | None = None) -> builtins.list[Session]:
        """In the order in which they began."""
        found = sessions.every(self._workspace, scope)
        shown = [each for each in found if cleared or not each.stored.record.cleared]
        return sessions.views(self._workspace, shown)

    def show(self, session: str | None = None) -> Session:
        return self._view(self._find(session))

    def messages(
        self, session: str | None = None, *, latest: int = _HISTORY
    ) -> builtins.list[Message]:
        """Both ways of its talk, oldest first, each with its state."""
        found = self._find(session)
        with found.site.entered() as lifecycle:
            return steering.history(lifecycle, found.id, latest)

    def tell(self, session: str | None, text: str) -> Message:
        """Queue an instruction. With no `session`, a task for the next one that starts."""
        workspace, call = self._workspace, self._workspace.call()
        if session is None:
            with workspace.main.entered() as lifecycle:
                task = mail.post(lifecycle, call, mail.TASKS, mail.draft(call, "task", text))
                return mail.as_message(task)
        found = self._running(session)
        with found.site.entered() as lifecycle:
            message = steering.tell(
                lifecycle, call, found.id, mail.draft(call, "instruction", text)
            )
        self._nudge(found)
        return message

    def tasks(self) -> builtins.list[Message]:
        """Those that wait for the next session."""
        with self._workspace.main.entered() as lifecycle:
            return mail.pending(lifecycle, mail.TASKS)

    def pause(self, session: str) -> Session:
        """It is told at its next contact. Nothing stops it by force."""
        found = self._running(session)
        with found.site.entered() as lifecycle:
            records.set_paused(lifecycle, self._workspace.call(), found.id, True)
        return self.show(found.id)

    def resume(self, session: str, text: str | None = None) -> Session:
        """With an instruction, if there is `text`."""
        found, call = self._running(session), self._workspace.call()
        with found.site.entered() as lifecycle:
            if text is not None:
                steering.tell(lifecycle, call, found.id, mail.draft(call, "instruction", text))
            resumed = records.set_paused(lifecycle, call, found.id, False)
        if resumed or text is not None:
            self._nudge(found)
        return self.show(found.id)

    def clear(self, session: str) -> Session:
        """Take it off the lists, until it is heard from again. Its questions stay open."""
        found = sessions.find(self._workspace, session)
        with found.site.entered() as lifecycle:
            records.clear(lifecycle, self._workspace.call(), found.id)
        inboxes.return_tasks(self._workspace, found)
        return self.show(found.id)

    def reports(self, *, latest: int = _HISTORY, scope: str | None = None) -> builtins.list[Report]:
        """Oldest first."""
        found = self._workspace.visit(
            scope, lambda site, there: reports.latest(there, latest, site.whereabouts(None))
        )
        return sorted(found, key=lambda report: report.created_at)[-latest:]

    def checkpoints(self, session: str | None = None) -> builtins.list[Checkpoint]:
        from ace_hitl.host.checkpoints import listed

        return listed(self._find(session))

    def changes(
        self, session: str | None = None, since: str | None = None
    ) -> builtins.list[FileChange]:
        """In its worktree, since the checkpoint with that id or label; by default the latest."""
        from ace_hitl.host.checkpoints import changes_since

        return changes_since(self._find(session), since)

    def tend(self, *, scope: str | None = None) -> builtins.list[Session]:
        """Nudge each stalled session that is due for it, or escalate it. A running face calls this
        every few seconds. Returns those that it acted on."""
        workspace, acted = self._workspace, []
        for found, session in sessions.stalled(workspace, scope):
            try:
                if self._tend(found, session):
                    acted.append(self.show(found.id))
            except HitlError as error:
                workspace.warn(f"Session {found.id} is stalled, and cannot be nudged: {error}")
        return acted

    def _tend(self, found: Found, session: Session) -> bool:
        call, rules = self._workspace.call(), sessions.stall_rules(self._workspace)
        with found.site.entered() as lifecycle:
            step = records.tend(lifecycle, call, found.id, session.last_seen_at, rules)
            if step == "escalated":
                text = f"Session {found.id} is still silent after {session.nudges} nudges."
                reports.send(lifecycle, call, "error", text, "ace-hitl")
            elif step and not session.unread:
                nudge = mail.draft(call, "nudge", _STALL_NUDGE, "ace-hitl")
                steering.tell(lifecycle, call, found.id, nudge)
        if step == "nudged":
            self._nudge(found, warns=False)
        return step is not None

    def _nudge(self, found: Found, *, warns: bool = True) -> None:
        """Unless it is paused, or in a wait that will tell it."""
        record = found.stored.record
        now = sessions.exactly(self._workspace, found.id) if record.provider else None
        if now and not (now.stored.waiting or now.stored.record.paused):
            from ace_hitl.providers.relay import nudge_session

            nudge_session(found.site, record, warns)

    def _find(self, session: str | None) -> Found:
        if ref := session or self._workspace.session:
            return sessions.find(self._workspace, ref)
        raise _no_session()

    def _running(self, session: str) -> Found:
        found = sessions.find(self._workspace, session)
        if found.stored.record.cleared:
            raise ConflictError(
                f"Session '{found.id}' was cleared. For the next one: ace-hitl tell --next TEXT",
                code="invalid_state",
            )
        return found

    def _view(self, found: Found) -> Session:
        return sessions.views(self._workspace, [found])[0]


def _no_session() -> InvalidInputError:
    return InvalidInputError(
        "Which session? Add --session ID, or set ACE_SESSION_ID. An agent may pick any id that is "
        "its own.",
        code="no_session",
    )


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
