"""Keys and pastes, while a form is open. None of them sends it."""

from textual import events

from ace_hitl.people.inbox.composer import Composer
from ace_hitl.people.inbox.confirmation import SEND
from ace_hitl.people.inbox.courier import Courier
from ace_hitl.people.inbox.desk import Desk
from ace_hitl.people.inbox.forms import BECOME_REASON, REASON
from ace_hitl.people.inbox.ink import CAUTION
from ace_hitl.people.inbox.view import View


class Typist:
    def __init__(self, desk: Desk, view: View, courier: Courier):
        self._desk, self._view, self._courier = desk, view, courier

    async def type_into(self, composer: Composer, key: events.Key) -> None:
        guard = self._desk.guard
        if composer.about not in self._courier.busy and guard.in_burst and composer.rejoins(key):
            composer.is_deliberate = True
        composer.is_deliberate |= not (key.key == "enter" and guard.repeated)
        if key.key in ("escape", "ctrl+c"):
            self._view.close_composer()
            guard.expect_typing()
            return
        composer.was_taken_from_secret &= guard.is_typing
        ignored = composer.was_taken_from_secret or not composer.is_deliberate
        if ignored or composer.about in self._courier.busy:
            return
        if key.key == "enter" and not composer.enter_moves_on:
            self._view.say(f"Not sent yet. Press {SEND} to {composer.verb}.", CAUTION)
        await composer.take_key(key)
        self._keep_draft(composer)

    def paste_into(self, composer: Composer, text: str) -> None:
        if composer.about not in self._courier.busy:
            composer.is_deliberate = True
            composer.take_paste(text)
            self._keep_draft(composer)

    def _keep_draft(self, composer: Composer) -> None:
        if REASON in composer.values:  # It opened with their text, which lives on in it.
            self._desk.drafts.drop(composer.about, BECOME_REASON)
        self._desk.drafts.keep(composer.about, composer.fields, composer.values)
        composer.redraw()
