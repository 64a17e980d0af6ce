"""Styles, and the only ways in which text becomes lines.

All text passes through `span`, so none is read as markup and none reaches the terminal as an
escape code. The colours are the terminal's own sixteen, so they suit its theme, light or dark.
"""

from collections.abc import Iterable, Iterator, Sequence

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style

from ace_hitl.model.text import one_line, visible

Line = list[Segment]

PLAIN, BOLD, DIM = Style(), Style(bold=True), Style(dim=True)
REVERSE = Style(reverse=True)
ACCENT, GOOD = Style(color="cyan"), Style(color="green")
CAUTION, BAD = Style(color="yellow"), Style(color="red")
CODE = Style(color="magenta")
KEY = ACCENT + BOLD
PRIORITY = {"urgent": BAD + BOLD, "high": CAUTION, "low": DIM}


def span(text: str, style: Style = PLAIN) -> Segment:
    return Segment(visible(text).expandtabs(4), style)


def width_of(line: Iterable[Segment]) -> int:
    return sum(cell_len(part.text) for part in line)


def cell(text: str, width: int, style: Style = PLAIN) -> Segment:
    """On one line, and exactly `width` wide."""
    shown, width = visible(one_line(text[: 8 * width + 80])), max(width, 1)
    if cell_len(shown) > width:
        shown = set_cell_size(shown, width - 1) + "…"
    return Segment(set_cell_size(shown, width), style)


def fitted(text: str, width: int, style: Style = PLAIN) -> Segment:
    """On one line, and at most `width` wide."""
    return Segment(cell(text, width).text.rstrip(), style)


def joined(parts: Iterable[Segment], between: str = " · ") -> Line:
    line: Line = []
    for part in parts:
        if part.text:
            line += [span(between, DIM), part] if line else [part]
    return line


def spread(left: Line, right: Line, width: int) -> Line:
    """`right` stays whole, at the edge."""
    room = max(0, width - width_of(right) - 1)
    return [*Segment.adjust_line_length(left, room, PLAIN), span(" "), *right]


def wrap(
    parts: Sequence[Segment],
    width: int,
    first: Sequence[Segment] = (),
    later: Sequence[Segment] | None = None,
) -> list[Line]:
    """Drops no character, not even a space. `first` and `later` open the lines."""
    later = first if later is None else later
    room = max(2, width - max(width_of(first), width_of(later)))
    lines: list[Line] = []
    for logical in _split(parts):
        rest, offset = logical[::-1], 0
        for size in _folds("".join([part.text for part in logical]), room):
            line = [*(later if lines else first)]
            while size:
                text = rest[-1].text[offset : offset + size]
                line.append(Segment(text, rest[-1].style))
                size, offset = size - len(text), offset + len(text)
                if offset == len(rest[-1].text):
                    rest.pop()
                    offset = 0
            lines.append(line)
    return lines


def _split(parts: Sequence[Segment]) -> Iterator[Line]:
    line: Line = []
    for part in parts:
        *ended, last = part.text.split("\n")
        for text in ended:
            yield [*line, Segment(text, part.style)]
            line = []
        line.append(Segment(last, part.style))
    yield line


def _folds(text: str, room: int) -> Iterator[int]:
    """The length of each line, broken after a space where one is near."""
    start = 0
    while True:
        piece = text[start : start + room]
        while not piece.isascii() and len(piece) > 1 and (excess := cell_len(piece) - room) > 0:
            piece = piece[: -max(1, excess // 2)]
        if start + len(piece) >= len(text):
            yield len(piece)
            return
        after_space = piece.rfind(" ") + 1
        size = after_space if after_space > len(piece) // 3 else len(piece)
        yield size
        start += size
