"""The process that waits out a burst, looks again, sends what is still true, and ends."""

import os
import time
from collections.abc import Callable
from contextlib import suppress

from ace_hitl.alerts.desk import RUNG, TENDED, Desk
from ace_hitl.alerts.notices import Attempt, Send, notice_of
from ace_hitl.alerts.office import HomeOffice, Office
from ace_hitl.alerts.outlook import look
from ace_hitl.model import schedule
from ace_hitl.model.errors import HitlError
from ace_hitl.model.schedule import Batch, Ledger
from ace_hitl.system.privileges import stay_the_same_user
from ace_hitl.workspace.workspace import Workspace

SENDER = "sender"
"""Stands for a target, in a fault that is none's."""
_GLANCE_S = 0.1


def main(send: Send, directory: str, lock: int | None) -> None:
    stay_the_same_user()  # This process holds its user's credentials, on several threads.
    workspace = Workspace(directory, "notify", None, lambda _: None)
    desk = Desk(workspace)
    while lock is not None:
        try:
            _work(Shift(HomeOffice(workspace), send), desk)
            desk.note_fault(SENDER, None)
        except Exception as error:  # Nobody reads this process's output.
            is_ours = isinstance(error, HitlError | OSError)
            with suppress(OSError):
                desk.note_fault(SENDER, str(error) if is_ours else type(error).__name__)
            return
        os.close(lock)
        lock = desk.take_lock() if desk.is_rung() else None


def _work(shift: "Shift", desk: Desk) -> None:
    """From taking the lock until nothing is owed."""
    while True:
        desk.hear(RUNG)
        due = shift.look_and_send(tended=desk.hear(TENDED))
        if not (due or shift.is_sending):
            return
        while not (shift.settle() or desk.is_rung() or (due and due <= time.time())):
            time.sleep(_GLANCE_S)


class Shift:
    """For as long as nobody else has the ledger. Each target has one send under way at most."""

    def __init__(self, office: Office, send: Send):
        self._office, self._send = office, send
        self._ledger = self._saved = office.read_ledger()
        self._under_way: dict[str, tuple[Batch, Attempt]] = {}

    @property
    def is_sending(self) -> bool:
        return bool(self._under_way)

    def look_and_send(
        self, *, tended: bool, may_send: Callable[[], bool] = lambda: True
    ) -> float | None:
        """When the next message is due."""
        office, targets = self._office, self._office.targets()
        outlook = look(office.open(), targets, self._ledger, tended=tended)
        if not may_send():
            return None
        self._save(outlook.ledger)
        urls, later = {target.id: target.url for target in targets.all}, []
        for batch in sorted(outlook.batches()):
            if batch.target in self._under_way:
                continue
            if batch.due > time.time():
                later.append(batch.due)
                continue
            alerts = [outlook.alerts[key] for key in batch.keys]
            notice = notice_of(office, targets.settings, batch.stage, alerts)
            if may_send():
                attempt = Attempt(self._send, urls[batch.target], notice)
                self._under_way[batch.target] = batch, attempt
        return min(later, default=None)

    def settle(self) -> bool:
        """Whether a send has ended."""
        over = [(batch, attempt) for batch, attempt in self._under_way.values() if attempt.is_over]
        for batch, attempt in over:
            del self._under_way[batch.target]
            fault = attempt.finish(self._office, batch.target)
            self._save(schedule.settle(self._ledger, batch, time.time(), sent=not fault))
        return bool(over)

    def _save(self, ledger: Ledger) -> None:
        """If this fails, what was sent is still known here, and is saved with the next."""
        self._ledger = ledger
        if ledger != self._saved:
            self._office.save_ledger(self._saved, ledger)
            self._saved = ledger
