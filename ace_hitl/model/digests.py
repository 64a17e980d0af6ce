"""The digest that binds an approval to its question.

Stored digests must never move, so the fields of file format 1 keep their places. Any other field
counts by its name once it is set, unless it is listed here as approving nothing.
"""

import json
from collections.abc import Iterable
from typing import Any

from ace_hitl.model.ids import hex_of
from ace_hitl.model.text import one_line
from ace_hitl.model.values import (
    Action,
    Attachment,
    Choice,
    Clipboard,
    Effect,
    Input,
    Pin,
    Question,
    Target,
)

_PLACED: dict[type, str] = {
    Question: "title kind questions context choices effect resume_instructions pins multiple "
    "inputs secret clipboard attachments action approvers",
    Choice: "id label outcome recommended",
    Effect: "argv cwd match timeout_s on env",
    Pin: "path sha256",
    Input: "id label kind required pattern sensitive",
    Clipboard: "label value sensitive",
    Attachment: "name size sha256",
    Action: "command tool reads writes risk cwd targets",
    Target: "path sha256",
}
_LEFT_OUT: dict[type, str] = {
    Question: "tags request labels priority expires_at thread_id baseline",
    Effect: "state exit_status output detail acknowledged",
    Attachment: "path",
}


def digest_of(question: Question, bullets: Iterable[str]) -> str:
    """`bullets` is the copy of the questions that a person reads in the file's body.

    Prose counts without its spacing, which editors change freely.
    """
    terms: list[object] = [
        question.title,
        question.kind,
        question.questions,
        [one_line(bullet) for bullet in bullets],
        one_line(question.context or ""),
        [_choice(choice) for choice in question.choices],
        question.effect,
        question.resume_instructions,
        question.pins,
    ]
    form = (question.multiple, question.inputs, question.secret)
    rare = (*form, question.clipboard, question.attachments)
    later = (any(rare) and rare, question.action, question.approvers, _named(question))
    return hex_of(json.dumps(terms_of([*terms, *filter(None, later)])))[:32]


def terms_of(value: Any) -> Any:
    """What counts of a value. Two effects with the same terms do the same."""
    if not isinstance(value, tuple | list):
        return value
    if not hasattr(value, "_fields"):
        return [*map(terms_of, value)]
    placed = [terms_of(getattr(value, name)) for name in _PLACED.get(type(value), "").split()]
    return [*placed, named] if (named := _named(value)) else placed


def _named(value: Any) -> dict[str, object]:
    listed = f"{_PLACED.get(type(value), '')} {_LEFT_OUT.get(type(value), '')}".split()
    return {
        name: terms_of(item)
        for name in sorted(set(value._fields).difference(listed))
        if (item := getattr(value, name)) != value._field_defaults.get(name)
    }


def _choice(choice: Choice) -> object:
    return (choice.id, choice.label) if choice == Choice(choice.id, choice.label) else choice
