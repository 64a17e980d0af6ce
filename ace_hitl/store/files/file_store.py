"""The Store protocol on a folder.

Reading takes no lock, so its order matters. Writers go: presence, mark, record, document, and
leave presence last. Readers go: document, mark, presence, record. So a reader never sees a
document that is ahead of its record, and a mark with no runner and no result is really orphaned.
"""

import os
import stat
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from datetime import UTC, datetime

from ace_hitl.model.errors import (
    AmbiguousError,
    BrokenFileError,
    ConflictError,
    HitlError,
    InvalidInputError,
    NotFoundError,
)
from ace_hitl.model.folders import folder_of
from ace_hitl.model.ids import ID_LENGTH, hex_of, is_event_id
from ace_hitl.model.record import Record, Stamp
from ace_hitl.model.values import LogEntry, Message
from ace_hitl.store.codec import decode
from ace_hitl.store.document import Document
from ace_hitl.store.files import disk, layout
from ace_hitl.store.files.audit import AuditLog
from ace_hitl.store.files.layout import Place
from ace_hitl.store.files.mailbox import Mailbox
from ace_hitl.store.files.state import STATE, EventState
from ace_hitl.store.protocol import Role, Stored, Watch

_PATIENCE_S = 3.0
"""How long a reader waits for a file that keeps changing."""


