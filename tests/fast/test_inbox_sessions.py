"""Marks on sessions in the inbox, and taking a message back."""

from inbox_support import SEND, in_loop, inbox

from ace_hitl import Hitl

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
        await person.press("tab")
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
