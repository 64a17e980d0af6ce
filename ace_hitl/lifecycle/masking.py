"""Masks the credentials in an event once nothing needs them, since its files last.

The record goes first. It keeps the digest of what was asked, and adds that of the masked question,
so the Markdown holds in either form, and one that lags is masked again by the next reader. A masked
command can be neither approved nor run.

What was said (the answer, its note, the messages) is needed for longer than the question: until its
reader has had it. A wait records its receipt before it prints, so one that is killed has some
minutes to try again. Nothing else may come to look at the event, so it is flagged until then.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING

from ace_hitl.lifecycle import secrets
from ace_hitl.lifecycle.approvals import has_lapsed
from ace_hitl.lifecycle.judging import ProofStore, tampering, written_digest
from ace_hitl.lifecycle.view import effect_of
from ace_hitl.model import masking
from ace_hitl.model.errors import BrokenFileError, NotFoundError
from ace_hitl.model.folders import ARCHIVE, folder_of
from ace_hitl.model.record import Record
from ace_hitl.model.text import MAX_FILE_BYTES
from ace_hitl.model.values import DECLINING, Attachment, Question
from ace_hitl.store import header_fields
from ace_hitl.store.codec import decode
from ace_hitl.store.document import Document
from ace_hitl.store.protocol import Mailbox, Store, Stored
from ace_hitl.store.yaml.values import Quoted

if TYPE_CHECKING:
    from ace_hitl.model.mail import Post

_TAMPERED = "changed"
"""In place of a digest, so that what had been changed still shows as changed."""
UNREAD_LIFETIME_S = 30 * 24 * 3600
"""A reader may never come, or may only ever use `show`."""


def holding_credentials(attachments: Mapping[str, bytes]) -> tuple[str, ...]:
    """To search a large file would hold up the ask."""
    return tuple(
        name
        for name, content in attachments.items()
        if len(content) <= MAX_FILE_BYTES and masking.masked_file(name, content) != content
    )


def is_pending(stored: Stored, record: Record) -> bool:
    """Whether it may hold a credential that is to go some day."""
    return bool(stored.record) and (_in_question(stored, record) or _in_texts(stored, record))


def is_due(store: Store, stored: Stored, record: Record) -> bool:
    return bool(stored.record) and (
        is_question_due(stored, record)
        or are_texts_due(store, stored, record)
        or with_old_output_masked(stored, record) is not record
    )


def is_question_due(stored: Stored, record: Record) -> bool:
    return bool(stored.record) and _is_over(stored, record) and _in_question(stored, record)


def _in_question(stored: Stored, record: Record) -> bool:
    if record.masked and record.masked != _TAMPERED:
        return record.masked != record.digest == written_digest(stored)
    has_files = record.to_mask and not record.masked
    return bool(has_files) or masking.masked_question(stored.question) != stored.question


def _in_texts(stored: Stored, record: Record) -> bool:
    is_ended = record.phase != "created"
    return is_ended and (
        _has_unchecked_posts(stored, record) or with_texts_masked(record) != record
    )


def _has_unchecked_posts(stored: Stored, record: Record) -> bool:
    return bool(stored.last_post and stored.last_post.number > (record.clean_posts or 0))


def are_texts_due(store: Store, stored: Stored, record: Record) -> bool:
    ending = record.answer or record.cancellation
    if not (ending and stored.record) or _seconds_since(ending.stamp.at) < secrets.LIFETIME_S:
        return False
    if not _in_texts(stored, record):
        return False
    if (effect := effect_of(stored, record)) and (effect.unfinished or effect.needs_person):
        return False
    if record.cancellation or _seconds_since(ending.stamp.at) >= UNREAD_LIFETIME_S:
        return True
    if stored.is_thread:
        return _is_thread_read(store.mailbox(stored.id), stored)
    if not record.collected or _seconds_since(record.collected.at) < secrets.LIFETIME_S:
        return False
    return not (_was_only_announced(stored, record) or _is_yet_to_reach_thread(store, stored))


def _was_only_announced(stored: Stored, record: Record) -> bool:
    """A resume command counts as collecting, but it is not given the answer as a session is."""
    is_by_resume = record.dispatch is not None and record.dispatch.stamp == record.collected
    return is_by_resume and stored.document.string("resumed_by") == "resume_instructions"


def _seconds_since(moment: datetime) -> float:
    return (datetime.now(UTC) - moment).total_seconds()


def _is_thread_read(mailbox: Mailbox, stored: Stored) -> bool:
    """Its worker has finished, and needs nothing more."""
    state = stored.last_post and stored.last_post.thread
    assert state
    for post in filter(_holds_credentials, mailbox.after(0)):
        reader = post.to or state.created_by
        is_needed = reader not in (post.sender, state.assigned_to, state.to)
        if is_needed and mailbox.cursor(reader) < post.number:
            return False
    return True


def _is_yet_to_reach_thread(store: Store, question: Stored) -> bool:
    """A worker's question is collected just before its answer is copied into the thread."""
    if thread_id := question.question.thread_id:
        with suppress(NotFoundError, BrokenFileError):
            last = store.read(thread_id).last_post
            return bool(last and last.thread and last.thread.question_id == question.id)
    return False


def _holds_credentials(post: "Post") -> bool:
    return masking.masked_post(post) is not post


