"""Bolt's listeners. Each acknowledges at once, and leaves the work to another thread, so neither a
429 nor a slow command can keep Slack waiting."""

import re
import threading
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from functools import partial

from slack_bolt import Ack, App

from ace_hitl.people.slack import clicks, slash, tickets
from ace_hitl.people.slack.clicks import Body
from ace_hitl.people.slack.desk import Desk
from ace_hitl.people.slack.faults import explained
from ace_hitl.people.slack.herald import Herald
from ace_hitl.people.slack.mentions import mention_in
from ace_hitl.people.slack.tickets import Ticket

_VERDICT_S = 2
"""A dialog's faults go back with the acknowledgement, for which Slack waits three seconds, the
way there and back included."""
_ANY = re.compile(".*")


class Listeners:
    def __init__(self, app: App, heralds: list[Herald], warn: Callable[[str], None]):
        self._heralds, self._warn = heralds, warn
        self.working: set[threading.Thread] = set()
        app.action(_ANY)(self._on_click)
        app.view(_ANY)(self._on_submission)
        app.command(_ANY)(self._on_command)
        app.event("app_mention")(self._on_mention)
        app.event(_ANY)(lambda: None)

    def _on_click(self, ack: Ack, body: Body) -> None:
        ack()
        ticket = tickets.read(body["actions"][0]["value"])
        if desk := self._desk_of(ticket):
            self._start(partial(clicks.click, desk, ticket, body))

    def _on_submission(self, ack: Ack, body: Body) -> None:
        ticket, verdict = tickets.read(body["view"]["private_metadata"]), Future[dict[str, str]]()

        def close(faults: dict[str, str]) -> bool:
            with suppress(InvalidStateError):
                verdict.set_result(faults)
                return True
            return False

        def submit(desk: Desk) -> None:
            try:
                clicks.submit(desk, ticket, body, close)
            finally:
                close({})

        if desk := self._desk_of(ticket):
            self._start(partial(submit, desk))
            with suppress(TimeoutError):
                verdict.result(_VERDICT_S)
        close({})
        if faults := verdict.result():
            ack(response_action="errors", errors=faults)
        else:
            ack()

    def _on_command(self, ack: Ack, body: Body) -> None:
        ack()
        self._start(lambda: slash.run(self._desk_for(body["channel_id"], body["user_id"]), body))

    def _desk_for(self, channel: str, member: str) -> Desk:
        """In a channel that has none, one that lists the member, since projects' lists differ."""
        desks = [herald.desk for herald in self._in(channel) or self._heralds]
        return next((desk for desk in desks if member in desk.settings().users), desks[0])

    def _on_mention(self, event: Body) -> None:
        mention, heralds = mention_in(event), self._in(event["channel"])
        thread = mention.thread
        knowing = [each for each in heralds if thread and each.desk.ledger.in_thread(thread)]
        for herald in (knowing or heralds)[:1]:
            herald.hear(mention)

    def _in(self, channel: str) -> list[Herald]:
        return [herald for herald in self._heralds if herald.desk.channel == channel]

    def _desk_of(self, ticket: Ticket) -> Desk | None:
        for herald in self._in(ticket.channel):
            if herald.desk.repository.key == ticket.repository:
                return herald.desk
        self._warn(
            f"A click on {ticket.event_id} is for a workspace that this bridge does not serve. "
            "Bridges that share a Slack app take each other's clicks: give each its own."
        )
        return None

    def _start(self, work: Callable[[], None]) -> None:
        def run() -> None:
            try:
                work()
            except Exception as error:
                self._warn(explained(error))

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        self.working = {each for each in (*self.working, thread) if each.is_alive()}
