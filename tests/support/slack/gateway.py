"""The address that the product is given: the Web API, uploads and response URLs."""

import json
import threading
import uuid
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from support.slack import limits
from support.slack.emulator import APP, BOT, BOT_USER
from support.slack.web_api import BOT_TOKEN, name_parts, refusal

_JSON_IN_FORMS = ("blocks", "attachments", "metadata", "view", "files")
_USES_OF_A_RESPONSE_URL = 5


@dataclass
class Failure:
    """`left` counts down as it happens."""

    method: str
    how: object
    left: float
    containing: str


@dataclass
class Call:
    """`outcome` is `ok`, Slack's error, or the failure that was injected."""

    method: str
    arguments: dict
    outcome: object


@dataclass
class _Origin:
    channel: str
    user: str
    clicked: object
    uses: int = 0
    first_reply: str | None = None


class Gateway(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, slack):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.slack, self.url = slack, f"http://127.0.0.1:{self.server_port}"
        self.failures, self._origins = [], {}
        threading.Thread(target=self.serve_forever, args=(0.02,)).start()

    def close(self):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        self.slack.faults.append("The stand-in itself failed: see stderr.")
        super().handle_error(request, client_address)

    def _injected(self, method, arguments):
        said = json.dumps(arguments, ensure_ascii=False)
        for failure in self.failures:
            if failure.left and failure.method in (method, "*") and failure.containing in said:
                failure.left -= 1
                return failure.how
        return None

    def api(self, method, token, arguments):
        """The status, the body and the headers, or None to hang up."""
        how = self._injected(method, arguments)
        if how in (None, "lost"):
            reply = self.slack.api.call(method, token, arguments)
        else:
            reply = refusal({429: "ratelimited", 500: "internal_error"}.get(how, how))
        self.slack.calls.append(Call(method, arguments, how or reply.get("error", "ok")))
        headers = {"Content-Type": "application/json; charset=utf-8"}
        if token == BOT_TOKEN:
            headers["x-oauth-scopes"] = ",".join(sorted(self.slack.scopes))
        if how == 429:
            headers["Retry-After"] = "1"
        status = how if isinstance(how, int) else 200
        return None if how == "lost" else (status, json.dumps(reply).encode(), headers)

    def response_url(self, channel, user, clicked=None):
        path = f"/respond/{uuid.uuid4().hex}"
        self._origins[path] = _Origin(channel, user, clicked)
        return self.url + path

    def respond(self, path, message):
        origin = self._origins[path]
        origin.uses += 1
        if origin.uses > _USES_OF_A_RESPONSE_URL:
            self.slack.api.refuse("response_url", "used_url", [])
            return 404, b"used_url", {}
        how = self._injected("response_url", message)
        error = None if how not in (None, "lost") else self.publish(origin, message)
        self.slack.calls.append(Call("response_url", message, how or error or "ok"))
        if how == "lost":
            return None
        status = how if isinstance(how, int) else 400 if how or error else 200
        return status, str(how or error or "ok").encode(), {}

    def reply_in_acknowledgement(self, url, message):
        self.publish(self._origins[urlsplit(url).path], message)

    def first_reply(self, url):
        origin = self._origins[urlsplit(url).path]
        return origin.first_reply and self.slack.message(origin.channel, origin.first_reply)

    def publish(self, origin, message):
        """Slack's error, if any. After a click it replaces the message, unless told not to."""
        api, clicked = self.slack.api, origin.clicked
        if broken := limits.in_message(message):
            return api.refuse("response_url", *broken)["error"]
        name_parts(message.get("blocks"))
        deletes = clicked and message.get("delete_original")
        if not (deletes or message.get("text") or message.get("blocks")):
            return api.refuse("response_url", "no_text", [])["error"]
        if deletes or (clicked and message.get("replace_original", True)):
            self._replace(clicked, None if deletes else message)
        elif message.get("response_type") == "in_channel":
            sender = {"channel": origin.channel, "bot_id": BOT, "app_id": APP}
            ts = self.slack.emulator.must(BOT_USER, "chat.postMessage", **message | sender)["ts"]
            origin.first_reply = origin.first_reply or ts
        else:
            ts = api.post_ephemeral(origin.channel, origin.user, message)
            origin.first_reply = origin.first_reply or ts
        return None

    def _replace(self, old, new):
        if not old.is_ephemeral:
            method = "chat.update" if new else "chat.delete"
            self.slack.emulator.call(BOT_USER, method, **new or {}, channel=old.channel, ts=old.ts)
            return
        kept = self.slack.api.ephemeral
        shown = {"text": new.get("text", ""), "blocks": new.get("blocks", [])} if new else None
        kept[:] = [m | shown if m["ts"] == old.ts else m for m in kept if new or m["ts"] != old.ts]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        gateway, address = self.server, urlsplit(self.path)
        length = int(self.headers.get("Content-Length", 0))
        if len(body := self.rfile.read(length)) < length:
            return
        with gateway.slack.changing():
            if address.path.startswith("/upload/"):
                reply = (*gateway.slack.emulator.request(BOT_USER, "POST", address.path, body), {})
            elif address.path.startswith("/respond/"):
                reply = gateway.respond(address.path, json.loads(body))
            else:
                arguments = self._arguments(address.query, body)
                token = self.headers.get("Authorization", "").removeprefix("Bearer ")
                token = arguments.pop("token", token)
                reply = gateway.api(address.path.removeprefix("/api/"), token, arguments)
        if reply:
            with suppress(OSError):
                self._send(*reply)

    def do_GET(self):
        self.do_POST()

    def _arguments(self, query, body):
        is_json = self.headers.get_content_type() == "application/json"
        given = json.loads(body or "{}") if is_json else dict(parse_qsl(body.decode()))
        return {
            key: json.loads(value) if key in _JSON_IN_FORMS and isinstance(value, str) else value
            for key, value in (dict(parse_qsl(query)) | given).items()
            if value is not None
        }

    def _send(self, status, body, headers):
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
