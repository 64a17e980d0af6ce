"""One repository in one channel: what all parts of the bridge work with."""

import queue
import threading
from collections.abc import Callable
from contextlib import suppress

from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError

from ace_hitl.model.errors import HitlError, NotPermittedError
from ace_hitl.model.ids import hex_of
from ace_hitl.model.masking import masked
from ace_hitl.model.sessions import Session
from ace_hitl.model.slack import Posted, SlackSettings
from ace_hitl.model.values import Event
from ace_hitl.people.slack.blocks import Message
from ace_hitl.people.slack.card_content import CardContent, content_of
from ace_hitl.people.slack.faults import Retries, explained, is_lasting
from ace_hitl.people.slack.markup import fits, shown
from ace_hitl.people.slack.notes import TEXT_ROOM
from ace_hitl.people.slack.outbox import Outbox
from ace_hitl.people.slack.payloads import ActionPayload
from ace_hitl.server.slack.hitl import SlackHitl
from ace_hitl.server.slack.repositories import Repository


class ChannelContext:
    """`retries` belongs to its `ChannelWorker`. Others ask for work by `stale` and `wakeup`."""

    def __init__(
        self,
        repository: Repository,
        channel: str,
        client: WebClient,
        bot: str,
        settings: Callable[[], SlackSettings],
        warn: Callable[[str], None],
    ):
        self.repository, self.channel, self.client, self.bot = repository, channel, client, bot
        self.settings, self.ledger = settings, repository.ledgers[channel]
        self.warn: Callable[[str], None] = lambda text: warn(f"Channel {channel}: {text}")
        self.outbox = Outbox(client, bot, channel, self.ledger, repository.key)
        self.retries, self.wakeup = Retries(self.warn), threading.Event()
        self.stale = queue.SimpleQueue[str]()

    def has(self, worktree: str | None) -> bool:
        return self.repository.workspace_of(worktree).channel == self.channel

    def name_of(self, worktree: str | None) -> str:
        return self.repository.workspace_of(worktree).name

    def payload(self, event: Event) -> ActionPayload:
        return ActionPayload(self.repository.key, self.channel, event.id, event.digest)

    def refresh(self, event_id: str) -> None:
        self.stale.put(event_id)
        self.wakeup.set()

    def announce(
        self,
        hitl: SlackHitl,
        session: Session | str,
        intent: Posted,
        message: Message,
        text: str = "",
    ) -> Posted | None:
        """For all that is told of a session unasked. None if that stays on the machine."""
        return self.post_whole(intent, message, text) if hitl.may_post(session) else None

    def post_whole(self, intent: Posted, message: Message, text: str) -> Posted:
        """`message` shows `text`. If only its beginning, all of it goes up as a file."""
        posted = self.outbox.post(intent, message)
        if not fits(text := masked(text), TEXT_ROOM):
            name = f"{intent.kind}-{hex_of(intent.key)[:8]}.txt"
            try:
                self.outbox.upload(intent.key, name, shown(text).encode, posted.thread or posted.ts)
            except SlackApiError as error:
                if not is_lasting(error):
                    raise
                self.warn(f"A long text stays cut, as it cannot be uploaded: {explained(error)}")
        return posted

    def admit(
        self, member: str, attempt: str, about: str | None = None
    ) -> tuple[SlackHitl, str] | None:
        """A listed member's `SlackHitl` and name. Anyone else is audited."""
        settings = self.settings()
        hitl = self.repository.hitl(person := settings.person(member))
        if member in settings.users:
            return hitl, person
        hitl.note_refusal(attempt, about or self.channel)
        return None

    def require_owner(self, hitl: SlackHitl, member: str, post: Posted, attempt: str) -> None:
        if post.owner and post.owner != member:
            hitl.note_refusal(attempt, post.id)
            owner = self.settings().person(post.owner)
            raise NotPermittedError(f"Only {owner}, who started this session, acts in its thread.")


def read_content(hitl: SlackHitl, event: Event) -> CardContent:
    diff = None
    if event.is_proposal:
        with suppress(HitlError):
            diff = hitl.diff(event.id)
    return content_of(event, diff)
