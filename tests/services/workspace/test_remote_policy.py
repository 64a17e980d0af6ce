"""Policy is the server's, and a client can only make it stricter."""

import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from ace_hitl import (
    Action,
    Effect,
    InvalidInputError,
    NotPermittedError,
    UnsupportedOperationError,
    Verdict,
)
from ace_hitl.events.adding import add
from ace_hitl.model import wire
from ace_hitl.model.choices import CONFIRM
from ace_hitl.model.plain import to_plain
from ace_hitl.model.values import Question
from ace_hitl.policy.deciding import _decided
from ace_hitl.server.team import TeamAdmin
from ace_hitl.server.team_admin import set_project

from support.policy import write_policy

POLICY = """\
allow: [git status, cat]
deny: [rm]
paths:
  read: {allow: ["**"], deny: [secrets/key]}
  write: {allow: ["docs/**"]}
"""


def test_the_server_judges(either_team):
    team = either_team
    agent, admin = team.machine("builder"), team.machine("release-manager", "admin")
    own, hitl = agent.hitl(), admin.hitl()
    write_policy(team.tree.path, POLICY)
    write_policy(agent.path, "allow: [make]\ndeny: [cat]\n")
    shown = agent.run("policy", "show").out
    assert f"Policy is that of {team.server.url}" in shown
    assert f"Ignored, on this machine: {agent.path}/.ace/hitl/policy.yml" in shown

    def decisions(*actions):
        return [own.policy.check(action).decision for action in actions]

    assert decisions("cat a", "make", "git status; rm a") == ["allow", "ask", "deny"]
    writes = [Action(writes=[f"docs/{name}"]) for name in ("out", "hard", "sub/a", "../.git/a")]
    (team.tree.path / "docs").symlink_to("/")  # The server's own files do not count.
    assert decisions(*writes, Action(reads=["link"])) == ["allow", "allow", "allow", "ask", "allow"]
    (agent.path / "docs/sub/.git").mkdir(parents=True)
    (agent.path / "docs/out").symlink_to("../../out")
    (agent.path / "link").symlink_to("secrets/key")
    os.link(agent.path / ".git/HEAD", agent.path / "docs/hard")
    assert decisions(*writes, Action(reads=["link"])) == ["ask", "ask", "ask", "ask", "deny"]
    logged = [step for step in hitl.log() if step.name.startswith("hitl.policy.")]
    assert (logged[-1].name, logged[-1].worktree) == ("hitl.policy.denied", f"builder:{agent.path}")

    workspace = own._workspace
    assert _decided(workspace, Action("make"), Verdict("allow", "Mine.")).decision == "ask"
    leave = Question("Deploy?", "approval", ("Deploy?",), choices=CONFIRM, action=Action("cat a"))
    assert add(workspace, leave, client_verdict=Verdict("allow", "Mine.")).event.open
    assert add(workspace, leave._replace(action=Action("rm a"))).event.outcome == "rejected"
    with pytest.raises(InvalidInputError, match="no effect"):
        add(workspace, leave._replace(effect=Effect(("/bin/true",), cwd="/")))

    assert own.authorize(Action("git status")).decision == "allow"
    asked = [own.authorize(Action(f"make {number}")).event for number in range(4)]
    for event in asked:
        hitl.answer(event.id, "approve")
    assert hitl.policy.offer(asked[0].id) == "command:make 0 (exactly)"
    with pytest.raises(InvalidInputError, match="Drop --user"):
        hitl.policy.save(asked[0].id, user=True)
    with ThreadPoolExecutor(4) as pool:
        saved = list(pool.map(hitl.policy.save, [event.id for event in asked]))
    assert decisions(*(event.action.command for event in asked)) == ["allow"] * 4
    assert hitl.policy.save(asked[0].id).present

    (admin.path / "old.json").write_text(json.dumps({"enabled": True, "tools": ["Grep"], "x": 1}))
    assert hitl.policy.import_intercom("old.json", dry_run=True).added
    assert decisions(Action(tool="Grep")) == ["ask"]
    assert [s.setting for s in hitl.policy.import_intercom("old.json").skipped] == ["x"]
    assert decisions(Action(tool="Grep")) == ["allow"]
    assert not (admin.path / ".ace").exists()
    if team.database:
        assert {change.file for change in saved} == {"project default"}
        check_a_team(team, own, hitl)


def check_a_team(team, own, admin):
    assert (team.tree.path / ".ace/hitl/policy.yml").read_text() == POLICY
    assert not [*team.tree.path.rglob("*.jsonl"), *team.tree.path.glob(".ace-local")]
    assert team.machine("builder", project="other").hitl().policy.check("make 0").decision == "ask"
    person = team.machine("on-call", "operator").hitl()
    event = person.answer(own.authorize(Action("make all")).event.id, "approve")
    assert person.policy.offer(event.id) is None
    with pytest.raises(NotPermittedError, match="admin"):
        person.policy.save(event.id)

    set_project(admin._workspace, "default", ["on-call"], "paths: {write: {allow: [notes]}}")
    assert own.policy.check("make 0").decision == "ask"
    assert own.apply(own.propose("text", path="notes").id).event.answered_via == "policy"

    token = team.token("nightly", "agent")
    rest = team.server.connect("/api/v1", headers={"Authorization": f"Bearer {token}"})
    paths = {
        "docs/a": "allow",
        str(team.tree.path / "a"): "ask",
        "../a": "ask",
        "~/a": "ask",
        "secrets": "ask",
        "docs/../secrets/key": "deny",
    }
    for path, decision in paths.items():
        assert rest.post("/policy/check", json={"reads": [path]}).json()["decision"] == decision
    verdict = rest.post("/policy/authorize", json={"command": "cat secrets/key"}).json()
    assert (verdict["decision"], verdict["event"]["action"]["cwd"]) == ("ask", None)


