"""Keys and pastes that are text. None of them sends anything.

With a form open, they fill it in. At a question that only words can answer, they start the answer.
A few letters still pick their action there, so that rejecting takes two keys as well. If more text
follows such a letter, however late, it was the answer's first.
"""

from textual import events

from ace_hitl.people.inbox.actions import Actions
from ace_hitl.people.inbox.composer import Composer
from ace_hitl.people.inbox.confirmation import SEND
from ace_hitl.people.inbox.state import InboxState
from ace_hitl.people.inbox.styles import CAUTION
from ace_hitl.people.inbox.submitter import Submitter
from ace_hitl.people.inbox.view import View
from ace_hitl.people.shared.forms import BECOME_REASON, REASON

_PICKING = ("r", "x", "m", "e", "q")
_NO_OPENINGS = (" ", "?", "!")
_MOVING = ("j", "k", "n")


class FormKeys:
    def __init__(self, state: InboxState, view: View, submitter: Submitter):
        self._state, self._view, self._submitter = state, view, submitter

    async def type_into(self, composer: Composer, key: events.Key) -> None:
        guard = self._state.guard
        if composer.about not in self._submitter.busy and guard.in_burst and composer.rejoins(key):
            composer.is_deliberate = True
        composer.is_deliberate |= not (key.key == "enter" and guard.repeated)
        if key.key in ("escape", "ctrl+c"):
            self._view.close_composer()
            guard.expect_typing()
            return
        composer.was_taken_from_secret &= guard.is_typing
        ignored = composer.was_taken_from_secret or not composer.is_deliberate
        if ignored or composer.about in self._submitter.busy:
            return
        if key.key == "enter" and not composer.enter_moves_on:
            self._view.say(f"Not sent yet. Press {SEND} to {composer.verb}.", CAUTION)
        await composer.take_key(key)
        self._keep_draft(composer)

    def paste_into(self, composer: Composer, text: str) -> None:
        if composer.about not in self._submitter.busy:
            composer.is_deliberate = True
            composer.take_paste(text)
            self._keep_draft(composer)

    def _keep_draft(self, composer: Composer) -> None:
        if REASON in composer.values:  # It opened with their text, which lives on in it.
            self._state.drafts.drop(composer.about, BECOME_REASON)
        self._state.drafts.keep(composer.about, composer.fields, composer.values)
        composer.redraw()


class FreeText:
    def __init__(self, state: InboxState, actions: Actions):
        self._state, self._actions = state, actions
        self._letter, self._subject = "", state.subject

    def forget_letter(self) -> None:
        self._letter = ""

    async def take_key(self, character: str, has_command: bool) -> bool:
        """False if it is to run as a command."""
        state = self._state
        if character in _MOVING and state.guard.repeated and not self._letter:
            return False  # Held or tapped, on its way down the list.
        await self._read()
        if state.takes_typing and not self._opening():
            if character in _PICKING:
                self._letter, self._subject = character, state.subject
                return False
            if character in _NO_OPENINGS or (has_command and state.letters_are_keys):
                return False
        return await self.take_text(character)

    async def take_text(self, text: str) -> bool:
        """False if the selected row does not take it."""
        await self._read()
        text, self._letter = self._opening() + text, ""
        if not self._state.takes_typing:
            return False
        await self._actions.start_answer(text)
        return True

    async def take_escape(self) -> bool:
        """False if letters are keys already."""
        await self._read()
        if not self._state.letters_are_text:
            return False
        self._state.letters_are_keys = True
        return True

    def _opening(self) -> str:
        """The letter whose pick is on the screen, or has only just been refused."""
        state = self._state
        is_live = state.confirmation or state.guard.is_typing
        return self._letter if is_live and self._subject == state.subject else ""

    async def _read(self) -> None:
        """Text may be typed ahead, before it is known what the question takes."""
        if self._state.tab == "questions" and not self._state.is_read:
            await self._state.reread()
