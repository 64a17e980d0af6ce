"""Writes batches into a store. Each step looks at what is there first, so any may be repeated."""

from collections.abc import Callable
from contextlib import nullcontext, suppress
from functools import cached_property, partial
from typing import Any

from ace_hitl.events.attachments import checked_files
from ace_hitl.lifecycle import mail
from ace_hitl.lifecycle.asking import key_of
from ace_hitl.lifecycle.core import Lifecycle
from ace_hitl.lifecycle.judging import approvers_of
from ace_hitl.lifecycle.threads import name_key
from ace_hitl.model import bundles
from ace_hitl.model.bundles import Batch, Copied, EventBundle, Mail, Omission, SessionBundle
from ace_hitl.model.errors import AmbiguousError, BrokenFileError, ConflictError, HitlError
from ace_hitl.model.folders import THREADS, folder_of
from ace_hitl.model.record import Call, Record
from ace_hitl.model.sessions import WITHDRAWABLE
from ace_hitl.model.values import DECLINING, LogEntry
from ace_hitl.sessions.lookup import every as every_session
from ace_hitl.store.codec import parsed
from ace_hitl.store.protocol import Store, Stored
from ace_hitl.transfer import effect_ownership, merging
from ace_hitl.transfer.endpoints import BundleStore, Copy, Endpoint, original_among
from ace_hitl.transfer.packing import bundle_of, omission
from ace_hitl.workspace.store_handle import StoreHandle


