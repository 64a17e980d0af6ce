"""A project's alerts: its targets by this server's settings, its ledger in the database, and links
that any server can check."""

import hmac
from functools import partial

from ace_hitl.alerts import links
from ace_hitl.alerts.targets import Targets, project_targets
from ace_hitl.model.record import SYSTEM
from ace_hitl.model.schedule import Ledger
from ace_hitl.store.postgres import ledgers
from ace_hitl.workspace.team import Team
from ace_hitl.workspace.workspace import Caller, Workspace


class TeamBackend:
    def __init__(self, team: Team, project: str):
        self._team, self.name = team, project

    def open(self) -> Workspace:
        return self._team.open_project(self.name, Caller(SYSTEM, "notify"), self._team.local.warn)

    def targets(self) -> Targets:
        return project_targets(self._team.local, self.name)

    def read_ledger(self) -> Ledger:
        return ledgers.read_alerts(self._team.database, self.name)

    def save_ledger(self, before: Ledger, after: Ledger) -> None:
        ledgers.save_alerts(self._team.database, self.name, before, after)

    def note_fault(self, target: str, fault: str | None) -> None:
        for each in self.targets().all if fault else ():
            if each.id == target:
                self._team.local.warn(f"{each.name} {fault} To try it: ace-hitl notify test")

    def sign(self, decision: links.Decision) -> str:
        return links.signed(decision, partial(_signature, self._team), self.name)


def verify(team: Team, link: str) -> tuple[links.Decision, str]:
    """With its project."""
    return links.read(link, partial(_signature, team))


def _signature(team: Team, claim: str) -> str:
    return hmac.new(team.database.key().derived("links"), claim.encode(), "sha256").hexdigest()
