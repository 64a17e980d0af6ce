"""The slash command's verbs, on real stores and agents. The bridge's tests carry them by wire."""

import re

import pytest

from ace_hitl import Hitl
from ace_hitl.people.slack.commands.channel import Request
from ace_hitl.people.slack.commands.verbs import run
from ace_hitl.server.slack.hitl import SlackHitl

from support.acp import agents  # noqa: F401
from support.commands import eventually
from support.notifications import configure_user

# ruff: noqa: F811
ONE, TWO = "3f2a9c1d-aaaa", "add5b7e0-bbbb"
SETTINGS = "slack_channel: C0MAIN\nslack_users: {U0OWNER: owner, U0OTHER: other}\n"


@pytest.fixture
def say(main):
    def said(text, *, channel="C0MAIN", user="U0OWNER"):
        warnings = []
        settings = SlackHitl(str(main.path), None, warnings.append).slack_settings()

        def hitl_for(workspace):
            return SlackHitl(workspace.path, settings.person(user), warnings.append)

        reply = run(text, Request(settings, user, channel, "/acom", hitl_for))
        assert warnings == []
        return f"{reply.text}\n{reply.code or ''}"

    configure_user(SETTINGS)
    return said


def begin(tree, session):
    sessions = Hitl(tree.path, session=session, face="mcp").sessions
    sessions.ping("Working")
    return sessions


def texts(agent):
    return [message.text for message in agent.inbox().messages]


def test_help_uses_the_commands_own_name_and_unknown_verbs_have_a_way_out(say):
    assert say("") == say("HELP") == say("\N{EM DASH}help") and "/hitl" not in say("")
    assert say("help session") == say("session") == say("help sessions", channel="D0DIRECT")
    listed = re.findall(r"(?m)^/acom (\S+)", say("help session"))
    assert {"session-start", "session-stop", "session-restart"} < {*listed} and "task" not in listed
    assert say("session start --help").count("\n/acom") == 1
    hints = {
        "help nonsense": "There is: steering, session, checkpoint",
        "sesions": "Did you mean sessions?",
        "stop": "Did you mean session-stop?",
        "queue add the docs": "/acom task TEXT",
        "list-files": "/acom steer",
        "show-file a.py": "/acom steer",
        "sessions --every": "not expected: --every",
    }
    for typed, hint in hints.items():
        assert hint in say(typed)
    assert "main (C0MAIN)" in say("sessions", channel="C0ELSE")


def test_an_instruction_goes_as_typed_and_never_to_a_guessed_session(say, main):
    assert "No session in this channel is running" in say("steer wait")
    one = begin(main, ONE)
    prose = "add  “quotes”, --flags & a\nsecond line"
    say(f"Steer\N{NO-BREAK SPACE}{prose}")
    assert texts(one) == [prose]

    two = begin(main.worktree("two"), TWO)
    refusal = say("steer add more tests")
    assert all(words in refusal for words in (ONE, TWO, "/acom steer add more tests"))
    assert "Say what to do" in say("steer 3f2a9c1d")
    say("steer `ADD5B7E0` add more tests")
    say("tell 3f2a: 3f2a is you")
    assert (texts(one), texts(two)) == (["3f2a is you"], ["add more tests"])

    say("session clear add5")
    assert "For the next one: /acom task TEXT" in say("steer add5b7e0 for the old one")
    assert f"/acom session-pause {ONE}" in say("session-stop 3f2a")
    for mistyped in ("3f2a9c1e", "4EBC49-gemini"):
        assert "put a session's id before it" in say(f"steer {mistyped} for another")
    assert texts(one) == []


def test_a_channel_reaches_only_its_own_workspaces(say, main, hitl):
    shop = main.worktree("shop")
    configure_user(f"{SETTINGS}workspaces:\n  shop: {{path: {shop.path}, channel: C0SHOP}}\n")
    here, there = begin(main, "agent-1"), begin(shop, "agent-2")

    assert "agent-2" not in say("sessions") and "agent-1" not in say("sessions", channel="C0SHOP")
    begin(main.worktree("unnamed"), "agent-3")
    assert "agent-3" in say("sessions") and "agent-3" not in say("sessions", channel="C0SHOP")
    say("session-clear agent-3")
    assert "No session in this channel" in say("steer agent-2 hello")
    assert "No session in this channel" in say("session-pause agent-2")
    say("steer hello", channel="C0SHOP")
    assert (texts(here), texts(there)) == ([], ["hello"])

    configure_user(f"{SETTINGS}workspaces:\n  shop: {{path: {shop.path}, channel: C0MAIN}}\n")
    assert say("sessions").startswith("2 sessions")
    assert "Which workspace?" in say("task Update the docs")
    say("task --workspace Shop Update the docs")
    [task] = hitl.sessions.tasks()
    assert (task.text, task.sender) == ("Update the docs", "owner (U0OWNER)")


