"""Reads a store as batches, from any position. Every worktree leaves as `MACHINE:PATH`."""

from collections.abc import Iterable, Iterator
from typing import Any

from ace_hitl.lifecycle import mail, masking, secrets
from ace_hitl.lifecycle.core import Lifecycle
from ace_hitl.lifecycle.hand_edits import Reading
from ace_hitl.lifecycle.projection import project
from ace_hitl.lifecycle.view import effect_of
from ace_hitl.model.bundles import Batch, EventBundle, Item, Mail, Omission, Position, SessionBundle
from ace_hitl.model.errors import BrokenFileError, HitlError
from ace_hitl.model.mail import Post
from ace_hitl.model.record import is_elsewhere
from ace_hitl.model.text import MIB
from ace_hitl.model.values import LogEntry
from ace_hitl.system import processes
from ace_hitl.transfer import effect_ownership
from ace_hitl.transfer.endpoints import BundleStore, Copy, Endpoint, original_among
from ace_hitl.workspace.client import machine_name
from ace_hitl.workspace.store_handle import StoreHandle

_EVENTS, _SESSIONS, _MAIL, _LOG = range(4)
_BATCH_BYTES, _LEAST_BYTES, _STEP_BYTES = 4 * MIB, 16 * 1024, 512
_POSTS_AT_ONCE = 16


def bundle_of(lifecycle: Lifecycle, bundle_store: BundleStore, reading: Reading) -> EventBundle:
    """But for its attachments, which never change."""
    stored, record, _ = reading
    box, last = lifecycle.store.mailbox(stored.id), stored.last_post
    posts = [box.get(number) for number in range(1, last.number + 1)] if last else []
    if None in posts:  # The rest would get other numbers, and a thread's state has some.
        cause = f"its message {posts.index(None) + 1} is missing; put it back"
        raise BrokenFileError(cause, path=stored.path or stored.id)
    effect = effect_of(stored, record)
    is_exposed = secrets.was_typed(stored, record)
    return EventBundle(
        id=stored.id,
        text=(project(stored, record) if is_exposed else stored.document).text,
        modified_at=stored.modified_at,
        shelf=stored.shelf,
        record=record,
        mark=stored.effect_start,
        flagged=bool(effect and (effect.unfinished or effect.needs_person))
        or (record.phase != "created" and masking.is_pending(stored, record)),
        mail=Mail(
            stored.id, (*filter(None, posts),), bundle_store.cursors(stored.id) if posts else {}
        ),
    )


