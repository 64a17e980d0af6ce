"""A project's workspace for somebody who has no token: the leader, or a person in Slack."""

from collections.abc import Callable
from datetime import UTC, datetime

from ace_hitl.model.team import Member, Project
from ace_hitl.workspace.team_database import Team
from ace_hitl.workspace.workspace import Workspace


def acting_in(
    team: Team, name: str, person: str | None, face: str, warn: Callable[[str], None]
) -> Workspace:
    """With the project's approvers as they are now. A `person` may do what an operator may."""
    from ace_hitl.store.postgres import roster

    [project] = roster.projects(team.database, name) or [Project(name)]
    member = Member(person, "operator", name, datetime.now(UTC)) if person else None
    workspace = team.workspace(project, member, face, warn)
    workspace.user = person or "ace-hitl"
    return workspace
