"""The web inbox, in a real Chromium."""

import re
import shutil
from pathlib import Path

from ace_hitl import Action, Choice, Clipboard, Effect, Hitl, Input
from ace_hitl.model.sessions import ARRIVALS, Step
from ace_hitl.model.text import visible

from support.browser import (  # noqa: F401
    PHONE,
    PIXEL,
    STORED,
    Inbox,
    browser,
    expect,
    needs_chromium,
    settled,
    web,
)
from support.commands import eventually, rewrite
from support.ruby_files import put, ruby_text

# ruff: noqa: F811
pytestmark = needs_chromium
LONG = "\n\n".join(f"Paragraph {number}." for number in range(80))
READ_ON = "() => { const on = document.querySelector('.read-on'); on?.click(); return !on }"


def new_file(name, lines):
    added = "".join(f"+line {number}\n" for number in range(lines))
    return f"--- /dev/null\n+++ b/{name}\n@@ -0,0 +1,{lines} @@\n{added}"


# Answering


def test_a_question_arrives_is_approved_and_its_receipt_goes_on(web, main, hitl):
    inbox = web.open()
    expect(inbox.page.get_by_text("Nothing needs you")).to_be_visible()

    event = hitl.ask("Tag it?", effect=Effect(("git", "tag", "v1")), priority="high", expires=600)

    expect(inbox.row("Tag it?")).to_contain_text(re.compile(r"\d:\d\d left.*high"))
    expect(inbox.page).to_have_title("(1) Questions · main · ace-hitl")
    expect(inbox.content.locator(".terms")).to_contain_text("git tag v1")
    with inbox.page.expect_request("**/answer") as sent:
        inbox.send("a", when="Approve")
    assert sent.value.post_data_json["expect"] == event.digest
    expect(inbox.receipt).to_contain_text(re.compile("via web.*Not collected.*Effect succeeded"))
    assert main.git("tag") == "v1\n"

    hitl.wait(event.id)
    expect(inbox.receipt).to_contain_text("Collected by the asker")
    expect(inbox.page).to_have_title("Questions · main · ace-hitl")
    inbox.button("Archive").click()
    expect(inbox.button("Unarchive")).to_be_visible()
    assert hitl.show(event.id).folder == "archive"


def test_a_form_has_its_errors_at_the_field_and_keeps_no_secret(web, hitl):
    event = hitl.ask(
        "Release?",
        choices=[Choice("ship", "Ship it", "approved", recommended=True), Choice("stop")],
        inputs=[
            Input("ticket", "Ticket", required=True, pattern=r"OPS-\d+"),
            Input("share", kind="number"),
            Input("announce", kind="boolean"),
            Input("notes", kind="multiline"),
            Input("key", kind="multiline", sensitive=True),
        ],
    )
    inbox = web.open()
    page, secret = inbox.page, inbox.footer.locator("[type=password]")
    page.get_by_role("radio", name=re.compile("Ship it.*recommended")).check()
    inbox.field("Ticket").fill("12")
    inbox.field("Share").fill("0.5")
    page.get_by_label("No", exact=True).check()
    inbox.field("Notes").fill("one\ntwo")
    secret.fill("hunter2")
    secret.press("Shift+Enter")
    page.keyboard.type("more")
    inbox.button("Send").click()

    expect(inbox.field("Ticket")).to_have_accessible_description(re.compile("Ticket .*OPS"))
    expect(inbox.field("Ticket")).to_be_focused()
    assert "one" in page.evaluate(STORED)
    assert "hunter2" not in page.evaluate(STORED) + page.content()

    inbox.field("Ticket").fill("OPS-12")
    inbox.button("Send").click()
    expect(inbox.receipt).to_contain_text("key: [REDACTED]")
    expect(secret).to_have_count(0)
    assert hitl.consume(event.id).values == {
        "ticket": "OPS-12",
        "share": 0.5,
        "announce": False,
        "notes": "one\ntwo",
        "key": "hunter2\nmore",
    }
    assert "OPS" not in page.evaluate(STORED)


