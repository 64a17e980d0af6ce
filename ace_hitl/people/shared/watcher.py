"""The process that lists events, sessions and reports, and sends only what differs.

It lists after any step in any worktree. What is no step, such as a hand edit, a ping or a waiter
that died, is found by listing now and then besides. Where the store is a server's or a
database, it lists only what needs someone and the latest that were settled.
"""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, cast

from ace_hitl.api.hitl import Hitl
from ace_hitl.model import slack
from ace_hitl.model.choices import labels_of
from ace_hitl.model.errors import HitlError
from ace_hitl.model.folders import ARCHIVE, THREADS
from ace_hitl.model.sessions import Report, Session
from ace_hitl.model.values import Event, Summary

if TYPE_CHECKING:
    from ace_hitl.server.http.hitl import ServedHitl

_BUSY_SHARE, _BURST_S = 0.1, 1.5
_POLL_S = 0.15
_LATEST_SETTLED = 200
_FIRST_DUTY_S_PER_ROW = 0.03
REPORTS_PAGE = 100
_PROGRESS_STEP = 500
_LONGEST = 8_000  # Texts are sent again at every reading.
Opener = Callable[[Callable[[str], None]], Hitl]
"""It is given the callback for warnings."""


class Interval(NamedTuple):
    """In multiples of what a reading cost, within bounds in seconds."""

    times: float
    shortest: float
    longest: float = math.inf


class PeriodicTask:
    def __init__(self, work: Callable[[], None], interval: Interval):
        self._work, self.interval = work, interval
        self._ended, self._cost, self._last_cost = -math.inf, 0.0, math.inf

    def run_if_due(self) -> None:
        times, shortest, longest = self.interval
        if time.monotonic() - self._ended >= max(shortest, min(self._cost * times, longest)):
            self.run()

    def put_off(self, seconds: float) -> None:
        self._ended = time.monotonic() + seconds - self.interval.shortest

    def run(self) -> float:
        """Returns its cost, in seconds of CPU."""
        began = time.thread_time()
        self._work()
        cost = time.thread_time() - began
        # One costly reading, such as the first, says little about the next.
        self._cost, self._last_cost = min(cost, self._last_cost), cost
        self._ended = time.monotonic()
        return cost


class CpuBudget:
    """CPU time for following changes: a few at once, and a small share of a steady stream."""

    def __init__(self, clock: Callable[[], float] = time.monotonic):
        self._clock, self._repaid_at = clock, -math.inf

    def spend(self, cost: float) -> None:
        self._repaid_at = max(self._repaid_at, self._clock()) + cost / _BUSY_SHARE

    @property
    def is_left(self) -> bool:
        return self._repaid_at - self._clock() < _BURST_S / _BUSY_SHARE


_REPORTS, _NUDGING = Interval(1000, 30), Interval(100, 3, 30)
_ALERTING = Interval(100, 3, 30)
_CHECKING = Interval(300, 3, 30)


class _Intervals(NamedTuple):
    mark: Interval
    events: Interval
    duty: Interval
    sessions: Interval
    sessions_in_sight: Interval


_ON_FILES = _Intervals(
    Interval(200, 0, 0.5),
    Interval(100, 0.8, 15),
    Interval(300, 5),
    Interval(200, 2, 30),
    Interval(50, 0.5, 5),
)
# What these cost is mostly another machine's, so it cannot be measured here.
_IN_A_DATABASE = _Intervals(
    Interval(200, 0.25, 0.5),
    Interval(100, 3, 15),
    Interval(300, 30),
    Interval(200, 3, 30),
    Interval(50, 2, 5),
)
_AS_A_CLIENT = _IN_A_DATABASE._replace(mark=Interval(200, 1, 2), events=Interval(100, 5, 30))


class Connection(Protocol):
    def send(self, value: object) -> None: ...

    def receive(self) -> Any: ...

    def poll(self, within_s: float) -> bool: ...


class News(NamedTuple):
    changed: list[Summary]
    gone: list[str]


class Sessions(NamedTuple):
    all: list[Session]


class ReportsWanted(NamedTuple):
    limit: int = REPORTS_PAGE
    level: str | None = None


class Reports(NamedTuple):
    """`latest` are of any level, with the unread errors. `listed` are those that were `wanted`."""

    latest: list[Report]
    listed: list[Report]
    has_older: bool
    wanted: ReportsWanted


class Problems(NamedTuple):
    texts: list[str]


