"""Questions in the inbox."""

import functools
from pathlib import Path

import pytest
from textual import events

from ace_hitl import Choice, Clipboard, Effect, Hitl, Input

from support.commands import rewrite, script
from support.inbox import NEVER_READY, PAUSE, SEND, in_loop, inbox

SECRET = "012345"


@pytest.fixture
def ask(hitl):
    return functools.partial(hitl.ask, provider="local")


@in_loop
async def test_the_list_spans_worktrees_and_can_be_searched_and_filtered(main, hitl, ask):
    other = Hitl(main.worktree("feature").path, session="db-agent")
    ask("Tidy up?", priority="low")
    shelved = ask("Which colour?")
    hitl.update(shelved.id, move_to="later")
    urgent = other.ask("Roll back?", priority="urgent", expires=600, provider="local")
    hitl.answer(ask("Old news?", confirm=True).id, "no")
    main.start_waiting(urgent.id)

    async with inbox(main, urgent, size=(130, 30)) as person:

        def titles():
            return [row.title for row in person.app.state.event_list.rows]

        await person.sees("3 open · ● 1 waiting", "feature · db-agent", "expires in 9:")
        assert titles() == ["Roll back?", "Which colour?", "Tidy up?"]
        await person.press("escape")
        for key in "wpt":
            await person.press(key)
            assert titles() == ["Roll back?"]
            await person.press(key)
        await person.press("s")
        assert titles()[3:] == ["Old news?"]
        await person.sees("✗ Old news?", "rejected")
        await person.press("/")
        await person.type("MAIN colx", "backspace", "enter")
        assert titles() == ["Which colour?"]
        await person.press("escape", "/", "z")
        await person.sees("Nothing matches")
        await person.press("escape", "escape", "escape")
        assert len(titles()) == 3
        await person.reads(urgent)
        await person.pilot.click("#list", offset=(5, 3))
        await person.reads(shelved)


@in_loop
async def test_two_keys_approve_once_and_the_receipt_comes_live(main, hitl, ask, tmp_path):
    go = tmp_path / "go"
    program = script(tmp_path / "deploy", f"until [ -e {go} ]; do sleep 0.05; done; echo shipped")
    first = ask("Deploy?", effect=Effect((str(program),)), priority="high")
    second = ask("And this?", confirm=True)
    waiter = main.start_waiting(first.id)

    async with inbox(main, first) as person:
        await person.press("a")
        await person.sees("Press ctrl+s to approve: Deploy?")
        assert hitl.show(first.id).open
        await person.press(SEND, SEND, SEND, gap=0.03)
        await person.press(SEND, "a")
        await person.sees("Approved by", "via inbox", "Effect running", "already answered")
        go.touch()
        await person.sees("Effect succeeded", "shipped", "Collected")
        assert hitl.show(second.id).open
        await person.press("n")
        await person.reads(second)
        await person.press("r")
        await person.type("too risky", "enter")
        await person.sees("Not sent yet. Press ctrl+s to reject.")
        await person.press("f2")
        await person.sees("Rejected by", "Note: too risky")
    waiter.finish()


@in_loop
async def test_a_list_that_moves_keeps_the_selection(main, hitl, ask):
    mine, following = ask("Mine?", confirm=True, priority="high"), ask("Next?", confirm=True)
    leaving = ask("Leaving?", priority="low")

    async with inbox(main, mine) as person:
        urgent = ask("Jumps the queue?", confirm=True, priority="urgent")
        hitl.cancel(leaving.id)
        await person.until(lambda: "Jumps" in person.screen and "Leaving" not in person.screen)
        await person.press("a")
        hitl.answer(mine.id, "reject no need")
        await person.press(SEND)
        await person.sees("Rejected by", "via api", "▌✗ Mine?")
        assert "Press ctrl+s" not in person.screen
        # Typed ahead, before the next event was drawn.
        await person.press("j", "a")
        person.app.post_message(late := events.Key(SEND, None))
        late.time -= PAUSE
        await person.press()
    assert hitl.show(urgent.id).open and hitl.show(following.id).open


