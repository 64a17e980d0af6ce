"""Composes the nodes of ordinary YAML, as in policy files and the table of programs.

Importing PyYAML is a quarter of the work of a hook that policy allows. This reads only what it is
sure of, and names no fault: all else is left to PyYAML. A property test holds the two ways equal.
"""

import json
import re
from typing import Any, NamedTuple

_LONGEST, _LONGEST_KEY, _DEEPEST = 32 * 1024, 200, 16
_INDICATORS = "?:,[]{}#&*!|>'\"%@`"
# No possessive groups: in Python 3.11.2, one keeps what its last, failed turn took.
_GAP = re.compile(r"(?:[ \n]+(?:#.*)?)*")
_PLAIN = re.compile(r"(?: *(?:[^ \n:#]|:(?![ \n]))[^ \n:]*)*")
_PLAIN_IN_FLOW = re.compile(r"(?: *(?!#)(?:[^ \n:,\[\]{}?]|:(?![ \n,\[\]{}?]))+)*")
_QUOTED = re.compile(r"""'(?:[^'\n]|'')*'(?!')|"(?:[^"\\\n]|\\["\\nt])*\"""")


class Mark(NamedTuple):
    line: int
    column: int


class Node(NamedTuple):
    """As PyYAML's, where `id` is `scalar`, `sequence` or `mapping`. Only the end of a scalar with
    no `style` is to be relied on."""

    id: str
    value: Any
    start_mark: Mark
    end_mark: Mark
    style: str = ""


class _UnusualError(Exception):
    pass


def compose(text: str) -> Node | None:
    """None unless it is a mapping, with no fault and nothing unusual in it."""
    text = f"\n{text}\n"
    if len(text) > _LONGEST or not text.replace("\n", "").isprintable():
        return None
    if any(each in text for each in (" \n", "\n---", "\n...")):
        return None
    try:
        return _Composer(text).root()
    except _UnusualError:
        return None


def plain_value(node: Node) -> Any:
    """Each scalar stays text."""
    if node.id == "mapping":
        return {key.value: plain_value(value) for key, value in node.value}
    return node.value if node.id == "scalar" else [*map(plain_value, node.value)]


def _require(condition: object) -> None:
    if not condition:
        raise _UnusualError


