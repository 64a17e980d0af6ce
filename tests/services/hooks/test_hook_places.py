"""An agent that works away from where its host started. The JSON is as the real hosts send it."""

import json

import pytest

from support.commands import Tree
from support.hooks import Host, decision
from support.mcp import serving
from support.policy import write_policy

POLICY = """\
allow: [{exact: make clean}, git push]
deny: [make deploy]
paths: {write: {allow: ["**"], deny: [locked, docs/private, .claude]}}
"""


@pytest.fixture(autouse=True)
def policy(main):
    write_policy(main.path, POLICY)


@pytest.fixture
def entered(main):
    main.git("worktree", "add", "-q", "-b", "fix", ".claude/worktrees/fix")
    return main.below(".claude/worktrees/fix")


@pytest.fixture
def stranger(main, started):
    """Another repository, whose policy allows what the project's denies."""
    main.git("init", "-q", "../stranger")
    write_policy(path := main.path.parent / "stranger", "allow: [make]")
    return Tree(path, started)


def claude(tree):
    host = Host(tree)
    host.env |= {"CLAUDE_PROJECT_DIR": str(tree.path)}
    return host


def verdict(host, cwd, tool="Bash", *, transcript="", **given):
    fields = {"tool_name": tool, "tool_input": given, "transcript_path": str(transcript)}
    said = host("PermissionRequest", "--approvals", "--timeout=0.01", cwd=str(cwd), **fields)
    return decision(said)[0]


def writing(host, cwd, path):
    return verdict(host, cwd, "Write", file_path=str(path), content="text")


def asked(hitl):
    return [(event.worktree, event.branch, event.action.cwd) for event in hitl.list(scope="all")]


def test_policy_and_events_follow_claude_into_a_worktree(main, hitl, entered):
    host, there = claude(main), entered.path
    assert writing(host, there, there / "locked") == "deny"
    assert writing(host, there, main.path / "locked") == "deny"
    assert writing(host, there, there / "notes") == "allow"
    assert verdict(host, there, command="make clean") == "allow"
    assert writing(host, entered.below("docs").path, main.path / "notes") is None
    assert asked(hitl) == [(str(there), "fix", f"{there}/docs")]

    main.configure("provider: [")
    assert writing(host, there, there / "locked") == "deny"


def test_no_deny_rule_is_left_behind(main, hitl, entered, stranger):
    own = main.worktree("agent")
    write_policy(own.path, "deny: [git push --force]\npaths: {write: {deny: [own]}}", trusted=False)
    host = claude(own)
    assert verdict(host, entered.path, command="git push --force") == "deny"
    assert verdict(host, main.path, command="git push -f") is None
    assert writing(host, entered.path, entered.path / "own") == "deny"
    assert writing(claude(entered), main.path, entered.path / "docs/private") == "deny"

    assert verdict(host, stranger.path, command="make deploy") == "deny"
    assert verdict(host, stranger.path, command="make clean") is None
    assert asked(hitl)[-1] == (str(own.path), "agent", str(stranger.path))
    assert not stranger.store.exists()


def test_a_session_outlives_the_move_of_its_worktree(main, hitl):
    before = main.worktree("agent")
    host = claude(before)
    host("SessionStart", source="startup")
    main.git("worktree", "move", "agent", "../moved")
    # Claude Code goes on naming the old folder, and runs its hooks in another.
    host.tree, now = main.below("../home"), main.path.parent / "moved"

    assert writing(host, before.path, now / "locked") == "deny"
    assert verdict(host, before.path, command="make clean") is None
    assert asked(hitl) == [(str(now), "agent", str(before.path))]
    hitl.sessions.tell("s-1", "Use the blue paint")
    assert "blue paint" in host.context(cwd=str(before.path))


