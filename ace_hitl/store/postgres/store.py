"""One project's events. A row's lock is the event's, and what is done under it is a transaction."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from datetime import UTC, datetime

from ace_hitl.model.errors import HitlError, NotFoundError
from ace_hitl.model.folders import ALL
from ace_hitl.model.ids import ID_LENGTH, hex_of, is_request_id
from ace_hitl.model.record import Presence, Record, Slot, Stamp
from ace_hitl.model.values import LogEntry, Summary
from ace_hitl.store import records
from ace_hitl.store.document import Document
from ace_hitl.store.postgres import rows
from ace_hitl.store.postgres.database import Row
from ace_hitl.store.postgres.listener import WakeupWatch
from ace_hitl.store.postgres.mailbox import PostgresMailbox
from ace_hitl.store.postgres.scope import Scope
from ace_hitl.store.postgres.sessions import PostgresSessions
from ace_hitl.store.protocol import Extras, Selection, Stored, Summariser, Watch

_MOST_CANDIDATES = 20
_UNSET: Row = dict.fromkeys(("flagged", "mark", "last_post", "secret", "clipboard", "present"))
_LIVE = "(settled_at IS NULL OR flagged)"
_LATEST = "settled_at IS NOT NULL AND NOT flagged ORDER BY settled_at DESC LIMIT %(latest)s"


class PostgresStore:
    is_atomic = True

    def __init__(self, scope: Scope):
        self.scope, self._database, self._project = scope, scope.database, scope.project

    def _row(self, event_id: str, locking: str = "") -> Row | None:
        current = self._database.current
        if current and (held := current.rows.get((self._project, event_id))):
            return held
        query = (
            f"SELECT {rows.COLUMNS} FROM events WHERE {self.scope.seen} AND id = %(id)s {locking}"
        )
        return next(map(rows.row_of, self.scope.run(query, id=event_id)), None)

    def _existing(self, event_id: str, locking: str = "") -> Row:
        if row := self._row(event_id, locking):
            return row
        raise NotFoundError(f"HITL event '{event_id}' not found")

    def _change(self, event_id: str, **columns: object) -> None:
        current, key = self._database.current, (self._project, event_id)
        assert current, "a write needs the event's lock"
        current.rows[key].update(columns)
        current.changes.setdefault(key, {}).update(columns)

    @contextmanager
    def lock(self, event_id: str) -> Iterator[None]:
        with self._database.transaction() as current:
            current.rows[self._project, event_id] = self._existing(event_id, "FOR NO KEY UPDATE")
            yield

    def together(self) -> AbstractContextManager[object]:
        return self._database.transaction()

    def made(self, event_id: str) -> bool:
        query = f"SELECT true FROM events WHERE {self.scope.seen} AND id = %(id)s"
        return bool(self.scope.first(query, id=event_id))

    def search(self, ending: str) -> list[tuple[str, str]]:
        if is_request_id(ending):
            fits = "request_id = %(ending)s"
        elif len(ending) <= ID_LENGTH and ending.isalnum():
            fits = "reverse(id) BETWEEN reverse(%(ending)s) AND reverse(%(ending)s) || '~'"
        else:
            return []
        query = (
            f"SELECT id, id FROM events WHERE {self.scope.seen} AND {fits} LIMIT {_MOST_CANDIDATES}"
        )
        return self.scope.run(query, ending=ending)

    def read(self, event_id: str, *, still: bool = False, path: str | None = None) -> Stored:
        return rows.stored_of(self._existing(event_id))

    def record(self, event_id: str) -> Record | None:
        return rows.record_of(row) if (row := self._row(event_id)) else None

    def summaries(self, selection: Selection, summarise: Summariser) -> list[Summary]:
        """With a selection's hints, no settled event is read in vain."""
        found = []
        for selected in self.scope.run(
            _listing_query(self.scope, selection),
            folder=selection.folder,
            skip=[*selection.skip],
            latest=selection.latest,
            since=selection.since,
            sessions=list(selection.sessions or ()),
        ):
            try:
                found.append(summarise(rows.stored_of(rows.row_of(selected)))[0])
            except HitlError as error:
                if error.code == "unavailable":
                    raise
                self.scope.warn(str(error))
        return found

    def counts(self) -> dict[str, int]:
        query = f"""SELECT folder, sum(events)::bigint FROM counts WHERE {self.scope.seen}
            GROUP BY folder HAVING sum(events) > 0"""
        return dict(self.scope.run(query))

    def add(
        self,
        event_id: str,
        title: str,
        document: Document,
        record: Record,
        shelf: str,
        extras: Extras,
    ) -> bool:
        row = rows.new_row(event_id, document, record, shelf, extras.first_post is not None)
        insert = f"""INSERT INTO events (project, {", ".join(row)})
            VALUES (%s{", %s" * len(row)}) ON CONFLICT DO NOTHING RETURNING true"""
        with self._database.transaction() as current:
            if not self._database.first(insert, (self._project, *row.values())):
                return False
            current.rows[self._project, event_id] = _UNSET | row
            for name, content in extras.attachments.items():
                values = (self._project, event_id, name, content)
                self._database.run("INSERT INTO attachments VALUES (%s, %s, %s, %b)", values)
            if extras.clipboard is not None:
                self.keep_secret(event_id, "clipboard", extras.clipboard)
            if extras.first_post:
                self.mailbox(event_id).post(extras.first_post)
        return True

    def attachment(self, event_id: str, name: str) -> bytes | None:
        query = """SELECT content FROM attachments
            WHERE project = %(project)s AND event_id = %(id)s AND name = %(name)s"""
        content: bytes | None = self.scope.first(query, id=event_id, name=name)
        return content

    def replace_attachment(self, event_id: str, name: str, content: bytes) -> None:
        statement = """UPDATE attachments SET content = %(content)b
            WHERE project = %(project)s AND event_id = %(id)s AND name = %(name)s"""
        self.scope.run(statement, id=event_id, name=name, content=content)

    def save_record(self, event_id: str, record: Record, *, followed: bool = False) -> None:
        before = rows.record_of(self._existing(event_id))
        self._change(event_id, **rows.recorded(record))
        # Commits that notify go one at a time, so a receipt, which wakes nobody, does not.
        if _ending(record) != _ending(before):
            self.wake(event_id)

    def keeping_record(self, event_id: str) -> AbstractContextManager[None]:
        return nullcontext()

    def save_document(self, stored: Stored, document: Document) -> None:
        self._change(stored.id, document=document.text, modified_at=datetime.now(UTC))

    def move(self, event_id: str, shelf: str) -> None:
        self._change(event_id, **rows.shelved(shelf))

    def remove(self, event_id: str) -> None:
        for table, column in (
            ("posts", "mailbox"),
            ("cursors", "mailbox"),
            ("mailboxes", "name"),
            ("keys", "event_id"),
            ("unheard", "event_id"),
            ("events", "id"),
        ):
            statement = f"DELETE FROM {table} WHERE project = %(project)s AND {column} = %(id)s"
            self.scope.run(statement, id=event_id)

    def mark_effect(self, event_id: str, stamp: Stamp) -> bool:
        if is_first := self._existing(event_id)["mark"] is None:
            self._change(event_id, mark=records.dumped(stamp))
            self.wake(event_id)
        return is_first

    def keep_secret(self, event_id: str, slot: Slot, text: str) -> None:
        encrypted = self._database.key().encrypt(text, f"{self._project}/{event_id}/{slot}")
        self._change(event_id, **{slot: encrypted})

    def secret(self, event_id: str, slot: Slot) -> str | None:
        if (encrypted := self._existing(event_id)[slot]) is None:
            return None
        return self._database.key().decrypt(encrypted, f"{self._project}/{event_id}/{slot}")

    def drop_secret(self, event_id: str, slot: Slot) -> None:
        if self._existing(event_id)[slot] is not None:
            self._change(event_id, **{slot: None})

    def exposure(self, event_id: str) -> str | None:
        return None

    def present_as(self, event_id: str, role: Presence) -> AbstractContextManager[None]:
        return self.scope.listener.present_as(self._project, event_id, role)

    def watch(self, event_id: str, check_every: float) -> AbstractContextManager[Watch]:
        return self.listen(event_id)

    def flag(self, event_id: str, raised: bool) -> None:
        if bool(self._existing(event_id)["flagged"]) != raised:
            self._change(event_id, flagged=raised)

    def flagged(self) -> list[str]:
        query = f"SELECT id FROM events WHERE {self.scope.seen} AND {_LIVE} AND flagged"
        return [event_id for (event_id,) in self.scope.run(query)]

    @contextmanager
    def lock_key(self, key: str) -> Iterator[str | None]:
        with self._database.locked(self._project, "key", key):
            yield self.bound_to(key)

    def bound_to(self, key: str) -> str | None:
        query = "SELECT event_id FROM keys WHERE project = %(project)s AND hash = %(hash)s"
        event_id: str | None = self.scope.first(query, hash=hex_of(key))
        return event_id

    def bind_key(self, key: str, event_id: str) -> None:
        statement = """INSERT INTO keys VALUES (%(project)s, %(hash)s, %(id)s)
            ON CONFLICT (project, hash) DO UPDATE SET event_id = excluded.event_id"""
        self.scope.run(statement, hash=hex_of(key), id=event_id)

    def mailbox(self, name: str) -> PostgresMailbox:
        return PostgresMailbox(self.scope, name, self._note_last_post)

    def _note_last_post(self, event_id: str, text: str) -> None:
        with self.lock(event_id):
            self._change(event_id, last_post=text)

    def listen(self, mailbox: str) -> AbstractContextManager[Watch]:
        return closing(WakeupWatch(self.scope.listener, self._project, mailbox))

    def wake(self, mailbox: str) -> None:
        self._database.wake(self._project, mailbox)

    def has_sessions(self) -> bool:
        return bool(self.scope.first(f"SELECT true FROM sessions WHERE {self.scope.seen} LIMIT 1"))

    def sessions(self) -> PostgresSessions:
        return PostgresSessions(self.scope)

    def log(self, entries: Sequence[LogEntry], *, followed: bool = False) -> None:
        self._database.log(self._project, entries)


