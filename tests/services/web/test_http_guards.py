"""Starting the server, its token, and whom it lets in."""

import os
import pwd
import shutil
import socket
import stat
import time

import pytest

from support.server import Server, ask, code_of

PUBLIC = "https://desk.example.net"


@pytest.fixture
def server(main):
    main.configure(f"public_url: {PUBLIC}\n")
    with Server(main) as running:
        yield running


def test_every_route_but_health_needs_the_token(server):
    stranger = server.anonymous
    for path in ("/health", "/api/v1/health"):
        assert stranger.get(path).json()["ok"]
    paths = server.api.get("/openapi.json").json()["paths"]
    routes = [(method, path) for path in paths for method in paths[path] if "health" not in path]
    others = ("/api/v1/openapi.json", "/mcp", "/nothing", "/page/events/x", "/health/", "//")
    for method, path in (*routes, *(("GET", path) for path in others)):
        refused = stranger.request(method, server.url + path)
        assert code_of(refused) == (401, "unauthorized"), path
    assert "script-src 'self'" in refused.headers["content-security-policy"]
    assert stranger.get(f"/api/v1/events?token={server.token}").status_code == 401
    assert code_of(server.client.get("/nothing")) == (404, "not_found")
    assert code_of(server.api.delete("/events")) == (405, "method_not_allowed")

    guesses = [
        stranger.get("/api/v1/duty", headers={"Authorization": "Bearer x"}) for _ in range(21)
    ]
    assert [guess.status_code for guess in guesses] == [401] * 20 + [429]
    assert 0 < int(guesses[-1].headers["retry-after"]) <= 60
    assert server.api.get("/duty").status_code == 200
    assert stranger.get(server.sign_in).status_code == 200
    assert server.stop().err == ""


def test_only_our_own_hosts_and_origins_pass(server):
    def status(**headers):
        return server.api.get("/duty", headers=headers).status_code

    port = server.port
    for host in (f"localhost:{port}", f"LOCALHOST:{port}", f"[::1]:{port}", "desk.example.net"):
        assert status(Host=host) == 200
    for host in ("other.example", f"localhost.other.example:{port}", "localhost", "localhost:1"):
        assert status(Host=host) == 421
    assert server.anonymous.get("/health", headers={"Host": "other.example"}).status_code == 421
    for origin in (server.url, f"http://localhost:{port}", PUBLIC):
        assert status(Origin=origin) == 200
    for origin in (
        "null",
        "https://other.example",
        "http://127.0.0.1:1",
        "http://desk.example.net",
    ):
        assert status(Origin=origin) == 403


def test_a_sign_in_serves_no_other_site_and_lasts_thirty_days(home, server):
    stranger, event = server.anonymous, ask(server)
    assert stranger.get(f"/e/{event}").text == stranger.get("/").text
    assert stranger.get("/page/static/..%2Froutes.py").status_code in (404, 422)
    assert stranger.get("/page/static/%2E%2E/routes.py").status_code == 404
    assert stranger.post("/sign-in", data={"token": "wrong"}).status_code == 401
    for target in ("//other.example", "/\\other.example", "https://other.example", "/\t/x"):
        led = stranger.post("/sign-in", data={"token": server.sign_in, "next": target})
        assert 'data-next="/"' in led.text
    entered = stranger.get(f"{server.sign_in}&next=/e/{event}")
    assert f'data-next="/e/{event}"' in entered.text
    assert server.token not in entered.text and "set-cookie" not in entered.headers
    assert server.printed["public_sign_in"] == server.sign_in.replace(server.url, PUBLIC)

    browser = server.signed_in(server.token)
    key = browser.headers["Ace-Sign-In"]
    for forged in ({"Authorization": f"Bearer {key}"}, {"Ace-Sign-In": server.token}):
        assert stranger.get("/api/v1/duty", headers=forged).status_code == 401
    assert browser.post("/mcp", json={}).status_code == 401

    def answer(headers):
        return browser.post(f"/api/v1/events/{event}/answer", json={"answer": "a"}, headers=headers)

    for foreign in ({"Origin": "http://127.0.0.1:1"}, {"Sec-Fetch-Site": "same-site"}):
        assert code_of(answer(foreign)) == (403, "foreign_origin")
    followed = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    assert answer(followed).status_code == 403
    assert browser.get("/api/v1/duty", headers=followed).status_code == 200
    assert answer({"Origin": server.url}).json()["answered_via"] == "web"

    for path in (home / ".ace/hitl/sign-ins").iterdir():
        os.utime(path, (0, time.time() - 30 * 24 * 3600))
    assert browser.get("/api/v1/duty").status_code == 401


def test_a_new_token_ends_each_sign_in_and_none_needs_a_home(main, home):
    with Server(main) as server:
        earlier = server.signed_in(server.token).headers
    with Server(main, env={"ACE_HITL_TOKEN": "another-made-up-token"}) as server:
        assert server.anonymous.get("/page/about", headers=earlier).status_code == 401
        shutil.rmtree(home / ".ace/hitl/sign-ins")
        (home / ".ace/hitl/sign-ins").touch()
        browser = server.signed_in(server.token)
        assert [browser.post("/page/sign-out").status_code for _ in "12"] == [200, 401]
        assert "ends when this server stops" in server.stop().err