def test_the_mcp_server_follows_the_session_and_each_subagents_call(main, hitl, entered, stranger):
    host = claude(main)
    host("SessionStart", source="startup")
    with serving(main, "--session", "s-1", "--longest-call", "0.01") as agent:

        def ask(tool_call):
            meta = {"claudecode/toolUseId": tool_call}
            return hitl.show(agent.call("ask", question=f"Go on, {tool_call}?", meta=meta)["id"])

        call = {"agent_id": "a434a8d5", "tool_name": "mcp__ace-hitl__ask", "tool_use_id": "toolu_1"}
        assert host("PreToolUse", cwd=str(entered.path), **call) is None
        assert (ask("toolu_1").branch, ask("toolu_2").branch) == ("fix", "main")
        host("PostToolUse", cwd=str(entered.path), **call)

        host("PostToolUse", cwd=str(entered.path), tool_name="EnterWorktree")
        event = ask("toolu_3")
        assert event.branch == "fix"
        hitl.answer(event.id, "In blue")
        assert "In blue" in host.context(cwd=str(entered.path))
        host("PostToolUse", cwd=str(stranger.path))
        assert ask("toolu_4").worktree == str(main.path)
    host("SessionEnd", cwd=str(entered.path))
    assert not [*(main.path.parent / "home/.ace/hitl/session-folders").iterdir()]


def rollout(host, *calls):
    records = [{"type": "turn_context", "payload": {"cwd": str(host.hitl.worktree)}}]
    for number, arguments in enumerate(calls):
        call = {"type": "function_call", "name": "exec_command", "call_id": f"call_{number}"}
        payload = call | {"arguments": json.dumps(arguments)}
        records.append({"type": "response_item", "payload": payload})
    path = host.log.with_suffix(".jsonl")
    path.write_text("".join(f"{json.dumps(record)}\n" for record in records))
    return path


@pytest.mark.parametrize("version", ["drops it", "sends it as cwd", "also starts the hook there"])
def test_codexs_workdir_is_the_commands_folder_and_not_the_sessions(main, hitl, stranger, version):
    host, docs = Host(main, "codex"), main.below("docs")

    def within(tree, command):
        transcript = rollout(host, {"cmd": command, "workdir": str(tree.path)})
        host.tree = tree if version == "also starts the hook there" else main
        cwd = main.path if version == "drops it" else tree.path
        return verdict(host, cwd, transcript=transcript, command=command)

    assert within(main, "make clean") == "allow"
    assert within(stranger, "make deploy") == "deny"
    assert within(docs, "make clean") is within(stranger, "make clean") is None
    assert asked(hitl) == [(str(main.path), "main", str(tree.path)) for tree in (docs, stranger)]
    assert not stranger.store.exists()


def test_no_rule_allows_a_command_of_codexs_whose_folder_is_in_doubt(main, hitl):
    host, clean = Host(main, "codex"), {"cmd": "make clean"}
    transcript = rollout(host, clean, clean | {"workdir": "docs"})
    assert verdict(host, main.path, transcript=transcript, command="make clean") is None
    assert "in which folder" in hitl.list()[0].context

    patch = "*** Begin Patch\n*** Add File: private\n+text\n*** End Patch"
    transcript = rollout(host, {"cmd": f"apply_patch <<'E'\n{patch}\nE", "workdir": "docs"})
    assert verdict(host, main.path, "apply_patch", transcript=transcript, command=patch) == "deny"


def test_a_path_of_geminis_is_judged_as_gemini_takes_it(main, hitl, home):
    host, plans = Host(main, "gemini"), home / ".gemini/tmp/main/s-1/plans"
    host.env |= {"GEMINI_PLANS_DIR": str(plans)}

    def said(tool, path, **given):
        fields = {"tool_name": tool, "tool_input": {"file_path": str(path), **given}}
        return decision(host("BeforeTool", "--approvals", "--timeout=0.01", **fields))

    for path in ("@locked", "docs%2Fprivate"):
        assert "policy denies" in said("write_file", path, content="text")[1]
    assert "absolute path" in said("replace", "private", old_string="a", new_string="b")[1]
    assert said("write_file", plans / "paint.md", content="text") == (None, None)
    assert said("write_file", plans / "../../../../settings.md", content="text")[0] == "deny"

    write_policy(main.path, "paths: {write: {deny: [~/.gemini]}}")
    assert "policy denies" in said("write_file", plans / "paint.md", content="text")[1]
    said("write_file", "paint.md", content="text")
    stray, unsure = hitl.list()
    assert "settings.md" in stray.action.writes[0] and "in plan mode" in unsure.context
