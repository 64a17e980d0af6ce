"""The top two lines: a tab for each view, with what needs a person there, and any filters."""

from collections.abc import Awaitable, Callable

from rich.style import Style
from textual import events

from ace_hitl.model.sessions import TROUBLES
from ace_hitl.people.inbox import styles
from ace_hitl.people.inbox.event_list import Filters
from ace_hitl.people.inbox.panes import Lines
from ace_hitl.people.inbox.report_detail import level_style
from ace_hitl.people.inbox.state import TABS, InboxState, Tab
from ace_hitl.people.inbox.styles import ACCENT, BAD, BOLD, CAUTION, DIM, GOOD, PLAIN, Line, span

_CURRENT = BOLD + Style(underline=True)
_GAP = "   "
_Count = tuple[str, int, str, Style]
"""A sign, a number, its word and its style."""


class Header(Lines):
    def __init__(self, state: InboxState, project: str, turn_to: Callable[[Tab], Awaitable[None]]):
        super().__init__(self._draw, "header")
        self._state, self._project, self._turn_to = state, project, turn_to
        self._places: dict[Tab, range] = {}

    async def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        for tab, columns in [*self._places.items()]:
            if offset and offset.y == 0 and offset.x in columns:
                await self._turn_to(tab)

    def _draw(self, width: int) -> list[Line]:
        """Words give way before any count does."""
        state = self._state
        cursor, worded = state.cursor, (TABS, TABS[1:], ())
        is_counted = cursor.rows and state.tab != "sessions"
        position = f"{cursor.index + 1:,}/{len(cursor.rows):,}" if is_counted else ""
        position += "+" * (state.tab == "reports" and state.report_list.has_older)
        for with_words in worded:
            tabs = {tab: self._tab(tab, tab in with_words) for tab in TABS}
            room = width - sum(styles.width_of(tab) + len(_GAP) for tab in tabs.values())
            if room >= 0:
                break
        right = styles.joined((span(self._project, BOLD), span(position, DIM)), "  ")
        right = next(
            part
            for part in (right, [span(position, DIM)], [])
            if styles.width_of(part) <= max(room, 0)
        )
        line: Line = []
        for tab, parts in tabs.items():
            start = styles.width_of(line)
            self._places[tab] = range(start, start + styles.width_of(parts))
            line += [*parts, span(_GAP)]
        filters = _spelled(state.event_list.filters) if state.tab == "questions" else ""
        if state.tab == "reports" and state.report_list.wanted.level:
            filters = f"only {state.report_list.wanted.level}"
        return [styles.spread(line, right, width), [styles.cell(filters, width, ACCENT)]]

    def _tab(self, tab: Tab, with_words: bool) -> Line:
        facts = (
            span(f"{sign} {count:,} {word}".strip() if with_words else f"{sign}{count:,}", style)
            for sign, count, word, style in self._counts(tab)
            if count or word == "open"
        )
        counts = styles.joined(facts, " · " if with_words else " ")
        name = span(tab.capitalize(), _CURRENT if tab == self._state.tab else DIM)
        return [name, span(" "), *counts] if counts else [name]

    def _counts(self, tab: Tab) -> list[_Count]:
        counts = self._state.event_list.counts
        session_list, report_list = self._state.session_list, self._state.report_list
        if tab == "questions":
            return [
                ("", counts.open, "open", PLAIN),
                ("●", counts.waiting, "waiting", GOOD),
                ("!", counts.escalated, "escalated", BAD),
                ("+", counts.for_others, "for others", DIM),
            ]
        if tab == "sessions":
            return [
                ("", session_list.count, "", DIM),
                *(("!", session_list.troubled(status), status, BAD) for status in TROUBLES),
                ("!", session_list.undelivered, "undelivered", BAD),
                ("»", session_list.replied, "replied", ACCENT),
                ("?", session_list.gone, "gone", CAUTION),
            ]
        if worst := report_list.worst_new:
            return [("", len(report_list.new), "new", level_style(worst) + BOLD)]
        return [("", len(report_list.rows), "", DIM)]


def _spelled(filters: Filters) -> str:
    only = (
        "waiting" if filters.waiting else "",
        "high and urgent" if filters.pressing else "",
        filters.place,
        f"“{filters.search.strip()}”" if filters.search.strip() else "",
    )
    parts = (
        "with settled" if filters.settled else "",
        f"only {', '.join(filter(None, only))}" if filters.narrowing else "",
    )
    return " · ".join(filter(None, parts))
