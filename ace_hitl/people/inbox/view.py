"""The screen: where each pane is, and what it shows of the desk."""

import asyncio
import time

from rich.style import Style
from textual import events
from textual.app import ComposeResult
from textual.containers import Container, Horizontal, Vertical
from textual.screen import Screen

from ace_hitl.model.sessions import Report
from ace_hitl.people.inbox import chrome, report_sheet, sheet, talk_sheet
from ace_hitl.people.inbox.chrome import Hint
from ace_hitl.people.inbox.composer import Composer
from ace_hitl.people.inbox.confirmation import ACCEPT, SEND
from ace_hitl.people.inbox.desk import Desk, Tab
from ace_hitl.people.inbox.fields import TextBox
from ace_hitl.people.inbox.header import Header
from ace_hitl.people.inbox.ink import CAUTION, KEY, PLAIN, Line, span, wrap
from ace_hitl.people.inbox.panes import Lines, Pager, Reader, RowList, Tail
from ace_hitl.people.inbox.roster import START, Seat
from ace_hitl.people.inbox.session_sheet import session_sheet, start_sheet
from ace_hitl.people.inbox.sheet import Sheet

_SIDE_BY_SIDE_FROM = 110
_WIDEST_TEXT = 110
_LINGER_S = 0.1
_MOST_NOTICE_LINES = 8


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
        self.rows = RowList(desk, self._clicked)
        self.reader = Reader("reader", self._row_sheet, self._drawn)
        self.talk = Tail("talk")
        self._talk_heading = Lines(self._talk_title, "talk-heading")
        self.pager = Pager("pager", self._page_sheet)
        self._column = Vertical(self.reader, self._talk_heading, self.talk, id="column")
        self._bars = [
            Header(desk, name, self._tab_clicked),
            Lines(self._notice_lines, "notice"),
            Lines(self._footer, "footer"),
        ]

    def compose(self) -> ComposeResult:
        header, notice, footer = self._bars
        yield header
        yield Container(self.rows, self._column, id="body")
        yield self.pager
        yield notice
        yield Horizontal(Lines(lambda _: [[span("/", KEY)]]), self.search, id="search")
        yield footer

    def on_mount(self) -> None:
        self.redraw()
        self.set_interval(1, self._tick)
        self.screen_layout_refresh_signal.subscribe(self, self._laid_out)

    def _tick(self) -> None:
        """Ages and deadlines move. Only the panes that differ are painted."""
        self._desk.board.expire_receipts()
        self._desk.roster.tidy()
        self.redraw()

    def _laid_out(self, _: object) -> None:
        """What fits, and so which hints apply, is only known now."""
        if self._desk.is_read:
            self._redraw_talk()
            self._bars[2].redraw()

    def on_resize(self, _: events.Resize) -> None:
        self.redraw()

    def redraw(self) -> None:
        desk, (width, height) = self._desk, self.app.size
        desk.drop_stale_confirmation()
        self.rows.is_column = wide = width >= _SIDE_BY_SIDE_FROM
        count = len(desk.cursor.rows)
        self.set_class(wide, "wide")
        self.set_class(bool(self.page) or not count, "paging")
        self.set_class(self.composer is not None, "composing")
        self.set_class(self.searching, "searching")
        most = max(2, height // (2 if desk.tab == "reports" else 4))
        self.rows.styles.height = "1fr" if wide else min(count, most) + 1
        header, notice, footer = self._bars
        for pane in (self.rows, self.pager, header, notice):
            pane.redraw()
        # The last row stays for the moment that it takes to read the next, or the pane flickers.
        if desk.is_read or time.monotonic() - self._moved_at >= _LINGER_S:
            self.reader.redraw()
            self._redraw_talk()
            footer.redraw()
        if desk.is_read and not desk.trouble and desk.guard.awaits_drawing:
            self.reader.refresh()  # Even if it looks the same, as after `j` and `k`.

    def _redraw_talk(self) -> None:
        """Each of the two panes gives the other the room that it does not need."""
        desk, reader, talk = self._desk, self.reader, self.talk
        width = min(reader.text_width, _WIDEST_TEXT)
        lines = talk_sheet.body(desk.talk, width) if desk.talk else []
        self.set_class(bool(lines), "talking")
        room = reader.size.height + talk.size.height
        is_short = bool(lines) and reader.length <= room * 3 // 5
        # The conversation takes up any slack, so that a form stays put as messages come.
        reader.styles.max_height = reader.length if is_short else "100%"
        talk.styles.max_height = "100%" if is_short else len(lines)
        talk.take(lines, desk.cursor.selected_id)
        self._talk_heading.redraw()

    def _talk_title(self, _: int) -> list[Line]:
        talk, width = self._desk.talk, min(self.reader.text_width, _WIDEST_TEXT)
        keys = "esc v" if self._desk.letters_are_text else "v"
        has_more = self.talk.has_earlier and not self.composer
        return [[], talk_sheet.heading(talk, width, keys * has_more)] if talk else []

    async def turn_to(self, tab: Tab) -> None:
        await self._desk.turn_to(tab)
        self._moved_at = 0.0  # Another view's row must not linger.
        self.redraw()

    def open_page(self, page: str) -> None:
        self.page = page
        self.redraw()
        self.call_after_refresh(self.redraw)  # Its hints depend on what fits.

    def moved(self) -> None:
        """The person has changed the selection or the filters."""
        self._desk.follow_selection(by_person=True)
        if not self._desk.is_read:
            self._moved_at = time.monotonic()
            asyncio.get_running_loop().call_later(_LINGER_S, self._redraw_if_unread)
        self.redraw()

    def _redraw_if_unread(self) -> None:
        if self.is_running and not self._desk.is_read:
            self.redraw()

    def say(self, text: str, style: Style = PLAIN) -> None:
        """It stays until the next key."""
        self._notice = span(text, style)
        self._bars[1].redraw()

    def say_if_silent(self, text: str, style: Style) -> None:
        if not self._notice.text:
            self.say(text, style)

    async def open_composer(self, composer: Composer) -> None:
        self.composer, self._desk.confirmation = composer, None
        await self._column.mount(composer)
        composer.start()
        self.redraw()

    def close_composer(self) -> None:
        if composer := self.composer:
            composer.wipe_secrets()
            self.composer, composer.display = None, False
            self.set_focus(None)
            composer.remove()
            self.redraw()

    def _clicked(self, index: int) -> None:
        if not self.composer:
            self._desk.guard.press("click", time.monotonic())
            self._desk.cursor.point_at(index)
            self.moved()

    async def _tab_clicked(self, tab: Tab) -> None:
        if not (self.composer or self.searching):
            self._desk.guard.press("click", time.monotonic())
            self.page = None
            await self.turn_to(tab)

    def _drawn(self, subject: object) -> None:
        desk = self._desk
        if desk.tab == "questions":
            is_current = desk.event is not None and subject == sheet.subject(desk.event)
        else:
            is_current = subject == desk.cursor.selected_id
        if is_current:
            desk.guard.drawn(time.monotonic())

    def _row_sheet(self, width: int, _: int) -> Sheet:
        desk, width = self._desk, min(width, _WIDEST_TEXT)
        if not (row := desk.cursor.selected):
            return Sheet([])
        if isinstance(row, Report):
            return report_sheet.report_sheet(row, width)
        draft = desk.drafts.text(row.id)
        if isinstance(row, Seat):
            unsent = None if self.composer else draft
            if row == START:
                return start_sheet(desk.start_form, desk.trouble, unsent or "", width)
            return session_sheet(row, desk.board.find, desk.trouble, unsent, width)
        if desk.trouble or not desk.event:
            return sheet.outline(row, desk.trouble, draft, width)
        answering = self.composer is not None
        return sheet.sheet(
            desk.event,
            draft,
            width,
            answering,
            desk.proposal,
            desk.accepted,
            desk.outside_sandbox,
            desk.roster.steering_of(row.id),
        )

    def _page_sheet(self, width: int, height: int) -> Sheet:
        desk = self._desk
        if self.page == "help":
            return Sheet(chrome.help_page(width), self.page)
        if self.page == "problems":
            return Sheet(chrome.problems_page(desk.problems, width, desk.is_remote), self.page)
        if self.page == "talk" and desk.talk:
            width = min(width, _WIDEST_TEXT)
            heading = talk_sheet.heading(desk.talk, width)
            return Sheet([heading, *talk_sheet.body(desk.talk, width)], self.page, from_end=True)
        if desk.is_remote and desk.problems:
            return Sheet(chrome.doubtful_page(desk.problems[0], width, height))
        if desk.tab == "reports":
            return Sheet(chrome.no_reports_page(desk.feed.wanted.level, width, height))
        return Sheet(chrome.empty_page(desk.board.filters, desk.loading, width, height))

    def _notice_lines(self, width: int) -> list[Line]:
        if not (picked := self._desk.confirmation):
            return self._news_lines(width)
        said = self._news_lines(width) if self._notice.text else []
        return [*said, *chrome.confirmation_lines(picked, width)]

    def _news_lines(self, width: int) -> list[Line]:
        if self.composer and self.composer.obstacle:
            return wrap([span(self.composer.obstacle, CAUTION)], width)
        if self._notice.text:
            lines = wrap([self._notice], width)
            # The end of a long refusal says where the text was kept.
            cut = len(lines) > _MOST_NOTICE_LINES
            return [*lines[: _MOST_NOTICE_LINES - 2], *lines[-2:]] if cut else lines
        if urgent := self._desk.board.urgent:
            is_away = self.composer or self.searching or self.page
            keys = "" if is_away else "ctrl+n" if self._desk.letters_are_text else "n"
            return [chrome.urgent_line(urgent, keys, width)]
        if self._desk.feed.trouble and self._desk.tab == "reports":
            return wrap([span(f"Not yet saved as read: {self._desk.feed.trouble}", CAUTION)], width)
        if (report := self._desk.feed.toast) and self._desk.tab != "reports":
            return [report_sheet.toast(report, width)]
        problems = [] if self.page or self.composer or self.searching else self._desk.problems
        return [chrome.problem_line(problems, width) if problems else []]

    def _footer(self, width: int) -> list[Line]:
        return [chrome.footer(*self._hints(), width)]

    def _hints(self) -> tuple[list[Hint], list[Hint]]:
        desk = self._desk
        is_changed = (
            desk.event and desk.event.changes and not (desk.accepted or desk.event.obstacle)
        )
        accept = [(ACCEPT, "accept changes")] * bool(is_changed)
        if self.composer:
            more = [("pgdn", "more")] * self.reader.has_more
            hints = [] if self.composer.obstacle else self.composer.hints()
            accept *= bool(hints) and self.composer.purpose == "answer"
            return hints[:1] + accept + hints[1:] + more, [("esc", "close")]
        if picked := desk.confirmation:
            more = [("pgdn" if desk.takes_typing else "space", "more")] * self.reader.has_more
            write = chrome.enter_hints(picked, desk.event)
            return [(SEND, picked.verb), *accept, *write, *more], [("esc", "back")]
        if self.searching:
            return [("enter", "keep"), ("↑↓", "move")], [("esc", "clear")]
        if self.page:
            more = [("space", "more")] * self.pager.has_more
            return [*more, *[("b", "back")] * self.pager.has_earlier], [("esc", "close")]
        row, onward, last = desk.cursor.selected, [("tab", "view")], [("?", "help"), ("q", "quit")]
        if row and self.reader.has_more:
            last = [("space", "more"), ("?", "help")]
        if not row:
            settled = ("s", "hide settled" if desk.board.filters.settled else "show settled")
            return [settled] * (desk.tab == "questions") + onward, last
        if isinstance(row, Report):
            return [
                ("j k", "move"),
                ("f", "level"),
                *[("d", "all read")] * bool(desk.feed.to_mark_at_once),
                *onward,
            ], last
        has_draft = desk.drafts.has_text(row.id)
        if isinstance(row, Seat):
            return chrome.session_hints(row, has_draft, not desk.is_remote) + onward, last
        if desk.letters_are_text and desk.event:
            more = [("space", "more")] * self.reader.has_more
            return [*accept, *chrome.free_text_hints(desk.event), *onward], [*more, ("esc", "keys")]
        hints = chrome.event_hints(None if desk.trouble else desk.event, has_draft)
        hints = [hint for hint in hints if not (is_changed and hint[0] == "a")]
        minor = [hint for hint in hints if hint[0] in ("e", "x")]
        major = [hint for hint in hints if hint not in minor]
        return [*accept, *major, *onward, *minor, ("/", "search")], last
