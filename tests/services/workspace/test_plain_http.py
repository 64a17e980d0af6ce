"""No token goes to another host over plain HTTP, unless the user has said so.

`FAR` stands for that host: it is 127.0.0.1 as one number, which needs no look-up.
"""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from ace_hitl import Effect, Hitl, HitlError
from ace_hitl.model.alerts import Notice
from ace_hitl.model.plain_http import is_exposed
from ace_hitl.people.notifications import send
from ace_hitl.people.slack.client import web_client

from support.commands import eventually
from support.notifications import all_sent, configure_user, webhook

pytestmark = pytest.mark.filterwarnings("ignore:'imghdr' is deprecated")
FAR = "2130706433"
PRESSABLE = Notice("test", "shop", buttons=(("approve", "https://desk.example.net/act/pass"),))


@contextmanager
def redirecting():
    """Gives its port, and the paths that it was asked for."""
    paths = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            paths.append(self.path)
            self.send_response(200 if self.path == "/moved" else 307)
            self.send_header("Location", f"http://{FAR}:{self.server.server_port}/moved")
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server.server_port, paths
        server.shutdown()


def test_which_addresses_are_exposed():
    safe = ["http://localhost:1", "http://127.0.0.2", "http://[::1]:1", "https://a.example"]
    safe += ["http://[::ffff:127.0.0.1]", "HTTP://LOCALHOST"]
    exposed = ["http://a.example", "http://127.0.0.1.example", "http://192.0.2.1"]
    exposed += ["HTTP://a.example", "http://localhost@a.example", "http://localhost.example"]
    assert [url for url in safe + exposed if is_exposed(url)] == exposed


def test_the_client_sends_nothing_and_takes_no_detour(main, monkeypatch):
    with redirecting() as (port, paths):
        env = {"ACE_HITL_URL": f"http://{FAR}:{port}", "ACE_HITL_TOKEN": "made-up"}
        main.configure("allow_http: true\n", trusted=False)
        refused = main.run("ask", "Go?", env=env | {"ACE_HITL_ALLOW_HTTP": "0"}, code=2)
        assert "Nothing was sent" in refused.err
        assert "plain HTTP" in main.run("doctor", env=env, code=None).out
        assert paths == []

        env |= {"ACE_HITL_URL": f"http://127.0.0.1:{port}", "http_proxy": f"http://{FAR}:{port}"}
        for name, value in env.items():
            monkeypatch.setenv(name, value)
        with pytest.raises(HitlError, match="HTTP 307"):
            Hitl(main.path).counts()
        assert paths == ["/remote/v1/counts"]  # A proxy is asked for a whole URL.


def test_the_user_can_allow_it(team):
    agent, far = team.machine("builder"), {"ACE_HITL_URL": f"http://{FAR}:{team.server.port}"}
    event = agent.hitl(far | {"ACE_HITL_ALLOW_HTTP": "1"}).ask("Go?", effect=Effect(("true",)))
    team.machine("on-call", "operator").hitl().answer(event.id, "approve")
    configure_user("allow_http: true\n")
    assert agent.json("wait", event.id, env=far)["effect"]["state"] == "succeeded"


def test_a_server_invites_no_token_over_it(main):
    assert "allow_http" in main.run("serve", "--port", 0, "--host", "0.0.0.0", code=2).err
    configure_user("public_url: http://desk.example.net\n")
    refused = main.run("serve", "--port", 0, code=2)
    assert "public_url" in refused.err and not refused.out


@pytest.mark.parametrize("allowed", [False, True])
def test_no_button_leads_over_it(main, allowed):
    with webhook() as hook:
        configure_user(
            f"notify: ntfy://127.0.0.1:{hook.server_port}/phone?mode=private\nnotify_after: 0\n"
            f"public_url: http://desk.example.net\nallow_http: {allowed}\n"
        )
        main.ask("Go?", "--confirm")
        [message] = eventually(lambda: hook.got(""))
        all_sent()
    assert ("actions" in message) == allowed


def test_no_button_and_no_credential_goes_to_a_target_over_it(monkeypatch):
    with webhook() as hook:
        near, far = (f"{host}:{hook.server_port}" for host in ("127.0.0.1", FAR))
        for target in (
            f"ntfy://tk_madeup@{far}/phone?mode=private",
            f"json://me:made-up@{far}/hook",
            f"json://{far}/hook?+Authorization=made-up",
            f"gotify://{far}/madeup",
        ):
            assert "plain HTTP" in send(target, PRESSABLE)
        monkeypatch.setenv("http_proxy", f"http://{far}")
        assert "plain HTTP" in send(f"json://me:made-up@{near}/hook", PRESSABLE)
        monkeypatch.delenv("http_proxy")
        assert hook.posts == []

        allowing = PRESSABLE._replace(allows_http=True)
        for host, notice in ((far, PRESSABLE), (near, PRESSABLE), (far, allowing)):
            assert send(f"ntfy://{host}/phone?mode=private", notice) is None
        assert ["actions" in message for message in hook.got("")] == [False, True, True]

    with redirecting() as (port, paths):
        assert send(f"ntfy://127.0.0.1:{port}/phone?mode=private", PRESSABLE)
        assert paths == ["/"]


@pytest.mark.parametrize("host, proxy", [("slack.invalid", ""), ("127.0.0.1", "http://a.invalid")])
def test_nor_do_slacks_tokens(monkeypatch, host, proxy):
    monkeypatch.setenv("SLACK_API_URL", f"http://{host}/api/")
    monkeypatch.setenv("HTTPS_PROXY", proxy)
    with pytest.raises(HitlError, match="plain HTTP"):
        web_client("xoxb-made-up")