def test_each_other_way_to_settle_a_question(web, hitl):
    one = hitl.ask("One", choices=["red", "green"])
    several = hitl.ask("Several", choices=["red", "green", "blue"], multiple=True)
    secret = hitl.ask("Secret", secret=True)
    rejected, cancelled = hitl.ask("Rejected", confirm=True), hitl.ask("Cancelled")
    inbox = web.open()

    inbox.send("2", when="Green")
    assert settled(hitl, one).choice == "green"

    inbox.select("Several")
    inbox.page.get_by_label("Red").check()
    inbox.page.get_by_label("Blue").check()
    inbox.button("Add a note").click()
    inbox.field("Note").fill("Both")
    inbox.button("Send").click()
    several = settled(hitl, several)
    assert (several.answer, several.note) == ("red, blue", "Both")

    inbox.select("Secret")
    expect(inbox.content).to_contain_text("goes only to the asker, once")
    inbox.footer.locator("[type=password]").fill("123456")
    inbox.send()
    settled(hitl, secret)
    assert hitl.consume(secret.id).answer == "123456"

    inbox.select("Rejected")
    inbox.press("r")
    inbox.page.keyboard.type("Not today")
    inbox.send()
    rejected = settled(hitl, rejected)
    assert (rejected.answer, rejected.note) == ("reject", "Not today")

    inbox.select("Cancelled")
    inbox.button("Cancel").click()
    inbox.field("Reason").fill("Moot")
    inbox.button("Cancel it").click()
    assert settled(hitl, cancelled).cancel_reason == "Moot"


def test_a_rule_is_offered_and_a_failed_effect_acknowledged(web, hitl):
    hitl.authorize(Action("make lint"))
    failing = hitl.ask("Prune?", effect=Effect(("sh", "-c", "echo denied; exit 3")))
    hitl.answer(failing.id, "approve")
    inbox = web.open()

    expect(inbox.content.locator(".terms")).to_contain_text("make lint")
    inbox.button("Approve").click()
    expect(inbox.footer).to_contain_text("in this repository, for every agent: command:make lint")
    inbox.button("Save the rule").click()
    inbox.expect_notice("Saved")
    assert hitl.policy.check("make lint").decision == "allow"

    expect(inbox.row("Prune?")).to_contain_text("escalated")
    inbox.button("Next").click()
    expect(inbox.receipt).to_contain_text(re.compile(r"exit status 3.*denied"))
    inbox.button("Acknowledge").click()
    expect(inbox.receipt).to_contain_text("acknowledged")
    assert hitl.duty().escalated == []


def test_a_gate_is_copied_and_passed_on_a_phone(web, hitl):
    code = Clipboard("Device code", "WDJB-MJHT")
    gate = hitl.ask("Enter it at " + "x" * 200, title="Sign in", choices=["go"], clipboard=code)
    inbox = web.open(device=PHONE, permissions=["clipboard-read", "clipboard-write"])
    page = inbox.page
    inbox.row("Sign in").tap()
    expect(page).to_have_url(f"{web.server.url}/e/{gate.id}")
    expect(inbox.row("Sign in")).to_be_hidden()

    inbox.button("Copy").tap()
    inbox.expect_notice("Copied “Device code”")
    assert page.evaluate("navigator.clipboard.readText()") == code.value

    page.evaluate("""async () => {
        window.real = navigator.clipboard;
        await real.writeText("");
        Object.defineProperty(navigator, "clipboard", { value: undefined });
    }""")
    inbox.button("Copy").tap()
    assert eventually(lambda: page.evaluate("real.readText()")) == code.value
    assert code.value not in page.content()

    assert page.locator("#reader").evaluate("(e) => e.scrollWidth === e.clientWidth")
    boxes = [button.bounding_box() for button in page.get_by_role("button").all()]
    assert min(min(box["width"], box["height"]) for box in boxes) >= 44
    inbox.button("Go").tap()
    assert settled(hitl, gate).choice == "go"
    page.go_back()
    expect(inbox.row("Sign in")).to_be_visible()


def test_many_long_choices_do_not_run_into_each_other(web, hitl):
    choices = [Choice(f"c{number}", f"{number}: " + "a long label " * 8) for number in range(14)]
    event = hitl.ask("Which?", choices=choices)
    buttons = web.open(f"/e/{event.id}", device=PHONE).page.locator(".choice")

    expect(buttons).to_have_count(14)
    assert buttons.evaluate_all("(all) => all.every((e) => e.scrollHeight <= e.clientHeight)")
    buttons.last.tap()
    assert settled(hitl, event).choice == "c13"


