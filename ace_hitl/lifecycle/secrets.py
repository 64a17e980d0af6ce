"""Secrets: kept beside the record until their one taker has them, and out of everything else.

The record and the Markdown get only the redacted answer. A secret is stored before its record and
dropped after the record shows it used, so a crash can leave one behind but never hand it out
twice; whoever looks next drops it.
"""

import json
from datetime import UTC, datetime

from ace_hitl.model.answers import Secret, without_secrets
from ace_hitl.model.errors import InvalidAnswerError
from ace_hitl.model.record import Record
from ace_hitl.model.values import Question
from ace_hitl.store.protocol import Store, Stored

LIFETIME_S = 600


def as_asked(stored: Stored, record: Record) -> Question:
    """Editing the header does not make a secret any less of one."""
    question = stored.question
    if record.sensitive and not question.sensitive:
        return question._replace(secret=True, choices=(), inputs=())
    return question


def right_way(event_id: str) -> str:
    return (
        f"Type it at the hidden prompt of `ace-hitl answer {event_id}` or of the inbox, "
        f"or pipe it into `ace-hitl deliver {event_id}`."
    )


def removal_notice(event_id: str) -> str:
    return f"Text in the file that may be a secret was refused and removed. {right_way(event_id)}"


def exposed(event_id: str) -> InvalidAnswerError:
    return InvalidAnswerError(
        "A secret cannot be given as an argument, which other users and your shell's history "
        f"can see. The event is still pending. {right_way(event_id)}",
        code="secret_exposed",
    )


def harmless_text(stored: Stored, record: Record) -> str | None:
    """The text under `## Answer`, without any secret that was typed there."""
    body = stored.document.body
    if not (body.answer and (record.sensitive or stored.question.sensitive)):
        return body.answer
    if record.answer and body.holds_answer(record.answer.written):
        return body.answer
    if not stored.record and "answered_at" in stored.document.fields:
        return body.answer  # We wrote it, and the record has been lost since.
    return without_secrets(body.answer, as_asked(stored, record)) or None


def was_typed(stored: Stored, record: Record) -> bool:
    return harmless_text(stored, record) != stored.document.body.answer


def is_spent(stored: Stored, record: Record) -> bool:
    answer = record.answer
    if not (answer and answer.has_secret) or record.consumed or went_to_effect(stored, record):
        return True
    return (datetime.now(UTC) - answer.stamp.at).total_seconds() >= LIFETIME_S


def went_to_effect(stored: Stored, record: Record) -> bool:
    """An effect that was due has the only claim, even if it then could not run."""
    return bool(stored.effect_start or record.result)


def keep(store: Store, event_id: str, secret: Secret) -> None:
    store.keep_secret(event_id, "secret", json.dumps(secret._asdict()))


def kept(store: Store, stored: Stored, record: Record) -> Secret | None:
    text = None if is_spent(stored, record) else store.secret(stored.id, "secret")
    return Secret(**json.loads(text)) if text else None
