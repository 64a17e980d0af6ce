"""Keeps a channel's cards in step with the events."""

import time
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import islice

from slack_sdk.errors import SlackApiError

from ace_hitl.model.errors import NotFoundError
from ace_hitl.model.ids import hex_of
from ace_hitl.model.masking import masked_file
from ace_hitl.model.slack import FACE, Posted
from ace_hitl.model.values import ASKER, PRIORITIES, Event, Summary
from ace_hitl.people.slack import cards, notes
from ace_hitl.people.slack.blocks import Message
from ace_hitl.people.slack.card_content import CardContent, attached, file_of
from ace_hitl.people.slack.context import ChannelContext, read_content
from ace_hitl.people.slack.faults import ChannelClosedError, code_of, is_of_the_message
from ace_hitl.people.slack.markup import fits
from ace_hitl.people.slack.session_threads import SessionThreads
from ace_hitl.server.slack.hitl import SlackHitl

ALWAYS_MARK = "always"
CARD = "card"
_NEW_EACH_ROUND = 3
"""A backlog takes a second a post, and must not keep answers from showing."""
_REREAD_S = 30
"""An edit of a question's text changes nothing in its row."""
_AMENDABLE = timedelta(minutes=10)


class Questions:
    def __init__(self, context: ChannelContext, session_threads: SessionThreads):
        self._context, self._session_threads = context, session_threads
        # The row at which each open card was found right, and each event that needs none.
        self._right_at: dict[str, Summary] = {}
        self._reread_at = time.monotonic()
        self._settled_as: dict[str, tuple[Event, bool] | None] = {}
        # Settled cards that can change only when their approval lapses.
        self._lapses_at: dict[str, datetime] = {}

    def follow(self, hitl: SlackHitl, rows: dict[str, Summary]) -> None:
        context = self._context
        while not context.stale.empty():
            self._right_at.pop(context.stale.get(), None)
        if time.monotonic() - self._reread_at > _REREAD_S:
            self._right_at, self._reread_at = {}, time.monotonic()
        live = {post.id for post in context.ledger.live() if post.kind == CARD}
        self._right_at = {key: row for key, row in self._right_at.items() if rows.get(key) == row}
        self._lapses_at = {key: at for key, at in self._lapses_at.items() if at > datetime.now(UTC)}
        for event_id in sorted(live - self._right_at.keys() - self._lapses_at.keys()):
            if context.retries.is_due(f"New event {event_id}"):  # Its post may still be on its way.
                context.retries.attempt(
                    f"Event {event_id}", partial(self._renew, hitl, event_id, rows)
                )
        unposted = (row for row in rows.values() if row.id not in live and self._needs_card(row))
        due = (
            row
            for row in sorted(unposted, key=_most_pressing)
            if context.retries.is_due(f"New event {row.id}")
        )
        for row in islice(hitl.postable(due), _NEW_EACH_ROUND):
            context.retries.attempt(f"New event {row.id}", partial(self._post, hitl, row))
            context.wakeup.set()

    def _needs_card(self, row: Summary) -> bool:
        if not (row.open or "escalated" in row.marks) or row.id in self._right_at:
            return False
        is_news = row.open or row.created_at.timestamp() > self._context.ledger.horizon
        return is_news and self._context.has(row.worktree)

    def _post(self, hitl: SlackHitl, row: Summary) -> None:
        context, key = self._context, f"{CARD}/{row.id}"
        event = hitl.show(row.id)
        if event.open:
            context.ledger.drop(key)  # Any earlier card says that it was removed, but it is back.
        elif context.ledger.get(key) or not (event.effect and event.effect.needs_person):
            self._right_at[row.id] = row
            return
        thread = self._session_threads.thread_for(hitl, event.session) if event.session else None
        intent = Posted(key, live=True, session=event.session)
        if thread:
            intent = intent._replace(thread=context.outbox.if_open(thread.ts), owner=thread.owner)
        content = read_content(hitl, event)
        intent, message = self._drafted(hitl, content, intent)
        if not event.open:
            context.ledger.set_mark(f"escalation/{event.id}")
        try:
            at = float(str(context.outbox.post(intent, message).ts))
        except Exception as error:
            if is_of_the_message(error) and event.open:
                note = notes.unshown(event.id, code_of(error))
                context.outbox.post(Posted(f"unshown/{event.id}", intent.thread), note)
            raise
        # What was closed by now was closed before this, whatever our own clock made of that.
        for other in context.ledger.in_thread(intent.thread) if intent.thread else ():
            if (other.closed_at or 0) > at:
                context.ledger.put(other._replace(closed_at=at))

    def _drafted(
        self, hitl: SlackHitl, content: CardContent, post: Posted
    ) -> tuple[Posted, Message]:
        """What the card cannot hold goes up first, so that nothing is approved unseen."""
        context, event = self._context, content.event
        barred = None
        if event.open:
            upload = partial(self._upload_needed, content, post)
            uploaded = context.retries.attempt(f"Files of {event.id}", upload)
            barred = content.barred(uploaded=uploaded)
        where = (context.name_of(event.worktree), hitl.public_url, context.bot)
        placement = cards.Placement(*where, context.payload(event), bool(post.thread), post.unsent)
        message = cards.card(content, barred, placement)
        look = hex_of(ascii(message))[:16]
        return post._replace(digest=event.digest, barred=barred, look=look), message

    def _upload_needed(self, content: CardContent, post: Posted) -> None:
        for name, text in content.files.items():
            self._context.outbox.upload(content.event.id, name, text.encode, post.thread)

    def _renew(self, hitl: SlackHitl, event_id: str, rows: dict[str, Summary]) -> None:
        context = self._context
        if not (post := context.outbox.find(f"{CARD}/{event_id}")):
            context.wakeup.set()
            return
        try:
            event = hitl.show(event_id)
        except NotFoundError:
            self._note_removal(hitl, post)
            return
        lapsed = event.lapsed
        if self._settled_as.get(event_id) != (event, lapsed):
            content = read_content(hitl, event)
            shown = self._show(hitl, content, post)
            if shown and (unsent := self._attach(hitl, event, shown)) != shown.unsent:
                shown = self._show(hitl, content, shown._replace(unsent=unsent))
            if not shown:
                return
            post, is_whole = self._pass_remarks(hitl, event, shown), not shown.unsent
            if not event.open:
                self._follow_up(hitl, event, post)
                self._settled_as[event_id] = (event, lapsed) if is_whole else None
            elif is_whole and event_id in rows and (content.fault or not post.barred):
                self._right_at[event_id] = rows[event_id]
        if _is_final(event):
            self._retire(post, None if lapsed else event.lapses_at)

    def _retire(self, post: Posted, lapses_at: datetime | None) -> None:
        if lapses_at:
            self._lapses_at[post.id] = lapses_at
        else:
            self._context.ledger.put(post._replace(live=False))
            del self._settled_as[post.id]

    def _show(self, hitl: SlackHitl, content: CardContent, before: Posted) -> Posted | None:
        """None if somebody has deleted the card. An open one is then posted again."""
        context, event = self._context, content.event
        post, message = self._drafted(hitl, content, before)
        is_changed = (post.digest, post.barred) != (before.digest, before.barred)
        if event.open and (is_changed or before.closed_at):
            # An edit has no time of its own, so no mention counts until a note has marked it.
            post = post._replace(since=None, closed_at=None, changes=before.changes + 1)
            context.ledger.put(post._replace(look=None))
        if post.look != before.look:
            edited = self._edit(post, message, is_open=event.open)
            if not edited and event.open:
                context.ledger.drop(post.key)
                context.wakeup.set()
                return None
            post = edited or post
        if not event.open:
            post = post._replace(closed_at=post.closed_at or time.time())
        elif not post.since and post.changes:
            note = Posted(f"renewal/{event.id}/{post.ts}/{post.changes}", post.thread or post.ts)
            post = post._replace(since=context.outbox.post(note, notes.renewal(event.id)).ts)
        return post if post == before else context.ledger.put(post)

    def _edit(self, post: Posted, message: Message, *, is_open: bool) -> Posted | None:
        """Where the card now is. None if it is nowhere."""
        try:
            self._context.outbox.update(str(post.ts), message)
        except SlackApiError as error:
            if code_of(error) == "message_not_found":
                return None
            if not is_of_the_message(error):
                raise
            return self._replace(post, message, code_of(error), is_open=is_open)
        return post

    def _replace(self, post: Posted, message: Message, cause: str, *, is_open: bool) -> Posted:
        """For a card that Slack will not update, as when its time for edits is over."""
        context, old = self._context, str(post.ts)
        stub = notes.outdated(post.id, cause, is_open=is_open)
        intent = Posted(f"replacement/{post.id}/{old}", post.thread, look=post.look)
        try:
            new = context.outbox.post(intent, message)
        except (SlackApiError, ChannelClosedError) as error:
            if not (isinstance(error, ChannelClosedError) or is_of_the_message(error)):
                raise
            if is_open:  # Like any card that is refused, it is tried while its question waits.
                context.ledger.put(post._replace(look=None))
                context.outbox.withdraw(old, stub, may_delete=False)
                raise
            context.outbox.withdraw(old, stub)
            return post
        context.outbox.withdraw(old, stub)
        post = context.ledger.put(post._replace(ts=new.ts, thread=new.thread, look=new.look))
        context.ledger.drop(new.key)
        return post

    def _note_removal(self, hitl: SlackHitl, post: Posted) -> None:
        if not post.closed_at:
            try:
                title = hitl.log(post.id)[-1].title
            except (NotFoundError, IndexError):
                title = None
            post = self._edit(post, cards.removed(post.id, title), is_open=False) or post
        self._context.ledger.put(post._replace(live=False, closed_at=post.closed_at or time.time()))

    def _attach(self, hitl: SlackHitl, event: Event, post: Posted) -> tuple[str, ...]:
        """The names of those that did not go up."""
        context, thread = self._context, post.thread or post.ts

        def sends(name: str) -> bool:
            def read() -> bytes:
                return masked_file(name, hitl.attachment(event.id, name))

            file = file_of(event, name)
            upload = partial(context.outbox.upload, f"{event.id}/attached", file, read, thread)
            return context.retries.attempt(f"File {file}", upload)

        return tuple(name for name in attached(event) if not sends(name))

    def _pass_remarks(self, hitl: SlackHitl, event: Event, post: Posted) -> Posted:
        """Beside a secret, a remark may hold it."""
        context = self._context
        if event.message_count <= post.number or event.sensitive:
            return post
        for remark in hitl.event_messages_after(event.id, post.number):
            text = "\n\n".join(filter(None, (remark.summary, remark.body)))
            verb = f"{'asks back' if remark.to == ASKER else 'replies'} on {event.id}"
            note = Posted(f"remark/{remark.id}", post.thread or post.ts)
            context.post_whole(note, notes.said(remark.sender, verb, text), text)
            post = context.ledger.put(post._replace(number=remark.number))
        return post

    def _follow_up(self, hitl: SlackHitl, event: Event, post: Posted) -> None:
        context, effect, key = self._context, event.effect, f"escalation/{event.id}"
        # An edit notifies nobody.
        if effect and effect.needs_person and not context.ledger.mark(key):
            context.outbox.post(Posted(key, post.thread), notes.escalation(event.id, effect))
        rule = event.action and event.answered_via == FACE and hitl.rule_on_offer(event.id)
        is_saving = rule and context.ledger.mark(f"{ALWAYS_MARK}/{event.id}")
        if rule and fits(rule, notes.RULE_ROOM) and not is_saving:
            offer = notes.offer(rule, context.payload(event))
            context.outbox.post(Posted(f"offer/{event.id}", post.thread), offer)


def _is_final(event: Event) -> bool:
    is_fresh = event.answered_at and datetime.now(UTC) - event.answered_at < _AMENDABLE
    may_change = (event.effect and event.effect.unfinished) or (is_fresh and not event.collected_at)
    may_expire = event.took_secret and not (
        event.effect or event.consumed_at or event.secret_expired
    )
    return not (event.open or may_change or may_expire)


def _most_pressing(row: Summary) -> tuple[int, datetime]:
    return -PRIORITIES.index(row.priority) if row.priority in PRIORITIES else 0, row.created_at
