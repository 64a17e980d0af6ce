"""The offer of a rule at the prompt and in the inbox, and savers that race."""

import os
from functools import partial

from support.commands import COMMAND, TIMEOUT_S
from support.inbox import SEND, in_loop, inbox
from support.policy import approved, asked, decisions, write_policy
from support.terminal import spawn

REACH = "in this repository, for every agent"


def test_the_prompt_saves_a_rule_only_on_a_yes(main, hitl):
    lines = ["make a", "make b", "make c"]
    for line in lines:
        asked(hitl, line)
    terminal = spawn(COMMAND, ["answer"], cwd=main.path, env=os.environ, timeout=TIMEOUT_S)
    with terminal:
        for prompt, typed in [
            ("Choice: ", "approve"),
            (f"Allow command:make a (exactly) from now on, {REACH}? [y/N] ", ""),
            ("Choice: ", "approve"),
            (f"Allow command:make b (exactly) from now on, {REACH}? [y/N] ", "y"),
            ("Choice: ", "reject"),
        ]:
            terminal.expect_exact(prompt)
            terminal.sendline(typed)
        assert b"from now on" not in terminal.read()
    assert decisions(hitl, *lines) == ["ask", "allow", "ask"]


def test_piped_answers_never_take_the_offer(main, hitl):
    events = [asked(hitl, line) for line in ("make a", "make b")]
    assert f"policy save {events[0].id}" in main.run("answer", stdin="y\ny\n").out
    assert [hitl.show(event.id).outcome for event in events] == ["approved", "approved"]
    assert hitl.policy.show().rules == ()


@in_loop
async def test_the_inbox_saves_the_offered_rule(main, hitl):
    async with inbox(main, asked(hitl, "frob test"), size=(120, 40)) as person:
        await person.press("A")
        await person.sees("No rule is on offer")
        await person.press("a", SEND)
        await person.sees("Press A to allow from now on: command:frob test (exactly)")
        await person.press("A", "enter")
        assert decisions(hitl, "frob test") == ["ask"]
        await person.press(SEND)
        await person.sees("Saved command:frob test (exactly)")
    assert decisions(hitl, "frob test") == ["allow"]


def test_savers_at_once_lose_and_repeat_no_rule(main, hitl):
    lines = [f"make {number}" for number in range(4)]
    ids = [approved(hitl, line) for line in lines]
    for saver in [main.start("policy", "save", event_id) for event_id in ids * 2]:
        saver.finish()
    assert sorted(rule.text for rule in hitl.policy.show().rules) == lines


def test_always_allow_needs_the_reach_or_a_yes_typed_out(main, hitl):
    write_policy(main.path, "allow: [git status]\n")
    first, second = (asked(hitl, f"git status; {line}") for line in ("git fetch -q", "ls"))
    run = partial(spawn, COMMAND, cwd=main.path, env=os.environ, timeout=TIMEOUT_S)
    with run(["answer", first.id]) as terminal:
        terminal.expect_exact("git status; \x1b[1;7mgit fetch -q\x1b[0m")
        for typed in ("y", "repository"):
            terminal.expect_exact("Choice: ")
            assert hitl.show(first.id).open
            terminal.sendline(":always")
            terminal.expect_exact("- running `git fetch`")
            terminal.expect_exact("Allow for: ")
            terminal.sendline(typed)
        assert b"Allowed in this repository" in (said := terminal.read()) and b"[y/N]" not in said
    with run(["update", second.id, "--choice", "approve", "--always", "everywhere"]) as terminal:
        terminal.expect("reading in the worktree.*type yes: ")
        terminal.sendline("yes")
        assert b"Allowed everywhere" in terminal.read()
    assert decisions(hitl, "git fetch", "ls") == ["allow"] * 2
