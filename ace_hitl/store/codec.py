"""A question as a document, and back. The keys are those in docs/reference/storage.md."""

from collections.abc import Container
from datetime import datetime
from functools import lru_cache
from typing import Any

from ace_hitl.model.times import ruby_time
from ace_hitl.model.values import PRIORITIES, RECORDED, REF_SCHEMA, Question, Ref, Request
from ace_hitl.store import header_fields
from ace_hitl.store.body import new_body
from ace_hitl.store.document import Document, document_of
from ace_hitl.store.yaml.values import Quoted, truth, typed

_LABELS = ("key", "work", "attempt", "project", "harness", "plan")
_OUR_KEYS = (
    "id",
    "format_version",
    "cancel_reason",
    "waiter_pid",
    "thread_status",
    "thread_assigned_to",
)
_OUR_PREFIXES = ("answer_", "answered_", "cancelled_", "effect_", "lab_request_", "ref_")
_EVENT_KEYS = ("title", "kind", "status", "tags", "questions", "answered", "created_at")


def is_ours(key: str, keys: Container[str]) -> bool:
    """Whether only ace-hitl may write this key, in a header that has `keys`."""
    return (
        key in _OUR_KEYS
        or key.startswith(_OUR_PREFIXES)
        or (key in header_fields.KEYS and "format_version" in keys)
        or (key == "provider" and "lab_request_id" in keys)
    )


def metadata(document: Document) -> dict[str, Any]:
    """The header's keys that an event has no field for."""
    fields = document.written_fields
    return {key: typed(fields[key]) for key in _others(tuple(fields))}


@lru_cache  # Few sets of keys occur.
def _others(written: tuple[str, ...]) -> tuple[str, ...]:
    keys, known = [key.lower() for key in written], (*_EVENT_KEYS, "resume_instructions")
    pairs = zip(written, keys, strict=True)
    return tuple(name for name, key in pairs if key not in known and not is_ours(key, keys))


def encode(event_id: str, request_id: str | None, question: Question, at: datetime) -> Document:
    fields: dict[str, Any] = {
        "id": Quoted(event_id),
        "title": question.title,
        "kind": question.kind,
        "status": "pending",
        "tags": question.tags,
        "questions": [Quoted(text) for text in question.questions],
        "priority": None if question.priority == "normal" else question.priority,
        **header_fields.encoded(question),
        **{key: value for key, value in question.labels if not key.startswith("requester_")},
        "resume_instructions": question.resume_instructions,
        "answered": False,
        "created_at": ruby_time(at),
        **dict(question.labels),
    }
    if request := question.request:
        fields |= {
            "provider": request.provider,
            "ref_schema": request.ref.schema,
            "ref_session": request.ref.session or "",
            "ref_pane": request.ref.pane or "",
            "ref_socket": request.ref.socket,
            "ref_process": request.ref.process,
            "lab_request_id": request_id,
            "lab_request_state": "created",
            "lab_request_effect": "declared" if question.effect else "none",
            **{f"lab_request_{name}": getattr(request, name) for name in _LABELS},
        }
    return Document.compose(fields, new_body(event_id, question))


@lru_cache(maxsize=16)  # A verb reads the same text before, under and after its lock.
def parsed(text: str, fallback_title: str) -> tuple[Document, Question]:
    document = document_of(text)
    return document, decode(document, fallback_title)


def decode(document: Document, fallback_title: str) -> Question:
    for key in ("title", "kind", "status"):
        if isinstance(document.fields.get(key), (list, dict)):
            raise document.fault(key, "must be text; put it in quotes")
    question = Question(
        title=document.string("title") or document.body.heading or fallback_title,
        kind=(document.string("kind") or "clarification").lower(),
        questions=_questions(document),
        tags=_tags(document),
        context=document.body.context,
        resume_instructions=document.string("resume_instructions"),
        request=_request(document),
        priority=_priority(document),
    )
    # In a Ruby file the names of our other fields are the user's own keys.
    if "format_version" not in document.fields:
        if is_report(document):
            return question._replace(kind="report", context=document.body.report)
        return question._replace(secret=True) if truth(document.fields.get("secret")) else question
    if document.fields.keys().isdisjoint(header_fields.KEYS):
        return question
    return header_fields.decoded(document, question)


def is_report(document: Document) -> bool:
    """Of the Ruby tool's, from 0.19 on. Before that, `type` on a question was a user's own key."""
    if (document.string("type") or "").lower() != "report" or "format_version" in document.fields:
        return False
    return document.string("status") == RECORDED or not document.body.has_answer_heading


def _priority(document: Document) -> str:
    """Users had this key before we did, so a value that we do not know is no fault."""
    written = (document.string("priority") or "").strip().lower()
    return written if written in PRIORITIES else "normal"


def _questions(document: Document) -> tuple[str, ...]:
    """Unquoted, the header's list may be cut at commas; then the body's bullets are the truth."""
    listed = document.fields.get("questions") or []
    listed = listed if isinstance(listed, list) else [listed]
    from_ruby = "format_version" not in document.fields
    if from_ruby and tuple(listed) == document.body.bullets:
        return document.body.bullets
    if from_ruby and (
        asked := document.body.questions_joined_as(document.written_list("questions"))
    ):
        return asked
    if listed and all(type(item) is str for item in listed):
        return tuple(listed)
    texts = tuple(str(item) for item in listed if isinstance(item, str))
    bullets = document.body.bullets
    return texts if texts[: len(bullets)] == bullets else bullets


def _tags(document: Document) -> tuple[str, ...]:
    tags = document.fields.get("tags") or []
    if isinstance(tags, dict):
        raise document.fault("tags", "must be a list, such as [auth, api]")
    if isinstance(tags, str):
        tags = tags.split(",")
    elif not all(isinstance(tag, str) for tag in tags):
        tags = document.written_list("tags").split(",") if document.written_list("tags") else tags
    return tuple(tag.strip() for tag in tags if isinstance(tag, str) and tag.strip())


def _request(document: Document) -> Request | None:
    if not document.string("lab_request_id"):
        return None
    ref = Ref(
        session=document.string("ref_session"),
        pane=document.string("ref_pane"),
        socket=document.string("ref_socket"),
        process=document.string("ref_process"),
        schema=document.string("ref_schema") or REF_SCHEMA,
    )
    labels = (document.string(f"lab_request_{name}") for name in _LABELS)
    return Request(document.string("provider") or "lab", ref, *labels)
