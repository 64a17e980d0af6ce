"""Questions that come while the terminal inbox shows another."""

from support.inbox import in_loop, inbox


@in_loop
async def test_an_urgent_one_is_announced_and_next_whatever_is_shown(main, hitl):
    def ask(title, priority="normal"):
        return hitl.ask(title, confirm=True, priority=priority, provider="local")

    first, _ = ask("First?"), ask("Second?")

    async with inbox(main, first) as person:
        high = ask("High?", "high")
        await person.sees("High?")
        await person.press("n")
        await person.reads(high)

        await person.press("/", *"second", "enter", "R")
        fire = ask("Fire?", "urgent")
        await person.sees("Urgent: Fire?", "n go to it")
        await person.press("n")
        await person.reads(fire)
        assert "Urgent:" not in person.screen
