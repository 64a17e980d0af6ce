"""What is particular to one host, or to subagents. The JSON is as the real hosts send it."""

import copy
import json
import os
import pty
import subprocess
import sys

import pytest

from support.commands import COMMAND, TIMEOUT_S, eventually
from support.hooks import Host, decision
from support.policy import write_policy

TEST = {"command": "make test"}
FIRST = {"agent_id": "a434a8d5c5eb29e96", "agent_type": "general-purpose"}
SECOND = {"agent_id": "a9c01d7e22b4f0a13", "agent_type": "Explore"}
RATE_LIMIT = {"error": "rate_limit", "last_assistant_message": "API Error: Request rejected (429)"}
QUESTIONS = {
    "questions": [
        {
            "question": f"Which {thing}?",
            "options": [{"label": "Old", "preview": f"```\n{thing} = 1"}, {"label": "New"}],
        }
        for thing in ("name", "size", "colour")
    ]
}


@pytest.fixture
def host(main):
    return Host(main)


def test_after_an_error_a_session_rests_and_can_be_woken(host, hitl):
    host("SessionStart", source="startup")
    hitl.sessions.tell("s-1", "Use the blue paint")
    host.context()
    host("PostToolUse")

    assert host("StopFailure", **RATE_LIMIT) is None

    assert hitl.sessions.show("s-1").status == "idle"
    assert [message.kind for message in hitl.sessions.messages("s-1")] == ["instruction"]
    [report] = hitl.sessions.reports()
    assert report.level == "warning" and "(429)" in report.text
    hitl.sessions.tell("s-1", "Try again")
    host.start("StopFailure", "--wake", **RATE_LIMIT).finish(2)


@pytest.mark.parametrize(
    ("version", "key"), [("2-1-358", "hookSpecificOutput"), ("2-1-90", "reason")]
)
def test_news_at_a_stop_is_context_if_claude_code_takes_that(host, hitl, version, key):
    host("SessionStart", source="startup")
    hitl.sessions.tell("s-1", "Use the blue paint")
    said = host.stop(env={"AI_AGENT": f"claude-code_{version}_harness"})
    assert "blue paint" in str(said[key]) and ("decision" in said) == (key == "reason")
    assert hitl.sessions.show("s-1").status == "active"


@pytest.mark.parametrize(
    ("name", "event"), [("claude", "StopFailure"), ("gemini", "BeforeTool")], ids=str
)
def test_doctor_finds_and_mends_the_hooks_of_an_earlier_release(main, home, name, event):
    main.run("hook", "install", name, "--approvals")
    path = main.path / f".{name}/settings.json"
    now = json.loads(path.read_text())
    if name == "gemini":
        now["hooks"][event][0]["hooks"][0]["env"]["ACE_HITL_HOOK_SLACK"] = "3"
    earlier = copy.deepcopy(now)
    if name == "claude":
        del earlier["hooks"][event], earlier["hooks"]["PreToolUse"]
    else:
        tools = "run_shell_command|write_file|replace|web_fetch|ask_user|mcp_(?!ace-hitl_).+"
        earlier["hooks"][event][0]["matcher"] = f"^({tools})$"
    path.write_text(json.dumps(earlier))

    assert f"{name}: outdated hooks" in main.run("doctor", code=1).out
    main.run("doctor", "--fix", code=None)
    assert json.loads(path.read_text()) == now

    (home / f".{name}").mkdir()
    (home / f".{name}/settings.json").write_text(json.dumps(earlier))
    assert f"ace-hitl hook install {name} --user" in main.run("doctor", code=1).out
    main.run("hook", "install", name, "--user")
    main.run("doctor")


def test_subagents_are_named_and_one_run_leaves_the_others_question(host, hitl, tmp_path):
    (folder := tmp_path / "s-1/subagents").mkdir(parents=True)
    about = {"agentType": "general-purpose", "description": "Mend\nthe lint"}
    (folder / f"agent-{FIRST['agent_id']}.meta.json").write_text(json.dumps(about))
    transcript = str(tmp_path / "s-1.jsonl")
    hook, first = host.prompts("Bash", TEST, transcript_path=transcript, **FIRST)
    other, *both = host.prompts("Bash", TEST, count=2, transcript_path=transcript, **SECOND)
    [second] = (event for event in both if event.id != first.id)
    assert first.context == 'Asked by the subagent "Mend the lint" (general-purpose, b29e96).'
    assert second.context == "Asked by the subagent (Explore, 4f0a13)."

    host("PostToolUse", tool_name="Bash", tool_input=TEST, **FIRST)
    host("PostToolUse", tool_name="Bash", tool_input=TEST)
    host.stop(background_tasks=[{"id": SECOND["agent_id"]}])

    assert host.output(hook) is None
    hitl.answer(second.id, "approve")
    assert decision(host.output(other))[0] == "allow"


