"""Finds events by the words that a person remembers of them."""

import json
import unicodedata

from ace_hitl.model.values import Summary

_SEARCHED = ("id", "title", "questions", "answer", "note", "tags", "branch")


def words_of(text: str) -> list[str]:
    return _folded(text).split()


def has_words(row: Summary, words: list[str]) -> bool:
    """All of them, in any case and order. The row needs its `json`."""
    whole = _folded(str(row.json))
    # Parsing is the dear part. JSON spells quotes and backslashes otherwise.
    if not all(word in whole or '"' in word or "\\" in word for word in words):
        return False
    values = map(json.loads(str(row.json)).get, _SEARCHED)
    text = _folded(" ".join(" ".join(v) if isinstance(v, list) else v or "" for v in values))
    return all(word in text for word in words)


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()
