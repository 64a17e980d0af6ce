"""What moving a store needs of a project, beyond the Store protocol."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from ace_hitl.model.bundles import EventBundle, Extent, SessionBundle
from ace_hitl.model.ids import ID_LENGTH
from ace_hitl.model.plain import from_plain, to_json
from ace_hitl.model.values import LogEntry
from ace_hitl.store import records
from ace_hitl.store.codec import parsed
from ace_hitl.store.postgres.scope import SHARED, Scope
from ace_hitl.store.postgres.sessions import PostgresSessions
from ace_hitl.store.postgres.store import PostgresStore
from ace_hitl.store.protocol import Extras

_OURS = "project = %(project)s"
_PAGE = 500


class PostgresBundles:
    def __init__(self, scope: Scope):
        self._scope, self._store = scope, PostgresStore(scope)

    @contextmanager
    def reserved(self, event_id: str) -> Iterator[None]:
        """The event's lock, whether or not it is there yet."""
        with self._scope.database.locked(self._scope.project, "bundle", event_id):
            if not self._store.made(event_id):
                yield
                return
            with self._store.lock(event_id):
                yield

    def has(self, event_id: str) -> bool:
        return self._store.made(event_id)

    def add(self, bundle: EventBundle, title: str, fill: Callable[[], object]) -> None:
        """`fill` stores its mark, flag and mail, in the same transaction."""
        first = next((post for post in bundle.mail.posts[:1] if post.thread), None)
        document, enclosed = parsed(bundle.text, bundle.id)[0], Extras(bundle.attachments)
        enclosed = enclosed._replace(first_post=first)
        if self._store.add(bundle.id, title, document, bundle.record, bundle.shelf, enclosed):
            fill()
            self._store._change(bundle.id, modified_at=bundle.modified_at)

    def hand_over(self, event_id: str, requester: str) -> None:
        statement = f"""UPDATE events SET keeper = %(requester)s
            WHERE {_OURS} AND id = %(id)s AND keeper <> '{SHARED}'"""
        self._scope.run(statement, id=event_id, requester=requester)

    def extent(self) -> Extent:
        steps = self._scope.first(f"SELECT count(*) FROM log WHERE {_OURS}")
        return Extent(sum(self._store.counts().values()), steps)

    def event_ids(self, after: str) -> Iterator[str]:
        query = f"SELECT id FROM events WHERE {_OURS} AND id > %(after)s ORDER BY id LIMIT {_PAGE}"
        while page := self._scope.run(query, after=after):
            for (after,) in page:
                yield after

    def mailboxes(self) -> list[str]:
        """But for those of events."""
        query = f"SELECT name FROM mailboxes WHERE {_OURS} AND length(name) <> {ID_LENGTH}"
        return [name for (name,) in self._scope.run(query)]

    def cursors(self, mailbox: str) -> dict[str, int]:
        query = f"SELECT reader, number FROM cursors WHERE {_OURS} AND mailbox = %(name)s"
        return dict(self._scope.run(query, name=mailbox))

    def move_cursor(self, mailbox: str, key: str, number: int) -> None:
        self._store.mailbox(mailbox).move_cursor_by_key(key, number)

    def sessions(self, on_broken: Callable[[str], None]) -> PostgresSessions:
        return PostgresSessions(self._scope._replace(warn=on_broken))

    def save_session(self, bundle: SessionBundle) -> None:
        self._scope.run(
            """INSERT INTO sessions
            VALUES (%(project)s, %(id)s, %(user)s, %(record)s, %(at)s, %(idle)s)
            ON CONFLICT (project, id) DO UPDATE SET keeper = excluded.keeper,
            record = excluded.record, seen_at = excluded.seen_at, idle = excluded.idle""",
            id=bundle.record.id,
            user=bundle.record.user,
            record=records.dumped(bundle.record),
            at=bundle.seen_at,
            idle=bundle.idle,
        )

    def steps(self, after: int) -> Iterator[tuple[int, LogEntry]]:
        query = f"""SELECT number, entry FROM log WHERE {_OURS} AND number > %(after)s
            ORDER BY number LIMIT {_PAGE}"""
        while page := self._scope.run(query, after=after):
            for after, text in page:
                yield after, from_plain(LogEntry, json.loads(text))

    def unlogged(self, steps: Sequence[LogEntry]) -> list[LogEntry]:
        distinct = list({step[:3]: step for step in steps}.values())
        query = f"""SELECT place FROM json_array_elements(%(steps)s::json)
            WITH ORDINALITY AS steps (e, place) WHERE (
                SELECT true FROM log WHERE {_OURS}
                AND at = (e ->> 0)::timestamptz AND name = e ->> 1 AND id = e ->> 2
            ) IS NULL ORDER BY place"""
        places = self._scope.run(query, steps=to_json([step[:3] for step in distinct]))
        return [distinct[place - 1] for (place,) in places]