def test_no_body_is_too_much(server):
    def post(content):
        return server.api.post("/events", content=content)

    bodies = [
        b'{"question": "a\\ud800"}',
        b'{"question": "a\\u0000"}',
        b'{"question": "\xff"}',
        b'{"question": "a", "question": "b"}',
        b'{"question": "a", "expires": NaN}',
        b'{"question": "a", "expires": 1e999}',
        b'{"question": "a", "expires": %s}' % (b"9" * 400),
        b'{"question": "a", "expires": %s}' % (b"9" * 5000),
        b'{"question": "a", "confirm": "no"}',
        b"[" * 100_000,
        b"[]",
        b"",
    ]
    for body in bodies:
        assert code_of(post(body)) == (422, "invalid_input"), body[:50]
    assert post(b'\xef\xbb\xbf{\r\n\t"question": "Saved on Windows?"\r\n}').status_code == 201
    assert code_of(post(b" " * (8 * 2**20 + 1))) == (413, "too_large")
    assert code_of(post(b" " * 2**20 for _ in range(9))) == (413, "too_large")
    for name in ("%00", "%ff", "..%2F..", "x" * 5000, "%20"):
        for path in (f"/events/{name}", f"/threads/{name}", f"/events?folder={name}"):
            assert server.api.get(path).status_code in (200, 404, 422), path


def test_the_token_is_made_once_or_given(main, home):
    rivals = [main.start("serve", "--port", "0") for _ in "12"]
    links = [[each.process.stdout.readline() for _ in "12"][1].decode() for each in rivals]
    path = home / ".ace/hitl/token"
    assert {link.partition("?token=")[2] for link in links} == {path.read_text()}
    assert (stat.S_IMODE(path.stat().st_mode), os.listdir(path.parent)) == (0o600, ["token"])
    for each in rivals:
        each.kill()

    def refusal(code, *options, **env):
        return main.run("serve", "--port", "0", *options, env=env, code=code).err

    assert "ACE_HITL_TOKEN is empty" in refusal(2, ACE_HITL_TOKEN=" ")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port 0" in refusal(1, "--port", taken.getsockname()[1])
    path.write_bytes(b"\xef\xbb\xbfa+token&of-my-own-making\r\n")
    with Server(main) as server:
        assert server.token == "a+token&of-my-own-making"
        assert server.api.get("/duty").status_code == 200
    path.chmod(0o644)
    assert "chmod 600" in refusal(9)


def test_a_server_on_files_says_that_it_is_not_the_one_in_the_variable(main):
    with Server(main) as first:
        second = Server(main, env={"ACE_HITL_URL": first.url})
        assert "ignores ACE_HITL_URL" in second.stop().err


@pytest.mark.parametrize("module", ["fastapi", "markdown_it"])
def test_a_missing_package_is_named_with_all_the_others(main, tmp_path, module):
    (tmp_path / "sitecustomize.py").write_text(f"import sys; sys.modules[{module!r}] = None")
    refused = main.run("serve", "--port", "0", env={"PYTHONPATH": str(tmp_path)}, code=1)
    assert "pipx inject ace-hitl fastapi uvicorn markdown-it-py mcp" in refused.err


def test_the_servers_own_session_and_pane_are_not_its_callers(main, hitl):
    main.configure("provider: lab\nallow_self_answer: false\n")
    env = {"ACE_SESSION_ID": "own", "ACE_HITL_AGENT": "own", "GEMINI_CLI": "1"}
    env |= {"HERDR_SESSION": "w1", "HERDR_PANE": "p1", "ACE_HITL_TOKEN": "given-by-the-variable"}
    with Server(main, env=env) as server:
        assert server.token == "given-by-the-variable"
        event = hitl.show(ask(server))
        assert (event.session, event.request.provider, event.request.ref.pane) == (
            None,
            "local",
            None,
        )
        assert (
            server.api.post("/threads", json={"subject": "A", "summary": "B"}).json()["created_by"]
            == "human"
        )
        agent = server.connect("/api/v1", headers=server.headers | {"Ace-Session": "far"})
        asked = agent.post("/events", json={"question": "Mine?"}).json()
        assert [session.id for session in hitl.sessions.list()] == [asked["session"]] == ["far"]
        own = agent.post(f"/events/{asked['id']}/answer", json={"answer": "Yes"})
        assert code_of(own) == (403, "self_answer")
        hitl.sessions.tell("far", "Hello")
        assert "unread" in agent.post("/reports", json={"text": "Busy"}).headers["ace-warning"]


@pytest.mark.skipif(os.getuid() != 0, reason="only root could become another user")
def test_root_passes_over_the_worktrees_of_others(main):
    theirs, nobody = main.worktree("theirs"), pwd.getpwnam("nobody")
    hidden, own = theirs.ask()["id"], main.ask()["id"]
    for path in (theirs.path, *theirs.path.rglob("*")):
        os.chown(path, nobody.pw_uid, nobody.pw_gid)
    assert f"sudo -u '#{nobody.pw_uid}'" in theirs.run("serve", "--port", "0", code=9).err
    with Server(main) as server, server.stream() as frames:
        assert [event["id"] for event in server.api.get("/events").json()] == [own]
        assert server.api.get(f"/events/{hidden}").status_code == 404
        snapshot = next(frames)[1]
        assert [row["id"] for row in snapshot["events"]] == [own]
        assert any("runs as root" in problem for problem in snapshot["problems"])
