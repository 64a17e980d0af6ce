"""Talking to agents on the page: asking back, threads, and sessions' messages."""

import pytest

# ruff: noqa: F811
from ace_hitl import ConflictError, Content, Hitl

from support.browser import PHONE, browser, expect, needs_chromium, settled, web  # noqa: F401
from support.commands import eventually

pytestmark = needs_chromium
TWINS = ("0199a3b2-7c11-7000-8000-00000000aaaa", "0199a3b2-7c11-7000-8000-00000000bbbb")


def menu(inbox, view):
    return inbox.page.get_by_role("navigation").get_by_role("link", name=view)


def test_asking_back_a_killed_asker_and_a_blocked_worker(web, main, hitl):
    asked = Hitl(main.path, session="s-1").ask("Migrate?", confirm=True, provider="local")
    waiter = main.start_waiting(asked.id, "--session", "s-1")
    inbox = web.open()
    inbox.button("Ask back").click()
    inbox.footer.get_by_role("textbox").fill("Which tables?")
    inbox.send()
    inbox.expect_notice("The asker has it")
    assert "Which tables?" in waiter.finish(5).out

    main.start_waiting(asked.id, "--session", "s-1").kill()
    ref = hitl.threads.send(to="ada", subject="Fix it").id
    hitl.threads.claim(ref, agent="ada")
    blocking = hitl.threads.update(ref, "blocked", "Which API?", agent="ada").question_id
    expect(inbox.row("Migrate?")).to_contain_text("asker gone")
    expect(inbox.page.locator(".remark")).to_contain_text("delivered")
    expect(menu(inbox, "Threads")).to_contain_text("1 blocked")

    inbox.view("Threads")
    expect(inbox.row("Fix it")).to_contain_text("asks you")
    expect(inbox.footer).to_contain_text("What you send answers its question")
    inbox.field("Write in this thread").fill("Version 2")
    inbox.send()
    assert settled(hitl, hitl.show(blocking)).answer == "Version 2"
    expect(menu(inbox, "Threads")).not_to_contain_text("blocked")
    inbox.view("Sessions")
    expect(inbox.row("s-1")).to_contain_text("gone")


def test_a_long_session_on_a_phone(web, main, hitl):
    agent, twin = (Hitl(main.path, session=name) for name in TWINS)
    twin.sessions.ping()
    for number in range(52):
        agent.sessions.reply(f"Step {number}." if number != 40 else f"{'long ' * 1700}the tail")
    asked = agent.ask("Deploy?", confirm=True, provider="local", body="Line\n\n" * 80)
    hitl.threads.reply(asked.id, "Where?", agent="human")
    agent.threads.reply(asked.id, Content(body="To staging"))
    inbox = web.open("/sessions", PHONE)
    page, remarks = inbox.page, inbox.page.locator(".remark")
    expect(inbox.row("0199…bbbb")).not_to_contain_text("new reply")
    expect(inbox.row("0199…aaaa")).to_contain_text("new reply")
    expect(menu(inbox, "Sessions")).to_contain_text("1 replied")

    inbox.row("0199…aaaa").tap()
    question = inbox.content.get_by_role("link", name="Deploy?")
    expect(question).to_be_in_viewport()
    expect(remarks.last).to_be_in_viewport()
    eventually(lambda: not hitl.sessions.show("0199…aaaa").unseen_reply)
    expect(inbox.button("Show all of it")).to_have_count(1)
    inbox.button("Show earlier messages").tap()
    expect(remarks).to_have_count(52)
    expect(remarks.nth(2)).to_be_in_viewport()
    expect(remarks.nth(40)).to_contain_text("the tail")

    hitl.sessions.tell(TWINS[0], "Push it")
    expect(inbox.content).to_contain_text("1 queued")
    inbox.outlast_hold()
    inbox.button("Withdraw").tap()
    expect(inbox.field("Tell")).to_have_value("Push it")
    assert agent.sessions.inbox().messages == ()

    question.tap()
    expect(inbox.content.get_by_text("To staging").first).to_be_in_viewport()
    inbox.button("Approve").tap()
    assert settled(hitl, asked).outcome == "approved"
    inbox.button("Back to the list").tap()
    expect(inbox.title).to_have_text(TWINS[0])
    inbox.button("Back to the list").tap()
    expect(page).to_have_url(f"{web.server.url}/sessions")
    expect(inbox.row("0199…aaaa")).not_to_contain_text("new reply")


def test_withdrawn_texts_are_kept_whole_and_apart_from_the_field(web, hitl):
    long = f"{'long ' * 1700}the tail"
    for text in (long, "Push it"):
        hitl.sessions.tell(None, text)
    inbox = web.open("/next-session")
    inbox.field("A task").fill("Wait")
    for left in (1, 0):
        inbox.outlast_hold()
        inbox.button("Withdraw").first.click()
        expect(inbox.button("Withdraw")).to_have_count(left)
    inbox.page.reload()
    expect(inbox.content).to_contain_text("Withdrawn: Push it")
    expect(inbox.field("A task")).to_have_value("Wait")
    inbox.outlast_hold()
    inbox.button("Add to the field").first.click()
    expect(inbox.field("A task")).to_have_value(f"Wait\n{long}")
    expect(inbox.button("Add to the field")).to_have_count(1)


