"""The offer of a rule at the prompt and in the inbox, and savers that race."""

import os

from support.commands import COMMAND, TIMEOUT_S
from support.inbox import SEND, in_loop, inbox
from support.policy import approved, asked, decisions
from support.terminal import spawn


def test_the_prompt_saves_a_rule_only_on_a_yes(main, hitl):
    lines = ["make a", "make b", "make c"]
    for line in lines:
        asked(hitl, line)
    terminal = spawn(COMMAND, ["answer"], cwd=main.path, env=os.environ, timeout=TIMEOUT_S)
    with terminal:
        for prompt, typed in [
            ("Choice: ", "approve"),
            ("Allow command:make a (exactly) from now on? [y/N] ", ""),
            ("Choice: ", "approve"),
            ("Allow command:make b (exactly) from now on? [y/N] ", "y"),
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
    async with inbox(main, asked(hitl, "make test"), size=(120, 40)) as person:
        await person.press("A")
        await person.sees("that is approved")
        await person.press("a", SEND)
        await person.sees("Press A to allow from now on: command:make test (exactly)")
        await person.press("A", "enter")
        assert decisions(hitl, "make test") == ["ask"]
        await person.press(SEND)
        await person.sees("Saved command:make test (exactly)")
    assert decisions(hitl, "make test") == ["allow"]


def test_savers_at_once_lose_and_repeat_no_rule(main, hitl):
    lines = [f"make {number}" for number in range(4)]
    ids = [approved(hitl, line) for line in lines]
    for saver in [main.start("policy", "save", event_id) for event_id in ids * 2]:
        saver.finish()
    assert sorted(rule.text for rule in hitl.policy.show().rules) == lines
