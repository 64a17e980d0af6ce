"""`--set`, `--add` and `--remove`: edits of the header that cannot decide anything."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ace_hitl.lifecycle.core import Change
from ace_hitl.lifecycle.hand_edits import CANCELLED
from ace_hitl.lifecycle.judging import digest
from ace_hitl.model.errors import BrokenFileError, ConflictError, InvalidInputError
from ace_hitl.model.plain import to_json
from ace_hitl.model.questions import check_count, check_title, is_guarded
from ace_hitl.model.text import clean_text
from ace_hitl.store.codec import is_ours
from ace_hitl.store.document import Document
from ace_hitl.store.protocol import Stored
from ace_hitl.store.yaml.values import MAX_DEPTH, Quoted, truth, typed

_TEXT = ("title", "kind", "status", "resume_instructions")


class FieldEdits(NamedTuple):
    """Keys may be dotted, to reach into a map."""

    set: Mapping[str, object] = {}
    add: Mapping[str, object] = {}
    remove: Mapping[str, object] = {}


def apply(change: Change, edits: FieldEdits, answering: bool) -> None:
    before = change.stored
    for verb, fields in edits._asdict().items():
        for key, value in fields.items():
            path = _path(key)
            if _is_editable(change, path, verb, value, answering):
                _edit(change, path, verb, value)
    _rebase_digest(change, before)
    change.note("updated", **{verb: fields for verb, fields in edits._asdict().items() if fields})


def _rebase_digest(change: Change, before: Stored) -> None:
    """An open question that approves nothing may be reworded; its digest then starts afresh."""
    record, old, new = change.record, before.question, change.stored.question
    if digest(change.stored) == digest(before):
        return
    if record.guarded or new.resume_instructions != old.resume_instructions:
        raise InvalidInputError(
            f"This would change what HITL event '{before.id}' asks to have approved or resumed. "
            "Cancel it and ask again."
        )
    if record.answer and (new.questions != old.questions or is_guarded(new)):
        raise ConflictError(f"HITL event '{before.id}' is answered, so what it asked must stay.")
    change.record = record._replace(digest=digest(change.stored), guarded=is_guarded(new))


def _path(key: str) -> list[str]:
    path = clean_text(key, "key").split(".")
    if len(path) > MAX_DEPTH or not all(0 < len(name) <= 128 for name in path):
        raise InvalidInputError(f"Invalid key '{key}': expected a name, or names joined by dots")
    return path


def _is_editable(change: Change, path: list[str], verb: str, value: Any, answering: bool) -> bool:
    """False for a `status` or `answered` that only repeats what is so, or is about to be."""
    key, event = path[0].lower(), change.event
    if is_ours(key, change.stored.document.fields):
        raise InvalidInputError(f"'{key}' is written by ace-hitl and cannot be edited.")
    if key in (*_TEXT, "answered") and (
        verb != "set" or path[1:] or isinstance(value, list | dict)
    ):
        raise InvalidInputError(f"'{key}' holds one piece of text. Use --set '{key}=\"...\"'.")
    if key == "title":
        check_title(str(value))
    if key not in ("status", "answered"):
        return True
    wanted = str(value).strip().lower()
    if key == "answered":
        wanted = "answered" if truth(wanted) else "pending"
    if wanted == ("answered" if answering else event.status) and (answering or not event.open):
        return False
    if not event.open:
        raise ConflictError(
            f"HITL event '{event.id}' is {event.status}, and a settled event keeps its status. "
            "Label it with a tag or a folder."
        )
    if wanted in ("answered", *CANCELLED):
        raise InvalidInputError(
            f"--set cannot settle an event. Use: ace-hitl update {event.id} --answer TEXT, "
            f"or: ace-hitl cancel {event.id}"
        )
    return True


def _edit(change: Change, path: list[str], verb: str, value: Any) -> None:
    try:
        clean_text(to_json(value), "value")
    except (TypeError, ValueError) as error:
        raise InvalidInputError(f"'{path[0]}' cannot hold this value: {error}") from None
    document, key = change.stored.document, path[0].lower()
    current = _current(change, path)
    if verb == "remove" and current is None:
        return
    if verb == "remove" and not isinstance(current, list):
        raise InvalidInputError(f"Cannot remove from non-array field '{'.'.join(path)}'")
    is_text_list = path[1:] == [] and key in ("tags", "questions")
    if is_text_list and key == "tags" and isinstance(value, str):
        value = [tag.strip() for tag in value.split(",")]
    if verb != "set" or is_text_list:
        given = _listed(value, as_text=is_text_list)
        value = given if verb == "set" else _merged(_listed(current), verb, given)
    if is_text_list and verb != "remove":
        check_count(value, key)
    try:
        change.edit(_with_value(document, path, value), essential=True)
    except BrokenFileError as error:
        raise InvalidInputError(f"'{path[0]}' cannot hold this value: {error.cause}") from None


def _current(change: Change, path: list[str]) -> Any:
    key, question = path[0].lower(), change.stored.question
    if key in ("tags", "questions") and not path[1:]:
        return list(question.tags if key == "tags" else question.questions)
    value = change.stored.document.fields.get(key)
    for name in path[1:]:
        if value is not None and not isinstance(value, dict):
            raise InvalidInputError(f"Cannot reach '{'.'.join(path)}': it is not inside a map.")
        value = (value or {}).get(name)
    return value


def _listed(value: Any, *, as_text: bool = False) -> list[Any]:
    items = [] if value is None else list(value) if isinstance(value, list | tuple) else [value]
    if as_text:
        return [item if isinstance(item, str) else to_json(item) for item in items if item != ""]
    return items


def _merged(current: list[Any], verb: str, given: list[Any]) -> list[Any]:
    """Items are compared as JSON, since a list or a map cannot be hashed."""
    if verb == "remove":
        unwanted = set(map(to_json, given))
        return [item for item in current if to_json(typed(item)) not in unwanted]
    present = {to_json(typed(item)) for item in current}
    new = {to_json(item): item for item in given}
    return [*current, *(item for text, item in new.items() if text not in present)]


def _with_value(document: Document, path: list[str], value: Any) -> Document:
    if [name.lower() for name in path] != ["questions"]:
        return document.with_field(path, value)
    document = document.with_field(path, [Quoted(text) for text in value])
    return document.with_body(document.body.with_bullets(value))
