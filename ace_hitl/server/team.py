"""A team's tokens and projects, for the command line. None of this is public."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import cast, get_args

from ace_hitl.api.hitl import Hitl
from ace_hitl.model.record import Role
from ace_hitl.model.team import DEFAULT_PROJECT, Member, Project, Recovery, hash_of, new_token
from ace_hitl.model.text import among
from ace_hitl.policy.files import require_person
from ace_hitl.server import team_admin
from ace_hitl.workspace.team import Team
from ace_hitl.workspace.workspace import Caller, Workspace


class TeamAdmin:
    def __init__(self, workspace: Workspace):
        self._workspace = workspace

    def create(self, name: str, role: str, project: str | None) -> tuple[Member, str]:
        [known], token = among((role,), get_args(Role), "role"), new_token()
        member = team_admin.admit(self._workspace, name, cast(Role, known), project, hash_of(token))
        return member, token

    def members(self, project: str | None) -> list[Member]:
        return team_admin.members(self._workspace, project)

    def revoke(self, name: str, project: str | None) -> Member:
        return team_admin.revoke(self._workspace, name, project)

    def projects(self) -> list[Project]:
        return team_admin.projects(self._workspace)

    def set_project(
        self, name: str, approvers: list[str] | None, policy: str | None, policy_file: str
    ) -> Project:
        if policy is not None:
            require_person(self._workspace, "change a server's policy")
        policy = policy and team_admin.checked_policy(policy, policy_file)
        return team_admin.set_project(self._workspace, name, approvers, policy)


def recover(hitl: Hitl, database: str, keep: Sequence[str], **flags: bool) -> Recovery:
    team = Team(database, hitl._workspace, recovering=True)
    from ace_hitl.server import recovering

    with closing(team.database):
        return recovering.recover(team, keep, **flags)


@contextmanager
def open_admin(hitl: Hitl, database: str | None) -> Iterator[TeamAdmin]:
    """In the `database` itself, or else through the server that `hitl` reaches."""
    local = hitl._workspace
    if database is not None:
        team, caller = Team(database, local), Caller.local(local.caller.face)
        with closing(team.database):
            yield TeamAdmin(team.workspace(Project(DEFAULT_PROJECT), caller, local.warn))
    else:
        local.require_client(
            "Tokens and projects are a team server's. Give --database URL, or set ACE_HITL_URL "
            "and an admin's ACE_HITL_TOKEN."
        )
        yield TeamAdmin(local)