@in_loop
async def test_what_arrives_or_changes_by_itself_takes_no_key(main, hitl, ask):
    async with inbox(main, timing=NEVER_READY) as person:
        await person.sees("Nobody needs you")
        first = ask("Surprise?", confirm=True, priority="high")
        await person.reads(first)
        for key in ("a", "1", "enter", "r"):
            await person.press(key)
            await person.sees("only just appeared")

        second = hitl.create("Is it fine?", kind="approval")
        await person.sees("Is it fine?")
        person.app.state.event_list.forget_past()
        await person.press("j")
        await person.reads(second)
        await person.press("enter")
        await person.type("it is")
        rewrite(second.path, "Is it fine?", "Is it final?")
        await person.sees("cancelled: its title", "Your text is kept")
        await person.press(SEND, "escape", "r")
        await person.sees("only just appeared", "it is")
    assert hitl.show(first.id).open and hitl.show(second.id).open


@in_loop
async def test_a_move_onto_a_row_that_has_just_come_takes_no_key(main, hitl, ask):
    first = ask("First?", confirm=True, priority="urgent")
    ask("Second?", confirm=True)

    async with inbox(main, first, timing=NEVER_READY) as person:
        intruder = ask("Intruder?", confirm=True, priority="urgent")
        await person.sees("Intruder?")
        await person.press("j")
        await person.reads(intruder)
        await person.press("a")
        await person.sees("only just appeared")
        await person.press("k")
        await person.reads(first)
        await person.press("a", "ctrl+enter")
        await person.sees("Approved by")
    assert hitl.show(intruder.id).open


@in_loop
async def test_nothing_for_a_hidden_field_spills_into_a_stored_one(main, hitl, ask):
    key, token = Input("key", kind="multiline", sensitive=True), Input("token", sensitive=True)
    pem = ask("Key?", confirm=True, inputs=[key], priority="urgent")
    form = ask("Token?", inputs=[token, Input("user")], priority="high")
    whole = ask("Secret?", secret=True)

    async with inbox(main, pem) as person:
        await person.press("a", *"one", "enter", *"two", "ctrl+j")
        await person.paste("three\r\nfour\n")
        await person.paste_unmarked("five\tsix")
        await person.sees("hidden, 5 lines")
        assert "two" not in person.screen and not person.app.state.drafts.unsent()
        await person.press(SEND)
        await person.press("n")

        await person.reads(form)
        await person.press("enter")
        await person.paste_unmarked("one\n\ntwo\tthree")
        assert person.app.view.composer.values == {"token": "one\n\ntwo\tthree", "user": ""}
        await person.press("enter", *"ada", SEND)
        await person.sees("token  takes one line")
        await person.press("escape", "j")

        await person.reads(whole)
        await person.press("enter")
        await person.paste_unmarked("one\ntwo\n")
        await person.press(SEND)
        await person.sees("Answered by")
    assert hitl.consume(pem.id).values == {"key": "one\ntwo\nthree\nfour\nfive\tsix"}
    assert hitl.consume(whole.id).answer == "one\ntwo"


@in_loop
async def test_an_effect_must_have_been_seen_whole_and_can_escalate(main, hitl, ask):
    words = [f"word-{number:02}-{'x' * 50}" for number in range(40)]
    event = ask("Long?", effect=Effect(("false", *words, "\x1b[2Jlast")))

    async with inbox(main, event) as person:
        seen = person.screen
        await person.press("enter", "enter", SEND)
        await person.sees("You had not seen all")
        seen += person.screen
        await person.press("escape", "a")
        while hitl.show(event.id).open:
            await person.reads(event)
            seen += person.screen
            await person.press(SEND)
        assert all(word in seen for word in (*words, r"\x1b[2Jlast"))
        await person.sees("Effect failed (exit status 1)", "1 escalated", "d acknowledge")
        await person.press("d", SEND)
        await person.sees("acknowledged")
    assert not hitl.duty().escalated


@in_loop
async def test_a_held_enter_sends_no_choice_not_even_the_recommended(main, hitl, ask):
    choices = [Choice("pg", "PostgreSQL", recommended=True), Choice("redis")]
    one = ask("Which?", choices=choices, priority="high")
    many = ask("Which ones?", choices=["a1", "b2", "c3"], multiple=True)

    async with inbox(main, one) as person:
        await person.sees("PostgreSQL (pg) ★ recommended")
        await person.press("a", "enter")
        await person.press(*["enter"] * 6, gap=0.03)
        await person.press(SEND)
        assert hitl.show(one.id).open
        await person.press("escape", "2", SEND, "n")
        await person.reads(many)
        await person.press("1", "down", "down", " ")
        await person.type("just both", SEND)
    assert hitl.show(one.id).selected == ("redis",)
    assert hitl.show(many.id).selected == ("a1", "c3")
    assert hitl.show(many.id).note == "just both"


