"""One browser on a team server: several people and projects in turn, and an outage."""

from support.browser import PHONE, Inbox, Profiles, browser, expect, needs_chromium  # noqa: F401
from support.commands import eventually
from support.postgres import cluster
from support.team import Team

# ruff: noqa: F811
pytestmark = needs_chromium
LONG = "release-manager-on-call-for-the-weekend"
DEAF = """for (const name of ["storage", "focus", "pageshow"])
    addEventListener(name, (event) => event.stopImmediatePropagation())"""


def link(team, name, project):
    return f"{team.server.url}/sign-in?token={team.token(name, 'operator', project)}"


def test_a_tab_follows_a_sign_in_and_never_writes_as_the_new_one(browser, team):
    first, second = link(team, "on-call", "shop"), link(team, LONG, "billing")
    profiles = Profiles(browser, team.server, first)
    inbox = profiles.open("/next-session")
    page, context = inbox.page, inbox.page.context
    inbox.field("A task").fill("Restock")
    # As a tab that slept through the change.
    asleep = Inbox(context.new_page())
    asleep.page.add_init_script(DEAF)
    asleep.page.goto(f"{team.server.url}/next-session")
    expect(asleep.field("A task")).to_have_value("Restock")
    held = []
    asleep.page.route("**/{stream,next-session}", lambda route: held.append(route))
    asleep.page.evaluate("dispatchEvent(new Event('online'))")

    other = context.new_page()
    other.goto(second)
    expect(page.locator("#project")).to_have_text("billing")
    assert page.url == f"{team.server.url}/"
    name, rail = (page.locator(each).first.bounding_box() for each in ("#extras .label", "#menu"))
    assert name["x"] + name["width"] <= rail["width"]
    asleep.button("Send").click()
    expect(asleep.page.locator("#project")).to_have_text("billing")
    for project in ("shop", "billing"):
        assert team.machine("builder", project=project).hitl().sessions.tasks() == []

    page.goto(f"{team.server.url}/next-session")
    expect(inbox.field("A task")).to_have_value("")
    expect(page.locator("#main")).not_to_contain_text("Restock")
    page.goto(f"{first}&next=/next-session")
    expect(inbox.field("A task")).to_have_value("Restock")
    context.close()
    assert profiles.faults == []


def test_a_phone_names_the_project_and_outlasts_a_reload_with_no_database(browser, main):
    with cluster(fsync="off") as database, Team(main, database.new_database()) as team:
        event = team.machine("builder", project="shop").hitl().ask("Deploy?", confirm=True)
        profiles = Profiles(browser, team.server, link(team, "on-call", "shop"))
        inbox = profiles.open(device=PHONE)
        page, banner = inbox.page, inbox.page.locator("#connection")
        expect(page.locator("#index").get_by_text("shop", exact=True)).to_be_visible()
        inbox.select("Deploy?")
        expect(page.locator("#bar").get_by_text("shop")).to_be_visible()

        database.stop()
        page.goto(team.server.url)
        expect(banner).to_contain_text("database is unavailable")
        expect(page.locator("#main")).not_to_contain_text("Nothing needs you")
        page.goto(f"{team.server.url}/e/{event.id}")
        expect(inbox.content).to_contain_text("database is unavailable")
        history = page.context.new_page()
        history.goto(f"{team.server.url}/history")
        expect(history.locator("#list")).to_contain_text("database is unavailable")
        database.start()
        expect(history.locator("#list")).to_contain_text("No history yet")
        expect(inbox.title).to_have_text("Deploy?")
        expect(banner).to_be_empty()
        page.context.close()
        assert profiles.faults == []


def test_a_colleagues_question_and_what_they_have_seen_are_not_ones_own(browser, team):
    agent, ann = team.machine("builder").hitl(session="s-1"), team.machine("ann", "admin")
    profiles = Profiles(browser, team.server, link(team, "bob", "default"))
    ann.run("project", "set", "default", "--approver", "ann")
    ref = agent.threads.send(subject="Fix it", agent="lead").id
    agent.threads.claim(ref, agent="ada")
    agent.threads.update(ref, "blocked", "Drop the table?", agent="ada", to="human")
    ann.hitl().sessions.mark_seen("s-1", agent.sessions.reply("Done").id)

    bob = profiles.open(f"/threads/{ref}")
    menu = bob.page.get_by_role("navigation")
    expect(bob.row("Fix it")).to_contain_text("for ann")
    expect(bob.footer).to_have_text("Only ann may answer it. To ask back, open the question.")
    expect(menu).to_contain_text("1 replied")
    expect(menu).not_to_contain_text("blocked")
    bob.view("Sessions")
    eventually(lambda: ann.hitl().sessions.show("s-1").reply_seen_by == ("ann", "bob"))

    ann.run("project", "set", "default", "--no-approvers")
    bob.page.goto(f"{team.server.url}/threads/{ref}")
    expect(bob.footer).to_contain_text("What you send answers its question")
    expect(menu).to_contain_text("1 blocked")
    expect(menu).not_to_contain_text("replied")

    def answer_first(route):
        ann.hitl().answer(event.id, "reject")
        route.continue_()

    event = agent.ask("Deploy?", confirm=True)
    bob.page.route("**/answer", answer_first)
    bob.page.goto(f"{team.server.url}/e/{event.id}")
    bob.send("a", when="Approve")
    bob.expect_notice("Not sent: ann answered first.")
    expect(bob.footer).to_contain_text("Rejected by ann")
    bob.page.context.close()
    assert profiles.faults == []
