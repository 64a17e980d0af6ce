"""Reads a header or a settings file, one entry at a time where that gives the same result.

Most entries are one plain line, and most recur from file to file. Importing PyYAML takes longer
than a whole command's work, and parsing is most of a listing's, so it gets only the others.
A property test holds the two ways equal.
"""

import re
from functools import lru_cache
from typing import Any

from ace_hitl.model.errors import BrokenFileError
from ace_hitl.store.yaml.values import unquoted

_ITEM = r'"[^"\\]*"|\w(?>[\w./?-]| (?=\w))*+'
_PLAIN_LINE = re.compile(
    rf'([A-Za-z]\w{{0,99}}):(?: "([^"\\]*)"| (\w(?>[\w./?-]|[ :](?=\w))*+)'
    rf"| \[((?>(?:{_ITEM})(?:, (?!\])|(?=\])))*+)\])?"
)
_BETWEEN_ENTRIES = re.compile(r"\r?\n(?=[A-Za-z]|\Z)")
_LONGEST = 16 * 1024


def load_mapping(text: str, first_line: int = 1) -> dict[str, Any]:
    """Read `key: value` lines into dicts, lists, strings and None. Do not change what is inside."""
    if (mapping := read_entries(text)) is not None:
        return mapping
    from ace_hitl.store.yaml.parse import parse_mapping

    return parse_mapping(text, first_line)


def read_entries(text: str) -> dict[str, Any] | None:
    """None unless each entry reads by itself."""
    if len(text) > _LONGEST:
        return None
    while text.startswith("#") and text.partition("\n")[0].removesuffix("\r").isprintable():
        text = text.partition("\n")[2]
    *entries, rest = _BETWEEN_ENTRIES.split(text)
    return None if rest else _mapping(list(map(_entry, entries)))


def is_plain_line(line: str) -> bool:
    return _plain_line(line) is not None


@lru_cache(maxsize=512)
def _entry(text: str) -> tuple[str, Any] | None:
    if pair := _plain_line(text):
        return pair
    if not text[:1].isalpha() or not text.replace("\r\n ", "").replace("\n ", "").isprintable():
        return None
    if pair := _plain_block(text):
        return pair
    from ace_hitl.store.yaml.parse import parse_mapping

    try:
        [pair] = parse_mapping(f"{text}\n").items()
    except (BrokenFileError, ValueError):
        return None
    return pair


def _plain_line(text: str) -> tuple[str, Any] | None:
    if not (text.isprintable() and (found := _PLAIN_LINE.fullmatch(text))):
        return None
    key, quoted, bare, items = found.groups()
    if items is None:
        return key, unquoted(bare or "") if quoted is None else quoted
    # Most lists are empty, and to compile the pattern would slow a command's start.
    return key, [_item(item) for item in re.findall(_ITEM, items)] if items else []


def _plain_block(text: str) -> tuple[str, Any] | None:
    """The two shapes that we write: a map of plain lines, and a list of one-line maps."""
    first, *lines = text.split("\n  ")
    if not (lines and first.endswith(":") and _PLAIN_LINE.fullmatch(first)):
        return None
    if not all(map(str.isprintable, lines)):
        return None
    if lines[0].startswith("- "):
        pair = rf"([a-z]\w{{0,99}}): ({_ITEM})"
        if not all(re.fullmatch(rf"- \{{{pair}(?:, {pair})?\}}", line) for line in lines):
            return None
        found = [[(key, _item(item)) for key, item in re.findall(pair, line)] for line in lines]
        maps = list(map(_mapping, found))
        return None if None in maps else (first[:-1], maps)
    inner = _mapping([_plain_line(re.sub(r'^"on":', "on:", line)) for line in lines])
    return None if inner is None else (first[:-1], inner)


def _item(text: str) -> str | None:
    return text[1:-1] if text[0] == '"' else unquoted(text)


def _mapping(pairs: list[Any]) -> dict[str, Any] | None:
    if None in pairs or len({key.lower() for key, _ in pairs}) < len(pairs):
        return None
    return dict(pairs)