def mask_posts(mailbox: Mailbox, posts: Iterable["Post"]) -> None:
    for post in posts:
        if (masked := masking.masked_post(post)) is not post:
            mailbox.replace(masked)


def with_posts_checked(store: Store, stored: Stored, record: Record, *, mask: bool) -> Record:
    """So that the messages of an event that has ended are searched once, and not at each read."""
    if record.phase == "created" or not (stored.last_post and _has_unchecked_posts(stored, record)):
        return record
    mailbox = store.mailbox(stored.id)
    if mask:
        mask_posts(mailbox, mailbox.after(0))
    elif any(map(_holds_credentials, mailbox.after(0))):
        return record
    return record._replace(clean_posts=stored.last_post.number)


def with_texts_masked(record: Record) -> Record:
    answer, cancellation, result = record.answer, record.cancellation, record.result
    if result and result.output:
        output = masking.without_echoes(result.output, answer.written if answer else "")
        result = result._replace(output=masking.masked(output))
    return record._replace(
        answer=answer and masking.masked_answer(answer),
        cancellation=cancellation
        and cancellation._replace(reason=masking.masked(cancellation.reason)),
        refused=tuple(edit._replace(text=masking.masked(edit.text)) for edit in record.refused),
        result=result,
    )


def with_old_output_masked(stored: Stored, record: Record) -> Record:
    """The asker may have asked for a new token, so it has as long for that as for a secret."""
    if not (record.result and record.result.output and record.answer):
        return record
    is_awaited = stored.question.request and folder_of(stored.shelf) != ARCHIVE
    since = record.collected or (None if is_awaited else stored.effect_start)
    if not since or _seconds_since(since.at) < secrets.LIFETIME_S:
        return record
    output = masking.masked(record.result.output)
    if output == record.result.output:
        return record
    return record._replace(result=record.result._replace(output=output))


def _is_over(stored: Stored, record: Record) -> bool:
    answer, question = record.answer, stored.question
    if not answer:
        return record.cancellation is not None
    if record.masked or answer.outcome in DECLINING or has_lapsed(stored, record):
        return True
    if effect := effect_of(stored, record):
        # One that went wrong is for a person to look at first.
        return not (effect.unfinished or effect.needs_person or _may_be_amended(record))
    if question.is_proposal:
        return bool(record.consumed and not record.applying)
    if record.collected or (record.dispatch and record.dispatch.state == "dispatched"):
        return True
    if _seconds_since(answer.stamp.at) >= UNREAD_LIFETIME_S:
        return True
    is_awaited = question.request and folder_of(stored.shelf) != ARCHIVE
    return not (is_awaited or question.action or question.resume_instructions)


def _may_be_amended(record: Record) -> bool:
    """From an answer that ran nothing to one that runs the effect."""
    return not (record.result or record.returned or record.collected)


def apply(
    store: Store, proofs: ProofStore | None, stored: Stored, record: Record
) -> tuple[Stored, Record, dict[str, bytes]]:
    """Also gives the attachments that change. Nothing but a proof is written."""
    contents, listed = _attachments(store, stored, record)
    question = masking.masked_question(stored.question)._replace(attachments=listed)
    document = _reworded(stored.document, stored.question, question)
    after = stored._replace(document=document, question=decode(document, question.title))
    masked = _TAMPERED if tampering(stored, record) else written_digest(after)
    if proofs and stored.question.action:
        # Or an agent could pass any question off as the masked form of one that was approved.
        proofs.put(f"{stored.id}.masked", f"{written_digest(stored)} {masked}")
    result = record.result
    if result and result.output and record.effect:
        # The rest of an output is for the asker, who may have asked for a new token.
        output = masking.without_echoes(result.output, " ".join(record.effect.argv))
        result = result._replace(output=output)
    effect = masking.masked_effect(record.effect)
    record = record._replace(masked=masked, effect=effect, result=result)
    return after._replace(record=record), record, contents


def _attachments(
    store: Store, stored: Stored, record: Record
) -> tuple[dict[str, bytes], tuple[Attachment, ...]]:
    import hashlib

    contents, listed = {}, []
    for item in stored.question.attachments:
        is_wanted = item.name in (record.to_mask or ())
        if content := is_wanted and store.attachment(stored.id, item.name):
            # After a crash it may be masked already. One that was replaced keeps its mismatch.
            is_listed = record.masked or hashlib.sha256(content).hexdigest() == item.sha256
            if (masked := masking.masked_file(item.name, content)) != content:
                contents[item.name] = masked
            if is_listed:
                listed.append(
                    Attachment(item.name, len(masked), hashlib.sha256(masked).hexdigest())
                )
                continue
        listed.append(item)
    return contents, tuple(listed)


def _reworded(document: Document, old: Question, new: Question) -> Document:
    def fields(question: Question) -> dict[str, object]:
        return {
            "title": question.title,
            "questions": [*map(Quoted, question.questions)],
            "resume_instructions": question.resume_instructions,
            **header_fields.encoded(question),
        }

    before = fields(old)
    document = document.with_fields({k: v for k, v in fields(new).items() if v != before.get(k)})
    if new.questions != old.questions:
        document = document.with_body(document.body.with_bullets(new.questions))
    of_context = partial(masking.masked, file=masking.secret_file_of(old.action))
    return document.with_body(document.body.with_question(masking.masked, of_context))
