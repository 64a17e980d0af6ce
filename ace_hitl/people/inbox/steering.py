"""What the keys do to the selected session."""

from collections.abc import Mapping
from functools import partial

from ace_hitl.model.sessions import ENDED, Session
from ace_hitl.model.text import one_line
from ace_hitl.people.inbox import forms
from ace_hitl.people.inbox.board import Filters, short
from ace_hitl.people.inbox.composer import Composer, Form
from ace_hitl.people.inbox.courier import TOO_SOON, Courier
from ace_hitl.people.inbox.desk import Desk
from ace_hitl.people.inbox.forms import MESSAGE, Value
from ace_hitl.people.inbox.roster import NEXT, START, Seat
from ace_hitl.people.inbox.starter import Starter
from ace_hitl.people.inbox.starts import why_closed
from ace_hitl.people.inbox.view import View

_WITHDRAWN = "Its open questions are withdrawn."


class Steering:
    def __init__(self, desk: Desk, view: View, courier: Courier, starter: Starter):
        self._desk, self._view, self._courier, self._starter = desk, view, courier, starter
        self._guard, self._refuse = desk.guard, courier.refuse

    async def tell(self) -> None:
        if self._desk.roster.selected == START:
            await self._starter.open_form()
        elif (seat := self._live_seat()) and self._is_running(seat.session):
            await self._open_form(seat)

    def check_composer(self) -> None:
        """Withdraw the form if its session has ended. It stays open, to catch the typing."""
        composer, seat = self._view.composer, self._desk.roster.selected
        session = seat.session if composer and seat and composer.about == seat.id else None
        if composer and session and session.removed:
            composer.withdraw("This session has ended, and takes no messages. Your text is kept.")
        elif composer and session and (why := why_closed(session)):
            way_on = session.cannot_restart or "Press esc, and then r to restart it."
            composer.withdraw(f"{why} Your text is kept. {way_on}")

    async def queue_task(self) -> None:
        self._desk.roster.select(NEXT.id)
        self._view.moved()
        await self._open_form(NEXT)

    def withdraw(self) -> None:
        """The latest message that is still queued."""
        if not (seat := self._live_seat()):
            return
        remarks = self._desk.talk.remarks if self._desk.talk else ()
        if not (queued := [remark for remark in remarks if remark.withdrawable]):
            self._refuse("No message is queued here.")
            return
        session = seat.session.id if seat.session else None
        send = partial(self._courier.withdraw, seat.id, session, queued[-1])
        self._courier.confirm("withdraw", one_line(queued[-1].text), send)

    def pause_or_resume(self) -> None:
        if not (found := self._session()):
            return
        about, session = found
        if self._is_running(session):
            verb = "resume" if session.paused else "pause"
            send = partial(self._courier.send, about, verb, {"session": session.id})
            self._courier.confirm(verb, short(session.id), send)

    def stop(self) -> None:
        if not ((found := self._session()) and self._is_managed(found[1])):
            return
        about, session = found
        if self._is_running(session):
            options = {"session": session.id, "wait": False}
            send = partial(self._courier.send_aside, about, "stop", options, "Stopping…")
            self._courier.confirm("stop", short(session.id), send, _WITHDRAWN)

    def restart(self) -> None:
        if not ((found := self._session()) and self._is_managed(found[1])):
            return
        about, session = found
        if session.managed and (heir := session.managed.replaced_by):
            self._refuse(f"This session has been restarted already, as {short(heir)}.")
            return
        if session.cannot_restart:
            self._refuse(session.cannot_restart)
            return
        first = "" if session.status in ENDED else " This one is stopped first."
        send = partial(self._starter.restart, about, session)
        then = f"A new session gets its prompt.{first}"
        self._courier.confirm("restart", short(session.id), send, then)

    def clear(self) -> None:
        if not (found := self._session()):
            return
        about, session = found
        if session.removed:
            then = "It leaves the list, with the messages that it never got."
        elif not session.managed:
            then = "Its questions stay open, and it comes back if it is heard from."
        elif session.status in ENDED:
            then = "It leaves the list, and its worktree stays."
            then += f" {_WITHDRAWN}" * bool(session.waiting_on)
        else:
            then = f"Its agent is ended at once. {_WITHDRAWN}"
        options = {"session": session.id}
        send = partial(self._courier.send_aside, about, "clear", options, "Clearing…")
        self._courier.confirm("clear", short(session.id), send, then)

    async def open_question(self) -> None:
        board, seat = self._desk.board, self._desk.roster.selected
        asked = map(board.find, seat.session.waiting_on if seat and seat.session else ())
        if not (row := next((row for row in asked if row and row.open), None)):
            self._refuse("It has no open question in this inbox.")
            return
        if not board.select(row.id):
            self._view.search.clear()
            board.filter(Filters())
            board.select(row.id)
        await self._view.turn_to("questions")

    def _live_seat(self) -> Seat | None:
        seat = self._desk.roster.selected
        if not seat or seat.id in self._courier.busy:
            self._guard.expect_typing()
        elif seat.status == "cleared":
            is_cleared = seat.session and not (seat.session.removed or seat.is_unlisted)
            how = "been cleared" if is_cleared else "ended"
            self._refuse(f"This session has {how}. Press t to leave a task for the next.")
        elif self._guard.surprised:
            self._refuse(TOO_SOON)
        else:
            return seat
        return None

    def _is_running(self, session: Session | None) -> bool:
        if session and session.removed:
            self._refuse("This session has ended. Press t to leave a task for the next.")
            return False
        if why := session and why_closed(session):
            self._refuse(f"{why} {session.cannot_restart or 'Press r to restart it.'}")
        return not why

    def _is_managed(self, session: Session) -> bool:
        if not session.managed:
            self._refuse("This agent was not started by ace-hitl, so end it where it runs.")
        return bool(session.managed)

    def _session(self) -> tuple[str, Session] | None:
        if not (seat := self._live_seat()):
            return None
        if seat.session:
            return seat.id, seat.session
        does = "start an agent" if seat == START else "leave it a task"
        self._refuse(f"This session has not started. Press enter to {does}.")
        return None

    async def _open_form(self, seat: Seat) -> None:
        title = f"Tell {short(seat.session.id)}" if seat.session else "A task for the next session"
        hint = seat.session.arrival if seat.session else ""
        field = forms.FREE_MESSAGE._replace(hint=hint)
        form = Form(seat.id, title, "message", [field], partial(self._send, seat))
        self._desk.drafts.reuse_withdrawn(seat.id)
        await self._view.open_composer(Composer(form, self._desk.drafts.values(seat.id)))

    def _send(self, seat: Seat, values: Mapping[str, Value]) -> None:
        options = {"session": seat.session and seat.session.id, "text": values[MESSAGE]}
        self._courier.send(seat.id, "tell", options, [*values])