class Listed(NamedTuple):
    """Everything has been sent once."""


class LogGrew(NamedTuple):
    """For the bridge, which also shows what no listing has: messages, and an effect's end."""


class ChangedIds(NamedTuple):
    """The ids that had a step, in a database. On files the server's log watcher tells of them."""

    ids: list[str]


class Progress(NamedTuple):
    text: str


def cut(text: str, command: str) -> str:
    text = text.replace("\r\n", "\n")
    if len(text) <= _LONGEST:
        return text
    return f"{text[:_LONGEST]}\n… {len(text) - _LONGEST:,} more characters: {command}"


def listed_reports(hitl: Hitl, scope: str, wanted: ReportsWanted) -> Reports:
    """An unread error stays, however many reports come after it."""

    def read(limit: int, level: str | None) -> tuple[list[Report], bool]:
        found = hitl.sessions.reports(
            latest=limit + 1, scope=scope, level=level, unread_errors=level in (None, "error")
        )
        older, newest = found[:-limit], found[-limit:]
        kept = [each for each in older if each.level == "error" and not each.read]
        shown = [r._replace(text=cut(r.text, "ace-hitl reports")) for r in (*kept, *newest)]
        return shown, bool(older)

    listed, has_older = read(*wanted)
    latest = read(REPORTS_PAGE, None)[0] if wanted.level else listed
    return Reports(latest, listed, has_older, wanted)


def serve(connection: Connection, directory: str, scope: str, face: str = "inbox") -> None:
    try:
        if face != "inbox":
            from ace_hitl.server.http.service import Service

            Service(directory, lambda _: None)  # It must list only what the server can open.
        watcher = Watcher(connection, directory, scope, face)
    except HitlError as error:  # The settings may have been edited since the face started.
        connection.send(Problems([str(error)]))
    else:
        watcher.run()


