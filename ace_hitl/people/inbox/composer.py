"""The form below a row: an answer, a reason, a message or a prompt, as it is being written.

It holds what it is about as that was when the form opened, so that event's digest is what gets
sent. It closes only by the person's own key, so their typing never lands anywhere else.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from textual import events
from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.content import Content

from ace_hitl.model.text import one_line, visible
from ace_hitl.model.values import Event
from ace_hitl.people.inbox.confirmation import SEND
from ace_hitl.people.inbox.fields import Control, HiddenBox, control_for
from ace_hitl.people.inbox.help_text import Hint
from ace_hitl.people.inbox.panes import Lines
from ace_hitl.people.inbox.styles import BAD, BOLD, CAUTION, DIM, KEY, Line, span, wrap
from ace_hitl.people.shared import forms
from ace_hitl.people.shared.forms import Field, Purpose, Value

_VERBS = {"reject": "reject", "cancel": "cancel it", "start": "start"}
_WITH_LINES = ("text", "multiline")
_BREAKS = {"enter": "\n", "tab": "\t"}
_PICKING = {"one": ("↑↓ 1-9", "choose"), "many": ("space 1-9", "tick"), "boolean": ("y n", "set")}


class Form(NamedTuple):
    """`about` is the id under which its draft is kept."""

    about: str
    title: str
    purpose: Purpose
    fields: Sequence[Field]
    send: Callable[[Mapping[str, Value]], None]
    event: Event | None = None


class Break(NamedTuple):
    """An Enter or a Tab in a hidden field. Where pastes are not marked, it may be part of one."""

    field: int
    text: str


class Composer(VerticalScroll, can_focus=False, inherit_bindings=False):
    def __init__(self, form: Form, draft: Mapping[str, Value], skip: int = 0):
        """`skip` is the number of fields to start below."""
        super().__init__(classes=form.purpose)
        self.about, title, self.purpose, self.fields, self.send, self.event = form
        self.border_title = Content(visible(title))
        self.secret_break: Break | None = None
        self.was_taken_from_secret = False  # By a fault, perhaps while it was still being typed.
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

    def rejoins(self, event: events.Key) -> bool:
        """For a key that came in a burst: the break just before it was text, and so is this."""
        if not (found := self.secret_break) or not (event.is_printable or event.key in _BREAKS):
            return False
        self._go_to(found.field)
        self._controls[found.field].take_paste(found.text)
        return True

    @property
    def verb(self) -> str:
        """What sending it does."""
        picked = self.values.get(forms.CHOICES, ())
        offered = self.event.choices if self.event else ()
        return _VERBS.get(self.purpose) or forms.verb([c for c in offered if c.id in picked])

    @property
    def enter_moves_on(self) -> bool:
        """From a hidden field, only Tab leads to the note, which is stored."""
        field, *later = self.fields[self._at :]
        to_note = field.hidden and [each.key for each in later] == [forms.NOTE]
        return bool(later) and field.kind not in _WITH_LINES and not to_note

    async def take_key(self, event: events.Key) -> None:
        key = event.key
        if event.is_printable and not (key == "space" or key.isdigit()):
            self._leave_choices()
        control = self.control
        field = self.fields[self._at]
        ends_field = key == "enter" and field.kind not in _WITH_LINES
        leaves = field.hidden and (key == "tab" or ends_field)
        self.secret_break = Break(self._at, _BREAKS[key]) if leaves else None
        vertical = field.kind in ("line", "boolean") and key in ("up", "down")
        if key in ("tab", "shift+tab") or vertical:
            self._go_to((self._at + (1 if key in ("tab", "down") else -1)) % len(self.fields))
        elif ends_field:
            if field.kind == "one":
                await control.take_key(event)
            if self.enter_moves_on:
                self._go_to(self._at + 1)
        else:
            await control.take_key(event)

    def take_paste(self, text: str) -> None:
        self.secret_break = None
        self._leave_choices()
        self.control.take_paste(text)

    def _leave_choices(self) -> None:
        """Text typed at a list of choices goes to the next field that takes text. It may be the
        secret, so in a form that has a hidden field, only to such a one."""
        at, fields = self._controls.index(self.control), self.fields
        texts = [n for n in (*range(at, len(fields)), *range(at)) if not fields[n].options]
        if fields[at].kind not in ("one", "many") or not texts:
            return
        if fields[texts[0]].hidden or not any(field.hidden for field in fields):
            self._go_to(texts[0])

    def hints(self) -> list[Hint]:
        kind = self.fields[self._at].kind
        hints = [(SEND, self.verb), *([_PICKING[kind]] if kind in _PICKING else [])]
        if self.enter_moves_on:
            return [*hints, ("enter", "next")]
        new_line = [("enter", "new line")] * (kind in _WITH_LINES)
        return [*hints, *new_line, *[("tab", "next")] * (len(self.fields) > 1)]

    def show_faults(self, faults: Mapping[str, str]) -> bool:
        """True if any belongs to a field here."""
        self._faults = faults
        faulty = [n for n, field in enumerate(self.fields) if field.key in faults]
        for index in faulty:
            _wipe(self._controls[index])
        was_hidden = self.fields[self._at].hidden
        self._go_to(faulty[0] if faulty else self._at)
        self.was_taken_from_secret = was_hidden and not self.fields[self._at].hidden
        return bool(faulty)

    def withdraw(self, obstacle: str) -> None:
        self.obstacle = obstacle
        self.add_class("withdrawn")
        self.redraw()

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
        self.redraw()

    def redraw(self) -> None:
        self.border_subtitle = Content("" if self.obstacle else visible(f"{SEND} to {self.verb}"))
        for label in self._labels:
            label.redraw()

    def _label(self, field: Field, width: int) -> list[Line]:
        if field.warning:
            return wrap([span(field.warning, CAUTION)], width)
        if field == forms.FREE_TEXT or field.key == forms.MESSAGE:  # The frame's title names it.
            return wrap([span(field.hint, DIM)], width) if field.hint else []
        control = self._controls[self.fields.index(field)]
        # Dots do not show where a line ends.
        breaks = control.entered.count("\n") if field.hidden else 0
        hint = field.hint + f", {breaks + 1} lines" * bool(breaks)
        fault = self._faults.get(field.key)
        remark = span(f"  {fault}", BAD) if fault else span(f"  {hint}", DIM)
        style = KEY if control is self.screen.focused else BOLD
        return wrap([span(one_line(field.label), style), remark], width)


def _wipe(control: Control) -> None:
    if isinstance(control, HiddenBox):
        control.clear()
