"""On the page, in a real Chromium, a stray key settles nothing."""

import random
import re

from ace_hitl import Action, Effect, Hitl, Input

from support.browser import STORED, browser, expect, needs_chromium, settled, web  # noqa: F401

# ruff: noqa: F811
pytestmark = needs_chromium

COMMANDS = [
    *"ay12rxmdeAps",
    *("ls", "redis", "xml", "banana"),
    *("ace-hitl list", "1234 is the ticket", "rm -rf data", "git add -A", "a b", "cd a\t\t"),
    *("make d\t", "x\t", "\t", "\t\t ", "\t\t\t", "p\t ", "/a", "Sp", "Tx\t", "Nhello", "\x1b:x"),
]
KEYS = {"\n": "Enter", "\t": "Tab", "\x1b": "Escape"}
# To the page, each key comes two seconds after the last, so no measure of time can help it.
SLOW_TYPIST = """() => {
    const now = performance.now.bind(performance);
    const stamp = Object.getOwnPropertyDescriptor(Event.prototype, "timeStamp").get;
    let ahead = 0;
    performance.now = () => now() + ahead;
    function get() { return stamp.call(this) + ahead }
    Object.defineProperty(Event.prototype, "timeStamp", { get });
    addEventListener("keyup", () => (ahead += window.isSlow ? 2000 : 0));
}"""
FOCUS = """(share) => {
    const buttons = [...document.querySelectorAll("#pane button")].filter((b) => b.offsetParent);
    buttons[Math.floor(share * buttons.length)]?.focus();
}"""
# A draft would change what the keys of a later round do.
FORGET_DRAFTS = "localStorage.removeItem('drafts'); dispatchEvent(new Event('storage'))"
GO = """async (address) => {
    document.querySelector("dialog")?.close();
    const { go } = await import("/page/static/scripts/core/router.js");
    go("/reports");
    go(address);
}"""


def open_inbox(web, path="/"):
    inbox = web.open(path, permissions=["clipboard-read", "clipboard-write"])
    inbox.page.evaluate(SLOW_TYPIST)
    return inbox


def strike(inbox, text, slowly=True):
    inbox.page.evaluate("(slowly) => (window.isSlow = slowly)", slowly)
    for key in text:
        inbox.page.keyboard.press(KEYS.get(key, key))


def paste(inbox, text):
    inbox.page.evaluate("(text) => navigator.clipboard.writeText(text)", text)
    inbox.page.keyboard.press("Control+v")


def show(inbox, address):
    inbox.page.evaluate(GO, address)
    inbox.footer.get_by_role("button").first.wait_for()
    strike(inbox, ["Shift"])  # Time passes, so that it takes an answer.


def test_words_and_commands_send_nothing_from_any_screen(web, main, hitl):
    effect = hitl.ask("Deploy?", effect=Effect(("touch", "ran")))
    failed = hitl.ask("Prune?", effect=Effect(("false",)))
    allowed = hitl.authorize(Action("make lint")).event
    for event in (failed, allowed):
        hitl.answer(event.id, "approve")
    events = [
        *(effect, failed, allowed),
        hitl.ask("Colour?", choices=["red", "green"]),
        hitl.ask("Colours?", choices=["red", "green"], multiple=True),
        hitl.ask("Ticket?", confirm=True, inputs=[Input("ticket")]),
        hitl.create("Drop it?", kind="approval"),
        hitl.ask("Which cache?"),
        hitl.ask("Token?", secret=True),
    ]
    Hitl(main.path, session="agent").sessions.ping("Working")
    thread = hitl.threads.send("It loops.", agent="lead", subject="Fix the login")
    addresses = [f"/e/{event.id}" for event in events]
    addresses += ["/sessions/agent", "/next-session", f"/threads/{thread.id}"]
    inbox, writes, chance = open_inbox(web), [], random.Random(15)
    inbox.page.on("request", lambda call: call.method == "GET" or writes.append(call.url))

    for address in addresses * 2:
        show(inbox, address)
        inbox.page.evaluate(FOCUS, chance.uniform(0, 2))
        lines = [chance.choice(COMMANDS) + chance.choice(["", " ", "\n", "\n"]) for _ in range(3)]
        for line in lines:
            way = chance.choice(["slowly", "slowly", "fast", "pasted"])
            paste(inbox, line) if way == "pasted" else strike(inbox, line, way == "slowly")
        assert writes == [], (address, lines)
        inbox.page.evaluate(FORGET_DRAFTS)

    assert [hitl.show(event.id).open for event in events] == [True, False, False, *[True] * 6]
    show(inbox, addresses[0])
    strike(inbox, ["a", "Control+Enter"])
    assert settled(hitl, effect).outcome == "approved"


def test_a_field_that_is_shown_takes_all_that_is_typed_or_pasted(web, hitl):
    event, _ = hitl.ask("Which cache?"), hitl.ask("Token?", secret=True)
    inbox = open_inbox(web)
    answer = inbox.field("Answer")

    for enter, text in ((strike, "redis"), (strike, "xml"), (paste, "1234 is the ticket")):
        answer.fill("")
        answer.blur()
        enter(inbox, text)
        expect(answer).to_have_value(text)
    strike(inbox, "\n")
    assert hitl.show(event.id).open

    strike(inbox, "\x1b")
    expect(answer).to_have_count(0)
    strike(inbox, "x")
    expect(inbox.button("Cancel it")).to_be_visible()
    strike(inbox, ["Escape", "Enter", "Shift", "Control+Enter"])
    assert settled(hitl, event).answer == "1234 is the ticket"

    # Also while the question is still loading.
    expect(inbox.button("Next")).to_be_enabled()
    inbox.page.route("**/page/events/*", lambda _: None)
    strike(inbox, "nnSjx-9")
    inbox.page.unroute("**/page/events/*")
    expect(inbox.footer.locator("[type=password]")).to_have_value("nSjx-9")


