"""Targets on loopback, and the senders that a test's commands leave behind."""

import json
import os
import signal
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from support.commands import TIMEOUT_S, eventually


def configure_user(text):
    folder = Path.home() / ".ace/hitl"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "new").write_bytes(text.encode())
    (folder / "new").replace(folder / "config.yml")


def senders():
    """Only those that this test's commands started, which have its scratch HOME."""
    found, own = [], f"\0HOME={Path.home()}\0".encode()
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            is_sender = b"alerts.sender" in (process / "cmdline").read_bytes()
            if is_sender and own in b"\0" + (process / "environ").read_bytes():
                found.append(int(process.name))
    return found


def all_sent():
    eventually(lambda: not senders())


def end_senders():
    for pid in senders():
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    all_sent()


class Webhook(ThreadingHTTPServer):
    """Keeps what is posted. Paths in `broken` get a 500, and `/slow` waits to be let go."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.posts, self.broken, self.let_go = [], set(), threading.Event()

    def url(self, path, login=""):
        return f"json://{login}127.0.0.1:{self.server_port}/{path}?rto={TIMEOUT_S}"

    def got(self, path):
        return [body for where, body in self.posts if where == path]

    def titles(self, path):
        return [body["title"] for body in self.got(path)]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        path = self.path.strip("/")
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if actions := self.headers["X-Actions"]:  # Where ntfy takes its buttons.
            body["actions"] = json.loads(actions)
        self.server.posts.append((path, body))
        if path == "slow":
            self.server.let_go.wait(TIMEOUT_S)
        with suppress(OSError):
            self.send_response(500 if path in self.server.broken else 200)
            self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def webhook():
    with Webhook() as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield server
        finally:
            end_senders()
            server.let_go.set()
            server.shutdown()
