"""Masks the credentials in an event once nothing needs them, since its files last.

The record goes first. It keeps the digest of what was asked, and adds that of the masked question,
so the Markdown holds in either form, and one that lags is masked again by the next reader. A masked
command can be neither approved nor run. The answer is the person's own, and stays.
"""

from collections.abc import Mapping
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING

from ace_hitl.lifecycle import proofs, secrets
from ace_hitl.lifecycle.approvals import has_lapsed
from ace_hitl.lifecycle.judging import tampering, written_digest
from ace_hitl.lifecycle.view import effect_of
from ace_hitl.model import masking
from ace_hitl.model.folders import ARCHIVE, folder_of
from ace_hitl.model.record import Record
from ace_hitl.model.text import MAX_FILE_BYTES
from ace_hitl.model.values import DECLINING, REDACTED, Attachment, Question
from ace_hitl.store import header_fields
from ace_hitl.store.codec import decode
from ace_hitl.store.document import Document
from ace_hitl.store.protocol import Stored
from ace_hitl.store.yaml.values import Quoted

if TYPE_CHECKING:
    from ace_hitl.lifecycle.core import Lifecycle

_TAMPERED = "changed"
"""In place of a digest, so that what had been changed still shows as changed."""
_SHORTEST_ECHO = 6


def holding_credentials(attachments: Mapping[str, bytes]) -> tuple[str, ...]:
    """To search a large file would hold up the ask."""
    return tuple(
        name
        for name, content in attachments.items()
        if len(content) <= MAX_FILE_BYTES and masking.masked_file(name, content) != content
    )


def is_pending(stored: Stored, record: Record) -> bool:
    """Whether it holds a credential that is to go some day. A thread is the agents' to read."""
    if stored.is_thread or not stored.record:
        return False
    if record.masked and record.masked != _TAMPERED:
        return record.masked != record.digest == written_digest(stored)
    has_files = record.to_mask and not record.masked
    return bool(has_files) or masking.masked_question(stored.question) != stored.question


def is_due(stored: Stored, record: Record) -> bool:
    return _is_over(stored, record) and is_pending(stored, record)


def output_holds_credentials(record: Record) -> bool:
    output = record.result and record.result.output
    return bool(output and masking.masked(output) != output)


def with_old_output_masked(stored: Stored, record: Record) -> Record:
    """The asker may have asked for a new token, so it has as long for that as for a secret."""
    if not (record.result and record.result.output and record.answer):
        return record
    is_awaited = stored.question.request and folder_of(stored.shelf) != ARCHIVE
    since = record.collected or (None if is_awaited else stored.effect_start)
    if not since or (datetime.now(UTC) - since.at).total_seconds() < secrets.LIFETIME_S:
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
    if question.action and question.action.targets:
        return bool(record.consumed and not record.applying)
    if record.collected or (record.dispatch and record.dispatch.state == "dispatched"):
        return True
    is_awaited = question.request and folder_of(stored.shelf) != ARCHIVE
    return not (is_awaited or question.action or question.resume_instructions)


def _may_be_amended(record: Record) -> bool:
    """From an answer that ran nothing to one that runs the effect."""
    return not (record.result or record.returned or record.collected)


def apply(
    lifecycle: "Lifecycle", stored: Stored, record: Record
) -> tuple[Stored, Record, dict[str, bytes]]:
    """Also gives the attachments that change. Nothing but a proof is written."""
    contents, listed = _attachments(lifecycle, stored, record)
    question = masking.masked_question(stored.question)._replace(attachments=listed)
    document = _reworded(stored.document, stored.question, question)
    after = stored._replace(document=document, question=decode(document, question.title))
    masked = _TAMPERED if tampering(stored, record) else written_digest(after)
    proofs.note_masking(lifecycle, stored, masked)
    result = record.result
    if result and result.output and record.effect:
        result = result._replace(output=_without_echoes(result.output, record.effect.argv))
    effect = masking.masked_effect(record.effect)
    record = record._replace(masked=masked, effect=effect, result=result)
    return after._replace(record=record), record, contents


def _without_echoes(output: str, argv: tuple[str, ...]) -> str:
    """The rest of an output is for the asker, who may have asked for a new token."""
    for credential in masking.credentials_in(" ".join(argv))[:100]:
        if len(credential) >= _SHORTEST_ECHO:
            output = output.replace(credential, REDACTED)
    return output


def _attachments(
    lifecycle: "Lifecycle", stored: Stored, record: Record
) -> tuple[dict[str, bytes], tuple[Attachment, ...]]:
    import hashlib

    contents, listed = {}, []
    for item in stored.question.attachments:
        is_wanted = item.name in (record.to_mask or ())
        if content := is_wanted and lifecycle.store.attachment(stored.id, item.name):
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
    of_context = partial(masking.masked, in_secret_file=masking.writes_secret_file(old.action))
    return document.with_body(document.body.with_question(masking.masked, of_context))
