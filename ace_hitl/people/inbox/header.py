"""The top two lines: a tab for each view, with what needs a person there, and any filters."""

from collections.abc import Awaitable, Callable

from rich.style import Style
from textual import events

from ace_hitl.people.inbox import ink
from ace_hitl.people.inbox.board import Filters
from ace_hitl.people.inbox.desk import TABS, Desk, Tab
from ace_hitl.people.inbox.ink import ACCENT, BAD, BOLD, CAUTION, DIM, GOOD, PLAIN, Line, span
from ace_hitl.people.inbox.panes import Lines
from ace_hitl.people.inbox.report_sheet import level_style
from ace_hitl.people.inbox.roster import TROUBLES

_CURRENT = BOLD + Style(underline=True)
_GAP = "   "
_Count = tuple[str, int, str, Style]
"""A sign, a number, its word and its style."""


class Header(Lines):
    def __init__(self, desk: Desk, project: str, turn_to: Callable[[Tab], Awaitable[None]]):
        super().__init__(self._draw, "header")
        self._desk, self._project, self._turn_to = desk, project, turn_to
        self._places: dict[Tab, range] = {}

    async def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        for tab, columns in [*self._places.items()]:
            if offset and offset.y == 0 and offset.x in columns:
                await self._turn_to(tab)

    def _draw(self, width: int) -> list[Line]:
        """Words give way before any count does."""
        desk = self._desk
        cursor, worded = desk.cursor, (TABS, TABS[1:], ())
        is_counted = cursor.rows and desk.tab != "sessions"
        position = f"{cursor.index + 1:,}/{len(cursor.rows):,}" if is_counted else ""
        position += "+" * (desk.tab == "reports" and desk.feed.has_older)
        for with_words in worded:
            tabs = {tab: self._tab(tab, tab in with_words) for tab in TABS}
            room = width - sum(ink.width_of(tab) + len(_GAP) for tab in tabs.values())
            if room >= 0:
                break
        right = ink.joined((span(self._project, BOLD), span(position, DIM)), "  ")
        right = next(
            part
            for part in (right, [span(position, DIM)], [])
            if ink.width_of(part) <= max(room, 0)
        )
        line: Line = []
        for tab, parts in tabs.items():
            self._places[tab] = range(start := ink.width_of(line), start + ink.width_of(parts))
            line += [*parts, span(_GAP)]
        filters = _spelled(desk.board.filters) if desk.tab == "questions" else ""
        if desk.tab == "reports" and desk.feed.wanted.level:
            filters = f"only {desk.feed.wanted.level}"
        return [ink.spread(line, right, width), [ink.cell(filters, width, ACCENT)]]

    def _tab(self, tab: Tab, with_words: bool) -> Line:
        facts = (
            span(f"{sign} {count:,} {word}".strip() if with_words else f"{sign}{count:,}", style)
            for sign, count, word, style in self._counts(tab)
            if count or word == "open"
        )
        counts = ink.joined(facts, " · " if with_words else " ")
        name = span(tab.capitalize(), _CURRENT if tab == self._desk.tab else DIM)
        return [name, span(" "), *counts] if counts else [name]

    def _counts(self, tab: Tab) -> list[_Count]:
        counts, roster, feed = self._desk.board.counts, self._desk.roster, self._desk.feed
        if tab == "questions":
            return [
                ("", counts.open, "open", PLAIN),
                ("●", counts.waiting, "waiting", GOOD),
                ("!", counts.escalated, "escalated", BAD),
                ("+", counts.for_others, "for others", DIM),
            ]
        if tab == "sessions":
            troubles = [("!", roster.troubled(status), status, BAD) for status in TROUBLES]
            news = [("»", roster.replied, "replied", ACCENT), ("?", roster.gone, "gone", CAUTION)]
            troubles.append(("!", roster.undelivered, "undelivered", BAD))
            return [("", roster.count, "", DIM), *troubles, *news]
        if worst := feed.worst_new:
            return [("", len(feed.new), "new", level_style(worst) + BOLD)]
        return [("", len(feed.rows), "", DIM)]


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
