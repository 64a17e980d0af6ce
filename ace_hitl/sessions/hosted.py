"""A session whose host runs our hooks: its rest, its waking, its prompts and its end."""

import time
from collections.abc import Callable
from contextlib import ExitStack, suppress

from ace_hitl.lifecycle import mail, steering, waits
from ace_hitl.lifecycle import sessions as records
from ace_hitl.lifecycle.answering import cancel
from ace_hitl.lifecycle.posting import unread_by_asker
from ace_hitl.lifecycle.sessions import Sign
from ace_hitl.model.errors import BrokenFileError, ConflictError, InvalidInputError
from ace_hitl.sessions import finding, heartbeat, news, tasks
from ace_hitl.sessions.finding import LocatedSession
from ace_hitl.store.files import hook_cache
from ace_hitl.store.files.names import STATE, UNSAVED
from ace_hitl.store.files.sessions import FileSessions
from ace_hitl.store.files.state import EventState
from ace_hitl.workspace.waits import Sleep, Waiting
from ace_hitl.workspace.workspace import Workspace

_LOOK_EVERY_S = 1.0
"""An answer or a message rings. A hand edit, a deadline and the host's death do not."""
_MOST_AWAITED = 16


def leave_note(found: LocatedSession, recovered: bool) -> None:
    """If there is no news, note the files that would show any. They are measured first and the
    news looked for afterwards, so whatever comes in between spoils the note."""
    handle, workspace = found.handle, found.handle.workspace
    if workspace.caller.origin:
        return
    own = FileSessions(handle.location, workspace.warn)
    earlier = [*news.questions(found)]
    files = _would_change(found, own, earlier)
    if not (now := finding.exactly(workspace, found.id)):
        return
    record, asked = now.stored.record, [*news.questions(now)]
    with handle.open() as lifecycle:
        ids = [sorted(each.event.id for each in some) for some in (earlier, asked)]
        if (
            record.process
            and not (record.paused or record.cleared or record.nudges or record.escalated_at)
            and ids[0] == ids[1] == files[own.asked_folder(found.id)]
            and all(q.event.open and not (q.remarks or q.is_prompt) for q in asked)
            and not news.is_waiting(now, asked)
        ):
            owed = steering.awaiting_reply(lifecycle, found.id)
            deadlines = [q.event.expires_at.timestamp() for q in asked if q.event.expires_at]
            folder, pid = own.state(found.id).folder, int(record.process.partition("@")[0])
            hook_cache.leave(folder, files, pid, min(deadlines, default=None), bool(owed))
            hook_cache.mark(folder, hook_cache.RECOVERED, recovered)


def _would_change(
    found: LocatedSession, own: FileSessions, asked: list[news.Asked]
) -> dict[str, object]:
    handle, main = found.handle, found.handle.workspace.main
    with handle.open():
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


def listening(found: LocatedSession) -> Waiting[bool]:
    """Until the session is idle and has news. False if another listens, or it has ended.

    It then counts as busy until a hook finds no news, so a fault cannot wake it again and again.
    """
    workspace, host = found.handle.workspace, found.stored.record.process
    with found.handle.open() as lifecycle:
        store = lifecycle.store
        with store.sessions().listen(found.id) as alone:
            if not alone:
                return False
            with store.listen(mail.inbox_of(found.id)) as watch:
                while stored := store.sessions().read(found.id):
                    now = found._replace(stored=stored)
                    if stored.record.process != host or not finding.is_hosted(now):
                        break
                    is_resting = stored.idle and not stored.record.cleared
                    if is_resting and news.is_waiting(now, [*news.questions(now)]):
                        heartbeat.make(workspace, Sign(), now)
                        return True
                    yield Sleep(
                        watch, _LOOK_EVERY_S if found.handle.has_files else _LOOK_EVERY_S * 5
                    )
    return False


def awaiting_any(
    workspace: Workspace, ids: tuple[str, ...], timeout: float, abandoned: Callable[[], bool] | None
) -> Waiting[str]:
    """They were asked together, so one store has them. Only the first one rings."""
    if not ids:
        raise InvalidInputError("There is no question to wait for.")
    deadline, call = workspace.deadline(timeout), workspace.call()
    located = [workspace.stores.locate(ref, None) for ref in ids[:_MOST_AWAITED]]
    handle, first = located[0]
    with handle.open() as lifecycle, ExitStack() as presence:
        store = lifecycle.store
        stored = {event_id: store.read(event_id) for _, event_id in located}
        for event_id in (each for each in stored if waits.is_asker(call, stored[each])):
            presence.enter_context(store.attend(event_id, "waiter"))
        watch = presence.enter_context(store.watch(first, _LOOK_EVERY_S))
        while (left := deadline - time.monotonic()) > 0 and not (abandoned and abandoned()):
            for event_id in stored:
                with suppress(BrokenFileError):  # Someone is editing it.
                    event = lifecycle.glance(event_id)
                    if not event.open or (
                        event.message_count and unread_by_asker(lifecycle, call, stored[event_id])
                    ):
                        return event_id
            yield Sleep(watch, min(left, _LOOK_EVERY_S / (1 if workspace.caller.origin else 5)))
    return first


def withdraw_prompts(found: LocatedSession, key_start: str, reason: str) -> None:
    for asked in news.questions(found):
        key = asked.event.request and asked.event.request.key
        if asked.is_prompt and asked.event.open and (key or "").startswith(key_start):
            with suppress(ConflictError), asked.handle.open() as lifecycle:
                cancel(lifecycle, found.handle.workspace.call().by_system(), asked.event.id, reason)


def end(found: LocatedSession) -> None:
    tasks.release(found)
    tasks.requeue_unworked(found)
    with found.handle.open() as lifecycle:
        leaves_work = bool(steering.queued(lifecycle, found.id) or [*news.questions(found)])
        records.end(lifecycle, found.handle.workspace.call(), found.id, leaves_work=leaves_work)
