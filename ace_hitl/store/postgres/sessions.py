"""A project's sessions. Each belongs to the token that began it."""

import json
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from datetime import UTC, datetime
from typing import Any

from ace_hitl.model.errors import BrokenFileError, NotPermittedError
from ace_hitl.model.sessions import SessionRecord, StoredSession
from ace_hitl.store import records
from ace_hitl.store.postgres.listener import ALIVE
from ace_hitl.store.postgres.scope import Scope
from ace_hitl.store.protocol import RECENT_SESSIONS

_SUBJECT = "session "
_WAITER, _MAIL_WAITER = "waiter", "waiter-mail"
_SELECT = f"""SELECT id, record, seen_at, idle, EXISTS (
    SELECT FROM presence WHERE presence.project = sessions.project AND subject = '{_SUBJECT}' || id
    AND presence IN ('{_WAITER}', '{_MAIL_WAITER}') AND {ALIVE}
) FROM sessions"""
_ASKED = "project = %(project)s AND session = %(id)s"


class PostgresSessions:
    def __init__(self, scope: Scope):
        self._scope = scope

    def all(self) -> Iterator[StoredSession]:
        return self._selected("")

    def recent(self, worktree: str) -> Iterator[StoredSession]:
        own = " AND position(%(worktree)s IN record) > 0"
        spelled = f'"worktree": {json.dumps(worktree)},'
        return self._selected(f"{own} ORDER BY seen_at DESC LIMIT {RECENT_SESSIONS}", spelled)

    def _selected(self, clauses: str, worktree: str = "") -> Iterator[StoredSession]:
        query = f"{_SELECT} WHERE {self._scope.seen}{clauses}"
        for row in self._scope.run(query, worktree=worktree):
            try:
                yield _stored(*row)
            except BrokenFileError as error:
                self._scope.warn(str(error))

    def read(self, session_id: str) -> StoredSession | None:
        found = self._scope.run(
            f"{_SELECT} WHERE {self._scope.seen} AND id = %(id)s", id=session_id
        )
        return _stored(*found[0]) if found else None

    def lock(self, session_id: str) -> AbstractContextManager[object]:
        return self._scope.database.locked(self._scope.project, "session", session_id)

    def save(self, record: SessionRecord) -> None:
        if not self._scope.first(
            """INSERT INTO sessions VALUES (%(project)s, %(id)s, %(user)s, %(record)s, %(at)s)
            ON CONFLICT (project, id) DO UPDATE SET record = excluded.record
            WHERE sessions.keeper = excluded.keeper RETURNING true""",
            id=record.id,
            user=record.user,
            record=records.dumped(record),
            at=record.first_seen_at,
        ):
            raise NotPermittedError(
                f"Session '{record.id}' belongs to another token. Give yours an id of its own."
            )

    def remove(self, session_id: str) -> None:
        """Its id may come to be another token's, so nothing of it stays."""
        self._scope.run(
            f"""WITH forgotten AS (DELETE FROM unheard WHERE {_ASKED})
            DELETE FROM sessions WHERE project = %(project)s AND id = %(id)s""",
            id=session_id,
        )

    def touch(self, session_id: str, idle: bool | None) -> None:
        self._scope.run(
            """UPDATE sessions SET seen_at = %(now)s, idle = coalesce(%(idle)s, idle)
            WHERE project = %(project)s AND id = %(id)s""",
            id=session_id,
            idle=idle,
            now=datetime.now(UTC),
        )

    def asked(self, session_id: str) -> list[str]:
        found = self._scope.run(f"SELECT event_id FROM unheard WHERE {_ASKED}", id=session_id)
        return [event_id for (event_id,) in found]

    def note_asked(self, session_id: str, event_id: str) -> None:
        statement = (
            "INSERT INTO unheard VALUES (%(project)s, %(id)s, %(event)s) ON CONFLICT DO NOTHING"
        )
        self._scope.run(statement, id=session_id, event=event_id)

    def forget_asked(self, session_id: str, event_id: str) -> None:
        statement = f"DELETE FROM unheard WHERE {_ASKED} AND event_id = %(event)s"
        self._scope.run(statement, id=session_id, event=event_id)

    @contextmanager
    def listen(self, session_id: str) -> Iterator[bool]:
        with ExitStack() as stack:
            with self.lock(session_id):
                if alone := not self.has_listener(session_id):
                    stack.enter_context(self._present_as(session_id, "listener"))
            yield alone

    def has_listener(self, session_id: str) -> bool:
        return self._is_present(session_id, "listener")

    def present_as(self, session_id: str, for_mail: bool = False) -> AbstractContextManager[None]:
        return self._present_as(session_id, _MAIL_WAITER if for_mail else _WAITER)

    def waits_for_mail(self, session_id: str) -> bool:
        return self._is_present(session_id, _MAIL_WAITER)

    def run(self, session_id: str) -> AbstractContextManager[None]:
        return self._present_as(session_id, "runner")

    def has_runner(self, session_id: str) -> bool:
        return self._is_present(session_id, "runner")

    def _present_as(self, session_id: str, presence: str) -> AbstractContextManager[None]:
        return self._scope.listener.present_as(self._scope.project, _SUBJECT + session_id, presence)

    def _is_present(self, session_id: str, presence: str) -> bool:
        query = f"""SELECT true FROM presence WHERE project = %(project)s AND subject = %(subject)s
            AND presence = %(presence)s AND {ALIVE}"""
        return bool(self._scope.first(query, subject=_SUBJECT + session_id, presence=presence))


def _stored(session_id: str, text: str, seen_at: Any, idle: bool, waiting: bool) -> StoredSession:
    record = records.parsed(SessionRecord, text, f"session {session_id} in the database")
    return StoredSession(record, seen_at.astimezone(UTC), waiting, idle)
