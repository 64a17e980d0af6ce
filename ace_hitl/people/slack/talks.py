"""Sessions in a channel: their threads, what they say, and their stalls."""

import time
from collections.abc import Iterator
from functools import partial

from ace_hitl.model.mail import Post
from ace_hitl.model.sessions import Session
from ace_hitl.model.slack import FACE, Posted, member_in
from ace_hitl.people.slack import notes
from ace_hitl.people.slack.desk import Desk
from ace_hitl.people.slack.markup import fits
from ace_hitl.server.slack.hitl import SlackHitl

SESSION = "session"
_RUNNING, _PAUSED, _REPLY, _NUDGE = "running", "paused", "reply", "nudge"
_LAG_S = 60
"""A reply is written after the sign of life that goes with it."""


class Talks:
    def __init__(self, desk: Desk):
        self._desk = desk
        self._read_at: dict[str, float] = {}

    def follow(self, door: SlackHitl, sessions: list[Session]) -> None:
        desk, ours = self._desk, {s.id: s for s in sessions if self._desk.has(s.worktree)}
        self._read_at = {key: at for key, at in self._read_at.items() if key in ours}
        live = {post.id for post in desk.ledger.live() if post.kind == SESSION}
        horizon = desk.ledger.horizon
        for session in ours.values():
            if session.id in live or self._may_have_news(session):
                self._attempt(door, session.id)
            is_news = not session.escalated_at or session.last_seen_at.timestamp() > horizon
            if session.status == "stalled" and is_news and door.announces_stalls:
                desk.retries.attempt(f"Stall of {session.id}", partial(self._alert, door, session))
        for session_id in live - {*ours}:
            self._attempt(door, session_id)

    def _may_have_news(self, session: Session) -> bool:
        managed = session.managed
        if managed and not managed.ended:
            return True
        latest = (managed and managed.ended_at) or session.last_seen_at
        read_at = self._read_at.get(session.id, self._desk.ledger.horizon)
        return latest.timestamp() + _LAG_S > read_at

    def thread_for(self, door: SlackHitl, session_id: str) -> Posted | None:
        """For a question. What the session has said so far goes first, but cannot hold it up."""
        if not self._thread(door, door.glance_at(session_id), session_id, asks=True):
            return None
        self._attempt(door, session_id)
        thread = self._desk.ledger.get(f"{SESSION}/{session_id}")
        return thread if thread and thread.live else None

    def _attempt(self, door: SlackHitl, session_id: str) -> None:
        self._desk.retries.attempt(
            f"Session {session_id}", partial(self._catch_up, door, session_id)
        )

    def _catch_up(self, door: SlackHitl, session_id: str) -> None:
        began = time.time()
        session = door.glance_at(session_id)  # First, so that its end follows its last words.
        if thread := self._thread(door, session, session_id, asks=False):
            self._pass_state(session, self._pass_talk(door, session, thread) if session else thread)
        elif session:
            self._pass_replies(door, session)
        self._read_at[session_id] = began

    def _thread(
        self, door: SlackHitl, session: Session | None, key: str, *, asks: bool
    ) -> Posted | None:
        thread = self._desk.outbox.find(f"{SESSION}/{key}")
        if session and not thread and self._gets_thread(session, asks):
            return self._open(door, session)
        return thread

    def _gets_thread(self, session: Session, asks: bool) -> bool:
        desk = self._desk
        if session.mode == "local" or not desk.has(session.worktree):
            return False
        if managed := session.managed:
            return not managed.ended_at or managed.ended_at.timestamp() > desk.ledger.horizon
        # Hosts start sessions all day, so one that never asks gets none.
        return asks and desk.settings().threads_for_all

    def _open(self, door: SlackHitl, session: Session) -> Posted:
        desk, managed = self._desk, session.managed
        owner = member_in(session.user) if managed and managed.started_via == FACE else None
        talk = door.talk_after(session.id, 0)
        prompt = (talk[0].body if talk else managed.prompt) if managed else None
        intent = Posted(
            f"{SESSION}/{session.id}",
            live=True,
            session=session.id,
            owner=owner,
            number=1 if managed else max((post.number for post in talk), default=0),
            state=_RUNNING,
        )
        opening = notes.opening(session, desk.name_of(session.worktree), prompt, desk.bot, owner)
        return desk.outbox.post(intent, opening)

    def _pass_talk(self, door: SlackHitl, session: Session, thread: Posted) -> Posted:
        desk = self._desk
        talk = door.talk_after(session.id, thread.number)
        while talk:
            first, through = talk[0], talk[0].number
            if self._is_news(first, session) and first.kind != _NUDGE:
                through = self._say([*_run_of(talk)], session, thread.ts)
            thread = desk.ledger.put(thread._replace(number=through))
            talk = [post for post in talk if post.number > through]
        return thread

    def _pass_replies(self, door: SlackHitl, session: Session) -> None:
        """With no thread, only a reply to somebody in Slack belongs there."""
        desk, key = self._desk, f"talk/{session.id}"
        # One write holds both: how far we have come and, by its sign, whether Slack spoke last.
        reached = int(desk.ledger.mark(key) or 0)
        if not (talk := door.talk_after(session.id, abs(reached))):
            return
        listed, was_asked = desk.settings().users, reached > 0
        for post in talk:
            if post.kind not in (_REPLY, _NUDGE):
                was_asked = member_in(post.sender) in listed
            elif post.kind == _REPLY and was_asked and self._is_news(post, session):
                self._say([post], session, None)
        desk.ledger.set_mark(key, talk[-1].number if was_asked else -talk[-1].number)

    def _is_news(self, post: Post, session: Session) -> bool:
        ledger = self._desk.ledger
        is_recent = post.created_at.timestamp() > ledger.horizon
        return is_recent and session.mode != "local" and not ledger.mark(f"typed/{post.id}")

    def _say(self, posts: list[Post], session: Session, thread: str | None) -> int:
        """The number of the last one in the message, which may be from before a crash."""
        first, text = posts[0], "\n\n".join(post.body for post in posts)
        intent = Posted(f"talk/{first.id}", thread, session=session.id, number=posts[-1].number)
        verb = "says" if first.kind == _REPLY else "tells it"
        message = notes.said(first.sender, verb, text)
        return self._desk.post_whole(intent, message, text).number

    def _pass_state(self, session: Session | None, thread: Posted) -> Posted:
        desk, state = self._desk, _state_of(session)
        if state == thread.state:
            return thread
        is_live, changes = state in (_RUNNING, _PAUSED), thread.changes + 1
        if not (session and session.mode == "local") and (thread.live or is_live):
            detail = session.managed.detail if session and session.managed else None
            note = Posted(f"state/{thread.ts}/{changes}/{state}", thread.ts)
            desk.outbox.post(note, notes.change(thread.id, state, detail))
        return desk.ledger.put(thread._replace(state=state, live=is_live, changes=changes))

    def _alert(self, door: SlackHitl, session: Session) -> None:
        desk, key = self._desk, f"stall/{session.id}/{session.last_seen_at.timestamp()}"
        if not door.is_local(session.id):
            desk.outbox.post(Posted(key, session=session.id), notes.stall(session))


def _run_of(talk: list[Post]) -> Iterator[Post]:
    """Replies in a row share a message, since Slack takes about one a second."""
    yield talk[0]
    text = talk[0].body
    for post in talk[1:]:
        text += f"\n\n{post.body}"
        if not (talk[0].kind == post.kind == _REPLY and fits(text, notes.TEXT_ROOM)):
            return
        yield post


def _state_of(session: Session | None) -> str:
    if not session:
        return "removed"
    if session.managed and session.managed.ended:
        return "cleared" if session.status == "cleared" else session.managed.state
    return session.status if session.status in (_PAUSED, "cleared") else _RUNNING