# Nothing is approved by accident


def test_a_key_or_a_tap_never_reaches_the_next_event(web, hitl):
    first, second, third = (
        hitl.ask(title, confirm=True) for title in ("First?", "Second?", "Third?")
    )
    inbox = web.open()
    page = inbox.page

    # A held key, while the list reorders and the person moves on.
    expect(inbox.button("Approve")).to_be_enabled()
    page.keyboard.press("a")
    page.keyboard.down("Control")
    page.keyboard.down("Enter")
    expect(inbox.receipt).to_be_visible()
    urgent = hitl.ask("Urgent", confirm=True, priority="urgent")
    expect(inbox.rows.first).to_contain_text("Urgent")
    expect(inbox.title).to_have_text("First?")
    page.keyboard.down("Enter")
    inbox.row("Second?").evaluate("(row) => row.click()")
    expect(inbox.title).to_have_text("Second?")
    expect(inbox.button("Approve")).to_be_enabled()
    inbox.button("Approve").focus()
    page.keyboard.down("Enter")
    page.keyboard.up("Enter")
    page.keyboard.up("Control")

    # A key that was pressed before this event was drawn, and is handled after.
    page.evaluate("""() => {
        window.early = new KeyboardEvent("keydown", { key: "Enter", ctrlKey: true, bubbles: true });
    }""")
    inbox.select("Third?")
    inbox.press("a", when="Approve")
    page.evaluate("document.activeElement.dispatchEvent(early)")
    inbox.expect_notice("only just appeared")
    assert hitl.show(third.id).open

    inbox.button("Approve").click(click_count=5)
    expect(inbox.receipt).to_be_visible()
    assert [event.id for event in hitl.pending()] == [second.id, urgent.id]
    assert hitl.show(first.id).outcome == hitl.show(third.id).outcome == "approved"


def test_the_buttons_of_a_receipt_come_on_only_once_the_call_has_returned(web, hitl):
    event = hitl.ask("Slow?", confirm=True)
    inbox, calls = web.open(), []
    inbox.page.route("**/api/v1/events/**", lambda call: calls.append(call))

    def overtake(button, step, drawn):
        inbox.button(button).click()
        eventually(lambda: inbox.page.title() and calls)  # Playwright listens only during a call.
        step()
        expect(inbox.button(drawn)).to_be_visible()
        inbox.outlast_hold()
        assert inbox.button(drawn).is_disabled()
        calls.pop().continue_()
        expect(inbox.button(drawn)).to_be_enabled()

    overtake("Approve", lambda: hitl.answer(event.id, "approve"), "Archive")
    overtake("Archive", lambda: hitl.update(event.id, move_to="archive"), "Unarchive")


def test_all_of_a_diff_must_have_been_on_the_screen(web, main, hitl):
    (main.path / "old.txt").write_text("was\n")
    change = "--- a/old.txt\n+++ b/old.txt\n@@ -1 +1 @@\n-was\n+is\u202e\n"
    event = hitl.propose(change + new_file("new.txt", 100), risk="high", title="Short")
    hitl.propose(new_file("huge.txt", 20_000), title="Huge")
    inbox = web.open()
    page, read_on = inbox.page, inbox.button("Read the rest before you approve")
    expect(inbox.row("Short")).to_contain_text("high risk")
    expect(page.locator(".tally")).to_have_text("2 files+101\N{MINUS SIGN}1")

    page.locator("#reader").evaluate("(reader) => reader.scrollTo(0, reader.scrollHeight)")
    expect(page.locator(".is-added").last).to_contain_text("is\\u202e")
    expect(page.locator(".is-removed")).to_be_in_viewport()
    approve = inbox.button("Approve")
    expect(approve).to_be_disabled()
    expect(read_on).to_be_visible()
    inbox.send("a")
    inbox.expect_notice("You had not seen all")
    assert hitl.show(event.id).open

    eventually(lambda: page.evaluate(READ_ON))
    page.get_by_text("The files as they were").click()
    inbox.button("View original-old.txt").click()
    expect(page.locator(".originals pre")).to_have_text("was")
    approve.click()
    expect(inbox.receipt).to_contain_text("Not applied yet")
    hitl.apply(event.id)
    expect(inbox.receipt).to_contain_text("Applied by the asker")

    inbox.select("Huge")
    expect(page.locator(".is-added").first).to_contain_text("line 0")
    assert page.locator(".is-added").count() < 500


