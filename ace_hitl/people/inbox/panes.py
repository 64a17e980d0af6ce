"""Widgets that draw ready-made lines, and only those that are in sight."""

from collections.abc import Callable, Sequence
from itertools import zip_longest

from rich.segment import Segment
from textual import events
from textual.geometry import Region, Size
from textual.strip import Strip
from textual.widget import Widget

from ace_hitl.people.inbox import report_detail, rows, session_detail
from ace_hitl.people.inbox.detail import Detail
from ace_hitl.people.inbox.state import InboxState
from ace_hitl.people.inbox.styles import DIM, PLAIN, Line, span

_GUTTER = 2  # A space and the scroll bar.
_WHEEL_LINES = 3


class Lines(Widget):
    """As high as the lines that `source` gives for its width."""

    DEFAULT_CSS = "Lines { height: auto; }"
    ALLOW_SELECT = False

    def __init__(self, source: Callable[[int], list[Line]], id: str | None = None):
        super().__init__(id=id)
        self._source = source
        self._lines: list[Line] = []
        self._width = 0

    def redraw(self) -> None:
        if self._width and (lines := self._source(self._width)) != self._lines:
            resized, self._lines = len(lines) != len(self._lines), lines
            self.refresh(layout=resized)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        self._width, self._lines = width, self._source(width)
        return len(self._lines)

    def render_line(self, y: int) -> Strip:
        return _strip(self._lines[y] if y < len(self._lines) else [], self.size.width)


def _strip(line: Line, width: int, *ending: Segment) -> Strip:
    return Strip([*Segment.adjust_line_length(line, width, PLAIN), *ending])


