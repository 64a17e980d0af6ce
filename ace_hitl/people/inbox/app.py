"""The application: it sends each key to one place, in the order in which the keys came.

Textual's own routing passes keys through each widget's queue, where a change of focus can
overtake them. Here a key is dealt with completely before the next is looked at.
"""

import asyncio
import signal
from functools import partial
from typing import ClassVar

from textual import events
from textual.app import App
from textual.worker import WorkerFailed

from ace_hitl.model.describe import place
from ace_hitl.people.inbox.actions import Actions, Offers, already_settled
from ace_hitl.people.inbox.confirmation import (
    ACCEPT,
    ALWAYS,
    OUTSIDE,
    SEND,
    SEND_KEYS,
    Confirmation,
    Step,
)
from ace_hitl.people.inbox.event_list import Filters
from ace_hitl.people.inbox.form_keys import FormKeys, FreeText
from ace_hitl.people.inbox.panes import Reader
from ace_hitl.people.inbox.session_actions import AgentStarter, SessionActions
from ace_hitl.people.inbox.session_list import is_in_trouble
from ace_hitl.people.inbox.state import TABS, InboxState, Tab
from ace_hitl.people.inbox.styles import CAUTION, DIM
from ace_hitl.people.inbox.submitter import TOO_SOON, Submitter
from ace_hitl.people.inbox.view import View

_REWORDED = "This changed just now. Read it again."
_HARMLESS = ("j", "k", "n", "space")
_PAGES = {"space": 1, "pagedown": 1, "b": -1, "pageup": -1}
_SCROLLING = (*_PAGES, "J", "K")


async def _take(step: Step | None) -> None:
    if step and (pending := step()):
        await pending


