"""The Web API, where the emulator differs from Slack. All else is passed on as it came.

The emulator takes any token, has no scopes that a test could change, lets a bot use a public
channel that it has not joined, ignores `oldest` and `latest`, does not page a thread, and cannot
list what only one person sees.
"""

import itertools
import uuid

from support.slack import limits
from support.slack.emulator import APP, BOT, BOT_USER
from support.slack.reading import parts

BOT_TOKEN, APP_TOKEN = "xoxb-stand-in", "xapp-stand-in"
_EPHEMERAL = itertools.count(1)
_POSTS = ("chat.postMessage", "chat.postEphemeral", "chat.update", "files.completeUploadExternal")
_READS = ("conversations.history", "conversations.replies")
# {kind} is `channels` or `groups`, as the channel is public or private.
_SCOPES = {
    "auth.test": None,
    "chat.delete": "chat:write",
    "chat.getPermalink": None,
    "chat.postEphemeral": "chat:write",
    "chat.postMessage": "chat:write",
    "chat.update": "chat:write",
    "conversations.history": "{kind}:history",
    "conversations.info": "{kind}:read",
    "conversations.join": "channels:join",
    "conversations.members": "{kind}:read",
    "conversations.replies": "{kind}:history",
    "files.completeUploadExternal": "files:write",
    "files.delete": "files:write",
    "files.getUploadURLExternal": "files:write",
    "files.info": "files:read",
    "reactions.add": "reactions:write",
    "reactions.remove": "reactions:write",
    "users.info": "users:read",
    "views.open": None,
    "views.update": None,
}


def refusal(error, **more):
    return {"ok": False, "error": error, **more}


def name_parts(blocks):
    """Slack gives an id to each block and each control that has none."""
    for block in blocks or []:
        block.setdefault("block_id", uuid.uuid4().hex[:5])
        for control in [*parts(block, "button"), *filter(None, [block.get("element")])]:
            control.setdefault("action_id", uuid.uuid4().hex[:5])


