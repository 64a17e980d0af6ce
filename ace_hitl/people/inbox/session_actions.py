"""What the keys do to the selected session, and the starting of agents."""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

from ace_hitl.model.sessions import ENDED, QUESTIONS_WITHDRAWN, Session, short_session
from ace_hitl.model.text import one_line
from ace_hitl.people.inbox.composer import Composer, Form
from ace_hitl.people.inbox.session_list import NEXT, START, SessionEntry, entry_id
from ace_hitl.people.inbox.state import InboxState
from ace_hitl.people.inbox.styles import BAD
from ace_hitl.people.inbox.submitter import TOO_SOON, Submitter
from ace_hitl.people.inbox.view import View
from ace_hitl.people.shared.forms import FREE_MESSAGE, MESSAGE, Value
from ace_hitl.people.shared.start_form import StartForm


class _Typed(NamedTuple):
    form: StartForm
    values: Mapping[str, Value]


class AgentStarter:
    def __init__(self, state: InboxState, view: View, submitter: Submitter):
        self._state, self._view, self._submitter = state, view, submitter
        self._unlisted: dict[str, str] = {}  # Each new row, with the one that it was started from.
        self._starting: dict[str, _Typed] = {}

    async def open_form(self) -> None:
        state = self._state
        if state.is_remote:
            self._submitter.refuse("No agent can be started through a server.")
            return
        await self._view.turn_to("sessions")
        state.session_list.select(START.id)
        self._view.moved()
        await state.reread()
        if START.id in self._submitter.busy:
            self._submitter.refuse("An agent is being started. Wait for that one.")
        elif not (form := state.start_form) or form.obstacle:
            self._submitter.refuse("No agent can be started yet. The text above says why.")
        else:
            send, draft = partial(self._start, form), form.filled(state.drafts.values(START.id))
            opened = Form(START.id, "Start an agent", "start", form.fields, send)
            await self._view.open_composer(Composer(opened, draft))

    def _start(self, form: StartForm, values: Mapping[str, Value]) -> None:
        def started(session: Session) -> None:
            self._starting[entry_id(session.id)] = _Typed(form, values)
            self._unlisted[entry_id(session.id)] = START.id

        options = form.options(values) | {"wait": False}
        self._submitter.send_slow(START.id, "start", options, "Starting…", [*values], started)

    def restart(self, about: str, old: Session) -> None:
        def restarted(session: Session) -> None:
            drafts, new = self._state.drafts, entry_id(session.id)
            drafts.keep(new, [FREE_MESSAGE], drafts.values(about))
            drafts.drop(about)
            # A failed start has put its prompt back into the form.
            if old.managed and drafts.text(START.id).strip() == old.managed.prompt:
                drafts.drop(START.id)
            self._unlisted[new] = about

        options = {"session": old.id, "wait": False}
        self._submitter.send_slow(about, "restart", options, "Restarting…", then=restarted)

    def follow(self) -> None:
        state = self._state
        for name, session, _ in state.session_list.rows:
            origin = self._unlisted.pop(name, None)
            # The person asked for it, and has not gone elsewhere since.
            if origin == state.session_list.selected_id and not self._view.composer:
                state.session_list.select(name)
                state.follow_selection(by_person=False)
            if session and session.status != "starting" and name in self._starting:
                typed = self._starting.pop(name)
                if session.status == "failed":
                    self._put_back(session, typed)

    def _put_back(self, session: Session, typed: _Typed) -> None:
        """A newer prompt stays. This one is then only in its session's conversation."""
        drafts, composer = self._state.drafts, self._view.composer
        if not (drafts.has_text(START.id) or (composer and composer.about == START.id)):
            drafts.keep(START.id, typed.form.fields, typed.values)
            kept = "Your prompt is kept under Start an agent."
            self._view.say(f"{short_session(session.id)} did not start. {kept}", BAD)


