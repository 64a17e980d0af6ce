"""Gathers what a session was not told, as `News`: messages, and how its questions ended.

Each thing counts as told only after `deliver` has returned. An answer must be collected before it
is shown, or it could be amended meanwhile. So the session keeps its pointer to the event until it
has been shown, and always collects under one operation id, so that it can show it again.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from ace_hitl.lifecycle import mail, steering, waits
from ace_hitl.lifecycle.core import Lifecycle
from ace_hitl.lifecycle.posting import asker_cursor, unread_by_asker
from ace_hitl.lifecycle.view import view
from ace_hitl.model.answers import note_in
from ace_hitl.model.errors import ConflictError, EventCancelledError, HitlError, NotFoundError
from ace_hitl.model.ids import hex_of
from ace_hitl.model.mail import Cursor, Post, Receipt
from ace_hitl.model.news import News
from ace_hitl.model.record import HOOK, HOSTS, MCP, Call
from ace_hitl.model.threads import message_in
from ace_hitl.model.values import Event
from ace_hitl.sessions.lookup import LocatedSession
from ace_hitl.sessions.receipts import marking_read
from ace_hitl.store.protocol import Stored
from ace_hitl.workspace.store_handle import StoreHandle

_FRAME_BYTES = 400
"""What a face may put around one thing."""


class OwnQuestion(NamedTuple):
    handle: StoreHandle
    stored: Stored
    event: Event
    remarks: list[Post]

    @property
    def face(self) -> str | None:
        return self.stored.record.asked.face if self.stored.record else None

    @property
    def is_prompt(self) -> bool:
        """Whether it stands for a prompt of the host's."""
        return self.face in HOSTS

    @property
    def is_news(self) -> bool:
        event = self.event
        if self.is_prompt and self.handle.workspace.caller.face != HOOK:
            return False
        if event.waiting or event.open:
            return not event.waiting and bool(self.remarks)
        return not (event.effect and event.effect.state == "running")


def questions(found: LocatedSession, lifecycle: Lifecycle) -> list[OwnQuestion]:
    """Those whose end it was not told. One that is broken is passed over until it is mended."""
    sessions, own = lifecycle.store.sessions(), []
    for event_id in sessions.asked(found.id):
        with suppress(HitlError):
            if asked := _read(found, event_id):
                own.append(asked)
            else:
                with found.open():  # So that a fault of the disk is passed over too.
                    sessions.forget_asked(found.id, event_id)
    return own


def _read(found: LocatedSession, event_id: str) -> OwnQuestion | None:
    workspace, call = found.workspace, _collecting_call(found)
    try:
        handle, _ = workspace.stores.find(event_id, "all")
    except NotFoundError:
        return None
    with handle.open() as lifecycle:
        reading = lifecycle.refresh(workspace.call(), event_id)
        event = view(reading)
        wanted = event.open and event.message_count and not event.thread
        remarks = unread_by_asker(lifecycle, call, reading.stored) if wanted else []
    asked = OwnQuestion(handle, reading.stored, event, remarks)
    if asked.is_prompt:
        # The host has had the decision, but has no place for the note that came with a yes.
        has_note = event.action and not event.declined and note_in(event)
        is_wanted = event.open or (has_note and event.collected_at)
        return asked._replace(remarks=[]) if is_wanted else None
    return asked


def _collecting_call(found: LocatedSession) -> Call:
    call = found.workspace.call()
    return call._replace(operation=hex_of(f"news\n{found.id}")[:32], session=found.id)


def are_waiting(
    found: LocatedSession, lifecycle: Lifecycle, asked: list[OwnQuestion] | None = None
) -> bool:
    """Whether there is news that is worth a turn. A paused session is left to rest."""
    record, asked = found.record, questions(found, lifecycle) if asked is None else asked
    queued = steering.queued(lifecycle, found.id)
    has_news = queued or record.knows_pause or any(each.is_news for each in asked)
    return bool(has_news) and not record.paused


def take(found: LocatedSession, room: int | None, deliver: Callable[[News], None] | None) -> News:
    record, deliver = found.record, deliver or (lambda _: None)
    news = News(found.id, record.paused)
    with found.open() as lifecycle:
        if record.paused or are_waiting(found, lifecycle):
            with lifecycle.store.mailbox(mail.inbox_of(found.id)).taking():
                return _take(found, lifecycle, room, deliver)
    deliver(news)
    return news


def _take(
    found: LocatedSession, lifecycle: Lifecycle, room: int | None, deliver: Callable[[News], None]
) -> News:
    record = (lifecycle.store.sessions().read(found.id) or found.stored).record
    posts = steering.queued(lifecycle, found.id)
    asked = [q for q in questions(found, lifecycle) if q.is_news]
    asked.sort(key=lambda q: q.event.updated_at)
    texts = [*map(_text, asked), *(post.body for post in posts)]
    count = _fitting(texts, room)
    asked, posts = asked[:count], posts[: max(0, count - len(asked))]
    ended = {each.event.id: _collected(found, each) for each in asked if not each.event.open}
    news = News(
        session=found.id,
        paused=record.paused,
        messages=tuple(mail.as_message(post)._replace(state="delivered") for post in posts),
        events=tuple(filter(None, ended.values())),
        ready=tuple(event_id for event_id, event in ended.items() if not event),
        remarks=tuple(message_in(q.event.id, post) for q in asked for post in q.remarks),
        more=len(texts) - count,
    )
    if record.paused != record.knows_pause:
        news = news._replace(change="paused" if record.paused else "resumed")
    call, remarked = _collecting_call(found), (each for each in asked if each.remarks)
    cursors = tuple(
        Cursor(q.event.id, asker_cursor(call, q.stored), q.remarks[-1].number) for q in remarked
    )
    told = record.paused if news.change else None
    with marking_read(found, lifecycle, Receipt(cursors, None, tuple(posts), tuple(ended), told)):
        deliver(news)
    return news


def _text(asked: OwnQuestion) -> str:
    event = asked.event
    said = (event.answer, event.note, event.cancel_reason, event.effect and event.effect.output)
    remarks = (f"{post.summary}{post.body}" for post in asked.remarks)
    return "".join([event.title[:200], *filter(None, said), *remarks])


def _fitting(texts: list[str], room: int | None) -> int:
    """The first always goes, or it would hold up the rest for ever."""
    used = 0
    for count, text in enumerate(texts):
        used += len(text.encode()) + 4 * text.count("\n") + _FRAME_BYTES
        if count and room is not None and used > room:
            return count
    return len(texts)


def _collected(found: LocatedSession, asked: OwnQuestion) -> Event | None:
    """None for an approval that another has had, or that a tool will give when it is called again.

    An effect that is due is left for the session's own wait.
    """
    event = asked.event
    if asked.is_prompt:
        return event
    is_approval = event.selected and not event.declined
    if is_approval and asked.face == MCP and found.workspace.caller.face in HOSTS:
        return None
    is_elsewhere = not found.workspace.is_here(event.worktree)
    if is_elsewhere and not event.effect and waits.needs_requester_step(event, "first"):
        return None  # Only its own wait can check its pinned files.
    try:
        with asked.handle.open() as lifecycle:
            return waits.end(lifecycle, _collecting_call(found), event.id, "first", give_up=None)
    except ConflictError as error:
        is_problem = error.code in ("changed", "lapsed", "masked")
        return event._replace(problem=str(error)) if is_problem else None
    except EventCancelledError as error:  # Its secret has expired.
        return error.event