def test_a_paused_asker_whose_worktree_is_then_removed(web, main, hitl):
    Hitl(main.worktree("side").path, session="s-1").ask("Push?", confirm=True, provider="local")
    hitl.sessions.pause("s-1")
    hitl.sessions.tell("s-1", "Do not push")
    inbox = web.open()
    expect(inbox.content).to_contain_text("is paused. Its agent has 1 message still queued.")
    inbox.button("Open the session").click()
    inbox.field("Tell").fill("Half a")
    main.git("worktree", "remove", "--force", "../side")
    for _ in range(2):
        expect(inbox.content).to_contain_text(
            'worktree was removed. Never delivered: "Do not push"'
        )
        expect(inbox.content).not_to_contain_text("queued")
        expect(inbox.row("s-1")).to_contain_text("ended")
        expect(inbox.field("Tell")).to_have_value("Half a")
        inbox.page.reload()

    inbox.view("Questions")
    inbox.outlast_hold()
    inbox.button("Ask back").click()
    inbox.footer.get_by_role("textbox").fill("Why?")
    inbox.send()
    inbox.expect_notice("worktree is gone")


def test_a_thread_that_is_cancelled_with_no_reason(web, hitl):
    ref = hitl.threads.send(to="ada", subject="Fix it").id
    hitl.threads.cancel(ref, agent="human")
    inbox = web.open(f"/threads/{ref}")
    for address in (f"/e/{ref}", f"/threads/{ref}"):
        inbox.page.goto(web.server.url + address)
        expect(inbox.page.locator(".remark").last).to_contain_text("Cancelled the thread.")
        expect(inbox.page.locator("#pane")).not_to_contain_text("unspecified")


@pytest.mark.parametrize("reloads", [False, True])
def test_a_reply_is_kept_when_the_worker_asks_something_else_meanwhile(web, hitl, reloads):
    ref = hitl.threads.send(to="ada", subject="Fix it").id
    hitl.threads.claim(ref, agent="ada")
    hitl.threads.update(ref, "blocked", "Add a test?", agent="ada")
    inbox = web.open(f"/threads/{ref}")
    inbox.field("Write in this thread").fill("Yes")
    second = hitl.threads.update(ref, "blocked", "Drop the table?", agent="ada").question_id
    if reloads:
        inbox.page.reload()
    expect(inbox.content).to_contain_text("Drop the table?")
    inbox.field("Write in this thread").focus()
    inbox.outlast_hold()
    inbox.send()
    expect(inbox.footer).to_contain_text("changed since you began to write")
    expect(inbox.footer).to_contain_text("Drop the table?")
    expect(inbox.field("Write in this thread")).to_have_value("Yes")
    assert hitl.show(second).open

    inbox.outlast_hold()
    inbox.send()
    expect(inbox.field("Write in this thread")).to_have_value("")
    assert hitl.show(second).answer == "Yes"


def test_a_restored_draft_answers_the_question_that_it_was_written_for(web, hitl):
    ref = hitl.threads.send(to="ada", subject="Fix it").id
    hitl.threads.claim(ref, agent="ada")
    asked = hitl.threads.update(ref, "blocked", "Add a test?", agent="ada").question_id
    inbox = web.open(f"/threads/{ref}")
    inbox.field("Write in this thread").fill("Yes")
    inbox.page.reload()
    inbox.field("Write in this thread").focus()
    with pytest.raises(ConflictError):  # Nobody need be looking at an open page.
        hitl.threads.reply(ref, "No")
    inbox.outlast_hold()
    inbox.send()
    expect(inbox.field("Write in this thread")).to_have_value("")
    assert hitl.show(asked).answer == "Yes"


def test_sessions_that_leave_while_others_are_looked_at(web, main, hitl):
    for name in ("told", "first", "second"):
        Hitl(main.worktree(name).path, session=name).sessions.ping()
    hitl.sessions.tell("told", "Do not push")
    inbox = web.open("/sessions/first")
    for name in ("first", "second"):
        inbox.row(name).click()
        inbox.field(f"Tell {name}").fill("Half a")
    inbox.row("Next session").click()
    hitl.sessions.clear("first")
    for name in ("second", "told"):
        main.git("worktree", "remove", "--force", f"../{name}")
    expect(inbox.row("told")).to_contain_text("1 undelivered")
    expect(inbox.row("first")).to_contain_text("cleared")
    expect(inbox.row("second")).to_contain_text("ended")

    inbox.row("told").click()
    expect(inbox.content).to_contain_text('Never delivered: "Do not push"')
    inbox.button("Clear").click()
    inbox.outlast_hold()
    inbox.page.get_by_role("button", name="Clear it").click()
    expect(inbox.row("told")).not_to_contain_text("undelivered")
