"""What only a host's hooks do for their session. None of this is public."""

from collections.abc import Callable
from contextlib import suppress

from ace_hitl.api import Hitl
from ace_hitl.api.contact import in_contact
from ace_hitl.api.sessions import Sessions
from ace_hitl.lifecycle.sessions import Sign
from ace_hitl.model.errors import InvalidInputError, NoAnswerError
from ace_hitl.model.news import News
from ace_hitl.model.sessions import Recovery
from ace_hitl.sessions import finding, hosted
from ace_hitl.sessions.finding import LocatedSession
from ace_hitl.workspace.verbs import verb
from ace_hitl.workspace.waits import Waiting, finish

_MOVED_ON = "it was answered at the agent's own prompt, or the agent moved on"


class HostedSession(Sessions):
    def __init__(self, hitl: Hitl):
        super().__init__(hitl._workspace)

    @verb("hosted.left_open", "agent")
    def left_open(self, *, restarted: bool) -> Recovery:
        """As `recover`, but its mail is left for `news`."""
        from ace_hitl.sessions.recovery import left_open

        searches = restarted and bool(self._known())
        found = self._contact(Sign(), restarted=restarted)
        return left_open(self._workspace, found, {found.id}, searches=searches)

    @verb("hosted.pass_on", "agent", takes=True)
    def pass_on(
        self,
        *,
        over: str | None,
        idle: bool | None,
        recovered: bool = False,
        room: int | None = None,
        deliver: Callable[[News], None] | None = None,
    ) -> None:
        """All of a hook within a turn, so that it costs one request. `over` is how the keys begin
        of the host's prompts that have closed. With no `deliver`, news is left."""
        self._withdraw(over)
        if deliver:
            self.news(room=room, deliver=deliver)
        self.stand_by(idle=idle, recovered=recovered)

    @verb("hosted.end_turn", "agent", writes=True, takes=True)
    def end_turn(
        self, said: str, *, over: str | None, room: int, deliver: Callable[[News], None] | None
    ) -> None:
        """The same at a turn's end. The session is idle unless it was given news."""
        self._withdraw(over)
        with suppress(InvalidInputError):  # An empty one is no reply.
            self.reply(said, require_awaiting=True)
        found = self._known()
        if (found and found.stored.record.paused) or self.news(room=room, deliver=deliver).empty:
            self.stand_by(idle=True)

    @verb("hosted.stand_by", "agent")
    def stand_by(self, *, idle: bool | None, recovered: bool = False) -> None:
        """The last step of a hook. It spares the next one the search, if nothing comes."""
        hosted.leave_note(self._contact(Sign(idle=idle)), recovered)

    def listen(self) -> bool:
        """Block until the session is to be woken. False if that is not this caller's to do."""
        from ace_hitl.system.processes import is_alive, own_host

        host = own_host() or ""
        try:
            return finish(self._listening(abandoned=lambda: not is_alive(host)))
        except NoAnswerError:
            return False

    @verb("hosted.listen", "agent", waits=True)
    def _listening(self, abandoned: Callable[[], bool] | None = None) -> Waiting[bool]:
        """A server cannot see that the host has died, so its client does."""
        found = self._known()
        if not found or found.stored.record.process != self._workspace.host_process():
            found = self._contact(Sign(idle=None))
        return (yield from hosted.listening(found))

    def await_any(self, ids: tuple[str, ...], timeout: float, abandoned: Callable[[], bool]) -> str:
        """The first of these questions to end or to be written to, which a `wait` then collects.
        Failing that, the first of them."""
        return finish(self._awaiting_any(ids, timeout, abandoned))

    @verb("hosted.await_any", "agent", waits=True)
    def _awaiting_any(
        self, ids: tuple[str, ...], timeout: float, abandoned: Callable[[], bool] | None = None
    ) -> Waiting[str]:
        with in_contact(self._workspace, waits=True):
            return (yield from hosted.awaiting_any(self._workspace, ids, timeout, abandoned))

    def _withdraw(self, key_start: str | None) -> None:
        """Cancel the events that stand for prompts of the host's."""
        if key_start is not None and (found := self._known()):
            hosted.withdraw_prompts(found, key_start, _MOVED_ON)

    @verb("hosted.end", "agent")
    def end(self) -> None:
        self._withdraw("")
        if (found := self._known()) and found.stored.record.process:
            hosted.end(found)

    def _known(self) -> LocatedSession | None:
        return finding.exactly(self._workspace, str(self._workspace.caller.session))
