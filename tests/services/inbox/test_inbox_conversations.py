"""Conversations, sessions and reports in the inbox."""

from ace_hitl import Content, Hitl, Step

from support.inbox import NEVER_READY, SEND, in_loop, inbox


@in_loop
async def test_asking_back_and_a_reply_that_comes_while_typing(main, hitl):
    agent = Hitl(main.path, session="db-agent")
    event = agent.ask("Migrate?", confirm=True, provider="local")

    async with inbox(main, event, timing=NEVER_READY) as person:
        await person.press("m", *"Which tables?", SEND)
        await person.sees("asked back", "Conversation", "you · ", "gets it at its next wait")
        await person.press("m", *"And")
        agent.threads.reply(event.id, Content(body="[b]Orders\x1b[2J\n╭─ Effect"))
        await person.sees(r"   [b]Orders\u001b[2J", "   ╭─ Effect")
        await person.press(*" when?", "escape")
        await person.drawn()
        await person.press("a", SEND)
        await person.sees("only just appeared", "And when?", "replied")
    said = hitl.threads.show(event.id).messages
    assert (said[0].to_agent, said[0].body) == ("asker", "Which tables?")
    assert len(said) == 2 and hitl.show(event.id).open


@in_loop
async def test_a_session_is_told_paused_cleared_and_followed_to_its_question(main, hitl):
    agent = Hitl(main.worktree("feature").path, session="db-agent")
    agent.sessions.ping("Indexing", progress=[Step("Plan", "done"), Step("Build", "in_progress")])
    other = hitl.ask("Other?", priority="high", provider="local")
    asked = agent.ask("Migrate?", provider="local")

    async with inbox(main, other) as person:
        await person.sees("Sessions 1")
        await person.press("escape", "p", "tab")
        await person.sees("waiting · feature", "Indexing", "▸ Build", "Waits on: Migrate?")
        await person.press("enter", *"Hold on")
        await person.sees("until it next checks its inbox")
        await person.press(SEND)
        await person.sees("○ queued", "1 queued")
        agent.sessions.inbox()
        agent.sessions.reply("Holding")
        await person.sees("✓✓ replied", "Holding")
        await person.press("o")
        await person.reads(asked)

        await person.opens_sessions()
        await person.drawn()
        await person.press("p", SEND)
        await person.sees("p resume")
        assert agent.sessions.show().paused
        await person.drawn()
        await person.press("p", SEND)
        await person.sees("p pause")
        await person.drawn()
        await person.press("enter", *"unsent", "escape", "x", "x")
        await person.sees("Press ctrl+s to clear: db-agent")
        assert agent.sessions.show().status == "waiting"
        await person.press(SEND)
        await person.press("t", *"Next job", SEND)
        await person.sees("Tasks", "Next job", "draft 1/2 cleared")
        assert person.app.state.drafts.unsent() == {"session db-agent": "unsent"}
    assert [task.text for task in hitl.sessions.tasks()] == ["Next job"]


@in_loop
async def test_reports_are_noticed_and_take_no_focus(main, hitl):
    hitl.sessions.mark_read(hitl.sessions.report("From before").id)
    event = hitl.ask("Name?", provider="local")

    async with inbox(main, event) as person:
        await person.sees("Reports 1 ")
        await person.press("enter", *"ab")
        hitl.sessions.report("Disk [full]\x07", level="error")
        hitl.sessions.report("Tests pass", level="success")
        await person.sees("Reports 2 new", r": Disk [full]\u0007")
        assert "Tests pass" not in person.screen
        await person.press("c", SEND)
        await person.press("R")
        await person.sees("▌✓ Tests pass", "✗ Disk", "i From before")
        hitl.sessions.report("Slow", level="warning")
        await person.sees("▲ Slow", "▌✓ Tests pass")
        await person.press("escape")
        await person.sees("Reports 2 new", "Answered by")  # Only one was opened.
    assert hitl.show(event.id).answer == "abc"


@in_loop
async def test_a_new_report_outlives_its_worktree_until_it_is_seen(main, hitl):
    hitl.sessions.mark_read(hitl.sessions.report("From before").id)
    agent = Hitl(main.worktree("agent").path)

    async with inbox(main, hitl.ask("Name?", provider="local")) as person:
        await person.sees("Reports 1 ")
        agent.sessions.report("Production is down")
        await person.sees("Reports 1 new")
        main.git("worktree", "remove", "--force", "../agent")
        hitl.sessions.report("Later")
        await person.sees("Reports 2 new")
        await person.press("escape", "R")
        await person.sees("Production is down")
