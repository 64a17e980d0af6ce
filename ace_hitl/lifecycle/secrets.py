"""Secrets: kept beside the record until their one taker has them, and out of everything else.

The record and the Markdown get only the redacted answer. A secret is stored before its record and
dropped after the record shows it used, so a crash can leave one behind but never hand it out
twice; whoever looks next drops it.
"""

import json
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from ace_hitl.model.answers import Secret, without_secrets
from ace_hitl.model.digests import digest_of
from ace_hitl.model.errors import InvalidAnswerError
from ace_hitl.model.record import EffectResult, Record
from ace_hitl.model.values import REDACTED, Question
from ace_hitl.store.codec import decode
from ace_hitl.store.protocol import Store, Stored

LIFETIME_S = 600
_MOST_LINES = 40
TOO_LATE = EffectResult("blocked", detail="its secret expired before it could run")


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
    if not stored.record and {"answered_at", "format_version"} <= stored.document.fields.keys():
        return body.answer  # We wrote it, and the record has been lost since.
    return without_secrets(body.answer, as_asked(stored, record)) or None


def was_typed(stored: Stored, record: Record) -> bool:
    return stored.stray == "typed" or harmless_text(stored, record) != stored.document.body.answer


def screened_without_copy(stored: Stored, record: Record) -> Stored:
    """The Ruby tool, and file format 1 at first, kept no copy of the Markdown. Then all goes that
    is no part of the question, and the digest tells what was added to that."""
    from ace_hitl.store.screening import has_more, rebuilt

    guesses = _without_one_addition(stored.question)
    asked = next((q for q in guesses if digest_of(q, q.questions) == record.digest), None)
    kept = rebuilt(stored, asked or stored.question, record)
    if not has_more(stored.document, kept):
        return stored
    return stored._replace(document=kept, question=decode(kept, stored.id), stray="typed")


def _without_one_addition(question: Question) -> Iterator[Question]:
    yield question
    yield question._replace(title=question.title.rpartition(" ")[0])
    lines = (question.context or "").split("\n")
    for at, line in enumerate(lines[:_MOST_LINES]):
        for rest in ([], [""], [line.rpartition(" ")[0]]):
            context = "\n".join((*lines[:at], *rest, *lines[at + 1 :])).strip("\n")
            yield question._replace(context=context or None)


def left_by_ruby(stored: Stored) -> Secret | None:
    """The Ruby tool stores a secret like any answer. Our first write takes it out of the file."""
    fields, text = stored.document.fields, stored.document.body.answer
    if stored.record or "format_version" in fields or "answered_at" not in fields:
        return None
    return Secret(text) if stored.question.secret and text and text != REDACTED else None


def is_spent(stored: Stored, record: Record) -> bool:
    return went_to_effect(stored, record) or seconds_left(record) <= 0


def seconds_left(record: Record) -> float:
    answer = record.answer
    if not (answer and answer.has_secret) or record.consumed:
        return 0
    return (answer.stamp.at + timedelta(seconds=LIFETIME_S) - datetime.now(UTC)).total_seconds()


def has_expired(stored: Stored, record: Record) -> bool:
    """Before its taker came."""
    if not (record.answer and record.answer.has_secret):
        return False
    if went_to_effect(stored, record):
        return record.result == TOO_LATE
    return not record.consumed and seconds_left(record) <= 0


def went_to_effect(stored: Stored, record: Record) -> bool:
    """An effect that was due has the only claim, even if it then could not run."""
    return bool(stored.effect_start or record.result)


def keep(store: Store, event_id: str, secret: Secret) -> None:
    store.keep_secret(event_id, "secret", json.dumps(secret._asdict()))


def kept(store: Store, stored: Stored, record: Record) -> Secret | None:
    text = None if is_spent(stored, record) else store.secret(stored.id, "secret")
    return Secret(**json.loads(text)) if text else None
