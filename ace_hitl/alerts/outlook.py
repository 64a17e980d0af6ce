"""One look at the settings, every worktree and the ledger."""

import time
from collections.abc import Iterator
from typing import NamedTuple

from ace_hitl.alerts.office import HomeOffice
from ace_hitl.alerts.targets import Targets
from ace_hitl.lifecycle.alerts import current
from ace_hitl.lifecycle.core import Lifecycle
from ace_hitl.model import schedule
from ace_hitl.model.alerts import Alert
from ace_hitl.model.schedule import Batch, Ledger
from ace_hitl.sessions import finding
from ace_hitl.workspace.store_handle import Site
from ace_hitl.workspace.workspace import Workspace


class Outlook(NamedTuple):
    targets: Targets
    alerts: dict[str, Alert]
    ledger: Ledger

    def batches(self) -> list[Batch]:
        return list(schedule.batches(self.ledger, self.targets.plan, time.time()))


def look(workspace: Workspace, targets: Targets, ledger: Ledger, *, tended: bool) -> Outlook:
    settings, call = targets.settings, workspace.call()

    def in_store(site: Site, lifecycle: Lifecycle) -> Iterator[Alert]:
        if not site.owner:
            yield from current(lifecycle, call, site.whereabouts(None), settings.detail_level)

    def mode_of(session: str | None) -> str:
        found = finding.exactly(workspace, session) if session else None
        return (found and found.stored.record.mode) or settings.mode

    alerts = {alert.key: alert for alert in workspace.visit("all", in_store)}
    local = {name for name in {a.session for a in alerts.values()} if mode_of(name) == "local"}
    muted = {key for key, alert in alerts.items() if alert.session in local}
    after = schedule.advance(ledger, alerts, muted, targets.plan, time.time(), tended=tended)
    return Outlook(targets, alerts, after)


def tend(workspace: Workspace) -> None:
    """Starts a process only when there is work for one."""
    office = HomeOffice(workspace)
    if (targets := office.targets()).all and not office.desk.is_foreign:
        before = office.read_ledger()
        outlook = look(workspace, targets, before, tended=True)
        if outlook.ledger != before or outlook.batches():
            office.desk.summon(tended=True)
