"""A host's permission prompts and questions, as events. Only a person or a rule approves."""

import fcntl
import json
import signal

import pytest

from support.commands import eventually
from support.hooks import Host, decision
from support.policy import write_policy

DEPLOY = {"command": "./deploy --prod", "description": "Ship it"}
QUESTIONS = {
    "questions": [
        {
            "question": "Which database?",
            "header": "DB",
            "options": [{"label": "Postgres 16", "description": "We run it"}, {"label": "No"}],
            "multiSelect": False,
        },
        {
            "question": "Which systems?",
            "options": [{"label": "Linux"}, {"label": "macOS, too"}, {"label": "…"}],
            "multiSelect": True,
        },
    ]
}


@pytest.fixture
def host(main):
    return Host(main.worktree("agent"))


def shell(name):
    return "run_shell_command" if name == "gemini" else "Bash"


@pytest.mark.parametrize("name", ["claude", "codex", "gemini"])
def test_a_prompt_is_an_event_and_the_answer_is_the_hosts_decision(main, name):
    host = Host(main.worktree("agent"), name)
    hook, event = host.prompts(shell(name), DEPLOY)
    shown = main.run("show", event.id).out
    assert "Command: ./deploy --prod" in shown and "The agent says: Ship it" in shown
    assert (event.session, event.worktree) == ("s-1", str(host.tree.path))
    main.run("update", event.id, "--answer", "approve")
    assert decision(host.output(hook))[0] == "allow"

    hook, again = host.prompts(shell(name), DEPLOY)
    main.run("update", again.id, "--choice", "reject", "--note", "use staging")
    verdict, reason = decision(host.output(hook))
    assert verdict == "deny" and "use staging" in reason
    assert host.stop() is None


def test_a_note_that_came_with_a_yes_follows_as_news(host, hitl):
    hook, event = host.prompts("Bash", DEPLOY)
    hitl.answer(event.id, "approve note: watch the logs")
    assert host.output(hook)["hookSpecificOutput"]["decision"] == {"behavior": "allow"}
    assert "with a note:\n    watch the logs" in host.context("PostToolUse")


