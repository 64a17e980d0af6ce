"""The process that lists the stores again and again, and sends only what differs.

It rests in proportion to what a listing costs, so its share of a core is the same for any store.
"""

import os
import time
from contextlib import suppress
from typing import NamedTuple

from ace_hitl.api import Hitl
from ace_hitl.model.errors import HitlError
from ace_hitl.model.folders import ARCHIVE
from ace_hitl.model.values import Event, Summary
from ace_hitl.people.inbox.wire import Wire

_GLANCE_S = 0.4
_REST_PER_LISTING, _REST_WHEN_BUSY, _LONGEST_REST_S = 70, 3, 15
_REST_PER_DUTY, _SHORTEST_DUTY_REST_S, _FIRST_DUTY_S_PER_ROW = 300, 5, 0.03
_PROGRESS_STEP = 500


class News(NamedTuple):
    changed: list[Summary]
    gone: list[str]
    problems: list[str]


class Progress(NamedTuple):
    text: str


def serve(wire: Wire, directory: str, scope: str) -> None:
    _Watcher(wire, directory, scope).run()


class _Watcher:
    def __init__(self, wire: Wire, directory: str, scope: str):
        self._wire, self._scope = wire, scope
        self._warnings: list[str] = []
        self._hitl = Hitl(
            directory, face="inbox", on_warning=self._warnings.append, on_progress=self._progress
        )
        self._of_settings = [*self._warnings]
        self._rows: dict[str, Summary] = {}
        self._problems: list[str] | None = None
        self._archived: list[Summary] = []
        self._lost: list[str] = []
        self._shelves: set[str] = set()
        self._steps = 0

    def run(self) -> None:
        duty_due = last_cost = 0.0
        while True:
            stamps, began = self._stamps(), time.process_time()
            self._report()
            cost = time.process_time() - began
            duty_due = duty_due or time.monotonic() + len(self._rows) * _FIRST_DUTY_S_PER_ROW
            # One dear listing, such as the first, says little about the next.
            self._rest(min(cost, last_cost), stamps)
            last_cost = cost
            if time.monotonic() >= duty_due:
                began = time.process_time()
                self._read_duty()
                rest = (time.process_time() - began) * _REST_PER_DUTY
                duty_due = time.monotonic() + max(rest, _SHORTEST_DUTY_REST_S)

    def _report(self) -> None:
        self._warnings[:] = self._of_settings
        try:
            rows = {row.id: row for row in (*self._archived, *self._listing())}
        except HitlError as error:
            rows = self._rows
            self._warnings.append(str(error))
        problems = sorted({*self._warnings, *self._lost})
        changed = [row for row in rows.values() if self._rows.get(row.id) != row]
        gone = [*self._rows.keys() - rows.keys()]
        if changed or gone or problems != self._problems:
            self._wire.send(News(changed, gone, problems))
        self._rows, self._problems = rows, problems
        self._shelves.update(row.path.rsplit("/", 2)[0] for row in changed if row.path)

    def _listing(self) -> list[Summary]:
        return [
            row
            for folder in self._hitl.counts(scope=self._scope)
            if folder != ARCHIVE
            for row in self._hitl.summaries(folder=folder, scope=self._scope)
        ]

    def _read_duty(self) -> None:
        """What no listing of live folders shows. It reads every open event, so it is rare."""
        with suppress(HitlError):  # The listing reports the same fault.
            duty = self._hitl.duty(scope=self._scope)
            self._archived = [_escalated_row(e) for e in duty.escalated if e.folder == ARCHIVE]
            self._lost = [
                f"{entry.id} was open when its worktree was removed: {entry.title}. "
                f"To clear this: ace-hitl duty --ack {entry.id}"
                for entry in duty.lost
            ]

    def _rest(self, cost: float, stamps: dict[str, int]) -> None:
        """A new event changes the folder that it lands in, and that cuts a long rest short."""
        began = time.monotonic()
        while not self._wire.has_mail(_GLANCE_S):
            rested = time.monotonic() - began
            if rested >= min(cost * _REST_PER_LISTING, _LONGEST_REST_S):
                return
            if rested >= cost * _REST_WHEN_BUSY and self._stamps() != stamps:
                return
        self._wire.receive()  # Nothing is ever sent, so this finds the socket closed.

    def _stamps(self) -> dict[str, int]:
        stamps = {}
        for shelf in self._shelves:
            with suppress(OSError):
                stamps[shelf] = os.stat(shelf).st_mtime_ns
        return stamps

    def _progress(self, what: str, done: int, total: int) -> None:
        self._steps += 1
        if self._problems is None and self._steps % _PROGRESS_STEP == 0:
            self._wire.send(Progress(f"{what}: {done:,} of {total:,}"))


def _escalated_row(event: Event) -> Summary:
    shared = {name: getattr(event, name, None) for name in Summary._fields}
    return Summary._make((shared | {"marks": ("escalated",)}).values())
