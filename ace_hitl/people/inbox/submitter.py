"""Sends the person's decisions to the worker process, and says how it went."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Any

from textual.app import App

from ace_hitl.model import explanations, receipts
from ace_hitl.model.values import Changes, Event
from ace_hitl.model.verdicts import AlwaysAllowed
from ace_hitl.people.inbox.confirmation import ACCEPT, SEND, Confirmation, Step
from ace_hitl.people.inbox.state import InboxState
from ace_hitl.people.inbox.styles import BAD, CAUTION, DIM, GOOD
from ace_hitl.people.inbox.view import View
from ace_hitl.people.inbox.worker import Result
from ace_hitl.people.shared.conversations import Remark

TOO_SOON = "This has only just appeared. Read it, then press the key again."
_MESSAGES = ("tell", "ask_back")
"""Any other step changes nothing when it is taken twice."""


class Submitter:
    """`about` is the id of a row. `busy` has those for which something is on its way."""

    def __init__(self, app: App[None], state: InboxState, view: View):
        self._app, self._state, self._view = app, state, view
        self.busy: set[str] = set()

    def confirm(
        self, verb: str, what: str, run: Step, remark: str = "", on_enter: Step | None = None
    ) -> None:
        """Leaves it to the send key to `run` this."""
        subject = self._state.subject
        self._state.confirmation = Confirmation(verb, what, run, subject, remark, on_enter)

    def send(
        self,
        about: str,
        method: str,
        options: Mapping[str, Any],
        fields: Iterable[str] = (),
        done: str = "",
    ) -> None:
        """In the background: a store that is slow or locked must not take the keyboard."""
        if method in _MESSAGES:
            options = {**options, "operation": self._state.drafts.operation(about, options)}
        self._start(about, "Sending…", self._state.call(method, **options), fields, done)

    def withdraw(self, about: str, session: str | None, remark: Remark) -> None:
        """Its text becomes a draft, also if there is no telling whether it was withdrawn."""

        async def call() -> Result:
            result = await self._state.call("withdraw", session=session, message_id=remark.id)
            if result.code in (None, "unreachable"):
                self._state.drafts.keep_withdrawn(about, remark.id, remark.uncut or remark.text)
            return result

        self._start(about, "Sending…", call(), (), "Withdrawn. Its text is kept as a draft.")

    def send_slow(
        self,
        about: str,
        method: str,
        options: Mapping[str, Any],
        doing: str,
        fields: Iterable[str] = (),
        then: Callable[[Any], None] = lambda _: None,
    ) -> None:
        """For what starts or ends an agent, and must hold up no answer. `then` gets its result."""

        async def call() -> Result:
            result = await self._state.call_in_new_worker(method, **options)
            if not result.error:
                then(result.value)
            return result

        self._start(about, doing, call(), fields, "")

    def _start(
        self, about: str, doing: str, call: Awaitable[Result], fields: Iterable[str], done: str
    ) -> None:
        self.busy.add(about)
        picked, self._state.confirmation = self._state.confirmation, None
        self._view.say(doing, DIM)

        async def deliver() -> None:
            self._finish(about, await call, fields, done, picked)

        self._app.run_worker(deliver(), description="send")

    def _finish(
        self,
        about: str,
        result: Result,
        fields: Iterable[str],
        done: str,
        picked: Confirmation | None,
    ) -> None:
        self.busy.discard(about)
        composer = self._view.composer
        composer = composer if composer and composer.about == about else None
        if not result.error:
            self._state.drafts.drop(about, fields)
            if about == self._state.cursor.selected_id:
                self._view.reader.rewind()
                self._view.conversation.follow()
            if composer:
                self._view.close_composer()
        elif result.changes and about == self._state.cursor.selected_id:
            self._state.confirmation = None if composer else picked
        elif composer and composer.show_faults(result.faults):
            self._state.guard.expect_typing()
            result = result._replace(error="Not sent: see the fields in red.")
        self.report(about, result, done)

    def report(self, about: str, result: Result, done: str = "") -> None:
        opening = "" if about == self._state.cursor.selected_id else f"{about}: "
        event = result.value if isinstance(result.value, Event) else None
        verdict = receipts.verdict(event) if event else None
        if isinstance(always := result.value, AlwaysAllowed):
            texts = [explanations.always_allowed(always), *result.warnings]
            self._view.say(opening + "\n".join(texts), BAD if always.failure else GOOD)
        elif result.changes:
            self._report_changes(opening, result.changes)
        elif result.error:
            self._view.say(opening + result.error, BAD)
        elif texts := [*filter(None, (verdict, *result.warnings))]:
            style = CAUTION if result.warnings or (event and event.declined) else GOOD
            self._view.say("\n".join(opening + text for text in texts), style)
        else:
            self._view.say(done, GOOD)
        self._state.on_change()

    def _report_changes(self, opening: str, changes: Changes) -> None:
        """In place of the core's words, which name a command's option."""
        way_out = f"Press {ACCEPT} to accept that, then {SEND}."
        if opening:
            way_out = "Go back to it to see what."
        else:
            self._state.take_changes(changes)
            self._view.reader.scroll_to_terms()
        self._view.say(f"{opening}Not sent: things changed since it was asked. {way_out}", BAD)

    def refuse(self, why: str) -> None:
        # What follows may be the text for a form that did not open.
        self._state.guard.expect_typing()
        self._view.say(why, CAUTION)
