"""More of the inbox through Pilot, kept out of tests/fast for their CPU time."""

import functools
import shutil

import pytest

from ace_hitl import Content, Hitl, Input

from support.commands import TIMEOUT_S, age_answer
from support.inbox import NEVER_READY, SEND, in_loop, inbox
from support.policy import write_policy


@pytest.fixture
def ask(hitl):
    return functools.partial(hitl.ask, provider="local")


@in_loop
async def test_a_workers_question_comes_with_its_thread_and_the_thread_is_no_row(main, hitl):
    work = hitl.threads.send("Use the old API", subject="Fix the login", agent="lead", to="ada")
    hitl.threads.claim(work.id, agent="ada")
    blocked = hitl.threads.update(work.id, "blocked", "Which version?", agent="ada", to="human")

    async with inbox(main, hitl.show(blocked.question_id), size=(130, 30)) as person:
        await person.sees("Thread: Fix the login", "lead · ", "Use the old API", "1 open")
        await person.press("escape", "s")
        assert [row.id for row in person.app.state.event_list.rows] == [blocked.question_id]
        hitl.threads.reply(work.id, "Mind the tests", agent="lead", kind="progress")
        await person.sees("Mind the tests")
        await person.press("m", "enter", *"Of what?", SEND)
        received = hitl.threads.wait_reply(work.id, agent="ada", timeout=TIMEOUT_S)
        assert received.message.body == "Of what?"
        hitl.threads.reply(work.id, "Of the API", agent="ada")
        await person.sees("replied", "you · ", "Of the API")
        assert person.screen.count("Of what?") == person.screen.count("Of the API") == 1
        await person.drawn()
        await person.press("enter", "2", SEND)
        await person.sees("Answered by")


@in_loop
async def test_a_long_conversation_shows_its_end_and_a_secret_event_warns(main, hitl):
    event = hitl.ask("Code?", secret=True, provider="local")
    for number in range(60):
        hitl.threads.reply(event.id, f"Line {number}.", agent="asker")
    hitl.threads.reply(event.id, Content(body="x " * 10_000), agent="asker")

    async with inbox(main, event) as person:
        await person.sees("more characters", "v shows all", "fill in: Secret (hidden)")
        await person.press("v")
        await person.sees("more characters", "esc close")
        await person.press(*"b" * 15)
        await person.sees(f"Earlier ones: ace-hitl thread show {event.id}", "Line 11.")
        await person.press("escape", "m", "enter", *"hm")
        await person.sees("Stored in the clear")
        hitl.cancel(event.id)
        await person.sees("cancelled while you typed", "Your text is kept")


@in_loop
async def test_a_page_key_counts_before_the_conversation_is_laid_out(main, hitl):
    event = hitl.ask("Code?", secret=True, provider="local")
    for number in range(60):
        hitl.threads.reply(event.id, f"Line {number}.", agent="asker")

    async with inbox(main, event) as person:
        await person.sees("v shows all")
        await person.press("v", *"b" * 15)
        await person.sees(f"Earlier ones: ace-hitl thread show {event.id}", "Line 10.")


@in_loop
async def test_a_stalled_session_shows_everywhere_and_is_nudged_then_escalated(main):
    main.configure("stall_after: 0.1\nnudge_every: 0.1\nmax_nudges: 1\n")
    Hitl(main.path, session="resting").sessions.ping(idle=True)
    Hitl(main.path, session="silent").sessions.ping("Thinking")

    async with inbox(main) as person:
        await person.sees("Nobody needs you", "! 1 stalled")
        await person.sees("Reports 1 new", "Session silent is still silent")
        await person.pilot.click("#header", offset=(22, 0))
        await person.sees("▌! silent", "nudged once · escalated", "nudge · ", "○ queued")
        for size in ((20, 6), (200, 50), (1, 1)):
            await person.pilot.resize_terminal(*size)
            await person.press("tab", "tab", "tab")
            assert person.screen


