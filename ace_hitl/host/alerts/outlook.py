"""One look at the settings, every worktree and the ledger."""

import json
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from ace_hitl.host import sessions
from ace_hitl.host.alerts.desk import Desk
from ace_hitl.host.alerts.targets import Targets, read_targets
from ace_hitl.host.site import Site
from ace_hitl.host.workspace import Workspace
from ace_hitl.lifecycle.alerts import current
from ace_hitl.lifecycle.core import Lifecycle
from ace_hitl.model import schedule
from ace_hitl.model.alerts import Alert
from ace_hitl.model.errors import BrokenFileError
from ace_hitl.model.plain import from_plain, to_json
from ace_hitl.model.schedule import Batch, Entry, Ledger
from ace_hitl.model.text import MIB
from ace_hitl.store.files import disk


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
        found = sessions.exactly(workspace, session) if session else None
        return (found and found.stored.record.mode) or settings.mode

    alerts = {alert.key: alert for alert in workspace.visit("all", in_store)}
    local = {name for name in {a.session for a in alerts.values()} if mode_of(name) == "local"}
    muted = {key for key, alert in alerts.items() if alert.session in local}
    after = schedule.advance(ledger, alerts, muted, targets.plan, time.time(), tended=tended)
    return Outlook(targets, alerts, after)


def tend(workspace: Workspace) -> None:
    """Starts a process only when there is work for one."""
    targets, desk = read_targets(workspace), Desk(workspace)
    if targets.all and not desk.is_foreign:
        before = read_ledger(desk)
        outlook = look(workspace, targets, before, tended=True)
        if outlook.ledger != before or outlook.batches():
            desk.summon(tended=True)


def read_ledger(desk: Desk) -> Ledger:
    """A damaged one is begun anew, at the price of one repeated message."""
    with disk.explained(desk.folder), suppress(BrokenFileError, TypeError, ValueError):
        saved = json.loads(disk.read_if_there(f"{desk.folder}/ledger.json", 256 * MIB) or "[]")
        return {entry.key: entry for entry in from_plain(tuple[Entry, ...], saved)}
    return {}


def save_ledger(desk: Desk, ledger: Ledger) -> None:
    disk.write(f"{desk.folder}/ledger.json", to_json([*ledger.values()]), 0o600)
