"""The bridge as a process: starting, stopping, catching up, and Slack's failures."""

import json
import signal
import sqlite3
import subprocess
import time
from contextlib import closing
from itertools import dropwhile

import pytest

from ace_hitl import Hitl

from support.commands import Tree, eventually


@pytest.fixture(autouse=True)
def _no_pane(home, monkeypatch):
    monkeypatch.setenv("ACE_HITL_PROVIDER", "local")


def test_it_says_what_it_lacks_and_never_shows_a_token(slack, main):
    address = {"SLACK_API_URL": slack.env["SLACK_API_URL"]}
    assert "SLACK_BOT_TOKEN is not set" in main.run("slack", env=address, code=2).err
    assert "No channel is set" in main.run("slack", env=slack.env, code=2).err
    slack.settings(slack_users=None)
    assert "slack_users" in main.run("slack", env=slack.env, code=2).err
    slack.settings()
    for variable, token in (
        ("SLACK_BOT_TOKEN", "xoxb-0-wrong"),
        ("SLACK_APP_TOKEN", "xapp-0-wrong"),
    ):
        refused = main.run("slack", "--json", env=slack.env | {variable: token}, code=2)
        assert f"{variable} was refused" in refused.error["message"] and token not in refused.err


def test_a_store_has_one_bridge_and_it_stops_cleanly(slack, main, hitl):
    bridge = slack.start_bridge(main, "slack", "--json")
    ready = json.loads(bridge.process.stdout.readline())
    assert [(each["name"], each["channel"]) for each in ready["workspaces"]] == [
        ("main", slack.channel)
    ]

    second = main.worktree("other").run("slack", "--json", env=slack.env, code=4)

    assert f"process {bridge.process.pid}" in second.error["message"]
    bridge.process.send_signal(signal.SIGINT)
    assert bridge.finish(0).err == ""
    server = slack.start_bridge(main, "serve", "--slack", "--port", "0", "--json")
    assert json.loads(server.process.stdout.readline())["slack"] == ready
    hitl.ask("Served?", confirm=True)
    slack.owner.click(slack.find("Served?"), "Approve")
    slack.find("Served?", "Approved")
    slack.stop_bridge(server).expect(0)


def test_a_restart_catches_up_and_an_old_mention_answers_no_later_question(slack, main):
    agent, owner = Hitl(main.path, session="worker"), slack.owner
    bridge = slack.start_bridge(main, slack_threads="all")
    first, plain = agent.ask("First?", confirm=True), Hitl(main.path).ask("Plain?", confirm=True)
    thread, card = slack.find("First?"), slack.find("Plain?")
    slack.stop_bridge(bridge, kill=True)

    owner.mention("approve", thread)
    Hitl(main.path).answer(first.id, "reject")
    later = agent.ask("Later?", confirm=True)
    owner.mention(f"{later.id} approve", thread)
    owner.mention("reject no time", card)
    agent.sessions.report("While away")
    bridge = slack.start_bridge(main, slack_threads="all")

    for words in (["Later?"], ["While away"], ["First?", "Rejected"], ["Plain?", "no time"]):
        slack.find(*words)
    owner.told("already answered")
    assert agent.show(later.id).open and agent.show(plain.id).answer == "reject no time"

    with slack.disconnected():
        owner.mention("approve", thread)
        owner.mention("Then tidy up", thread)
    slack.find("Later?", "Approved")
    owner.told("Sent to session")
    slack.stop_bridge(bridge, kill=True)
    slack.start_bridge(main, slack_threads="all")
    last = agent.ask("Last?", confirm=True)
    slack.find("Last?")
    assert agent.show(last.id).open
    assert [message.text for message in agent.sessions.messages()] == ["Then tidy up"]
    for words in ("Session worker", "First?", "Plain?", "Later?", "While away"):
        assert len(slack.having(words)) == 1


def test_a_post_whose_reply_was_lost_is_not_repeated(slack, main, hitl):
    def calls_after(method):
        return [*dropwhile(method.__ne__, (call.method for call in slack.calls))]

    (main.path / "plan.md").write_text("The plan")
    bridge = slack.start_bridge(main)
    slack.fail("chat.postMessage", "lost", containing="Unsure?")
    blind = slack.fail("conversations.history", 500, times=None)
    asked = hitl.ask("Unsure?", confirm=True, attachments=[main.path / "plan.md"])
    card = slack.find("Unsure?")
    slack.stop_bridge(bridge, kill=True)

    blind.left = 0
    slack.owner.mention("approve", card)
    slack.fail("files.completeUploadExternal", "lost")
    slack.fail("chat.postMessage", 500, containing="Never arrived")
    hitl.sessions.report("Never arrived")
    slack.start_bridge(main)

    card.until(lambda now: "Approved" in now.text)
    slack.find("Never arrived")
    slack.until(lambda: "conversations.replies" in calls_after("files.completeUploadExternal"))
    hitl.sessions.report("The end")
    slack.find("The end")
    assert [len(slack.having(words)) for words in ("Unsure?", "Never arrived")] == [1, 1]
    assert len(slack.having(f"[file {asked.id}-plan.md")) == 1


