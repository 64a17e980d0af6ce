"""Managed sessions through the HTTP API."""

# ruff: noqa: F811

from support.acp import agents, is_alive  # noqa: F401
from support.commands import eventually
from support.server import Server, ask, code_of
from support.slow_checkout import slow_checkout


def test_a_session_from_its_start_to_its_clearing(main, agents, tmp_path):
    side = main.worktree("side")
    (tmp_path / "other").mkdir()
    agents.add_settings(f"workspaces: {{side: {side.path}, other: {tmp_path / 'other'}}}")
    agents.add_settings("max_sessions: 1")
    main.run("session", "ping", "--session", "own")

    with Server(main) as server:
        api = server.api

        def start(**fields):
            return api.post("/sessions", json={"prompt": "Two\nlines"} | fields)

        assert api.get("/agents").json()[0] == "scripted"
        assert [each["name"] for each in api.get("/workspaces").json()] == ["side"]
        for fields in ({"agent": "/bin/sh"}, {"workspace": str(side.path)}, {"workspace": "other"}):
            assert code_of(start(**fields)) == (404, "not_found")
        for fields in ({"agent": ["sh"]}, {"cwd": "/"}, {"argv": ["sh"]}, {"prompt": " "}):
            assert code_of(start(**fields)) == (422, "invalid_input")
        assert server.anonymous.post("/api/v1/sessions", json={"prompt": "Go"}).status_code == 401
        for verb in ("stop", "restart"):
            assert code_of(api.post(f"/sessions/own/{verb}")) == (409, "not_managed")
        assert [each["id"] for each in api.get("/sessions").json()] == ["own"]

        with slow_checkout(main) as has_begun:
            body = {"prompt": "Two\nlines", "workspace": "side", "new_worktree": True}
            starting = server.poll("/sessions", body)
            eventually(has_begun)
            assert api.post(f"/events/{ask(server)}/answer", json={"answer": "Yes"}).is_success
        status, started = starting.finish()
        first = started["id"]
        assert (status, started["managed"]["started_via"]) == (201, "http")
        assert code_of(start()) == (409, "session_limit")
        agents.reply_with(first, "Two\nlines")
        assert agents.received()[0]["cwd"] == started["worktree"] != str(side.path)

        restarted = api.post(f"/sessions/{first}/restart")
        second = restarted.json()
        assert (restarted.status_code, second["managed"]["replaces"]) == (201, first)
        assert code_of(api.post(f"/sessions/{first}/restart")) == (409, "invalid_state")
        agents.reply_with(second["id"], "Two\nlines")

        server.restart()
        api, path = server.api, f"/sessions/{second['id']}"
        assert api.post(f"{path}/pause").json()["status"] == "paused"
        assert not api.post(f"{path}/resume").json()["paused"]
        assert api.post(f"{path}/stop").json()["status"] in ("stopping", "stopped")
        assert code_of(api.post(f"{path}/messages", json={"text": "Hi"})) == (409, "invalid_state")
        assert api.post(f"{path}/clear").json()["status"] == "cleared"
    assert not any(is_alive(run["pid"]) for run in agents.received())
