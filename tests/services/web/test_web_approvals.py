"""On the page, in a real Chromium, an approval is for what was shown, while it is fresh."""

import json
import os
import re
import shutil
from datetime import UTC, datetime, timedelta

import pytest

from ace_hitl import Action, Effect

from support.browser import PHONE, browser, expect, needs_chromium, settled, web  # noqa: F401
from support.commands import age_answer
from support.policy import write_policy

# ruff: noqa: F811
pytestmark = needs_chromium
DEPLOY = Effect(("sh", "deploy.sh"))


@pytest.fixture
def recipe(main):
    path = main.path / "deploy.sh"
    path.write_text("echo as asked\n")
    main.git("add", "deploy.sh")
    main.git("commit", "-m", "Add the recipe")
    return path


def test_a_note_picks_no_choice_and_free_text_gets_its_verdict(web, hitl):
    event = hitl.ask("Drop it?", effect=Effect(("true",)))
    hitl.create("Go on?", kind="approval")
    inbox = web.open()
    inbox.button("Add a note").click()
    expect(inbox.field("Note")).to_have_accessible_name(re.compile("runs now and unchanged"))

    for note in ("1 moment", "Approve only after the backup"):
        inbox.field("Note").fill("")
        inbox.title.click()
        inbox.page.keyboard.type(note)
        inbox.send()
        expect(inbox.footer).to_contain_text("A note picks nothing")
        expect(inbox.field("Note")).to_have_value(note)
    assert [entry.name for entry in hitl.log(event.id)] == ["hitl.event.created"]

    inbox.page.get_by_role("radio", name="Reject").check()
    inbox.send()
    event = settled(hitl, event)
    assert (event.answer, event.note) == ("reject", "Approve only after the backup")
    expect(inbox.receipt.locator(".note")).to_contain_text("Approve only after the backup")

    inbox.select("Go on?")
    inbox.button("Write").click()
    inbox.field("Answer").fill("After lunch, perhaps")
    inbox.send()
    inbox.expect_notice("not a clear yes")
    expect(inbox.footer).to_contain_text("declines")


def test_only_the_changes_on_the_screen_can_be_accepted(web, main, hitl, recipe):
    event = hitl.ask("Deploy?", effect=DEPLOY)
    inbox = web.open(f"/e/{event.id}", device=PHONE)
    changes = inbox.page.get_by_role("region", name="Changes")
    expect(inbox.content).to_contain_text(re.compile(r"Bound to\w+ at [0-9a-f]{10}"))
    inbox.button("Add a note").tap()
    inbox.page.get_by_role("radio", name="Approve").check()
    inbox.field("Note").fill("Tell me after")

    recipe.write_text("echo edited\n")
    inbox.button("Send").tap()
    expect(changes).to_contain_text("deploy.sh")
    expect(changes).to_be_in_viewport()
    inbox.send()
    expect(inbox.button("Send")).to_be_disabled()

    inbox.button("Accept the changes").tap()
    assert hitl.show(event.id).open
    main.git("commit", "-am", "Edit the recipe")
    inbox.button("Send").tap()
    expect(changes).to_contain_text("The commit changed")
    expect(inbox.field("Note")).to_have_value("Tell me after")
    assert hitl.show(event.id).open

    inbox.send("Shift")
    inbox.button("Accept the changes").tap()
    inbox.button("Send").tap()
    expect(inbox.receipt).to_contain_text(
        re.compile("Tell me after.*knowing that the commit changed.*Effect succeeded.*edited")
    )


def test_the_keys_that_approve_never_accept_a_change(web, hitl, recipe):
    event = hitl.ask("Deploy?", effect=DEPLOY)
    recipe.write_text("echo edited\n")
    inbox = web.open()
    expect(inbox.button("Accept the changes")).to_be_enabled()

    for _ in range(2):
        inbox.send("a")
        inbox.expect_notice("no longer as it was asked")
    inbox.press("y")
    inbox.press("Enter")
    inbox.expect_notice("Press Ctrl+Enter for “Accept the changes”")
    inbox.send()
    inbox.expect_notice("Nothing runs until you approve")
    assert hitl.show(event.id).open

    inbox.send("a")
    assert "deploy.sh" in settled(hitl, event).accepted_changes.lines[0]