@in_loop
async def test_a_session_that_slips_under_a_move_takes_no_key(main):
    first, second = Hitl(main.path, session="first"), Hitl(main.path, session="second")
    first.sessions.ping()

    async with inbox(main, timing=NEVER_READY) as person:
        await person.sees("Sessions 1")
        person.app.state.session_list.forget_past()
        await person.press("S")
        second.sessions.ping()
        await person.sees("● second")
        await person.press("j")
        await person.drawn()
        await person.press("p")
        await person.sees("only just appeared")
    assert not second.sessions.show().paused


@in_loop
async def test_a_message_for_a_session_that_goes_is_kept(main, hitl):
    Hitl(main.worktree("brief").path, session="brief").sessions.ping()
    hitl.sessions.tell("brief", "Keep it")

    async with inbox(main) as person:
        await person.sees("Sessions 1")
        await person.press("S", "enter", *"mine")
        main.git("worktree", "remove", "--force", "../brief")
        await person.sees("ended ·", "worktree was removed", "Never delivered", "text is kept")
        await person.press("escape", "j")
        await person.sees("draft 1 undelivered   ended", "! 1 undelivered")
        await person.press("k")
        await person.drawn()
        await person.press("d", SEND)
        assert not person.app.state.drafts.unsent()
        await person.press("x", SEND)
        await person.until(lambda: not hitl.sessions.list())


@in_loop
async def test_a_row_that_is_kept_for_its_draft_says_how_its_session_ended(main, hitl):
    for name in ("first", "second"):
        Hitl(main.worktree(name).path, session=name).sessions.ping()

    async with inbox(main) as person:
        await person.sees("Sessions 2")
        await person.press("S")
        for _ in range(2):
            await person.drawn()
            await person.press("enter", *"mine", "escape", "j")
        main.git("worktree", "remove", "--force", "../second")
        hitl.sessions.clear("first")
        await person.sees("draft cleared", "draft   ended")


@in_loop
async def test_a_fault_does_not_lead_a_secret_into_another_field(main, hitl, ask):
    inputs = [Input("user", required=True), Input("token", sensitive=True)]
    event = ask("Sign in", confirm=True, inputs=inputs)

    async with inbox(main, event) as person:
        await person.press("a", "enter", *"one", SEND)
        await person.sees("user  is required")
        await person.press(*"two", gap=0.2)
        assert not person.app.state.drafts.unsent()
        await person.press(*"ada", SEND)
    assert hitl.consume(event.id).values == {"user": "ada", "token": "one"}


@in_loop
async def test_a_removed_worktree_takes_no_draft_with_it(main, ask):
    event = Hitl(main.worktree("brief").path).ask("Still there?", provider="local")

    async with inbox(main, event) as person:
        await person.press("enter", *"mine", "escape")
        main.git("worktree", "remove", "--force", "../brief")
        await person.sees("worktree gone", "1 open", "mine")
        shutil.rmtree(main.path / ".git/ace-hitl-backups")
        await person.sees("not found", "0 open", "mine")
        await person.press("enter")
        await person.sees("cannot be answered")


@in_loop
async def test_a_digit_is_never_read_in_two_ways(main, hitl, ask):
    replicas = ask("How many?", choices=["2", "3", "5"], priority="high")
    dozen = ask("Which month?", choices=[f"m{number}" for number in range(1, 13)])

    async with inbox(main, replicas) as person:
        await person.press("2", SEND, "n")
        await person.reads(dozen)
        await person.press("1", "2")
        assert hitl.show(dozen.id).open
        await person.press(*["down"] * 10, SEND)
    assert [hitl.show(event.id).choice for event in (replicas, dozen)] == ["2", "m12"]


@in_loop
async def test_a_secret_that_nobody_took_is_listed_as_expired(main, hitl, ask):
    age_answer(main, hitl.answer(ask("Code?", secret=True).id, "made-up").id)
    async with inbox(main) as person:
        await person.press("s")
        await person.sees("✗ Code?", " expired ")


@in_loop
async def test_a_broken_policy_is_a_problem_until_it_is_mended(main, hitl):
    write_policy(main.path, "deny:\n  - \u201cgit push\u201d\n")
    async with inbox(main, size=(120, 24)) as person:
        await person.sees("policy.yml:2: the rule")
        await person.press("!")
        await person.sees("allows nothing")
        write_policy(main.path, "deny:\n  - git push\n")
        await person.sees("No file is broken")
