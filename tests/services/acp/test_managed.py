"""A managed session from its start to its end."""

import json
import os
import signal
from pathlib import Path

import pytest

from ace_hitl import ConflictError

from support.acp import agents, is_alive, parent  # noqa: F401
from support.commands import eventually

# ruff: noqa: F811


def family(agents, session):
    """The daemon that the agent left, the agent, its keeper and its runner."""
    daemon = int(agents.reply_with(session, "daemon ").split()[1])
    pids = [daemon, agents.received()[-1]["pid"]]
    for _ in range(2):
        pids.append(parent(pids[-1]))
    assert all(map(is_alive, pids))
    return pids


def steps(hitl, session):
    names = (entry.name for entry in hitl.log() if entry.id == session)
    return [name.removeprefix("hitl.session.") for name in names if ".session." in name]


def test_it_outlives_the_command_talks_and_is_told_when_idle(main, hitl, agents):
    secrets = {"SLACK_BOT_TOKEN": "b", "ACE_HITL_TOKEN": "t", "CLAUDE_CODE_SESSION_ID": "other"}
    secrets |= {"ACE_HITL_DATABASE": "d", "ACE_HITL_SECRET_KEY": "k"}
    prompt, variables = "--not an option\n\n  `$(kept)` é", secrets | {"K": "v"}
    task = hitl.sessions.tell(None, "then this")
    started = main.below("src").json("session", "start", "-", stdin=prompt, env=variables)
    session = started["id"]
    assert (started["protocol"], started["managed"]["state"]) == ("acp", "running")
    assert agents.reaches(session, "idle").hears == "now"
    [first] = agents.prompts()
    assert first == f"{prompt}\n\n{task.sender} queued a task for this session:\n    then this"
    [launch] = agents.received()
    assert launch["cwd"] == str(main.path) == agents.received("session/new")[0]["params"]["cwd"]
    environment = launch["environment"]
    assert (environment["K"], environment["ACE_SESSION_ID"]) == ("v", session)
    assert environment["ACE_HITL_MANAGED"] == "1" and not {*secrets} & {*environment}

    plan = [{"content": "Read", "priority": "low", "status": "completed"}]
    orders = [
        "!noise",
        "!say one \x1b[2J",
        '!send {"sessionUpdate": "tool_call", "toolCallId": "t", "title": "Reading\\u0000"}',
        f"!send {json.dumps({'sessionUpdate': 'plan', 'entries': plan})}",
        '!send {"sessionUpdate": "not known"}',
        "!say two",
        "!end refusal",
    ]
    main.run("tell", session[:-2], "\n".join(orders))
    eventually(lambda: hitl.sessions.reports())
    assert agents.said(session)[1:] == ["one \x1b[2J", "two"]
    now = agents.reaches(session, "idle")
    assert (now.message, now.progress) == ("Reading", (("Read", "done"),))
    shown = main.run("session", "show", session).out
    assert "\x1b" not in shown and "Agent: scripted, started by" in shown
    assert {said.state for said in hitl.sessions.messages(session) if said.to} == {"replied"}

    hitl.sessions.tell(session, r"!fail out of credit \ud83d\u0000")
    eventually(lambda: len(hitl.sessions.reports()) == 2)
    refused, failed = hitl.sessions.reports()
    assert "refused to go on" in refused.text and "out of credit" in failed.text
    assert (refused.level, failed.level) == ("warning", "error")
    hitl.sessions.tell(session, "!terminal")
    assert json.loads(agents.reply_with(session, "jsonrpc"))["error"]["code"] == -32601
    agents.reaches(session, "idle")


def test_a_pause_cancels_the_turn_and_holds_messages_until_the_resume(main, hitl, agents):
    session = hitl.sessions.start("!run make deploy").id
    asked = agents.question(session)
    hitl.sessions.tell(session, "queued meanwhile")
    assert main.json("session", "pause", session)["status"] == "paused"
    assert agents.reply_with(session, "make deploy") == "cancelled: make deploy"
    assert hitl.show(asked.id).cancel_reason == "its session was paused"
    assert agents.received("session/cancel") and len(agents.prompts()) == 1

    main.run("session", "resume", session, "and this")
    received = agents.reply_with(session, "heard: ")
    assert "Go on with your work" in received and received.endswith("queued meanwhile\n\nand this")

    agents.reaches(session, "idle")
    hitl.sessions.pause(session)
    hitl.sessions.resume(session)
    hitl.sessions.tell(session, "last")
    agents.reply_with(session, "last")
    assert agents.prompts()[2:] == ["last"]  # An idle one has nothing to go on with.


def test_a_stop_cancels_withdraws_and_leaves_no_process(main, hitl, agents):
    asking = '!tool ask {"question": "Why?", "wait": false}'
    session = hitl.sessions.start(f"!spawn\n{asking}\n!run ls").id
    pids = family(agents, session)
    eventually(lambda: len(hitl.sessions.show(session).waiting_on) == 2)
    stopped = main.json("session", "stop", session)
    assert (stopped["status"], stopped["waiting_on"], stopped["hears"]) == ("stopped", [], "never")
    assert not any(map(is_alive, pids))
    assert [event.status for event in hitl.list()] == ["cancelled"] * 2
    assert agents.received("session/cancel") and hitl.sessions.reports() == []
    assert steps(hitl, session) == ["started", "running", "delivered", "stopping", "stopped"]
    late = main.ask("Asked as it died?", "--session", session)
    assert main.json("session", "stop", session)["managed"] == stopped["managed"]
    assert hitl.show(late["id"]).status == "cancelled"
    for command in (("tell", session, "hello"), ("session", "resume", session)):
        assert f"session restart {session}" in main.run(*command, code=4).err


