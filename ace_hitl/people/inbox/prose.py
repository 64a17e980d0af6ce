"""An asker's Markdown as lines, with nothing hidden.

Only what styles text is parsed. HTML, comments, links, images, references and entities stay as
they were typed: a link shows its target and opens nothing.
"""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import zip_longest
from typing import TYPE_CHECKING

from rich.segment import Segment
from rich.style import Style

from ace_hitl.model.text import visible
from ace_hitl.people.inbox.styles import (
    BAD,
    BOLD,
    CODE,
    DIM,
    GOOD,
    PLAIN,
    Line,
    span,
    width_of,
    wrap,
)

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.tree import SyntaxTreeNode as Node

_LONGEST_PARSED = 30_000  # More would hold up the keys.
_NARROWEST = 12
_RULES = ("heading", "list", "fence", "code", "blockquote", "hr", "backticks", "emphasis")
_MARKUP = re.compile(r"[*`#>|]|^\s*(?:[-+~]|\d+[.)])", re.MULTILINE)
_EMPHASIS = {"strong": BOLD, "em": Style(italic=True)}
_DIFF = {"+": GOOD, "-": BAD, "@": DIM}


@lru_cache(maxsize=16)
def prose(text: str, width: int, margin: str = "") -> list[Line]:
    """Callers must not change the result, which is cached."""
    text, opening = visible(text), [span(margin)]
    if len(text) <= _LONGEST_PARSED and _MARKUP.search(text):
        from markdown_it.tree import SyntaxTreeNode

        try:
            lines = _blocks(SyntaxTreeNode(_parser().parse(text)), width - len(margin))
        except RecursionError:
            lines = []
        # A parser drops what is nested too deeply, so the result must prove itself whole.
        if lines and _letters("".join(p.text for line in lines for p in line)) == _letters(text):
            return [opening + line for line in lines]
    return wrap([span(text)], width, opening)


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("zero").enable(_RULES)


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text)


def _blocks(parent: "Node", width: int, spaced: bool = True) -> list[Line]:
    if width < _NARROWEST:
        raise RecursionError
    lines: list[Line] = []
    for node in parent.children:
        lines += [[]] if lines and spaced else []
        lines += _block(node, width)
    return lines


def _block(node: "Node", width: int) -> list[Line]:
    match node.type:
        case "paragraph":
            return _table(node.children[0].content, width) or wrap([*_inline(node)], width)
        case "heading":
            return wrap([*_inline(node, BOLD)], width)
        case "bullet_list" | "ordered_list":
            return [line for item in node.children for line in _item(item, width)]
        case "blockquote":
            return [[span("> ", DIM), *line] for line in _blocks(node, width - 2)]
        case "hr":
            return [[span("· · ·", DIM)]]
        case _:
            return _code(node, width)


def _item(item: "Node", width: int) -> list[Line]:
    # A leading + or - may be a diff's, so only `*` becomes a bullet.
    marker = f"{item.info}{item.markup} ".replace("*", "•")
    first, *later = _blocks(item, width - len(marker), spaced=False) or [[]]
    return [[span(marker, DIM), *first], *([span(" " * len(marker)), *line] for line in later)]


def _code(node: "Node", width: int) -> list[Line]:
    info = node.info.strip()
    lines = wrap([span(info, DIM)], width, [span("  ")]) if info else []
    for text in node.content.removesuffix("\n").split("\n"):
        style = _DIFF.get(text[:1], PLAIN) if info in ("diff", "patch") else CODE
        lines += wrap([span(text, style)], width, [span("  ")])
    return lines


def _inline(parent: "Node", style: Style = PLAIN) -> Iterator[Segment]:
    for node in parent.children:
        if node.type == "code_inline":
            yield span(node.content, style + CODE)
        elif node.type in _EMPHASIS and node.markup.startswith("_"):
            # Far more often a name such as __init__ than emphasis.
            yield from (span(node.markup, style), *_inline(node, style), span(node.markup, style))
        elif node.children:
            yield from _inline(node, style + _EMPHASIS.get(node.type, PLAIN))
        else:
            yield span(node.content, style)


def _table(source: str, width: int) -> list[Line] | None:
    """Columns are lined up where they fit. Unlike in a real table, no extra cell is dropped."""
    rows = [row.strip() for row in source.split("\n")]
    if len(rows) < 3 or not all(row.startswith("|") for row in rows) or rows[1].strip("|-: "):
        return None
    cells = [
        [span(text.strip(), PLAIN if number else BOLD) for text in row.strip("|").split("|")]
        for number, row in enumerate([rows[0], *rows[2:]])
    ]
    columns = zip_longest(*cells, fillvalue=span(""))
    sizes = [max(part.cell_length for part in column) + 3 for column in columns]
    if sum(sizes) > width:
        return None
    return [
        [
            piece
            for part, size in zip(row, sizes, strict=False)
            for piece in (part, span(" " * (size - width_of([part]))))
        ]
        for row in cells
    ]
