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
    for part, text in ((".stake", "Pushes to origin"), (".title", "git push origin main")):
        expect(shown := inbox.row("git push").locator(part)).to_contain_text(text)
        assert shown.evaluate("(part) => part.scrollWidth <= part.clientWidth")
    inbox.select(event.title)
    expect(inbox.content.locator("mark")).to_have_text("git fetch -q")

    inbox.button("Always allow…").click()
    dialog = inbox.page.get_by_role("dialog")
    expect(dialog).to_contain_text("running git fetch, with its usual arguments")
    dialog.get_by_label("in this repository").check()
    inbox.button("Approve and always allow").focus()
    inbox.outlast_hold()
    inbox.page.keyboard.press("Enter")
    assert hitl.show(event.id).open
    dialog.get_by_label("in this repository").focus()
    inbox.send()
    inbox.expect_notice(f"Approved “{event.title}”, and allowed its like in this repository")
    expect(inbox.receipt).to_contain_text("Approved")
    expect(inbox.button("Save the rule")).to_have_count(0)
    assert decisions(hitl, "git fetch --all", "git status") == ["allow"] * 2

    inbox.page.goto(f"{web.server.url}/history")
    expect(inbox.page.get_by_text("50 asks per 100 actions today")).to_be_visible()
    inbox.button("What policy decided").click()
    expect(dialog.get_by_role("listitem").last).to_contain_text("by command:git fetch")


def test_a_double_click_does_not_reach_through_a_dialog(web, main, hitl):
    write_policy(main.path, "allow: [git status]\n")
    agent = Hitl(main.path, session="s-1")
    event = agent.authorize(Action("git fetch -q")).event
    for number in range(10):
        hitl.ask(f"Under the button, {number}?")
    inbox = web.open()
    inbox.select(event.title)

    inbox.button("Always allow…").dblclick()
    expect(inbox.page.get_by_role("dialog")).to_be_visible()
    inbox.outlast_hold()
    inbox.button("Approve and always allow").dblclick(position={"x": 8, "y": 8})
    inbox.expect_notice(f"Approved “{event.title}”")
    assert inbox.title.inner_text() == event.title
