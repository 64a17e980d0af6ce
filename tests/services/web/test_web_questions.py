"""The page's questions, in a real Chromium: finding one, what it offers, and small screens."""

from ace_hitl import Effect, Hitl, Input

from support.browser import PHONE, Profiles, browser, expect, needs_chromium, settled, web  # noqa: F401

# ruff: noqa: F811
pytestmark = needs_chromium

CODE = "    if ready:\n        go()"
ONLY_A_NO = "It can only be rejected or cancelled"
LOCAL = {"provider": "local"}


def test_a_link_scrolls_to_its_row_digits_tick_and_an_urgent_question_is_next(web, hitl):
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

    inbox.select("Other 18?")
    hitl.ask("High?", confirm=True, priority="high")
    hitl.ask("Fire?", confirm=True, priority="urgent")
    urgent = inbox.page.get_by_role("alert").get_by_role("link")
    expect(urgent).to_contain_text("Urgent: Fire?")
    for title in ("Fire?", "High?"):
        inbox.press("n")
        expect(inbox.title).to_have_text(title)
    expect(inbox.row("High?")).to_be_in_viewport()
    expect(urgent).to_have_count(0)

    inbox.view("Reports")
    hitl.update(hitl.ask("Raised?", confirm=True).id, set={"priority": "urgent"})
    urgent.click()
    expect(inbox.title).to_have_text("Raised?")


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

    def places():
        parts = (inbox.title, inbox.button("Back to the list"), inbox.button("Red"))
        return [part.bounding_box() for part in parts]

    before = places()
    hitl.ask("Fire?", priority="urgent")
    expect(page.get_by_role("link", name="Urgent: Fire?")).to_be_in_viewport(ratio=0.99)
    assert places() == before

    page.set_viewport_size(PHONE["viewport"])
    page.context.new_cdp_session(page).send("Page.setFontSizes", {"fontSizes": {"standard": 32}})
    expect(page.locator("html")).to_have_css("font-size", "32px")
    expect_all_buttons()
    inbox.button("Back to the list").tap()
    expect(page.get_by_role("link", name="History")).to_be_in_viewport(ratio=0.99)


def test_the_page_offers_only_a_no_once_the_worktree_is_gone(web, main, hitl):
    tree, effect = main.worktree("agent"), Effect(("true",), on=("ship",))
    event = Hitl(tree.path).ask("Deploy?", choices=["ship", "abort"], effect=effect, **LOCAL)
    page = web.open()
    expect(page.button("Ship")).to_be_visible()

    main.git("worktree", "remove", "--force", tree.path)
    page.page.reload()
    expect(page.footer).to_contain_text(f"{ONLY_A_NO}: its worktree is gone")
    expect(page.footer.get_by_role("button")).to_contain_text(["Abort", "Reject", "Ask", "Cancel"])
    expect(page.button("Ship")).to_have_count(0)
    for key in ("1", "a", "Enter"):
        page.press(key)
        page.expect_notice(ONLY_A_NO)
    page.send("2")
    assert settled(hitl, event).outcome == "abort"


def test_a_teams_page_asks_of_each_person_only_what_they_can_do(browser, team):
    agent, ada = team.machine("builder").hitl(), team.machine("ada", "operator").hitl()
    foreign = team.machine("other", project="shop").hitl().ask("Foreign?", **LOCAL)
    theirs = agent.ask("Theirs?", confirm=True, approvers=["ada"], **LOCAL)
    long = agent.ask("Long?", confirm=True, body="Words.\n\n" * 60, **LOCAL)
    token = team.token("bob", "operator")
    profiles = Profiles(browser, team.server, f"{team.server.sign_in}?token={token}")
    bob = profiles.open(f"/e/{theirs.id}")
    tally = bob.page.locator("#tally")

    expect(bob.footer).to_contain_text("Only ada may answer this, and you are bob")
    expect(bob.footer.get_by_role("button")).to_have_count(2)
    expect(tally).to_have_text("1 open · 1 for others")
    assert bob.page.title().startswith("(1) ")
    assert not any(row.for_others for row in ada.summaries())

    bob.select("Long?")
    bob.button("Add a note").click()
    bob.field("Note").fill("Wait")
    bob.press("PageDown")
    ada.answer(long.id, "approve")
    expect(bob.footer).to_contain_text("nothing can be sent. Approved by ada")
    bob.button("Back").click()
    expect(bob.footer).to_contain_text("Approved by ada")

    agent.ask("Later?", priority="urgent", **LOCAL)
    expect(bob.page.locator("#urgent")).to_contain_text("Later?")
    team.tree.run("project", "set", "default", "--approver", "ada", "--database", team.database)
    expect(tally).to_have_text("2 for others")
    expect(bob.page.locator("#urgent")).to_be_empty()

    bob.page.goto(f"{team.server.url}/e/{foreign.id}")
    expect(bob.content).to_contain_text("takes a token of that project")
    expect(bob.content).not_to_contain_text("ace-hitl")
    bob.view("Sessions")
    expect(bob.page.locator("#list-end")).to_contain_text("a task for the next")
    expect(bob.button("Start an agent")).to_have_count(0)
    bob.page.context.close()
    assert profiles.faults == []
