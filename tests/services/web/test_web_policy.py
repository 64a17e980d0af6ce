"""On a phone: why it asks, "approve and always allow", and what policy then decides."""

from ace_hitl import Action, Hitl

from support.browser import PHONE, browser, expect, needs_chromium, web  # noqa: F401
from support.policy import decisions, write_policy

# ruff: noqa: F811
pytestmark = needs_chromium


def test_always_allow_and_the_history_of_policy(web, main, hitl):
    write_policy(main.path, "allow: [git status]\n")
    agent = Hitl(main.path, session="s-1")
    event = agent.authorize(Action("git status && git fetch -q")).event
    agent.authorize(Action("git push origin main"))
    inbox = web.open(device=PHONE)
    expect(inbox.row("git push")).to_contain_text("Pushes to origin")
    inbox.select(event.title)
    expect(inbox.content.locator("mark")).to_have_text("git fetch -q")

    inbox.button("Always allow…").click()
    dialog = inbox.page.get_by_role("dialog")
    expect(dialog).to_contain_text("running git fetch, with any arguments")
    dialog.get_by_label("in this repository").check()
    inbox.button("Approve and always allow").focus()
    inbox.outlast_hold()
    inbox.page.keyboard.press("Enter")
    assert hitl.show(event.id).open
    dialog.get_by_label("in this repository").focus()
    inbox.send()
    inbox.expect_notice("Approved, and allowed in this repository")
    expect(inbox.receipt).to_contain_text("Approved")
    expect(inbox.button("Save the rule")).to_have_count(0)
    assert decisions(hitl, "git fetch --all", "git status") == ["allow"] * 2

    inbox.page.goto(f"{web.server.url}/history")
    expect(inbox.page.get_by_text("50 asks per 100 actions today")).to_be_visible()
    inbox.button("What policy decided").click()
    expect(dialog.get_by_role("listitem").last).to_contain_text("by command:git fetch")