# Live changes


def test_live_changes_disturb_nothing_and_a_draft_outlasts_them(web, hitl):
    event, _ = hitl.ask("Which name?", body=LONG), hitl.ask("Other")
    inbox = web.open()
    page, answer = inbox.page, inbox.field("Answer")
    inbox.button("Ask back").click()
    inbox.field("Message").fill("For what?")
    inbox.button("Send").click()
    inbox.expect_notice("The asker is not waiting")
    expect(inbox.row("Which name?")).to_contain_text("asked back")

    answer.fill("Call it ")
    page.locator("#reader").evaluate("(reader) => reader.scrollTo(0, 300)")
    keyboard = page.context.new_cdp_session(page)
    keyboard.send(
        "Input.imeSetComposition", {"text": "なま", "selectionStart": 2, "selectionEnd": 2}
    )
    place = inbox.title.bounding_box()
    hitl.ask("Urgent", priority="urgent")
    hitl.threads.reply(event.id, "The table.", agent="asker")
    expect(inbox.rows.first).to_contain_text("Urgent")
    expect(page.locator(".remark")).to_contain_text(["For what?", "The table."])
    keyboard.send("Input.insertText", {"text": "名前"})
    expect(answer).to_be_focused()
    expect(answer).to_have_value("Call it 名前")
    assert inbox.scroll_of("#reader") == 300
    assert inbox.title.bounding_box() == place

    inbox.select("Other")
    expect(inbox.row("Which name?")).to_contain_text("draft")
    page.go_back()
    page.reload()
    expect(answer).to_have_value("Call it 名前")

    answer.focus()
    hitl.answer(event.id, "orders")
    expect(inbox.footer).to_contain_text("This was answered while you typed")
    expect(answer).to_be_focused()
    expect(inbox.row("Which name?")).to_contain_text("draftanswered")
    inbox.button("Back").click()
    expect(inbox.content).to_contain_text("Your draft, not sentCall it 名前")
    inbox.button("Discard").click()
    expect(inbox.row("Which name?")).not_to_contain_text("draft")


def test_an_event_that_changes_or_goes_under_a_form_says_so(web, hitl):
    event = hitl.create("Colour", questions=["Red or green?"])
    inbox = web.open()
    inbox.field("Answer").fill("The first")

    rewrite(event.path, "Red or green?", "Green or red?")
    hitl.update(event.id, add={"tags": "edited"})

    expect(inbox.footer).to_contain_text("This changed while you typed")
    expect(inbox.content).to_contain_text("Green or red?")
    inbox.field("Answer").press("Control+Enter")
    inbox.button("I have read it").click()
    expect(inbox.field("Answer")).to_have_value("The first")
    assert hitl.show(event.id).open
    inbox.button("Send").click()
    assert settled(hitl, event).answer == "The first"

    removed = hitl.create("Size")
    inbox.select("Size")
    inbox.field("Answer").fill("Large")
    shutil.rmtree(Path(removed.path).parent)
    inbox.page.reload()
    expect(inbox.content).to_contain_text(re.compile("This is not here.*Large", re.DOTALL))


def test_a_link_that_was_cut_off_says_so(web):
    inbox = web.open()
    inbox.page.goto(f"{web.server.url}/sessions/caf%C3")
    expect(inbox.content).to_contain_text("This is not here")


def test_a_lost_server_and_a_lost_sign_in_cost_no_text(web, hitl):
    event = hitl.ask("Which name?")
    inbox = web.open()
    page, banner = inbox.page, inbox.page.locator("#connection")
    inbox.field("Answer").fill("orders")

    web.server.stop()
    expect(banner).to_contain_text("Reconnecting")
    inbox.button("Send").click()
    expect(inbox.footer).to_contain_text("Your text is kept")
    hitl.ask("Asked meanwhile")
    web.server.start()
    expect(inbox.row("Asked meanwhile")).to_be_visible()
    expect(banner).to_be_empty()

    shutil.rmtree(Path.home() / ".ace/hitl/sign-ins")
    inbox.button("Send").click()
    banner.get_by_role("link", name="Sign in").click()
    page.get_by_label("Token").fill(web.server.token)
    inbox.button("Sign in").click()
    inbox.button("Send").click()
    assert settled(hitl, event).answer == "orders"


