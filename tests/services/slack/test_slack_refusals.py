"""Slack's refusals of posts and edits: no question is lost, and no settled card keeps buttons."""

import pytest
import yaml

from support.acp import agents  # noqa: F401
from support.commands import rewrite


@pytest.fixture(autouse=True)
def _no_pane(home, monkeypatch):
    monkeypatch.setenv("ACE_HITL_PROVIDER", "local")


def outcomes(slack, method):
    return [call.outcome for call in slack.calls if call.method == method]


def test_a_channel_that_takes_no_posts_rests_as_a_whole_and_no_card_is_blamed(slack, main, hitl):
    for title in ("One?", "Two?", "Three?"):
        hitl.ask(title, confirm=True)
    errors = ("rate_limited", "restricted_action_read_only_channel")
    for error in errors:
        slack.fail("chat.postMessage", error)

    bridge = slack.start_bridge(main)

    slack.until(lambda: len(slack.messages()) == 3)
    tried = [call.arguments["text"] for call in slack.calls if call.method == "chat.postMessage"]
    assert tried[:3] == [tried[0]] * 3 and len(tried) == 5
    assert not slack.having("refuses")
    [limit, restriction] = slack.stop_bridge(bridge).err.splitlines()
    assert "fewer messages" in limit and "posting permissions" in restriction


def test_a_locked_threads_card_is_in_the_channel_for_its_owner(slack, main, home, agents):  # noqa: F811
    slack.start_bridge(main, **yaml.safe_load((home / ".ace/hitl/config.yml").read_text()))
    locked = "restricted_action_thread_locked"
    slack.fail("chat.postMessage", locked, times=None, containing="thread_ts")
    # So the first click comes before the bridge knows where the card is.
    slack.fail("chat.postMessage", "lost", containing="Run: make deploy")

    slack.owner.ask("session-start !run make deploy")

    card = slack.find("Command: make deploy")
    slack.colleague.click(card, "Approve")
    slack.colleague.told("Only owner")
    slack.owner.click(card, "Approve")
    assert card.thread_ts is slack.find("allowed: make deploy").thread_ts is None
    assert outcomes(slack, "chat.postMessage").count(locked) == 1

    offer = slack.find("from now on")
    slack.fail("chat.update", "cant_update_message", times=None, containing=offer.ts)
    slack.owner.click(offer, "Save the rule")
    slack.owner.told("Saved")
    assert not offer.now()


def test_a_card_that_cannot_be_updated_is_replaced(slack, main, hitl):
    slack.start_bridge(main)
    asked = hitl.ask("Deploy staging?", confirm=True)
    first = slack.find("Deploy staging?")
    closed = slack.fail("chat.update", "edit_window_closed", times=None)

    rewrite(asked.path, "staging", "production")
    slack.owner.click(first, "Approve")
    second = slack.find("Deploy production?")
    slack.until(lambda: not first.now())
    assert hitl.show(asked.id).open
    slack.owner.mention("reject not today", slack.until(lambda: second.replies() and second))
    assert not slack.find("Deploy production?", "Rejected").buttons
    slack.until(lambda: not second.now())

    closed.left = 0
    passing = hitl.ask("Go on?", confirm=True)
    card = slack.find("Go on?")
    slack.fail("chat.update", "team_added_to_org")
    hitl.answer(passing.id, "approve")
    assert not card.until(lambda now: "Approved" in now.text).buttons

    other = hitl.ask("Tidy up?", confirm=True)
    card = slack.find("Tidy up?")
    slack.fail("*", "invalid_blocks", times=None, containing="Cursed")
    hitl.answer(other.id, "reject Cursed")
    assert not card.until(lambda now: "is settled" in now.text).buttons
    hitl.sessions.report("The end")
    slack.find("The end")
    assert outcomes(slack, "chat.update").count("invalid_blocks") == 1
