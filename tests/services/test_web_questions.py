"""The page's questions, in a real Chromium: finding one, ticking its choices, and small screens."""

from page_support import PHONE, browser, expect, needs_chromium, settled, web  # noqa: F401

from ace_hitl import Input

# ruff: noqa: F811
pytestmark = needs_chromium

CODE = "    if ready:\n        go()"


def test_a_link_scrolls_to_its_row_and_each_digit_ticks_its_choice(web, hitl):
    for number in range(20):
        hitl.ask(f"Other {number}?", confirm=True)
    patch = Input("patch", kind="multiline")
    event = hitl.ask("Colours?", choices=["red", "green", "blue"], multiple=True, inputs=[patch])
    inbox = web.open(f"/e/{event.id}")
    expect(inbox.row("Colours?")).to_be_in_viewport(ratio=0.99)

    inbox.field("Patch").fill(CODE)
    inbox.press("Escape")
    inbox.press("1")
    inbox.page.keyboard.type("232")
    expect(inbox.field("Patch")).to_have_value(CODE)
    inbox.field("Note").press_sequentially("12")
    inbox.send()

    answered = settled(hitl, event)
    assert (answered.selected, answered.note) == (("red", "blue"), "12")
    assert answered.values == {"patch": CODE}


def test_a_phone_has_room_on_its_side_and_with_large_text(web, hitl):
    event = hitl.ask("Which?", choices=["red", "green", "blue"], body="Words.\n\n" * 30)
    inbox = web.open(f"/e/{event.id}", PHONE | {"viewport": {"width": 844, "height": 390}})
    page = inbox.page

    def expect_all_buttons():
        for name in ("Red", "Add a note", "Reject", "Ask back", "Cancel"):
            expect(inbox.button(name)).to_be_in_viewport(ratio=0.99)

    expect_all_buttons()
    reader = page.locator("#reader").bounding_box()
    assert reader["height"] > 300 and reader["width"] > 450

    page.set_viewport_size(PHONE["viewport"])
    page.context.new_cdp_session(page).send("Page.setFontSizes", {"fontSizes": {"standard": 32}})
    expect(page.locator("html")).to_have_css("font-size", "32px")
    expect_all_buttons()
