"""YAML's values, with text kept as text until somebody asks for a type."""

import re
from collections.abc import Sequence
from typing import Any

from ace_hitl.model.text import TRUTH, as_written

MAX_DEPTH = 32
CURLY_QUOTES = "\u2018\u2019\u201a\u201c\u201d\u201e\u00ab\u00bb"
"""A word processor puts these in place of quotes, and YAML takes them for text."""
_NULLS = ("", "~", "null", "Null", "NULL")


class Bare(str):
    """A scalar that was written without quotes."""

    __slots__ = ()


class Quoted(str):
    """Text to write in quotes even where it would read the same without."""

    __slots__ = ()


def unquoted(text: str) -> Bare | None:
    return None if text in _NULLS else Bare(text)


def is_empty(node: Any) -> bool:
    return node.id == "scalar" and not node.style and unquoted(node.value) is None


def cut_at_hash(scalar: Any, lines: Sequence[str], start: str) -> str | None:
    """A complaint, if a comment that looks like more of its text follows a scalar with no quotes.
    `start` matches how such a comment starts."""
    mark = scalar.end_mark
    rest = lines[mark.line][mark.column :] if mark.line < len(lines) else ""
    if scalar.style or not re.match(rf"[ \t]+{start}", rest):
        return None
    return (
        f"is cut at '{rest.split()[0][:40]}', as YAML starts a comment there. Put the whole text "
        "in quotes, or a space after the # of a comment"
    )


def truth(value: object) -> bool | None:
    return TRUTH.get(value.lower()) if isinstance(value, str) else None


def typed(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [typed(item) for item in value]
    return as_written(value) if isinstance(value, Bare) else value