class SessionActions:
    def __init__(self, state: InboxState, view: View, submitter: Submitter, starter: AgentStarter):
        self._state, self._view, self._submitter, self._starter = state, view, submitter, starter
        self._guard, self._refuse = state.guard, submitter.refuse

    async def tell(self) -> None:
        if self._state.session_list.selected == START:
            await self._starter.open_form()
        elif (entry := self._live_entry()) and self._is_running(entry.session):
            await self._open_form(entry)

    def check_composer(self) -> None:
        """Withdraw the form if its session has ended. It stays open, to catch the typing."""
        composer, entry = self._view.composer, self._state.session_list.selected
        session = entry.session if composer and entry and composer.about == entry.id else None
        if composer and session and session.removed:
            composer.withdraw("This session has ended, and takes no messages. Your text is kept.")
        elif composer and session and (why := session.why_closed):
            way_on = session.cannot_restart or "Press esc, and then r to restart it."
            composer.withdraw(f"{why} Your text is kept. {way_on}")

    async def queue_task(self) -> None:
        self._state.session_list.select(NEXT.id)
        self._view.moved()
        await self._open_form(NEXT)

    def withdraw(self) -> None:
        """The latest message that is still queued."""
        if not (entry := self._live_entry()):
            return
        remarks = self._state.conversation.remarks if self._state.conversation else ()
        if not (queued := [remark for remark in remarks if remark.withdrawable]):
            self._refuse("No message is queued here.")
            return
        session = entry.session.id if entry.session else None
        send = partial(self._submitter.withdraw, entry.id, session, queued[-1])
        self._submitter.confirm("withdraw", one_line(queued[-1].text), send)

    def pause_or_resume(self) -> None:
        if (session := self._session()) and self._is_running(session):
            verb = "resume" if session.paused else "pause"
            send = partial(
                self._submitter.send, entry_id(session.id), verb, {"session": session.id}
            )
            self._submitter.confirm(verb, short_session(session.id), send)

    def stop(self) -> None:
        if (session := self._session()) and self._is_managed(session) and self._is_running(session):
            about, options = entry_id(session.id), {"session": session.id, "wait": False}
            send = partial(self._submitter.send_slow, about, "stop", options, "Stopping…")
            self._submitter.confirm("stop", short_session(session.id), send, QUESTIONS_WITHDRAWN)

    def restart(self) -> None:
        if not ((session := self._session()) and self._is_managed(session)):
            return
        if session.managed and (newer := session.managed.replaced_by):
            self._refuse(f"This session has been restarted already, as {short_session(newer)}.")
        elif session.cannot_restart:
            self._refuse(session.cannot_restart)
        else:
            first = "" if session.status in ENDED else " This one is stopped first."
            send = partial(self._starter.restart, entry_id(session.id), session)
            then = f"A new session gets its prompt.{first}"
            self._submitter.confirm("restart", short_session(session.id), send, then)

    def clear(self) -> None:
        if session := self._session():
            about, options = entry_id(session.id), {"session": session.id}
            send = partial(self._submitter.send_slow, about, "clear", options, "Clearing…")
            self._submitter.confirm("clear", short_session(session.id), send, session.on_clear)

    async def open_question(self) -> None:
        event_list, entry = self._state.event_list, self._state.session_list.selected
        asked = map(event_list.find, entry.session.waiting_on if entry and entry.session else ())
        if row := next((row for row in asked if row and row.open), None):
            await self._view.show_question(row.id)
        else:
            self._refuse("It has no open question in this inbox.")

    def _live_entry(self) -> SessionEntry | None:
        entry = self._state.session_list.selected
        if not entry or entry.id in self._submitter.busy:
            self._guard.expect_typing()
        elif entry.status == "cleared":
            is_cleared = entry.session and not (entry.session.removed or entry.is_unlisted)
            how = "been cleared" if is_cleared else "ended"
            self._refuse(f"This session has {how}. Press t to leave a task for the next.")
        elif self._guard.surprised:
            self._refuse(TOO_SOON)
        else:
            return entry
        return None

    def _is_running(self, session: Session | None) -> bool:
        if session and session.removed:
            self._refuse("This session has ended. Press t to leave a task for the next.")
            return False
        if why := session and session.why_closed:
            self._refuse(f"{why} {session.cannot_restart or 'Press r to restart it.'}")
        return not why

    def _is_managed(self, session: Session) -> bool:
        if not session.managed:
            self._refuse("This agent was not started by ace-hitl, so end it where it runs.")
        return bool(session.managed)

    def _session(self) -> Session | None:
        if not (entry := self._live_entry()):
            return None
        if entry.session:
            return entry.session
        does = "start an agent" if entry == START else "leave it a task"
        self._refuse(f"This session has not started. Press enter to {does}.")
        return None

    async def _open_form(self, entry: SessionEntry) -> None:
        session = entry.session
        title = f"Tell {short_session(session.id)}" if session else "A task for the next session"
        field = FREE_MESSAGE._replace(hint=session.arrival if session else "")
        form = Form(entry.id, title, "message", [field], partial(self._send, entry))
        self._state.drafts.reuse_withdrawn(entry.id)
        await self._view.open_composer(Composer(form, self._state.drafts.values(entry.id)))

    def _send(self, entry: SessionEntry, values: Mapping[str, Value]) -> None:
        options = {"session": entry.session and entry.session.id, "text": values[MESSAGE]}
        self._submitter.send(entry.id, "tell", options, [*values])
