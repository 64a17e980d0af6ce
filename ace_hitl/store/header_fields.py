"""The header's keys for what only `ask` can declare: a form, an effect, pins and attachments."""

from collections.abc import Iterator
from typing import Any, NamedTuple, cast, get_args

from ace_hitl.model.times import iso, read_time
from ace_hitl.model.values import (
    REDACTED,
    Action,
    Attachment,
    Choice,
    ChoiceOutcome,
    Clipboard,
    Effect,
    Input,
    InputKind,
    Pin,
    Question,
    Target,
)
from ace_hitl.store.document import Document
from ace_hitl.store.yaml.values import Quoted, truth

# Under a prefix that was ours from the start, as users may have such keys of their own.
_ACTION, _APPROVERS = "lab_request_action", "lab_request_approvers"
KEYS = (
    _ACTION,
    _APPROVERS,
    "choices",
    "multiple",
    "inputs",
    "secret",
    "effect",
    "pins",
    "clipboard",
    "attachments",
    "expires_at",
    "thread_id",
)


def encoded(question: Question) -> dict[str, Any]:
    handed = question.clipboard
    fields = {
        "choices": [*map(_without_blanks, question.choices)],
        "multiple": question.multiple,
        "inputs": [*map(_without_blanks, question.inputs)],
        "secret": question.secret,
        "effect": question.effect and _effect_fields(question.effect),
        "pins": [*map(_without_blanks, question.pins)],
        "clipboard": handed
        and _without_blanks(handed._replace(value="") if handed.sensitive else handed),
        "attachments": [
            {"name": name, "size": size, "sha256": sha256}
            for name, size, sha256, _ in question.attachments
        ],
        "expires_at": question.expires_at and iso(question.expires_at),
        "thread_id": question.thread_id and Quoted(question.thread_id),
        _ACTION: question.action and _action_fields(question.action),
        _APPROVERS: [*map(Quoted, question.approvers)],
    }
    return {key: value for key, value in fields.items() if value}


def _without_blanks(value: NamedTuple) -> dict[str, Any]:
    return {key: item for key, item in value._asdict().items() if item}


def _effect_fields(effect: Effect) -> dict[str, Any]:
    fields = _without_blanks(effect)
    del fields["state"]
    seconds = effect.timeout_s
    return fields | {"timeout_s": int(seconds) if seconds.is_integer() else seconds}


def _action_fields(action: Action) -> dict[str, Any]:
    targets = {"targets": [*map(_without_blanks, action.targets)]} if action.targets else {}
    return _without_blanks(action) | targets


def decoded(document: Document, question: Question) -> Question:
    fields = document.fields
    return question._replace(
        choices=tuple(map(_choice, _maps(document, "choices"))),
        multiple=bool(truth(fields.get("multiple"))),
        inputs=tuple(map(_input, _maps(document, "inputs"))),
        secret=bool(truth(fields.get("secret"))),
        effect=_effect(document),
        pins=tuple(Pin(item.text("path"), item.text("sha256")) for item in _maps(document, "pins")),
        clipboard=_clipboard(document),
        attachments=tuple(map(_attachment, _maps(document, "attachments"))),
        expires_at=read_time(document.string("expires_at")) if "expires_at" in fields else None,
        thread_id=document.string("thread_id"),
        action=_action(document),
        approvers=_approvers(document),
    )


def _approvers(document: Document) -> tuple[str, ...]:
    try:
        return _texts(document.fields.get(_APPROVERS) or [])
    except TypeError:
        raise document.fault(_APPROVERS, "must be a list of names") from None


class _Map:
    """One map below a key of the header."""

    def __init__(self, document: Document, key: str, fields: object):
        self._document, self._key = document, key
        self._fields = fields if isinstance(fields, dict) else {}

    def fault(self, cause: str) -> Exception:
        return self._document.fault(self._key, cause)

    def optional(self, name: str) -> str | None:
        value = self._fields.get(name)
        return str(value) if isinstance(value, str) else None

    def text(self, name: str) -> str:
        if text := self.optional(name):
            return text
        raise self.fault(f"lacks the text `{name}`")

    def flag(self, name: str) -> bool:
        return bool(truth(self._fields.get(name)))

    def among(self, name: str, kind: object) -> str | None:
        word = self.optional(name)
        if word is not None and word not in get_args(kind):
            raise self.fault(f"has an unknown `{name}`. Allowed: {', '.join(get_args(kind))}")
        return word


def _maps(document: Document, key: str) -> Iterator[_Map]:
    items = document.fields.get(key) or []
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise document.fault(key, "must be a list of {…} maps, as ace-hitl wrote it")
    return (_Map(document, key, item) for item in items)


def _choice(item: _Map) -> Choice:
    outcome = cast("ChoiceOutcome | None", item.among("outcome", ChoiceOutcome))
    return Choice(item.text("id"), item.optional("label"), outcome, item.flag("recommended"))


def _input(item: _Map) -> Input:
    return Input(
        item.text("id"),
        item.optional("label"),
        cast(InputKind, item.among("kind", InputKind) or "text"),
        item.flag("required"),
        item.optional("pattern"),
        item.flag("sensitive"),
    )


def _clipboard(document: Document) -> Clipboard | None:
    if (fields := document.fields.get("clipboard")) is None:
        return None
    item = _Map(document, "clipboard", fields)
    sensitive = item.flag("sensitive")
    return Clipboard(item.text("label"), REDACTED if sensitive else item.text("value"), sensitive)


def _attachment(item: _Map) -> Attachment:
    name, size = item.text("name"), item.text("size")
    if "/" in name or name in (".", "..") or not (size.isdecimal() and len(size) < 16):
        raise item.fault("needs a file's plain name and its size in bytes")
    return Attachment(name, int(size), item.text("sha256"))


def _effect(document: Document) -> Effect | None:
    fields = document.fields.get("effect")
    if fields is None:
        return None
    item = _Map(document, "effect", fields)
    try:
        argv, on, env = (_texts(fields.get(name) or []) for name in ("argv", "on", "env"))
        timeout_s = float(fields["timeout_s"])
    except (AttributeError, KeyError, TypeError, ValueError):
        raise item.fault("needs the list `argv` and the number `timeout_s`") from None
    cwd, match = item.text("cwd"), item.optional("match")
    return Effect(argv, cwd, match, timeout_s, on, env, independent=item.flag("independent"))


def _action(document: Document) -> Action | None:
    if (fields := document.fields.get(_ACTION)) is None:
        return None
    item = _Map(document, _ACTION, fields)
    try:
        paths = {name: _texts(fields.get(name) or []) for name in ("reads", "writes", "deletes")}
        targets = [_Map(document, _ACTION, target) for target in fields.get("targets") or []]
    except (AttributeError, TypeError):
        raise item.fault("must be a map, with lists for its paths") from None
    return Action(
        command=item.optional("command"),
        tool=item.optional("tool"),
        reads=paths["reads"],
        writes=paths["writes"],
        risk=item.text("risk"),
        cwd=item.optional("cwd"),
        targets=tuple(Target(each.text("path"), each.optional("sha256")) for each in targets),
        deletes=paths["deletes"],
        unsandboxed=item.flag("unsandboxed"),
    )


def _texts(items: object) -> tuple[str, ...]:
    if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
        raise TypeError
    return tuple(map(str, items))