class Unpacker:
    """With a `machine`, what was asked in one of its worktrees goes back to that worktree."""

    def __init__(self, target: Endpoint, machine: str | None = None):
        self._target, self._workspace = target, target.workspace
        self._homes = {
            f"{machine}:{handle.checkout.top}": handle
            for handle in reversed(target.handles)
            if machine
        }

    def unpack(self, batch: Batch) -> Copied:
        copied = Copied()
        for event in batch.events:
            copied = copied.plus(self._tried(self._event, event, event.id))
        for session in batch.sessions:
            copied = copied.plus(self._tried(self._session, session, session.record.id))
        for run in batch.mail:
            copied = copied.plus(self._tried(self._mail, run, run.name))
        return copied.plus(self._steps(batch.steps))

    def _tried(self, write: Callable[[Any], Copied], item: Any, name: str) -> Copied:
        try:
            bundles.check(item)
            return write(item)
        except ConflictError as error:
            cause = f"{name} was left as it is on both sides: {error}."
            return Copied(omitted=(Omission("conflict", name, cause),))
        except HitlError as error:
            return Copied(omitted=(omission("refused", name, error),))

    def _event(self, given: EventBundle) -> Copied:
        checked_files(given.attachments)
        title = parsed(given.text, given.id)[1].title
        copies, home = self._target.copies(given.id), self._homes.get(str(given.record.worktree))
        is_thread = folder_of(given.shelf) == THREADS
        usual = self._workspace.main if is_thread else home or self._workspace.home
        if not (copy := original_among(copies or [Copy(usual, None)], given.id)):
            raise AmbiguousError("The target has it more than once. See: ace-hitl doctor")
        handle, bundle_store = copy.handle, self._target.bundle_store(copy.handle)
        is_coming_home = home and not copy.path
        with handle.open() as lifecycle:
            arrival = _Arrival(lifecycle, bundle_store, copy.path, is_team=not handle.has_files)
            with (
                effect_ownership.adopted(home or handle, given)
                if is_coming_home
                else nullcontext(given)
            ) as given:
                record, copied = arrival.take(given, title)
            _bind_keys(handle, given._replace(record=record))
        return copied

    def _session(self, given: SessionBundle) -> Copied:
        record = given.record
        handle = self._handle_with(lambda each: each.store.sessions().read(record.id))
        if (home := self._homes.get(str(record.worktree))) and not (handle or record.managed):
            process = record.process and record.process.partition(":")[2]
            record = record._replace(worktree=home.checkout.top, process=process)
        handle = handle or home or self._workspace.home
        with handle.open() as lifecycle, (sessions := lifecycle.store.sessions()).lock(record.id):
            joined, held = given._replace(record=record), sessions.read(record.id)
            if held:
                kept = held.record
                if held.seen_at >= given.seen_at:
                    joined = SessionBundle(kept, held.seen_at, held.idle, ())
                own = ("worktree", "process", "provider", "ref", "managed")
                record = joined.record._replace(**{name: getattr(kept, name) for name in own})
                is_same = kept.first_seen_at == given.record.first_seen_at
                user = given.record.user if given.handed_over and is_same else kept.user
                joined = joined._replace(record=record._replace(user=user))
                if (joined.record, joined.seen_at) == (kept, held.seen_at):
                    return Copied()
            for event_id in joined.unheard:
                sessions.note_asked(record.id, event_id)
            self._target.bundle_store(handle).save_session(joined)
        return Copied(sessions=1)

    def _handle_with(self, finds: Callable[[StoreHandle], object]) -> StoreHandle | None:
        for handle in self._target.handles:
            with handle.open():
                if finds(handle):
                    return handle
        return None

    @cached_property
    def _mail_handles(self) -> dict[str, StoreHandle]:
        """A session's mail lies with it. All sessions have come before any mail does."""
        every = every_session(self._workspace, "all") if len(self._target.handles) > 1 else []
        boxes = (mail.inbox_of, mail.checkpoints_of)
        return {box(found.id): found.handle for found in every for box in boxes}

    def _mail(self, given: Mail) -> Copied:
        def has_report(post_id: str, handle: StoreHandle) -> object:
            return handle.store.mailbox(mail.REPORTS).find(post_id)

        handle, posts, has_logged = self._workspace.main, given.posts, self._workspace.has_logged
        if given.name == mail.REPORTS:  # Each worktree has its own.
            handle = self._workspace.home
            posts = tuple(p for p in posts if not self._handle_with(partial(has_report, p.id)))
        elif given.name == mail.OVERSEER:
            posts = tuple(p for p in posts if not has_logged("hitl.message.acknowledged", p.id))
        elif given.name not in (mail.TASKS, mail.READ_MARKS):
            handle = self._mail_handles.get(given.name, self._workspace.home)
        withdrawn = self._withdrawn(handle, given)
        posts = tuple(post for post in posts if post.id not in withdrawn)
        with handle.open() as lifecycle:
            added = _post(
                lifecycle.store, self._target.bundle_store(handle), given._replace(posts=posts)
            )
        return Copied(messages=0 if given.name == mail.READ_MARKS else added)

    def _withdrawn(self, handle: StoreHandle, given: Mail) -> set[str]:
        """Those that an earlier copy brought, and that a person has taken back here since."""
        with handle.open() as lifecycle:
            box = lifecycle.store.mailbox(given.name)
            posts = given.posts if box.count() else ()
            missing = [p.id for p in posts if p.kind in WITHDRAWABLE and not box.find(p.id)]
        return {*filter(partial(self._workspace.has_logged, "hitl.message.withdrawn"), missing)}

    def _steps(self, steps: tuple[LogEntry, ...]) -> Copied:
        """Together, unless one is refused."""
        with suppress(HitlError):
            for step in steps:
                bundles.check(step)
            return Copied(steps=self._target.log(steps))
        copied = Copied()
        for step in steps:
            tried = self._tried(lambda it: Copied(steps=self._target.log([it])), step, step.id)
            copied = copied.plus(tried)
        return copied


