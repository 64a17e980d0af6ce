"""Sessions' threads, and what a mention does."""

import pytest
import yaml

from ace_hitl import Choice, Effect, Hitl, Input

from support.acp import agents  # noqa: F401
from support.commands import eventually

GOING_ON = ["continue", "refine", Choice("stop", outcome="abort")]


@pytest.fixture(autouse=True)
def _no_pane(home, monkeypatch):
    monkeypatch.setenv("ACE_HITL_PROVIDER", "local")


@pytest.fixture
def agent(slack, main):
    slack.start_bridge(main, slack_threads="all")
    return Hitl(main.path, session="worker")


def answer_to(hitl, event):
    return eventually(lambda: hitl.show(event.id).answer)


def test_the_first_word_decides_and_doubt_never_approves(slack, agent):
    owner = slack.owner
    for number, (typed, answer) in enumerate(
        [
            ("", "continue"),
            ("REFINE use a < b && https://x.example/?a=1&b=2, setup.io\n“so”", None),
            ("`stop`\u00a0now", "stop now"),
            ("continue @hitl", "continue"),
        ]
    ):
        asked = agent.ask(f"Step {number}?", choices=GOING_ON)
        prompt = slack.find(f"Step {number}?")
        assert prompt.thread_ts == slack.find("Session worker").ts and not prompt.buttons
        owner.mention(typed, prompt)
        assert answer_to(agent, asked) == (answer or typed)

    asked = agent.ask("Deploy?", confirm=True)
    prompt = slack.find("Deploy?", "`approve`")
    doubtful = ["", "continue", "Yes, but not today", "Approve? Not yet", "~approve~", "1 sec"]
    for typed in (*doubtful, "approve is what @hitl wants"):
        owner.mention(typed, prompt)
    slack.until(lambda: len(owner.ephemeral_messages()) == len(doubtful) + 1)
    slack.stranger.mention("approve", prompt)
    eventually(lambda: agent.log()[-1].name == "hitl.slack.refused")
    assert agent.show(asked.id).open and not slack.stranger.ephemeral_messages()
    owner.mention("Approve", prompt)
    prompt.until(lambda now: "Approved by owner" in now.text)
    slack.colleague.mention("reject not yet", prompt)
    slack.colleague.told("already answered by owner")

    effect = Effect(("touch", "ran"))
    asked = agent.ask("Go on and run?", choices=GOING_ON, effect=effect._replace(on=("continue",)))
    owner.mention("", slack.find("Go on and run?"))
    owner.told("bare mention", "continue, refine, stop")
    agent.cancel(asked.id)
    slack.find("Go on and run?", "Cancelled")

    asked = agent.ask("Which file?", effect=Effect(("touch", "{answer}")))
    owner.mention("Reject too risky", slack.find("Which file?"))
    assert (answer_to(agent, asked), agent.show(asked.id).note) == ("reject", "too risky")
    assert agent.show(asked.id).effect.state == "skipped"
    assert not agent.sessions.messages()

    asked = agent.ask("Run this?", effect=Effect(("touch", "x" * 4000)))
    owner.mention("approve", slack.find("Run this?", "too long to show whole"))
    owner.told("only reject")
    assert agent.show(asked.id).open


def test_what_a_session_says_while_it_is_local_never_reaches_its_thread(slack, main, agent):
    operator = Hitl(main.path).sessions
    agent.ask("Go on?", choices=GOING_ON)
    slack.find("Go on?")
    agent.sessions.set_mode("local")
    operator.tell("worker", "Mind the cellar")
    operator.pause("worker")
    for round_ in ("First", "Second"):  # A round follows the sessions before its reports.
        operator.report(f"{round_} round")
        slack.find(f"{round_} round")
    assert not slack.having("cellar") and not slack.having("aused")

    agent.sessions.set_mode("hybrid")
    operator.tell("worker", "Mind the roof")
    slack.find("Mind the roof")
    assert not slack.having("cellar")


def test_only_a_members_own_new_words_in_the_right_thread_count(slack, main, agent):
    owner = slack.owner
    asked = agent.ask("Go on?", choices=GOING_ON)
    elsewhere = Hitl(main.path).ask("Deploy?", confirm=True)
    prompt, _ = slack.find("Go on?"), slack.find("Deploy?")

    owner.mention("continue", prompt, bot_id="B0ANOTHER")
    owner.mention("", prompt, files=[{"name": "do-not-go-on.txt"}])
    owner.told("gets no files")
    typo = owner.mention("contniue", prompt).payload["event"]["ts"]
    owner.mention("continue", prompt, ts=typo, edited={"user": owner.id, "ts": typo})
    owner.told("An edit does nothing")
    assert agent.show(asked.id).open
    assert [step.by for step in agent.log() if step.name == "hitl.slack.refused"] == ["B0ANOTHER"]

    owner.mention("stop", prompt)
    owner.mention(f"{elsewhere.id} approve", prompt)
    owner.told(elsewhere.id, "not asked in this thread")
    assert agent.show(elsewhere.id).open and not agent.sessions.messages()


