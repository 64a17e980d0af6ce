"""`Hitl.sessions`: running agents, and the talk between them and the operator."""

import builtins
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from ace_hitl.model.plain import several
from ace_hitl.model.sessions import (
    Checkpoint,
    Delivery,
    FileChange,
    NamedWorkspace,
    Recovery,
    Report,
    Session,
    Step,
)
from ace_hitl.model.values import Event, Message
from ace_hitl.sessions import agent, control, heartbeat, inbox, lookup, reports, status
from ace_hitl.workspace.verbs import verb
from ace_hitl.workspace.workspace import Workspace

if TYPE_CHECKING:
    from ace_hitl.model.news import News


class Sessions:
    """The agent's verbs act for the session that `Hitl` was given, or the host's variable names.

    The operator's take a `session`: its id, or a unique beginning of that.
    """

    def __init__(self, workspace: Workspace):
        self._workspace = workspace

    # The agent's

    def ping(
        self,
        message: str | None = None,
        *,
        progress: Iterable[Step] | None = None,
        idle: bool = False,
    ) -> Session:
        """A heartbeat. `progress` replaces the steps; `idle` says that the turn has ended."""
        return agent.ping(self._workspace, message, agent.checked_steps(progress), idle)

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
        return inbox.receive(self._workspace, peek, wait, timeout, deliver)

    @verb("sessions.news", "agent", takes=True)
    def news(
        self, *, room: int | None = None, deliver: "Callable[[News], None] | None" = None
    ) -> "News":
        """As `inbox`, with what became of its questions too. An answer is collected as by a wait.

        `room` is about as many bytes as the caller can pass on. The rest stays for the next call.
        """
        from ace_hitl.sessions import updates

        return updates.take(heartbeat.check_in(self._workspace, tells_pause=False), room, deliver)

    @verb("sessions.reply", "agent", writes=True)
    def reply(
        self, text: str, *, reply_to: str | None = None, require_awaiting: bool = False
    ) -> Message | None:
        """Settles `reply_to`, or else every delivered message. With `require_awaiting` and none
        to settle, the reply is dropped."""
        found = heartbeat.check_in(self._workspace, warns=True)
        return inbox.reply(found, text, reply_to, require_awaiting)

    @verb("sessions.report", "agent", writes=True)
    def report(self, text: str, *, level: str = "info") -> Report:
        """Tell the operator something that needs no answer. It needs no session either."""
        return reports.send(self._workspace, text, level)

    def set_mode(self, mode: str) -> str:
        """Returns the one before. A change is announced by a report."""
        return agent.set_mode(self._workspace, mode)

    @verb("sessions.note_call", "agent", writes=True)
    def note_call(self, tool: str) -> None:
        """A heartbeat that goes into the audit log, for a server that offers tools."""
        agent.note_call(self._workspace, tool)

    def owns(self, event: Event) -> bool:
        """Whether this session asked it, or has recovered the one that did."""
        return agent.owns(self._workspace, event)

    def hosting(self) -> str | None:
        """The session whose hooks run under the same agent process as the caller."""
        return lookup.hosting(self._workspace)

    def checkpoint(
        self, label: str | None = None, *, progress: Iterable[Step] | None = None
    ) -> Checkpoint:
        from ace_hitl.sessions import checkpoints

        return checkpoints.make(self._workspace, label, progress)

    @verb("sessions.recover", "agent", takes=True)
    def recover(
        self, session: str | None = None, *, deliver: Callable[[Recovery], None] | None = None
    ) -> Recovery:
        """What was left open by `session`: by default the caller's own, or else this worktree's
        latest. Tasks and messages are given once, as by `inbox`."""
        from ace_hitl.sessions import recovery

        return recovery.recover(self._workspace, session, deliver)

    # The operator's

    @property
    def detects_stalls(self) -> bool:
        return status.stall_rules(self._workspace).after_s > 0

    @verb("sessions.list", "agent")
    def list(self, *, cleared: bool = False, scope: str | None = None) -> builtins.list[Session]:
        """In the order in which they began."""
        return status.listed(self._workspace, scope, cleared)

    @verb("sessions.show", "agent")
    def show(self, session: str | None = None) -> Session:
        return status.view_of(lookup.find_or_own(self._workspace, session))

    @verb("sessions.messages", "agent")
    def messages(self, session: str | None = None, *, latest: int = 200) -> builtins.list[Message]:
        """Both ways of its talk, oldest first, each with its state."""
        return control.messages(self._workspace, session, latest)

    @verb("sessions.tell", "operator", writes=True)
    def tell(self, session: str | None, text: str) -> Message:
        """Queue an instruction. With no `session`, a task for the next one that starts."""
        return control.tell(self._workspace, session, text)

    @verb("sessions.withdraw", "operator")
    def withdraw(self, session: str | None, message_id: str) -> None:
        """Take back a message that is still queued. With no `session`, a task for the next one."""
        control.withdraw(self._workspace, session, message_id)

    @verb("sessions.mark_seen", "operator")
    def mark_seen(self, session: str, message_id: str) -> None:
        """The caller has seen its replies up to this one, such as its `unseen_reply`."""
        control.mark_seen(self._workspace, session, message_id)

    @verb("sessions.tasks", "agent")
    def tasks(self) -> builtins.list[Message]:
        """Those that wait for the next session."""
        return control.queued_tasks(self._workspace)

    @verb("sessions.pause", "operator", writes=True)
    def pause(self, session: str) -> Session:
        """It is told at its next heartbeat. Only a managed session's turn is cut short."""
        return control.pause(self._workspace, session)

    @verb("sessions.resume", "operator", writes=True)
    def resume(self, session: str, text: str | None = None) -> Session:
        """With an instruction, if there is `text`."""
        return control.resume(self._workspace, session, text)

    @verb("sessions.clear", "operator")
    def clear(self, session: str) -> Session:
        """Take it off the lists, until it is heard from again. Its questions stay open.

        A managed one is ended at once, and its questions are withdrawn."""
        return control.clear(self._workspace, session)

    @verb("sessions.checkpoints", "agent")
    def checkpoints(self, session: str | None = None) -> builtins.list[Checkpoint]:
        from ace_hitl.sessions import checkpoints

        return checkpoints.listed(lookup.find_or_own(self._workspace, session))

    def changes(
        self, session: str | None = None, since: str | None = None
    ) -> builtins.list[FileChange]:
        """In its worktree, since the checkpoint with that id or label; by default the latest."""
        from ace_hitl.sessions import checkpoints

        return checkpoints.changes(self._workspace, session, since)

    @verb("sessions.tend", "operator")
    def tend(self, *, scope: str | None = None) -> builtins.list[Session]:
        """Nudge each stalled session that is due for it, or escalate it. A running inbox calls this
        every few seconds. Returns those that it acted on."""
        return control.nudge_stalled(self._workspace, scope)

    @verb("sessions.reports", "operator")
    def reports(
        self,
        *,
        latest: int = 200,
        scope: str | None = None,
        level: str | None = None,
        unread_errors: bool = False,
    ) -> builtins.list[Report]:
        """Oldest first. `unread_errors` adds up to as many errors that are not read,
        however old they are."""
        return reports.latest(self._workspace, latest, scope, level, unread_errors)

    @verb("sessions.show_report", "operator")
    def show_report(self, report_id: str) -> Report:
        """This does not mark it as read."""
        return reports.show(self._workspace, report_id)

    @verb("sessions.mark_read", "operator")
    def mark_read(self, report_ids: Iterable[str]) -> None:
        """On a team server, only for the caller. An id that no report has is passed over."""
        reports.mark_read(self._workspace, {*several(report_ids)})

    # Managed sessions

    def agents(self) -> builtins.list[str]:
        """The names in the setting `agents`. The first is the default. None can be started
        through `ACE_HITL_URL`, or on a team server."""
        from ace_hitl.sessions import managed_start

        return managed_start.agent_names(self._workspace)

    def _startable_agents(self) -> builtins.list[str]:
        """As `agents`, but it raises what would keep any start from happening."""
        from ace_hitl.sessions import managed_start

        return managed_start.startable_agents(self._workspace)

    def workspaces(self) -> builtins.list[NamedWorkspace]:
        from ace_hitl.sessions import managed_start

        return managed_start.named_workspaces(self._workspace)

    def start(
        self,
        prompt: str,
        *,
        agent: str | None = None,
        workspace: str | None = None,
        new_worktree: bool = False,
        branch: str | None = None,
        wait: bool = True,
    ) -> Session:
        """Run an agent, which outlives the caller. `agent` and `workspace` are names from the
        settings, and a `branch` implies `new_worktree`. With `wait`, a failed handshake raises."""
        from ace_hitl.sessions import managed_start

        return managed_start.start(
            self._workspace, prompt, agent, workspace, new_worktree, branch, wait
        )

    def stop(self, session: str, *, wait: bool = True) -> Session:
        """Cancel its turn, end all of its processes, and withdraw its questions."""
        from ace_hitl.sessions import managed_stop

        return status.view_of(managed_stop.stop_by_name(self._workspace, session, wait))

    def restart(self, session: str, *, wait: bool = True) -> Session:
        """Stop it, and return a new session with the same prompt, agent and worktree."""
        from ace_hitl.sessions import managed_start

        return managed_start.restart(self._workspace, session, wait)