class _Arrival:
    """One event, at the store that has it or is to have it. Its mark is always written first."""

    def __init__(
        self, lifecycle: Lifecycle, bundle_store: BundleStore, path: str | None, *, is_team: bool
    ):
        self._lifecycle, self._store, self._bundle_store = lifecycle, lifecycle.store, bundle_store
        self._path, self._is_team = path, is_team

    def take(self, given: EventBundle, title: str) -> tuple[Record, Copied]:
        if self._path:  # A lock would give a Ruby file a state folder, for nothing.
            held = self._held(given.id)[1]
            with suppress(ConflictError):
                merging.require_same_question(held.record, given.record)
                if merging.merged(held, given) == held:
                    return held.record, Copied(unchanged=1)
        with self._bundle_store.reserved(given.id):
            if self._path or self._bundle_store.has(given.id):
                return self._update(given)
            return self._add(given, title), Copied(events=1, messages=len(given.mail.posts))

    def _held(self, event_id: str) -> tuple[Stored, EventBundle]:
        reading = self._lifecycle.read(event_id, self._path)
        return reading.stored, bundle_of(self._lifecycle, self._bundle_store, reading)

    def _add(self, given: EventBundle, title: str) -> Record:
        # A killed run leaves a record, and so does an event whose folder was deleted.
        if not self._store.is_atomic and (left := self._store.record(given.id)):
            merging.require_same_question(left, given.record)
            record = merging.merged_record(left, given.record)
            given = given._replace(record=record._replace(worktree=given.record.worktree))

        def fill() -> None:
            if given.mark:
                self._store.mark_effect(given.id, given.mark)
            if given.flagged:
                self._store.flag(given.id, True)
            _post(self._store, self._bundle_store, given.mail)

        self._bundle_store.add(given, title, fill)
        return given.record

    def _update(self, given: EventBundle) -> tuple[Record, Copied]:
        store, (stored, held) = self._store, self._held(given.id)
        merging.require_same_question(held.record, given.record)
        if given.mark and not held.mark:  # Even if the two then turn out to disagree.
            store.flag(given.id, True)
            store.mark_effect(given.id, given.mark)
        joined = merging.merged(held, given)
        if self._is_team and joined.record.answer != held.record.answer:
            self._check_answer(stored, joined.record)
        if joined.flagged:
            store.flag(given.id, True)
        added = _post(store, self._bundle_store, joined.mail)
        if joined.record != held.record:
            store.save_record(given.id, joined.record)
        if joined.record.asked.by != held.record.asked.by:
            self._bundle_store.hand_over(given.id, str(joined.record.asked.by))
        if joined.text != held.text:
            store.save_document(stored, parsed(joined.text, given.id)[0])
        if joined.shelf != held.shelf:
            store.move(given.id, joined.shelf)
        if not joined.flagged:
            store.flag(given.id, False)
        is_same = not added and joined._replace(mail=held.mail) == held
        return joined.record, Copied(
            updated=int(not is_same), unchanged=int(is_same), messages=added
        )

    def _check_answer(self, stored: Stored, record: Record) -> None:
        """An agent can write any answer into its files, under any name."""
        if not record.answer or record.answer.outcome in DECLINING:
            return
        if approvers := approvers_of(stored):
            raise ConflictError(
                f"only {' or '.join(approvers)} may answer it, and files cannot show who did. "
                "Have it answered on the server"
            )
        self._lifecycle.warn(
            f"{stored.id} now has the answer that it was given in the files, where an agent could "
            f"have written it. Check it: ace-hitl show {stored.id}"
        )


def _post(store: Store, bundle_store: BundleStore, given: Mail) -> int:
    """The target may have posts of its own, so a cursor passes only those that its reader had."""
    if not given.posts:
        return 0
    box = store.mailbox(given.name)
    new = [box.post(post) for post in given.posts if not box.find(post.id)]
    cursors = bundle_store.cursors(given.name) if given.cursors else {}
    for key, last in given.cursors.items():
        had = {post.id for post in given.posts if post.number <= last}
        reached = start = cursors.get(key, 0)
        for post in box.after(start):
            if post.id not in had:
                break
            reached = post.number
        if reached > start:
            bundle_store.move_cursor(given.name, key, reached)
    return len(new)


def _bind_keys(handle: StoreHandle, bundle: EventBundle) -> None:
    """A key is spelled by who asked and where, so it is made anew. The latest event has it."""
    record, store = bundle.record, handle.store
    request, posts = parsed(bundle.text, bundle.id)[1].request, bundle.mail.posts
    role: Any = None if handle.has_files else "agent"
    asker = Call(record.asked.by or "", record.asked.face, "", record.worktree, role=role)
    keys = [key_of(asker, request.key, record.branch)] if request and request.key else []
    if posts and posts[0].thread and posts[0].thread.name:
        keys.append(name_key(posts[0].thread.name))
    for key in (key for key in keys if store.bound_to(key) != bundle.id):
        with store.lock_key(key) as bound, suppress(BrokenFileError):
            rival = store.record(bound) if bound else None
            if not rival or rival.asked.at < record.asked.at:
                store.bind_key(key, bundle.id)
