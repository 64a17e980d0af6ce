"""Why it asks, and "approve and always allow", in Slack."""

from ace_hitl import Action, Hitl

from support.policy import decisions, write_policy


def test_always_allow_shows_its_rules_first(slack, main, hitl):
    write_policy(main.path, "allow: [git status]\n")
    slack.start_bridge(main)
    agent = Hitl(main.path, session="s-1")
    agent.authorize(Action("git status && git push origin main"))
    event = agent.authorize(Action("git status && git fetch -q")).event

    push, card = slack.find("git push"), slack.find("git fetch")
    assert "At stake: git push origin main pushes to origin" in push.text
    assert "No rule is offered" in push.text and "Always allow…" not in push.buttons
    slack.owner.click(card, "Always allow…")
    dialog = slack.owner.dialog()
    assert "running git fetch, with its usual arguments" in dialog.text and hitl.show(event.id).open
    dialog.submit({"Allow it": "In this session"})
    slack.owner.told("Allowed in this session")
    card.until(lambda now: "Approved" in now.text)
    assert decisions(agent, "git fetch") + decisions(hitl, "git fetch") == ["allow", "ask"]
    assert not slack.having("from now on")
