"""A mailbox: one Markdown file for each post, numbered in order of arrival.

Nothing here lists the folder, except to read it from the start, so a long mailbox costs what an
empty one does. A post is written under its id, hidden, and then linked to its number. That link is
the point of no return, and the hidden name lets a repeated operation find its first result.

The file `last` is a hint of the last number, and replacing it wakes waiters. It may lag, so readers
probe past it. It is never behind a gap, because a removal first makes it durable.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress

from ace_hitl.model.errors import BrokenFileError
from ace_hitl.model.ids import is_event_id, is_message_id, reader_key
from ace_hitl.model.mail import Post
from ace_hitl.model.text import MIB
from ace_hitl.store import posts
from ace_hitl.store.files import disk
from ace_hitl.store.files.backup.location import Location
from ace_hitl.store.files.names import LAST_POST, MAIL, STATE
from ace_hitl.store.files.state import prepare

_MAX_POST_BYTES = 32 * MIB
CURSOR = ".read-"


class FileMailbox:
    def __init__(self, location: Location, name: str, warn: Callable[[str], None]):
        self._location, self._name, self._warn = location, name, warn
        self._part = f"{MAIL}/{name}"
        # An event's hint lies in its state folder, which its waiters and the index look at.
        self._hint_part = name if is_event_id(name) else f"{self._part}/{LAST_POST}"

    @property
    def folder(self) -> str:
        return f"{self._location.root}/{self._part}"

    @property
    def watched_folder(self) -> str:
        is_event = is_event_id(self._name)
        return f"{self._location.root}/{STATE}/{self._name}" if is_event else self.folder

    @property
    def _hint(self) -> str:
        return f"{self.watched_folder}/{LAST_POST}"

    def prepare(self) -> None:
        with self._location.writing() as root:
            prepare(root, self._name if is_event_id(self._name) else "")
            disk.make_below(root, self._part)

    @contextmanager
    def _locked(self, name: str = "lock") -> Iterator[None]:
        with self._location.writing():
            self.prepare()
            with disk.locked(f"{self.folder}/.{name}"):
                yield

    def _changing_post(self, post: Post) -> AbstractContextManager[str]:
        names = (f".{post.id}", os.path.basename(self._path(post.number)))
        return self._location.writing(*(f"{self._part}/{name}" for name in names), self._hint_part)

    def taking(self) -> AbstractContextManager[object]:
        return self._locked("taking")

    def _path(self, number: int) -> str:
        return f"{self.folder}/{number:010}.md"

    def next_path(self) -> str:
        """Where the next post will lie."""
        return self._path(self.count() + 1)

    def post(self, post: Post) -> Post:
        with self._locked():
            if first := self.find(post.id):
                disk.sync_folder(self.folder)  # Its first writer may have died just before this.
                return first
            post, hidden = post._replace(number=self.count() + 1), f"{self.folder}/.{post.id}"
            with self._changing_post(post):
                if post.number == 1:
                    disk.write(self._hint, "")  # Says that there is a mailbox to look into.
                with suppress(FileNotFoundError):
                    disk.remove(hidden)
                disk.write_new(hidden, posts.encode(post))
                disk.link(hidden, self._path(post.number))
                with suppress(OSError):
                    disk.write(self._hint, str(post.number), sync=False)
                disk.sync_folder(self.folder)
        return post

    def wake(self) -> None:
        """Wake listeners, with no post. A clock or an inode could repeat; these bytes do not."""
        disk.write(f"{self.folder}/.rung", os.urandom(8).hex(), sync=False)

    def fingerprint(self) -> object:
        return self.count(), disk.read_if_there(f"{self.folder}/.rung")

    def count(self) -> int:
        """The last number that was given out."""
        number = _number_in(self._hint)
        if number is None:
            number = max(self._numbers(), default=0)
        while os.path.lexists(self._path(number + 1)):
            number += 1
        return number

    def _numbers(self) -> list[int]:
        stems = (name.removesuffix(".md") for name in disk.names_in(self.folder))
        return sorted(int(stem) for stem in stems if stem.isascii() and stem.isdecimal())

    def get(self, number: int) -> Post | None:
        path = self._path(number)
        try:
            text = _text_of(path)
            return None if text is None else posts.decode(text)._replace(number=number)
        except BrokenFileError as error:
            raise error.at(path) from None

    def last(self) -> Post | None:
        return next(filter(None, map(self.get, range(self.count(), 0, -1))), None)

    def after(self, number: int) -> Iterator[Post]:
        # Counted first, as a listing may pass over a post that arrives meanwhile and meet the next.
        last = self.count()
        numbers = range(number + 1, last + 1) if number else self._numbers()
        for later in (n for n in numbers if n <= last):
            try:
                if post := self.get(later):
                    yield post
            except BrokenFileError as error:
                self._warn(str(error))

    def faults(self) -> Iterator[tuple[str, BrokenFileError | OSError]]:
        for number in self._numbers():
            try:
                self.get(number)
            except (BrokenFileError, OSError) as error:
                yield self._path(number), error

    def find(self, post_id: str) -> Post | None:
        with suppress(BrokenFileError):  # Half written, so it never got a number.
            hidden = f"{self.folder}/.{post_id}"
            if is_message_id(post_id) and (text := _text_of(hidden)):
                post = self.get(posts.decode(text).number)
                return post if post and post.id == post_id else None
        return None

    def remove(self, post_id: str) -> bool:
        if not self.find(post_id):
            return False
        with self._locked():
            if not (post := self.find(post_id)):
                return False
            with self._changing_post(post):
                disk.write(self._hint, str(self.count()))
                disk.remove(self._path(post.number))
                disk.remove(f"{self.folder}/.{post_id}")
                disk.sync_folder(self.folder)
        return True

    def replace(self, post: Post) -> None:
        """The name that readers use goes last, so that after a crash all is done again."""
        with self._locked():
            if (held := self.get(post.number)) and held.id == post.id:
                with self._changing_post(post):
                    for path in (f"{self.folder}/.{post.id}", self._path(post.number)):
                        disk.write(path, posts.encode(post))

    def _cursor_path(self, key: str) -> str:
        return f"{self.folder}/{CURSOR}{key}"

    def cursor(self, reader: str) -> int:
        return _number_in(self._cursor_path(reader_key(reader))) or 0

    def cursors(self, readers: Sequence[str]) -> list[int]:
        return [*map(self.cursor, readers)]

    @contextmanager
    def advancing(self, reader: str, number: int) -> Iterator[None]:
        key = reader_key(reader)
        with (
            self._location.writing(f"{self._part}/{CURSOR}{key}"),
            disk.staged(self._cursor_path(key), str(max(number, self.cursor(reader)))),
        ):
            yield

    def move_cursor(self, reader: str, number: int) -> None:
        self.move_cursor_by_key(reader_key(reader), number)

    def move_cursor_by_key(self, key: str, number: int) -> None:
        with self._locked():
            if number > (_number_in(path := self._cursor_path(key)) or 0):
                with self._location.writing(f"{self._part}/{CURSOR}{key}"):
                    disk.write(path, str(number))


def _text_of(path: str) -> str | None:
    return disk.read_if_there(path, _MAX_POST_BYTES, "utf-8-sig")


def _number_in(path: str) -> int | None:
    try:
        text = disk.read_if_there(path) or ""
    except BrokenFileError:
        return None
    return int(text) if text.isascii() and text.isdecimal() and len(text) <= 10 else None
