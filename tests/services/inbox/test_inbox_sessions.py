"""Marks on sessions in the inbox, and taking a message back."""

from ace_hitl import Hitl

from support.inbox import SEND, in_loop, inbox

TWINS = ("0199a3b2-7c11-7000-8000-00000000aaaa", "0199a3b2-7c11-7000-8000-00000000bbbb")


@in_loop
async def test_a_gone_agent_a_reply_and_a_withdrawal(main, hitl):
    asker, talker = (Hitl(main.path, session=name) for name in TWINS)
    asked = asker.ask("Migrate?", confirm=True, provider="local")
    hitl.threads.reply(asked.id, "Which tables?", agent="human")
    talker.sessions.reply("Finished")
    hitl.sessions.tell(TWINS[1], "Push it")

    async with inbox(main, asked) as person:
        await person.sees("○ queued")
        main.run("wait", asked.id, "--session", TWINS[0], code=5)
        await person.sees("✓ delivered")
        main.start_waiting(asked.id, "--session", TWINS[0]).kill()
        await person.opens_sessions()
        await person.sees("0199…aaaa", "0199…bbbb", "new reply", "seems to be gone")
        await person.press("j")
        await person.sees("Finished")
        await person.drawn()
        await person.press("u")
        await person.sees("to withdraw: Push it")
        await person.press(SEND)
        await person.sees("Withdrawn.")
        await person.press("escape")
        await person.sees("asker gone")
    now = hitl.sessions.show(TWINS[1])
    assert (now.unread, now.unseen_reply) == (0, None)


@in_loop
async def test_a_withdrawn_text_is_kept_apart_from_the_draft(main, hitl):
    agent = Hitl(main.path, session="s-1")
    asked = agent.ask("Migrate?", confirm=True, provider="local")
    hitl.sessions.tell("s-1", "Push it")

    async with inbox(main, asked) as person:
        await person.opens_sessions()
        await person.sees("Push it")
        await person.drawn()
        await person.press("enter", *"wait", "escape")
        await person.sees("Your draft")
        await person.drawn()
        await person.press("u")
        await person.sees("to withdraw: Push it")
        await person.press(SEND)
        await person.sees("Message: wait", "Withdrawn: Push it")
        for sent in ("wait", "Push it"):
            await person.drawn()
            await person.press("enter")
            await person.sees("Tell s-1")
            await person.press(SEND)
            await person.sees("1 queued" if sent == "wait" else "2 queued")
    assert [message.text for message in agent.sessions.inbox().messages] == ["wait", "Push it"]


@in_loop
async def test_a_question_says_what_its_agent_was_told(main, hitl):
    asked = Hitl(main.path, session="s-1").ask("Push?", confirm=True, provider="local")
    hitl.sessions.pause("s-1")
    hitl.sessions.tell("s-1", "Do not push")
    async with inbox(main, asked) as person:
        await person.sees("Its agent is paused.", "1 message still queued")


@in_loop
async def test_tab_ahead_of_the_listing_ends_on_the_first_session(main):
    Hitl(main.path, session="s-1").sessions.ping("Busy with the parser")
    async with inbox(main, tab="sessions") as person:
        await person.until(lambda: person.app.state.session_list.count)
        assert person.app.state.session_list.selected.session.id == "s-1"