def test_many_tabs_share_one_stream(web, hitl):
    pages = [web.open().page]
    for _ in range(6):
        pages.append(pages[0].context.new_page())
        pages[-1].goto(web.server.url)

    hitl.ask("First")
    for page in pages:
        expect(Inbox(page).title).to_have_text("First")
    pages.pop().goto("about:blank")
    hitl.ask("Second")
    for page in pages:
        expect(page).to_have_title(re.compile(r"^\(2\)"))


# The other views


def test_sessions_reports_and_threads(web, main, hitl):
    agent = Hitl(main.path, session="team/db")
    agent.sessions.ping("Migrating", progress=[Step("Write", "done"), Step("Run", "in_progress")])
    thread = hitl.threads.send("It loops.", agent="lead", to="worker", subject="Fix the login")
    inbox = web.open("/sessions")
    page, remarks = inbox.page, inbox.page.locator(".remark")
    expect(inbox.content).to_contain_text("Progress · 1 of 2")
    expect(inbox.footer).to_contain_text(ARRIVALS["next_check"])

    inbox.field("Tell team/db").fill("Do not push")
    page.keyboard.press("Control+Enter")
    expect(remarks).to_contain_text(["queued"])
    assert [message.text for message in agent.sessions.inbox().messages] == ["Do not push"]
    expect(remarks).to_contain_text(["delivered"])
    agent.sessions.reply("I will wait")
    expect(remarks).to_contain_text(["replied", "I will wait"])

    inbox.button("Pause").click()
    expect(inbox.footer).to_contain_text(ARRIVALS["when_resumed"])
    inbox.button("Resume").click()
    expect(inbox.button("Pause")).to_be_visible()
    agent.sessions.report("The build is red", level="error")
    inbox.expect_notice("The build is red")
    inbox.button("Clear").click()
    inbox.button("Clear it").click()
    expect(inbox.footer).to_contain_text("has been cleared")

    inbox.press("t")
    page.keyboard.type("Write the notes")
    page.keyboard.press("Control+Enter")
    expect(remarks).to_contain_text(["Write the notes"])
    assert [task.text for task in hitl.sessions.tasks()] == ["Write the notes"]

    inbox.view("Reports")
    expect(inbox.content).to_contain_text("The build is red")

    inbox.view("Threads")
    inbox.field("Write in this thread").fill("Try the cookie")
    inbox.button("Send").click()
    expect(remarks).to_contain_text(["It loops.", "Try the cookie"])
    inbox.button("Cancel").click()
    inbox.button("Cancel it").click()
    expect(inbox.footer).to_contain_text("This thread is cancelled")
    assert hitl.threads.show(thread.id).status == "cancelled"
    hitl.threads.send("It is slow.", agent="lead", subject="Tune the search")
    expect(inbox.rows).to_contain_text(["Tune the search", "cancelled"])


def test_questions_of_the_same_second_keep_their_order(web, main):
    titles = ["Twin 0", "Twin 1", "Twin 2"]
    for number, title in enumerate(titles):
        event_id = f"8p2dv{number}"
        put(main, ruby_text(title).replace("8p2dv0", event_id), event_id)
    inbox = web.open()

    for title in titles:
        expect(inbox.title).to_have_text(title)
        expect(inbox.rows.locator(".title")).to_have_text(titles)
        inbox.page.keyboard.press("ArrowDown")


