"""Hooks, MCP tools, drills and the commands' words, for an agent whose store is on a server."""

import json
import tomllib

import pexpect

from ace_hitl import Hitl

from support.commands import COMMAND, TIMEOUT_S, eventually, shell_effect
from support.drills import gate, shell
from support.hooks import Host
from support.mcp import finish, serving
from support.terminal import spawn


def awaited(hitl):
    [event] = eventually(lambda: [event for event in hitl.pending() if event.waiting])
    return event


def test_what_a_person_elsewhere_is_shown(team):
    agent, person = team.machine("builder"), team.machine("on-call", "operator")
    data = b"\0\xff plan\r\n"
    (agent.path / "the plan.bin").write_bytes(data)
    options = ("--attach", "the plan.bin", "--approver", "on-call", *shell_effect("true"))
    ref = agent.json("ask", "Deploy?", *options)["id"]

    shown = person.run("show", ref).out
    assert "None" not in shown and "builder:work" in shown
    assert "Approvers: on-call\n" in shown and "Machine: builder\n" in shown
    assert f"ace-hitl show {ref} --attachment 'the plan.bin'" in shown
    assert (
        person.start("show", ref, "--attachment", "the plan.bin").process.communicate()[0] == data
    )
    refused = person.run("show", ref, "--path", code=1)
    assert not refused.out and "--content" in refused.err

    # The drill has a terminal, and still leaves its gate to a person.
    script = {"setup": [shell("env > seen")], "gates": [gate()]}
    (agent.path / "drill.json").write_text(json.dumps(script))
    hitl, env = person.hitl(), {"PATH": "/usr/bin:/bin", **agent.variables}
    command = f"{COMMAND} drill run --script drill.json -- sh -c 'env > seen-by-app; sleep 60'"
    with spawn(command, cwd=agent.path, env=env, timeout=TIMEOUT_S) as terminal:
        terminal.expect("needs an operator's token")
        assert b"Choice:" not in terminal.before
        hitl.answer(awaited(hitl).id, "continue")
        terminal.expect(pexpect.EOF)
        assert terminal.wait() == 0
    for name in ("seen", "seen-by-app"):
        seen = (agent.path / name).read_text()
        assert "ACE_HITL_URL" in seen and agent.variables["ACE_HITL_TOKEN"] not in seen


def test_hooks_and_tools_through_an_outage(team):
    agent, hitl = team.machine("builder"), team.machine("on-call", "operator").hitl()
    host = Host(agent)
    host.hitl = hitl
    assert host("SessionStart") is None
    hitl.sessions.tell("s-1", "Use the blue paint")
    assert "blue paint" in host.context("PostToolUse", tool_name="Bash")
    hitl.sessions.tell("s-1", "Wash the brush")
    reason = host.stop("It is blue")["reason"]
    assert "Wash the brush" in reason and "blue paint" not in reason
    assert host.stop("It is clean") is None
    replies = [each.text for each in hitl.sessions.messages("s-1") if each.kind == "reply"]
    assert (replies, hitl.sessions.show("s-1").status) == (["It is blue", "It is clean"], "idle")

    waker = host.start("Stop", "--wake")
    hitl.sessions.tell("s-1", "Wake up")
    assert "There is news" in waker.finish(2).err
    assert "Wake up" in host.context()

    hook, event = host.prompts("Bash", {"command": "make deploy"})
    hitl.answer(event.id, "approve")
    assert host.output(hook)["hookSpecificOutput"]["decision"] == {"behavior": "allow"}

    env = agent.variables | {"ACE_HITL_RETRY_FOR": "0.1"}
    with serving(agent, "--tools", "intercom", env=env) as tools:
        standing_by = tools.start("standby")
        hitl.sessions.tell(awaited(hitl).session, "Carry on")
        assert finish(standing_by) == {"status": "resumed", "instruction": "Carry on"}

    # An id that no session holds is this worktree's to wait for, and no other machine's.
    left = agent.hitl().ask("Which brush?")
    twin = team.machine("twin", token=agent.variables["ACE_HITL_TOKEN"])
    foreign = twin.hitl().ask("Which roller?")
    with serving(agent, "--longest-call", "3", env=env) as tools:
        hitl.answer(left.id, "The wide one")
        assert tools.call("wait", id=left.id)["answer"] == "The wide one"
        assert "not a question of this session" in tools.error("wait", id=foreign.id)
        team.server.stop()
        assert "cannot be reached" in tools.error("ask", question="Go ahead?")

    assert not host.start("UserPromptSubmit", env=env).finish().out
    call = {"tool_name": "run_shell_command", "tool_input": {"command": "ls"}}
    gemini = Host(agent, "gemini").start("PermissionRequest", "--approvals", env=env, **call)
    assert gemini.finish().json["decision"] == "deny"


def test_hosts_are_given_the_names_of_the_variables_and_no_value(main, monkeypatch):
    monkeypatch.setenv("ACE_HITL_TOKEN", "not-for-a-file")
    hitl, path = Hitl(main.path), main.path / ".gemini/settings.json"
    hitl.plug_in(["codex", "gemini"])
    codex = tomllib.loads((main.path / ".codex/config.toml").read_text())["mcp_servers"]["ace-hitl"]
    assert {"ACE_HITL_URL", "ACE_HITL_TOKEN", "ACE_HITL_MACHINE"} < {*codex["env_vars"]}
    written, settings = path.read_text(), json.loads(path.read_text())
    assert "not-for-a-file" not in written

    # As an earlier version wrote it.
    handlers = [
        hook for on in settings["hooks"].values() for group in on for hook in group["hooks"]
    ]
    for entry in (settings["mcpServers"]["ace-hitl"], *handlers):
        assert entry.pop("env")["ACE_HITL_TOKEN"] == "${ACE_HITL_TOKEN:-}"
    path.write_text(json.dumps(settings))
    assert main.json("hook", "status", "gemini", code=1)["status"] == "outdated"
    hitl.plug_in(["gemini"])
    assert json.loads(path.read_text()) == json.loads(written)
    hitl.unplug(["gemini"])
    assert not path.exists()
