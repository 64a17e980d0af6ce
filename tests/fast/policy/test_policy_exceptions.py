"""What no rule allows: leaving the host's sandbox, and deleting, renaming or emptying a file."""

import json
import os

import pytest

from ace_hitl import Action, HitlError

from support.hooks import Host
from support.policy import approved, decisions, write_policy
from support.proposals import diff_of

GENEROUS = """\
allow: [make test]
deny: [make deploy]
tools: {allow: ["*"]}
paths: {write: {allow: ["**"], deny: [locked]}}
max_risk: high
"""
TEST = {"command": "make test"}
OUTSIDE = "Run outside the sandbox: make test"
REMOVES = "Delete, rename or empty a"


@pytest.fixture(autouse=True)
def generous(main):
    write_policy(main.path, GENEROUS)
    (main.path / "a").write_bytes(b"one\r\n\r\ntwo\r\n")


def outcome(main, name, tool, given):
    """The title of the question that a person got, or else what policy said."""
    host = Host(main, name)
    said = host(
        "PermissionRequest", "--approvals", "--timeout=0.01", tool_name=tool, tool_input=given
    )
    return next((event.title for event in host.hitl.list()), None) or (
        said.get("decision") or said["hookSpecificOutput"]["decision"]["behavior"]
    )


@pytest.mark.parametrize(
    ("name", "tool", "given", "expected"),
    [
        ("claude", "Bash", TEST | {"dangerouslyDisableSandbox": False}, "allow"),
        ("claude", "Bash", TEST | {"dangerouslyDisableSandbox": True}, OUTSIDE),
        ("claude", "Bash", TEST | {"allowed_domains": ["example.invalid"]}, OUTSIDE),
        ("claude", "Bash", {"command": "make deploy", "dangerouslyDisableSandbox": True}, "deny"),
        ("claude", "WebSearch", {"query": "x", "allowed_domains": ["example.invalid"]}, "allow"),
        ("claude", "SandboxNetworkAccess", {}, "Leave the sandbox: Use SandboxNetworkAccess"),
        ("codex", "Bash", TEST | {"description": "network-access example.invalid"}, OUTSIDE),
        ("codex", "Bash", TEST, OUTSIDE),
        ("codex", "Bash", {"command": "make deploy"}, "deny"),
        ("codex", "write_stdin", {"sandbox_permissions": "require_escalated"}, "Leave the"),
        ("gemini", "run_shell_command", TEST, "allow"),
        ("gemini", "run_shell_command", TEST | {"additional_permissions": {"network": 1}}, OUTSIDE),
    ],
)
def test_a_request_to_leave_the_sandbox_asks_and_says_so(main, name, tool, given, expected):
    assert outcome(main, name, tool, given).startswith(expected)


@pytest.mark.parametrize(
    ("arguments", "why"),
    [
        ({}, None),
        ({"sandbox_permissions": "require_escalated"}, "does not say how far"),
        (None, "keeps no transcript"),
    ],
)
def test_only_its_transcript_shows_that_codex_stays_inside(main, hitl, tmp_path, arguments, why):
    path = tmp_path / "rollout.jsonl"
    if arguments is not None:
        given = json.dumps({"cmd": "make test", **arguments})
        call = {"type": "function_call", "call_id": "1", "arguments": given}
        path.write_text(json.dumps({"payload": call}))
    fields = {"tool_name": "Bash", "tool_input": TEST, "transcript_path": str(path)}
    said = Host(main, "codex")("PermissionRequest", "--approvals", "--timeout=0.01", **fields)
    assert ("allow" in str(said)) == (why is None)
    assert [why in event.context for event in hitl.list()] == [True] * bool(why)


def cut(old, new=""):
    return {"old_string": old, "new_string": new}


@pytest.mark.parametrize(
    ("name", "tool", "given", "expected"),
    [
        ("claude", "Write", {"content": ""}, REMOVES),
        ("claude", "Write", {"content": "", "file_path": "new/__init__.py"}, "allow"),
        ("claude", "Edit", cut("one\n\ntwo"), REMOVES),
        ("claude", "Edit", cut("one\n"), "allow"),
        ("claude", "MultiEdit", {"edits": [cut("one", "two"), cut("two")]}, REMOVES),
        ("gemini", "write_file", {"content": " \n"}, REMOVES),
        ("gemini", "replace", cut("  one\n  two"), REMOVES),
        ("gemini", "write_file", {"content": "", "file_path": "locked"}, "deny"),
    ],
)
def test_a_write_that_empties_a_file_asks(main, name, tool, given, expected):
    assert outcome(main, name, tool, {"file_path": "a"} | given) == expected


@pytest.mark.parametrize(
    ("patch", "asks"),
    [
        ("*** Delete File: {a}", True),
        ("*** Update File: {a}\n*** Move to: {a}.old\n@@\n-one\n+1", True),
        ("*** Update File: {a}\n@@\n-one\n \n-two", True),
        ("*** Update File: {a}\n@@\n-one\n*** Update File: {a}\n@@\n-two", True),
        ("*** Add File: {a}\n+", True),
        ("*** Update File: {a}\n@@\n-one", False),
        ("*** Add File: {a}.new", False),
    ],
)
def test_a_codex_patch_that_removes_a_file_asks(main, patch, asks):
    path = main.path / "a"
    given = {"command": f"*** Begin Patch\n{patch.format(a=path)}\n*** End Patch"}
    said = outcome(main, "codex", "apply_patch", given)
    assert said.startswith(REMOVES if asks else "allow")


def test_a_write_to_a_pipe_does_not_hold_up_the_hook(main):
    os.mkfifo(main.path / "pipe")
    assert outcome(main, "claude", "Write", {"file_path": "pipe", "content": ""}) == "allow"


@pytest.mark.parametrize(
    ("change", "deletes"),
    [
        ("rm 'b c'", ("b c",)),
        ("mv 'b c' d", ("b c",)),
        (": > 'b c'; echo more >> a", ("b c",)),
        ("echo > 'b c'", ("b c",)),
        (": > binary", ("binary",)),
        (r"echo 2 > 'b c'; : > new; printf '\0' > other", ()),
    ],
)
def test_a_proposal_that_removes_a_file_asks_and_shows_it(main, hitl, change, deletes):
    event = hitl.propose(diff_of(main, r"printf '1\n2\n' > 'b c'; printf 'x\0' > binary", change))
    assert (event.open, event.action.deletes) == (bool(deletes), deletes)


@pytest.mark.parametrize(
    ("action", "why"),
    [
        (Action("make all", unsandboxed=True), "leave the sandbox"),
        (Action(tool="Fetch", unsandboxed=True), "leave the sandbox"),
        (Action(deletes=("a",)), "deletes, renames or empties"),
    ],
)
def test_no_rule_is_offered_or_saved(main, hitl, action, why):
    policy = write_policy(main.path, "")
    event_id = approved(hitl, action)
    assert hitl.policy.offer(event_id) is None
    with pytest.raises(HitlError, match=why):
        hitl.policy.save(event_id, prefix=action.tool)
    assert policy.read_text() == ""


def test_a_rule_against_writes_denies_a_deletion(hitl):
    assert decisions(hitl, Action(deletes=["locked"]), Action(deletes=["a"])) == ["deny", "ask"]


def test_policys_reason_is_a_note_and_no_part_of_its_answer(main, hitl):
    event = hitl.propose("text\n", path="locked")
    assert (event.answer, "locked" in event.note) == ("reject", True)
