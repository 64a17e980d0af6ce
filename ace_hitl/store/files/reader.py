"""Finds an event's file and reads it, with what its state folder says.

Reading an event takes no lock, so its order matters. Writers go: presence, mark, record, document,
and leave presence last. Readers go: document, mark, presence, record, mail. So a reader never
sees a document ahead of its record, and a mark with no runner and no result is really orphaned.
"""

import os
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, closing, suppress
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Protocol

from ace_hitl.model.errors import AmbiguousError, BrokenFileError, NotFoundError
from ace_hitl.model.record import Record
from ace_hitl.store.codec import parsed
from ace_hitl.store.document import Document
from ace_hitl.store.files import disk, layout
from ace_hitl.store.files.backup.location import Location
from ace_hitl.store.files.layout import Place
from ace_hitl.store.files.state import EventState, hinted_place
from ace_hitl.store.protocol import Progress, Stored

if TYPE_CHECKING:
    from ace_hitl.model.mail import Post
    from ace_hitl.store.files.catalog import Catalog

_PATIENCE_S = 3.0
"""How long a reader waits for a file that keeps changing."""


class Users(Protocol):
    """The worktrees that use a store which may lie in none of them, and so outlive them."""

    def has_left(self, record: Record) -> bool: ...

    def version(self) -> str:
        """Differs once one may have left."""


class Reader:
    def __init__(
        self,
        root: str,
        worktree_and_branch: Callable[[str | None], tuple[str, str | None]],
        warn: Callable[[str], None],
        progress: Progress,
        backup: str | None,
        *,
        is_gone: bool,
        users: Users,
    ):
        self._backup, self._is_gone, self._users = backup, is_gone, users
        self.root, self.worktree_and_branch = root, worktree_and_branch
        self.warn, self.progress = warn, progress
        self._searched: list[Place] = []

    def catalog(self) -> "closing[Catalog]":
        from ace_hitl.store.files.catalog import Catalog

        worktree = self.worktree_and_branch(None)[0] + "\ngone" * self._is_gone
        worktree += self._users.version()
        return closing(Catalog(self.root, worktree, self.warn, self.progress))

    def no_moves(self) -> AbstractContextManager[None]:
        """A walk over the shelves would miss an event that moves, or meet it twice. A mover holds
        its event's lock, so take none inside this."""
        return disk.folder_locked(self.root, shared=True)

    def hinted(self, event_id: str) -> Place | None:
        return hinted_place(self.root, event_id)

    def search(self, ending: str) -> list[Place]:
        with self.catalog() as catalog, self.no_moves():
            self._searched = catalog.search(ending)
        return self._searched

    def places(self, event_id: str) -> list[Place]:
        if place := self.hinted(event_id):
            return [place]
        again = [place for place in self._searched if place.id == event_id]
        lie_there = again and all(os.path.lexists(place.path) for place in again)
        return again if lie_there else self.search(event_id)

    def place(self, event_id: str) -> Place:
        places = self.places(event_id)
        if not places:
            raise NotFoundError(f"HITL event '{event_id}' not found in {self.root}")
        if len(places) > 1:
            paths = ", ".join(place.path for place in places)
            raise AmbiguousError(f"HITL event '{event_id}' is ambiguous. Candidates: {paths}")
        return places[0]

    def read(self, event_id: str, still: bool, path: str | None) -> Stored:
        give_up = time.monotonic() + _PATIENCE_S
        place = layout.place_of(self.root, path) if path else self.place(event_id)
        while True:
            try:
                return self.read_at(place, still=still)
            except FileNotFoundError:
                if time.monotonic() > give_up:
                    raise
                place = self.place(event_id)

    def read_at(self, place: Place, *, still: bool = False) -> Stored:
        """A file that is fresh and does not parse may be half saved, so it gets time too."""
        if len(place.files) > 1:
            cause = f"holds several event files ({', '.join(place.files)}); keep one"
            raise BrokenFileError(cause, path=place.folder)
        path, quiet_version, give_up = place.path, None, time.monotonic() + _PATIENCE_S
        if not still:
            with suppress(BrokenFileError):
                return self._stored(place, path, quiet_version)
        while True:
            status = os.lstat(path)
            version = disk.version_of(status)
            # A file that is being truncated is empty a moment before its times say so.
            pause = layout.seconds_until_quiet(status) if status.st_size else layout.QUIET_S
            if not pause or quiet_version == version or time.monotonic() > give_up:
                try:
                    return self._stored(place, path, quiet_version)
                except BrokenFileError as error:
                    if disk.version_at(path) == version or time.monotonic() > give_up:
                        raise error.at(error.path or path) from None
            time.sleep(pause)
            quiet_version = version

    def _stored(self, place: Place, path: str, quiet_version: object) -> Stored:
        """`quiet_version` is a version of the file that has been seen to stay."""
        text, status = disk.read_text(path)
        has_effect = False
        with suppress(BrokenFileError):  # Its record may have the text to go by.
            has_effect = parsed(text, place.name)[1].effect is not None
        event_id, version = place.id, disk.version_of(status)
        state = EventState(self.root, event_id, self._backup)
        try:
            mark, present, record, has_mail = state.read(has_effect)
        except BrokenFileError:
            parsed(text, place.name)  # The file's own fault comes first.
            raise
        stray = None
        if record and record.markdown and record.markdown != text:
            from ace_hitl.store.screening import screened

            text, stray = screened(text, record)
        document, question = parsed(text, place.name)
        sensitive = record.sensitive if record else question.sensitive
        worktree, branch = self.worktree_and_branch(record.worktree if record else None)
        return Stored(
            id=event_id,
            document=document,
            question=question,
            record=record,
            shelf=place.shelf,
            path=path,
            worktree=worktree,
            branch=branch or (record and record.branch),
            owner=disk.user_name(status.st_uid),
            modified_at=datetime.fromtimestamp(status.st_mtime, UTC),
            version=version,
            stray=stray,
            still=version == quiet_version or not layout.seconds_until_quiet(status),
            effect_start=mark,
            present=present,
            holds_secret=sensitive and os.path.lexists(state.secret_path("secret")),
            last_post=self._last_post(event_id, document) if has_mail else None,
            worktree_gone=self._is_gone or bool(record and self._users.has_left(record)),
        )

    def _last_post(self, event_id: str, document: Document) -> "Post | None":
        from ace_hitl.store.files.mailbox import FileMailbox

        try:
            return FileMailbox(Location(self.root), event_id, self.warn).last()
        except BrokenFileError as error:
            if "thread_status" in document.fields:
                raise  # That post has the thread's state.
            self.warn(str(error))
            return None
