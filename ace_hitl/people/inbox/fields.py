"""The controls of a form.

Each takes its keys by a direct call, not through its message queue. Queued, the last letters of
an answer that was typed fast could arrive after the Enter that sends it.
"""

from rich.segment import Segment
from textual import events
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget
from textual.widgets import Input, TextArea

from ace_hitl.model.text import visible
from ace_hitl.people.inbox.detail import choice_text
from ace_hitl.people.inbox.panes import Lines
from ace_hitl.people.inbox.styles import BOLD, DIM, KEY, Line, span, wrap
from ace_hitl.people.shared.forms import Field, Value, by_digit, digits

_NEW_LINE_KEYS = ("ctrl+j", "shift+enter", "alt+enter")


async def _edit(widget: Widget, event: events.Key) -> None:
    if event.is_printable:
        event.stop()
        await widget.on_event(event)
    elif (bound := widget.screen.active_bindings.get(event.key)) and bound.node is widget:
        await widget.app.run_action(bound.binding.action, widget)


def _blank(crop: Region) -> list[Strip]:
    """Textual may paint a removed widget once more, when the styles that it needs are gone."""
    return [Strip.blank(crop.width)] * crop.height


class TextBox(TextArea):
    def __init__(self, text: str, *, one_line: bool, placeholder: str = ""):
        super().__init__(text, compact=True, highlight_cursor_line=False, placeholder=placeholder)
        self._one_line, self.cursor_blink = one_line, False
        self.move_cursor(self.document.end)

    def render_lines(self, crop: Region) -> list[Strip]:
        return super().render_lines(crop) if self.is_attached else _blank(crop)

    def watch_virtual_size(self) -> None:
        """If it grows while a layout is still due, Textual keeps the height that it had cached."""
        self.call_after_refresh(self.refresh, layout=True)

    @property
    def entered(self) -> Value:
        return self.text

    async def take_key(self, event: events.Key) -> None:
        if event.key in (*_NEW_LINE_KEYS, "enter"):
            self.take_paste("" if self._one_line else "\n")
        else:
            await _edit(self, event)

    def take_paste(self, text: str) -> None:
        text = " ".join(text.splitlines()) if self._one_line else text
        edit = self.replace(visible(text), *self.selection, maintain_selection_offset=False)
        self.move_cursor(edit.end_location)


class HiddenBox(Input):
    def __init__(self) -> None:
        super().__init__(password=True, compact=True, select_on_focus=False)
        self.cursor_blink = False

    def render_lines(self, crop: Region) -> list[Strip]:
        return super().render_lines(crop) if self.is_attached else _blank(crop)

    @property
    def entered(self) -> Value:
        return self.value

    async def take_key(self, event: events.Key) -> None:
        if event.key in (*_NEW_LINE_KEYS, "enter"):
            self.take_paste("\n")
        elif event.key != "ctrl+x":  # It would cut the secret to the clipboard.
            await _edit(self, event)

    def take_paste(self, text: str) -> None:
        """Whole, where Input would keep only the first line of a key."""
        self.replace(text, *self.selection)


class Picker(Lines, can_focus=True):
    def __init__(self, field: Field, picked: Value):
        super().__init__(self._draw)
        self._field, self._ids = field, [option.id for option in field.options]
        self._picked = {name for name in picked if name in self._ids}
        self._cursor = next((n for n, name in enumerate(self._ids) if name in self._picked), 0)

    @property
    def entered(self) -> Value:
        return tuple(name for name in self._ids if name in self._picked)

    async def take_key(self, event: events.Key) -> None:
        key, last = event.key, len(self._ids) - 1
        if self._field.kind == "boolean":
            flipped = "2" if "yes" in self._picked else "1"
            key = {"y": "1", "left": "1", "n": "2", "right": "2", "space": flipped}.get(key, key)
        if key in ("down", "up"):
            self._cursor = max(0, min(self._cursor + (1 if key == "down" else -1), last))
            if self._field.kind == "one":  # Or the arrow would point at what is not sent.
                self._pick()
        elif choice := by_digit(self._field.options, key):
            self._cursor = self._ids.index(choice.id)
            self._pick()
        elif key == "space" or (key == "enter" and self._field.kind == "one"):
            self._pick()
        elif key in ("backspace", "delete"):
            self._picked.clear()
        self.redraw()
        self._scroll_to_cursor()

    def take_paste(self, text: str) -> None:
        """Pasted text picks nothing."""

    def _pick(self) -> None:
        name = self._ids[self._cursor]
        self._picked = self._picked ^ {name} if self._field.kind == "many" else {name}

    def _draw(self, width: int) -> list[Line]:
        if self._field.kind == "boolean":
            boxes = [part for name in self._ids for part in (self._box(name), span(f"{name}  "))]
            return [[span("▸ " if self.has_focus else "  ", KEY), *boxes]]
        return [line for option in self._options(width) for line in option]

    def _options(self, width: int) -> list[list[Line]]:
        options, keys = [], digits(self._field.options)
        for index, choice in enumerate(self._field.options):
            here = self.has_focus and index == self._cursor
            number = span(f"{keys.get(choice.id, ' ')} ", DIM)
            opening = [span("▸ " if here else "  ", KEY), self._box(choice.id), number]
            options.append(wrap(choice_text(choice), width, opening, [span(" " * 8)]))
        return options

    def _box(self, name: str) -> Segment:
        off, on = ("[ ] ", "[x] ") if self._field.kind == "many" else ("( ) ", "(•) ")
        return span(on, KEY + BOLD) if name in self._picked else span(off, DIM)

    def _scroll_to_cursor(self) -> None:
        if self._field.kind != "boolean" and isinstance(self.parent, Widget):
            heights = [len(option) for option in self._options(self.size.width or 80)]
            x, y, width, _ = self.virtual_region
            region = Region(x, y + sum(heights[: self._cursor]), width, heights[self._cursor])
            self.parent.scroll_to_region(region, animate=False, immediate=True)

    def watch_has_focus(self, _has_focus: bool) -> None:
        super().watch_has_focus(_has_focus)
        self.redraw()


Control = TextBox | HiddenBox | Picker


def control_for(field: Field, draft: Value) -> Control:
    if field.options:
        return Picker(field, draft)
    if field.hidden:
        return HiddenBox()
    return TextBox(draft if isinstance(draft, str) else "", one_line=field.kind == "line")
