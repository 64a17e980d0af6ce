"""Reports on the page, on files and on a team server."""

from ace_hitl import Hitl

from support.browser import PHONE, Profiles, browser, expect, needs_chromium, web  # noqa: F401
from support.commands import eventually

# ruff: noqa: F811
pytestmark = needs_chromium


def badge(inbox):
    return inbox.page.get_by_role("link", name="Reports").locator(".count")


def test_read_means_opened_and_an_unread_error_stays(web, hitl):
    hitl.sessions.report("Oldest")
    error = hitl.sessions.report("Disk full", level="error")
    for number in range(101):
        hitl.sessions.report(f"Step {number}.")
    inbox, phone = web.open(), web.open("/reports", PHONE)
    expect(badge(inbox)).to_have_text("101 new")

    inbox.view("Reports")
    expect(inbox.content).to_contain_text("Step 100.")
    inbox.row("Step 98.").click()
    inbox.press("j")
    expect(badge(phone)).to_have_text("98 new")
    inbox.view("Questions")
    inbox.page.reload()
    expect(badge(inbox)).to_have_text("98 new")
    expect(phone.row("Step 98.")).not_to_contain_text("new")
    expect(phone.row("Step 99.")).to_contain_text("new")

    expect(phone.button("Mark 97 as read")).to_be_visible()  # All but the error.
    expect(phone.page.locator("#tally")).to_have_text("98+ new")
    phone.button("Show older").scroll_into_view_if_needed()
    phone.button("Info").click()
    expect(phone.row("Step 100.")).to_be_in_viewport()
    phone.button("1 unread error").click()
    expect(phone.rows).to_contain_text(["Disk full"])
    assert not hitl.sessions.show_report(error.id).read
    phone.row("Disk full").click()
    expect(badge(inbox)).to_have_text("97 new")
    assert hitl.sessions.show_report(error.id).read

    inbox.view("Reports")
    inbox.button("Show older").click()
    inbox.button("Mark 99 as read").click()
    eventually(lambda: all(report.read for report in hitl.sessions.reports()))

    # One that opens by itself, with nobody there, is not read.
    inbox.button("Warning").click()
    expect(inbox.page.get_by_text("No report has the level warning")).to_be_visible()
    hitl.sessions.report("Slow", level="warning")
    expect(inbox.content).to_contain_text("Slow")
    expect(badge(inbox)).to_have_text("1 new")
    inbox.content.click()
    expect(badge(phone)).to_have_count(0)


def test_each_person_of_a_team_has_their_own_marks(browser, team, main, hitl):
    old, _ = hitl.sessions.report("From the files"), hitl.sessions.report("Never opened")
    hitl.sessions.mark_read([old.id])
    admin = team.machine("admin", "admin")
    admin.run("import", str(main.store))
    team.machine("builder").hitl().sessions.report("Disk full", level="error")
    token, bob = team.token("ada", "operator"), team.machine("bob", "operator").hitl()
    profiles = Profiles(browser, team.server, f"{team.server.sign_in}?token={token}")
    inbox = profiles.open("/reports")

    expect(inbox.content).to_contain_text("Disk full")
    expect(badge(inbox)).to_have_text("1 new")
    ada = team.machine("ada", token=token).hitl()
    eventually(lambda: [each.read for each in ada.sessions.reports()] == [True, False, True])
    assert [each.read for each in bob.sessions.reports()] == [True, False, False]
    ada.sessions.mark_read([each.id for each in ada.sessions.reports()])
    expect(badge(inbox)).to_have_count(0)
    assert [each.level for each in bob.sessions.reports(level="error")] == ["error"]
    admin.run("export", str(copy := main.path.parent / "copy"))
    assert [each.read for each in Hitl(copy).sessions.reports()] == [True, False, False]
    inbox.page.context.close()
    assert profiles.faults == []