class Inbox(App[None], inherit_bindings=False):
    CSS_PATH = "inbox.tcss"
    ENABLE_COMMAND_PALETTE: ClassVar[bool] = False

    def __init__(self, state: InboxState, name: str):
        super().__init__()
        self.theme, self.animation_level = "ansi-dark", "none"
        self.state, self.view = state, View(state, name)
        self.failure: BaseException | None = None
        self._submitter = submitter = Submitter(self, state, self.view)
        self._acts = Actions(self, state, self.view, submitter)
        self._free_text = FreeText(state, self._acts)
        self._offers = Offers(self, state, self.view, submitter)
        self._form_keys = FormKeys(state, self.view, submitter)
        self._starter = AgentStarter(state, self.view, submitter)
        self._session_actions = SessionActions(state, self.view, submitter, self._starter)
        shared = self._shared_keys()
        self._commands: dict[Tab, dict[str, Step]] = {
            "questions": shared | self._question_keys(),
            "sessions": shared | self._session_keys(),
            "reports": shared | {"f": self._filter_reports, "d": self._pick_all_read},
        }

    def _shared_keys(self) -> dict[str, Step]:
        view = self.view
        return {
            **dict.fromkeys(("j", "down"), partial(self._move, 1)),
            **dict.fromkeys(("k", "up"), partial(self._move, -1)),
            **dict.fromkeys(("g", "home"), partial(self._move_to_end, last=False)),
            **dict.fromkeys(("G", "end"), partial(self._move_to_end, last=True)),
            **dict.fromkeys(("n", "ctrl+n"), self._next),
            **{key: partial(view.reader.scroll_pages, by) for key, by in _PAGES.items()},
            "J": partial(view.reader.scroll_lines, 1),
            "K": partial(view.reader.scroll_lines, -1),
            "v": self._view_conversation,
            "tab": partial(self._cycle, 1),
            "shift+tab": partial(self._cycle, -1),
            "S": partial(view.turn_to, "sessions"),
            "R": partial(view.turn_to, "reports"),
            "N": self._starter.open_form,
            "escape": partial(view.turn_to, "questions"),
            "?": partial(view.open_page, "help"),
            "!": partial(view.open_page, "problems"),
            "q": self._pick_quit,
            "ctrl+c": self.exit,
        }

    def _question_keys(self) -> dict[str, Step]:
        acts = self._acts
        return {
            "a": acts.approve,
            ALWAYS: self._allow_from_now_on,
            **{digit: partial(acts.choose, digit) for digit in "0123456789"},
            "enter": partial(acts.write, "answer"),
            "r": partial(acts.write, "reject"),
            "x": partial(acts.write, "cancel"),
            "m": partial(acts.write, "message"),
            "e": acts.edit,
            "c": acts.copy,
            "d": acts.dismiss,
            "/": self._start_search,
            "s": partial(self._toggle, "settled"),
            "w": partial(self._toggle, "waiting"),
            "p": partial(self._toggle, "pressing"),
            "t": self._toggle_place,
            "escape": self._escape,
        }

    def _session_keys(self) -> dict[str, Step]:
        acts = self._session_actions
        return {
            **dict.fromkeys(("enter", "m"), acts.tell),
            "t": acts.queue_task,
            "o": acts.open_question,
            "u": acts.withdraw,
            "p": acts.pause_or_resume,
            "s": acts.stop,
            "r": acts.restart,
            "x": acts.clear,
            "c": self._acts.copy,
            "d": self._acts.dismiss,
        }

    def get_default_screen(self) -> View:
        return self.view

    def on_mount(self) -> None:
        self.state.on_change = self._changed
        self.state.on_reworded = partial(self.view.say, _REWORDED, CAUTION)
        self.state.on_settled = self.view.reader.rewind  # The receipt says who was first.
        # After Ctrl-Z the terminal is blank, and Textual would paint only what changes next.
        self.app_resume_signal.subscribe(self, lambda _: self.view.refresh(layout=True))
        self.run_worker(self.state.follow_lists())
        self.run_worker(self.state.follow_row())
        if not self.is_headless:
            for ending in (signal.SIGTERM, signal.SIGHUP):
                asyncio.get_running_loop().add_signal_handler(ending, self.exit)

    def _handle_exception(self, error: Exception) -> None:
        """Textual's own report prints local variables, and one of them may be a secret."""
        self.failure = self.failure or (error.error if isinstance(error, WorkerFailed) else error)
        self._close_messages_no_wait()

    def _changed(self) -> None:
        self._acts.check_composer()
        self._session_actions.check_composer()
        self._starter.follow()
        self._offers.follow()
        self.view.redraw()

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key):
            self.app_focus = True
            await self._take_key(event)
        elif isinstance(event, events.Paste):
            await self._take_paste(event.text.replace("\r\n", "\n").replace("\r", "\n"))
        else:
            await super().on_event(event)
            return
        self._changed()

    async def _take_key(self, event: events.Key) -> None:
        view, guard = self.view, self.state.guard
        # By its character, which every terminal spells alike.
        key = (event.is_printable and (event.character or "").strip()) or event.key
        guard.press(key, event.time)
        self.state.drop_stale_confirmation()
        if not event.is_printable:
            self._free_text.forget_letter()
        if key in SEND_KEYS:
            await self._send()
        elif key == ACCEPT and not view.page:
            self._acts.accept_changes()
        elif key == OUTSIDE and not view.page:
            self._acts.toggle_outside_sandbox()
        elif key == "ctrl+q":
            self.exit()
        elif key == "ctrl+z":
            self.action_suspend_process()
        else:
            await self._route_key(event, key)

    async def _route_key(self, event: events.Key, key: str) -> None:
        view = self.view
        if view.composer and key in ("pageup", "pagedown"):
            view.reader.scroll_pages(_PAGES[key])
        elif view.composer:
            view.say("")
            await self._form_keys.type_into(view.composer, event)
        elif view.searching:
            await self._search_key(event)
        elif view.page:
            self._page_key(view.pager, key)
        elif (picked := self.state.confirmation) and key in ("enter", "escape", "ctrl+c"):
            await self._confirmation_key(picked, key)
        elif picked and picked.widen and key == ALWAYS:
            await _take(picked.widen)
        elif not await self._starts_answer(event, key):
            await self._list_key(key, event.is_printable)

    async def _starts_answer(self, event: events.Key, key: str) -> bool:
        text = event.character if event.is_printable else None
        return bool(
            text and await self._free_text.take_key(text, key in self._commands["questions"])
        )

    async def _confirmation_key(self, picked: Confirmation, key: str) -> None:
        self.view.say("")
        if key == "ctrl+c" and picked.run == self.exit:
            self.exit()
        elif key != "enter":
            self.state.confirmation = None
        elif picked.on_enter:
            await _take(picked.on_enter)
        else:
            self._submitter.refuse(f"Enter never sends. Press {SEND} to {picked.verb}.")

    async def _send(self) -> None:
        """The only way to anything that lasts."""
        view, guard = self.view, self.state.guard
        composer, picked = view.composer, self.state.confirmation
        if composer and (composer.obstacle or composer.about in self._submitter.busy):
            return
        if not (composer or picked):
            event, advice = self.state.event, f"First pick what to do, then press {SEND}."
            if not guard.repeated:
                advice = already_settled(event) if event and not event.open else advice
                view.say(f"Nothing was sent. {advice}", CAUTION)
        elif guard.repeated:
            view.say("That key came twice in a row. Pause, then press it again.", CAUTION)
        elif composer:
            composer.secret_break = None
            composer.send(composer.values)
        elif picked and picked.needs_reading and guard.too_soon:
            view.say(TOO_SOON, CAUTION)
        elif picked:
            await _take(picked.run)

    async def _list_key(self, key: str, is_printable: bool) -> None:
        view, guard = self.view, self.state.guard
        if self.state.confirmation and key not in _SCROLLING:
            self.state.confirmation = None
            view.say("")
        may_be_stray = (is_printable or key == "enter") and not self.state.takes_typing
        if may_be_stray and guard.is_stray(key in _HARMLESS):
            view.say_if_silent("Keys are ignored until you pause: they look like typing.", DIM)
        elif command := self._commands[self.state.tab].get(key):
            view.say("")
            self.state.read_report()
            await _take(command)
        elif is_printable:
            guard.expect_typing()

    async def _take_paste(self, text: str) -> None:
        view = self.view
        if view.composer:
            self._form_keys.paste_into(view.composer, text)
        elif view.searching:
            view.search.take_paste(text)
            self._filter(search=view.search.text)
        elif view.page or not await self._free_text.take_text(text):
            self.state.confirmation = None
            view.say("To paste, first open a form: press enter.", DIM)

    async def _allow_from_now_on(self) -> None:
        if not self.state.event:
            await self.state.reread()
        is_open = self.state.event and self.state.event.open
        await (self._acts.approve_always() if is_open else self._offers.save())

    def _pick_quit(self) -> None:
        """At once, it would leave the rest of a line such as `quick fix` to the shell."""
        self.state.confirmation = Confirmation(
            "quit", "the inbox", self.exit, self.state.subject, needs_reading=False
        )

    # The list

    def _move(self, by: int) -> None:
        self.state.cursor.move_by(by)
        self.view.moved()

    def _move_to_end(self, *, last: bool) -> None:
        self.state.cursor.move_to_end(last)
        self.view.moved()

    async def _next(self) -> None:
        state = self.state
        if urgent := state.event_list.urgent:
            await self.view.show_question(urgent[0].id)
        elif state.tab == "sessions":
            state.session_list.move_to_next(is_in_trouble)
        elif state.tab == "reports":
            state.report_list.move_to_new()
        elif not state.event_list.move_on():
            state.event_list.clear_receipts()
        self.view.moved()

    def _filter_reports(self) -> None:
        self.state.report_list.filter_further()
        self.view.moved()

    def _pick_all_read(self) -> None:
        report_list = self.state.report_list
        if not (listed := report_list.to_mark_at_once):
            self._submitter.refuse(
                "There is nothing to mark. Press f for the errors, which are apart."
            )
            return

        def mark() -> None:
            report_list.mark_read(listed)
            self.state.confirmation = None
            self.view.moved()

        self._submitter.confirm("mark as read", f"{len(listed):,} new", mark)

    async def _cycle(self, by: int) -> None:
        await self.view.turn_to(TABS[(TABS.index(self.state.tab) + by) % len(TABS)])

    def _filter(self, **changes: object) -> None:
        event_list = self.state.event_list
        event_list.filter(event_list.filters._replace(**changes))  # type: ignore[arg-type]
        self.view.moved()

    def _toggle(self, name: str) -> None:
        self._filter(**{name: not getattr(self.state.event_list.filters, name)})

    def _toggle_place(self) -> None:
        filters, row = self.state.event_list.filters, self.state.event_list.selected
        self._filter(place=place(row) if row and not filters.place else None)

    async def _escape(self) -> None:
        if await self._free_text.take_escape():
            return
        self.view.search.clear()
        self.state.event_list.clear_receipts()
        self._filter(**Filters()._asdict())

    # Searching

    def _start_search(self) -> None:
        self.view.searching = True
        self.view.redraw()
        self.view.set_focus(self.view.search)

    async def _search_key(self, event: events.Key) -> None:
        view, key = self.view, event.key
        if key in ("up", "down"):
            self._move(1 if key == "down" else -1)
        elif key in ("enter", "escape", "ctrl+c"):
            if key != "enter":
                view.search.clear()
            view.searching = False
            view.set_focus(None)
            self.state.guard.expect_typing()
        else:
            await view.search.take_key(event)
        if view.search.text != self.state.event_list.filters.search:
            self._filter(search=view.search.text)

    # Whole pages

    def _view_conversation(self) -> None:
        if self.state.conversation:
            self.view.open_page("conversation")
        else:
            self.state.guard.expect_typing()
            self.view.say("There are no messages here.", DIM)

    def _page_key(self, pager: Reader, key: str) -> None:
        if key in _PAGES:
            pager.scroll_pages(_PAGES[key])
        elif key in ("j", "down", "k", "up"):
            pager.scroll_lines(1 if key in ("j", "down") else -1)
        elif key in ("escape", "q", "enter", "ctrl+c", "?", "!", "v"):
            self.view.page = None
