"""What is typed on the page is neither lost nor sent twice, in a real Chromium."""

from ace_hitl import Hitl

from support.browser import STORED, Inbox, browser, expect, needs_chromium, web  # noqa: F401

# ruff: noqa: F811
pytestmark = needs_chromium


class Network:
    """Lets each write through and loses its reply. While it `is_down`, nothing else passes."""

    def __init__(self, page):
        self.loses_replies, self.is_down, self.goes_down = True, False, False
        self.hides_outcomes = False
        page.route("**/{api/v1,page}/**", self._pass)

    def _pass(self, route):
        request = route.request
        if "/static/" in request.url:
            route.continue_()
        elif self.is_down or (self.hides_outcomes and "/page/writes/" in request.url):
            route.abort()
        elif request.method == "POST" and self.loses_replies:
            assert route.fetch().ok
            self.is_down = self.goes_down
            route.abort()
        else:
            route.continue_()


def test_a_lost_reply_repeats_nothing_and_the_page_knows_its_own_write(web, main, hitl):
    event = Hitl(main.path, session="agent").ask("Which name?")
    secret = hitl.ask("Code?", secret=True)
    inbox = web.open("/sessions/agent")
    page, tell, network = inbox.page, inbox.field("Tell"), Network(inbox.page)

    # The page cannot learn what became of it, so it is sent again, after a reload.
    network.hides_outcomes = True
    tell.fill("Go on")
    inbox.send()
    expect(inbox.footer).to_contain_text("Sending it again is safe")
    page.reload()
    expect(tell).to_have_value("Go on")
    network.loses_replies = False
    inbox.button("Send").click()
    expect(tell).to_have_value("")
    assert [message.text for message in hitl.sessions.messages("agent")] == ["Go on"]

    # The same words, said anew, are a new instruction.
    network.loses_replies, network.hides_outcomes = True, False
    tell.fill("Go on")
    inbox.send()
    expect(tell).to_have_value("")
    assert len(hitl.sessions.messages("agent")) == 2

    page.goto(f"{web.server.url}/e/{event.id}")
    inbox.button("Ask back").click()
    inbox.field("Message").fill("For what?")
    network.goes_down = True
    inbox.send()
    expect(inbox.footer).to_contain_text("Your text is kept")
    network.is_down = False
    page.evaluate("dispatchEvent(new Event('focus'))")
    inbox.expect_notice("did arrive")
    inbox.field("Answer").fill("orders")
    inbox.send()
    expect(inbox.footer).to_contain_text("Your text is kept")
    network.is_down = False
    page.reload()
    expect(inbox.receipt).to_contain_text("orders")
    assert "not sent" not in page.locator("#pane").inner_text().lower()
    assert [message.body for message in hitl.threads.show(event.id).messages] == ["For what?"]

    page.goto(f"{web.server.url}/e/{secret.id}")
    inbox.footer.locator("input[type=password]").fill("hunter2")
    network.goes_down, network.hides_outcomes = False, True
    inbox.send()
    expect(inbox.footer).to_contain_text("perhaps by what you sent")
    assert "hunter2" not in page.evaluate(STORED)
    network.hides_outcomes = False
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(inbox.button("Archive")).to_be_visible()


def test_two_tabs_keep_all_that_was_typed_in_either(web, hitl):
    event = hitl.ask("Which name?")
    one = web.open()
    one.button("Ask back").click()
    one.field("Message").fill("For what?")
    one.page.reload()
    expect(one.content).to_contain_text("Your draft, not sentFor what?")
    one.field("Answer").fill("orders")

    two = Inbox(one.page.context.new_page())
    two.page.goto(one.page.url)
    expect(two.field("Answer")).to_have_value("orders")
    two.field("Answer").fill("sales")
    expect(two.footer).to_contain_text("From another tab: orders")
    expect(two.page.locator("#send-hint")).to_contain_text("for “Send”")
    one.field("Answer").fill("orders_v2")
    for tab, own, other in ((one, "orders_v2", "sales"), (two, "sales", "orders_v2")):
        tab.page.reload()
        expect(tab.field("Answer")).to_have_value(own)
        expect(tab.footer.locator(".callout .plain")).to_have_text([f"From another tab: {other}"])

    one.content.get_by_role("button", name="Discard").click()
    expect(two.content).not_to_contain_text("For what?")
    two.button("Add").click()
    expect(two.field("Answer")).to_have_value("sales\norders_v2")
    two.send()
    expect(two.receipt).to_be_visible()
    assert hitl.show(event.id).answer == "sales\norders_v2"
    expect(one.receipt).to_be_visible()
    expect(one.content).not_to_contain_text("not sent")
