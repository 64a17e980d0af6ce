"""A proposal whose files have changed says so, before its approval and after."""

from ace_hitl import Hitl

from support.proposals import CHANGED, FIFTH, LINES, adding, approved

WHY = "a.txt changed since it was proposed"


def test_it_takes_no_approval_until_the_change_is_undone(main):
    tree = main.worktree("agent")
    (target := tree.path / "a.txt").write_text(LINES)
    event = Hitl(tree.path).propose(FIFTH)
    target.write_text(f"{LINES}x\n")

    assert WHY in main.show(event.id)["cannot_approve"]
    assert WHY in main.run("update", event.id, "--answer", "approve", code=4).err

    target.write_text(LINES)
    main.run("update", event.id, "--answer", "approve")
    tree.run("apply", event.id)
    assert target.read_text() == CHANGED
    assert main.show(event.id)["cannot_apply"] is None


def test_one_whose_new_file_is_there_can_still_be_rejected(main, hitl):
    event = hitl.propose(adding("a.txt"))
    (main.path / "a.txt").write_text("first")

    assert WHY in hitl.pending()[0].cannot_approve
    assert hitl.answer(event.id, "reject").cannot_apply is None


def test_its_receipt_says_why_it_is_not_applied(main):
    (main.path / "a.txt").write_text(LINES)
    event = approved(main, FIFTH)
    (main.path / "a.txt").write_text(f"{LINES}x\n")

    assert f"Applied: no, and it cannot be: {WHY}" in main.run("show", event.id).out
