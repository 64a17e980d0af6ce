"""The screen: where each pane is, and what it shows of the inbox's state."""

import asyncio
import time

from rich.style import Style
from textual import events
from textual.app import ComposeResult
from textual.containers import Container, Horizontal, Vertical
from textual.screen import Screen

from ace_hitl.model.sessions import Report
from ace_hitl.people.inbox import detail, help_text, report_detail, session_detail
from ace_hitl.people.inbox.composer import Composer
from ace_hitl.people.inbox.confirmation import ACCEPT, SEND
from ace_hitl.people.inbox.detail import Detail
from ace_hitl.people.inbox.event_list import Filters
from ace_hitl.people.inbox.fields import TextBox
from ace_hitl.people.inbox.header import Header
from ace_hitl.people.inbox.help_text import Hint
from ace_hitl.people.inbox.panes import Lines, Pager, Reader, RowList, Tail
from ace_hitl.people.inbox.session_list import START, SessionEntry
from ace_hitl.people.inbox.state import InboxState, Tab
from ace_hitl.people.inbox.styles import CAUTION, KEY, PLAIN, Line, span, wrap

_SIDE_BY_SIDE_FROM = 110
_WIDEST_TEXT = 110
_LINGER_S = 0.1
_MOST_NOTICE_LINES = 8


