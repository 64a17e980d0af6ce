"""Changes a YAML text at the parser's marks, so that all else stays as it is."""

import re
from collections.abc import Sequence
from typing import Any

import yaml

from ace_hitl.model.errors import InvalidInputError
from ace_hitl.store.yaml.parse import Loader, root_of
from ace_hitl.store.yaml.read import load_mapping
from ace_hitl.store.yaml.values import is_empty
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
        at = _line_after(text, _end_of(text, mapping)) if depth else len(text)
        return _with_lines(text, at, f"{indent}{entry(name, value, indent)}\n", newline)
    return text


def with_item(text: str, path: Sequence[str], value: Any, newline: str = "\n") -> str:
    """Add to the list at `path`, which is made if need be. Keys match in any case."""
    keys, node, indent, item = [*path], root_of(text), 0, inline(value)
    while keys and isinstance(node, yaml.MappingNode):
        if not (found := next((p for p in node.value if p[0].value.lower() == keys[0]), None)):
            break
        keys, node, indent = keys[1:], found[1], found[0].start_mark.column + 2
    if getattr(node, "flow_style", False):
        for depth, key in enumerate(reversed(keys)):
            item = f"{key}: {{{item}}}" if depth else f"{key}: [{item}]"
        at = _end_of(text, _last_in(node)) if node.value else _offset(text, node.start_mark) + 1
        return f"{text[:at]}{', ' * bool(node.value)}{item}{text[at:]}"
    if node is None:
        at = len(text)
    elif is_empty(node):
        start = _offset(text, node.start_mark)
        text = text[:start] + text[_offset(text, node.end_mark) :]
        at = _line_after(text, max(start - 1, 0))
    else:
        indent, at = node.start_mark.column, _line_after(text, _end_of(text, node))
    lines = enumerate((*(f"{key}:" for key in keys), f"- {item}"))
    added = "".join(f"{' ' * (indent + 2 * depth)}{line}\n" for depth, line in lines)
    return _with_lines(text, at, added, newline)


def without_item(text: str, path: Sequence[str], index: int) -> str:
    """Take an item out of the list at `path`. If it has lines to itself, their comments go too."""
    node = root_of(text)
    for key in path:
        node = next(value for name, value in node.value if name.value.lower() == key)
    item = node.value[index]
    start, end = _offset(text, item.start_mark), _end_of(text, item)
    if not node.flow_style:
        dashes = re.finditer(r"(?m)^[ \t]*-(?=\s)", text[: start + 1])
        return text[: [*dashes][-1].start()] + text[_line_after(text, end) :]
    if comma := re.match(r"((?>\s|#.*)*+),[ \t]*", text[end:]):
        text = text[:end] + comma[1].lstrip(" \t") + text[end + comma.end() :]
    elif index and not text[_end_of(text, node.value[index - 1]) : start].strip(", \t"):
        start = _end_of(text, node.value[index - 1])
    line, rest = text.rfind("\n", 0, start) + 1, text[end : _line_after(text, end)]
    if not text[line:start].strip() and rest.strip()[:1] in "#":
        return text[:line] + text[end + len(rest) :]
    before = text[:start] if rest.strip()[:1] not in "]" else text[:start].rstrip(" \t")
    return (before if text[line:start].strip() else text[:start]) + text[end:]


def _with_lines(text: str, at: int, lines: str, newline: str) -> str:
    gap = newline if text[:at] and not text[:at].endswith("\n") else ""
    return text[:at] + gap + lines.replace("\n", newline) + text[at:]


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
        return _with_lines(text, at, "".join(f"{dash}{inline(item)}\n" for item in added), newline)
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
        node = _last_in(node)
    return len(text[: _offset(text, node.end_mark)].rstrip(" \t\r\n"))


def _last_in(node: Any) -> Any:
    return node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]


def _offset(text: str, mark: Any) -> int:
    starts = [0, *(found.end() for found in re.finditer(_LINE_BREAK, text)), len(text)]
    return starts[int(mark.line)] + int(mark.column)


def _line_after(text: str, offset: int) -> int:
    return text.find("\n", offset) + 1 or len(text)
