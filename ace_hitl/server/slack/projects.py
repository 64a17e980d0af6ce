"""A team's projects, each of which is to the bridge what a repository is."""

from collections.abc import Callable

from ace_hitl.model.errors import InvalidInputError
from ace_hitl.model.ids import hex_of
from ace_hitl.model.sessions import NamedWorkspace
from ace_hitl.model.slack import SlackSettings
from ace_hitl.server.slack.hitl import SlackHitl
from ace_hitl.server.slack.ledger import Ledger
from ace_hitl.server.slack.repositories import Repository
from ace_hitl.settings import structured
from ace_hitl.store.postgres.election import Term
from ace_hitl.store.postgres.ledgers import SlackTables
from ace_hitl.workspace.team import Team

__all__ = ["Project", "Team", "Term", "with_channels"]


class Project(Repository):
    """For one term. Its only workspace has the project's name, and no folder."""

    def __init__(self, team: Team, named: NamedWorkspace, term: Term, warn: Callable[[str], None]):
        self._team, self.name, self._warn = team, named.name, warn
        self.top, self.key = f"project {named.name}", hex_of(named.name)[:8]
        self.workspaces, self.workspace_of = [named], lambda _: named
        tables, channel = SlackTables(team.database, term), str(named.channel)
        self.ledgers = {channel: Ledger(tables, f"{named.name}/{channel}")}

    def hitl(self, person: str | None = None) -> SlackHitl:
        return SlackHitl.in_project(self._team, self.name, person, self._warn)

    def hitl_for(self, workspace: NamedWorkspace, person: str) -> SlackHitl:
        return self.hitl(person)

    def settings(self) -> SlackSettings:
        """Read anew. A project that has been taken out of them has nobody."""
        return structured.slack_by_project(self._team.local.load_settings()).get(
            self.name, SlackSettings({}, ())
        )


def with_channels(team: Team) -> list[NamedWorkspace]:
    found = structured.slack_by_project(team.local.load_settings())
    if empty := [name for name, settings in found.items() if not settings.users]:
        raise InvalidInputError(
            f"Nobody could answer project '{empty[0]}' from Slack. In ~/.ace/hitl/config.yml, "
            "set slack_users beside its slack_channel, to a list of member ids.",
            code="invalid_settings",
        )
    if not found:
        raise InvalidInputError(
            "No channel is set. In ~/.ace/hitl/config.yml, set slack_channel to a channel's id, "
            "at the top level for the project 'default', or under projects.NAME.",
            code="invalid_settings",
        )
    return [settings.workspaces[0] for settings in found.values()]