def test_clear_ends_an_agent_that_ignores_everything(main, hitl, agents):
    session = hitl.sessions.start("!hang").id
    agents.reply_with(session, "hanging")
    agent = agents.received()[0]["pid"]
    assert hitl.sessions.show(session).hears == "after_turn"
    assert main.json("session", "clear", session)["managed"]["state"] == "stopped"
    assert not is_alive(agent) and hitl.sessions.list() == []
    main.run("session", "ping", "--session", session)
    assert hitl.sessions.list() == []


@pytest.mark.parametrize(
    ("victim", "number", "status", "words"),
    [
        (1, signal.SIGKILL, "crashed", "was killed by signal 9"),
        (3, signal.SIGKILL, "crashed", "Its runner ended without a word"),
        (3, signal.SIGTERM, "stopped", "Its runner got SIGTERM"),
    ],
)
def test_a_death_gives_a_clear_state(hitl, agents, victim, number, status, words):
    session = hitl.sessions.start("!spawn\n!run ls").id
    asked, pids = agents.question(session), family(agents, session)
    os.kill(pids[victim], number)
    assert words in agents.reaches(session, status).managed.detail
    assert hitl.show(asked.id).status == "cancelled"
    eventually(lambda: not any(map(is_alive, pids)))
    reported = [(each.level, words in each.text) for each in hitl.sessions.reports()]
    assert reported == [("error", True)] * (status == "crashed")


@pytest.mark.parametrize(
    ("agent", "words"),
    [
        ("mute", "did not finish the handshake within 0.3 s"),
        ("dead", "exited with status 3. The end of its stderr:\ndying"),
        ("locked", "Authentication required. Run it once by hand"),
        ("future", "version 2 of ACP"),
    ],
)
def test_a_failed_handshake(main, hitl, agents, agent, words):
    agents.add_settings(f"startup_timeout: {0.3 if agent == 'mute' else 30}")
    error = main.run("session", "start", "Keep me", "--agent", agent, "--json", code=1).error
    [session] = hitl.sessions.list()
    assert (error["code"], session.status) == ("start_failed", "failed")
    assert words in error["message"] and f"session restart {session.id}" in error["message"]
    assert session.managed.prompt == "Keep me"
    assert not any(is_alive(launch["pid"]) for launch in agents.received())


def test_a_restart_keeps_the_prompt_the_worktree_and_unread_messages(main, hitl, agents):
    prompt = "!run ls\n!exit 7\n" + "long " * 1000 + "end"
    old = main.json("session", "start", prompt, "--branch", "fix/it")
    place = main.path.with_name("main-fix-it")
    assert (old["worktree"], old["branch"]) == (str(place), "fix/it")
    asked = agents.question(old["id"])
    hitl.sessions.tell(old["id"], "unread")
    hitl.answer(asked.id, "approve")
    assert "status 7" in agents.reaches(old["id"], "crashed").managed.detail

    both = [main.start("session", "restart", old["id"], "--json") for _ in range(2)]
    won, lost = sorted((each.finish(None) for each in both), key=lambda result: result.code)
    new = won.json
    assert (lost.code, new["worktree"], new["managed"]["replaces"]) == (4, str(place), old["id"])
    assert new["id"] in lost.err and new["id"] in main.run("tell", old["id"], "hi", code=4).err
    hitl.answer(agents.question(new["id"]).id, "reject")
    agents.reaches(new["id"], "crashed")
    assert agents.prompts() == [prompt, f"{prompt}\n\nunread"]


def test_removing_its_worktree_stops_it(main, hitl, agents):
    session = hitl.sessions.start("!run ls", new_worktree=True)
    assert session.branch == session.id
    asked = agents.question(session.id)
    eventually(lambda: hitl.show(asked.id, scope="all").waiting)
    Path(session.worktree).rename(main.path.with_name("removed"))  # At one stroke.
    eventually(lambda: any("was removed" in each.text for each in hitl.sessions.reports()))
    assert not is_alive(agents.received()[0]["pid"]) and not Path(session.worktree).exists()


def test_the_limit_holds_in_a_race_and_a_refused_start_makes_nothing(main, hitl, agents):
    agents.add_settings("max_sessions: 2")
    starts = [main.start("session", "start", "hi", "--new-worktree", "--json") for _ in range(4)]
    results = sorted((start.finish(None) for start in starts), key=lambda result: result.code)
    assert [result.code for result in results] == [0, 0, 4, 4]
    assert results[-1].error["code"] == "session_limit"
    assert main.git("worktree", "list").count("\n") == main.git("branch").count("\n") == 3
    assert len(agents.received()) == len(hitl.sessions.list(cleared=True)) == 2
    with pytest.raises(ConflictError, match="max_sessions is 2"):
        hitl.sessions.start("hi")
    assert hitl.sessions.restart(results[0].json["id"]).managed.state == "running"


def test_a_prompts_credential_is_kept_for_a_restart_and_no_longer(agents, hitl, main):
    prompt = "Deploy with API_TOKEN=madeup0token"
    first = hitl.sessions.start(prompt)
    eventually(lambda: len(agents.prompts()) == 1)
    second = hitl.sessions.restart(first.id)
    eventually(lambda: len(agents.prompts()) == 2)
    assert all(prompt in str(each) for each in agents.prompts())
    hitl.sessions.clear(second.id)
    kept = (path for path in main.path.rglob("*") if path.is_file())
    assert not [path for path in kept if b"madeup0token" in path.read_bytes()]
    with pytest.raises(ConflictError, match="no longer kept"):
        hitl.sessions.restart(second.id)
