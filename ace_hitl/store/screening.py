"""Reads the file of an event that asks for a secret, which may have been typed anywhere in it.

Nothing tells a secret from another edit. So the record keeps the Markdown as ace-hitl last wrote
it, and that stands in for the file. Only the status and the text under `## Answer` are taken over,
for the lifecycle to judge.
"""

import re
from contextlib import suppress

from ace_hitl.model.errors import BrokenFileError
from ace_hitl.model.record import Record
from ace_hitl.model.values import Question
from ace_hitl.store.body import new_body
from ace_hitl.store.document import Document, document_of
from ace_hitl.store.protocol import Stored, Stray
from ace_hitl.store.yaml.values import truth

_STATUSES = ("pending", "answered", "cancelled", "canceled")
# What an editor's stale save brings back.
_EARLIER_WORDS = {*_STATUSES, "true", "false", "created", "answer", "delivered", "due", "started"}
_LIKELY_KEYS = ("answer", "code", "otp", "pin", "token", "password", "value")
_RUBYS_WORDS = {"context", "pending", "human", "input"}
_LEASE = re.compile(r"(?m)^waiter_\w+:.*")


def screened(text: str, record: Record) -> tuple[str, Stray | None]:
    """The text to go by, and whether the file has more or less than that."""
    kept = document_of(record.markdown or text)
    with suppress(BrokenFileError):
        kept = _with_answer_of(document_of(text), kept, is_open=record.phase == "created")
    if text.split() == kept.text.split():
        return text, None
    is_stale = _words(_LEASE.sub("", text)) <= _words(kept.text) | _EARLIER_WORDS
    return kept.text, "stale" if is_stale else "typed"


def rebuilt(stored: Stored, question: Question, record: Record) -> Document:
    """For a file whose record has no copy: its header with no remarks, its question, its answer."""
    document = stored.document.without_comments()
    guessed = {key: None for key in _LIKELY_KEYS if key in document.fields}
    title = {"title": question.title} if question.title != stored.question.title else {}
    document = document.with_fields(guessed | title).with_body(new_body(stored.id, question))
    if record.refused:
        document = document.with_body(document.body.with_refused(record.refused))
    return document.with_body(document.body.with_answer(stored.document.body.answer))


def has_more(found: Document, kept: Document) -> bool:
    return not _words(found.text) <= _words(kept.text) | _RUBYS_WORDS


def _with_answer_of(found: Document, kept: Document, *, is_open: bool) -> Document:
    if found.body.has_answer_heading and not kept.body.holds_answer(found.body.answer or ""):
        kept = kept.with_body(kept.body.with_answer(found.body.answer))
    status = (found.string("status") or "").strip().lower()
    if is_open and status in _STATUSES and status != kept.string("status"):
        kept = kept.with_fields({"status": status})
    answered = bool(truth(found.fields.get("answered")))
    if is_open and answered != bool(truth(kept.fields.get("answered"))):
        kept = kept.with_fields({"answered": answered})
    return kept


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))