def test_with_several_open_it_asks_which_and_with_none_it_steers(slack, agent):
    owner = slack.owner
    first = agent.ask("First?", confirm=True)
    form = agent.ask("Form?", inputs=[Input("count", kind="number"), Input("tag")])
    thread = slack.find("Form?", "name: value")

    owner.mention("approve", thread)
    owner.told("Which one", first.id, "First?", form.id)
    owner.mention(f"{form.id} ask back how many are there?", thread)
    slack.find("asks back", "how many are there?")
    owner.mention(f"{form.id.upper()} count: 3\n• tag: v1", thread)
    answer_to(agent, form)
    assert agent.show(form.id).values == {"count": 3, "tag": "v1"}
    owner.mention("reject", thread)
    answer_to(agent, first)

    slack.redeliver(owner.mention("Do not push yet", thread))
    owner.told("Sent to session worker")
    agent.sessions.pause("worker")
    slack.find("Paused")
    owner.mention("resume but carefully", thread)
    slack.find("Resumed")
    taken = agent.sessions.inbox().messages
    assert [message.text for message in taken] == ["Do not push yet", "but carefully"]
    slack.fail("files.getUploadURLExternal", "missing_scope", times=None)
    agent.sessions.reply("Too long for a message. " * 500)
    agent.sessions.reply("I will wait")
    assert slack.find("I will wait").thread_ts == thread.thread_ts
    assert not slack.having("Do not push yet")

    owner.mention("hello")
    owner.told("in the thread of")


def test_a_session_with_no_thread_is_steered_under_its_report(slack, main):
    slack.start_bridge(main)
    agent = Hitl(main.path, session="worker")
    agent.sessions.ping()
    agent.sessions.tell("worker", "From the terminal")
    agent.sessions.inbox()
    agent.sessions.reply("Not for Slack")
    agent.sessions.report("Half way")

    slack.owner.mention("Skip the docs", slack.find("Half way"))

    slack.owner.told("Sent to session worker")
    assert [message.text for message in agent.sessions.inbox().messages] == ["Skip the docs"]
    agent.sessions.reply("Skipping them")
    assert not slack.find("Skipping them").thread_ts and not slack.having("Not for Slack")


def test_a_managed_session_lives_in_its_thread(slack, main, home, agents):  # noqa: F811
    named = yaml.safe_load((home / ".ace/hitl/config.yml").read_text())
    slack.start_bridge(main, **named)
    slack.owner.ask("session-start !say Looking\n!run make deploy")
    [session] = agents.sessions.list()

    root = slack.find(f"Session {session.id}", "in main", "!run make deploy")
    prompt = slack.find("Command: make deploy")
    assert not prompt.buttons and slack.owner.id in root.pings
    assert ["Looking" in each.text for each in root.replies()] == [True, False]
    slack.colleague.mention("approve", root)
    slack.colleague.told("Only owner")
    slack.owner.mention("approve", root)
    assert slack.find("allowed: make deploy").thread_ts == root.ts
    slack.colleague.click(slack.find("from now on"), "Save the rule")
    slack.until(
        lambda: sum("Only owner" in each.text for each in slack.colleague.ephemeral_messages()) == 2
    )
    slack.owner.mention("One more thing", root)
    slack.find("heard: One more thing")
    assert not {"SLACK_BOT_TOKEN", "SLACK_APP_TOKEN"} & {*agents.received()[0]["environment"]}

    again = agents.sessions.restart(session.id)
    assert slack.find("Stopped", session.id).thread_ts == root.ts
    second = slack.find(f"Session {again.id}", "in place of", "!run make deploy")
    slack.until(lambda: len(slack.having("Command: make deploy")) == 2)
    agents.sessions.clear(again.id)
    slack.until(lambda: any("Cleared" in each.text for each in second.replies()))

    crashing = agents.sessions.start("!say Last words\n!exit 3")
    assert slack.find("Crashed", crashing.id).ts > slack.find("says", "Last words").ts