def test_pausing_listing_and_cleaning_up(say, main, hitl):
    one = begin(main, ONE)
    row = rf"{ONE} · active · mcp\n  owner \S+ · created \d{{4}}-\d\d-\d\dT"
    assert re.search(row, say("sessions"))
    assert "not expected: now" in say("session-pause 3f2a now")
    say("session\N{EN DASH}pause")
    assert f"{ONE} · paused" in say("session list")
    begin(main, TWO)
    assert "was not paused" in say(f"session-resume {TWO}")
    assert f"{ONE} is resumed" in say("session-resume skip the migration")
    assert (hitl.sessions.show(ONE).status, texts(one)) == ("active", ["skip the migration"])

    assert "Which session?" in say("session-clear")
    assert "No session is left over" in say("session-cleanup")
    hitl.ask("Still there?", provider="local")
    Hitl(main.path, session=TWO).ask("May I?", provider="local")
    main.configure("stall_after: 0.001\n")
    assert f"Cleared: {ONE}. Still running: {TWO}" in say("session-cleanup")
    assert ONE not in say("sessions") and f"{ONE} · cleared" in say("sessions \N{EM DASH}all")


def test_a_checkpoint_is_no_sign_of_life_and_restores_nothing(say, main, hitl):
    begin(main, ONE)
    seen = hitl.sessions.show(ONE).last_seen_at
    assert "no checkpoint" in say("session-restore")
    made = re.search(r"msg-\w+", say("session-checkpoint 3f2a9c1d “Before the move”"))[0]
    assert hitl.sessions.show(ONE).last_seen_at == seen
    assert re.search(rf"{made}  \d{{4}}-\S+  Before the move", say("session checkpoints"))

    (main.path / "new.txt").write_text("x")
    for ref in ("", made, "before the move", f"3f2a {made}"):
        assert "Added: new.txt" in say(f"session-restore {ref}")
    assert (main.path / "new.txt").exists()

    begin(main, TWO)
    say(f"session-checkpoint {TWO} Before the move")
    assert "Which checkpoint?" in say("session-restore Before the move")


def test_a_start_takes_only_names_and_options_only_before_its_prompt(say, agents, tmp_path):
    agents.add_settings(f"workspaces: {{docs: {tmp_path}}}")
    refusals = {
        "": "Say what to do",
        "--agent": "--agent needs a name",
        "--agent --new-worktree go": "--agent needs a name",
        "--agent a --agent b go": "twice",
        "--agnet scripted go": "no option here",
        "--new-worktree=no go": "takes no value",
        "--agent /bin/sh go": "scripted, mute",
        f"--workspace {tmp_path} go": "Those are: main",
        "--workspace docs go": "No workspace with a channel",
    }
    for typed, cause in refusals.items():
        assert cause in say(f"session-start {typed}"), typed
    assert agents.sessions.list(cleared=True) == []

    prompt = "Fix “it”  --agent mute\n\N{EM DASH}thanks"
    said = say(f"Session Start \N{EM DASH}Agent “Scripted” --branch=Fix/it {prompt}")
    [session] = agents.sessions.list()
    assert session.id in said and "--agent is a part of the prompt" in said
    assert (session.branch, session.user) == ("Fix/it", "owner (U0OWNER)")
    assert eventually(agents.prompts) == [prompt]


def test_a_managed_session_is_restarted_stopped_and_cleaned_up(say, agents):
    agents.add_settings("max_sessions: 1")
    say("session-start -- --verbose is broken")
    [first] = agents.sessions.list()
    refusal = say("session-start A second one")
    assert "1" in refusal.partition("\n")[0] and "/acom session-start A second one" in refusal
    assert "owner (U0OWNER)'s" in say("session-stop", user="U0OTHER")

    said = say("session restart")
    second = agents.sessions.show(agents.sessions.show(first.id).managed.replaced_by)
    assert second.id in said and second.managed.prompt == "--verbose is broken"
    assert f"Cleared: {first.id}. Still running: {second.id}" in say("session-cleanup")
    assert "is stopped" in say(f"session-stop {second.id[:8]}", user="U0OTHER")
    assert say("sessions").startswith("No session in main. 2 stopped or cleared")
