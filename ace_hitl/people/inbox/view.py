"""The screen: where each pane is, and what it shows of the desk."""

import asyncio
import time

from rich.style import Style
from textual import events
from textual.app import ComposeResult
from textual.containers import Container, Horizontal, Vertical
from textual.screen import Screen

from ace_hitl.people.inbox import chrome, sheet
from ace_hitl.people.inbox.chrome import Hint
from ace_hitl.people.inbox.composer import Composer
from ace_hitl.people.inbox.desk import Desk
from ace_hitl.people.inbox.fields import TextBox
from ace_hitl.people.inbox.ink import CAUTION, KEY, PLAIN, Line, span, wrap
from ace_hitl.people.inbox.panes import EventList, Lines, Reader
from ace_hitl.people.inbox.sheet import Sheet

_SIDE_BY_SIDE_FROM = 110
_WIDEST_TEXT = 110
_LINGER_S = 0.1
_MOST_NOTICE_LINES = 4


class View(Screen[None], inherit_bindings=False):
    AUTO_FOCUS = ""
    ALLOW_SELECT = False

    def __init__(self, desk: Desk, name: str):
        super().__init__()
        self._desk = desk
        self._notice = span("")
        self._moved_at = 0.0
        self.page: str | None = None
        self.composer: Composer | None = None
        self.searching = False
        self.search = TextBox("", one_line=True, placeholder="title, branch, asker, tag or id")
        self.events = EventList(desk, self._clicked)
        self.reader = Reader("reader", self._event_sheet, self._drawn)
        self.pager = Reader("pager", self._page_sheet)
        self._column = Vertical(self.reader, id="column")
        self._bars = [
            Lines(lambda width: [chrome.header(desk.board, name, width)], "header"),
            Lines(self._notice_lines, "notice"),
            Lines(self._footer, "footer"),
        ]

    def compose(self) -> ComposeResult:
        header, notice, footer = self._bars
        yield header
        yield Container(self.events, self._column, id="body")
        yield self.pager
        yield notice
        yield Horizontal(Lines(lambda _: [[span("/", KEY)]]), self.search, id="search")
        yield footer

    def on_mount(self) -> None:
        self.redraw()
        self.set_interval(1, self._tick)

    def _tick(self) -> None:
        """Ages and deadlines move. Only the panes that differ are painted."""
        self._desk.board.expire_receipts()
        self.redraw()

    def on_resize(self, _: events.Resize) -> None:
        self.redraw()

    def redraw(self) -> None:
        desk, (width, height) = self._desk, self.app.size
        self.events.is_column = wide = width >= _SIDE_BY_SIDE_FROM
        self.set_class(wide, "wide")
        self.set_class(bool(self.page) or not desk.board.rows, "paging")
        self.set_class(self.composer is not None, "composing")
        self.set_class(self.searching, "searching")
        self.events.styles.height = (
            "1fr" if wide else min(len(desk.board.rows), max(2, height // 4)) + 1
        )
        header, notice, footer = self._bars
        for pane in (self.events, self.pager, header, notice):
            pane.redraw()
        # The last event stays for the moment that it takes to read the next, or the pane flickers.
        if desk.event or desk.trouble or time.monotonic() - self._moved_at >= _LINGER_S:
            self.reader.redraw()
            footer.redraw()
        if desk.event and not desk.trouble and desk.guard.awaits_drawing:
            self.reader.refresh()  # Even if it looks the same, as after `j` and `k`.

    def moved(self) -> None:
        """The person has changed the selection or the filters."""
        self._desk.follow_selection(by_person=True)
        if not self._desk.event:
            self._moved_at = time.monotonic()
            asyncio.get_running_loop().call_later(_LINGER_S, self._redraw_if_unread)
        self.redraw()

    def _redraw_if_unread(self) -> None:
        if self.is_running and not self._desk.event:
            self.redraw()

    def say(self, text: str, style: Style = PLAIN) -> None:
        """It stays until the next key."""
        self._notice = span(text, style)
        self._bars[1].redraw()

    def say_if_silent(self, text: str, style: Style) -> None:
        if not self._notice.text:
            self.say(text, style)

    async def open_composer(self, composer: Composer) -> None:
        self.composer = composer
        await self._column.mount(composer)
        composer.start()
        self.redraw()

    def close_composer(self) -> None:
        if composer := self.composer:
            composer.wipe_secrets()
            self.composer, composer.display = None, False
            self.set_focus(None)
            composer.remove()
            self._desk.guard.expect_typing()
            self.redraw()

    def _clicked(self, index: int) -> None:
        if not self.composer:
            self._desk.board.move_to(index)
            self.moved()

    def _drawn(self, subject: object) -> None:
        event = self._desk.event
        if event and subject == sheet.subject(event):
            self._desk.guard.drawn(time.monotonic())

    def _event_sheet(self, width: int, _: int) -> Sheet:
        desk, width = self._desk, min(width, _WIDEST_TEXT)
        if not (row := desk.board.selected):
            return Sheet([])
        draft = desk.drafts.text(row.id)
        if desk.trouble or not desk.event:
            return sheet.outline(row, desk.trouble, draft, width)
        return sheet.sheet(desk.event, draft, width, self.composer is not None)

    def _page_sheet(self, width: int, height: int) -> Sheet:
        desk = self._desk
        if self.page == "help":
            return Sheet(chrome.help_page(width), self.page)
        if self.page == "problems":
            return Sheet(chrome.problems_page(desk.problems, width), self.page)
        return Sheet(chrome.empty_page(desk.board.filters, desk.loading, width, height))

    def _notice_lines(self, width: int) -> list[Line]:
        if self.composer and self.composer.obstacle:
            return wrap([span(self.composer.obstacle, CAUTION)], width)
        if self._notice.text:
            lines = wrap([self._notice], width)
            # The end of a long refusal says where the text was kept.
            cut = len(lines) > _MOST_NOTICE_LINES
            return [*lines[: _MOST_NOTICE_LINES - 2], *lines[-2:]] if cut else lines
        problems = [] if self.page or self.composer or self.searching else self._desk.problems
        return [chrome.problem_line(problems, width) if problems else []]

    def _footer(self, width: int) -> list[Line]:
        return [chrome.footer(*self._hints(), width)]

    def _hints(self) -> tuple[list[Hint], list[Hint]]:
        desk = self._desk
        if self.composer:
            more = [("pgdn", "more")] * self.reader.has_more
            hints = [] if self.composer.obstacle else self.composer.hints()
            return hints + more, [("esc", "close")]
        if self.searching:
            return [("enter", "keep"), ("↑↓", "move")], [("esc", "clear")]
        if self.page:
            return [("space", "more")] * self.pager.has_more, [("esc", "close")]
        last = [("?", "help"), ("q", "quit")]
        if not (row := desk.board.selected):
            return [("s", "hide settled" if desk.board.filters.settled else "show settled")], last
        has_draft = desk.drafts.has_text(row.id)
        hints = chrome.event_hints(None if desk.trouble else desk.event, has_draft)
        return [*hints, ("/", "search")], [("space", "more")] * self.reader.has_more + last
