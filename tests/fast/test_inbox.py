"""The inbox on real stores, with its real child processes, driven by Textual's Pilot.

Keys carry made-up times, so no test depends on how fast the machine is.
"""

import asyncio
import functools
import time
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
from textual import events

from ace_hitl import Choice, Clipboard, Effect, Hitl, Input
from ace_hitl.people.inbox.app import Inbox
from ace_hitl.people.inbox.guard import Pace
from ace_hitl.people.inbox.launch import opened_desk

from support import PATIENCE_S, rewrite, script

PAUSE, AT_ONCE = 10.0, 0.001
NEVER_READY = Pace(surprise=1e9)
SECRET = "012345"


def in_loop(test):
    @functools.wraps(test)
    def run(*arguments, **fixtures):
        asyncio.run(test(*arguments, **fixtures))

    return run


class Person:
    def __init__(self, app, pilot):
        self.app, self.pilot, self._clock = app, pilot, 0.0

    @property
    def screen(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    async def until(self, look):
        deadline = time.monotonic() + PATIENCE_S
        while not look():
            assert not self.app.failure and time.monotonic() < deadline, self.screen
            await asyncio.sleep(0.02)

    async def sees(self, *texts):
        await self.until(lambda: all(text in self.screen for text in texts))

    async def reads(self, event):
        await self.until(lambda: self.app.desk.event and self.app.desk.event.id == event.id)
        await self.until(lambda: self.screen and not self.app.desk.guard.awaits_drawing)

    async def press(self, *keys, gap=PAUSE):
        """Returns when the keys have been dealt with, and what they sent has been answered."""
        for key in keys:
            event = events.Key("space" if key == " " else key, key if len(key) == 1 else None)
            self._clock = event.time = max(self._clock, event.time) + gap
            self.app.post_message(event)
        await self._settle()

    async def type(self, text, *keys):
        await self.press(*text, *keys, gap=AT_ONCE)

    async def paste(self, text):
        self.app.post_message(events.Paste(text))
        await self._settle()

    async def _settle(self):
        done = asyncio.Event()
        self.app.call_later(done.set)
        await self.until(done.is_set)
        await self.until(lambda: all(worker.description != "send" for worker in self.app.workers))


@asynccontextmanager
async def inbox(tree, first=None, size=(80, 24), pace=Pace()):  # noqa: B008
    with opened_desk(str(tree.path), "all", pace) as desk:
        app = Inbox(desk, "main")
        async with app.run_test(size=size) as pilot:
            person = Person(app, pilot)
            await (person.reads(first) if first else person.until(lambda: not desk.loading))
            yield person
        assert app.failure is None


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
    hitl.answer(ask("Old news?").id, "yes")
    main.start_waiting(urgent.id)

    async with inbox(main, urgent, size=(130, 30)) as person:

        def titles():
            return [row.title for row in person.app.desk.board.rows]

        await person.sees("3 open · ● 1 waiting", "feature · db-agent", "expires in 9:")
        assert titles() == ["Roll back?", "Which colour?", "Tidy up?"]
        for key in "wpt":
            await person.press(key)
            assert titles() == ["Roll back?"]
            await person.press(key)
        await person.press("s")
        assert titles()[3:] == ["Old news?"]
        await person.press("/")
        await person.type("MAIN colx", "backspace", "enter")
        assert titles() == ["Which colour?"]
        await person.press("/", "z")
        await person.sees("Nothing matches")
        await person.press("escape", "escape")
        assert len(titles()) == 3
        await person.reads(urgent)
        await person.pilot.click("#list", offset=(5, 3))
        await person.reads(shelved)


@in_loop
async def test_one_key_approves_once_and_the_receipt_comes_live(main, hitl, ask, tmp_path):
    go = tmp_path / "go"
    program = script(tmp_path / "deploy", f"until [ -e {go} ]; do sleep 0.05; done; echo shipped")
    first = ask("Deploy?", effect=Effect((str(program),)), priority="high")
    second = ask("And this?", confirm=True)
    waiter = main.start_waiting(first.id)

    async with inbox(main, first) as person:
        await person.press("a")
        await person.press("a", "a", "a", gap=0.03)
        await person.press("a")
        await person.sees("Approved by", "via inbox", "Effect running", "already answered")
        go.touch()
        await person.sees("Effect succeeded", "shipped", "Collected")
        assert hitl.show(second.id).open
        await person.press("n")
        await person.reads(second)
        await person.press("r")
        await person.type("too risky", "enter")
        await person.sees("Rejected by", "too risky")
    waiter.finish()


@in_loop
async def test_a_list_that_moves_keeps_the_selection(main, hitl, ask):
    mine, following = ask("Mine?", confirm=True, priority="high"), ask("Next?", confirm=True)
    leaving = ask("Leaving?", priority="low")

    async with inbox(main, mine) as person:
        urgent = ask("Jumps the queue?", confirm=True, priority="urgent")
        hitl.cancel(leaving.id)
        await person.until(lambda: "Jumps" in person.screen and "Leaving" not in person.screen)
        hitl.answer(mine.id, "reject no need")
        await person.press("a")
        await person.sees("Rejected by", "via api", "▌✗ Mine?")
        await person.press("a")
        # Typed ahead, before the next event was drawn.
        await person.press("j")
        person.app.post_message(late := events.Key("a", "a"))
        late.time -= PAUSE
        await person.press()
    assert hitl.show(urgent.id).open and hitl.show(following.id).open


@in_loop
async def test_what_arrives_or_changes_by_itself_takes_no_key(main, hitl, ask):
    async with inbox(main, pace=NEVER_READY) as person:
        await person.sees("Nobody needs you")
        first = ask("Surprise?", confirm=True, priority="high")
        await person.reads(first)
        for key in ("a", "1", "enter", "r"):
            await person.press(key)
            await person.sees("only just appeared")

        second = hitl.create("Is it fine?", kind="approval")
        await person.sees("Is it fine?")
        await person.press("j")
        await person.reads(second)
        await person.press("enter")
        await person.type("it is")
        rewrite(second.path, "Is it fine?", "Is it final?")
        await person.sees("This changed while you typed")
        await person.press("enter", "escape", "a")
        await person.sees("only just appeared", "it is")
    assert hitl.show(first.id).open and hitl.show(second.id).open


@in_loop
async def test_an_effect_must_have_been_seen_whole_and_can_escalate(main, hitl, ask):
    words = [f"word-{number:02}-{'x' * 50}" for number in range(40)]
    event = ask("Long?", effect=Effect(("false", *words, "\x1b[2Jlast")))

    async with inbox(main, event) as person:
        seen = person.screen
        await person.press("enter", "enter", "enter")
        await person.sees("You had not seen all")
        seen += person.screen
        await person.press("escape")
        while hitl.show(event.id).open:
            await person.reads(event)
            seen += person.screen
            await person.press("a")
        assert all(word in seen for word in (*words, r"\x1b[2Jlast"))
        await person.sees("Effect failed (exit status 1)", "1 escalated", "d acknowledge")
        await person.press("d")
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
        assert hitl.show(one.id).open
        await person.press("escape", "2", "n")
        await person.reads(many)
        await person.press("1", "down", "down", " ", "enter")
        await person.type("both", "enter")
    assert hitl.show(one.id).selected == ("redis",)
    assert hitl.show(many.id).selected == ("a1", "c3")
    assert hitl.show(many.id).answer.endswith("both")


@in_loop
async def test_a_digit_is_never_read_in_two_ways(main, hitl, ask):
    replicas = ask("How many?", choices=["2", "3", "5"], priority="high")
    dozen = ask("Which month?", choices=[f"m{number}" for number in range(1, 13)])

    async with inbox(main, replicas) as person:
        await person.press("2", "n")
        await person.reads(dozen)
        await person.press("1", "2")
        assert hitl.show(dozen.id).open
        await person.press(*["down"] * 10, "enter", "enter")
    assert [hitl.show(event.id).choice for event in (replicas, dozen)] == ["2", "m12"]


@in_loop
async def test_typed_text_survives_and_never_acts_as_keys(main, hitl, ask, bin_dir, tmp_path):
    script(bin_dir / "pbcopy", f"cat > {tmp_path}/copied")
    event, other = ask("What name?", priority="high"), ask("Approve?", confirm=True)

    async with inbox(main, event) as person:
        await person.press("enter")
        await person.type("firsx", "backspace", "t", "ctrl+j")
        await person.paste("second\r\nthird")
        await person.type("", "escape", *"ja q")
        await person.paste("ja")
        await person.press("j", "k")
        await person.reads(event)
        await person.sees("Your draft, not sent", "third")

        await person.press("enter")
        hitl.answer(event.id, "theirs")
        await person.sees("answered while you typed", "theirs")
        await person.type(" ja", "enter")
        await person.press("escape", "j")
        await person.sees("not sent")
        await person.press("k", "c")
        await person.sees("Copied your draft")
        assert (tmp_path / "copied").read_text() == "first\nsecond\nthird ja"
        await person.press("d")
        assert not person.app.desk.drafts.unsent()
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
        await person.type("3x", "enter", "n", "enter", *SECRET, "enter", "a", "enter", "b")
        await person.press("ctrl+s")
        await person.sees("Seats  must be a number")
        assert SECRET not in person.screen + repr(person.app.desk.drafts.unsent())
        await person.press("backspace", "ctrl+s")
        await person.sees("Approved by")
    expected = {"seats": 3, "mfa": False, "token": SECRET, "notes": "a\nb"}
    assert hitl.consume(event.id).values == expected


@in_loop
async def test_a_secret_is_hidden_and_is_wiped_rather_than_kept(main, hitl, ask):
    event, withdrawn = ask("Code?", secret=True, priority="high"), ask("Other?", secret=True)

    async with inbox(main, event) as person:
        await person.press("e")
        await person.sees("would put the secret in a file")
        await person.press("enter", *"wrong", "escape", "enter", *SECRET)
        await person.sees("••••••")
        await person.press("enter")
        await person.sees("Answered by")
        assert SECRET not in person.screen

        await person.press("n")
        await person.reads(withdrawn)
        await person.press("enter", *SECRET)
        hitl.cancel(withdrawn.id)
        await person.sees("cancelled while you typed")
        assert SECRET not in repr(person.app.view.composer.values)
        assert not person.app.desk.drafts.unsent()
    assert hitl.consume(event.id).answer == SECRET


@in_loop
async def test_a_removed_worktree_takes_no_draft_with_it(main, ask):
    event = Hitl(main.worktree("brief").path).ask("Still there?", provider="local")

    async with inbox(main, event) as person:
        await person.press("enter", *"mine", "escape")
        main.git("worktree", "remove", "--force", "../brief")
        await person.sees("not found", "0 open", "mine")
        await person.press("enter")
        await person.sees("cannot be answered")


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
        await person.press("q", "x")
        await person.type("not needed", "enter")
        await person.sees("Cancelled by")
        for size in ((20, 6), (200, 50), (1, 1)):
            await person.pilot.resize_terminal(*size)
            assert person.screen
    assert hitl.show(sound.id).cancel_reason == "not needed"
