"""Starts and restarts agents, and follows each new session until it has started."""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

from ace_hitl.model.sessions import Session
from ace_hitl.people.inbox.board import short
from ace_hitl.people.inbox.composer import Composer, Form
from ace_hitl.people.inbox.courier import Courier
from ace_hitl.people.inbox.desk import Desk
from ace_hitl.people.inbox.forms import FREE_MESSAGE, Value
from ace_hitl.people.inbox.ink import BAD
from ace_hitl.people.inbox.roster import START, seat_id
from ace_hitl.people.inbox.starts import StartForm
from ace_hitl.people.inbox.view import View


class _Typed(NamedTuple):
    form: StartForm
    values: Mapping[str, Value]


class Starter:
    def __init__(self, desk: Desk, view: View, courier: Courier):
        self._desk, self._view, self._courier = desk, view, courier
        self._unlisted: dict[str, str] = {}  # Each new row, with the one that it was started from.
        self._starting: dict[str, _Typed] = {}

    async def open_form(self) -> None:
        desk = self._desk
        if desk.is_remote:
            self._courier.refuse("No agent can be started through a server.")
            return
        await self._view.turn_to("sessions")
        desk.roster.select(START.id)
        self._view.moved()
        await desk.reread()
        if START.id in self._courier.busy:
            self._courier.refuse("An agent is being started. Wait for that one.")
        elif not (form := desk.start_form) or form.obstacle:
            self._courier.refuse("No agent can be started yet. The text above says why.")
        else:
            send, draft = partial(self._start, form), form.filled(desk.drafts.values(START.id))
            opened = Form(START.id, "Start an agent", "start", form.fields, send)
            await self._view.open_composer(Composer(opened, draft))

    def _start(self, form: StartForm, values: Mapping[str, Value]) -> None:
        def started(session: Session) -> None:
            self._starting[seat_id(session.id)] = _Typed(form, values)
            self._unlisted[seat_id(session.id)] = START.id

        options = form.options(values) | {"wait": False}
        self._courier.send_aside(START.id, "start", options, "Starting…", [*values], started)

    def restart(self, about: str, old: Session) -> None:
        def restarted(session: Session) -> None:
            drafts, new = self._desk.drafts, seat_id(session.id)
            drafts.keep(new, [FREE_MESSAGE], drafts.values(about))
            drafts.drop(about)
            # A failed start has put its prompt back into the form.
            if old.managed and drafts.text(START.id).strip() == old.managed.prompt:
                drafts.drop(START.id)
            self._unlisted[new] = about

        options = {"session": old.id, "wait": False}
        self._courier.send_aside(about, "restart", options, "Restarting…", then=restarted)

    def follow(self) -> None:
        desk = self._desk
        for name, session, _ in desk.roster.rows:
            origin = self._unlisted.pop(name, None)
            # The person asked for it, and has not gone elsewhere since.
            if origin == desk.roster.selected_id and not self._view.composer:
                desk.roster.select(name)
                desk.follow_selection(by_person=False)
            if session and session.status != "starting" and name in self._starting:
                typed = self._starting.pop(name)
                if session.status == "failed":
                    self._put_back(session, typed)

    def _put_back(self, session: Session, typed: _Typed) -> None:
        """A newer prompt stays. This one is then only in its session's conversation."""
        drafts, composer = self._desk.drafts, self._view.composer
        if not (drafts.has_text(START.id) or (composer and composer.about == START.id)):
            drafts.keep(START.id, typed.form.fields, typed.values)
            kept = "Your prompt is kept under Start an agent."
            self._view.say(f"{short(session.id)} did not start. {kept}", BAD)
