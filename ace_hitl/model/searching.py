"""Finds events by the words that a person remembers of them."""

import json
import unicodedata
from collections.abc import Iterator
from typing import Any

from ace_hitl.model.sessions import short_session
from ace_hitl.model.values import Summary

_TEXTS = (
    "id",
    "title",
    "context",
    "answer",
    "note",
    "answered_by",
    "cancelled_by",
    "cancel_reason",
)


def words_of(text: str) -> list[str]:
    return _folded(text).split()


def has_words(row: Summary, words: list[str]) -> bool:
    """All of them, in any case and order. The row needs its `json`."""
    shown = _folded(" ".join(filter(None, _shown_on(row))))
    if not (words := [word for word in words if word not in shown]):
        return True
    whole = _folded(str(row.json))
    # Parsing is the dear part. JSON spells quotes and backslashes otherwise.
    if not all(word in whole or '"' in word or "\\" in word for word in words):
        return False
    text = _folded(" ".join(filter(None, _texts_of(json.loads(str(row.json))))))
    return all(word in text for word in words)


def _shown_on(row: Summary) -> Iterator[str | None]:
    """What a row says beside its title: how it ended, who asked, and where."""
    yield row.ran_out
    if not row.open:
        yield from (row.outcome, row.status)
    yield row.thread and "thread"
    yield "escalated" if "escalated" in row.marks else None
    yield from (row.session, short_session(row.session or ""))
    machine, is_elsewhere, _ = (row.worktree or "").partition(":/")
    yield row.requester if is_elsewhere or not row.session else None
    yield machine if is_elsewhere else None
    yield row.branch or (row.worktree or "").rpartition("/")[2]


def _texts_of(event: dict[str, Any]) -> Iterator[str | None]:
    yield from map(event.get, _TEXTS)
    yield from (*event["questions"], *event["tags"])
    for choice in event["choices"]:
        yield choice["label"]
    if effect := event["effect"]:
        yield from effect["argv"]
    if action := event["action"]:
        yield from (action["command"], action["tool"], *action["reads"], *action["writes"])
        yield from (target["path"] for target in action["targets"])


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()
