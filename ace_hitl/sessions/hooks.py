"""What an agent's hooks do for its session: deliver updates, wake it, and end it."""

import time
from collections.abc import Callable
from contextlib import ExitStack, suppress

from ace_hitl.lifecycle import mail, steering, waits
from ace_hitl.lifecycle import sessions as records
from ace_hitl.lifecycle.answering import cancel
from ace_hitl.lifecycle.core import Lifecycle
from ace_hitl.lifecycle.posting import unread_by_asker
from ace_hitl.model.errors import BrokenFileError, ConflictError, InvalidInputError, NoAnswerError
from ace_hitl.model.news import News
from ace_hitl.model.sessions import Recovery
from ace_hitl.sessions import heartbeat, inbox, lookup, tasks, updates
from ace_hitl.sessions.activity import heartbeat_around
from ace_hitl.sessions.lookup import LocatedSession
from ace_hitl.store.files import hook_cache
from ace_hitl.store.files.names import STATE, UNSAVED
from ace_hitl.store.files.sessions import FileSessions
from ace_hitl.store.files.state import EventState
from ace_hitl.workspace.verbs import verb
from ace_hitl.workspace.waits import Sleep, Waiting, finish
from ace_hitl.workspace.workspace import Workspace

_LOOK_EVERY_S = 1.0
"""An answer or a message wakes it. A hand edit, a deadline and the host's death do not."""
_MOST_AWAITED = 16
_MOVED_ON = "it was answered at the agent's own prompt, or the agent moved on"


class HookSession:
    """The session of the hook that is running."""

    def __init__(self, workspace: Workspace):
        self._workspace = workspace

    @verb("hosted.left_open", "agent")
    def left_open(self, *, restarted: bool) -> Recovery:
        """As `recover`, but its mail is left for `mid_turn`."""
        from ace_hitl.sessions.recovery import left_open

        searches = restarted and bool(self._known())
        found = heartbeat.check_in(self._workspace, restarted=restarted)
        return left_open(self._workspace, found, {found.id}, searches=searches)

    @verb("hosted.pass_on", "agent", takes=True)
    def mid_turn(
        self,
        *,
        over: str | None,
        idle: bool | None,
        recovered: bool = False,
        room: int | None = None,
        deliver: Callable[[News], None] | None = None,
    ) -> None:
        """All of a hook within a turn, so that it costs one request. `over` is how the keys begin
        of the host's prompts that have closed. With no `deliver`, updates are left."""
        found = self._withdraw(over)
        if deliver:
            found = heartbeat.check_in(self._workspace, known=found, tells_pause=False)
            updates.take(found, room, deliver)
        self._finish(found, idle, recovered)

    @verb("hosted.end_turn", "agent", writes=True, takes=True)
    def end_turn(
        self, said: str, *, over: str | None, room: int, deliver: Callable[[News], None] | None
    ) -> None:
        """The same at a turn's end. The session is idle unless it was given updates."""
        found = self._withdraw(over)
        with suppress(InvalidInputError):  # An empty one is no reply.
            found = heartbeat.check_in(self._workspace, known=found, warns=True)
            inbox.reply(found, said, require_awaiting=True)
        if not (found and found.record.paused):
            found = heartbeat.check_in(self._workspace, known=found, tells_pause=False)
            if not updates.take(found, room, deliver).empty:
                return
        self._finish(found, True, False)

    @verb("hosted.stand_by", "agent")
    def finish_hook(self, *, idle: bool | None, recovered: bool = False) -> None:
        """The last step of a hook. It spares the next one the search, if nothing comes."""
        self._finish(None, idle, recovered)

    def _finish(self, known: LocatedSession | None, idle: bool | None, recovered: bool) -> None:
        found = heartbeat.check_in(self._workspace, known=known, idle=idle)
        if not self._workspace.caller.origin:
            with found.open() as lifecycle:
                _write_cache(found, lifecycle, recovered)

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
        if not found or found.record.process != self._workspace.host_process():
            found = heartbeat.check_in(self._workspace, idle=None)
        return (yield from _until_woken(found))

    def await_any(self, ids: tuple[str, ...], timeout: float, abandoned: Callable[[], bool]) -> str:
        """The first of these questions to end or to be written to, which a `wait` then collects.
        Failing that, the first of them."""
        return finish(self._awaiting_any(ids, timeout, abandoned))

    @verb("hosted.await_any", "agent", waits=True)
    def _awaiting_any(
        self, ids: tuple[str, ...], timeout: float, abandoned: Callable[[], bool] | None = None
    ) -> Waiting[str]:
        with heartbeat_around(self._workspace, waits=True):
            return (yield from _first_to_end(self._workspace, ids, timeout, abandoned))

    def _withdraw(self, key_start: str | None) -> LocatedSession | None:
        """Cancel the events that stand for prompts of the host's. Gives the session, if it was
        looked up, so that the hook need not find it again."""
        if key_start is None or not (found := self._known()):
            return None
        with found.open() as lifecycle:
            own = updates.questions(found, lifecycle)
        for asked in own:
            key = asked.event.request and asked.event.request.key
            if asked.is_prompt and asked.event.open and (key or "").startswith(key_start):
                with suppress(ConflictError), asked.handle.open() as lifecycle:
                    cancel(lifecycle, self._workspace.call().by_system(), asked.event.id, _MOVED_ON)
        return found

    @verb("hosted.end", "agent")
    def end(self) -> None:
        self._withdraw("")
        if (found := self._known()) and found.record.process:
            tasks.release(found)
            tasks.requeue_unworked(found)
            with found.open() as lifecycle:
                queued = steering.queued(lifecycle, found.id)
                leaves_work = bool(queued or updates.questions(found, lifecycle))
                records.end(lifecycle, self._workspace.call(), found.id, leaves_work=leaves_work)

    def _known(self) -> LocatedSession | None:
        return lookup.exactly(self._workspace, str(self._workspace.caller.session))


