"""The Store protocol on a folder."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import (
    AbstractContextManager,
    ExitStack,
    closing,
    contextmanager,
    nullcontext,
    suppress,
)
from functools import partial
from typing import TYPE_CHECKING, cast

from ace_hitl.model.errors import ConflictError, InvalidInputError, NotFoundError
from ace_hitl.model.ids import hex_of, is_event_id
from ace_hitl.model.record import Presence, Record, Slot, Stamp
from ace_hitl.model.text import MAX_ATTACHMENT_BYTES
from ace_hitl.model.values import LogEntry, Summary
from ace_hitl.store import wakeups
from ace_hitl.store.body import ATTACHMENTS
from ace_hitl.store.document import Document
from ace_hitl.store.files import disk, layout
from ace_hitl.store.files.audit import AuditLog
from ace_hitl.store.files.backup.location import Location
from ace_hitl.store.files.layout import Place
from ace_hitl.store.files.names import FLAGS, KEYS, LAST_POST, MARK, REMOVED, SESSIONS, STATE
from ace_hitl.store.files.reader import Reader, Users
from ace_hitl.store.files.state import EventState, hinted_place, prepare
from ace_hitl.store.protocol import Extras, Progress, Selection, Sessions, Stored, Summariser, Watch

if TYPE_CHECKING:
    from ace_hitl.store.files.mailbox import FileMailbox

_REMOVING = "removing"


class FileStore:
    """Raises the system's errors as they are, except where the lifecycle must tell them apart."""

    is_atomic = False

    def __init__(
        self,
        location: Location,
        *,
        worktree_and_branch: Callable[[str | None], tuple[str, str | None]],
        siblings: Callable[[], Sequence[str]],
        users: Users,
        audit: AuditLog,
        warn: Callable[[str], None],
        progress: Progress,
    ):
        """`worktree_and_branch` turns a recorded worktree into today's, with its branch. `siblings`
        gives the other worktrees' stores."""
        self.location, self._worktree_and_branch = location, worktree_and_branch
        self._siblings, self._users, self._audit = siblings, users, audit
        self._warn, self._progress = warn, progress
        self._readers: dict[tuple[str, str | None, bool], Reader] = {}

    @property
    def root(self) -> str:
        return self.location.root

    @property
    def _reader(self) -> Reader:
        location = self.location
        root, backup = location.root, location.backup_root
        is_gone = root != location.own and location.is_gone
        if (key := (root, backup, is_gone)) not in self._readers:
            self._readers[key] = Reader(
                root,
                self._worktree_and_branch,
                self._warn,
                self._progress,
                backup,
                is_gone=is_gone,
                users=self._users,
            )
        return self._readers[key]

    def _state(self, event_id: str) -> EventState:
        return EventState(self.location.root, event_id, self.location.backup_root)

    def prepare(self, relative: str = "") -> str:
        with self.location.writing() as root:
            return prepare(root, relative)

    def read_at(self, place: Place) -> Stored:
        return self._reader.read_at(place)

    def is_in_backup(self, event_id: str) -> bool:
        backup = self.location.backup_root
        return bool(backup and hinted_place(backup, event_id))

    def made(self, event_id: str) -> bool:
        record = EventState((reader := self._reader).root, event_id).record()
        return bool(record and record.asked.operation and reader.places(event_id))

    def open_record(self, event_id: str) -> Record | None:
        """Of an event that this store gave out and still has, if its record says it is open."""
        record = EventState((reader := self._reader).root, event_id).record()
        is_open = record and record.asked.operation and record.phase == "created"
        return record if is_open and reader.hinted(event_id) else None

    def search(self, ending: str) -> list[tuple[str, str]]:
        return [(place.id, place.path) for place in self._reader.search(ending)]

    def read(self, event_id: str, *, still: bool = False, path: str | None = None) -> Stored:
        try:
            stored = self._reader.read(event_id, still, path)
        except (NotFoundError, FileNotFoundError):
            if not self.is_in_backup(event_id):
                raise
            self.location.await_quiet()
            stored = self._reader.read(event_id, still, None)
        if not stored.record and self._is_unsaved(stored):
            self._back_up({event_id})
        return stored

    def _is_unsaved(self, stored: Stored) -> bool:
        modified_ns = cast("tuple[int, int, int]", stored.version)[2]
        return stored.still and self.location.lacks(str(stored.path), modified_ns)

    def _back_up(self, event_ids: set[str]) -> None:
        with suppress(OSError):  # Whoever can write the store will see the same.
            self.location.save_unannounced(event_ids)

    def record(self, event_id: str) -> Record | None:
        return EventState(self.location.root, event_id).record()

    def attachment(self, event_id: str, name: str) -> bytes | None:
        with self._reader.no_moves():
            path = f"{self._reader.place(event_id).folder}/{ATTACHMENTS}/{name}"
            if any(map(os.path.islink, (path, os.path.dirname(path)))) or not os.path.isfile(path):
                return None
            with open(os.open(path, disk.READ), "rb") as file:
                return file.read(MAX_ATTACHMENT_BYTES + 1)

    def replace_attachment(self, event_id: str, name: str, content: bytes) -> None:
        disk.write(f"{self._reader.place(event_id).folder}/{ATTACHMENTS}/{name}", content)

    def summaries(self, selection: Selection, summarise: Summariser) -> list[Summary]:
        from ace_hitl.store.files.summaries import summaries

        edited, pid = set[str](), os.getpid()

        def noting_edits(stored: Stored) -> tuple[Summary, bool]:
            summary, lasting = summarise(stored)
            if not self._is_unsaved(stored):
                return summary, lasting
            edited.add(stored.id)
            # A fork cannot tell its parent, which reads again what does not last.
            return summary, lasting and os.getpid() == pid

        found = summaries(self._reader, selection, noting_edits)
        if edited:
            self._back_up(edited)
        return found

    def counts(self) -> dict[str, int]:
        with self._reader.catalog() as catalog, self._reader.no_moves():
            return catalog.counts()

    def exposure(self, event_id: str) -> str | None:
        from ace_hitl.store.files.trust import exposure

        files = (self._reader.place(event_id).path, self._state(event_id).record_path)
        return exposure(self.root, filter(os.path.lexists, files))

    def add(
        self,
        event_id: str,
        title: str,
        document: Document,
        record: Record,
        shelf: str,
        extras: Extras,
    ) -> bool:
        with self.location.writing():
            self.prepare()
            if extras.clipboard is not None:
                self._require_worktree()
            with self.location.writing(event_id):
                return self._add(event_id, title, document, record, shelf, extras)

    def _add(
        self,
        event_id: str,
        title: str,
        document: Document,
        record: Record,
        shelf: str,
        extras: Extras,
    ) -> bool:
        parent = self._make_shelf(shelf)
        state = self._state(event_id)
        if not disk.make_folder(state.folder):
            return False
        if any(os.path.lexists(f"{root}/{STATE}/{event_id}") for root in self._siblings()):
            disk.remove_tree(state.folder)
            return False
        name, file = layout.names_for(event_id, title)
        state.save_location(f"{shelf}/{name}".lstrip("/"))
        state.save(record)
        staging = disk.temporary_in(state.folder)
        disk.make_folder(staging, sync=False)
        try:
            _add_extras(staging, state, extras)
        except OSError:
            disk.remove_tree(state.folder, ignore_errors=True)  # Half a copy may fill the disk.
            raise
        if extras.first_post:
            self.mailbox(event_id).post(extras.first_post)
        disk.write_new(f"{staging}/{file}", document.text)
        disk.sync_folder(staging)
        disk.rename(staging, f"{parent}/{name}")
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
        if not ((hint := state.location()) and os.access(f"{self.root}/{hint}", os.F_OK)):
            place = self._reader.place(event_id)
            self.prepare(event_id)
            state.save_location(place.relative)
        return state

    @contextmanager
    def lock(self, event_id: str) -> Iterator[None]:
        with (
            disk.explained(self.location.own),
            self.location.writing(),
            disk.locked(self._claim_state(event_id).lock_path),
        ):
            yield

    def together(self) -> AbstractContextManager[None]:
        return nullcontext()

    def save_record(self, event_id: str, record: Record, *, followed: bool = False) -> None:
        """A waiter that wakes does not wait for the backup, which the document's write brings."""
        with self.location.writing(event_id, is_marked_later=followed):
            self._state(event_id).save(record)
        wakeups.wake(event_id)

    @contextmanager
    def keeping_record(self, event_id: str) -> Iterator[None]:
        """A file's blocks are freed by whoever drops its last name or descriptor."""
        with ExitStack() as stack:
            with suppress(OSError):
                stack.callback(os.close, os.open(self._state(event_id).record_path, disk.READ))
            yield

    def back_up_record(self, event_id: str) -> None:
        version = disk.version_at(path := self._state(event_id).record_path)
        if version and self.location.lacks(path, version[2]):
            try:
                self.location.save_unannounced({event_id})
            except OSError as error:
                self._warn(f"HITL event '{event_id}' is not backed up yet: {error.strerror}.")

    def save_document(self, stored: Stored, document: Document) -> None:
        path = str(stored.path)
        with disk.explained(self.root), self.location.writing(stored.id):
            mode = os.lstat(path).st_mode & 0o777
            # That others could have written it must still show, or its effect would run.
            with disk.staged(path, document.text, mode if mode & 0o022 else None):
                if disk.version_at(path) != stored.version:
                    raise ConflictError(f"{path} was saved by someone else just now. Try again.")
            if stored.question.sensitive:
                _remove_editors_copies(path)

    def move(self, event_id: str, shelf: str) -> None:
        place = self._reader.place(event_id)
        target = f"{self._make_shelf(shelf)}/{place.name}"
        with self.location.writing(event_id), disk.folder_locked(self.root, shared=False):
            disk.rename(place.folder, target)
            self._state(event_id).save_location(place._replace(shelf=shelf).relative)
        disk.sync_folder(os.path.dirname(target))
        disk.sync_folder(os.path.dirname(place.folder))

    def remove(self, event_id: str) -> None:
        """One rename decides. If it is killed after that, `finish_removals` does the rest."""
        place, state = self._reader.place(event_id), self._state(event_id)
        with self.location.writing(f"{REMOVED}{event_id}"):
            with disk.folder_locked(self.root, shared=False):
                disk.rename(place.folder, f"{state.folder}/{_REMOVING}")
            disk.sync_folder(os.path.dirname(place.folder))
            self._finish_removal(event_id)

    def _finish_removal(self, event_id: str) -> None:
        with suppress(FileNotFoundError):
            disk.remove_tree(self.mailbox(event_id).folder)
        folder = self._state(event_id).folder
        for name in sorted(os.listdir(folder), key=lambda name: name == _REMOVING):
            disk.remove_file_or_tree(f"{folder}/{name}")
        disk.remove_tree(folder, ignore_errors=True)
        disk.sync_folder(os.path.dirname(folder))

    def finish_removals(self) -> None:
        for event_id in filter(is_event_id, disk.names_in(states := f"{self.root}/{STATE}")):
            if os.path.lexists(f"{states}/{event_id}/{_REMOVING}"):
                with self.location.writing(f"{REMOVED}{event_id}"), suppress(FileNotFoundError):
                    self._finish_removal(event_id)

    def mark_effect(self, event_id: str, stamp: Stamp) -> bool:
        """It must be in the backup before the effect starts, which may clean the worktree."""
        with self.location.writing(event_id):
            is_first = (state := self._state(event_id)).mark(stamp)
            try:
                self.location.save()
            except OSError as error:
                backup = str(self.location.backup_root)
                # Nothing has started, so it is still due. But no mark is taken out of a backup.
                if is_first and not os.path.lexists(
                    f"{EventState(backup, event_id).folder}/{MARK}"
                ):
                    disk.remove(f"{state.folder}/{MARK}")
                raise disk.explain(error, backup) from error
        return is_first

    def _require_worktree(self) -> None:
        if self.root != self.location.own:
            way_out = (
                "Its worktree is gone, so nobody could use one. Cancel it instead."
                if self.location.is_gone
                else "Run `git stash pop` there if it is stashed, or else any ace-hitl command."
            )
            raise ConflictError(
                f"A secret is never put in a backup, and {self.location.own} is missing. {way_out}"
            )

    def keep_secret(self, event_id: str, slot: Slot, text: str) -> None:
        self._require_worktree()
        self._state(event_id).keep_secret(slot, text)

    def secret(self, event_id: str, slot: Slot) -> str | None:
        return self._state(event_id).secret(slot)

    def drop_secret(self, event_id: str, slot: Slot) -> None:
        self._state(event_id).drop_secret(slot)

    @contextmanager
    def present_as(self, event_id: str, role: Presence) -> Iterator[None]:
        with ExitStack() as stack:
            with disk.explained(self.root), self.location.writing():
                stack.enter_context(self._claim_state(event_id).present_as(role))
            yield

    def watch(self, event_id: str, check_every: float) -> AbstractContextManager[Watch]:
        from ace_hitl.store.files.watch import EventWatch

        def locate() -> Place | None:
            return next(iter(self._reader.places(event_id)), None)

        def count_posts() -> int:
            has_mail = os.path.lexists(f"{state().folder}/{LAST_POST}")
            return self.mailbox(event_id).count() if has_mail else 0

        state = partial(self._state, event_id)
        return closing(EventWatch(event_id, state, locate, count_posts, check_every))

    def flag(self, event_id: str, raised: bool) -> None:
        part = f"{STATE}/{FLAGS}/{event_id}"
        if raised == os.path.lexists(f"{self.root}/{part}"):
            return
        with self.location.writing(part) as root:
            if raised:
                self.prepare(FLAGS)
                disk.write(f"{root}/{part}", "")
            else:
                with suppress(OSError):  # A flag that stays only costs `duty` a read.
                    disk.remove(f"{root}/{part}")

    def flagged(self) -> list[str]:
        return list(filter(is_event_id, disk.names_in(f"{self.root}/{STATE}/{FLAGS}")))

    @contextmanager
    def lock_key(self, key: str) -> Iterator[str | None]:
        with self.location.writing(), disk.locked(f"{self.prepare(KEYS)}/lock"):
            yield self.bound_to(key)

    def bound_to(self, key: str) -> str | None:
        bound = disk.read_if_there(f"{self.root}/{STATE}/{KEYS}/{hex_of(key)}") or ""
        return bound if is_event_id(bound) else None

    def bind_key(self, key: str, event_id: str) -> None:
        with self.location.writing(part := f"{STATE}/{KEYS}/{hex_of(key)}") as root:
            disk.write(f"{root}/{part}", event_id)

    def mailbox(self, name: str) -> "FileMailbox":
        from ace_hitl.store.files.mailbox import FileMailbox

        return FileMailbox(self.location, name, self._warn)

    def listen(self, mailbox: str) -> AbstractContextManager[Watch]:
        from ace_hitl.store.files.watch import FolderWatch

        box = self.mailbox(mailbox)
        with suppress(OSError):  # Then only the timer notices.
            box.prepare()
        return closing(FolderWatch(mailbox, box.watched_folder, box.fingerprint))

    def wake(self, mailbox: str) -> None:
        box = self.mailbox(mailbox)
        with suppress(OSError):  # The step stands, and listeners check on a timer too.
            box.prepare()
            box.wake()
        wakeups.wake(mailbox)

    def has_sessions(self) -> bool:
        return os.path.lexists(f"{self.root}/{STATE}/{SESSIONS}")

    def sessions(self) -> Sessions:
        from ace_hitl.store.files.sessions import FileSessions

        return FileSessions(self.location, self._warn)

    def log(self, entries: Sequence[LogEntry], *, followed: bool = False) -> None:
        self._audit.append(entries, self.root, followed=followed)


def _remove_editors_copies(path: str) -> None:
    """Such as `NAME~`, `.NAME.swp` and `#NAME#`, which may hold a secret."""
    folder, name = os.path.split(path)
    for other in os.listdir(folder):
        if other != name and name.removesuffix(".md") in other:
            with suppress(OSError):
                disk.remove(f"{folder}/{other}")


def _add_extras(folder: str, state: EventState, extras: Extras) -> None:
    if extras.clipboard is not None:
        state.keep_secret("clipboard", extras.clipboard)
    if extras.attachments:
        below = disk.make_below(folder, ATTACHMENTS)
        for name, content in extras.attachments.items():
            disk.write_new(f"{below}/{name}", content)
        disk.sync_folder(below)
