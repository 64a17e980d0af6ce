"""The form below an event: an answer, a rejection or a cancellation, as it is being written.

It holds the event as it was when the form opened, and that event's digest is what gets sent.
It closes only by the person's own key, so their typing never lands anywhere else.
"""

from collections.abc import Mapping
from functools import partial

from textual import events
from textual.app import ComposeResult
from textual.containers import VerticalScroll

from ace_hitl.model.text import one_line
from ace_hitl.model.values import Event
from ace_hitl.people.inbox import forms
from ace_hitl.people.inbox.chrome import Hint
from ace_hitl.people.inbox.fields import Control, HiddenBox, control_for
from ace_hitl.people.inbox.forms import Field, Purpose, Value
from ace_hitl.people.inbox.ink import BAD, BOLD, DIM, KEY, Line, span, wrap
from ace_hitl.people.inbox.panes import Lines

_TITLES = {"answer": "Your answer", "reject": "Reject", "cancel": "Cancel this question"}
_VERBS = {"answer": "send", "reject": "reject", "cancel": "cancel it"}
_PICKING = {"one": ("↑↓ 1-9", "choose"), "many": ("space 1-9", "tick"), "boolean": ("y n", "set")}


class Composer(VerticalScroll, can_focus=False, inherit_bindings=False):
    def __init__(self, event: Event, purpose: Purpose, draft: Mapping[str, Value], skip: int = 0):
        """`skip` is the number of fields to start below."""
        super().__init__(classes=purpose)
        self.event, self.purpose = event, purpose
        self.fields = forms.fields(event, purpose)
        self.border_title = _TITLES[purpose]
        self.is_deliberate = False  # Until a key comes that is not a held Enter.
        self.obstacle: str | None = None
        self._controls = [control_for(field, draft.get(field.key, "")) for field in self.fields]
        self._labels = [Lines(partial(self._label, field)) for field in self.fields]
        self._faults: Mapping[str, str] = {}
        self._at = skip

    def compose(self) -> ComposeResult:
        for label, control in zip(self._labels, self._controls, strict=True):
            yield label
            yield control

    @property
    def values(self) -> dict[str, Value]:
        return {f.key: c.entered for f, c in zip(self.fields, self._controls, strict=True)}

    @property
    def control(self) -> Control:
        """The one in use, which a click may have changed."""
        focused = self.screen.focused
        self._at = next((n for n, c in enumerate(self._controls) if c is focused), self._at)
        return self._controls[self._at]

    def start(self) -> None:
        self._go_to(self._at)

    async def take_key(self, event: events.Key) -> bool:
        """True if the key asks to send."""
        control, key = self.control, event.key
        kind, is_last = self.fields[self._at].kind, self._at == len(self.fields) - 1
        vertical = kind in ("line", "hidden", "boolean") and key in ("up", "down")
        if key in ("tab", "shift+tab") or vertical:
            self._go_to((self._at + (1 if key in ("tab", "down") else -1)) % len(self.fields))
        elif key == "enter" and kind != "multiline":
            if kind == "one":
                await control.take_key(event)
            if is_last:
                return True
            self._go_to(self._at + 1)
        elif key != "ctrl+s":
            await control.take_key(event)
        return key == "ctrl+s"

    def hints(self) -> list[Hint]:
        kind, verb = self.fields[self._at].kind, _VERBS[self.purpose]
        hints = [_PICKING[kind]] if kind in _PICKING else []
        if kind == "multiline":
            return [("enter", "new line"), ("tab", "next"), ("ctrl+s", verb)]
        if self._at < len(self.fields) - 1:
            return [*hints, ("enter", "next"), ("ctrl+s", verb)]
        return [*hints, ("enter", verb), *[("ctrl+j", "new line")] * (kind == "text")]

    def show_faults(self, faults: Mapping[str, str]) -> bool:
        """True if any belongs to a field here."""
        self._faults = faults
        faulty = [n for n, field in enumerate(self.fields) if field.key in faults]
        for index in faulty:
            _wipe(self._controls[index])
        self._go_to(faulty[0] if faulty else self._at)
        return bool(faulty)

    def wipe_secrets(self) -> None:
        for control in self._controls:
            _wipe(control)

    def _go_to(self, index: int) -> None:
        self._at = index
        self.screen.set_focus(self._controls[index], scroll_visible=False)
        self.on_descendant_focus()
        self.call_after_refresh(self._bring_into_view)

    def _bring_into_view(self) -> None:
        label, control = self._labels[self._at], self._controls[self._at]
        region = label.virtual_region.union(control.virtual_region)
        self.scroll_to_region(region, animate=False, immediate=True)

    def on_descendant_focus(self) -> None:
        for label in self._labels:
            label.redraw()

    def _label(self, field: Field, width: int) -> list[Line]:
        if field == forms.FREE_TEXT:
            return []  # The frame's title says it.
        focused = self._controls[self.fields.index(field)] is self.screen.focused
        fault = self._faults.get(field.key)
        remark = span(f"  {fault}", BAD) if fault else span(f"  {field.hint}", DIM)
        return wrap([span(one_line(field.label), KEY if focused else BOLD), remark], width)


def _wipe(control: Control) -> None:
    if isinstance(control, HiddenBox):
        control.clear()
