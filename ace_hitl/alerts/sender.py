"""Finds the alerts that are due, and sends them.

The sender is a process that waits out a burst, checks again, sends what is still true, and ends.
"""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple
from urllib.parse import quote

from ace_hitl.alerts import links
from ace_hitl.alerts.backend import AlertBackend, LocalBackend
from ace_hitl.alerts.targets import Targets
from ace_hitl.lifecycle.alerts import current
from ace_hitl.lifecycle.core import Lifecycle
from ace_hitl.lifecycle.listing import show
from ace_hitl.model import schedule
from ace_hitl.model.alerts import Alert, Notice, Stage, is_plain_approval
from ace_hitl.model.errors import HitlError
from ace_hitl.model.plain_http import is_exposed
from ace_hitl.model.schedule import Batch, Ledger
from ace_hitl.model.times import iso
from ace_hitl.policy.reviewing import reviewed
from ace_hitl.sessions import lookup
from ace_hitl.settings.loading import Settings
from ace_hitl.system.privileges import stay_the_same_user
from ace_hitl.workspace.alert_spool import CHANGED, FROM_FACE, AlertSpool
from ace_hitl.workspace.store_handle import StoreHandle
from ace_hitl.workspace.workspace import Caller, Workspace

Send = Callable[[str, Notice], str | None]
"""To a URL. It returns why that failed, in words that hold no credential."""
_SEND_TIMEOUT_S = 20
SENDER = "sender"
"""Stands for a target, in a fault that is none's."""
_POLL_S = 0.1


def main(send: Send, directory: str, lock: int | None) -> None:
    stay_the_same_user()  # This process holds its user's credentials, on several threads.
    workspace = Workspace(directory, Caller.local("notify"), lambda _: None)
    spool = AlertSpool(workspace.project_checkout)
    while lock is not None:
        try:
            _work(Sender(LocalBackend(workspace), send), spool)
            spool.note_fault(SENDER, None)
        except Exception as error:  # Nobody reads this process's output.
            is_ours = isinstance(error, HitlError | OSError)
            with suppress(OSError):
                spool.note_fault(SENDER, str(error) if is_ours else type(error).__name__)
            return
        os.close(lock)
        lock = spool.take_lock() if spool.has_request() else None


def _work(sender: "Sender", spool: AlertSpool) -> None:
    """From taking the lock until nothing is owed."""
    while True:
        spool.take_request(CHANGED)
        due = sender.send_due(from_face=spool.take_request(FROM_FACE))
        if not (due or sender.is_sending):
            return
        while not (sender.settle() or spool.has_request() or (due and due <= time.time())):
            time.sleep(_POLL_S)


class Sender:
    """It owns the ledger while it lives. Each target has one send under way at most."""

    def __init__(self, backend: AlertBackend, send: Send):
        self._backend, self._send = backend, send
        self._ledger = self._saved = backend.read_ledger()
        self._under_way: dict[str, tuple[Batch, Attempt]] = {}

    @property
    def is_sending(self) -> bool:
        return bool(self._under_way)

    def send_due(
        self, *, from_face: bool, may_send: Callable[[], bool] = lambda: True
    ) -> float | None:
        """When the next message is due."""
        backend, targets = self._backend, self._backend.targets()
        found = due_alerts(backend.open(), targets, self._ledger, from_face=from_face)
        if not may_send():
            return None
        self._save(found.ledger)
        urls, later = {target.id: target.url for target in targets.all}, []
        for batch in sorted(found.batches()):
            if batch.target in self._under_way:
                continue
            if batch.due > time.time():
                later.append(batch.due)
                continue
            alerts = [found.alerts[key] for key in batch.keys]
            notice = notice_of(backend, targets.settings, batch.stage, alerts)
            if may_send():
                attempt = Attempt(self._send, urls[batch.target], notice)
                self._under_way[batch.target] = batch, attempt
        return min(later, default=None)

    def settle(self) -> bool:
        """Whether a send has ended."""
        over = [(batch, attempt) for batch, attempt in self._under_way.values() if attempt.is_over]
        for batch, attempt in over:
            del self._under_way[batch.target]
            fault = attempt.finish(self._backend, batch.target)
            self._save(schedule.settle(self._ledger, batch, time.time(), sent=not fault))
        return bool(over)

    def _save(self, ledger: Ledger) -> None:
        """If this fails, what was sent is still known here, and is saved with the next."""
        self._ledger = ledger
        if ledger != self._saved:
            self._backend.save_ledger(self._saved, ledger)
            self._saved = ledger


