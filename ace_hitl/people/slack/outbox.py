"""Writes to one channel, so that nothing is posted twice and nothing is lost.

Slack has no key for a repeated post. So the ledger notes the intention first, and the message
carries that note's key. After a crash or a broken connection, the channel is searched for the key,
and the message is posted again only if it is not there.

What a thread refuses, as when it has been locked, goes to the top level at the next try.
"""

import math
import time
from collections.abc import Callable, Iterator
from typing import Any

from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError

from ace_hitl.model.ids import hex_of
from ace_hitl.model.slack import Posted
from ace_hitl.people.slack import notes
from ace_hitl.people.slack.blocks import Message
from ace_hitl.people.slack.faults import (
    ChannelClosedError,
    ThreadClosedError,
    code_of,
    is_of_the_message,
    is_restriction,
    was_refused,
)
from ace_hitl.people.slack.markup import file_name
from ace_hitl.server.slack.repositories import Ledger

SKEW_S = 3600
"""How far our clock may be ahead of Slack's."""
_PAGE = 200
_CLOSED_S = 600
"""How long a thread that refused a reply is passed over."""

Raw = dict[str, Any]


class Outbox:
    def __init__(self, client: WebClient, bot: str, channel: str, ledger: Ledger, sender: str):
        """`sender` tells apart the repositories that share a channel."""
        self._client, self._bot, self._channel = client, bot, channel
        self._ledger, self._sender = ledger, sender
        self._closed_at: dict[str | None, float] = {}

    def if_open(self, thread: str | None) -> str | None:
        is_open = time.monotonic() - self._closed_at.get(thread, -math.inf) > _CLOSED_S
        return thread if is_open else None

    def post(self, intent: Posted, message: Message) -> Posted:
        """If its key has been posted, this gives that post, as it was noted then."""
        if earlier := self.find(intent.key):
            return earlier
        thread = self.if_open(intent.thread)
        intent = self._ledger.put(intent._replace(thread=thread, ts=None, tried_at=time.time()))
        try:
            reply = self._client.chat_postMessage(
                channel=self._channel,
                thread_ts=intent.thread,
                metadata={"event_type": "ace_hitl_post", "event_payload": self._stamp(intent)},
                unfurl_links=False,
                unfurl_media=False,
                mrkdwn=False,
                parse="none",
                **message.arguments(),
            )
        except Exception as error:
            if was_refused(error):
                self._ledger.drop(intent.key)
            if is_restriction(error):
                raise self._closed(thread, code_of(error)) from None
            raise
        return self._ledger.put(intent._replace(ts=reply["ts"]))

    def _closed(self, thread: str | None, code: str) -> Exception:
        if thread:
            self._closed_at[thread] = time.monotonic()
            return ThreadClosedError(f"Slack said {code}, so the channel gets it, not its thread.")
        return ChannelClosedError(
            f"Slack said {code}. Let the app post in the channel, under its posting permissions."
        )

    def find(self, key: str) -> Posted | None:
        """This settles any doubt."""
        post = self._ledger.get(key)
        if not post or post.ts:
            return post
        stamp = self._stamp(post)
        return self._resolve(
            post, lambda raw: raw.get("metadata", {}).get("event_payload") == stamp
        )

    def _stamp(self, post: Posted) -> dict[str, str]:
        """With the time, so that what a lost ledger once posted is not taken for this."""
        return {"key": hex_of(ascii((self._sender, post.key, post.tried_at)))[:32]}

    def _resolve(self, post: Posted, is_it: Callable[[Raw], bool]) -> Posted | None:
        for raw in self.read(post.thread, post.tried_at - SKEW_S):
            if raw.get("user") == self._bot and is_it(raw):
                return self._ledger.put(post._replace(ts=raw["ts"]))
        self._ledger.drop(post.key)
        return None

    def update(self, ts: str, message: Message) -> None:
        self._client.chat_update(channel=self._channel, ts=ts, parse="none", **message.arguments())

    def withdraw(self, ts: str, stub: Message, *, may_delete: bool = True) -> None:
        """Takes the buttons off a message that Slack would not update, as far as it lets us."""
        steps: list[Callable[[], object]] = [lambda: self.update(ts, stub)]
        steps += [lambda: self._client.chat_delete(channel=self._channel, ts=ts)] * may_delete
        for step in steps:
            try:
                step()
                return
            except SlackApiError as error:
                if not is_of_the_message(error):
                    raise

    def upload(self, of: str, name: str, read: Callable[[], bytes], thread: str | None) -> None:
        """Once for each `of` and `name`. A file has no metadata, so its title stands in."""
        key = f"file/{of}/{name}"
        name, thread = file_name(name), self.if_open(thread)
        if self._ledger.mark(key):
            return
        doubt = self._ledger.get(key)
        is_there = doubt and self._resolve(
            doubt, lambda raw: any(file.get("title") == name for file in raw.get("files", ()))
        )
        if not is_there and (content := read()):  # Slack takes no empty file.
            self._ledger.put(Posted(key, thread, tried_at=time.time()))
            try:
                self._client.files_upload_v2(
                    channel=self._channel, thread_ts=thread, file=content, filename=name, title=name
                )
            except Exception as error:
                if was_refused(error):
                    self._ledger.drop(key)
                if thread and "thread" in code_of(error) and is_restriction(error):
                    raise self._closed(thread, code_of(error)) from None
                raise
        self._ledger.set_mark(key)
        self._ledger.drop(key)

    def post_ephemeral(self, member: str, said: str | Message, thread: str | None = None) -> None:
        thread = self.if_open(thread)
        for message in notes.reply(said) if isinstance(said, str) else [said]:
            self._client.chat_postEphemeral(
                channel=self._channel, user=member, thread_ts=thread, **message.arguments()
            )

    def read(self, thread: str | None, oldest: float) -> Iterator[Raw]:
        """A thread, or else the top level. A thread that has been deleted is empty."""
        how: Raw = {"channel": self._channel, "limit": _PAGE, "include_all_metadata": True}
        how["oldest"] = f"{oldest:.6f}"
        client = self._client
        try:
            pages = (
                client.conversations_replies(ts=thread, **how)
                if thread
                else client.conversations_history(**how)
            )
            for page in pages:
                yield from page["messages"]
        except SlackApiError as error:
            if code_of(error) != "thread_not_found":
                raise
