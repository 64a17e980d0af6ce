"""Typing at a question that only words can answer, while no form is open.

What is typed starts the answer. A few letters still pick their action, so that rejecting takes two
keys here as well. If more text follows such a letter, however late, it was the answer's first.
"""

from ace_hitl.people.inbox.actions import Actions
from ace_hitl.people.inbox.desk import Desk

_PICKING = ("r", "x", "m", "e", "q")
_NO_OPENINGS = (" ", "?", "!")
_MOVING = ("j", "k", "n")


class FreeText:
    def __init__(self, desk: Desk, actions: Actions):
        self._desk, self._actions = desk, actions
        self._letter, self._subject = "", desk.subject

    def forget_letter(self) -> None:
        self._letter = ""

    async def take_key(self, character: str, has_command: bool) -> bool:
        """False if it is to run as a command."""
        desk = self._desk
        if character in _MOVING and desk.guard.repeated and not self._letter:
            return False  # Held or tapped, on its way down the list.
        await self._read()
        if desk.takes_typing and not self._opening():
            if character in _PICKING:
                self._letter, self._subject = character, desk.subject
                return False
            if character in _NO_OPENINGS or (has_command and desk.letters_are_keys):
                return False
        return await self.take_text(character)

    async def take_text(self, text: str) -> bool:
        """False if the selected row does not take it."""
        await self._read()
        text, self._letter = self._opening() + text, ""
        if not self._desk.takes_typing:
            return False
        await self._actions.start_answer(text)
        return True

    async def take_escape(self) -> bool:
        """False if letters are keys already."""
        await self._read()
        if not self._desk.letters_are_text:
            return False
        self._desk.letters_are_keys = True
        return True

    def _opening(self) -> str:
        """The letter whose pick is on the screen, or has only just been refused."""
        desk = self._desk
        is_live = desk.confirmation or desk.guard.is_typing
        return self._letter if is_live and self._subject == desk.subject else ""

    async def _read(self) -> None:
        """Text may be typed ahead, before it is known what the question takes."""
        if self._desk.tab == "questions" and not self._desk.is_read:
            await self._desk.reread()
