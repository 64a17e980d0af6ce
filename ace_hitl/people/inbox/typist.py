"""Keys and pastes, while a form is open."""

import asyncio

from textual import events
from textual.app import App

from ace_hitl.people.inbox.composer import Composer
from ace_hitl.people.inbox.courier import Courier
from ace_hitl.people.inbox.desk import Desk
from ace_hitl.people.inbox.view import View


class Typist:
    def __init__(self, app: App[None], desk: Desk, view: View, courier: Courier):
        self._app, self._desk, self._view, self._courier = app, desk, view, courier

    async def type_into(self, composer: Composer, key: events.Key) -> None:
        guard = self._desk.guard
        if composer.about not in self._courier.busy and guard.in_burst and composer.rejoins(key):
            composer.is_deliberate = True
        composer.is_deliberate |= not (key.key == "enter" and guard.repeated)
        if key.key in ("escape", "ctrl+c"):
            self._view.close_composer()
            return
        composer.was_taken_from_secret &= guard.is_typing
        ignored = composer.was_taken_from_secret or not composer.is_deliberate
        if ignored or composer.about in self._courier.busy:
            return
        wants_to_send = await composer.take_key(key)
        self._keep_draft(composer)
        if wants_to_send and composer.secret_break and guard.in_burst:
            self._app.run_worker(self._send_unless_more_comes(composer), description="send")
        elif wants_to_send:
            self._send(composer)

    def paste_into(self, composer: Composer, text: str) -> None:
        if composer.about not in self._courier.busy:
            composer.is_deliberate, composer.secret_break = True, None
            composer.control.take_paste(text)
            self._keep_draft(composer)

    async def _send_unless_more_comes(self, composer: Composer) -> None:
        """This Enter may be a line end in a paste, and half a secret must not be sent."""
        mine, keys_taken = composer.secret_break, asyncio.Event()
        await asyncio.sleep(self._desk.guard.pace.burst)
        self._app.call_later(keys_taken.set)
        await keys_taken.wait()
        if self._view.composer is composer and composer.secret_break is mine:
            self._send(composer)

    def _send(self, composer: Composer) -> None:
        composer.secret_break = None
        if not composer.obstacle:
            composer.is_deliberate = False
            composer.send(composer.values)

    def _keep_draft(self, composer: Composer) -> None:
        self._desk.drafts.keep(composer.about, composer.fields, composer.values)
        composer.redraw()
