"""Alerts for a person who is away, and the signed links in them."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from ace_hitl.api.answering import Answering
from ace_hitl.model.errors import ConflictError, NotPermittedError
from ace_hitl.model.transitions import require
from ace_hitl.model.values import Event
from ace_hitl.workspace.workspace import Caller, Workspace

if TYPE_CHECKING:
    from ace_hitl.alerts.links import Decision
    from ace_hitl.alerts.sender import Send
    from ace_hitl.model.alerts import Trial
    from ace_hitl.workspace.team import Team

_FACE = "notification"
_PRESSER = "signed link"
"""With a space, which no token's name has."""


class Notifications:
    def __init__(self, workspace: Workspace):
        self._workspace = workspace

    def tend(self) -> None:
        """Have what is due sent: reminders, escalations, and what an asker could not send. A
        running face calls this every few seconds. Another process does the sending."""
        from ace_hitl.alerts.sender import tend

        # A client leaves this to its server, and a team's server to the one that leads.
        if self._workspace.home.has_files and not self._workspace.server:
            tend(self._workspace)

    def test(self, send: "Send") -> "list[Trial]":
        """Have `send` take a test message to each target, whatever the mode."""
        from ace_hitl.alerts.checkup import test

        return test(self._workspace, send)


def verified(local: Workspace, team: "Team | None", link: str) -> Callable[[], Event]:
    """For a server: the press of a link whose signature holds."""
    if not team:
        from ace_hitl.alerts import links
        from ace_hitl.alerts.spool import AlertSpool

        decision = links.verify(AlertSpool(local), link)
        return lambda: _press(Workspace(local.directory, Caller.local(_FACE), local.warn), decision)
    from ace_hitl.alerts.team_backend import verify

    decision, project = verify(team, link)
    caller = Caller(_PRESSER, _FACE, role="operator")
    return lambda: _press(team.open_project(project, caller, local.warn), decision)


def _press(workspace: Workspace, decision: "Decision") -> Event:
    from ace_hitl.lifecycle.listing import show

    event_id, choice, digest = decision
    with workspace.open_event(event_id, "all") as (_, lifecycle, event_id):
        event = show(lifecycle, workspace.call(), event_id)
    if event.answered_via != _FACE:
        require(event, "answer")
    if event.digest != digest:
        raise ConflictError(
            f"HITL event '{event.id}' has changed since this link was sent. Read it on the page.",
            code="changed",
        )
    if event.open and event.approvers:  # Its project has been given them since.
        raise NotPermittedError(
            "Only an approver may answer this, and a link names nobody. Answer on the page.",
            code="not_an_approver",
        )
    presser = Answering._of(workspace)
    return presser.answer(event.id, choices=choice, expect=digest, detach=True, scope="all")