class FileStore:
    """Raises the system's errors as they are, except where the lifecycle must tell them apart."""

    def __init__(
        self,
        root: str,
        *,
        whereabouts: Callable[[str | None], tuple[str, str | None]],
        siblings: Callable[[], Sequence[str]],
        audit: AuditLog,
        warn: Callable[[str], None],
    ):
        """`whereabouts` turns a recorded worktree into today's, with its branch. `siblings` gives
        the other worktrees' stores."""
        self.root = root
        self._whereabouts, self._siblings = whereabouts, siblings
        self._audit, self._warn = audit, warn

    def _state(self, event_id: str) -> EventState:
        return EventState(self.root, event_id)

    def prepare(self, relative: str = "") -> str:
        """Make the store if need be, and a folder in its state folder."""
        if not os.path.lexists(f"{self.root}/{STATE}"):
            disk.make_path(self.root)
            if not os.path.lexists(f"{self.root}/.gitignore"):
                disk.write(f"{self.root}/.gitignore", "*\n")
        return disk.make_below(self.root, f"{STATE}/{relative}")

    # Finding

    def _hinted(self, event_id: str) -> Place | None:
        shelf, _, name = (self._state(event_id).location() or "").rpartition("/")
        place = layout.place_at(self.root, shelf, name) if name.startswith(event_id) else None
        expected = place and f"{os.path.realpath(self.root)}/{place.relative}"
        return place if place and os.path.realpath(place.folder) == expected else None

    def _places(self, event_id: str) -> list[Place]:
        if place := self._hinted(event_id):
            return [place]
        return [place for place in layout.walk(self.root, self._warn) if place.id == event_id]

    def _place(self, event_id: str) -> Place:
        # A search can miss an event that is being moved, but hardly twice.
        places = self._places(event_id) or self._places(event_id)
        if not places:
            raise NotFoundError(f"HITL event '{event_id}' not found in {self.root}")
        if len(places) > 1:
            paths = ", ".join(place.path for place in places)
            raise AmbiguousError(f"HITL event '{event_id}' is ambiguous. Candidates: {paths}")
        return places[0]

    def path_of(self, event_id: str) -> str:
        return self._place(event_id).path

    def made(self, event_id: str) -> bool:
        record = self.record(event_id)
        return bool(record and record.asked.operation and self._places(event_id))

    def search(self, ref: str) -> list[tuple[str, str]]:
        if len(ref) <= ID_LENGTH:
            places = layout.walk(self.root, self._warn)
            return [(place.id, place.path) for place in places if place.id.endswith(ref)]
        return [
            (stored.id, str(stored.path))
            for stored in self.scan("all")
            if (stored.document.string("lab_request_id") or "").lower() == ref
        ]

    def counts(self) -> dict[str, int]:
        return Counter(folder_of(place.shelf) for place in layout.walk(self.root, lambda _: None))

    # Reading

    def read(self, event_id: str, *, still: bool = False) -> Stored:
        give_up = time.monotonic() + _PATIENCE_S
        while True:
            place = self._place(event_id)
            try:
                return self._read_at(place, give_up, still=still)
            except FileNotFoundError:
                if time.monotonic() > give_up:
                    raise

    def scan(self, folder: str, *, skip: str | None = None) -> Iterator[Stored]:
        for place in layout.walk(self.root, self._warn, folder, skip):
            try:
                with disk.explained(self.root), suppress(FileNotFoundError):
                    yield self._read_at(place, time.monotonic() + _PATIENCE_S, still=False)
            except HitlError as error:
                self._warn(str(error))

    def _read_at(self, place: Place, give_up: float, *, still: bool) -> Stored:
        """A file that is fresh and does not parse may be half saved, so it gets time too."""
        if len(place.files) > 1:
            cause = f"holds several event files ({', '.join(place.files)}); keep one"
            raise BrokenFileError(cause, path=place.folder)
        rested = None
        while True:
            status = os.lstat(place.path)
            quiet = not layout.unrest(status) or rested == disk.version_of(status)
            final = quiet or time.monotonic() > give_up
            try:
                if final or not still:
                    return self._stored(place, disk.version_of(status) if quiet else None)
            except BrokenFileError as error:
                if final:
                    raise error.at(error.path or place.path) from None
            time.sleep(layout.unrest(status))
            rested = disk.version_of(status)

    def _stored(self, place: Place, quiet_version: object) -> Stored:
        text, status = disk.read_text(place.path)
        document = Document(text)
        state = self._state(place.id)
        question = decode(document, place.name)
        effect_start, present = state.marked(), state.present()
        record = state.record()
        worktree, branch = self._whereabouts(record.worktree if record else None)
        return Stored(
            id=place.id,
            document=document,
            question=question,
            record=record,
            shelf=place.shelf,
            path=place.path,
            worktree=worktree,
            branch=branch,
            owner=disk.user_name(status.st_uid),
            modified_at=datetime.fromtimestamp(status.st_mtime, UTC),
            version=disk.version_of(status),
            still=disk.version_of(status) == quiet_version,
            effect_start=effect_start,
            present=present,
        )

    def record(self, event_id: str) -> Record | None:
        return self._state(event_id).record()

    def exposure(self, event_id: str) -> str | None:
        from ace_hitl.store.files.trust import exposure

        files = (self._place(event_id).path, self._state(event_id).record_path)
        return exposure(self.root, filter(os.path.lexists, files))

    # Writing

    def add(
        self, event_id: str, title: str, document: Document, record: Record, shelf: str
    ) -> bool:
        self.prepare()
        parent = self._make_shelf(shelf)
        state = self._state(event_id)
        if not disk.make_folder(state.folder):
            return False
        if any(os.path.lexists(f"{root}/{STATE}/{event_id}") for root in self._siblings()):
            os.rmdir(state.folder)
            return False
        name, file = layout.names_for(event_id, title)
        state.save_location(f"{shelf}/{name}".lstrip("/"))
        state.save(record)
        staging = disk.temporary_in(state.folder)
        os.mkdir(staging, disk.FOLDER_MODE)
        disk.write_new(f"{staging}/{file}", document.text)
        disk.sync_folder(staging)
        os.rename(staging, f"{parent}/{name}")
        disk.sync_folder(parent)
        return True

    def _make_shelf(self, shelf: str) -> str:
        parts = shelf.split("/")
        for depth, name in enumerate(parts):
            if layout.place_at(self.root, "/".join(parts[:depth]), name):
                raise InvalidInputError(f"Invalid folder '{shelf}': {name} is an event.")
        return disk.make_below(self.root, shelf)

    def _claim_state(self, event_id: str) -> EventState:
        """An event from the Ruby tool gets its state folder at its first write."""
        state = self._state(event_id)
        place = None if self._hinted(event_id) else self._place(event_id)
        self.prepare(event_id)
        if place:
            state.save_location(place.relative)
        return state

    @contextmanager
    def lock(self, event_id: str) -> Iterator[None]:
        with disk.explained(self.root), disk.locked(self._claim_state(event_id).lock_path):
            yield

    def save_record(self, event_id: str, record: Record) -> None:
        self._state(event_id).save(record)

    def save_document(self, stored: Stored, document: Document) -> None:
        path = str(stored.path)
        with disk.explained(self.root):
            mode = stat.S_IMODE(os.lstat(path).st_mode)
            with disk.staged(path, document.text, mode):
                if disk.version_at(path) != stored.version:
                    raise ConflictError(f"{path} was saved by someone else just now. Try again.")

    def move(self, event_id: str, shelf: str) -> None:
        place = self._place(event_id)
        target = f"{self._make_shelf(shelf)}/{place.name}"
        os.rename(place.folder, target)
        disk.sync_folder(os.path.dirname(target))
        disk.sync_folder(os.path.dirname(place.folder))
        self._state(event_id).save_location(place._replace(shelf=shelf).relative)

    def mark_effect(self, event_id: str, stamp: Stamp) -> bool:
        return self._state(event_id).mark(stamp)

    @contextmanager
    def attend(self, event_id: str, role: Role) -> Iterator[None]:
        with ExitStack() as stack:
            with disk.explained(self.root):
                stack.enter_context(self._claim_state(event_id).attend(role))
            yield

    def watch(self, event_id: str, check_every: float) -> AbstractContextManager[Watch]:
        from ace_hitl.store.files.watch import FileWatch

        def locate() -> Place | None:
            return next(iter(self._places(event_id)), None)

        return closing(FileWatch(self._state(event_id), locate, check_every))

    def flag(self, event_id: str, raised: bool) -> None:
        path = f"{self.root}/{STATE}/.duty/{event_id}"
        if raised and not os.path.lexists(path):
            self.prepare(".duty")
            disk.write(path, "")
        elif not raised:
            with suppress(OSError):  # A flag that stays only costs `duty` a look.
                os.unlink(path)

    def flagged(self) -> list[str]:
        return list(filter(is_event_id, disk.names_in(f"{self.root}/{STATE}/.duty")))

    @contextmanager
    def lock_key(self, key: str) -> Iterator[str | None]:
        folder = self.prepare(".keys")
        with disk.locked(f"{folder}/lock"):
            bound = disk.read_if_there(f"{folder}/{hex_of(key)}") or ""
            yield bound if is_event_id(bound) else None

    def bind_key(self, key: str, event_id: str) -> None:
        disk.write(f"{self.root}/{STATE}/.keys/{hex_of(key)}", event_id)

    def _mailbox(self, name: str) -> Mailbox:
        return Mailbox(f"{self.root}/.mail/{name}", self._warn)

    def post(self, mailbox: str, message: Message) -> Message:
        self.prepare()
        disk.make_below(self.root, f".mail/{mailbox}")
        return self._mailbox(mailbox).post(message)

    def messages(self, mailbox: str) -> list[Message]:
        return self._mailbox(mailbox).messages()

    def remove_message(self, mailbox: str, message_id: str) -> bool:
        return self._mailbox(mailbox).remove(message_id)

    def log(self, entries: Sequence[LogEntry]) -> None:
        self._audit.append(entries, self.root)