class WebApi:
    def __init__(self, slack):
        self._slack, self._emulator = slack, slack.emulator
        self._triggers, self._exchanged = {}, {}
        self.ephemeral, self.views = [], {}
        # By channel: what an admin has set, as `conversations.info` shows it.
        self.details = {}

    def call(self, method, token, arguments):
        if not token:
            return refusal("not_authed")
        if token not in (BOT_TOKEN, APP_TOKEN):
            return refusal("invalid_auth")
        if (token == APP_TOKEN) != (method == "apps.connections.open"):
            return refusal("not_allowed_token_type")
        if method == "apps.connections.open":
            return self._connect()
        if method not in _SCOPES:
            self._slack.faults.append(f"The stand-in does not know the scope of {method}.")
            return refusal("unknown_method")
        if refused := self._barred(method, arguments) or self._beyond_limits(method, arguments):
            return refused
        name_parts(arguments.get("blocks") or arguments.get("view", {}).get("blocks"))
        for attachment in arguments.get("attachments") or []:
            name_parts(attachment.get("blocks"))
        return self._pass_on(method, arguments)

    def _connect(self):
        if "connections:write" not in self._slack.app_scopes:
            return refusal("missing_scope", needed="connections:write", provided="")
        return {"ok": True, "url": self._slack.sockets.url}

    def _barred(self, method, arguments):
        channel, scopes = {}, self._slack.scopes
        if wanted := arguments.get("channel") or arguments.get("channel_id"):
            channel = self._emulator.call(BOT_USER, "conversations.info", channel=wanted)
            # To a bot, a private channel that it is not in does not exist.
            if not (channel := channel.get("channel")):
                return refusal("channel_not_found")
        kind = "groups" if channel.get("is_private") else "channels"
        if (needed := (_SCOPES[method] or "").format(kind=kind)) and needed not in scopes:
            return refusal("missing_scope", needed=needed, provided=",".join(sorted(scopes)))
        may_visit = method == "chat.postMessage" and "chat:write.public" in scopes
        if channel and not channel["is_member"] and method in _POSTS + _READS and not may_visit:
            return refusal("not_in_channel")
        return None

    def _beyond_limits(self, method, arguments):
        if method in _POSTS:
            broken = limits.in_message(arguments, is_update=method == "chat.update")
        elif method.startswith("views."):
            broken = limits.in_view(arguments.get("view"))
        elif method == "files.getUploadURLExternal":
            length = int(arguments.get("length", 0))
            too_large = "snippet_type" in arguments and length > 2**20
            broken = ("snippet_too_large", []) if too_large else None
            broken = broken if length else ("invalid_arguments", ["a file cannot be empty"])
        else:
            broken = None
        return broken and self.refuse(method, *broken)

    def refuse(self, where, error, details):
        self._slack.faults.append(f"{where}: {error} {details}")
        return refusal(error, response_metadata={"messages": [f"[ERROR] {d}" for d in details]})

    def _pass_on(self, method, arguments):
        if method in _READS:
            return self._read(method, arguments)
        if method == "views.open":
            return self._open(arguments)
        if method == "chat.postMessage":
            arguments = {**arguments, "bot_id": BOT, "app_id": APP}
        reply = self._emulator.call(BOT_USER, method, **arguments)
        if reply["ok"] and method == "conversations.info":
            reply["channel"] |= self.details.get(arguments["channel"], {})
        if reply["ok"] and method == "chat.postEphemeral":
            self.post_ephemeral(arguments["channel"], arguments["user"], arguments)
        if reply["ok"] and method == "views.update":
            for views in self.views.values():
                views[:] = [reply["view"] if v["id"] == reply["view"]["id"] else v for v in views]
        if reply["ok"] and method == "files.getUploadURLExternal":
            reply["upload_url"] = f"{self._slack.gateway.url}/upload/v1/{reply['file_id']}"
        return reply

    def post_ephemeral(self, channel, user, message):
        kept = {key: message[key] for key in ("text", "blocks", "thread_ts") if message.get(key)}
        own = {"ts": f"0.{next(_EPHEMERAL):06}", "user": BOT_USER, "only_for": user}
        self.ephemeral.append({**kept, **own, "channel": channel})
        return own["ts"]

    def trigger(self, user):
        trigger = uuid.uuid4().hex
        self._triggers[trigger] = user
        return trigger

    def _open(self, arguments):
        """The emulator's trigger lasts three seconds, and a busy machine must not fail a test.
        So it is made only now, and the emulator still sees to it that it works once."""
        given = arguments.get("trigger_id")
        if (user := self._triggers.get(given)) and given not in self._exchanged:
            made = self._emulator.must(BOT_USER, "views.generateTriggerId", user_id=user)
            self._exchanged[given] = made["trigger_id"]
        trigger = self._exchanged.get(given, "unknown")
        reply = self._emulator.call(
            BOT_USER, "views.open", view=arguments["view"], trigger_id=trigger
        )
        if reply["ok"]:
            self.views.setdefault(user, []).append(reply["view"])
        return reply

    def _read(self, method, arguments):
        found = self._slack.raw(arguments.get("channel"))
        if method == "conversations.history":
            head, found = [], [m for m in found[::-1] if m.get("thread_ts", m["ts"]) == m["ts"]]
        else:
            head = [m for m in found if m["ts"] == arguments.get("ts")]
            if not head:
                return refusal("thread_not_found")
            # The parent comes first whatever the range.
            found = [m for m in found if m.get("thread_ts") == head[0]["ts"] != m["ts"]]
        found = head + [message for message in found if _in_range(message["ts"], arguments)]
        start = int(arguments.get("cursor") or 0)
        end = start + min(int(arguments.get("limit") or 100), self._slack.page_size)
        page, has_more = found[start:end], end < len(found)
        if not _is_set(arguments.get("include_all_metadata")):
            page = [_without_payload(message) for message in page]
        cursor = {"next_cursor": str(end) if has_more else ""}
        return {"ok": True, "messages": page, "has_more": has_more, "response_metadata": cursor}


def _is_set(flag):
    return flag in (True, "1", "true")


def _in_range(ts, arguments):
    oldest, latest = float(arguments.get("oldest") or 0), float(arguments.get("latest") or "inf")
    at_an_end = _is_set(arguments.get("inclusive")) and float(ts) in (oldest, latest)
    return at_an_end or oldest < float(ts) < latest


def _without_payload(message):
    if "metadata" not in message:
        return message
    return {**message, "metadata": {"event_type": message["metadata"]["event_type"]}}