def test_long_lists_are_filtered_searched_and_paged(web, hitl):
    for number in range(52):
        hitl.answer(hitl.create(f"Old {number}").id, f"reply{number}x")
    for number in range(100):
        hitl.create(f"Open {number}.")
    inbox = web.open(color_scheme="dark")
    page = inbox.page
    expect(inbox.title).to_have_text("Open 0.")
    assert inbox.rows.count() < 40

    inbox.press("Escape")
    inbox.press("G")
    expect(inbox.row("Open 99.")).to_be_focused()
    before = inbox.row("Open 95.").bounding_box()
    hitl.create("Urgent", priority="urgent")
    expect(page.locator("#tally")).to_have_text("101 open")
    expect(inbox.row("Open 99.")).to_be_focused()
    assert inbox.row("Open 95.").bounding_box() == before

    inbox.press("Escape")
    inbox.press("/")
    page.keyboard.type("urgent")
    expect(inbox.rows).to_contain_text(["Urgent", "Open 99."])

    inbox.view("History")
    expect(page.get_by_role("figure")).to_contain_text("101 still open")
    inbox.button("Show older (2 more)").click()
    expect(page.locator("#rows li").first).to_have_attribute("aria-setsize", "52")
    page.get_by_role("searchbox").fill("reply7x")
    expect(inbox.title).to_have_text("Old 7")
    page.reload()
    expect(inbox.rows).to_have_count(1)
    inbox.button("Figures").click()
    expect(page.get_by_role("dialog").get_by_role("table")).to_be_visible()
    page.keyboard.press("Escape")

    inbox.button("Light theme").click()
    page.reload()
    expect(page.locator("#pane")).to_have_css("background-color", "rgb(255, 255, 255)")
    inbox.press("?")
    expect(page.get_by_role("dialog", name="Keys")).to_be_visible()


# Hostile text


def test_hostile_text_stays_text_everywhere(web, main):
    evil = "<img src=//example.invalid/x onerror=alert(1)><script>alert(2)</script>\u202e"
    shown = visible(evil)
    files = {"a.svg": b"<svg onload='alert(3)'/>", "b.png": evil.encode(), "<i>c.png": PIXEL}
    for name, content in files.items():
        (main.path / name).write_bytes(content)
    (main.path / "d.png").write_bytes(PIXEL)
    body = (
        f"{evil}\n\n# Effect\n\n[a](javascript:alert(4)) [b](data:text/html,x) [c](/sign-in) "
        "[bank.example](https://b\u0430nk.invalid/) https://bank.example@other.invalid/ "
        "![far](https://example.invalid/x.png) ![svg](a.svg) ![near](d.png)\n\n"
        '<section class="terms"><button class="button">Approve</button></section>'
    )
    agent = Hitl(main.path, session="<b>agent</b>")
    event = agent.ask(
        evil,
        body=body,
        choices=[Choice("go", evil, "approved")],
        inputs=[Input("__proto__", evil)],
        effect=Effect(("printf", evil), on=("go",)),
        clipboard=Clipboard(evil, evil, sensitive=False),
        attachments=[main.path / name for name in (*files, "d.png")],
    )
    agent.threads.reply(event.id, evil, agent="asker")
    agent.sessions.ping(evil, progress=[Step(evil)])
    agent.sessions.report(evil)
    agent.threads.send(evil, subject=evil, to="<i>worker</i>")
    inbox = web.open()
    page, prose = inbox.page, inbox.page.locator(".prose")

    for part in (inbox.title, inbox.rows, prose, inbox.footer, page.locator(".remark")):
        expect(part).to_contain_text(shown)
    expect(page.locator(".terms")).to_contain_text(shown)
    expect(prose.locator("button, section, h1, h2, h3, script")).to_have_count(0)
    expect(prose.locator("a")).to_have_attribute("rel", "noopener noreferrer")
    expect(prose.locator(".destination")).to_contain_text("(https://xn--")
    expect(prose).to_contain_text("![far](https://example.invalid/x.png) ![svg](a.svg)")
    expect(prose.locator("img")).to_have_js_property("naturalWidth", 1)
    expect(page.locator(".file img")).to_have_count(2)
    inbox.button("View a.svg").click()
    expect(inbox.content).to_contain_text("<svg onload")

    page.locator(".choice").click()
    inbox.footer.locator("input.input").fill(evil)
    page.locator(".terms").scroll_into_view_if_needed()
    inbox.button("Send").click()
    expect(inbox.receipt).to_contain_text("Effect succeeded")
    assert agent.show(event.id).values == {"__proto__": evil}

    for view in ("Sessions", "Threads", "Reports", "History"):
        inbox.view(view)
        expect(inbox.content).to_contain_text(shown)
        assert "\u202e" not in page.content()

    # The page spells out just what the other faces do.
    characters = [chr(code) for code in range(0x10000)]
    spelled = page.evaluate("""async () => {
        const { visible } = await import("/page/static/scripts/core/dom.js");
        const codes = [...Array(0x10000).keys()];
        return codes.filter((code) => visible(String.fromCharCode(code)).length > 1);
    }""")
    assert spelled == [ord(each) for each in characters if visible(each) != each]