class DueAlerts(NamedTuple):
    """By the settings, every worktree and the ledger, as they were at one moment."""

    targets: Targets
    alerts: dict[str, Alert]
    ledger: Ledger

    def batches(self) -> list[Batch]:
        return list(schedule.batches(self.ledger, self.targets.plan, time.time()))


def due_alerts(
    workspace: Workspace, targets: Targets, ledger: Ledger, *, from_face: bool
) -> DueAlerts:
    settings, call = targets.settings, workspace.call()

    def in_store(handle: StoreHandle, lifecycle: Lifecycle) -> Iterator[Alert]:
        if not handle.owner:
            place = handle.worktree_and_branch(None)
            yield from current(lifecycle, call, place, settings.detail_level)

    alerts = {alert.key: alert for alert in workspace.stores.visit("all", in_store)}
    local = {s for s in {a.session for a in alerts.values()} if lookup.is_local(workspace, s)}
    muted = {key for key, alert in alerts.items() if alert.session in local}
    after = schedule.advance(ledger, alerts, muted, targets.plan, time.time(), from_face=from_face)
    return DueAlerts(targets, alerts, after)


def start_if_due(workspace: Workspace) -> None:
    """Starts a process only when there is work for one. A client leaves this to its server, and a
    team to its leader."""
    if not workspace.has_own_files:
        return
    backend = LocalBackend(workspace)
    if (targets := backend.targets()).all and not backend.spool.is_foreign:
        before = backend.read_ledger()
        found = due_alerts(workspace, targets, before, from_face=True)
        if found.ledger != before or found.batches():
            backend.spool.start_sender(from_face=True)


def notice_of(
    backend: AlertBackend, settings: Settings, stage: Stage, alerts: Sequence[Alert]
) -> Notice:
    public_url, allows_http = settings.public_url, settings.allow_http
    oldest_first = tuple(sorted(alerts, key=lambda alert: alert.at))
    notice = Notice(stage, backend.name, oldest_first, public_url and f"{public_url}/")
    notice = notice._replace(allows_http=allows_http)
    if len(alerts) != 1 or alerts[0].kind == "report":
        return notice
    notice = notice._replace(link=public_url and f"{public_url}/e/{quote(alerts[0].id, safe='')}")
    with suppress(HitlError):  # Its title alone is better than no word.
        workspace = backend.open()
        with workspace.open_event(alerts[0].id, "all") as (handle, lifecycle, event_id):
            event = show(lifecycle, workspace.call(), event_id)
        notice = notice._replace(event=reviewed(handle, event))
        is_safe = public_url and (allows_http or not is_exposed(public_url))
        if is_safe and is_plain_approval(event) and not event.approvers:  # A link names nobody.
            decisions = (links.Decision(event.id, c.id, event.digest) for c in event.choices)
            buttons = ((d.choice, f"{public_url}/act/{backend.sign(d)}") for d in decisions)
            notice = notice._replace(buttons=tuple(buttons))
    return notice


class Attempt:
    """One send, in a thread that is left behind if it takes too long."""

    def __init__(self, send: Send, url: str, notice: Notice):
        self.fault: str | None = f"It did not finish within {_SEND_TIMEOUT_S} seconds."
        self._deadline = time.monotonic() + _SEND_TIMEOUT_S
        self._thread = threading.Thread(target=self._run, args=(send, url, notice), daemon=True)
        self._thread.start()

    def _run(self, send: Send, url: str, notice: Notice) -> None:
        try:
            self.fault = send(url, notice)
        except Exception as error:  # Its text may quote the URL.
            self.fault = f"Sending failed with an unexpected {type(error).__name__}."

    @property
    def is_over(self) -> bool:
        return not self._thread.is_alive() or time.monotonic() > self._deadline

    def finish(self, backend: AlertBackend, target: str) -> str | None:
        """Why it failed, which `doctor` then shows until a send works."""
        self._thread.join(max(0, self._deadline - time.monotonic()))
        fault = self.fault
        with suppress(OSError, HitlError):
            backend.note_fault(target, fault and f"failed at {iso(datetime.now(UTC))}. {fault}")
        return fault
