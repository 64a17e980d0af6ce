"""A question as a document, and back. The keys are those in docs/file-format.md."""

from datetime import datetime
from typing import Any

from ace_hitl.model.times import ruby_time
from ace_hitl.model.values import REF_SCHEMA, Choice, Effect, Pin, Question, Ref, Request
from ace_hitl.store.body import new_body
from ace_hitl.store.document import Document
from ace_hitl.store.yaml_values import Quoted, typed

_LABELS = ("key", "work", "attempt", "project", "harness", "plan")
_OUR_KEYS = ("id", "format_version", "cancel_reason", "waiter_pid")
_OUR_PREFIXES = ("answer_", "answered_", "cancelled_", "effect_", "lab_request_", "ref_")
_FORM_KEYS = ("choices", "effect", "pins")
_EVENT_KEYS = ("title", "kind", "status", "tags", "questions", "answered", "created_at")


def is_ours(key: str, document: Document) -> bool:
    """Whether only ace-hitl may write this key."""
    return (
        key in _OUR_KEYS
        or key.startswith(_OUR_PREFIXES)
        or (key in _FORM_KEYS and "format_version" in document.fields)
        or (key == "provider" and "lab_request_id" in document.fields)
    )


def metadata(document: Document) -> dict[str, Any]:
    """The header's keys that an event has no field for."""
    return {
        key: typed(value)
        for key, value in document.written_fields.items()
        if key.lower() not in (*_EVENT_KEYS, "resume_instructions")
        and not is_ours(key.lower(), document)
    }


def encode(event_id: str, request_id: str | None, question: Question, at: datetime) -> Document:
    fields: dict[str, Any] = {
        "id": Quoted(event_id),
        "title": question.title,
        "kind": question.kind,
        "status": "pending",
        "tags": question.tags,
        "questions": [Quoted(text) for text in question.questions],
        "choices": [_without_blanks(choice) for choice in question.choices] or None,
        "effect": question.effect and _effect_fields(question.effect),
        "pins": [pin._asdict() for pin in question.pins] or None,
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
    return Document.compose(fields, new_body(question))


def _without_blanks(value: Choice | Effect) -> dict[str, Any]:
    return {key: item for key, item in value._asdict().items() if item}


def _effect_fields(effect: Effect) -> dict[str, Any]:
    fields = _without_blanks(effect)
    del fields["state"]
    seconds = effect.timeout_s
    return fields | {"timeout_s": int(seconds) if seconds.is_integer() else seconds}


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
    )
    # In a Ruby file these names are the user's own keys.
    if "format_version" not in document.fields or document.fields.keys().isdisjoint(_FORM_KEYS):
        return question
    return question._replace(
        choices=tuple(
            Choice(_text(document, "choices", item, "id"), _optional(item.get("label")))
            for item in _maps(document, "choices")
        ),
        effect=_effect(document),
        pins=tuple(
            Pin(_text(document, "pins", item, "path"), _text(document, "pins", item, "sha256"))
            for item in _maps(document, "pins")
        ),
    )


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


def _effect(document: Document) -> Effect | None:
    fields = document.fields.get("effect")
    if fields is None:
        return None
    try:
        argv, on, env = (_texts(fields.get(name) or []) for name in ("argv", "on", "env"))
        timeout_s = float(fields["timeout_s"])
    except (AttributeError, KeyError, TypeError, ValueError):
        raise document.fault("effect", "needs the list `argv` and the number `timeout_s`") from None
    cwd = _text(document, "effect", fields, "cwd")
    return Effect(argv, cwd, _optional(fields.get("match")), timeout_s, on, env)


def _maps(document: Document, key: str) -> list[dict[str, Any]]:
    items = document.fields.get(key) or []
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise document.fault(key, "must be a list of {…} maps, as ace-hitl wrote it")
    return items


def _text(document: Document, key: str, item: dict[str, Any], name: str) -> str:
    if text := _optional(item.get(name)):
        return text
    raise document.fault(key, f"lacks the text `{name}`")


def _texts(items: object) -> tuple[str, ...]:
    if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
        raise TypeError
    return tuple(map(str, items))


def _optional(value: object) -> str | None:
    return str(value) if isinstance(value, str) else None