def test_a_secret_reaches_only_its_own_field(web, main, hitl):
    event = hitl.ask("Token?", confirm=True, inputs=[Input("user"), Input("token", sensitive=True)])
    inbox = open_inbox(web)
    page, hidden = inbox.page, inbox.footer.locator("[type=password]")

    for opener, label in (("Reject", "Reason"), ("Ask back", "Message")):
        inbox.button(opener).click()
        expect(inbox.footer).to_contain_text("do not type the secret here")
        inbox.field(label).fill("hunter2")
        assert "hunter2" not in page.evaluate(STORED)
        inbox.button("Back").click()
    for enter, secret in ((strike, "rhunter2"), (paste, "1hunter2"), (strike, "m hunter2")):
        strike(inbox, "\x1b\x1b")
        enter(inbox, secret)
        expect(hidden).to_have_value(secret)
        assert "hunter2" not in page.evaluate(STORED)
    strike(inbox, "\n")
    expect(hidden).to_be_focused()
    page.get_by_role("radio", name="Approve").check()
    strike(inbox, ["Control+Enter"])

    settled(hitl, event)
    assert hitl.consume(event.id).values == {"token": "m hunter2"}
    files = [path for path in main.path.rglob("*") if path.is_file()]
    assert [path for path in files if b"hunter2" in path.read_bytes()] == []


def test_the_send_key_acts_on_what_is_ringed(web, hitl):
    first, match = hitl.ask("Drop the table?", confirm=True), hitl.ask("Lint?", confirm=True)
    inbox = open_inbox(web)
    expect(inbox.title).to_have_text("Drop the table?")

    strike(inbox, [*"/lint", "ArrowDown"])
    expect(inbox.row("Lint?")).to_be_focused()
    expect(inbox.row("Lint?")).to_have_attribute("aria-current", "true")
    strike(inbox, "a")
    expect(inbox.button("Approve")).to_be_focused()
    strike(inbox, ["Control+Enter"])
    assert settled(hitl, match).outcome == "approved"

    inbox.button("Clear the filters").click()
    inbox.select("Drop the table?")
    inbox.page.go_back()
    expect(inbox.row("Lint?")).to_be_focused()

    inbox.select("Drop the table?")
    strike(inbox, "a\n")
    inbox.expect_notice("Press Ctrl+Enter for “Approve”")
    for other in ("l", "Escape"):
        strike(inbox, ["a", other, "Control+Enter"])
        inbox.expect_notice("Nothing is selected")
    assert hitl.show(first.id).open

    # A screen reader is told the key, and its own click needs none.
    expect(inbox.button("Approve")).to_have_accessible_description(re.compile(r"Ctrl\+Enter"))
    inbox.button("Approve").evaluate("(button) => button.click()")
    assert settled(hitl, first).outcome == "approved"


def test_a_queue_is_cleared_with_two_keys_a_question(web, hitl):
    asked = {
        "a": hitl.ask("Deploy?", effect=Effect(("true",))),
        "r": hitl.ask("Drop it?", confirm=True),
        "2": hitl.ask("Colour?", choices=["red", "green"]),
        "3": hitl.ask("Colours?", choices=["red", "green", "blue"], multiple=True),
        "x": hitl.ask("Moot?", confirm=True),
    }
    inbox = open_inbox(web)
    hint = inbox.page.locator("#send-hint")

    for (key, event), label in zip(
        asked.items(), ["Approve", "Reject", "Green", "Send", "Cancel it"], strict=True
    ):
        expect(inbox.title).to_have_text(event.title)
        expect(hint).to_contain_text("Ctrl+Enter")
        strike(inbox, key)
        expect(hint).to_contain_text(f"Ctrl+Enter for “{label}”")
        strike(inbox, ["Control+Enter"])
        expect(inbox.button("Next")).to_be_enabled()
        strike(inbox, "n")

    said = [hitl.show(event.id).answer for event in asked.values()]
    assert (said, hitl.pending()) == (["approve", "reject", "green", "blue", None], [])


def test_a_note_becomes_the_reason_and_what_is_settled_says_so(web, hitl):
    asked = {ending: hitl.ask(f"Deploy{ending}?", confirm=True) for ending in ("", " now")}
    inbox = open_inbox(web)

    for ending, event in asked.items():
        show(inbox, f"/e/{event.id}")
        strike(inbox, "\nno, don't\x1br")
        expect(inbox.field("Reason")).to_have_value("no, don't")
        strike(inbox, [*ending, "Escape", "r", "Shift", "Control+Enter"])
        assert settled(hitl, event).note == f"no, don't{ending}"
        expect(inbox.button("Next")).to_be_enabled()
        expect(inbox.row(event.title)).to_contain_text("rejected")
        assert "don't" not in inbox.page.evaluate(STORED)

    inbox.page.evaluate("notices.length = 0")
    strike(inbox, ["z", "Control+Enter"])
    inbox.expect_notice("This is already answered. Press n for the next.")
