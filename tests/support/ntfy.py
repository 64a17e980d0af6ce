"""A real ntfy server on loopback, and a phone that is subscribed to it."""

import json
import socket
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
import pytest

from support.commands import PROJECT, eventually
from support.notifications import configure_user, end_senders

PUBLIC = "https://spool.invalid"
"""Never called: `press` goes to the server itself, as a proxy would."""


@pytest.fixture(scope="module")
def ntfy():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    with (
        tempfile.TemporaryDirectory() as folder,
        httpx2.Client(base_url=f"http://{address}", trust_env=False) as client,
    ):
        config = Path(folder, "server.yml")
        config.write_text("visitor-request-limit-burst: 100000\n")
        command = [PROJECT / ".tools/bin/ntfy", "serve", "-c", config, "--listen-http", address]
        with subprocess.Popen(command, env={"HOME": folder}, stderr=subprocess.DEVNULL) as process:

            def is_up():
                with suppress(httpx2.TransportError):
                    return client.get("/v1/health").json()["healthy"]

            try:
                eventually(is_up)
                yield client
            finally:
                process.kill()


class Phone:
    def __init__(self, ntfy, topic):
        self._ntfy, self._topic, self._seen = ntfy, topic, 0
        self.url = f"ntfy://127.0.0.1:{ntfy.base_url.port}/{topic}?mode=private&format=markdown"

    def messages(self):
        lines = self._ntfy.get(f"/{self._topic}/json?poll=1").text.splitlines()
        return [json.loads(line) for line in lines]

    def next(self):
        message = eventually(lambda: self.messages()[self._seen :])[0]
        self._seen += 1
        return message


@pytest.fixture
def phone(ntfy, home, tmp_path):
    phone = Phone(ntfy, tmp_path.name)
    configure_user(f"provider: local\nnotify: {phone.url}\nnotify_after: 0\npublic_url: {PUBLIC}\n")
    yield phone
    end_senders()


def press(server, url, method="POST"):
    headers = {"Host": "spool.invalid", "Origin": "https://ntfy.invalid"}
    headers |= {"Sec-Fetch-Site": "cross-site"}
    return server.anonymous.request(method, urlsplit(url).path, headers=headers)
