"""How every verb reads and changes an event: check, change and record as one locked step.

Saving the record is the point of no return. The Markdown follows it, and if that write is lost
to a crash or to an editor, the next reader that can write makes it again.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from operator import is_not
from typing import TYPE_CHECKING

from ace_hitl.lifecycle import hand_edits, masking, secrets
from ace_hitl.lifecycle.hand_edits import Reading, absorb, looks_edited
from ace_hitl.lifecycle.judging import ProofStore, Rules, tampering
from ace_hitl.lifecycle.projection import project
from ace_hitl.lifecycle.view import view
from ace_hitl.model.answers import Secret
from ace_hitl.model.errors import (
    BrokenFileError,
    ConflictError,
    HitlError,
    NoAccessError,
    StorageError,
)
from ace_hitl.model.folders import ARCHIVE, THREADS, folder_of
from ace_hitl.model.masking import masked_answer, named_by_hash
from ace_hitl.model.record import Call, Record, Stamp
from ace_hitl.model.text import MAX_FILE_BYTES, too_large
from ace_hitl.model.values import Event, LogEntry
from ace_hitl.store.codec import decode
from ace_hitl.store.document import Document
from ace_hitl.store.protocol import Store, Stored

if TYPE_CHECKING:
    from ace_hitl.model.mail import Post


class Lifecycle:
    """A store with the rules that hold in it. One that no agent can write needs no proofs."""

    def __init__(
        self,
        store: Store,
        rules: Rules,
        warn: Callable[[str], None],
        proof_store: ProofStore | None = None,
    ):
        self.store, self.rules, self.warn, self.proof_store = store, rules, warn, proof_store

    def read(self, event_id: str, path: str | None = None) -> Reading:
        """Records nothing, so it never waits for the lock that a writer still holds."""
        return self.with_hand_edits(self.store.read(event_id, path=path))

    def refresh(self, call: Call, event_id: str, path: str | None = None) -> Reading:
        return self.reconcile(call, self.store.read(event_id, path=path))

    def with_hand_edits(self, stored: Stored) -> Reading:
        if not stored.still and looks_edited(stored, self.rules):
            stored = self.store.read(stored.id, still=True, path=stored.path)
        if self.rules.approvers:
            stored = stored._replace(approvers=self.rules.approvers)
        return absorb(stored, self.rules)

    def reconcile(self, call: Call, stored: Stored) -> Reading:
        """Read an event, and record a hand edit or repair a stale file where that is allowed.

        An event with no record is left alone, so listing a Ruby store changes nothing.
        """
        reading = self.with_hand_edits(stored)
        stored, record = reading.stored, reading.record
        if stored.record and (
            record != stored.record
            or stored.stray
            or project(stored, record) is not stored.document
            or (stored.holds_secret and secrets.is_spent(stored, record))
            or masking.is_due(self.store, stored, record)
        ):
            with suppress(NoAccessError, StorageError), self.changing(call, stored.id) as change:
                # Another path is a copy of the event, or the event after a move.
                return change.reading if change.stored.path == stored.path else reading
        return reading

    def peek(self, event_id: str) -> Event:
        return view(self.read(event_id))

    def get(self, call: Call, event_id: str) -> Event:
        return view(self.refresh(call, event_id))

    @contextmanager
    def changing(self, call: Call, event_id: str, *, repair: bool = True) -> Iterator["Change"]:
        """Without `repair`, a file that only lags behind its record is left to the verb."""
        with self.store.lock(event_id):
            change = Change(self, call, event_id)
            # A hand edit came first, so it stands even if the verb now fails.
            recorded = change.stored.record
            is_due = repair or change.record != recorded
            if is_due and (recorded or change.record.phase != "created"):
                change.commit()
            yield change


class Change:
    """One event under its lock. Nothing is stored until `commit`."""

    secret: Secret | None

    def __init__(self, lifecycle: Lifecycle, call: Call, event_id: str):
        self._lifecycle, self._store, self._call = lifecycle, lifecycle.store, call
        self._viewed: tuple[Reading, Event] | None = None
        self._load(event_id)

    def _load(self, event_id: str) -> None:
        stored, self.record, self._problem = self._lifecycle.read(event_id)
        self._start_from(stored)
        if self.record.answer and not secrets.is_spent(stored, self.record):
            self.secret = secrets.left_by_ruby(stored)

    def _start_from(self, stored: Stored) -> None:
        self.stored = self._as_read = stored
        self._notes: list[tuple[str, dict[str, object]]] = []
        self._document_matters = False
        self.secret = None

    @property
    def reading(self) -> Reading:
        return Reading(self.stored, self.record, self._problem)

    @property
    def event(self) -> Event:
        if self._viewed is None or any(map(is_not, self._viewed[0], self.reading)):
            self._viewed = self.reading, view(self.reading)
        return self._viewed[1]

    def note(self, name: str, **details: object) -> None:
        """Add a step to the audit log."""
        self._notes.append((name, {k: v for k, v in details.items() if v is not None}))

    def edit(self, document: Document, *, essential: bool = False) -> None:
        """Unless the edit is `essential`, failing to save it is only a warning."""
        question = decode(document, self.stored.question.title)
        self.stored = self.stored._replace(document=document, question=question)
        self._document_matters |= essential

    def post(self, post: "Post") -> "Post":
        """Unlike the rest of a change, a post is stored at once: it is the point of no return."""
        posted = self._store.mailbox(self.stored.id).post(post)
        self.stored, self.record, _ = absorb(
            self.stored._replace(last_post=posted, record=self.record), self._lifecycle.rules
        )
        if posted.thread:
            self._store.wake(THREADS)
        self.note("message", **logged(posted))
        return posted

    def edit_fields(self, fields: Mapping[str, object]) -> None:
        self.edit(self.stored.document.with_fields(fields))

    def check_size(self) -> None:
        answer = self.record.answer.written if self.record.answer else ""
        is_large = len(self.stored.document.text) + len(answer) > MAX_FILE_BYTES // 16
        if is_large and len(project(self.stored, self.record).text.encode()) > MAX_FILE_BYTES:
            raise too_large("event file", MAX_FILE_BYTES)

    def commit_record(self, *, followed: bool = True) -> None:
        """Only the point of no return, for an event with no effect, while a waiter is held up.

        Whoever next brings the Markdown up to date also logs the answer and its collection, and
        backs the event up if this is `followed`.
        """
        answer, fields = self.record.answer, self.stored.document.fields
        is_left = followed and answer and answer.stamp.by and "answered_at" not in fields
        notes = (note for note in self._notes if not (is_left and note[0] == "collected"))
        entries = [log_entry(self.event, self._call, *note) for note in notes]
        self._save_record(followed=followed)
        if entries:
            self._store.log(entries, followed=True)

    def commit(self, move_to: str | None = None) -> Event:
        attachments = self._mask()
        event, before = self.event, self._as_read
        document = project(self.stored, self.record)
        moves = move_to is not None and move_to != before.shelf
        if moves:
            event = event._replace(folder=folder_of(str(move_to)))
        settling = _steps_since(before, self.record, event)
        notes = list(self._notes)
        unchanged = self.record == before.record and document.text == before.document.text
        if unchanged and not (moves or notes or attachments or before.stray):
            self._drop_spent_secrets()
            return event
        # A record that had none must not take over a title or context with a secret in it.
        if self.record.markdown or (
            self.record.sensitive and not tampering(self.stored, self.record)
        ):
            self.record = self.record._replace(markdown=document.text)
        is_pending = not event.open and masking.is_pending(self.stored, self.record)
        if is_flagged := is_pending or _needs_duty(event):
            self._store.flag(event.id, True)
        self._save_record()
        # Before the Markdown: a file that lags is the sign that these may not have been logged.
        self._log(self.event, settling)
        try:
            for name, content in attachments.items():
                self._store.replace_attachment(event.id, name, content)
            self._save(document)
            if moves:
                self._store.move(event.id, str(move_to))
                name = "archived" if event.folder == ARCHIVE else "moved"
                notes.append((name, {"folder": event.folder}))
        finally:
            if not (is_flagged or (event.open and not event.effect)):
                self._store.flag(event.id, False)
            self._log(event, notes)
        try:
            self._load(event.id)
        except BrokenFileError:
            # An editor broke the file just now. The step stands, so it must not seem to fail.
            self._start_from(self.stored._replace(record=self.record, document=document))
            return event
        return self.event

    def _mask(self) -> dict[str, bytes]:
        """Gives the attachments to replace. Like the Markdown, they follow the record."""
        if (record := masking.with_old_output_masked(self.stored, self.record)) is not self.record:
            self.record = record
            self.note("output_masked")
        if is_due := masking.are_texts_due(self._store, self.stored, self.record):
            self._mask_texts()
        self.record = masking.with_posts_checked(self._store, self.stored, self.record, mask=is_due)
        if not masking.is_question_due(self.stored, self.record):
            return {}
        self.stored, self.record, attachments = masking.apply(
            self._store, self._lifecycle.proof_store, self.stored, self.record
        )
        return attachments

    def _mask_texts(self) -> None:
        if (record := masking.with_texts_masked(self.record)) != self.record:
            self.record = record
            self.note("answer_masked")

    def _save_record(self, *, followed: bool = False) -> None:
        if self.secret:
            secrets.keep(self._store, self.stored.id, self.secret)
        if self.record != self._as_read.record:
            self._store.save_record(self.stored.id, self.record, followed=followed)
        self._drop_spent_secrets()

    def _drop_spent_secrets(self) -> None:
        stored = self.stored
        if stored.holds_secret and secrets.is_spent(stored, self.record):
            self._store.drop_secret(stored.id, "secret")
            self.stored = stored._replace(holds_secret=False)
            if secrets.has_expired(stored, self.record):
                self._log(self.event, [("secret_expired", {})])
        if stored.question.clipboard and self.record.phase != "created":
            self._store.drop_secret(stored.id, "clipboard")

    def _log(self, event: Event, notes: list[tuple[str, dict[str, object]]]) -> None:
        if notes:
            self._store.log([log_entry(event, self._call, *note) for note in notes])

    def _save(self, document: Document) -> None:
        before = self._as_read
        if document.text == before.document.text and not before.stray:
            return
        try:
            if not before.still and looks_edited(before, self._lifecycle.rules):
                raise ConflictError(f"{before.path} is still being saved. Try again.")
            self.check_size()
            self._store.save_document(before, document)
        except HitlError as error:
            if self._document_matters:
                raise
            if not isinstance(error, ConflictError):
                self._lifecycle.warn(f"The file of {before.id} is not up to date: {error}")


def logged(post: "Post") -> dict[str, object]:
    said = {"from": post.sender, "to": post.to, "kind": post.kind, "summary": post.summary}
    text = post.body and named_by_hash(post.body)
    return {key: value for key, value in {**said, "text": text}.items() if value}


def _needs_duty(event: Event) -> bool:
    effect = event.effect
    return bool(effect and (effect.unfinished or effect.needs_person))


def _steps_since(before: Stored, new: Record, event: Event) -> list[tuple[str, dict[str, object]]]:
    """Answers, cancels and refusals are logged from the record, whichever way they came in.

    Each has the record's time, so readers of the log drop one that is logged again.
    """
    old, written = before.record, {} if before.stray else before.document.fields
    steps: list[tuple[str, dict[str, object]]] = []
    answer, cancellation = new.answer, new.cancellation
    if (
        answer
        and answer.stamp.by
        and ((answer != (old and old.answer) and not answer.masked) or "answered_at" not in written)
    ):
        said = {
            "questions": event.questions,
            "answer": masked_answer(answer).text,
            "note": answer.note,
            "accepted_changes": answer.accepted and answer.accepted.lines,
            "outcome": answer.outcome,
            "self_answered": answer.from_asker,
            "digest": event.digest,
        }
        details = {key: value for key, value in said.items() if value}
        steps.append(
            ("amended" if answer.amends else "answered", {**details, "stamp": answer.stamp})
        )
        if old and old.collected and not event.secret_expired:
            steps.append(("collected", {"stamp": old.collected}))
    if event.is_report:
        return steps
    if cancellation and not (old and old.cancellation and "cancelled_at" in written):
        steps.append(("cancelled", {"reason": cancellation.reason, "stamp": cancellation.stamp}))
    for edit in new.refused[len(old.refused) if old else 0 :]:
        stamp = Stamp(None, hand_edits.FACE, edit.at)
        steps.append(("answer_refused", {"answer": edit.text, "stamp": stamp}))
    return steps


def log_entry(event: Event, call: Call, name: str, details: Mapping[str, object]) -> LogEntry:
    """A `stamp` among the details stands in for the caller's."""
    rest = dict(details)
    given = rest.pop("stamp", None)
    stamp = given if isinstance(given, Stamp) else call.stamp()
    return LogEntry(
        at=stamp.at,
        name=f"hitl.event.{name}",
        id=event.id,
        title=event.title,
        request_id=event.request_id,
        by=stamp.by,
        face=stamp.face,
        worktree=event.worktree,
        open=(event.open and event.folder != ARCHIVE and not event.thread) or _needs_duty(event),
        details=rest,
    )
