"""Builds values from the events of PyYAML's parser.

Its own loaders turn `no`, `012345` and `12:30` into other things, follow aliases without limit
and let a repeated key win silently.
"""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from ace_hitl.model.errors import BrokenFileError
from ace_hitl.store.yaml.values import MAX_DEPTH, unquoted

Loader: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)

_QUOTE = "Put the whole text in quotes"
_SLIPS = (
    ("simple key", "", "this line is not `key: value`. Put a space after its colon, or indent it"),
    ("quoted.*(end of stream|document)", "", "a quote is not closed. Close it"),
    ("quoted", "", "a backslash is an escape in double quotes. Double it, or use single quotes"),
    ("tab char|any token", r"\t$", "a tab is not allowed here. Use spaces"),
    ("flow.*expected ','", "", "a bracket is not closed, or a comma is missing. Add it"),
    ("values are not", r"^ +[\w-]+:$", "this key is indented. Line it up, or quote it as text"),
    ("values are not", "", f"a colon and a space start a new key, even within text. {_QUOTE}"),
    ("scanning a block scalar", r"[>|]", f"text cannot start with > or |. {_QUOTE}"),
    ("scanning an (alias|anchor)", "", f"text cannot start with * or &. {_QUOTE}"),
    ("any token|(entries|keys) are not", "", f"text cannot start with {{}}. {_QUOTE}"),
    ("parsing a block", r"""['"\]}]\s*.$""", f"text follows a closing quote or bracket. {_QUOTE}"),
    ("parsing a block", r"^ *.$", "this line fits no key above it. Line it up with the others"),
)
"""What either of PyYAML's parsers says, the line up to the fault, and what we say instead."""


def parse_mapping(text: str, first_line: int = 1) -> dict[str, Any]:
    try:
        return _load(yaml.parse(text, Loader))
    except yaml.MarkedYAMLError as error:
        mark = error.context_mark if _never_closed(error) else error.problem_mark
        cause = _usual_slip(error, text) or " ".join(filter(None, (error.problem, error.context)))
        raise BrokenFileError(
            f"invalid YAML: {cause}", first_line + (mark.line if mark else 0)
        ) from None
    except yaml.reader.ReaderError as error:
        line = first_line + text.encode()[: error.position].count(b"\n")
        raise BrokenFileError(f"invalid YAML: {error.reason}", line) from None


def root_of(text: str) -> Any:
    """None for a file with no entries, even one that has the `---` of an empty document."""
    if re.fullmatch(r"(?>\s|#[^\r\n]*+|---)*+", text):
        return None
    parse_mapping(text)  # Refuses aliases, repeated keys and deep nesting.
    return yaml.compose(text, Loader)


def _usual_slip(error: yaml.MarkedYAMLError, text: str) -> str | None:
    if not (mark := error.problem_mark):
        return None
    lines = re.split("\r\n|[\r\n\x85\u2028\u2029]", text, maxsplit=mark.line + 1)
    start = lines[mark.line][: mark.column + 1] if mark.line < len(lines) else ""
    for words, place, advice in _SLIPS:
        if re.search(words, f"{error.context} {error.problem}") and re.search(place, start):
            return advice.format(start[-1:])
    return None


def _never_closed(error: yaml.MarkedYAMLError) -> bool:
    """Such faults are noticed lines after the place that is at fault."""
    return any(word in (error.context or "") for word in ("flow seq", "flow map", "quoted", "key"))


def _load(events: Iterator[Any]) -> dict[str, Any]:
    root: Any = None
    for event in events:
        if isinstance(event, yaml.NodeEvent):
            if root is not None or not isinstance(event, yaml.MappingStartEvent):
                raise _refusal("expected only `key: value` lines", event)
            root = _build(event, events, 0)
    return root or {}


def _build(event: Any, events: Iterator[Any], depth: int) -> Any:
    if event.anchor is not None:
        raise _refusal("aliases and anchors (* and &) are not allowed; quote the text", event)
    if event.tag is not None and not event.tag.startswith("tag:yaml.org,2002:"):
        raise _refusal("tags (!) are not allowed; quote the text", event)
    if type(event) is yaml.ScalarEvent:
        if event.style or event.tag:
            return event.value
        return unquoted(event.value)
    if depth > MAX_DEPTH:
        raise _refusal(f"nesting is over the limit of {MAX_DEPTH} levels", event)
    if type(event) is yaml.MappingStartEvent:
        return _build_mapping(events, depth)
    items = []
    while type(item := next(events)) is not yaml.SequenceEndEvent:
        items.append(_build(item, events, depth + 1))
    return items


def _build_mapping(events: Iterator[Any], depth: int) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    seen = set()
    while type(key := next(events)) is not yaml.MappingEndEvent:
        if type(key) is not yaml.ScalarEvent or key.anchor:
            raise _refusal("a key must be plain text, not a list, a map or an alias", key)
        name = key.value if depth else key.value.lower()
        if name in seen:
            raise _refusal(f"the key '{key.value}' is there twice; keep one", key)
        seen.add(name)
        mapping[key.value] = _build(next(events), events, depth + 1)
    return mapping


def _refusal(problem: str, event: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)
