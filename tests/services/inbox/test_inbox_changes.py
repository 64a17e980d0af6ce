"""What the inbox says of an answer's fate: changes since the ask, notes, verdicts and refusals."""

import os
import shutil

import pytest

from ace_hitl import Choice, Effect, Hitl, Input
from ace_hitl.people.inbox.guard import KeyTiming

from support.commands import script
from support.inbox import SEND, in_loop, inbox

ACCEPT, OUTSIDE = "ctrl+y", "ctrl+o"
NEVER_RECHECKS = KeyTiming(recheck=1e9)


@pytest.fixture
def recipe(main):
    path = main.path / "deploy.sh"
    path.write_text("echo first")
    main.git("add", "deploy.sh")
    main.git("commit", "-qm", "Deploy")
    return path


def ask_to_deploy(hitl, **more):
    return hitl.ask("Deploy?", effect=Effect(("sh", "deploy.sh")), provider="local", **more)


@in_loop
async def test_a_change_is_shown_and_approved_only_once_accepted(main, hitl, recipe):
    event, other = ask_to_deploy(hitl), hitl.ask("Other?", provider="local")

    async with inbox(main, event, size=(80, 40)) as person:

        async def press(*keys):
            for key in keys:
                await person.drawn()
                await person.press(key)

        await person.sees("Bound to: main at")
        recipe.write_text("echo second")
        await person.sees(
            "╭─ Changed", "file changed since it was asked", "[ ] Approve it as it is now"
        )
        await press("a", SEND, SEND)
        await person.sees("Not sent: things changed", "Press ctrl+s to approve")
        await press(ACCEPT, "j")
        await person.reads(other)
        await press("up", "a", SEND)
        assert hitl.show(event.id).open
        await press(ACCEPT, SEND)
        await person.sees("Approved knowing that", "Effect succeeded", "second")


@in_loop
async def test_a_change_that_was_not_on_the_screen_is_never_accepted(main, hitl, recipe):
    inputs = [Input("token", sensitive=True)]
    event = ask_to_deploy(hitl, confirm=True, inputs=inputs)

    async with inbox(main, event, size=(80, 40), timing=NEVER_RECHECKS) as person:
        await person.press("a", *"987", "tab", *"Mind it")
        await person.sees("it runs now and unchanged")
        recipe.write_text("echo second")
        await person.press(ACCEPT, SEND)
        await person.sees("Not sent: things changed", "file changed since it was asked", "Mind it")
        await person.drawn()
        await person.press(ACCEPT)
        await person.sees("[x] Approve it")

        main.git("switch", "-qc", "other")
        await person.press(SEND)
        await person.sees("from main to other", "[ ] Approve it")
        assert hitl.show(event.id).open
        await person.drawn()
        await person.press(ACCEPT, SEND)
        await person.sees("Note: Mind it", "Effect succeeded")
    assert hitl.show(event.id).note == "Mind it"


@in_loop
async def test_an_effect_leaves_the_sandbox_only_where_that_was_chosen(main, hitl, home, recipe):
    first, second = ask_to_deploy(hitl, priority="high"), ask_to_deploy(hitl)
    shutil.rmtree(home / ".ace/hitl/proofs")  # A confined asker leaves none.

    async with inbox(main, first, size=(80, 40)) as person:
        await person.sees("[ ] Run it outside")
        await person.drawn()
        await person.press(OUTSIDE)
        await person.sees("[x] Run it outside")
        await person.press("j")
        await person.reads(second)
        await person.drawn()
        await person.press("a", SEND)
        await person.sees("Effect due", "--outside-sandbox")
        await person.press("up")
        await person.reads(first)
        await person.sees("[ ] Run it outside")
        await person.drawn()
        await person.press(OUTSIDE, "a", SEND)
        await person.sees("Effect succeeded")
    assert hitl.show(second.id).effect.state == "due"


@in_loop
async def test_rereading_an_effect_starts_no_git(main, hitl, recipe, bin_dir, tmp_path):
    first, _ = ask_to_deploy(hitl, priority="high"), ask_to_deploy(hitl)
    calls, git = tmp_path / "calls", os.readlink(bin_dir / "git")
    (bin_dir / "git").unlink()
    script(bin_dir / "git", f'echo "$@" >> {calls}; exec {git} "$@"')

    async with inbox(main, first, timing=NEVER_RECHECKS) as person:
        before = calls.read_text()
        for _ in range(5):
            await person.app.state.reread()
        assert calls.read_text() == before


@in_loop
async def test_a_digit_picks_the_choice_with_that_label(main, hitl):
    choices = [Choice("small", "2"), Choice("medium", "4"), Choice("large", "8")]
    event = hitl.ask("How many?", choices=choices, provider="local")

    async with inbox(main, event) as person:
        await person.press("2", SEND)
        await person.sees("Not collected yet")
    assert hitl.show(event.id).selected == ("small",)


@in_loop
async def test_the_answerer_is_told_how_words_were_taken(main, hitl):
    event = hitl.create("Drop it?", kind="approval")

    async with inbox(main, event) as person:
        await person.press("enter")
        await person.type("After the backup", SEND)
        await person.sees("That is not a clear yes, so it declines.")


@in_loop
async def test_an_inbox_in_the_askers_shell_says_where_to_answer(main, monkeypatch):
    monkeypatch.setenv("ACE_SESSION_ID", "agent")
    event = Hitl(main.path).ask("Go?", confirm=True, provider="local")

    async with inbox(main, event, size=(60, 24)) as person:
        await person.press("a", SEND)
        await person.sees("too.")
        assert "open a terminal of your own" in " ".join(person.screen.split())