class View(Screen[None], inherit_bindings=False):
    AUTO_FOCUS = ""
    ALLOW_SELECT = False

    def __init__(self, state: InboxState, name: str):
        super().__init__()
        self._state = state
        self._notice = span("")
        self._moved_at = 0.0
        self.page: str | None = None
        self.composer: Composer | None = None
        self.searching = False
        self.search = TextBox("", one_line=True, placeholder="title, branch, asker, tag or id")
        self.rows = RowList(state, self._clicked)
        self.reader = Reader("reader", self._row_detail, self._drawn)
        self.conversation = Tail("conversation")
        self._conversation_heading = Lines(self._conversation_title, "conversation-heading")
        self.pager = Pager("pager", self._page_detail)
        self._column = Vertical(
            self.reader, self._conversation_heading, self.conversation, id="column"
        )
        self._header = Header(state, name, self._tab_clicked)
        self._notice_bar = Lines(self._notice_lines, "notice")
        self._footer = Lines(lambda width: [help_text.footer(*self._hints(), width)], "footer")

    def compose(self) -> ComposeResult:
        yield self._header
        yield Container(self.rows, self._column, id="body")
        yield self.pager
        yield self._notice_bar
        yield Horizontal(Lines(lambda _: [[span("/", KEY)]]), self.search, id="search")
        yield self._footer

    def on_mount(self) -> None:
        self.redraw()
        self.set_interval(1, self._tick)
        self.screen_layout_refresh_signal.subscribe(self, self._laid_out)

    def _tick(self) -> None:
        """Ages and deadlines move. Only the panes that differ are painted."""
        self._state.event_list.expire_receipts()
        self._state.session_list.tidy()
        self.redraw()

    def _laid_out(self, _: object) -> None:
        """What fits, and so which hints apply, is only known now."""
        if self._state.is_read:
            self._redraw_conversation()
            self._footer.redraw()

    def on_resize(self, _: events.Resize) -> None:
        self.redraw()

    def redraw(self) -> None:
        state, (width, height) = self._state, self.app.size
        state.drop_stale_confirmation()
        self.rows.is_column = wide = width >= _SIDE_BY_SIDE_FROM
        count = len(state.cursor.rows)
        self.set_class(wide, "wide")
        self.set_class(bool(self.page) or not count, "paging")
        self.set_class(self.composer is not None, "composing")
        self.set_class(self.searching, "searching")
        most = max(2, height // (2 if state.tab == "reports" else 4))
        self.rows.styles.height = "1fr" if wide else min(count, most) + 1
        for pane in (self.rows, self.pager, self._header, self._notice_bar):
            pane.redraw()
        # The last row stays for the moment that it takes to read the next, or the pane flickers.
        if state.is_read or time.monotonic() - self._moved_at >= _LINGER_S:
            self.reader.redraw()
            self._redraw_conversation()
            self._footer.redraw()
        if state.is_read and not state.trouble and state.guard.awaits_drawing:
            self.reader.refresh()  # Even if it looks the same, as after `j` and `k`.

    def _redraw_conversation(self) -> None:
        """Each of the two panes gives the other the room that it does not need."""
        state, reader, conversation = self._state, self.reader, self.conversation
        width = min(reader.text_width, _WIDEST_TEXT)
        lines = (
            session_detail.conversation_body(state.conversation, width)
            if state.conversation
            else []
        )
        self.set_class(bool(lines), "with-conversation")
        room = reader.size.height + conversation.size.height
        is_short = bool(lines) and reader.length <= room * 3 // 5
        # The conversation takes up any slack, so that a form stays put as messages come.
        reader.styles.max_height = reader.length if is_short else "100%"
        conversation.styles.max_height = "100%" if is_short else len(lines)
        conversation.take(lines, state.cursor.selected_id)
        self._conversation_heading.redraw()

    def _conversation_title(self, _: int) -> list[Line]:
        conversation, width = self._state.conversation, min(self.reader.text_width, _WIDEST_TEXT)
        keys = "esc v" if self._state.letters_are_text else "v"
        has_more = self.conversation.has_earlier and not self.composer
        return (
            [[], session_detail.conversation_heading(conversation, width, keys * has_more)]
            if conversation
            else []
        )

    async def turn_to(self, tab: Tab) -> None:
        await self._state.turn_to(tab)
        self._moved_at = 0.0  # Another view's row must not linger.
        self.redraw()

    async def show_question(self, event_id: str) -> None:
        """The filters go if they hide it."""
        event_list = self._state.event_list
        if not event_list.select(event_id):
            self.search.clear()
            event_list.filter(Filters())
            event_list.select(event_id)
        await self.turn_to("questions")

    def open_page(self, page: str) -> None:
        self.page = page
        self.redraw()
        self.call_after_refresh(self.redraw)  # Its hints depend on what fits.

    def moved(self) -> None:
        """The person has changed the selection or the filters."""
        self._state.follow_selection(by_person=True)
        if not self._state.is_read:
            self._moved_at = time.monotonic()
            asyncio.get_running_loop().call_later(_LINGER_S, self._redraw_if_unread)
        self.redraw()

    def _redraw_if_unread(self) -> None:
        if self.is_running and not self._state.is_read:
            self.redraw()

    def say(self, text: str, style: Style = PLAIN) -> None:
        """It stays until the next key."""
        self._notice = span(text, style)
        self._notice_bar.redraw()

    def say_if_silent(self, text: str, style: Style) -> None:
        if not self._notice.text:
            self.say(text, style)

    async def open_composer(self, composer: Composer) -> None:
        self.composer, self._state.confirmation = composer, None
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
            self._state.guard.press("click", time.monotonic())
            self._state.cursor.point_at(index)
            self.moved()

    async def _tab_clicked(self, tab: Tab) -> None:
        if not (self.composer or self.searching):
            self._state.guard.press("click", time.monotonic())
            self.page = None
            await self.turn_to(tab)

    def _drawn(self, subject: object) -> None:
        state = self._state
        if state.tab == "questions":
            is_current = state.event is not None and subject == detail.subject(state.event)
        else:
            is_current = subject == state.cursor.selected_id
        if is_current:
            state.guard.drawn(time.monotonic())

    def _row_detail(self, width: int, _: int) -> Detail:
        state, width = self._state, min(width, _WIDEST_TEXT)
        if not (row := state.cursor.selected):
            return Detail([])
        if isinstance(row, Report):
            return report_detail.report_detail(row, width)
        draft = state.drafts.text(row.id)
        if isinstance(row, SessionEntry):
            unsent = None if self.composer else draft
            if row == START:
                return session_detail.of_start(state.start_form, state.trouble, unsent or "", width)
            return session_detail.of_session(
                row, state.event_list.find, state.trouble, unsent, width
            )
        if state.trouble or not state.event:
            return detail.outline(row, state.trouble, draft, width)
        answering = self.composer is not None
        return detail.detail(
            state.event,
            draft,
            width,
            answering,
            state.proposal,
            state.accepted,
            state.outside_sandbox,
            state.session_list.steering_of(row.id),
        )

    def _page_detail(self, width: int, height: int) -> Detail:
        state = self._state
        if self.page == "help":
            return Detail(help_text.help_page(width), self.page)
        if self.page == "problems":
            lines = help_text.problems_page(state.problems, width, state.is_remote)
            return Detail(lines, self.page)
        if self.page == "conversation" and state.conversation:
            width = min(width, _WIDEST_TEXT)
            heading = session_detail.conversation_heading(state.conversation, width)
            lines = [heading, *session_detail.conversation_body(state.conversation, width)]
            return Detail(lines, self.page, from_end=True)
        if state.is_remote and state.problems:
            texts = help_text.doubtful_page(state.problems[0])
        elif state.tab == "reports":
            texts = help_text.no_reports_page(state.report_list.wanted.level)
        else:
            texts = help_text.empty_page(state.event_list.filters, state.loading)
        return Detail(help_text.centred(texts, width, height))

    def _notice_lines(self, width: int) -> list[Line]:
        if not (picked := self._state.confirmation):
            return self._news_lines(width)
        said = self._news_lines(width) if self._notice.text else []
        return [*said, *help_text.confirmation_lines(picked, width)]

    def _news_lines(self, width: int) -> list[Line]:
        if self.composer and self.composer.obstacle:
            return wrap([span(self.composer.obstacle, CAUTION)], width)
        if self._notice.text:
            lines = wrap([self._notice], width)
            # The end of a long refusal says where the text was kept.
            cut = len(lines) > _MOST_NOTICE_LINES
            return [*lines[: _MOST_NOTICE_LINES - 2], *lines[-2:]] if cut else lines
        if urgent := self._state.event_list.urgent:
            is_away = self.composer or self.searching or self.page
            keys = "" if is_away else "ctrl+n" if self._state.letters_are_text else "n"
            return [help_text.urgent_line(urgent, keys, width)]
        if (trouble := self._state.report_list.trouble) and self._state.tab == "reports":
            return wrap([span(f"Not yet saved as read: {trouble}", CAUTION)], width)
        if (report := self._state.report_list.toast) and self._state.tab != "reports":
            return [report_detail.toast(report, width)]
        problems = [] if self.page or self.composer or self.searching else self._state.problems
        return [help_text.problem_line(problems, width) if problems else []]

    def _hints(self) -> tuple[list[Hint], list[Hint]]:
        state = self._state
        event = state.event
        is_changed = event and event.changes and not (state.accepted or event.obstacle)
        accept = [(ACCEPT, "accept changes")] * bool(is_changed)
        if self.composer:
            more = [("pgdn", "more")] * self.reader.has_more
            hints = [] if self.composer.obstacle else self.composer.hints()
            accept *= bool(hints) and self.composer.purpose == "answer"
            return hints[:1] + accept + hints[1:] + more, [("esc", "close")]
        if picked := state.confirmation:
            more = [("pgdn" if state.takes_typing else "space", "more")] * self.reader.has_more
            write = help_text.enter_hints(picked, state.event)
            return [(SEND, picked.verb), *accept, *write, *more], [("esc", "back")]
        if self.searching:
            return [("enter", "keep"), ("↑↓", "move")], [("esc", "clear")]
        if self.page:
            more = [("space", "more")] * self.pager.has_more
            return [*more, *[("b", "back")] * self.pager.has_earlier], [("esc", "close")]
        row, onward, last = state.cursor.selected, [("tab", "view")], [("?", "help"), ("q", "quit")]
        if row and self.reader.has_more:
            last = [("space", "more"), ("?", "help")]
        if not row:
            settled = ("s", "hide settled" if state.event_list.filters.settled else "show settled")
            return [settled] * (state.tab == "questions") + onward, last
        if isinstance(row, Report):
            mark = [("d", "all read")] * bool(state.report_list.to_mark_at_once)
            return [("j k", "move"), ("f", "level"), *mark, *onward], last
        has_draft = state.drafts.has_text(row.id)
        if isinstance(row, SessionEntry):
            return help_text.session_hints(row, has_draft, not state.is_remote) + onward, last
        if state.letters_are_text and state.event:
            more = [("space", "more")] * self.reader.has_more
            hints = help_text.free_text_hints(state.event)
            return [*accept, *hints, *onward], [*more, ("esc", "keys")]
        hints = help_text.event_hints(None if state.trouble else state.event, has_draft)
        hints = [hint for hint in hints if not (is_changed and hint[0] == "a")]
        minor = [hint for hint in hints if hint[0] in ("e", "x")]
        major = [hint for hint in hints if hint not in minor]
        return [*accept, *major, *onward, *minor, ("/", "search")], last