def _ending(record: Record) -> object:
    return record.answer, record.cancellation, record.result


def _listing_query(scope: Scope, selection: Selection) -> str:
    """One statement, so that an event which is settled meanwhile is met once."""
    folder = "folder <> ALL(%(skip)s)" if selection.folder == ALL else "folder = %(folder)s"
    wanted = f"{scope.seen} AND {folder}"
    live = f"SELECT {rows.COLUMNS} FROM events WHERE {wanted} AND {_LIVE}"
    if selection.latest == 0:
        return live
    if selection.sessions is not None:
        return f"""{live} AND session = ANY(%(sessions)s) UNION ALL
            SELECT {rows.COLUMNS}
            FROM (SELECT DISTINCT unnest(%(sessions)s::text[])) AS s (name), LATERAL (
                SELECT * FROM events WHERE {wanted} AND session = s.name AND {_LATEST}
            ) events"""
    since = "settled_at >= %(since)s AND" if selection.since else ""
    return f"""{live} UNION ALL SELECT {rows.COLUMNS} FROM (
        SELECT share.* FROM (SELECT DISTINCT folder, keeper FROM counts WHERE {wanted}) c, LATERAL (
            SELECT * FROM events WHERE project = %(project)s
            AND folder = c.folder AND keeper = c.keeper AND {since} {_LATEST}
        ) share ORDER BY settled_at DESC LIMIT %(latest)s
    ) events"""
