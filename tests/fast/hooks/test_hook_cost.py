"""A hook runs after each tool call, so what it does is counted."""

import json
import os
import re

import pytest

from ace_hitl import Hitl
from ace_hitl.api.agents import hook_session
from ace_hitl.workspace.store_handle import StoreHandle
from ace_hitl.workspace.workspace import Workspace

from support.hooks import LONG_HOOK_DEADLINE, decision


def test_passing_on_a_message_opens_the_store_a_few_times(main, hitl, monkeypatch):
    monkeypatch.setattr(Workspace, "host_process", lambda _: f"{os.getpid()}@1")
    Hitl(main.path, session="worker").sessions.ping()
    hitl.sessions.tell("worker", "Use the staging database")
    opened, delivered, open_store = [], [], StoreHandle.open
    monkeypatch.setattr(StoreHandle, "open", lambda own: opened.append(own) or open_store(own))

    session = hook_session(Hitl(main.path, face="hook", session="worker"))
    session.mid_turn(over="prompt/", idle=False, deliver=delivered.append)

    assert [each.text for news in delivered for each in news.messages] == [
        "Use the staging database"
    ]
    assert len(opened) <= 9 and len({*opened}) == 1


ONLY_FOR_A_PERSON = {
    "ace_hitl.agents.asking",
    "ace_hitl.agents.wording",
    "ace_hitl.events.asking",
    "ace_hitl.lifecycle",
    "ace_hitl.model.answers",
    "ace_hitl.model.sessions",
    "ace_hitl.sessions",
    "ace_hitl.store.document",
    "ace_hitl.store.protocol",
}
HEAVY = {"click", "dataclasses", "difflib", "importlib.resources", "logging", "tempfile"}
HEAVY |= {"urllib", "yaml"}


@pytest.mark.parametrize(
    ("line", "unneeded"),
    [
        ("make test 2>&1 | tail", {"subprocess", "tree_sitter"}),
        ("git add -A && git commit -m \"$(cat <<'EOF'\nSay why\nEOF\n)\"", set()),
    ],
)
def test_a_hook_that_policy_allows_loads_nothing_that_asks_a_person(main, hitl, line, unneeded):
    main.run("policy", "init")
    hitl.policy.allow("make test")
    sent = {"session_id": "s-1", "cwd": str(main.path), "hook_event_name": "PermissionRequest"}
    sent |= {"tool_name": "Bash", "tool_input": {"command": line}}
    env = {"PYTHONPROFILEIMPORTTIME": "1", **LONG_HOOK_DEADLINE}

    done = main.run("hook", "claude", "--approvals", stdin=json.dumps(sent), env=env)

    assert decision(json.loads(done.out))[0] == "allow"
    assert [step.name for step in hitl.log()].count("hitl.policy.allowed") == 1
    # What comes before is the interpreter's own, which a development install adds to.
    loaded = set(re.findall(r"(?m)\| +(\S+)$", done.err.partition("| site\n")[2]))
    assert "ace_hitl.policy.judge.commands" in loaded
    assert not loaded & (ONLY_FOR_A_PERSON | HEAVY | unneeded)
