"""Managed sessions in the terminal inbox."""

# ruff: noqa: F811

from ace_hitl.people.inbox.guard import KeyTiming

from support.acp import agents  # noqa: F401
from support.inbox import SEND, in_loop, inbox
from support.slow_checkout import slow_checkout

WIDE, READY = (130, 40), KeyTiming(after_move=0, after_change=0)


@in_loop
async def test_with_no_agent_it_says_how_to_set_one_up(main):
    async with inbox(main) as person:
        await person.press("S", "N")
        await person.sees("No agent is set up", "--acp]}")
        assert not person.app.view.composer
        main.configure("agents: [gemini]\n")
        await person.sees("must be a map")


@in_loop
async def test_an_agent_is_started_steered_and_ended(main, hitl, agents):
    agents.add_settings("max_sessions: 0")

    def statuses():
        return [session.status for session in hitl.sessions.list(scope="all")]

    async with inbox(main, size=WIDE, timing=READY) as person:

        async def press(*keys):
            for key in keys:
                await person.drawn()
                await person.press(key)

        await person.press("N", *"One", "enter", *"two", "tab", "3", SEND)
        await person.sees("max_sessions is 0", "One", "(•) 3 dead")
        settings = agents.log.parent / ".ace/hitl/config.yml"
        settings.write_text(settings.read_text().replace("max_sessions: 0", ""))
        person.post(SEND)
        await person.press(SEND, gap=0.05)
        await person.sees(
            "! 1 failed", "dead · started by", "Your prompt is kept", "failed to start"
        )
        assert statuses() == ["failed"]

        await press("x", SEND)
        await person.sees("was cleared, so it takes no messages")
        asked = hitl.ask("Meanwhile?", confirm=True, provider="local")
        await person.press("N", "tab", "1", "tab", "2")
        with slow_checkout(main) as has_begun:
            person.post(SEND, "escape", "escape")
            await person.until(has_begun)
            await person.reads(asked)
            person.post("a", SEND, "S")
            await person.until(lambda: not hitl.show(asked.id).open)
        await person.sees("heard: One", "scripted · started by", "via inbox")
        [first] = hitl.sessions.list(scope="all")
        assert agents.prompts() == ["One\ntwo"] and first.worktree != str(main.path)
        assert not person.app.state.drafts.unsent()

        await press("p", SEND)
        await person.sees("p resume")
        await press("p", SEND)
        await person.sees("p pause")
        await press("s", "s", "r", "r", "x", "x", "s", "enter")
        await person.sees("Press ctrl+s to stop", "questions are withdrawn")
        await press("escape", SEND)
        assert hitl.sessions.show(first.id).managed.state == "running"

        await person.press("enter", *"unsent")
        hitl.sessions.tell(first.id, "!exit 3")
        await person.sees("! 1 crashed", "dying", "Your text is kept")
        await person.press(SEND, "escape")
        await press("r", SEND)
        await person.sees(f"in place of {first.id}", "heard: One", "unsent")
        assert "1 crashed" not in person.screen

        await press("s", SEND)
        await person.sees("This session was stopped")
        await press("enter")
        assert not person.app.view.composer and statuses() == ["crashed", "stopped"]

        await person.press("N", *"!run ls", SEND)
        await person.sees("Waits on: Run: ls")
        await press("x", SEND)
        await person.sees("was cleared, so")
        assert "Waits on" not in person.screen
