"""What the live watcher finds, as server-sent events for any number of readers."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Iterable
from contextlib import aclosing, suppress
from functools import cache, partial
from operator import attrgetter

from ace_hitl.model.errors import HitlError
from ace_hitl.model.plain import to_json
from ace_hitl.model.sessions import Session
from ace_hitl.model.values import Summary
from ace_hitl.people.shared.child_process import ChildProcess
from ace_hitl.people.shared.watcher import ChangedIds, Listed, News, Problems, Reports, Sessions
from ace_hitl.people.shared.watcher_thread import WatcherThread
from ace_hitl.people.web.replies import event_row, session_row
from ace_hitl.server.http.service import Service

_LATEST_SETTLED = 100
_BEAT_S, _RESTART_S = 15, 2
# The waits that a step wakes come before the readers, who get a steady flow in batches.
_TOUCH_DELAY_S, _TOUCH_EVERY_S = 0.02, 0.25
_AGE = attrgetter("created_at", "id")
_MOST_BEHIND = 1024 * 1024


class _Reader:
    """One that falls too far behind is sent a snapshot in place of all that it has missed."""

    def __init__(self, person: str | None) -> None:
        self.person = person
        self.unsent: bytearray | None = None
        self.has_news = asyncio.Event()

    def add(self, frame: bytes) -> None:
        if self.unsent is not None and len(self.unsent) > _MOST_BEHIND:
            self.unsent = None
        if self.unsent is not None:
            self.unsent += frame
        self.has_news.set()


class Changes:
    def __init__(
        self, start: Callable[[], ChildProcess | WatcherThread], warn: Callable[[str], None]
    ):
        self._start, self._warn = start, warn
        self._readers: set[_Reader] = set()
        self._rows: dict[str, Summary] = {}
        self._settled: dict[str, None] = {}
        self._lists: dict[str, object] = {"reports": [], "problems": []}
        self._sessions: list[Session] = []
        self._touched: dict[str, None] = {}
        self._told_at = 0.0
        self._snapshots: dict[str | None, bytes] = {}
        self._is_listed = self._is_closed = False

    async def follow(self) -> None:
        while True:
            link = self._start()
            try:
                await link.send(True)  # A page may be showing the sessions.
                await self._take_from(link)
            except HitlError:
                self._warn("The process that lists events has ended. It is being started again.")
            finally:
                link.close()
            await asyncio.sleep(_RESTART_S)

    async def _take_from(self, link: ChildProcess | WatcherThread) -> None:
        is_first = True
        while True:
            match await link.receive():
                case News(changed, gone):
                    if is_first:
                        gone = [*self._rows.keys() - {row.id for row in changed}]
                    self._take_rows(changed, gone)
                    is_first = False
                case Sessions(sessions):
                    self._sessions = sessions
                    is_personal = any(each.reply_seen_by for each in sessions)
                    self._tell("sessions", self._sessions_for, is_personal)
                case Reports(reports):
                    self._take_list("reports", reports)
                case Problems(texts):
                    self._take_list("problems", texts)
                case ChangedIds(ids):
                    self.touch(ids)
                case Listed():
                    self._is_listed = True
                    self._tell_all(b"")

    def _take_rows(self, changed: list[Summary], gone: list[str]) -> None:
        before = {*self._rows}
        for event_id in gone:
            self._rows.pop(event_id, None)
            self._settled.pop(event_id, None)
        for row in sorted(changed, key=_AGE):
            self._rows[row.id] = row
            self._settled.pop(row.id, None)
            if not row.open and "escalated" not in row.marks:
                self._settled[row.id] = None
        # One that has only just been settled is told of, however many came with it.
        for event_id in [*self._settled][:-_LATEST_SETTLED]:
            del self._settled[event_id], self._rows[event_id]
        left = [*(before | {row.id for row in changed}) - self._rows.keys()]
        if changed and self._is_listed:
            is_personal = any(row.approvers for row in changed)
            self._tell(
                "events", lambda to: {"changed": _spelled(changed, to), "gone": []}, is_personal
            )
        if left and self._is_listed:
            self._tell("events", lambda _: {"changed": [], "gone": left})

    def _sessions_for(self, person: str | None) -> list[dict[str, object]]:
        return [session_row(each.for_person(person) if person else each) for each in self._sessions]

    def _take_list(self, name: str, items: object) -> None:
        self._lists[name] = items
        self._tell(name, lambda _: items)

    def touch(self, ids: list[str]) -> None:
        if not self._touched:
            loop = asyncio.get_running_loop()
            self._told_at = max(loop.time() + _TOUCH_DELAY_S, self._told_at + _TOUCH_EVERY_S)
            loop.call_at(self._told_at, self._tell_touched)
        self._touched |= dict.fromkeys(ids)

    def _tell_touched(self) -> None:
        self._tell_all(_frame("touched", {"ids": [*self._touched]}))
        self._touched.clear()

    def _tell(
        self, name: str, value_for: Callable[[str | None], object], is_personal: bool = False
    ) -> None:
        self._snapshots.clear()
        frame = cache(lambda person: _frame(name, value_for(person)))
        for reader in self._readers:
            reader.add(frame(reader.person if is_personal else None))

    def _tell_all(self, frame: bytes) -> None:
        for reader in self._readers:
            reader.add(frame)

    def close(self) -> None:
        self._is_closed = True
        self._tell_all(b"")

    @property
    def is_read(self) -> bool:
        return bool(self._readers)

    async def stream(self, person: str | None) -> AsyncGenerator[bytes, None]:
        """On a team, each `person` has questions that are for others, and replies unseen."""
        reader = _Reader(person)
        self._readers.add(reader)
        try:
            while not self._is_closed:
                reader.has_news.clear()
                if self._is_listed:
                    unsent, reader.unsent = reader.unsent, bytearray()
                    news = self._whole(person) if unsent is None else bytes(unsent)
                    yield news or _frame("beat", {})
                with suppress(TimeoutError):
                    async with asyncio.timeout(_BEAT_S):
                        await reader.has_news.wait()
        finally:
            self._readers.discard(reader)

    def _whole(self, person: str | None) -> bytes:
        if person not in self._snapshots:
            rows = _spelled(sorted(self._rows.values(), key=_AGE), person)
            sessions = self._sessions_for(person)
            whole = _frame("snapshot", {"events": rows, "sessions": sessions, **self._lists})
            self._snapshots[person] = b"retry: 1000\n" + whole
        return self._snapshots[person]


class Listings:
    """Files are followed all the time, and a team's project only while somebody reads it."""

    def __init__(self, service: Service):
        self._service, self._is_closed = service, False
        self._followed: dict[str | None, tuple[Changes, asyncio.Task[None]]] = {}

    def follow(self, project: str | None) -> Changes:
        if project not in self._followed:
            service = self._service
            start: Callable[[], ChildProcess | WatcherThread] = partial(
                ChildProcess, "watcher", directory=service.directory, scope="all", face="web"
            )
            if project:
                start = partial(WatcherThread, partial(service.open_project, project, "web"), "web")
            changes = Changes(start, service.warn)
            self._followed[project] = changes, asyncio.create_task(changes.follow())
        return self._followed[project][0]

    async def stream(self, project: str | None, person: str | None) -> AsyncGenerator[bytes, None]:
        if self._is_closed:
            return
        changes = self.follow(project)
        following = self._followed[project]
        try:
            async with aclosing(changes.stream(person)) as frames:
                async for frame in frames:
                    yield frame
        finally:
            if project and not changes.is_read and self._followed.get(project) is following:
                self._followed.pop(project)[1].cancel()

    def close(self) -> None:
        self._is_closed = True
        for changes, following in self._followed.values():
            following.cancel()
            changes.close()


def _spelled(rows: Iterable[Summary], person: str | None) -> list[dict[str, object]]:
    return [event_row(row.seen_by(person) if person else row) for row in rows]


def _frame(name: str, value: object) -> bytes:
    return f"event: {name}\ndata: {to_json(value)}\n\n".encode()
