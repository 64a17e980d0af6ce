"""Replies that are lost on their way from a server, and requests that are sent again."""

import threading
from contextlib import contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from ace_hitl.workspace.connection import Endpoint


@pytest.fixture
def sent_twice(monkeypatch):
    """Has this process send each request twice. Gives the names of the verbs that were sent."""
    post, sent = Endpoint.post, set()

    def twice(endpoint, verb, body, abandoned):
        sent.add(verb)
        post(endpoint, verb, body, abandoned)
        return post(endpoint, verb, body, abandoned)

    monkeypatch.setattr(Endpoint, "post", twice)
    return sent


@contextmanager
def proxy(server, passed_on):
    """`passed_on` is given each verb's name and reply, and gives the reply, or None to lose it."""

    class Relay(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            upstream = HTTPConnection("127.0.0.1", server.port)
            upstream.request(
                "POST", self.path, body, {"Authorization": self.headers["Authorization"]}
            )
            reply = passed_on(self.path.rpartition("/")[2], upstream.getresponse().read().decode())
            upstream.close()
            if reply is not None:
                self.wfile.write(f"HTTP/1.0 200 OK\r\n\r\n{reply}".encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Relay) as relay:
        threading.Thread(target=relay.serve_forever, args=(0.01,), daemon=True).start()
        yield {"ACE_HITL_URL": f"http://127.0.0.1:{relay.server_port}"}
        relay.shutdown()