class _Pane(Widget):
    """Scrolls at once, with no layout pass, so a key always acts on the position that it sees."""

    ALLOW_SELECT = False

    def __init__(self, id: str):
        super().__init__(id=id)
        self._top, self.length = 0, 0
        self._in_sight: list[Line] = []
        self._thumb, self._painted_top = range(0), 0

    @property
    def text_width(self) -> int:
        return max(self.size.width - _GUTTER, 16)

    @property
    def has_more(self) -> bool:
        return self._top + self.size.height < self.length

    @property
    def has_earlier(self) -> bool:
        return self._top > 0

    def redraw(self) -> None:
        raise NotImplementedError

    def scroll_lines(self, count: int) -> None:
        self._top += count
        self.redraw()

    def scroll_pages(self, count: int) -> None:
        self.scroll_lines(count * max(1, self.size.height - 2))

    def _show(self, total: int, lines: Callable[[int, int], Sequence[Line]]) -> None:
        height = self.size.height
        self.length, self._top = total, max(0, min(self._top, total - height))
        thumb = range(0)
        if 0 < height < total:
            size = max(1, height * height // total)
            start = round((height - size) * self._top / (total - height))
            thumb = range(start, start + size)
        in_sight = [*lines(self._top, self._top + height)]
        if (self._top, thumb) != (self._painted_top, self._thumb):
            self.refresh()
        else:
            for y, (old, new) in enumerate(zip_longest(self._in_sight, in_sight)):
                if old != new:
                    self.refresh(Region(0, y, self.size.width, 1))
        self._in_sight, self._thumb, self._painted_top = in_sight, thumb, self._top

    def render_line(self, y: int) -> Strip:
        line = self._in_sight[y] if y < len(self._in_sight) else []
        return _strip(line, self.text_width, span(" ┃" if y in self._thumb else "  ", DIM))

    def on_resize(self) -> None:
        self.redraw()

    def on_mouse_scroll_down(self) -> None:
        self.scroll_lines(_WHEEL_LINES)

    def on_mouse_scroll_up(self) -> None:
        self.scroll_lines(-_WHEEL_LINES)


class RowList(_Pane):
    def __init__(self, state: InboxState, on_click: Callable[[int], None]):
        super().__init__("list")
        self._state, self._clicked = state, on_click
        self._followed: object = None
        self.is_column = False

    @property
    def _row_height(self) -> int:
        return 3 if self.is_column else 1

    def redraw(self) -> None:
        cursor, each, height = self._state.cursor, self._row_height, self.size.height
        # The wheel may leave the selection out of sight, until something moves.
        if self._followed != (position := (cursor, cursor.index, each, height)):
            self._followed, first = position, cursor.index * each
            context = each if height >= 4 * each else 0
            self._top = min(max(self._top, first + each + context - height), first - context)
            self._top += -self._top % each
        self._show(len(cursor.rows) * each, self._lines)

    def _lines(self, start: int, stop: int) -> list[Line]:
        each, count = self._row_height, len(self._state.cursor.rows)
        in_sight = range(start // each, min(-(-stop // each), count))
        return [line for index in in_sight for line in self._row(index)][start % each :]

    def _row(self, index: int) -> list[Line]:
        state = self._state
        slot = rows.Slot(self.text_width, index == state.cursor.index, self.is_column)
        if state.tab == "reports":
            report = state.report_list.rows[index]
            return report_detail.row(report, slot, report.id in state.report_list.new)
        has_draft = state.drafts.has_text(state.cursor.rows[index].id)
        if state.tab == "sessions":
            return session_detail.row(state.session_list.rows[index], slot, has_draft)
        row = state.event_list.rows[index]
        is_left = state.session_list.has_lost_asker(row.id)
        return rows.event_row(row, slot, has_draft, state.event_list.outcome(row), is_left)

    def on_click(self, event: events.Click) -> None:
        if offset := event.get_content_offset(self):
            index = (self._top + offset.y) // self._row_height
            if index < len(self._state.cursor.rows):
                self._clicked(index)


class Tail(_Pane):
    """Keeps to the end of its lines, unless the person has scrolled up."""

    def __init__(self, id: str):
        super().__init__(id)
        self._all: Sequence[Line] = ()
        self._subject: object = None
        self._follows = True

    def take(self, lines: Sequence[Line], subject: object) -> None:
        self._follows |= subject != self._subject
        self._all, self._subject = lines, subject
        self.redraw()

    def follow(self) -> None:
        self._follows = True

    def scroll_lines(self, count: int) -> None:
        self._follows = False
        super().scroll_lines(count)
        self._follows = not self.has_more

    def redraw(self) -> None:
        if self._follows:
            self._top = len(self._all)
        self._show(len(self._all), lambda start, stop: self._all[start:stop])


class Reader(_Pane):
    """Shows a detail, and knows which lines of its terms have really been drawn."""

    def __init__(
        self,
        id: str,
        source: Callable[[int, int], Detail],
        on_drawn: Callable[[object], None] = lambda _: None,
    ):
        super().__init__(id)
        self._detail_for, self._on_drawn = source, on_drawn
        self._detail, self._laid_out_for = Detail([]), 0
        self._seen: set[int] = set()
        self._seen_whole: set[object] = set()

    def redraw(self) -> None:
        if not self.size.width:
            return
        detail = self._detail_for(self.text_width, self.size.height)
        if detail.subject != self._detail.subject:
            self._top = len(detail.lines) if detail.from_end else 0
        if (detail.subject, self.text_width) != (self._detail.subject, self._laid_out_for):
            self._seen.clear()
            self.refresh()
        self._detail, self._laid_out_for = detail, self.text_width
        self._show(len(detail.lines), lambda start, stop: detail.lines[start:stop])

    def rewind(self) -> None:
        self._top = 0

    def render_line(self, y: int) -> Strip:
        terms, number = self._detail.terms, self._top + y
        uncut = self._laid_out_for <= self.size.width
        if number in terms and y < len(self._in_sight) and uncut:
            self._seen.add(number - terms.start)
        if len(self._seen) == len(terms):
            self._seen_whole.add(self._detail.subject)
        self._on_drawn(self._detail.subject)
        return super().render_line(y)

    def has_shown_terms(self, subject: object) -> bool:
        return subject in self._seen_whole

    def scroll_to_terms(self) -> None:
        self.redraw()
        if (terms := self._detail.terms).stop > self.size.height or self._top > terms.start:
            self._top = terms.start
            self.redraw()

    def reveal_terms(self) -> None:
        """Scroll to the first of their lines that has not been drawn."""
        terms = self._detail.terms
        self._top = next((n for n in terms if n - terms.start not in self._seen), self._top)
        self.redraw()
        self.refresh()


class Pager(Reader):
    """Has no size until the layout pass after it opens. Pages turned before that still count."""

    _pages_due = 0

    def scroll_pages(self, count: int) -> None:
        if self.size.width:
            super().scroll_pages(count)
        else:
            self._pages_due += count

    def on_resize(self) -> None:
        self.redraw()
        pages, self._pages_due = self._pages_due, 0
        self.scroll_pages(pages)
