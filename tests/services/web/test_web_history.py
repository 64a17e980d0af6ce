"""History on the page, and what the page and Slack say of a label and of a deletion."""

from ace_hitl import Artifact, Choice, Content

from support.browser import browser, expect, needs_chromium, web  # noqa: F401
from support.proposals import diff_of

# ruff: noqa: F811
pytestmark = needs_chromium
DATABASES = [Choice("pg", "Postgres"), Choice("my", "MariaDB")]


def destructive(main, hitl):
    diff = diff_of(main, "seq 9 > old.txt; echo 1 > gone.txt", "mv old.txt new.txt; rm gone.txt")
    return hitl.propose(diff, title="Tidy up")


def test_history_stays_and_tells_how_each_ended(web, main, hitl):
    first = hitl.ask("Which database?", choices=DATABASES)
    hitl.ask("Late?", expires=0.01)
    proposal = destructive(main, hitl)
    log = Content(body="It loops.", artifacts=(Artifact("out/<b>run.txt", "log", '{"lines": 3}'),))
    thread = hitl.threads.send(log, agent="lead", to="ada", subject="Fix the login")
    hitl.answer(first.id, choices=["pg"])
    hitl.threads.claim(thread.id, agent="ada")
    hitl.threads.done(thread.id, "Mended", agent="ada")
    inbox = web.open()
    page, figure = inbox.page, inbox.page.get_by_role("figure")
    terms = inbox.content.locator(".terms dl > *")
    expect(terms).to_contain_text(["Deletes", "gone.txt", "Renames", "old.txt → new.txt"])
    expect(inbox.content.locator(".terms")).not_to_contain_text("Changes")

    inbox.view("History")
    expect(inbox.title).to_have_text("Fix the login")
    expect(inbox.receipt.get_by_role("listitem")).to_contain_text(["Done by ada"])
    expect(inbox.receipt).not_to_contain_text("collected")
    artifact = page.get_by_role("list", name="Artifacts").get_by_role("listitem")
    expect(artifact).to_have_text(f'<b>run.txtlog{main.path}/out/<b>run.txt{{"lines": 3}}')
    expect(inbox.button("Copy the path of <b>run.txt")).to_be_visible()
    expect(inbox.rows).to_contain_text(["Fix the login", "Which database?", "Late?"])
    expect(inbox.row("Late?").locator(".tag")).to_have_text("expired")
    expect(inbox.row("Which database?").locator(".tag")).to_have_text("Postgres")
    answered_at = hitl.show(first.id).answered_at.strftime("%H:%M:%S.%f")
    assert answered_at in inbox.row("Which database?").locator("time").get_attribute("datetime")

    page.get_by_role("searchbox").fill("postgres")
    expect(inbox.receipt).to_contain_text("Postgres (pg)")
    page.get_by_role("searchbox").fill("login")
    expect(inbox.title).to_have_text("Fix the login")
    assert f"/history/{thread.id}" in page.url

    expect(figure).to_contain_text("1 still open")
    hitl.ask("Another?")
    expect(figure).to_contain_text("2 still open")
    page.get_by_role("searchbox").fill("")
    hitl.cancel(proposal.id)
    expect(inbox.rows).to_have_count(4)
    hitl.archive(0)
    expect(figure).to_contain_text("1 still open")
    hitl.prune(0)
    expect(page.locator("#tally")).to_have_text("0 settled")
    expect(inbox.rows).to_have_count(0)


def test_a_card_names_the_label_and_the_deletion(slack, main, hitl):
    slack.start_bridge(main)
    event = hitl.ask("Which database?", choices=DATABASES, provider="local")
    slack.find("Which database?")
    hitl.answer(event.id, choices=["pg"])
    destructive(main, hitl)

    slack.find("Tidy up", "Deletes: gone.txt\nRenames: old.txt → new.txt")
    slack.find("Answered", "\nPostgres (pg)")