@in_loop
async def test_typed_text_survives_and_never_acts_as_keys(main, hitl, ask, bin_dir, tmp_path):
    script(bin_dir / "pbcopy", f"cat > {tmp_path}/copied")
    event, other = ask("What name?", priority="high"), ask("Approve?", confirm=True)

    async with inbox(main, event) as person:
        await person.press("enter")
        await person.type("firsx", "backspace", "t", "ctrl+j")
        await person.paste("second\r\nthird")
        await person.press("escape", "down")
        await person.type("za q")
        await person.paste("ja")
        await person.press("k")
        await person.reads(event)
        await person.sees("Your draft, not sent", "third")

        await person.press("enter")
        hitl.answer(event.id, "theirs")
        await person.sees("answered while you typed", "theirs")
        await person.type(" ja", SEND)
        await person.press("escape", "j")
        await person.sees("draft answered")
        await person.press("k", "c")
        await person.sees("Copied your draft")
        assert (tmp_path / "copied").read_text() == "first\nsecond\nthird ja"
        await person.press("d")
        assert person.app.state.drafts.unsent()
        await person.press(SEND)
        assert not person.app.state.drafts.unsent()
    assert hitl.show(event.id).answer == "theirs" and hitl.show(other.id).open


@in_loop
async def test_a_form_shows_faults_at_its_fields_and_hides_what_is_sensitive(main, hitl, ask):
    inputs = [
        Input("seats", "Seats", "number", required=True),
        Input("mfa", "Used MFA", "boolean"),
        Input("token", "Token", sensitive=True),
        Input("notes", "Notes", "multiline"),
    ]
    event = ask("Sign in", confirm=True, inputs=inputs, clipboard=Clipboard("Code", "WDJB-MJHT"))

    async with inbox(main, event) as person:
        await person.press("c")
        await person.sees("Asked the terminal to copy")
        await person.press("a", "ctrl+v")
        assert "WDJB" not in person.screen
        await person.type("3x", "enter", "n", "enter", *SECRET, "enter")
        await person.press("a", "enter", "b", SEND)
        await person.sees("Seats  must be a number")
        assert SECRET not in person.screen + repr(person.app.state.drafts.unsent())
        await person.press("backspace", SEND)
        await person.sees("Approved by")
    expected = {"seats": 3, "mfa": False, "token": SECRET, "notes": "a\nb"}
    assert hitl.consume(event.id).values == expected


@in_loop
async def test_a_secret_is_hidden_and_is_wiped_rather_than_kept(main, hitl, ask):
    event, withdrawn = ask("Code?", secret=True, priority="high"), ask("Other?", secret=True)

    async with inbox(main, event) as person:
        await person.press("e")
        await person.sees("would put the secret in a file")
        for opening in "rxm":
            await person.press(opening, *"789")
            assert not person.app.view.composer
        await person.press("r", "enter")
        await person.sees("Stored in the clear")
        await person.press("escape", "enter", *"wrong", "escape", "enter", *SECRET)
        await person.sees("••••••")
        await person.press("enter", SEND)
        await person.sees("Answered by")
        assert SECRET not in person.screen

        await person.press("n")
        await person.reads(withdrawn)
        await person.press("enter", *SECRET)
        hitl.cancel(withdrawn.id)
        await person.sees("cancelled while you typed")
        assert SECRET not in repr(person.app.view.composer.values)
        assert not person.app.state.drafts.unsent()
    assert hitl.consume(event.id).answer == SECRET


@in_loop
async def test_a_broken_file_is_named_and_hides_nothing(main, hitl, ask):
    broken, sound = ask("Broken?"), ask("list[int] [/x] \u202e?", body="[b]\x1b]0;x\x07")
    Path(broken.path).write_text("---\ntitle: [\n")

    async with inbox(main, sound) as person:
        await person.sees(Path(broken.path).name, r"list[int] [/x] \u202e?", r"[b]\u001b]0;x\u0007")
        await person.press("!")
        await person.sees("ace-hitl doctor")
        await person.press("escape", "?")
        await person.sees("Pick that choice")
        await person.press("q", "x", "enter")
        await person.type("not needed", SEND)
        await person.sees("Cancelled by")
        for size in ((20, 6), (200, 50), (1, 1)):
            await person.pilot.resize_terminal(*size)
            assert person.screen
    assert hitl.show(sound.id).cancel_reason == "not needed"
