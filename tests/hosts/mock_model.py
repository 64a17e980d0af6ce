"""A model on loopback that a test plays, one turn at a time."""

import json
import queue
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

# A host can take many seconds just to start. The limit only keeps a failure from hanging.
HOST_TIMEOUT_S = 60


class Call(NamedTuple):
    """A turn that calls a tool: the host's own, or an MCP server's."""

    name: str
    arguments: dict
    server: str | None = None
    namespace: str | None = None


class Failure(NamedTuple):
    """In place of a turn: an HTTP error."""

    status: int
    body: dict


class Request(NamedTuple):
    """What the model can read: all of it, and what came since it last spoke."""

    text: str
    news: str


class MockModel(ThreadingHTTPServer):
    """Holds each request, as if thinking, until the test plays a turn: a text or a `Call`.

    A subclass gives the wire format, in `reply`.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.asked = 0
        self._requests = queue.SimpleQueue()
        self._held = None

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def next_request(self):
        """Waits for the host's next request."""
        try:
            request, self._held = self._requests.get(timeout=HOST_TIMEOUT_S)
        except queue.Empty:
            raise AssertionError("the host never asked its model") from None
        return request

    def request_with(self, text):
        """Waits for a request with this news. Those of other agents are left unanswered."""
        while text not in self.next_request().news:
            pass

    def play(self, turn):
        """Answers the request that came last."""
        self._held.put(turn)

    def does(self, turn):
        """Plays a turn, and returns the news that follows it."""
        self.play(turn)
        return self.next_request().news

    def next_turn(self, body, conversation, is_own):
        """For `reply`. `is_own` tells the model's own items in the conversation."""
        spoke = max((index for index, item in enumerate(conversation) if is_own(item)), default=-1)
        held = queue.SimpleQueue()
        self.asked += 1
        self._requests.put((Request(_text(body), _text(conversation[spoke + 1 :])), held))
        return held.get()

    def reply(self, path, body):
        """A list of server-sent events, a plain JSON object, a `Failure`, or None for a 404."""
        raise NotImplementedError


def _text(value):
    if isinstance(value, dict | list):
        return "\n".join(map(_text, value.values() if isinstance(value, dict) else value))
    return str(value)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        with suppress(ConnectionError):  # The test may have ended the host by now.
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            reply = self.server.reply(self.path.partition("?")[0], body)
            if reply is None:
                self.send_error(404)
            elif isinstance(reply, Failure):
                self._send("application/json", json.dumps(reply.body), reply.status)
            elif isinstance(reply, dict):
                self._send("application/json", json.dumps(reply))
            else:
                self._send("text/event-stream", "".join(map(_event, reply)))

    def _send(self, kind, text, status=200):
        body = text.encode()
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def _event(data):
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data)}\n\n"
