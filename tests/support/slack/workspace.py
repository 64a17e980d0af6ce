"""The fixture `slack`: a workspace on loopback, with a fresh channel and three people in it.

    def test_approving(slack, main):          # tests/services/conftest.py has the fixture
        slack.start_bridge(main)
        main.ask("Deploy?", "--confirm")
        card = slack.find("Deploy?")
        slack.owner.click(card, "Approve")
        card.until(lambda now: not now.buttons)

See `Person` in people.py, `Message` in reading.py and `Dialog` in dialogs.py.
A test fails if the app broke one of Slack's limits or left an envelope unacknowledged.
No clock is enforced: not the three seconds of an acknowledgement or a trigger, nor any rate.
"""

import math
import threading
import time
import uuid
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest
import yaml

from ace_hitl.people.slack import manifest

from support.commands import TIMEOUT_S
from support.notifications import configure_user
from support.slack import emulator
from support.slack.emulator import BOT_USER, PEOPLE
from support.slack.gateway import Failure, Gateway
from support.slack.people import Person
from support.slack.reading import Message
from support.slack.sockets import Envelope, Sockets
from support.slack.web_api import APP_TOKEN, BOT_TOKEN, WebApi


class Slack:
    """`owner` and `colleague` are listed in `settings()`, and `stranger` is not.

    The app has what our manifest asks for, and no more.
    A test may change `scopes`, `app_scopes`, `command` and `page_size`. `calls` has each call that
    the app made, and `faults` each limit that it broke.
    """

    def __init__(self):
        self.emulator = emulator.shared()
        self.scopes, self.app_scopes = set(manifest.bot_scopes()), {"connections:write"}
        self.command, self.page_size, self.bot = "/hitl", 1000, BOT_USER
        self.calls, self.faults, self._bridges, self._seen = [], [], [], {}
        self._change, self._read, self._channels = threading.Condition(), {}, []
        self.owner, self.colleague, self.stranger = (Person(self, name) for name in PEOPLE)
        self.channel = self.new_channel()
        self.api, self.gateway, self.sockets = WebApi(self), Gateway(self), Sockets(self._wake)
        self.env = {
            "SLACK_BOT_TOKEN": BOT_TOKEN,
            "SLACK_APP_TOKEN": APP_TOKEN,
            "SLACK_API_URL": f"{self.gateway.url}/api/",
        }

    def new_channel(self, *, private=False, with_bot=True):
        call, name = self.emulator.must, uuid.uuid4().hex
        made = call("owner", "conversations.create", name=name, is_private=private)["channel"]["id"]
        members = [self.colleague.id, self.stranger.id, *[BOT_USER] * with_bot]
        call("owner", "conversations.invite", channel=made, users=",".join(members))
        self._channels.append(made)
        return made

    # The bridge

    def settings(self, **more):
        """Writes the user's settings. A key that is given as None is left out."""
        users = {person.id: person.name for person in (self.owner, self.colleague)}
        given = {"slack_channel": self.channel, "slack_users": users} | more
        kept = {key: value for key, value in given.items() if value is not None}
        configure_user(yaml.safe_dump(kept, sort_keys=False))

    def start_bridge(self, tree, *command, env=None, **settings):
        """Runs `ace-hitl slack`, or `command`, with `settings(...)`, until it has connected."""
        self.settings(**settings)
        before = self.sockets.connections
        bridge = tree.start(*command or ["slack"], env=self.env | (env or {}))
        self._bridges.append(bridge)
        self.until(lambda: self.sockets.connections > before or bridge.process.poll() is not None)
        assert bridge.process.poll() is None, bridge.finish(None).err
        return bridge

    def stop_bridge(self, bridge, *, kill=False):
        """Gives what it printed. Afterwards, mentions only enter the history."""
        (bridge.process.kill if kill else bridge.process.terminate)()
        self._bridges.remove(bridge)
        result = bridge.finish(None)
        self.sockets.disconnect(warn=False)
        return result

    # Reading

    def everything(self, channel=None):
        """The channel's messages and those of its threads, oldest first. None is ephemeral."""
        channel = channel or self.channel
        seen = self._seen.get(channel, "")
        return [Message(self, channel, raw) for raw in self.raw(channel) if raw["ts"] > seen]

    def scroll_past(self):
        """From now on, reading leaves out what has been posted so far, but for `now()`."""
        self._seen = {c: self.raw(c)[-1]["ts"] for c in self._channels if self.raw(c)}
        self.api.ephemeral.clear()

    def messages(self, channel=None):
        """The top level only. A message has `replies()`."""
        return [message for message in self.everything(channel) if not message.thread_ts]

    def having(self, *words, channel=None):
        """The app's messages that show all of `words` just now."""
        posted = [message for message in self.everything(channel) if message.user == BOT_USER]
        return [message for message in posted if all(word in message.text for word in words)]

    def find(self, *words, channel=None):
        """Waits for a message of the app's that shows all of `words`, and gives the latest."""
        return self.until(lambda: self.having(*words, channel=channel))[-1]

    def files(self, channel=None):
        """The bytes of each uploaded file, by name."""
        return {k: v for message in self.everything(channel) for k, v in message.files.items()}

    def transcript(self):
        shown = [message for channel in self._channels for message in self.everything(channel)]
        shown += [Message(self, raw["channel"], raw) for raw in self.api.ephemeral]
        return "\n".join(map(repr, shown))

    def until(self, look):
        """As `eventually`, but it wakes when Slack changes, and a failure shows the channels."""
        deadline = time.monotonic() + TIMEOUT_S
        while not (value := look()):
            assert not self.faults, "\n".join(self.faults)
            refused = [(call.method, call.outcome) for call in self.calls if call.outcome != "ok"]
            assert time.monotonic() < deadline, f"It never came.\n{self.transcript()}\n{refused}"
            with self._change:
                self._change.wait(0.05)
        return value

    # Trouble

    def fail(self, method, how, *, times=1, containing=""):
        """Fails the next calls of `method` whose arguments, as JSON, contain `containing`.

        `method` may be `*` or `response_url`. `how` is 429, 500, one of Slack's errors such as
        `expired_trigger_id`, or `lost`: Slack acts, and hangs up without a reply.
        `times=None` goes on until the result's `left` is set to 0.
        """
        failure = Failure(method, how, math.inf if times is None else times, containing)
        self.gateway.failures.append(failure)
        return failure

    def redeliver(self, envelope):
        """The same payload in a new envelope, as after an acknowledgement that came too late."""
        return self.deliver(Envelope(envelope.kind, envelope.payload, envelope.attempt + 1))

    @contextmanager
    def disconnected(self, *, warn=True):
        """Nothing is delivered inside the block, and it ends once the app has connected again.

        With `warn`, Slack asks for a new connection, as it does every few hours. Without, the
        connection just ends, which the SDK takes some seconds to notice.
        """
        with self.sockets.connecting:
            self.sockets.disconnect(warn=warn)
            yield
        self.until(lambda: self.sockets.open)

    # For the stand-in's own parts

    def deliver(self, envelope):
        self.sockets.send(envelope)
        self.until(lambda: envelope.is_acknowledged)
        return envelope

    @contextmanager
    def changing(self):
        with self._change:
            self._read.clear()
            yield
            self._read.clear()
            self._change.notify_all()

    def _wake(self):
        with self._change:
            self._change.notify_all()

    def raw(self, channel):
        with self._change:
            if channel not in self._read:
                self._read[channel] = self.emulator.whole(channel)
            return self._read[channel]

    def message(self, channel, ts):
        found = [raw for raw in [*self.raw(channel), *self.api.ephemeral] if raw["ts"] == ts]
        return Message(self, channel, found[0]) if found else None

    def download(self, file):
        status, data = self.emulator.request("owner", "GET", urlsplit(file["url_private"]).path)
        assert status == 200, data
        return data

    def check(self):
        sent = self.sockets.sent.values()
        unacknowledged = [f"Not acknowledged: {e.payload}" for e in sent if not e.is_acknowledged]
        assert not self.faults + unacknowledged, "\n".join(self.faults + unacknowledged)

    def close(self):
        printed = []
        for bridge in self._bridges:
            if not bridge.process.stderr.closed:
                bridge.process.kill()
                printed.append(bridge.process.communicate()[1].decode())
        self.sockets.close()
        self.gateway.close()
        print(*printed)
        assert "Traceback" not in "".join(printed), "".join(printed)


@contextmanager
def workspace():
    """For a fixture of a wider scope."""
    slack = Slack()
    try:
        yield slack
    finally:
        slack.close()
    slack.check()


@pytest.fixture
def slack(started):
    with workspace() as made:
        yield made
