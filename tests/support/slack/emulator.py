"""The emulator's process. One serves all the tests of a pytest worker."""

import atexit
import itertools
import json
import shutil
import subprocess
from functools import cache
from http.client import HTTPConnection
from pathlib import Path

from support.commands import TIMEOUT_S

NODE = shutil.which("node")
SCRIPT = Path(__file__).parents[2] / "services/node/slack.js"
TEAM, APP, BOT, BOT_USER = "T000000001", "A0HITL0001", "B0HITL0001", "U0HITLBOT1"
PEOPLE = ("owner", "colleague", "stranger")
# The emulator allows a token 5,000 calls an hour, so each member takes turns among several.
_TOKENS_EACH = 40


def _seed():
    bot = {"bot_id": BOT, "bot_user_id": BOT_USER, "app_id": APP}
    app = {"client_id": "1.1", "client_secret": "-", "name": "hitl", "redirect_uris": [], **bot}
    tokens = [
        {"token": f"{member}-{turn}", "user": member, **(bot if member == BOT_USER else {})}
        for member in (*PEOPLE, BOT_USER)
        for turn in range(_TOKENS_EACH)
    ]
    return {"users": [{"name": name} for name in PEOPLE], "oauth_apps": [app], "tokens": tokens}


class Emulator:
    def __init__(self):
        assert NODE, "This needs Node 20 or later, and `npm ci` in tests/services/node."
        command = [NODE, SCRIPT, json.dumps(_seed())]
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env={})
        atexit.register(process.communicate)
        self.port = int(process.stdout.readline())
        self._turns = itertools.count()
        self.ids = {name: self.call(name, "auth.test")["user_id"] for name in PEOPLE}

    def call(self, member, method, /, **arguments):
        status, body = self.request(member, "POST", f"/api/{method}", json.dumps(arguments))
        return json.loads(body) if status == 200 else {"ok": False, "error": "unknown_method"}

    def must(self, member, method, /, **arguments):
        reply = self.call(member, method, **arguments)
        assert reply["ok"], (method, reply)
        return reply

    def whole(self, channel):
        """Every message, oldest first. A parent gets the two fields that the emulator omits."""
        found = self.must("owner", "conversations.history", channel=channel, limit=1000)["messages"]
        for parent in [message for message in found if message.get("reply_count")]:
            thread = self.must("owner", "conversations.replies", channel=channel, ts=parent["ts"])
            parent |= {"thread_ts": parent["ts"], "latest_reply": thread["messages"][-1]["ts"]}
            found += thread["messages"][1:]
        return sorted(found, key=lambda message: message["ts"])

    def request(self, member, verb, path, body=None):
        token = f"{member}-{next(self._turns) % _TOKENS_EACH}"
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        connection = HTTPConnection("127.0.0.1", self.port, timeout=TIMEOUT_S)
        try:
            connection.request(verb, path, body, headers)
            response = connection.getresponse()
            return response.status, response.read()
        finally:
            connection.close()


shared = cache(Emulator)