def test_only_an_admin_who_is_a_person_adds_rules(either_team, monkeypatch):
    team = either_team
    agent, admin = team.machine("builder"), team.machine("release-manager", "admin").hitl()
    own = agent.hitl(session="one")
    assert admin.policy.init().added and not admin.policy.init().added
    event = own.authorize(Action("make test")).event
    change = admin.policy.allow(["make test", f"write:{agent.path}/logs"], ref=event.id)
    assert [rule.as_text for rule in change.added] == ["make test", "write:logs"]
    assert own.policy.check("make test").decision == "allow"
    if team.database:
        with pytest.raises(NotPermittedError, match="admin"):
            agent.hitl().policy.allow("make lint")
        with pytest.raises(UnsupportedOperationError, match="no rules for one session"):
            admin.policy.allow("make lint", session="one")
    else:
        admin.policy.allow("make lint", session="one")
        assert own.policy.check("make lint").decision == "allow"
    assert agent.hitl(session="two").policy.check("make lint").decision == "ask"
    assert admin.policy.remove("make test").removed[0].file == change.file
    assert own.policy.check("make test").decision == "ask"
    fetch = admin.answer(own.authorize(Action("git fetch")).event.id, "approve")
    assert [each.rules for each in admin.policy.suggest()] == [("git fetch",)]
    monkeypatch.setenv("CLAUDECODE", "1")
    steps = admin.policy.init, admin.policy.import_settings
    for step in (
        *steps,
        lambda: admin.policy.allow("ls"),
        lambda: admin.policy.save(fetch.id),
        lambda: TeamAdmin(admin._workspace).set_project("default", None, "allow: [rm]", "-"),
        lambda: admin.policy.remove("read:~/.ssh"),
    ):
        with pytest.raises(NotPermittedError, match="agent's session"):
            step()


def test_a_server_knows_where_its_clients_home_is(either_team, home):
    own = either_team.machine("builder").hitl(session="one")
    admin = either_team.machine("release-manager", "admin").hitl()
    admin.policy.init()
    line, offers = f"cat {home}/src/other/a.txt", ("read:~/src/other",)
    first, second = (own.authorize(Action(line)).event for _ in range(2))
    admin.answer(first.id, "approve")
    assert admin.show(second.id).explanation.offers == admin.policy.suggest()[0].rules == offers
    admin.policy.approve_always(second.id, offers, "repository")
    lines = (line, "cat ~/src/other/b.txt", f"cat {home}/src/b.txt", f"cat {home}/.ssh/config")
    assert [own.policy.check(each).decision for each in lines] == ["allow", "allow", "ask", "ask"]


def test_an_older_client_gets_only_the_rules_that_it_can_read(either_team, monkeypatch):
    write_policy(either_team.tree.path, f"presets: [read]\n{POLICY}")
    own = either_team.machine("builder").hitl()
    rules = own.policy.show().rules
    monkeypatch.setattr(wire, "LEVEL", 1)
    assert (rules[0].name, own.policy.show().rules) == ("preset:read", rules[1:])


def test_no_server_allows_what_always_asks(either_team, monkeypatch):
    write_policy(either_team.tree.path, POLICY)
    agent = either_team.machine("builder")
    own = agent.hitl()
    actions = Action("git status", unsandboxed=True), Action(deletes=["docs/a"])
    assert [_decided(own._workspace, action, None).decision for action in actions] == ["ask"] * 2

    # An older server skips the fields that it does not know, and an older client sends none.
    monkeypatch.setattr(wire, "to_plain", lambda value: without_new_fields(to_plain(value)))
    events = [own.authorize(action).event for action in actions]
    assert [(event.open, event.action.unsandboxed, event.title) for event in events] == [
        (True, False, "Run outside the sandbox: git status"),
        (True, False, "Delete, rename or empty docs/a"),
    ]
    assert own.authorize(Action("rm a", unsandboxed=True)).decision == "deny"
    monkeypatch.setattr("ace_hitl.policy.deciding.client_verdict_on", lambda *_: None)
    (agent.below("docs").path / "a").write_text("old\n")
    assert own.propose("--- a/docs/a\n+++ /dev/null\n@@ -1 +0,0 @@\n-old\n").open


def without_new_fields(value):
    if not isinstance(value, dict):
        return value
    new = ("deletes", "unsandboxed")
    return {key: without_new_fields(item) for key, item in value.items() if key not in new}
