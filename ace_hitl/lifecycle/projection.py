"""Writes the record into the Markdown, so that the file shows its whole lifecycle."""

from datetime import datetime

from ace_hitl.lifecycle import secrets
from ace_hitl.lifecycle.hand_edits import written_status
from ace_hitl.lifecycle.view import effect_of, thread_state
from ace_hitl.model.record import Record
from ace_hitl.model.times import read_time, ruby_time
from ace_hitl.model.values import REDACTED
from ace_hitl.store.document import Document
from ace_hitl.store.protocol import Stored
from ace_hitl.store.yaml.values import truth


def project(stored: Stored, record: Record) -> Document:
    """The same document if it needs no change."""
    document = stored.document
    if record.cancellation and record.cancellation.is_report:
        return document
    if stored.last_post and (state := thread_state(stored, record)):
        shown = {"thread_status": state.status, "thread_assigned_to": state.assigned_to}
        document = document.with_fields(
            {k: v for k, v in shown.items() if not _says(document, k, v)}
        )
    if record.phase == "created":
        return _without_secrets(stored, record) if secrets.was_typed(stored, record) else document
    document = document.with_fields(
        {
            key: ruby_time(value) if isinstance(value, datetime) else value
            for key, value in _fields(stored, record).items()
            if not _says(document, key, value)
        }
    )
    answer = record.answer.written if record.answer else ""
    if is_behind := not document.body.holds_answer(answer):
        document = document.with_body(document.body.with_answer(answer))
    if record.refused and (is_behind or _quotes_credentials(document, record)):
        document = document.with_body(document.body.with_refused(record.refused))
    return document


def _quotes_credentials(document: Document, record: Record) -> bool:
    """Of refused edits that the record has masked."""
    body = document.body
    is_masked = any(REDACTED in edit.text for edit in record.refused) and body.quotes_refused
    return is_masked and body.with_refused(record.refused).split() != body.text.split()


def _without_secrets(stored: Stored, record: Record) -> Document:
    document = stored.document
    document = document.with_body(document.body.with_answer(secrets.harmless_text(stored, record)))
    if record.refused:
        document = document.with_body(document.body.with_refused(record.refused))
    claims = {
        "status": written_status(stored.document) == "answered",
        "answered": truth(document.string("answered")),
    }
    reset = {"status": "pending", "answered": False}
    return document.with_fields({key: reset[key] for key, claimed in claims.items() if claimed})


def _fields(stored: Stored, record: Record) -> dict[str, object]:
    fields: dict[str, object] = {}
    if answer := record.answer:
        fields |= {"status": "answered", "answered": True, "answered_at": answer.stamp.at}
        if answer.stamp.by:
            fields |= {
                "answered_by": answer.stamp.by,
                "answered_via": answer.stamp.face,
                "answered_by_asker": answer.from_asker or None,
                "answer_choice": ", ".join(answer.chosen) or None,
                "answer_outcome": answer.outcome,
            }
        if answer.masked:
            fields["answer_masked"] = True
    if cancellation := record.cancellation:
        fields |= {
            "status": "cancelled",
            "answered": False,
            "cancelled_at": cancellation.stamp.at,
            "cancelled_by": cancellation.stamp.by,
            "cancel_reason": cancellation.reason,
        }
    if stored.document.string("waiter_state") == "waiting" and (cancellation or record.returned):
        fields["waiter_state"] = fields["status"]
    if stored.question.request:
        fields["lab_request_state"] = record.phase
    if effect := effect_of(stored, record):
        # Whether a runner lives can change with no write, so the file does not claim to know.
        unsettled = "started" if stored.effect_start else "due"
        lasting = record.result or effect.state == "skipped"
        fields["effect_state"] = effect.state if lasting else unsettled
        if effect.exit_status is not None:
            fields["effect_exit_status"] = effect.exit_status
    return fields


def _says(document: Document, key: str, value: object) -> bool:
    written = document.string(key)
    if isinstance(value, bool):
        return truth(written) is value
    if isinstance(value, datetime):
        moment = read_time(written)
        return moment is not None and int(moment.timestamp()) == int(value.timestamp())
    if key == "status":
        return (written or "").lower() == value
    return written == (None if value is None else str(value))
