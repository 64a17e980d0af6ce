"""The verbs that only look."""

import builtins
import json
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from operator import attrgetter
from typing import TYPE_CHECKING, TypeVar

from ace_hitl.api.base import Base
from ace_hitl.effects.changes import one_look
from ace_hitl.model.errors import InvalidInputError
from ace_hitl.model.folders import ALL, ARCHIVE, NEXT, folder_named
from ace_hitl.model.ids import hex_of
from ace_hitl.model.plain import from_plain, several
from ace_hitl.model.questions import check_priority
from ace_hitl.model.values import Duty, Event, LogEntry, Summary
from ace_hitl.workspace.verbs import verb

if TYPE_CHECKING:
    from ace_hitl.model.sessions import Session
    from ace_hitl.model.statistics import WaitingTimes
    from ace_hitl.store.protocol import Selection

_Listed = TypeVar("_Listed", Event, Summary)


class Reading(Base):
    @verb("show", "agent")
    def show(self, ref: str, *, scope: str | None = None, with_changes: bool = True) -> Event:
        """`with_changes` runs git if the event is open and has an effect."""
        from ace_hitl.lifecycle.listing import show

        with self._workspace.open_event(ref, scope) as (_, lifecycle, event_id):
            return show(lifecycle, self._workspace.call(), event_id, with_changes=with_changes)

    @verb("content", "agent")
    def content(self, ref: str, *, scope: str | None = None) -> str:
        """The event's Markdown."""
        from ace_hitl.lifecycle.listing import content

        with self._workspace.open_event(ref, scope) as (_, lifecycle, event_id):
            return content(lifecycle, self._workspace.call(), event_id)

    @verb("clipboard", "agent")
    def clipboard(self, ref: str, *, scope: str | None = None) -> str:
        """The value that the asker hands over; a sensitive one only while the event is open."""
        from ace_hitl.lifecycle.listing import clipboard

        with self._workspace.open_event(ref, scope) as (_, lifecycle, event_id):
            return clipboard(lifecycle, self._workspace.call(), event_id)

    @verb("attachment", "agent")
    def attachment(self, ref: str, name: str, *, scope: str | None = None) -> bytes:
        """By the name that the event lists, and only as it was attached."""
        from ace_hitl.lifecycle.listing import attachment

        with self._workspace.open_event(ref, scope) as (_, lifecycle, event_id):
            return attachment(lifecycle, event_id, name)

    def list(
        self,
        *,
        status: str | None = None,
        kind: str | None = None,
        tags: Iterable[str] = (),
        folder: str = NEXT,
        scope: str | None = None,
        priority: str | None = None,
        search: str | None = None,
    ) -> builtins.list[Event]:
        """Oldest first. Any one of `tags` matches; `folder` may be `all`. Each word of `search`
        must be in what was asked, in the command, or in the answer or the name of its giver."""
        found = self.summaries(
            status=status,
            kind=kind,
            tags=tags,
            folder=folder,
            scope=scope,
            with_json=True,
            priority=priority,
            search=search,
        )
        return [from_plain(Event, json.loads(str(summary.json))) for summary in found]

    @verb("summaries", "agent")
    def summaries(
        self,
        *,
        status: str | None = None,
        kind: str | None = None,
        tags: Iterable[str] = (),
        folder: str = NEXT,
        scope: str | None = None,
        with_json: bool = False,
        priority: str | None = None,
        search: str | None = None,
    ) -> builtins.list[Summary]:
        """As `list`, and several times as fast. `with_json` adds each whole event, as text."""
        from ace_hitl.store.protocol import Selection

        wanted = {*several(tags)}
        priority = priority and check_priority(priority)
        selection = Selection(folder_named(folder), with_json=with_json or bool(search))
        if status and status.lower() not in ("answered", "cancelled"):
            selection = selection._replace(latest=0)
        found: Iterable[Summary] = self._selected(selection, scope)
        if search:
            from ace_hitl.model.searching import has_words, words_of

            words = words_of(search)
            kept = (row for row in found if has_words(row, words))
            found = kept if with_json else (row._replace(json=None) for row in kept)
        return _oldest_first(
            row
            for row in found
            if (status is None or row.status.lower() == status.lower())
            and (kind is None or row.kind == kind.lower())
            and (priority is None or row.priority == priority)
            and (not wanted or wanted.intersection(row.tags))
        )

    def _selected(self, selection: "Selection", scope: str | None) -> builtins.list[Summary]:
        from ace_hitl.lifecycle.listing import summaries

        workspace, call = self._workspace, self._workspace.call()
        found = workspace.stores.visit(scope, lambda _, there: summaries(there, call, selection))
        return [row for row in found if workspace.reaches(scope, row.worktree)]

    @verb("latest", "agent")
    def _latest(self, settled: int, scope: str | None) -> builtins.list[Summary]:
        """For a live list: what is open outside the archive, and at least so many `settled`."""
        from ace_hitl.lifecycle.listing import NEEDING_SOMEONE

        return self._selected(NEEDING_SOMEONE._replace(latest=max(0, settled)), scope)

    @verb("counts", "agent")
    def counts(self, *, scope: str | None = None) -> dict[str, int]:
        """How many events each folder has, largest first."""
        counts = self._workspace.stores.visit(
            scope, lambda handle, _: [Counter(handle.store.counts())]
        )
        return dict(sum(counts, Counter[str]()).most_common())

    def states(self, *, scope: str | None = None) -> builtins.list[Event]:
        """Every event, archived or not, with nothing in it that could tell an answer."""
        return [_without_answer(event) for event in self.list(folder=ALL, scope=scope)]

    @verb("pending", "agent")
    def pending(
        self, *, scope: str | None = None, with_changes: bool = True
    ) -> builtins.list[Event]:
        """Open events outside the archive, oldest first. `with_changes` runs git for each one that
        has an effect."""
        return [event for event in self._live(scope, with_changes) if event.open]

    @verb("duty", "agent")
    def duty(self, *, scope: str | None = None, with_changes: bool = True) -> Duty:
        """All that needs a person."""
        from ace_hitl.events.history import lost

        live = self._live(scope, with_changes)
        return Duty(
            pending=[event for event in live if event.open],
            escalated=[event for event in live if event.effect and event.effect.needs_person],
            lost=lost(self._workspace, scope, {event.id for event in live}),
            stalled=self._stalled(scope),
        )

    def _stalled(self, scope: str | None) -> "builtins.list[Session]":
        if not any(
            self._workspace.stores.visit(scope, lambda handle, _: [handle.store.has_sessions()])
        ):
            return []
        from ace_hitl.sessions.status import stalled

        return [session for _, session in stalled(self._workspace, scope)]

    def _live(self, scope: str | None, with_changes: bool) -> builtins.list[Event]:
        from ace_hitl.lifecycle.listing import live

        workspace, call = self._workspace, self._workspace.call()
        found = workspace.stores.visit(
            scope, lambda _, there: live(there, call, with_changes=with_changes)
        )
        with one_look():
            return _oldest_first(each for each in found if workspace.reaches(scope, each.worktree))

    @verb("waiting_times", "agent")
    def waiting_times(
        self, *, days: int = 14, utc_offset: int = 0, scope: str | None = None
    ) -> "WaitingTimes":
        """How long questions waited for a person, day by day, in the zone that is `utc_offset`
        minutes ahead of UTC. Those that policy answered do not count."""
        from ace_hitl.model.statistics import waiting_times
        from ace_hitl.store.protocol import Selection

        if not (1 <= days <= 366 and abs(utc_offset) < 24 * 60):
            raise InvalidInputError("Give 1 to 366 days, and an offset of less than a day.")
        since = datetime.now(UTC) - timedelta(days=days + 1)
        rows = self._selected(Selection(ALL, with_json=True, since=since), scope)
        asked = [row for row in rows if not row.thread]
        settled = (from_plain(Event, json.loads(str(row.json))) for row in asked if not row.open)
        open_since = [row.created_at for row in asked if row.open and row.folder != ARCHIVE]
        return waiting_times(settled, open_since, datetime.now(UTC), days, utc_offset)

    @verb("change_mark", "agent")
    def change_mark(self) -> str:
        """Differs after any step in any worktree, at the cost of a `stat` for each. A face lists
        again when it does, and now and then besides: a hand edit or a deadline is no step until
        someone looks."""
        return hex_of(str(self._workspace.stores.change_mark()))

    @verb("log", "agent")
    def log(
        self, ref: str | None = None, *, since: datetime | None = None, limit: int | None = None
    ) -> builtins.list[LogEntry]:
        """The audit log of the whole repository, or of one event, even a removed one. Oldest
        first; `limit` keeps the latest so many."""
        from ace_hitl.events.history import entries, zoned

        return entries(self._workspace, ref, zoned(since), limit)

    def iter_log(self, *, since: datetime | None = None) -> Iterator[LogEntry]:
        """As `log`, in constant memory. A step that was logged over 1,000 steps late comes late."""
        from ace_hitl.events.history import stream

        return stream(self._workspace, since)


def _oldest_first(events: Iterable[_Listed]) -> list[_Listed]:
    return sorted(sorted(events, key=attrgetter("id")), key=attrgetter("created_at"))


def _without_answer(event: Event) -> Event:
    effect = event.effect and event.effect._replace(output=None)
    event = event._replace(answer=None, choice=None, outcome=None, draft=None, problem=None)
    event = event._replace(note=None, accepted_changes=None, lapses_at=None)
    return event._replace(effect=effect, refused=(), metadata={}, selected=(), values={})
