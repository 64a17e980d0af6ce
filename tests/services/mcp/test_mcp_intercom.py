"""agent-intercom's tools, beyond its scenarios, which are in test_intercom_mcp.py.

A server takes a second to start, so one serves them all. Each test has its own session, and a new
repository in the server's folder.
"""

import shutil
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from support.commands import Tree
from support.mcp import allow, awaited, finish, serving

OLD, NEW = "one\ntwo\n", "one\n2\n"
EDIT = "--- a/a.txt\n+++ b/a.txt\n@@ -1,2 +1,2 @@\n one\n-two\n+2\n"
TYPED = 'Use  "v2", not  012345: $HOME \\n\n  - and this line'


@pytest.fixture(scope="module")
def server():
    with tempfile.TemporaryDirectory(prefix="hitl-") as name:
        top = Path(name).resolve()
        (top / "main").mkdir()
        (top / "git").symlink_to(shutil.which("git"))
        env = {"HOME": str(top), "PATH": str(top), "GIT_CONFIG_NOSYSTEM": "1"}
        tree = Tree(top / "main", [])
        with serving(tree, "--tools", "intercom", env=env, inherit=False) as agent:
            yield tree.path, agent


@pytest.fixture
def main(server, started, home, monkeypatch):
    path, _ = server
    monkeypatch.setenv("HOME", str(path.parent))  # Where the proof of an approval is left.
    for entry in path.iterdir():
        shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
    (path / "a.txt").write_text(OLD)
    tree = Tree(path, started)
    tree.git("init", "-q", "--template=", "-b", "main")
    return tree


@pytest.fixture
def agent(server, main, session):
    server[1].meta = {"threadId": session}
    return server[1]


@pytest.fixture
def session(request):
    return request.node.name[:40]


def answered(tree, call, answer):
    said = tree.run("update", awaited(tree), "--answer", answer)
    return finish(call), said.out


def clearance(agent, tree, answer, diff=EDIT, file_path="a.txt", **more):
    call = agent.start("check_clearance", title="Change", diff=diff, file_path=file_path, **more)
    return answered(tree, call, answer)[0]


def test_the_nine_tools_keep_their_names_and_arguments(agent):
    schemas = {name: tool.input_schema for name, tool in agent.tools().items()}
    assert {
        name: " ".join(key + "*" * (key in s.get("required", ())) for key in s["properties"])
        for name, s in schemas.items()
    } == {
        "ping": "status_message progress_snapshot",
        "broadcast": "message* level thread_ts",
        "transmit": "prompt_text* prompt_type elapsed_seconds actions_taken",
        "standby": "message timeout_seconds",
        "check_clearance": "title* diff* file_path* description risk_level snippets",
        "check_diff": "request_id* force",
        "auto_check": "tool_name* kind context",
        "switch_freq": "mode*",
        "reboot": "session_id",
    }


def test_a_ping_records_progress_and_says_whether_stalls_are_watched(agent, main, session):
    steps = [{"label": "Build", "status": "in_progress"}]
    agent.call("ping", status_message="Building", progress_snapshot=steps)
    shown = main.json("session", "show", session)
    assert (shown["message"], shown["progress"]) == ("Building", steps)
    main.configure("stall_after: 0\n")
    assert not agent.call("ping")["stall_detection_enabled"]


def test_a_decision_may_be_typed_as_a_number_or_a_refusal(agent, main, hitl):
    for answer, decision in (("1", "continue"), ("Stop", "stop"), ("no", "stop")):
        call = agent.start("transmit", prompt_text="Go on?", elapsed_seconds=9)
        hitl.answer(awaited(main), answer)
        assert finish(call) == {"decision": decision}


def test_the_command_line_offers_a_rule_after_an_approval_only(agent, main):
    policy = allow(main, "allow: [git status]\n")
    for answer in ("approve", "reject"):
        call = agent.start("auto_check", tool_name="cargo test", kind="terminal_command")
        got, said = answered(main, call, answer)
        assert got["auto_approved"] == ("policy save" in said) == (answer == "approve")
    assert policy.read_text() == "allow: [git status]\n"


def test_errors_are_results_with_agent_intercoms_codes(agent, main):
    assert agent.call("check_diff", request_id="zzzzzz")["error_code"] == "request_not_found"
    for code, diff, path in (("path_violation", "x\n", "../x"), ("invalid_diff", "x\n", "a.txt")):
        got = agent.call("check_clearance", title="T", diff=diff, file_path=path)
        assert (got["status"], got["error_code"]) == ("error", code)
    lines = "".join(f"{number}\n" for number in range(9))
    (main.path / "a.txt").write_text(lines + OLD)
    request_id = clearance(agent, main, "approve", EDIT.replace("1,2", "10,2"))["request_id"]
    (main.path / "a.txt").write_text(f"zero\n{lines}{OLD}")
    assert agent.call("check_diff", request_id=request_id)["error_code"] == "patch_conflict"
    assert agent.call("check_diff", request_id=request_id, force=True)["status"] == "applied"
    assert (main.path / "a.txt").read_text() == f"zero\n{lines}{NEW}"


def test_an_instruction_or_a_resume_ends_a_standby(agent, main, hitl, session):
    call = agent.start("standby")
    event_id = awaited(main)
    main.run("tell", session, TYPED)
    assert finish(call) == {"status": "resumed", "instruction": TYPED}
    assert not hitl.show(event_id).open
    hitl.sessions.pause(session)
    [steering] = agent.call("ping")["pending_steering"]
    assert "call standby" in steering
    hitl.sessions.resume(session)
    assert agent.call("standby") == {"status": "resumed"}
    assert agent.call("standby", timeout_seconds=1)["status"] == "timeout"


def test_neither_pending_nor_a_timeout_goes_on(main, hitl):
    """Also: a restarted server with no session finds what the first one left."""
    calls = [
        ("transmit", {"prompt_text": "Go on?"}, 1800),
        ("standby", {"timeout_seconds": 900}, 900),
        ("check_clearance", {"title": "T", "diff": EDIT, "file_path": "a.txt"}, 3600),
        ("auto_check", {"tool_name": "make", "kind": "terminal_command"}, 3600),
    ]
    options = ("--tools", "intercom", "--longest-call", "0.05")
    with serving(main, *options) as agent:
        first = [agent.call(tool, **arguments) for tool, arguments, _ in calls]
        hitl.sessions.tell(agent.call("ping")["session_id"], "Hurry.")
    assert all(got["status"] == "pending" for got in first)
    assert not any(
        got.get(k) for got in first for k in ("decision", "instruction", "auto_approved")
    )

    with serving(main, *options) as agent:
        found = agent.call("reboot")
        assert [r["request_id"] for r in found["pending_requests"]] == [
            got["request_id"] for got in first
        ]
        assert [task["message"] for task in found["pending_tasks"]] == ["Hurry."]
        assert [agent.call(tool, **arguments) for tool, arguments, _ in calls] == first
        for got, (_, _, seconds) in zip(first, calls, strict=True):
            left = hitl.show(got["request_id"]).expires_at - datetime.now(UTC)
            assert timedelta(seconds=seconds / 2) < left <= timedelta(seconds=seconds)
            hitl.cancel(got["request_id"], reason="expired")  # As its deadline would.
        last = [agent.call(tool, **arguments) for tool, arguments, _ in calls]
    assert [got["status"] for got in last] == ["timeout"] * 4
    assert (last[0]["decision"], last[3]["auto_approved"]) == ("stop", False)
