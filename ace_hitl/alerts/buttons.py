"""Gives the answer that the signed link of an alert's button stands for."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from ace_hitl.alerts import links
from ace_hitl.events.settling import settle
from ace_hitl.lifecycle.answering import Reply
from ace_hitl.lifecycle.listing import show
from ace_hitl.model.errors import ConflictError, NotPermittedError
from ace_hitl.model.transitions import require
from ace_hitl.model.values import Event
from ace_hitl.workspace.alert_spool import AlertSpool
from ace_hitl.workspace.workspace import Caller, Workspace

if TYPE_CHECKING:
    from ace_hitl.workspace.team import Team

_FACE = "notification"
_PRESSER = "signed link"
"""With a space, which no token's name has."""


def verified(local: Workspace, team: "Team | None", link: str) -> Callable[[], Event]:
    """For a server: the press of a link whose signature holds."""
    if not team:
        decision = links.verify(AlertSpool(local.project_checkout), link)
        return lambda: _press(Workspace(local.directory, Caller.local(_FACE), local.warn), decision)
    from ace_hitl.alerts.team_backend import verify

    decision, project = verify(team, link)
    caller = Caller(_PRESSER, _FACE, role="operator")
    return lambda: _press(team.open_project(project, caller, local.warn), decision)


def _press(workspace: Workspace, decision: links.Decision) -> Event:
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
    reply = Reply("", expect=digest, choices=(choice,))
    return settle(*workspace.stores.locate(event.id, "all"), reply, detach=True)
