"""Replaces one entry of a YAML text at the parser's marks, so that all else stays as it is."""

import re
from collections.abc import Sequence
from typing import Any

import yaml

from ace_hitl.model.errors import InvalidInputError
from ace_hitl.store.yaml.parse import Loader
from ace_hitl.store.yaml.read import load_mapping
from ace_hitl.store.yaml.write import entry, inline

_LINE_BREAK = "\r\n|[\r\n\x85\u2028\u2029]"  # What the parser counts as one.
_QUOTED_OR_COMMENT = r"""(?<=[\s\[{,])(?:"(?>[^"\\]|\\.)*+"|'[^'\n]*')|(?<=\s)(#[^\r\n]*)"""


def with_entry(text: str, path: Sequence[str], value: Any, newline: str = "\n") -> str:
    """Set the entry at `path` in `text`, which `load_mapping` has accepted."""
    mapping: Any = yaml.compose(text, Loader)
    if mapping is not None and mapping.flow_style:
        raise InvalidInputError("The header is one {…} map. Rewrite it as `key: value` lines.")
    old: Any = load_mapping(text) if path[1:] else {}
    for depth, name in enumerate(path):
        pairs = mapping.value if mapping else []
        indent = " " * pairs[0][0].start_mark.column if pairs else ""
        found = next((pair for pair in pairs if _is_key(pair[0].value, name, depth)), None)
        old = old.get(found[0].value) if found else None
        if found and path[depth + 1 :] and _is_block(found[1], yaml.MappingNode):
            mapping = found[1]
            continue
        value = _nested(old, path[depth + 1 :], value)
        if found:
            return _replaced(text, found, value, indent, newline)
        added = f"{indent}{entry(name, value, indent)}\n".replace("\n", newline)
        at = _line_after(text, _end_of(text, mapping)) if depth else len(text)
        gap = newline if text[:at] and not text[:at].endswith("\n") else ""
        return text[:at] + gap + added + text[at:]
    return text


def _nested(old: Any, path: Sequence[str], value: Any) -> Any:
    """A `{…}` map is written anew, so its other entries must come along."""
    if not path:
        return value
    others = old if isinstance(old, dict) else {}
    return {**others, path[0]: _nested(others.get(path[0]), path[1:], value)}


def _is_key(key: str, name: str, depth: int) -> bool:
    return key == name if depth else key.lower() == name.lower()


def _is_block(node: Any, kind: type) -> bool:
    return isinstance(node, kind) and not getattr(node, "flow_style", True)


def _replaced(text: str, pair: tuple[Any, Any], value: Any, indent: str, newline: str) -> str:
    key, old = pair
    start, end = _offset(text, key.start_mark), _end_of(text, old)
    as_block = _is_block(old, yaml.SequenceNode)
    if as_block and (added := _added_items(old, value)):
        at, dash = _line_after(text, end), " " * old.start_mark.column + "- "
        return text[:at] + "".join(f"{dash}{inline(item)}{newline}" for item in added) + text[at:]
    new = entry(key.value, value, indent, as_block)
    if _is_block(old, yaml.CollectionNode):
        # A comment after the last item is that item's, and must not pass to another.
        end = len(text[: _line_after(text, end)].rstrip("\r\n"))
    if isinstance(old, yaml.CollectionNode):
        comments = filter(None, re.findall(_QUOTED_OR_COMMENT, text[start:end]))
        new = "".join(f"{comment}\n{indent}" for comment in comments) + new
    return text[:start] + new.replace("\n", newline) + text[end:]


def _added_items(old: Any, value: Any) -> Sequence[Any]:
    """What `value` has after the items of `old`, if it starts with just those."""
    if not all(isinstance(node, yaml.ScalarNode) for node in old.value):
        return ()
    items = [node.value for node in old.value]
    return value[len(items) :] if isinstance(value, list) and value[: len(items)] == items else ()


def _end_of(text: str, node: Any) -> int:
    """A block's own end mark lies past the comments that follow it; its last value's does not."""
    while _is_block(node, yaml.CollectionNode):
        node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
    return len(text[: _offset(text, node.end_mark)].rstrip(" \t\r\n"))


def _offset(text: str, mark: Any) -> int:
    starts = [0, *(found.end() for found in re.finditer(_LINE_BREAK, text)), len(text)]
    return starts[int(mark.line)] + int(mark.column)


def _line_after(text: str, offset: int) -> int:
    return text.find("\n", offset) + 1 or len(text)