class Packer:
    """With `moves_out`, the agents of this machine are to go on at the target, as `requester`."""

    def __init__(self, source: Endpoint, *, moves_out: bool = False, requester: str | None = None):
        self._source, self._moves_out, self._requester = source, moves_out, requester
        self._machine, self.has_waiting_agents = machine_name(), False

    def batches(self, after: Position) -> Iterator[Batch]:
        items, weight = list[Item](), 0
        for position, together in self._items(after):
            items += together
            weight += sum(map(weight_of, together))
            if weight >= _BATCH_BYTES:
                yield _batch(items, position)
                items, weight = [], 0
        yield _batch(items, None)

    def _items(self, after: Position) -> Iterator[tuple[Position, list[Item]]]:
        parts = (self._events, self._sessions, self._mail, self._steps)
        for part, read in enumerate(parts):
            if part >= after.part:
                yield from read(after if part == after.part else Position(part))

    def _place(self, worktree: str | None) -> str:
        return str(worktree) if is_elsewhere(worktree) else f"{self._machine}:{worktree or '/'}"

    def _events(self, after: Position) -> Iterator[tuple[Position, list[Item]]]:
        if after == Position():
            yield Position(number=1), [*self._source.faults()]
        for event_id in self._source.event_ids(after.name):
            copies, items = self._source.copies(event_id), list[Item]()
            original = original_among(copies, event_id)
            if others := [str(copy.path) for copy in copies if copy != original]:
                cause = f"Event {event_id} is there more than once. Not copied: {', '.join(others)}"
                items.append(Omission("duplicate", event_id, f"{cause}. See: ace-hitl doctor"))
            try:
                items += self._event(event_id, original) if original else []
            except HitlError as error:
                items.append(omission("broken", event_id, error))
            yield Position(_EVENTS, event_id), items

    def _event(self, event_id: str, copy: Copy) -> list[Item]:
        handle, call = copy.handle, self._source.workspace.call()
        with handle.open() as lifecycle:
            store = lifecycle.store
            reading = lifecycle.refresh(call, event_id, path=copy.path)
            stored, record, _ = reading
            bundle = bundle_of(lifecycle, self._source.bundle_store(handle), reading)
            names = (attachment.name for attachment in stored.question.attachments)
            contents = {name: store.attachment(event_id, name) for name in names}
            is_ours = self._moves_out and not is_elsewhere(stored.worktree)
            if is_ours:
                effect_ownership.declare(handle, reading)
        record = record._replace(
            worktree=self._place(stored.worktree), branch=record.branch or stored.branch
        )
        is_awaited = is_ours and not (record.collected or record.cancellation or stored.is_thread)
        self.has_waiting_agents |= bool(is_awaited and stored.question.request)
        if is_awaited and self._requester:
            record = record._replace(asked=record.asked._replace(by=self._requester))
        bundle = bundle._replace(
            record=record,
            attachments={name: data for name, data in contents.items() if data is not None},
            handed_over=bool(is_awaited and self._requester),
        )
        return [bundle, *_secrets_left(reading)]

    def _sessions(self, after: Position) -> Iterator[tuple[Position, list[Item]]]:
        """All at once: they are small, and few."""
        if not after.number:
            items = [item for handle in self._source.handles for item in self._sessions_in(handle)]
            yield Position(_SESSIONS, number=1), items

    def _sessions_in(self, handle: StoreHandle) -> list[Item]:
        items: list[Item] = []
        try:
            with handle.open():
                sessions = self._source.bundle_store(handle).sessions(
                    lambda fault: items.append(Omission("broken", None, fault))
                )
                for record, seen_at, _, idle in sessions.all():
                    worktree, branch = handle.worktree_and_branch(record.worktree)
                    is_ours = handle.workspace.is_here(worktree)
                    requester = self._requester if is_ours else None
                    if is_ours:  # Elsewhere, a process that is named counts as alive.
                        lives = record.process and processes.is_alive(record.process)
                        process = f"{self._machine}:{record.process}" if lives else None
                        record = record._replace(process=process)
                    record = record._replace(
                        user=requester or record.user,
                        worktree=self._place(worktree),
                        branch=branch or record.branch,
                    )
                    unheard = tuple(sessions.asked(record.id))
                    items.append(SessionBundle(record, seen_at, idle, unheard, bool(requester)))
        except HitlError as error:
            items.append(omission("broken", None, error))
        return items

    def _mail(self, after: Position) -> Iterator[tuple[Position, list[Item]]]:
        boxes: dict[str, tuple[StoreHandle, str]] = {}
        for handle in self._source.handles:
            try:
                with handle.open():
                    names = self._source.bundle_store(handle).mailboxes()
                boxes |= {f"{name} {handle.root}": (handle, name) for name in names}
            except HitlError as error:
                if error.code == "unavailable":
                    raise  # A store that is closed to us has been named with its events.
        for key in sorted(key for key in boxes if key >= after.name):
            handle, name = boxes[key]
            with handle.open() as lifecycle:
                last = lifecycle.store.mailbox(name).count()
            for first in range(after.number if key == after.name else 0, last, _POSTS_AT_ONCE):
                end = min(first + _POSTS_AT_ONCE, last)
                yield (
                    Position(_MAIL, key, end),
                    self._posts(handle, name, range(first + 1, end + 1)),
                )

    def _posts(self, handle: StoreHandle, name: str, numbers: range) -> list[Item]:
        posts, broken = list[Post](), list[Item]()
        with handle.open() as lifecycle:
            cursors = self._source.bundle_store(handle).cursors(name)
            for number in numbers:
                try:
                    posts += filter(None, [lifecycle.store.mailbox(name).get(number)])
                except BrokenFileError as error:
                    broken.append(omission("broken", None, error))
            worktree, branch = handle.worktree_and_branch(None)
        if name == mail.REPORTS and worktree:  # Its store no longer says where it was made.
            place: dict[str, Any] = {"worktree": self._place(worktree), "branch": branch}
            posts = [post if post.worktree else post._replace(**place) for post in posts]
        return [Mail(name, tuple(posts), cursors), *broken]

    def _steps(self, after: Position) -> Iterator[tuple[Position, list[Item]]]:
        for name, number, step in self._source.steps(after.name, after.number):
            yield Position(_LOG, name, number), [step]


def omission(kind: str, about: str | None, error: HitlError) -> Omission:
    """An outage is no fault of one item's, so it ends the run."""
    if error.code == "unavailable":
        raise error
    return Omission(kind, about, f"{about}: {error}" if about else str(error))


def _secrets_left(reading: Reading) -> Iterator[Omission]:
    stored, record, _ = reading
    if stored.holds_secret and not secrets.is_spent(stored, record):
        cause = "a copy could be taken twice. Consume it where it was answered, or ask again"
        yield Omission("secret", stored.id, f"The secret of {stored.id} was left, as {cause}.")
    handed = stored.question.clipboard
    if handed and handed.sensitive and record.phase == "created":
        cause = "as it is a secret. Read it where it was asked, or ask again"
        yield Omission("secret", stored.id, f"The clipboard of {stored.id} was left, {cause}.")


def weight_of(item: Item) -> int:
    """About its bytes, and enough for a small one that a batch is soon done."""
    if isinstance(item, LogEntry):
        return _STEP_BYTES + len(str(item.details))
    if isinstance(item, Mail):
        return sum(
            _STEP_BYTES + len(post.body) + len(post.payload_json or "") for post in item.posts
        )
    if isinstance(item, EventBundle):
        enclosed = sum(map(len, item.attachments.values())) + weight_of(item.mail)
        return _LEAST_BYTES + 2 * len(item.text) + enclosed
    return _STEP_BYTES


def _batch(items: Iterable[Item], rest: Position | None) -> Batch:
    kinds = (EventBundle, SessionBundle, Mail, LogEntry, Omission)
    return Batch._make((*(tuple(i for i in items if type(i) is kind) for kind in kinds), rest))
