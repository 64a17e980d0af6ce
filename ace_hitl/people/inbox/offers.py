"""The offer to save the selected approval as a rule, and the key that takes it."""

from functools import partial

from textual.app import App

from ace_hitl.people import cards
from ace_hitl.people.inbox.courier import Courier
from ace_hitl.people.inbox.desk import Desk
from ace_hitl.people.inbox.ink import ACCENT
from ace_hitl.people.inbox.view import View


class Offers:
    def __init__(self, app: App[None], desk: Desk, view: View, courier: Courier):
        self._app, self._desk, self._view, self._courier = app, desk, view, courier
        self._offered: str | None = None

    def _approved_id(self) -> str | None:
        event = self._desk.event
        if event and event.action and event.outcome == "approved":
            return None if event.id in self._courier.busy else event.id
        return None

    def follow(self) -> None:
        """Once each time that an approved action comes into view."""
        before, self._offered = self._offered, self._approved_id()
        if self._offered and self._offered != before:
            self._app.run_worker(self._offer(self._offered))

    async def _offer(self, event_id: str) -> None:
        rule = (await self._desk.call("offer_rule", ref=event_id)).value
        if rule and event_id == self._offered:
            self._view.say_if_silent(f"Press A to allow from now on: {rule}", ACCENT)

    async def save(self) -> None:
        if not (event_id := self._approved_id()):
            self._courier.refuse("A saves a rule for a command, tool or change that is approved.")
            return
        offer = await self._desk.call("offer_rule", ref=event_id)
        if offer.value:
            self._courier.confirm("allow from now on", offer.value, partial(self._save, event_id))
        else:
            self._courier.refuse(offer.error or "No rule is on offer for this.")

    async def _save(self, event_id: str) -> None:
        self._desk.confirmation = None
        result = await self._desk.call("save_rule", ref=event_id)
        self._courier.report(event_id, result, "" if result.error else cards.saved(result.value))
