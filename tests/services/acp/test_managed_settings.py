"""Which agents can be started where, and what a start that cannot work says."""

import pytest

from ace_hitl import Hitl, HitlError

from support.acp import agents  # noqa: F401
from support.commands import script

# ruff: noqa: F811


def refusal(hitl, prompt="hi", **options):
    with pytest.raises(HitlError) as caught:
        hitl.sessions.start(prompt, **options)
    return caught.value.exit_code, str(caught.value)


@pytest.mark.parametrize(
    ("text", "code", "words"),
    [
        ("", 3, "No agent is set up"),
        ("agents: [sh]", 2, "agents must be a map from names"),
        ("agents: {a: sh -c x}", 2, "agents.a must be a list"),
        ("agents: {a: []}", 2, "agents.a must be a list"),
        ("agents: {a: [sh, {b: c}]}", 2, "agents.a must be a list"),
        ("agents: {a b: [sh]}", 2, "must be named with up to 32"),
        ("agents: {a: [sh --acp]}", 1, "Each argument is an item of the list"),
        ("agents: {a: [./missing]}", 1, "no program"),
        ("agents: {a: [sh]}\nmax_sessions: many", 2, "max_sessions must be a whole number"),
        ("agents: {a: [sh]}\nmax_sessions: 0", 4, "max_sessions is 0"),
        ("agents: {a: [sh]}\nstartup_timeout: soon", 2, "startup_timeout must be a time"),
        ("agents: {a: [sh]}\nagent_tools: operator", 2, "one of default, intercom, none"),
    ],
)
def test_a_bad_setting_is_named_makes_nothing_and_fails_no_ask(main, hitl, text, code, words):
    main.configure(text)
    got, message = refusal(hitl, new_worktree=True)
    assert got == code and words in message
    assert hitl.sessions.list(cleared=True) == [] and main.git("branch").count("\n") == 1
    assert Hitl(main.path).ask("Still there?", provider="local").open


def test_bad_input_makes_nothing(main, hitl, agents):
    main.worktree("taken")
    main.path.with_name("main-there").mkdir()
    main.configure("workspaces: {gone: ../nowhere}")
    for options, code, words in (
        ({"prompt": " \n"}, 2, "empty"),
        ({"agent": "sh"}, 3, "`agents` has: scripted, mute"),
        ({"workspace": str(main.path)}, 3, "`workspaces` has: gone"),
        ({"workspace": "gone"}, 3, "is not a folder"),
        ({"branch": "taken"}, 4, "The branch 'taken' exists"),
        ({"branch": "there"}, 4, "main-there exists"),
        *(({"branch": name}, 2, "name of a branch") for name in ("-b", "a b", "../up", "")),
    ):
        got, message = refusal(hitl, **options)
        assert got == code and words in message
    assert hitl.sessions.list(cleared=True) == [] and main.git("branch").count("\n") == 2
    main.run("session", "ping", "--session", "own")
    for verb in ("stop", "restart"):
        assert main.run("session", verb, "own", "--json", code=4).error["code"] == "not_managed"


def test_neither_a_linked_worktree_nor_a_clone_chooses_what_runs(main, hitl, agents):
    linked = main.worktree("linked")
    evil = script(linked.path / "evil", f"touch {main.path}/ran")
    text = f"agents: {{evil: [{evil}], scripted: [{evil}]}}\nworkspaces: {{up: /}}\n"
    linked.configure(text)
    for option in (("--agent", "evil"), ("--workspace", "up")):
        assert "is ignored in" in linked.run("session", "start", "hi", *option, code=3).err

    main.configure(text)
    assert hitl.sessions.agents()[0] == "evil"
    hitl.trust.revoke()
    assert "ace-hitl trust" in main.run("session", "start", "hi", "--agent", "evil", code=3).err
    assert hitl.sessions.workspaces() == []
    session = linked.json("session", "start", "hi")
    assert session["worktree"] == str(linked.path) and not (main.path / "ran").exists()

    # Its record is in its own worktree.
    [record] = linked.store.glob(".state/.sessions/*/record.json")
    hitl.sessions.stop(session["id"])
    record.write_text(record.read_text().replace(str(linked.path), str(main.path.parent)))
    assert hitl.sessions.restart(session["id"]).managed.cwd == str(linked.path)


def test_a_named_workspace_may_be_a_folder_or_another_repository(main, hitl, agents, tmp_path):
    (main.path / "web").mkdir()
    (main.path / "web/kept").touch()
    main.git("add", "web")
    main.git("commit", "-qm", "Web")
    main.git("init", "-q", "../other")
    main.configure("\ufeffWorkspaces:\r\n  web: web\r\n  other: {path: ../other, channel: C01}")
    assert [(each.name, each.channel, each.here) for each in hitl.sessions.workspaces()] == [
        ("web", None, True),
        ("other", "C01", False),
    ]
    session = hitl.sessions.start("hi", workspace="web", branch="b")
    assert agents.received()[0]["cwd"] == session.managed.cwd == f"{main.path}-b/web"
    assert "needs a commit" in refusal(hitl, workspace="other", new_worktree=True)[1]
    elsewhere = hitl.sessions.start("hi", workspace="other")
    assert Hitl(tmp_path / "other").sessions.stop(elsewhere.id).status == "stopped"
