"""A mailbox. Its row gives out the numbers, so posts become visible in their order."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from ace_hitl.model.errors import BrokenFileError
from ace_hitl.model.ids import is_event_id, reader_key
from ace_hitl.model.mail import Post
from ace_hitl.store import posts
from ace_hitl.store.postgres.scope import Scope

_OURS = "project = %(project)s AND mailbox = %(name)s"
_PAGE = 500


class PostgresMailbox:
    def __init__(self, scope: Scope, name: str, note_last: Callable[[str, str], None]):
        """`note_last` is given an event's id and its latest post."""
        self._scope, self._name, self._note_last = scope, name, note_last

    def _run(self, statement: str, **values: object) -> list[Any]:
        return self._scope.run(statement, name=self._name, **values)

    def post(self, post: Post) -> Post:
        with self._scope.database.transaction():
            [(last,)] = self._run(
                """INSERT INTO mailboxes VALUES (%(project)s, %(name)s, 0)
                ON CONFLICT (project, name) DO UPDATE SET last = mailboxes.last RETURNING last"""
            )
            if first := self.find(post.id):
                return first
            text = posts.encode(post := post._replace(number=last + 1))
            self._run(
                """WITH counted AS (
                    UPDATE mailboxes SET last = %(number)s
                    WHERE project = %(project)s AND name = %(name)s
                ) INSERT INTO posts VALUES (%(project)s, %(name)s, %(number)s, %(id)s, %(text)s)""",
                number=post.number,
                id=post.id,
                text=text,
            )
            if is_event_id(self._name):
                self._note_last(self._name, text)
            self._scope.database.wake(self._scope.project, self._name)
        return post

    def count(self) -> int:
        query = "SELECT last FROM mailboxes WHERE project = %(project)s AND name = %(name)s"
        return next((last for (last,) in self._run(query)), 0)

    def get(self, number: int) -> Post | None:
        return self._one("number = %(wanted)s", number)

    def find(self, post_id: str) -> Post | None:
        return self._one("id = %(wanted)s", post_id)

    def _one(self, condition: str, wanted: object) -> Post | None:
        query = f"SELECT number, document FROM posts WHERE {_OURS} AND {condition}"
        return next((self._decoded(*row) for row in self._run(query, wanted=wanted)), None)

    def _decoded(self, number: int, text: str) -> Post:
        try:
            return posts.decode(text)._replace(number=number)
        except BrokenFileError as error:
            raise error.at(f"message {number} of {self._name} in the database") from None

    def after(self, number: int) -> Iterator[Post]:
        query = f"""SELECT number, document FROM posts WHERE {_OURS} AND number > %(after)s
            ORDER BY number LIMIT {_PAGE}"""
        while True:
            page = self._run(query, after=number)
            for number, text in page:
                try:
                    yield self._decoded(number, text)
                except BrokenFileError as error:
                    self._scope.warn(str(error))
            if len(page) < _PAGE:
                return

    def remove(self, post_id: str) -> bool:
        statement = f"DELETE FROM posts WHERE {_OURS} AND id = %(id)s RETURNING true"
        return bool(self._run(statement, id=post_id))

    def replace(self, post: Post) -> None:
        text = posts.encode(post)
        with self._scope.database.transaction():
            statement = f"UPDATE posts SET document = %(text)s WHERE {_OURS} AND id = %(id)s"
            self._run(statement, id=post.id, text=text)
            if is_event_id(self._name) and post.number == self.count():
                self._note_last(self._name, text)

    def cursor(self, reader: str) -> int:
        query = f"SELECT number FROM cursors WHERE {_OURS} AND reader = %(reader)s"
        return next((number for (number,) in self._run(query, reader=reader_key(reader))), 0)

    def cursors(self, readers: Sequence[str]) -> list[int]:
        numbers = dict(self._run(f"SELECT reader, number FROM cursors WHERE {_OURS}"))
        return [numbers.get(reader_key(reader), 0) for reader in readers]

    def move_cursor(self, reader: str, number: int) -> None:
        self.move_cursor_by_key(reader_key(reader), number)

    def move_cursor_by_key(self, key: str, number: int) -> None:
        self._run(
            """INSERT INTO cursors VALUES (%(project)s, %(name)s, %(reader)s, %(number)s)
            ON CONFLICT (project, mailbox, reader)
            DO UPDATE SET number = greatest(cursors.number, excluded.number)""",
            reader=key,
            number=number,
        )

    @contextmanager
    def advancing(self, reader: str, number: int) -> Iterator[None]:
        yield
        self.move_cursor(reader, number)

    def taking(self) -> AbstractContextManager[object]:
        return self._scope.database.locked(self._scope.project, "taking", self._name)
