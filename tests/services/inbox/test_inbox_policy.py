"""Why it asks, and "approve and always allow", in the terminal inbox."""

from ace_hitl import Action, Hitl

from support.inbox import SEND, in_loop, inbox
from support.policy import decisions, write_policy


@in_loop
async def test_a_key_picks_the_reach_and_only_the_send_key_saves(main, hitl):
    write_policy(main.path, "allow: [git status]\n")
    event = Hitl(main.path, session="s-1").authorize(Action("git status && git fetch -q")).event

    async with inbox(main, event) as person:
        await person.sees("At stake: git fetch -q", "always allows running `git fetch`")
        strips = person.app.screen._compositor.render_strips()
        loud = [part.text for strip in strips for part in strip if part.style.reverse]
        assert "git fetch -q" in loud and "git status && " not in loud
        await person.press("A")
        await person.sees("always allow: in this session")
        await person.press("A", "enter")
        await person.sees("always allow: in this repository", "Enter never sends")
        assert hitl.show(event.id).open
        await person.press(SEND)
        await person.sees("Allowed in this repository", "Approved")
    assert decisions(hitl, "git fetch --all") == ["allow"]
