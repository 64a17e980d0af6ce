"""Races, faults and kills while a change is applied, and proposals in the inbox."""

import shutil
import subprocess

import pytest

from ace_hitl import Hitl
from ace_hitl.model.values import Action

from support.commands import COMMAND, rewrite
from support.inbox import SEND, in_loop, inbox
from support.proposals import CHANGED, FIFTH, LINES, adding, approved, files_in

GONE = (
    "diff --git a/gone b/gone\ndeleted file mode 100644\n--- a/gone\n+++ /dev/null\n@@ -1 +0,0 @@\n"
)
THREE = f"{GONE}-x\n{adding('new/b')}diff --git a/a.txt b/a.txt\n{FIFTH}"


@pytest.fixture
def hitl(main):
    (main.path / "a.txt").write_text(LINES)
    (main.path / "gone").write_text("x\n")
    return Hitl(main.path)


def apply_with(main, event, fault, *only):
    trace = ["strace", "-o", "/dev/null", "-e", f"inject=renameat:{fault}", *only]
    argv = [shutil.which(trace[0], path="/usr/bin:/bin"), *trace[1:], COMMAND, "apply", event.id]
    return subprocess.run(argv, cwd=main.path, capture_output=True, text=True, check=False)


def test_one_of_many_racing_applies_wins(main, hitl):
    ids = [approved(main, FIFTH.replace("five", word)).id for word in ("five", "V")]
    racers = [main.start("apply", event_id) for event_id in ids * 2]
    assert sorted(racer.finish(None).code for racer in racers) == [0, 4, 4, 4]
    word = "five" if hitl.apply_state(ids[0]) == "applied" else "V"
    assert (main.path / "a.txt").read_text() == LINES.replace("line 5", word)


@pytest.mark.parametrize("fault", ["error=ENOSPC", "signal=KILL"])
@pytest.mark.parametrize("step", range(1, 7))
def test_a_fault_at_any_rename_leaves_all_or_nothing(main, hitl, fault, step):
    event, before = approved(main, THREE), files_in(main)
    first = apply_with(main, event, f"{fault}:when={step}")
    state = hitl.apply_state(event.id)
    assert state != "not_applied" or files_in(main) == before, first.stderr
    assert "Traceback" not in first.stderr
    second = main.run("apply", event.id, code=None)
    assert second.code == 0 or "already applied" in second.err
    assert hitl.apply_state(event.id) == "applied"
    assert files_in(main).keys() == before.keys() - {"gone"} | {"new", "new/b"}
    assert (main.path / "a.txt").read_text() == CHANGED


def test_an_edit_after_a_kill_is_kept_and_named(main, hitl):
    event = approved(main, THREE)
    apply_with(main, event, "signal=KILL:when=1", "-P", main.path)
    (main.path / "a.txt").write_text("mine\n")
    said = main.run("apply", event.id, code=4).err
    for line in ("a.txt: edited since", "gone: applied", "new/b: not applied"):
        assert line in said
    assert (main.path / "a.txt").read_text() == "mine\n"


@in_loop
async def test_the_inbox_approves_only_a_diff_that_was_seen(main, hitl):
    text = "\x1b[2Jfirst\n" + "middle\n" * 15 + "last\n"
    event = hitl.propose(text, path="long.txt", risk="critical")
    async with inbox(main, event) as person:
        await person.sees("CRITICAL RISK", "new file", "1 +\\x1b[2Jfirst")
        await person.press("a", SEND)
        await person.sees("You had not seen all", "17 +last")
        assert hitl.show(event.id).open
        await person.drawn()
        await person.press(SEND)
        assert hitl.show(event.id).outcome == "approved"


@in_loop
async def test_the_inbox_says_applied_only_when_it_was(main, hitl):
    event = hitl.propose(FIFTH)
    async with inbox(main, event, size=(100, 40)) as person:
        hitl.answer(event.id, "approve")
        await person.sees("Not applied yet")
        hitl.apply(event.id)
        await person.sees("✓ Applied")


@in_loop
async def test_the_inbox_cannot_approve_a_changed_copy(main, hitl):
    event = hitl.propose(FIFTH)
    rewrite(event.attachments[0].path, "+five", "+evil")
    async with inbox(main, event, size=(100, 40)) as person:
        await person.sees("has changed since it was proposed")
        await person.press("a", SEND)
        assert hitl.show(event.id).open and "evil" not in person.screen


@in_loop
async def test_a_command_is_framed_as_an_effect_is(main, hitl):
    event = hitl.authorize(Action("make clean\nmake all", risk="high")).event
    async with inbox(main, event) as person:
        await person.sees("Command  HIGH RISK", "│ $ make clean", "│   make all")
