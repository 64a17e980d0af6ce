"""Reads a header or a settings file, one entry at a time where that gives the same result.

Most entries are one plain line, and most recur from file to file. Importing PyYAML takes longer
than a whole command's work, and parsing is most of a listing's, so it gets only the others.
A property test holds the two ways equal.
"""

import re
from functools import lru_cache
from typing import Any

from ace_hitl.model.errors import BrokenFileError
from ace_hitl.store.yaml_values import unquoted

_ITEM = r'"[^"\\]*"|\w(?:[\w./?-]| (?=\w))*+'
_PLAIN_LINE = re.compile(
    rf'([A-Za-z]\w{{0,99}}):(?: "([^"\\]*)"| (\w(?:[\w./?-]|[ :](?=\w))*+)'
    rf"| \[((?:(?:{_ITEM})(?:, (?!\])|(?=\])))*+)\])?"
)
_BETWEEN_ENTRIES = re.compile(r"\r?\n(?=[A-Za-z]|\Z)")
_LONGEST = 16 * 1024


def load_mapping(text: str, first_line: int = 1) -> dict[str, Any]:
    """Read `key: value` lines into dicts, lists, strings and None. Do not change what is inside."""
    if (mapping := read_entries(text)) is not None:
        return mapping
    from ace_hitl.store.yaml_parse import parse_mapping

    return parse_mapping(text, first_line)


def read_entries(text: str) -> dict[str, Any] | None:
    """None unless each entry reads by itself."""
    if len(text) > _LONGEST:
        return None
    while text.startswith("#") and text.partition("\n")[0].removesuffix("\r").isprintable():
        text = text.partition("\n")[2]
    *entries, rest = _BETWEEN_ENTRIES.split(text)
    pairs: list[Any] = list(map(_entry, entries))
    if rest or None in pairs or len({key.lower() for key, _ in pairs}) < len(pairs):
        return None
    return dict(pairs)


def is_plain_line(line: str) -> bool:
    return line.isprintable() and _PLAIN_LINE.fullmatch(line) is not None


@lru_cache(maxsize=512)
def _entry(text: str) -> tuple[str, Any] | None:
    if text.isprintable() and (found := _PLAIN_LINE.fullmatch(text)):
        key, quoted, bare, items = found.groups()
        if items is None:
            return key, unquoted(bare or "") if quoted is None else quoted
        return key, [i[1:-1] if i[0] == '"' else unquoted(i) for i in re.findall(_ITEM, items)]
    if not text[:1].isalpha() or not text.replace("\r\n ", "").replace("\n ", "").isprintable():
        return None
    from ace_hitl.store.yaml_parse import parse_mapping

    try:
        [pair] = parse_mapping(f"{text}\n").items()
    except (BrokenFileError, ValueError):
        return None
    return pair
