"""What the page offers once an event is settled."""

from support.browser import browser, expect, needs_chromium, web  # noqa: F401
from support.proposals import FIFTH, LINES

# ruff: noqa: F811
pytestmark = needs_chromium


def test_an_unused_approval_can_be_taken_back_but_by_no_stray_key(web, hitl):
    event, used = (hitl.ask(title, confirm=True) for title in ("Deploy?", "Tag?"))
    inbox = web.open()
    take_back = inbox.button("Take it back")
    inbox.select("Deploy?")
    inbox.send("a", when="Approve")
    inbox.select("Deploy?")
    expect(take_back).to_be_enabled()

    take_back.focus()
    for key in ("Enter", "Space"):
        inbox.press(key, when="Take it back")
    inbox.expect_notice("Nothing was sent")
    assert hitl.show(event.id).outcome == "approved"
    take_back.click()
    expect(inbox.receipt).to_contain_text("Rejected")
    expect(take_back).to_have_count(0)
    assert hitl.show(event.id).outcome == "rejected"

    inbox.select("Tag?")
    hitl.answer(used.id, "approve")
    expect(take_back).to_be_visible()
    hitl.wait(used.id)
    expect(take_back).to_have_count(0)


def test_the_footer_names_no_send_key_when_nothing_can_be_sent(web, hitl):
    event = hitl.ask("What is the cookie called?")
    inbox = web.open()
    hint = inbox.page.locator("#send-hint")
    inbox.footer.get_by_role("textbox").fill("call it sid")
    expect(hint).to_contain_text("Ctrl+Enter for")

    hitl.answer(event.id, "session_id")

    expect(inbox.footer).to_contain_text("nothing can be sent")
    expect(hint).not_to_contain_text("Ctrl+Enter")


def test_a_proposal_whose_file_has_changed_says_so_before_and_after_its_approval(web, main, hitl):
    why = "a.txt changed since it was proposed"
    (target := main.path / "a.txt").write_text(LINES)
    event = hitl.propose(FIFTH)
    target.write_text(f"{LINES}x\n")
    inbox = web.open()
    expect(inbox.footer).to_contain_text(why)
    expect(inbox.button("Approve")).to_have_count(0)

    target.write_text(LINES)
    hitl.answer(event.id, "approve")
    target.write_text(f"{LINES}x\n")
    inbox.page.reload()
    expect(inbox.receipt).to_contain_text(f"Cannot be applied · {why}")
