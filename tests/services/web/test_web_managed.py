"""Managed sessions on the page."""

# ruff: noqa: F811

from support.acp import agents  # noqa: F401
from support.browser import PHONE, browser, expect, needs_chromium, web  # noqa: F401

pytestmark = needs_chromium


def test_with_no_agent_it_says_how_to_set_one_up(web, main):
    inbox = web.open("/sessions", PHONE)
    inbox.button("Start an agent").tap()
    expect(inbox.content).to_contain_text("agents: {gemini: [gemini, --acp]}")
    expect(inbox.button("Start")).to_have_count(0)


def test_an_agent_is_started_steered_and_ended(web, main, hitl, agents):
    side = main.worktree("side")
    agents.add_settings(f"workspaces: {{side: {side.path}}}")
    inbox = web.open("/new-session")
    page, tally = inbox.page, inbox.page.locator("#tally")
    prompt, remarks = page.get_by_role("textbox", name="Prompt"), page.locator(".remark")

    def statuses():
        return [session.status for session in hitl.sessions.list(scope="all")]

    prompt.fill("One\n<b>two</b>")
    page.get_by_role("radio", name="dead").check()
    page.get_by_role("radio", name="side").check()
    side.path.rename(side.path.with_name("away"))
    inbox.button("Start").click()
    expect(inbox.content).to_contain_text("not a folder")
    side.path.with_name("away").rename(side.path)
    page.reload()
    inbox.button("Start").dblclick()
    expect(inbox.footer).to_contain_text("failed to start")
    expect(tally).to_have_text("1 failed")
    assert statuses() == ["failed"]
    inbox.button("Clear").click()
    inbox.button("Clear it").click()
    expect(inbox.footer).to_contain_text("has been cleared")

    inbox.view("Questions")
    inbox.press("N")
    expect(prompt).to_have_value("One\n<b>two</b>")
    page.get_by_role("radio", name="scripted").check()
    page.keyboard.press("Control+Enter")
    expect(remarks).to_contain_text(["One", "heard: One\n<b>two</b>"])
    expect(inbox.content).to_contain_text("via web")
    [first] = hitl.sessions.list(scope="all")
    assert first.worktree == str(side.path)

    inbox.press("Escape")
    for key in "srx":
        inbox.press(key)
        inbox.press("Enter")
        inbox.press(" ")
        expect(page.get_by_role("dialog")).to_be_visible()
        page.keyboard.press("Escape")
        expect(page.get_by_role("dialog")).to_have_count(0)
    inbox.press("m")
    assert hitl.sessions.show(first.id).managed.state == "running"

    inbox.field("Tell").fill("unsent")
    hitl.sessions.tell(first.id, "!exit 3")
    expect(inbox.content).to_contain_text("dying")
    expect(tally).to_have_text("1 crashed")
    expect(inbox.footer).to_contain_text("has crashed, and takes no messages")
    inbox.button("Restart").click()
    expect(inbox.content).to_contain_text(f"In place of {first.id}")
    expect(inbox.field("Tell")).to_have_value("unsent")
    expect(tally).to_have_text("1 agent")

    inbox.press("Escape")
    inbox.send("s")
    expect(inbox.footer).to_contain_text("This session was stopped")
    assert statuses() == ["crashed", "stopped"]
