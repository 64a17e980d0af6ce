"""What a member of the workspace can do. Each act returns once the app has acknowledged it."""

import time
import uuid

from support.slack.dialogs import Dialog
from support.slack.emulator import APP, BOT_USER, TEAM
from support.slack.reading import Message, encoded, parts
from support.slack.sockets import Envelope


class Person:
    def __init__(self, slack, name):
        self._slack, self.name, self.id = slack, name, slack.emulator.ids[name]

    def say(self, text, thread=None, *, channel=None, raw=False):
        """Posts without a word to the app. `thread` is any message of the thread. `raw` text is
        sent as it is, and other text as Slack encodes what is typed."""
        slack = self._slack
        channel = thread.channel if thread else channel or slack.channel
        where = {"thread_ts": thread.thread_ts or thread.ts} if thread else {}
        wire = text if raw else encoded(text).replace("@hitl", f"<@{BOT_USER}>")
        with slack.changing():
            reply = slack.emulator.must(
                self.name, "chat.postMessage", channel=channel, text=wire, **where
            )
        return Message(slack, channel, reply["message"])

    def mention(self, text="", thread=None, *, channel=None, raw=False, **fields):
        """Says "@hitl TEXT", or TEXT if it has @hitl in it. While no app is connected, the message
        only enters the history. `fields` go into the event. The result is for `redeliver`."""
        name = f"<@{BOT_USER}>" if raw else "@hitl"
        text = text if name in text else f"{name} {text}".rstrip(" ")
        said = self.say(text, thread, channel=channel, raw=raw)
        event = {"type": "app_mention", "channel": said.channel, "event_ts": said.ts, "team": TEAM}
        payload = {
            "type": "event_callback",
            "team_id": TEAM,
            "api_app_id": APP,
            "event": said.raw | event | fields,
            "event_id": f"Ev{uuid.uuid4().hex[:10].upper()}",
            "event_time": int(time.time()),
            "authorizations": [{"team_id": TEAM, "user_id": BOT_USER, "is_bot": True}],
        }
        envelope = Envelope("events_api", payload)
        is_delivered = self._slack.sockets.open and "app_mentions:read" in self._slack.scopes
        return self._slack.deliver(envelope) if is_delivered else envelope

    def command(self, text="", *, channel=None, raw=False):
        """Runs the slash command. See `ask` for its reply."""
        slack, channel = self._slack, channel or self._slack.channel
        assert "commands" in slack.scopes, "Without the scope `commands`, there is no command."
        payload = {
            "command": slack.command,
            "text": text if raw else encoded(text),
            "team_id": TEAM,
            "api_app_id": APP,
            "channel_id": channel,
            "user_id": self.id,
            "user_name": self.name,
            "is_enterprise_install": "false",
            "response_url": slack.gateway.response_url(channel, self.id),
            "trigger_id": slack.api.trigger(self.id),
        }
        envelope = slack.deliver(Envelope("slash_commands", payload))
        if envelope.reply and (envelope.reply.get("text") or envelope.reply.get("blocks")):
            with slack.changing():
                slack.gateway.reply_in_acknowledgement(payload["response_url"], envelope.reply)
        return envelope

    def ask(self, text="", **how):
        """Runs the slash command, and gives the first reply to it, public or not: what came with
        the acknowledgement or by the response URL, or else the next ephemeral message."""
        slack, seen = self._slack, len(self.ephemeral_messages())
        url = self.command(text, **how).payload["response_url"]
        return slack.until(
            lambda: (
                slack.gateway.first_reply(url) or next(iter(self.ephemeral_messages()[seen:]), None)
            )
        )

    def click(self, message, label):
        """Clicks the one button that has `label` in its own, in any case. It must be on `message`
        as that was seen, so a second click on the same look is a double click."""
        slack = self._slack
        found = [
            (block, button)
            for block in message.blocks
            for button in parts(block, "button")
            if label.casefold() in button["text"]["text"].casefold()
        ]
        exact = [pair for pair in found if pair[1]["text"]["text"].casefold() == label.casefold()]
        assert len(exact or found) == 1, f"No one button '{label}' on {message}"
        [(block, button)] = exact or found
        assert message.raw.get("only_for", self.id) == self.id, f"{self.name} cannot see {message}"
        action = {key: button[key] for key in button if key not in ("confirm", "url")}
        container = {"type": "message", "message_ts": message.ts, "channel_id": message.channel}
        container["is_ephemeral"] = message.is_ephemeral
        if message.thread_ts:
            container["thread_ts"] = message.thread_ts
        return self.interact(
            "block_actions",
            container=container,
            channel={"id": message.channel},
            actions=[action | {"block_id": block["block_id"], "action_ts": f"{time.time():.6f}"}],
            state={"values": {}},
            response_url=slack.gateway.response_url(message.channel, self.id, message),
            # Slack leaves an ephemeral message out of the payload.
            **({} if message.is_ephemeral else {"message": message.raw}),
        )

    def interact(self, kind, **fields):
        user = {"id": self.id, "username": self.name, "name": self.name, "team_id": TEAM}
        payload = {"type": kind, "user": user, "team": {"id": TEAM}, "api_app_id": APP, **fields}
        if kind != "view_closed":
            payload["trigger_id"] = self._slack.api.trigger(self.id)
        return self._slack.deliver(Envelope("interactive", payload))

    @property
    def has_dialog(self):
        return bool(self._slack.api.views.get(self.id))

    def dialog(self):
        """Waits for one to open."""
        self._slack.until(lambda: self.has_dialog)
        return Dialog(self._slack, self)

    def ephemeral_messages(self):
        """The ephemeral messages that this person has been shown, oldest first."""
        kept = [raw for raw in self._slack.api.ephemeral if raw["only_for"] == self.id]
        return [Message(self._slack, raw["channel"], raw) for raw in kept]

    def told(self, *words):
        """Waits for an ephemeral message that has all of `words`, and gives the latest."""
        return self._slack.until(
            lambda: [m for m in self.ephemeral_messages() if all(word in m.text for word in words)]
        )[-1]