def test_an_effect_leaves_the_sandbox_only_where_that_was_chosen(web, hitl, home, recipe):
    kept, let_out = (hitl.ask(title, effect=DEPLOY) for title in ("Keep?", "Let out?"))
    shutil.rmtree(home / ".ace/hitl/proofs")  # A confined asker leaves none.
    inbox = web.open(f"/e/{let_out.id}")
    expect(inbox.content).to_contain_text("the asker runs it")
    inbox.button("Run it outside instead").click()
    expect(inbox.content).to_contain_text("runs as you, outside the sandbox")
    expect(inbox.button("Leave it to the asker")).to_be_enabled()
    inbox.select("Keep?")
    inbox.button("Approve").click()
    expect(inbox.receipt).to_contain_text("Effect due")

    inbox.select("Let out?")
    expect(inbox.button("Run it outside instead")).to_be_enabled()
    inbox.send("o")
    expect(inbox.footer).to_contain_text("runs it outside the sandbox")
    assert hitl.show(let_out.id).open
    inbox.button("Approve").click()

    expect(inbox.receipt).to_contain_text("Effect succeeded")
    assert hitl.show(kept.id).effect.state == "due"


def test_an_idle_page_runs_no_git_and_looks_again_when_the_person_is_back(
    web, hitl, recipe, bin_dir, tmp_path
):
    hitl.ask("Deploy?", effect=DEPLOY)
    recipe.write_text("echo edited\n")
    inbox, calls, git = web.open(), tmp_path / "git calls", bin_dir / "git"
    page, changes = inbox.page, inbox.page.get_by_role("region", name="Changes")
    page.clock.install()
    page.reload()
    expect(inbox.button("Accept the changes")).to_be_enabled()
    recipe.write_text("echo as asked\n")
    real = os.readlink(git)
    git.unlink()
    git.write_text(f'#!/bin/sh\necho "$*" >> "{calls}"\nexec {real} "$@"\n')
    git.chmod(0o755)
    calls.touch()

    for _ in range(3):
        with page.expect_response("**/page/events/*"):
            page.clock.run_for(5000)
    assert calls.read_text() == ""
    expect(changes).to_be_visible()

    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(changes).to_have_count(0)
    assert calls.read_text()


def test_an_unused_approval_says_that_it_lapsed(web, main, hitl):
    event = hitl.answer(hitl.ask("Merge?", confirm=True).id, "approve")
    inbox = web.open(f"/e/{event.id}")
    expect(inbox.content).to_contain_text("unused, lapses in 23h")

    path = main.store / ".state" / event.id / "record.json"
    record = json.loads(path.read_text())
    record["answer"]["stamp"]["at"] = (datetime.now(UTC) - timedelta(hours=25)).isoformat()
    path.write_text(json.dumps(record))
    inbox.page.reload()

    expect(inbox.receipt).to_contain_text("Lapsed")
    expect(inbox.content).not_to_contain_text("lapses in")


def test_a_secret_that_nobody_took_is_listed_as_expired(web, main, hitl):
    event = hitl.answer(hitl.ask("Code?", secret=True).id, "made-up")
    age_answer(main, event.id)
    inbox = web.open()
    inbox.view("History")
    expect(inbox.row("Code?")).to_contain_text("expired")


def test_the_page_says_why_it_asks_and_that_the_policy_is_broken(web, main, hitl):
    write_policy(main.path, "allow: [rm]\n", trusted=False)
    hitl.authorize(Action("rm -r build"))
    write_policy(main.path, "alow: [rm]\n")
    inbox = web.open()
    inbox.select("Run: rm -r build")
    expect(inbox.content).to_contain_text("A broken policy allows nothing")  # As it is now.
    inbox.page.get_by_role("button", name="1 problem").click()
    expect(inbox.page.get_by_role("dialog")).to_contain_text("policy.yml:1: unknown key 'alow'")