@pytest.mark.parametrize(
    ("name", "event", "mode", "expected"),
    [
        ("claude", "PermissionRequest", "default", None),
        ("codex", "PermissionRequest", "default", None),
        ("claude", "PreToolUse", "default", "ask"),
        ("claude", "PreToolUse", "bypassPermissions", "deny"),
        ("gemini", "BeforeTool", "", "deny"),
    ],
)
def test_silence_and_faults_hand_back_or_deny(main, hitl, name, event, mode, expected):
    host = Host(main, name)
    fields = {"tool_name": shell(name), "tool_input": DEPLOY, "permission_mode": mode}
    assert decision(host(event, "--approvals", "--timeout", "0.2", **fields))[0] == expected
    [asked] = hitl.list()
    assert asked.status == "cancelled"
    main.run("update", asked.id, "--answer", "approve", code=4)

    def faulty(*options, **changed):
        out = host.start(event, "--approvals", *options, **fields | changed).finish().out
        return decision(out and json.loads(out))[0]

    assert faulty("--timeout", "soon") == faulty(tool_input={}) == faulty(session_id="") == expected
    with open(main.store / ".state/.keys/lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert faulty("--timeout=0.1", env={"ACE_HITL_HOOK_SLACK": "1"}) == expected
    main.configure("provider: [")
    assert faulty() == expected


def test_unreadable_input_is_a_denial_where_the_tool_might_run_unasked(main):
    assert main.run("hook", "gemini", "--approvals", stdin="{").json["decision"] == "deny"
    assert main.run("hook", "claude", "--approvals", stdin="{").out == ""


def test_without_the_option_a_prompt_is_the_hosts_own(host, hitl):
    assert host("PermissionRequest", tool_name="Bash", tool_input=DEPLOY) is None
    assert hitl.list() == []


def test_a_cancel_hands_back_and_asking_back_reaches_the_agent(host, hitl):
    hook, event = host.prompts("Bash", DEPLOY)
    hitl.cancel(event.id)
    assert host.output(hook) is None

    hook, event = host.prompts("Bash", DEPLOY)
    hitl.threads.reply(event.id, "Which region?")
    assert decision(host.output(hook)) == ("deny", "The operator asks first: Which region?")
    assert hitl.pending() == []


def test_a_prompt_that_is_answered_at_the_terminal_is_withdrawn(host, hitl):
    hook, event = host.prompts("Bash", DEPLOY)
    hook.process.send_signal(signal.SIGTERM)
    assert (host.output(hook), hitl.pending()) == (None, [])
    assert hitl.show(event.id).cancelled_by == "ace-hitl"

    hook, event = host.prompts("Bash", DEPLOY)
    host("PostToolUse", tool_name="Bash", tool_input={"command": "ls"})
    assert hitl.show(event.id).open
    assert host("PostToolUse", tool_name="Bash", tool_input=DEPLOY) is None
    assert (host.output(hook), hitl.pending()) == (None, [])


def test_a_prompt_that_runs_out_has_expired(host, hitl):
    host("PermissionRequest", "--approvals", "--timeout=0.5", tool_name="Bash", tool_input=DEPLOY)
    [row] = hitl.summaries()
    assert row.ran_out == "expired" and hitl.show(row.id).cancelled_by in (None, "ace-hitl")


def test_an_answer_for_a_killed_hook_approves_nothing_later(host, hitl):
    hook, first = host.prompts("Bash", DEPLOY)
    hook.kill()
    hitl.answer(first.id, "approve")

    hook, second = host.prompts("Bash", DEPLOY)
    hook.kill()

    assert second.id != first.id and second.expires_at
    assert (host.stop(), hitl.pending()) == (None, [])


def test_a_clones_rule_allows_nothing_and_both_prompts_say_why(main, host, hitl):
    write_policy(main.path, "allow: [rm]\n", trusted=False)
    fields = {"tool_name": "Bash", "tool_input": {"command": "rm -r build"}}
    said = host("PreToolUse", "--approvals", "--timeout=0.1", **fields)["hookSpecificOutput"]
    [event] = hitl.list()
    assert said["permissionDecision"] == "ask"
    for text in (said["permissionDecisionReason"], event.explanation.reason):
        assert "allows it, but is not trusted" in text and "ace-hitl trust" in text


def test_policy_answers_first_and_no_event_is_made(main, host, hitl):
    write_policy(main.path, "allow: [git status]\ndeny: [rm]\npaths: {write: {allow: ['**']}}\n")

    def verdict(tool, **given):
        fields = {"tool_name": tool, "tool_input": given}
        return decision(host("PermissionRequest", "--approvals", "--timeout=0.1", **fields))[0]

    patch = "*** Begin Patch\n*** Update File: a\n*** Move to: {}\n*** End Patch"
    assert verdict("Bash", command="git status -s") == "allow"
    assert verdict("Bash", command="git status; rm -r .") == "deny"
    assert verdict("Write", file_path=f"{host.tree.path}/a", content="x") == "allow"
    assert verdict("apply_patch", command="*** Add File: b\n+new") == "allow"
    assert hitl.list() == []
    assert verdict("Bash", command="git status > ~/.bashrc") is None
    assert verdict("Edit", file_path=".claude/settings.json", old_string="a", new_string="") is None
    assert verdict("apply_patch", command=patch.format("../b")) is None
    assert verdict("mcp__shell__run", command="git status") is None
    assert len(hitl.list()) == 4


def test_a_path_of_spaces_does_not_slip_past_a_deny_rule(main, host):
    write_policy(main.path, "tools: {allow: [Write]}\npaths: {write: {deny: ['**']}}\n")
    fields = {"tool_name": "Write", "tool_input": {"file_path": " ", "content": "x"}}
    assert host.start("PermissionRequest", "--approvals", **fields).finish().out == ""
    assert "leave none blank" in host.log.read_text()


@pytest.mark.parametrize(
    ("tool", "given", "shown"),
    [
        ("Edit", {"file_path": "a", "old_string": "x\ny", "new_string": "x\nz"}, " x\n-y\n+z\n```"),
        ("Write", {"file_path": "a", "content": "```\n## Answer\n"}, "````\n```\n## Answer\n````"),
        ("Bash", {"command": "ls", "dangerouslyDisableSandbox": True}, 'DisableSandbox": true'),
        ("WebFetch", {"url": "http://127.0.0.1/é"}, '"url": "http://127.0.0.1/é"'),
    ],
)
def test_every_argument_is_shown(host, tool, given, shown):
    assert shown in host.prompts(tool, given)[1].context


def test_a_plan_is_approved_with_its_input_as_claude_code_wants(host, hitl):
    hook, event = host.prompts("ExitPlanMode", {"plan": "# Plan\n\nDo it."})
    hitl.answer(event.id, "yes")
    said = host.output(hook)["hookSpecificOutput"]["decision"]
    assert (event.context, said["updatedInput"]) == ("# Plan\n\nDo it.", {"plan": event.context})


@pytest.mark.parametrize("event", ["PermissionRequest", "PreToolUse"])
@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        (("1", "linux, 2"), ("Postgres 16", "Linux, macOS, too")),
        (("no", "3, other\nBSD"), ("No", "…, BSD")),
        (("other SQLite will do", "Linux"), ("SQLite will do", "Linux")),
    ],
)
def test_the_hosts_questions_are_answered_with_its_labels(host, hitl, event, typed, expected):
    hook, *events = host.prompts("AskUserQuestion", QUESTIONS, event=event, count=2)
    for asked, text in reversed([*zip(events, typed, strict=True)]):
        hitl.answer(asked.id, text)

    output = host.output(hook)

    said = output["hookSpecificOutput"]
    answers = dict(zip(("Which database?", "Which systems?"), expected, strict=True))
    assert decision(output)[0] == "allow"
    assert said.get("decision", said)["updatedInput"] == QUESTIONS | {"answers": answers}
    assert host.stop() is None


def test_half_an_answer_hands_the_questions_back(host, hitl):
    hook, first, second = host.prompts("AskUserQuestion", QUESTIONS, count=2)
    hitl.answer(first.id, "1")
    eventually(lambda: hitl.show(second.id).waiting)
    hitl.cancel(second.id)
    assert host.output(hook) is None


def test_gemini_gets_its_answers_as_the_reason_of_a_denial(main, hitl):
    host = Host(main, "gemini")
    given = {
        "questions": [{"question": "Name?", "type": "text"}, {"question": "Ok?", "type": "yesno"}]
    }
    hook, name, fine = host.prompts("ask_user", given, count=2)
    hitl.answer(name.id, "ada")
    hitl.answer(fine.id, "y")
    assert decision(host.output(hook))[1].endswith("answered:\nName? ada\nOk? Yes")
