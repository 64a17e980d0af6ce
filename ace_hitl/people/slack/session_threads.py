"""Sessions in a channel: their threads, what they say, and their stalls."""

import time
from collections.abc import Iterator
from functools import partial

from ace_hitl.model.mail import Post
from ace_hitl.model.sessions import Session
from ace_hitl.model.slack import FACE, Posted, member_in
from ace_hitl.people.slack import notes
from ace_hitl.people.slack.context import ChannelContext
from ace_hitl.people.slack.markup import fits
from ace_hitl.server.slack.hitl import SlackHitl

SESSION = "session"
_RUNNING, _PAUSED, _REPLY, _NUDGE = "running", "paused", "reply", "nudge"
_LAG_S = 60
"""A reply is written after the sign of life that goes with it."""


class SessionThreads:
    def __init__(self, context: ChannelContext):
        self._context = context
        self._read_at: dict[str, float] = {}

    def follow(self, hitl: SlackHitl, sessions: list[Session]) -> None:
        context, ours = self._context, {s.id: s for s in sessions if self._context.has(s.worktree)}
        self._read_at = {key: at for key, at in self._read_at.items() if key in ours}
        live = {post.id for post in context.ledger.live() if post.kind == SESSION}
        horizon = context.ledger.horizon
        for session in ours.values():
            if session.id in live or self._may_have_news(session):
                self._attempt(hitl, session.id)
            is_news = not session.escalated_at or session.last_seen_at.timestamp() > horizon
            if session.status == "stalled" and is_news and hitl.announces_stalls:
                context.retries.attempt(
                    f"Stall of {session.id}", partial(self._alert, hitl, session)
                )
        for session_id in live - {*ours}:
            self._attempt(hitl, session_id)

    def _may_have_news(self, session: Session) -> bool:
        managed = session.managed
        if managed and not managed.ended:
            return True
        latest = (managed and managed.ended_at) or session.last_seen_at
        read_at = self._read_at.get(session.id, self._context.ledger.horizon)
        return latest.timestamp() + _LAG_S > read_at

    def thread_for(self, hitl: SlackHitl, session_id: str) -> Posted | None:
        """For a question. What the session has said so far goes first, but cannot hold it up."""
        if not self._thread(hitl, hitl.session_record(session_id), session_id, asks=True):
            return None
        self._attempt(hitl, session_id)
        thread = self._context.ledger.get(f"{SESSION}/{session_id}")
        return thread if thread and thread.live else None

    def _attempt(self, hitl: SlackHitl, session_id: str) -> None:
        self._context.retries.attempt(
            f"Session {session_id}", partial(self._catch_up, hitl, session_id)
        )

    def _catch_up(self, hitl: SlackHitl, session_id: str) -> None:
        began = time.time()
        session = hitl.session_record(session_id)  # First, so that its end follows its last words.
        if thread := self._thread(hitl, session, session_id, asks=False):
            thread = self._pass_talk(hitl, session, thread) if session else thread
            self._pass_state(hitl, session, thread)
        elif session:
            self._pass_replies(hitl, session)
        self._read_at[session_id] = began

    def _thread(
        self, hitl: SlackHitl, session: Session | None, key: str, *, asks: bool
    ) -> Posted | None:
        thread = self._context.outbox.find(f"{SESSION}/{key}")
        if session and not thread and self._gets_thread(hitl, session, asks):
            return self._open(hitl, session)
        return thread

    def _gets_thread(self, hitl: SlackHitl, session: Session, asks: bool) -> bool:
        context = self._context
        # Hosts start sessions all day, so one that never asks gets none.
        if_hosted = asks and not session.managed and context.settings().threads_for_all
        return context.has(session.worktree) and hitl.gets_thread(
            session, context.ledger.horizon, if_hosted=if_hosted
        )

    def _open(self, hitl: SlackHitl, session: Session) -> Posted:
        context, managed = self._context, session.managed
        owner = member_in(session.user) if managed and managed.started_via == FACE else None
        messages = hitl.session_messages_after(session.id, 0)
        prompt = (messages[0].body if messages else managed.prompt) if managed else None
        intent = Posted(
            f"{SESSION}/{session.id}",
            live=True,
            session=session.id,
            owner=owner,
            number=1 if managed else max((post.number for post in messages), default=0),
            state=_RUNNING,
        )
        opening = notes.opening(
            session, context.name_of(session.worktree), prompt, context.bot, owner
        )
        return context.outbox.post(intent, opening)

    def _pass_talk(self, hitl: SlackHitl, session: Session, thread: Posted) -> Posted:
        context = self._context
        messages = hitl.session_messages_after(session.id, thread.number)
        while messages:
            first, through = messages[0], messages[0].number
            if self._is_news(first) and first.kind != _NUDGE:
                through = self._say(hitl, [*_run_of(messages)], session, thread.ts)
            thread = context.ledger.put(thread._replace(number=through))
            messages = [post for post in messages if post.number > through]
        return thread

    def _pass_replies(self, hitl: SlackHitl, session: Session) -> None:
        """With no thread, only a reply to somebody in Slack belongs there."""
        context, key = self._context, f"talk/{session.id}"
        # One write holds both: how far we have come and, by its sign, whether Slack spoke last.
        reached = int(context.ledger.mark(key) or 0)
        if not (messages := hitl.session_messages_after(session.id, abs(reached))):
            return
        listed, was_asked = context.settings().users, reached > 0
        for post in messages:
            if post.kind not in (_REPLY, _NUDGE):
                was_asked = member_in(post.sender) in listed
            elif post.kind == _REPLY and was_asked and self._is_news(post):
                self._say(hitl, [post], session, None)
        context.ledger.set_mark(key, messages[-1].number if was_asked else -messages[-1].number)

    def _is_news(self, post: Post) -> bool:
        ledger = self._context.ledger
        is_recent = post.created_at.timestamp() > ledger.horizon
        return is_recent and not ledger.mark(f"typed/{post.id}")

    def _say(self, hitl: SlackHitl, posts: list[Post], session: Session, thread: str | None) -> int:
        """The number of the last one in the message, which may be from before a crash."""
        first, text = posts[0], "\n\n".join(post.body for post in posts)
        intent = Posted(f"talk/{first.id}", thread, session=session.id, number=posts[-1].number)
        verb = "says" if first.kind == _REPLY else "tells it"
        message = notes.said(first.sender, verb, text)
        return (self._context.announce(hitl, session, intent, message, text) or intent).number

    def _pass_state(self, hitl: SlackHitl, session: Session | None, thread: Posted) -> None:
        context, state = self._context, _state_of(session)
        if state == thread.state:
            return
        is_live, changes = state in (_RUNNING, _PAUSED), thread.changes + 1
        if thread.live or is_live:
            detail = session.managed.detail if session and session.managed else None
            note = Posted(f"state/{thread.ts}/{changes}/{state}", thread.ts)
            message = notes.change(thread.id, state, detail)
            if session:
                context.announce(hitl, session, note, message)
            else:  # Its mode went with it.
                context.outbox.post(note, message)
        context.ledger.put(thread._replace(state=state, live=is_live, changes=changes))

    def _alert(self, hitl: SlackHitl, session: Session) -> None:
        context, key = self._context, f"stall/{session.id}/{session.last_seen_at.timestamp()}"
        context.announce(hitl, session.id, Posted(key, session=session.id), notes.stall(session))


def _run_of(messages: list[Post]) -> Iterator[Post]:
    """Replies in a row share a message, since Slack takes about one a second."""
    yield messages[0]
    text = messages[0].body
    for post in messages[1:]:
        text += f"\n\n{post.body}"
        if not (messages[0].kind == post.kind == _REPLY and fits(text, notes.TEXT_ROOM)):
            return
        yield post


def _state_of(session: Session | None) -> str:
    if not session:
        return "removed"
    if session.managed and session.managed.ended:
        return "cleared" if session.status == "cleared" else session.managed.state
    return session.status if session.status in (_PAUSED, "cleared") else _RUNNING