@pytest.mark.parametrize(("name", "asker"), [("codex", FIRST), ("gemini", {})])
def test_elsewhere_no_run_withdraws_a_question(main, hitl, name, asker):
    """Gemini CLI does not say whose call it is. Codex's subagents work on after a stop."""
    host, tool = Host(main, name), "Bash" if asker else "run_shell_command"
    _, event = host.prompts(tool, TEST, **asker)
    host("PostToolUse", tool_name=tool, tool_input=TEST, **asker)
    if asker:
        host.stop()
    assert hitl.show(event.id).open


def answer_in_any_order(host, hitl):
    hook, *events = host.prompts("AskUserQuestion", QUESTIONS, count=3)
    name, size, colour = (next(e for e in events if word in e.title) for word in ("na", "si", "co"))
    assert size.context == "Preview of Old:\n\n````\n```\nsize = 1\n````"
    hitl.answer(size.id, "new")
    eventually(lambda: hitl.show(size.id).collected_at)
    eventually(lambda: hitl.show(name.id).waiting and hitl.show(colour.id).waiting)
    hitl.threads.reply(colour.id, "Of what?")
    assert decision(host.output(hook)) == ("deny", "The operator asks first: Of what?")
    assert hitl.pending(scope="all") == []


def test_every_question_is_waited_for_and_has_its_previews(host, hitl):
    answer_in_any_order(host, hitl)


def test_so_it_is_with_a_server(team):
    agent, operator = team.machine("builder"), team.machine("ada", "operator")
    host = Host(agent)
    host.hitl = agent.hitl(session="s-1")
    answer_in_any_order(host, operator.hitl())


def test_monitor_is_held_to_the_command_rules(main, host, hitl):
    write_policy(main.path, "allow: [tail]\ndeny: [rm]\ntools: {allow: [Monitor]}")

    def verdict(**given):
        fields = {"tool_name": "Monitor", "tool_input": {"timeout_ms": 1000, **given}}
        return decision(host("PermissionRequest", "--approvals", "--timeout=0.01", **fields))[0]

    assert verdict(command="tail -f log") == verdict(ws={"url": "ws://127.0.0.1"}) == "allow"
    assert verdict(command="rm -r src") == "deny"
    assert verdict(command="make deploy") is None
    assert [event.title for event in hitl.list()] == ["Run: make deploy"]


# Plays Gemini CLI's process: the hook is its child, and has pipes of its own.
GEMINI = f"""\
import os, subprocess
hook = [{COMMAND!r}, "hook", "gemini", "--approvals", "--timeout=0.01"]
with open(os.environ["CALL"], "rb") as call, open(os.environ["SAID"], "wb") as said:
    subprocess.run(hook, stdin=call, stdout=said)
"""


@pytest.mark.parametrize(
    ("tool", "given", "options", "expected"),
    [
        ("run_shell_command", TEST, ["--approval-mode", "yolo"], "ask"),
        ("run_shell_command", TEST, ["-p", "Begin"], "deny"),
        ("run_shell_command", {"command": "gemini"}, [], "deny"),
        ("exit_plan_mode", {"plan_filename": "paint.md"}, [], "deny"),
        ("mcp_docs_search", {}, [], "deny"),
    ],
)
def test_silence_goes_to_geminis_prompt_only_where_that_would_show(
    main, tmp_path, tool, given, options, expected
):
    host, call, said = Host(main, "gemini"), tmp_path / "call", tmp_path / "said"
    call.write_bytes(host.stdin("BeforeTool", tool_name=tool, tool_input=given))
    env = os.environ | host.env | {"CALL": str(call), "SAID": str(said)}
    ours, its = pty.openpty()
    with open(ours), open(its) as terminal:
        argv = [sys.executable, "-c", GEMINI, *options]
        subprocess.run(argv, stdin=terminal, stdout=terminal, env=env, timeout=TIMEOUT_S)
    assert json.loads(said.read_text())["decision"] == expected


def test_geminis_skills_and_plans_are_shown_but_our_own_skill_is_no_question(main, hitl, tmp_path):
    host = Host(main, "gemini")
    (plans := tmp_path / "plans").mkdir()
    (plans / "paint.md").write_text("# Paint it blue")
    (tmp_path / "private.md").write_text("Not a plan")

    def call(tool, **given):
        how = {"tool_name": tool, "tool_input": given, "env": {"GEMINI_PLANS_DIR": str(plans)}}
        return host("BeforeTool", "--approvals", "--timeout=0.01", **how)

    assert call("activate_skill", name="as-hitl") is None
    call("activate_skill", name="release")
    call("exit_plan_mode", plan_filename="paint.md")
    call("exit_plan_mode", plan_filename="../private.md")
    skill, plan, stray = hitl.list()
    assert (skill.title, plan.title) == ("Use the skill release", "Carry out the plan")
    assert "# Paint it blue" in plan.context and "could not be read" in stray.context
