"""`token` and `project`, in the database itself and through a server."""

import re

from support.postgres import dump, sql
from support.team import Team


def test_tokens_and_projects_are_managed_before_and_through_a_server(main, database):
    def direct(*words, **how):
        return main.run(*words, "--json", env={"ACE_HITL_DATABASE": database}, **how)

    made = direct("token", "create", " Owner", "--role", "admin", "--project", "shop").json
    assert (made["name"], made["role"], made["project"]) == ("owner", "admin", "shop")
    assert made["token"].encode() not in dump(database)
    plain = main.run("token", "create", "owner", "--role", "agent", "--database", database)
    assert re.fullmatch(r"ace_hitl_[0-9a-f]{64}\n", plain.out)
    assert "not shown again" in plain.err
    assert "default, shop" in direct("token", "revoke", "owner", code=3).err
    (main.path / "policy.yml").write_text("allow:\n  - make test\nalow: []\n")
    broken = direct("project", "set", "shop", "--policy", "policy.yml", code=2).err
    assert "policy.yml" in broken
    assert "alow" in broken
    assert "no project 'shpo'" in direct("project", "set", "shpo", "--approver", "a", code=3).err
    assert [each["name"] for each in direct("project", "list").json] == ["default", "shop"]

    with Team(main, database) as team:
        admin = team.machine("desk", token=made["token"])
        builder = admin.json("token", "create", "builder", "--role", "agent")
        assert builder["project"] == "shop"
        admin.run("token", "create", "Policy", "--role", "operator", code=2)
        admin.run("token", "list", "--project", "default", code=9)
        team.machine("ci", token=builder["token"]).run("project", "list", code=9)
        changes = ("--approver", "Owner,on-call", "--policy", "-")
        said = admin.run("project", "set", "shop", *changes, stdin="allow: [ls]\r\n")
        assert "'on-call' cannot answer yet" in said.err
        kept = admin.json("project", "set", "shop", "--no-approvers")
        assert kept == {"name": "shop", "approvers": [], "policy": "allow: [ls]\n"}
        assert direct("token", "revoke", "builder").json["revoked_at"]
        listed = admin.json("token", "list")
        assert [(each["name"], "token" in each) for each in listed] == [
            ("builder", False),
            ("owner", False),
        ]
        steps = admin.hitl().log()
    assert [(step.name.removeprefix("hitl."), step.id) for step in steps] == [
        ("token.created", "token:owner"),
        ("token.created", "token:builder"),
        ("project.changed", "project:shop"),
        ("project.changed", "project:shop"),
        ("token.revoked", "token:builder"),
    ]
    assert steps[1].by == "owner"


def test_an_admin_prunes_the_history_of_one_project(team):
    agent, admin = team.machine("builder"), team.machine("lead", "admin")
    own, hitl = agent.hitl(session="s-1"), admin.hitl()
    other = team.machine("seller", "operator", "shop").hitl()
    (agent.path / "plan").write_text("Pruned plan")
    old = own.ask("Which?", key="old", attachments=[agent.path / "plan"])
    hitl.threads.reply(old.id, "Pruned remark")
    own.wait(hitl.answer(old.id, "This").id, on_messages=lambda *_: None)
    own.sessions.report("Pruned report")
    uncollected, still_open = hitl.answer(own.ask("Or?").id, "That"), own.ask("Else?")
    elsewhere = other.cancel(other.ask("Refund?").id)

    assert hitl.prune(3600)[:2] == ([], 0)
    planned = admin.json("prune", "--older-than", 0, "--dry-run")
    assert admin.json("prune", "--older-than", 0) == planned
    assert ([row["id"] for row in planned["events"]], planned["reports"]) == ([old.id], 1)
    assert {event.id for event in hitl.list()} == {uncollected.id, still_open.id}
    assert sum(hitl.counts().values()) == 2 and other.show(elsewhere.id)
    assert hitl.log(old.id)[-1].name == "hitl.event.pruned"
    for table in ("attachments", "posts", "cursors", "keys"):
        assert sql(team.database, f"SELECT * FROM {table}") == []
    assert own.ask("Which?", key="old").open