def test_a_doubt_in_a_thread_that_cannot_be_read_holds_up_nothing(slack, main, hitl):
    slack.start_bridge(main, slack_threads="all")
    asked = hitl.ask("Elsewhere?", confirm=True)
    card = slack.find("Elsewhere?")
    blind = slack.fail("conversations.replies", 500, times=None)
    lost = slack.fail("chat.postMessage", 500, containing="In a thread?")
    Hitl(main.path, session="worker").ask("In a thread?")
    slack.until(lambda: not lost.left)

    slack.owner.mention("approve", card)

    assert eventually(lambda: hitl.show(asked.id).outcome) == "approved"
    blind.how = "thread_not_found"
    slack.find("In a thread?")


def test_after_a_month_the_ledger_keeps_only_what_an_open_question_needs(slack, main, hitl):
    (main.path / "plan.md").write_text("The plan")
    bridge = slack.start_bridge(main)
    hitl.sessions.report("Long ago")
    slack.find("Long ago")
    asked = hitl.ask("Still open?", confirm=True, attachments=[main.path / "plan.md"])
    slack.until(slack.files)
    slack.stop_bridge(bridge)
    with closing(sqlite3.connect(main.path / ".git/ace-hitl/.slack-ledger")) as ledger:
        with ledger:
            for table in ("posts", "marks"):
                ledger.execute(f"UPDATE {table} SET touched = touched - 31 * 86400")
            ledger.execute("UPDATE marks SET value = ? WHERE key = 'horizon'", [time.time()])

        slack.start_bridge(main)
        slack.owner.click(slack.find("Still open?"), "Approve")
        slack.find("Still open?", "Approved")
        hitl.sessions.report("The end")
        slack.find("The end")

        kept = [key.partition("/")[0] for (key,) in ledger.execute("SELECT key FROM posts")]
    assert sorted(kept) == ["card", "report"]
    assert len(slack.having(f"[file {asked.id}-plan.md")) == len(slack.having("Long ago")) == 1


def test_trouble_in_one_place_holds_up_no_other(slack, main, hitl, started):
    shop = Tree(main.path.parent / "shop", started)
    subprocess.run(["git", "init", "-q", shop.path], check=True)
    side, closed = main.worktree("side"), main.worktree("closed")
    limited, uninvited = slack.new_channel(), slack.new_channel(with_bot=False)
    workspaces = {
        "shop": {"path": str(shop.path), "channel": slack.channel},
        "side": {"path": str(side.path), "channel": limited},
        "closed": {"path": str(closed.path), "channel": uninvited},
        "gone": {"path": "/nowhere", "channel": slack.channel},
    }
    bridge = slack.start_bridge(main, workspaces=workspaces)
    waits = slack.fail("chat.postMessage", 429, times=None, containing=limited)
    slack.fail("chat.postMessage", "invalid_blocks", times=None, containing="Cursed?")
    for tree, title in ((side, "Limited?"), (closed, "Unheard?"), (main, "Cursed?")):
        Hitl(tree.path).ask(title, confirm=True)
    slack.until(lambda: any(call.outcome == 429 for call in slack.calls))

    hitl.ask("At home?", confirm=True)
    Hitl(shop.path).ask("In the shop?", confirm=True)
    slack.owner.click(slack.find("At home?", "from main"), "Approve")
    slack.owner.mention("approve", slack.find("In the shop?", "from shop"))

    slack.find("At home?", "Approved")
    slack.find("In the shop?", "Approved")
    waits.left = 0
    slack.find("Limited?", "from side", channel=limited)
    assert len(slack.everything(limited)) == 1 and not slack.having("Limited?")
    warnings = slack.stop_bridge(bridge).expect(0).err
    assert "Invite the app" in warnings and "'gone' is left out" in warnings


def test_a_command_runs_once_and_only_for_a_listed_user(slack, main, hitl):
    # Whoever builds a Slack app of their own has these set.
    slack.start_bridge(main, env={"SLACK_CLIENT_ID": "1.2", "SLACK_CLIENT_SECRET": "theirs"})
    slack.stranger.command("task Not mine")
    slack.redeliver(slack.owner.command("task Fix a < b && see setup.io"))
    slack.owner.ask("task Second")

    eventually(lambda: any(step.name == "hitl.slack.refused" for step in hitl.log()))
    slack.until(lambda: len(slack.owner.ephemeral_messages()) == 2)
    assert sorted(task.text for task in hitl.sessions.tasks()) == [
        "Fix a < b && see setup.io",
        "Second",
    ]
    assert not slack.stranger.ephemeral_messages()

    slack.settings(slack_users=[slack.colleague.id])
    slack.owner.command("task No longer")
    eventually(lambda: sum(step.name == "hitl.slack.refused" for step in hitl.log()) == 2)