class _Composer:
    """`outer` is the column of the block that a node lies in."""

    def __init__(self, text: str):
        self._text, self._at, self._mark = text, 0, Mark(-1, 0)

    def root(self) -> Node:
        self._skip()
        _require(self._mark.column == 0)
        root = self._mapping(0)
        _require(self._at == len(self._text))
        _require(len({key.value.lower() for key, _ in root.value}) == len(root.value))
        return root

    def _take(self, length: int) -> str:
        taken = self._text[self._at : self._at + length]
        self._at += length
        line = self._mark.line + taken.count("\n")
        self._mark = Mark(line, self._at - 1 - self._text.rfind("\n", 0, self._at))
        return taken

    def _match(self, pattern: re.Pattern[str]) -> str:
        found = pattern.match(self._text, self._at)
        return self._take(len(found[0])) if found else ""

    def _sees(self, *starts: str) -> bool:
        return self._text.startswith(starts, self._at)

    def _skip(self) -> None:
        self._match(_GAP)

    def _goes_on_at(self, column: int) -> bool:
        """After an entry of a block, whether the next line is in the same column."""
        self._skip()
        before = self._text[self._at - self._mark.column : self._at]
        _require(not before.strip() and self._mark.column <= column)
        return self._mark.column == column and self._at < len(self._text)

    def _mapping(self, depth: int) -> Node:
        start, pairs = self._mark, []
        while True:
            if self._sees("? "):
                self._take(2)
                key = self._value(start.column, depth)
                _require(key.id == "scalar" and self._goes_on_at(start.column))
            else:
                key = self._key(_PLAIN)
            _require(self._sees(": ", ":\n"))
            self._take(1)
            pairs.append((key, self._value(start.column, depth)))
            if not self._goes_on_at(start.column):
                return self._of_pairs(pairs, start)

    def _of_pairs(self, pairs: list[tuple[Node, Node]], start: Mark) -> Node:
        _require(len({key.value for key, _ in pairs}) == len(pairs))
        return Node("mapping", pairs, start, self._mark)

    def _key(self, plain: re.Pattern[str]) -> Node:
        key = self._scalar(plain)
        _require(key.end_mark.column - key.start_mark.column <= _LONGEST_KEY)
        return key

    def _value(self, outer: int, depth: int) -> Node:
        """After a key, on its line or below it."""
        end = self._mark
        self._skip()
        if self._mark.line == end.line:
            return self._inline(outer, depth + 1)
        if self._mark.column >= outer and self._sees("- "):
            return self._sequence(depth + 1)
        if self._mark.column > outer:
            return self._block(outer, depth + 1)
        return Node("scalar", "", end, end)

    def _sequence(self, depth: int) -> Node:
        start, items = self._mark, []
        while True:
            self._take(2)
            items.append(self._block(start.column, depth + 1))
            if not (self._goes_on_at(start.column) and self._sees("- ")):
                return Node("sequence", items, start, self._mark)

    def _block(self, outer: int, depth: int) -> Node:
        """Where a mapping may begin."""
        _require(depth < _DEEPEST)
        if self._sees("[", "{"):
            return self._flow(outer, depth)
        if self._sees("? "):
            return self._mapping(depth)
        start = self._at, self._mark
        first = self._scalar(_PLAIN)
        if not self._sees(":"):
            return self._continued(first, outer)
        self._at, self._mark = start
        return self._mapping(depth)

    def _inline(self, outer: int, depth: int) -> Node:
        if self._sees("[", "{"):
            return self._flow(outer, depth)
        if not self._sees(">-\n"):
            return self._continued(self._scalar(_PLAIN), outer)
        start, lines = self._mark, []
        self._take(2)
        indent = self._next_indent()
        while self._next_indent() == indent > outer:
            self._take(1 + indent)
            lines.append(self._take(self._text.index("\n", self._at) - self._at))
        # Even a comment that is indented might be more of its text.
        _require(lines and not self._text[self._at :].lstrip("\n").startswith(" " * (outer + 1)))
        return Node("scalar", " ".join(lines), start, self._mark, ">")

    def _next_indent(self) -> int:
        """At the end of a line, that of the next one. Zero anywhere else."""
        if not self._sees("\n "):
            return 0
        line = self._text[self._at + 1 : self._text.index("\n", self._at + 1)]
        return len(line) - len(line.lstrip())

    def _continued(self, node: Node, outer: int) -> Node:
        while not node.style and (indent := self._next_indent()) > outer:
            if self._text[self._at + 1 + indent] in "#:":
                break
            self._take(1 + indent)
            node = node._replace(value=f"{node.value} {self._match(_PLAIN)}", end_mark=self._mark)
        return node

    def _scalar(self, plain: re.Pattern[str]) -> Node:
        start = self._mark
        if text := self._sees("'", '"') and self._match(_QUOTED):
            value = json.loads(text) if text[0] == '"' else text[1:-1].replace("''", "'")
            return Node("scalar", value, start, self._mark, text[0])
        text = self._match(plain)
        _require(text[:1] not in f" {_INDICATORS}" and text[:2] not in ("-", "- "))
        return Node("scalar", text, start, self._mark)

    def _flow(self, outer: int, depth: int) -> Node:
        _require(depth < _DEEPEST)
        if not self._sees("[", "{"):
            return self._scalar(_PLAIN_IN_FLOW)
        start, items = self._mark, list[Any]()
        closer = "]" if self._take(1) == "[" else "}"
        while not self._next_in_flow_is(closer, outer):
            if closer == "]":
                items.append(self._flow(outer, depth + 1))
            else:
                key = self._key(_PLAIN_IN_FLOW)
                _require(self._sees(": ", ":\n"))
                self._take(1)
                _require(not self._next_in_flow_is(closer, outer))
                items.append((key, self._flow(outer, depth + 1)))
            if not self._next_in_flow_is(closer, outer):
                _require(self._take(1) == ",")
        self._take(1)
        if closer == "}":
            return self._of_pairs(items, start)
        return Node("sequence", items, start, self._mark)

    def _next_in_flow_is(self, closer: str, outer: int) -> bool:
        self._skip()
        _require(self._mark.column > outer)
        return self._sees(closer)
