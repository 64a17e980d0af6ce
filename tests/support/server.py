"""Runs `ace-hitl serve` on a free loopback port, and calls it."""

import json
import re
import signal
from contextlib import contextmanager
from http.client import HTTPConnection
from urllib.parse import parse_qs, urlsplit

import httpx2

from support.commands import TIMEOUT_S


class Server:
    """`client` has the token and takes paths from the root; `api` takes them from /api/v1."""

    def __init__(self, tree, *options, env=None):
        self._tree, self._options, self._env = tree, options, env
        self.port = 0
        self.start()

    def start(self):
        """After `stop`, on the same port."""
        arguments = ("serve", "--port", self.port, "--json", *self._options)
        self.running = self._tree.start(*arguments, env=self._env)
        line = self.running.process.stdout.readline()
        assert line, self.running.finish(None).err
        self.printed = json.loads(line)
        self.url, self.sign_in = self.printed["url"], self.printed["sign_in"]
        self.port = urlsplit(self.url).port
        [self.token] = parse_qs(urlsplit(self.sign_in).query).get("token", ["none"])
        self.headers = {"Authorization": f"Bearer {self.token}"}
        self._clients = []
        self.client, self.anonymous = self.connect(headers=self.headers), self.connect()
        self.api = self.connect("/api/v1", headers=self.headers)

    def connect(self, prefix="", **options):
        client = httpx2.Client(
            base_url=self.url + prefix, timeout=TIMEOUT_S, trust_env=False, verify=False, **options
        )
        self._clients.append(client)
        return client

    def signed_in(self, token):
        """A client that calls as the page does."""
        welcome = self.anonymous.post("/sign-in", data={"token": token}).text
        return self.connect(headers={"Ace-Sign-In": re.search('data-key="(.+?)"', welcome)[1]})

    def poll(self, path, body):
        """Sends a POST under /api/v1, and does not wait for its response."""
        connection = HTTPConnection("127.0.0.1", self.port, timeout=TIMEOUT_S)
        self._clients.append(connection)
        connection.request("POST", f"/api/v1{path}", json.dumps(body), self.headers)
        return Poll(connection)

    def stop(self, how=signal.SIGTERM):
        """Returns the command's result."""
        self.running.process.send_signal(how)
        try:
            return self.running.finish(None if how == signal.SIGKILL else 0)
        finally:
            for client in self._clients:
                client.close()

    def restart(self):
        self.stop()
        self.start()

    @contextmanager
    def stream(self):
        """Gives an iterator of each server-sent event's name and value."""
        with self.api.stream("GET", "/stream") as response:
            assert response.status_code == 200
            yield frames(response.iter_lines())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.running.process.returncode is None:
            log = self.stop().err
            assert "unexpected" not in log, log


class Poll:
    def __init__(self, connection):
        self._connection, self.disconnect = connection, connection.close

    def finish(self):
        with self._connection.getresponse() as response:
            return response.status, json.load(response)


def ask(server, question="Go ahead?", **fields):
    return server.api.post("/events", json={"question": question, **fields}).json()["id"]


def code_of(response):
    return response.status_code, response.json()["error"]["code"]


def frames(lines):
    for line in lines:
        if line.startswith("event: "):
            yield line.removeprefix("event: "), json.loads(next(lines).removeprefix("data: "))