def _write_cache(found: LocatedSession, lifecycle: Lifecycle, recovered: bool) -> None:
    """If there is no news, note the files that would show any. They are measured first and the
    news looked for afterwards, so whatever comes in between spoils the note."""
    own = FileSessions(found.handle.location, found.workspace.warn)
    earlier = updates.questions(found, lifecycle)
    files = _would_change(found, own, earlier)
    if not (stored := lifecycle.store.sessions().read(found.id)):
        return
    now, record = found._replace(stored=stored), stored.record
    asked = updates.questions(now, lifecycle)
    ids = [sorted(each.event.id for each in some) for some in (earlier, asked)]
    if (
        record.process
        and not (record.paused or record.cleared or record.nudges or record.escalated_at)
        and ids[0] == ids[1] == files[own.asked_folder(found.id)]
        and all(q.event.open and not (q.remarks or q.is_prompt) for q in asked)
        and not updates.are_waiting(now, lifecycle, asked)
    ):
        owed = steering.awaiting_reply(lifecycle, found.id)
        deadlines = [q.event.expires_at.timestamp() for q in asked if q.event.expires_at]
        folder, pid = own.state(found.id).folder, int(record.process.partition("@")[0])
        hook_cache.write_note(folder, files, pid, min(deadlines, default=None), bool(owed))
        hook_cache.mark(folder, hook_cache.RECOVERED, recovered)


def _would_change(
    found: LocatedSession, own: FileSessions, asked: list[updates.OwnQuestion]
) -> dict[str, object]:
    handle, main = found.handle, found.workspace.main
    paths = (own.state(found.id).record_path, own.asked_folder(found.id))
    files = {path: hook_cache.fingerprint(path) for path in paths}
    if handle.location.has_backup:  # What its confined agent writes is for us to copy.
        files[f"{handle.root}/{STATE}/{UNSAVED}"] = []
    files[handle.files.mailbox(mail.inbox_of(found.id)).next_path()] = []
    with main.open():
        files[main.files.mailbox(mail.TASKS).next_path()] = []
    for there, _, event, _ in asked:
        with there.open():
            paths = (str(event.path), EventState(there.root, event.id).record_path)
            files |= {path: hook_cache.fingerprint(path) for path in paths}
            files[there.files.mailbox(event.id).next_path()] = []
    return files


def _until_woken(found: LocatedSession) -> Waiting[bool]:
    """Until the session is idle and has news. False if another listens, or it has ended.

    It then counts as busy until a hook finds no news, so a fault cannot wake it again and again.
    """
    workspace, host = found.workspace, found.record.process
    with found.open() as lifecycle:
        store = lifecycle.store
        with store.sessions().listen(found.id) as alone:
            if not alone:
                return False
            with store.listen(mail.inbox_of(found.id)) as watch:
                while stored := store.sessions().read(found.id):
                    now = found._replace(stored=stored)
                    if stored.record.process != host or not lookup.host_is_alive(now):
                        break
                    is_resting = stored.idle and not stored.record.cleared
                    if is_resting and _has_updates(now):
                        heartbeat.record(workspace, known=now)
                        return True
                    yield Sleep(watch, _LOOK_EVERY_S * (1 if found.handle.has_files else 5))
    return False


def _has_updates(found: LocatedSession) -> bool:
    """Opened anew, as its store may have been removed during the wait."""
    with found.open() as lifecycle:
        return updates.are_waiting(found, lifecycle)


def _first_to_end(
    workspace: Workspace, ids: tuple[str, ...], timeout: float, abandoned: Callable[[], bool] | None
) -> Waiting[str]:
    """They were asked together, so one store has them. Only the first one wakes it."""
    if not ids:
        raise InvalidInputError("There is no question to wait for.")
    deadline, call = workspace.deadline(timeout), workspace.call()
    located = [workspace.stores.locate(ref, None) for ref in ids[:_MOST_AWAITED]]
    handle, first = located[0]
    with handle.open() as lifecycle, ExitStack() as presence:
        store = lifecycle.store
        stored = {event_id: store.read(event_id) for _, event_id in located}
        for event_id in (each for each in stored if waits.is_asker(call, stored[each])):
            presence.enter_context(store.present_as(event_id, "waiter"))
        watch = presence.enter_context(store.watch(first, _LOOK_EVERY_S))
        while (left := deadline - time.monotonic()) > 0 and not (abandoned and abandoned()):
            for event_id in stored:
                with suppress(BrokenFileError):  # Someone is editing it.
                    event = lifecycle.peek(event_id)
                    if not event.open or (
                        event.message_count and unread_by_asker(lifecycle, call, stored[event_id])
                    ):
                        return event_id
            yield Sleep(watch, min(left, _LOOK_EVERY_S / (1 if workspace.caller.origin else 5)))
    return first
