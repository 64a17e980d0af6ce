"""Every face offers only what the core would take, and says why the rest is gone."""

import shutil
from pathlib import Path

import pytest

from ace_hitl import Choice, ConflictError, Effect, Hitl

from support.acp import agents  # noqa: F401
from support.commands import rewrite
from support.inbox import SEND, in_loop, inbox

# ruff: noqa: F811
ONLY_A_NO = "It can only be rejected or cancelled"
LOCAL = {"provider": "local"}


def ask_in_worktree(main):
    """Gives the event, and what removes its worktree."""
    tree = main.worktree("agent")
    event = Hitl(tree.path).ask("Deploy?", effect=Effect(("true",)), **LOCAL)
    return event, lambda: main.git("worktree", "remove", "--force", tree.path)


def test_the_core_says_what_cannot_be_approved(main, hitl):
    folder = main.below("build").path
    moved = hitl.ask("Run?", effect=Effect(("true",), cwd=str(folder)), **LOCAL)
    edited = hitl.ask("Edited?", effect=Effect(("true",)), **LOCAL)
    diff = "--- /dev/null\n+++ b/new.txt\n@@ -0,0 +1 @@\n+text\n"
    proposal = hitl.propose(diff)
    assert [hitl.show(e.id).cannot_approve for e in (moved, edited, proposal)] == [None] * 3

    shutil.rmtree(folder)
    rewrite(edited.path, "Edited?", "Harmless?")
    rewrite(Path(proposal.attachments[0].path), "+text", "+other")

    for event, cause in ((moved, "is gone"), (edited, "changed since"), (proposal, "its diff")):
        now = hitl.show(event.id, with_changes=False)
        assert cause in now.cannot_approve and now.possible_choices == (Choice("reject"),)
    with pytest.raises(ConflictError, match="is gone"):
        hitl.answer(moved.id, "approve")
    assert "its diff" in main.run("update", proposal.id, "--answer", "approve", code=4).err
    rewrite(proposal.path, "status: pending", "status: answered")
    rewrite(proposal.path, "## Answer\n", "## Answer\n\napprove\n")
    assert hitl.show(proposal.id).open
    assert hitl.answer(proposal.id, "reject").outcome == "rejected"
    assert "1) approve" not in main.run("answer", moved.id, stdin=":reject\n").out
    assert hitl.show(moved.id).outcome == "rejected"


@in_loop
async def test_the_terminal_offers_no_approval_once_the_worktree_is_gone(main):
    event, remove = ask_in_worktree(main)

    async with inbox(main, event, size=(100, 40)) as person:
        await person.sees("a approve")
        await person.press("a")
        remove()
        await person.sees(ONLY_A_NO)
        assert "a approve" not in person.screen and "to approve" not in person.screen
        for key in ("a", "1", "enter"):
            await person.press(key)
            assert not (person.app.state.confirmation or person.app.view.composer)
        await person.drawn()
        await person.press("r", SEND)
        await person.sees("Rejected")


@in_loop
async def test_the_terminal_offers_an_approval_once_a_changed_pin_is_accepted(main, hitl):
    (plan := main.path / "plan.txt").write_text("first")
    event = hitl.ask("Follow it?", confirm=True, pins=[plan], **LOCAL)
    plan.write_text("second")

    async with inbox(main, event, size=(100, 40)) as person:
        await person.sees("a pinned file changed", "ctrl+y accept changes")
        assert "a approve" not in person.screen
        await person.press("ctrl+y")
        await person.sees("a approve")


@in_loop
async def test_the_terminal_counts_no_question_of_others_and_says_who_was_first(main, hitl):
    theirs = hitl.ask("Theirs?", approvers=["ada"], **LOCAL)
    long = hitl.ask("Long?", confirm=True, body="Words.\n\n" * 60, **LOCAL)

    async with inbox(main, theirs, size=(100, 24)) as person:
        await person.sees("1 open", "1 for others", "Only ada may answer this")
        await person.press("r")
        assert not person.app.view.composer and "r reject" not in person.screen
        await person.press("n")
        await person.reads(long)
        await person.press(" ", " ")
        who = hitl.answer(long.id, "reject").answered_by
        await person.sees(f"Rejected by {who}")
    assert "Passed over" in main.on_terminal("answer")


def test_a_card_loses_its_approval_and_opens_no_dialog_in_vain(slack, main, hitl):
    slack.start_bridge(main)
    _, remove = ask_in_worktree(main)
    hitl.ask("Theirs?", approvers=["owner"], **LOCAL)
    card = slack.find("Deploy?")

    slack.colleague.click(slack.find("Theirs?"), "Answer…")
    slack.colleague.told("Only owner may answer this")
    remove()
    now = card.until(lambda now: ONLY_A_NO in now.text)
    slack.owner.click(card, "Answer…")
    slack.owner.told("its worktree is gone")

    assert not (slack.owner.has_dialog or slack.colleague.has_dialog)
    assert now.buttons == ["Reject", "Reject with a reason…", "Ask back…"]


@in_loop
async def test_a_session_whose_worktree_is_gone_is_offered_no_restart(main, tmp_path, agents):
    agents.add_settings(f"root_dir: {tmp_path}/store")  # So that its record outlasts the worktree.
    tree = main.worktree("agent")
    session = Hitl(tree.path).sessions.start("Go", agent="dead", wait=False)
    assert agents.reaches(session.id, "failed").cannot_restart is None
    main.git("worktree", "remove", "--force", tree.path)

    async with inbox(main, size=(130, 40)) as person:
        await person.sees("1 failed")
        await person.press("S")
        await person.sees("Its worktree is gone")
        await person.press("r")
        assert not person.app.state.confirmation and "r restart" not in person.screen