class Watcher:
    def __init__(self, connection: Connection, source: str | Opener, scope: str, face: str):
        self._connection, self._scope, self._face = connection, scope, face
        self._source = source
        self._warnings: list[str] = []
        self._hitl = (
            Hitl(source, face=face, on_warning=self._warnings.append, on_progress=self._progress)
            if isinstance(source, str)
            else source(self._warnings.append)
        )
        as_a_child = _AS_A_CLIENT if self._hitl.server_url else _ON_FILES
        self._intervals = as_a_child if isinstance(source, str) else _IN_A_DATABASE
        self._logged: set[tuple[str, datetime, str]] | None = None
        self._problems = {"settings": [*self._warnings]}
        self._sent: dict[type, object] = {}
        self._rows: dict[str, Summary] | None = None
        self._archived: list[Summary] = []
        self._has_stalls = False
        self._reports_wanted = ReportsWanted()
        self._mark, self._steps = "", 0

    def run(self) -> None:
        intervals = self._intervals
        events = PeriodicTask(self._list_events, intervals.events)
        reports = PeriodicTask(self._list_reports, _REPORTS)
        sessions = PeriodicTask(self._list_sessions, intervals.sessions)
        nudging = PeriodicTask(self._nudge_stalled, _NUDGING)
        marking = PeriodicTask(self._read_mark, intervals.mark)
        duty = PeriodicTask(self._read_duty, intervals.duty)
        alerting = [PeriodicTask(self._send_alerts, _ALERTING)] * (intervals is _ON_FILES)
        files = PeriodicTask(
            self._check_files, intervals.duty if intervals is not _ON_FILES else _CHECKING
        )
        listings, budget = (events, reports, sessions), CpuBudget()
        for task in (marking, *listings, files):
            task.run()
        self._connection.send(Listed())
        listed_at = self._mark
        duty.put_off(len(self._rows or ()) * _FIRST_DUTY_S_PER_ROW)
        while True:
            if self._connection.poll(_POLL_S):
                match self._connection.receive():
                    case ReportsWanted() as wanted:
                        self._reports_wanted = wanted
                        reports.run()
                    case in_sight:
                        sessions.interval = (
                            intervals.sessions_in_sight if in_sight else intervals.sessions
                        )
            marking.run_if_due()
            if self._mark != listed_at and budget.is_left:
                listed_at = self._mark
                budget.spend(sum(task.run() for task in listings))
                if self._face == slack.FACE:
                    self._connection.send(LogGrew())
            for task in (duty, files, *alerting, *listings):
                task.run_if_due()
            if self._has_stalls and intervals is not _IN_A_DATABASE:  # There the leader does it.
                nudging.run_if_due()

    def _read_mark(self) -> None:
        with suppress(HitlError):  # The listing reports the same fault.
            before, self._mark = self._mark, self._hitl.change_mark()
            if (
                self._mark != before
                and self._intervals is _IN_A_DATABASE
                and self._face != slack.FACE
            ):
                self._tell_touched(cast("ServedHitl", self._hitl))

    def _tell_touched(self, hitl: "ServedHitl") -> None:
        steps = {(step.id, step.at, step.name) for step in hitl.latest_steps(_LATEST_SETTLED)}
        if self._logged is not None and (new := steps - self._logged):
            self._connection.send(ChangedIds([*{event_id for event_id, _, _ in new}]))
        self._logged = steps

    def _send_if_new(self, news: Sessions | Reports | Problems) -> None:
        if self._sent.get(type(news)) != news:
            self._sent[type(news)] = news
            self._connection.send(news)

    @contextmanager
    def _noting_problems(self, source: str) -> Iterator[None]:
        self._warnings.clear()
        try:
            yield
        except HitlError as error:
            self._warnings.append(str(error))
        self._problems[source] = [*self._warnings]
        self._send_if_new(Problems(sorted({t for each in self._problems.values() for t in each})))

    def _list_events(self) -> None:
        rows = known = self._rows or {}
        with self._noting_problems("events"):
            rows = {row.id: row for row in (*self._archived, *self._listing())}
        changed = [row for row in rows.values() if known.get(row.id) != row]
        gone = [*known.keys() - rows.keys()]
        if changed or gone or self._rows is None:
            self._connection.send(News(changed, gone))
        self._rows = rows

    def _listing(self) -> list[Summary]:
        if not isinstance(self._source, str):  # Its project's approvers may have changed.
            self._hitl = self._source(self._warnings.append)
        if self._intervals is not _ON_FILES:
            return [r for r in self._hitl._latest(_LATEST_SETTLED, self._scope) if not r.thread]
        return [
            row
            for folder in self._hitl.counts(scope=self._scope)
            if folder not in (ARCHIVE, THREADS)
            for row in self._hitl.summaries(folder=folder, scope=self._scope)
            if not row.thread
        ]

    def _list_sessions(self) -> None:
        with self._noting_problems("sessions"):
            found = self._hitl.sessions.list(scope=self._scope)
            self._has_stalls = any(s.status == "stalled" and not s.escalated_at for s in found)
            self._send_if_new(Sessions(found))
        if not self._has_stalls:
            self._problems.pop("nudging", None)

    def _check_files(self) -> None:
        """The settings and the policy. What the start said of them goes once it is mended."""
        with self._noting_problems("files"):
            self._warnings += self._hitl.trust._problems()
            self._problems["settings"] = [
                text for text in self._problems["settings"] if text not in self._warnings
            ]

    def _nudge_stalled(self) -> None:
        with self._noting_problems("nudging"):
            self._hitl.sessions.tend(scope=self._scope)

    def _send_alerts(self) -> None:
        with self._noting_problems("alerts"):
            self._hitl.notifications.tend()

    def _list_reports(self) -> None:
        with self._noting_problems("reports"):
            self._send_if_new(listed_reports(self._hitl, self._scope, self._reports_wanted))

    def _read_duty(self) -> None:
        """What no listing of live folders shows. It reads every open event, so it is rare."""
        with suppress(HitlError):  # The listing reports the same fault.
            duty = self._hitl.duty(scope=self._scope, with_changes=False)
            self._archived = [_escalated_row(e) for e in duty.escalated if e.folder == ARCHIVE]
            self._problems["lost"] = [
                f"{entry.id} was deleted while open: {entry.title}. "
                f"To clear this: ace-hitl duty --ack {entry.id}"
                for entry in duty.lost
            ]

    def _progress(self, what: str, done: int, total: int) -> None:
        self._steps += 1
        if self._rows is None and self._steps % _PROGRESS_STEP == 0:
            self._connection.send(Progress(f"{what}: {done:,} of {total:,}"))


def _escalated_row(event: Event) -> Summary:
    shared = {name: getattr(event, name, None) for name in Summary._fields}
    own = {"marks": ("escalated",), "chosen": labels_of(event.selected, event.choices)}
    return Summary._make((shared | own).values())._replace(approvers=(), for_others=False)
