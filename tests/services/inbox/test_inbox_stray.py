"""Text that was meant for another window settles nothing."""

import random
import string

from ace_hitl import Action, Effect, Hitl, Input
from ace_hitl.people.inbox.event_list import Filters
from ace_hitl.people.inbox.guard import KeyTiming

from support.commands import eventually
from support.inbox import AT_ONCE, PAUSE, SEND, in_loop, inbox

# No delay helps, so that this holds for any speed.
UNGUARDED = KeyTiming(after_move=-1e9, after_change=-1e9, repeat=0, typing=0)
LETTERS = string.printable[:95]
ACTING = "aArxmedpstNq12"
WORDS = ("ls", "y", "yes", "no", "cd ..", "git status", "ace-hitl list", "1234 is the ticket", "rm")
UP, BACKSPACE = "\x10", "\x7f"
NAMES = {"\r": "enter", "\n": "ctrl+j", "\t": "tab", UP: "up", BACKSPACE: "backspace"}


def stray_text(chance, opening):
    """Short, since the first form that opens takes all the rest."""
    pieces = (ACTING, ACTING, LETTERS, WORDS, "\r", [*NAMES])
    middle = (chance.choice(chance.choice(pieces)) for _ in range(chance.randrange(3)))
    return opening + "".join(middle) + chance.choice(("", "\r", "\r", "\r\r\r"))


@in_loop
async def test_no_words_and_no_shell_lines_settle_anything(main, hitl):
    agent, chance = Hitl(main.path, session="agent"), random.Random(0)
    agent.sessions.ping()
    allowed = agent.authorize(Action("make test")).event
    failed = agent.ask("Failed?", effect=Effect(("false",)), provider="local")
    for event in (allowed, failed):
        hitl.answer(event.id, "approve")
    eventually(lambda: hitl.duty().escalated)
    shapes = (
        {"effect": Effect(("true",))},
        {"choices": ["pg", "redis"]},
        {"confirm": True, "inputs": [Input("user")]},
        {"secret": True},
        {},
    )
    asked = [agent.ask("Go?", provider="local", **shape) for shape in shapes]
    asked.append(agent.create("Plain?", kind="approval"))

    def snapshot():
        return hitl.log(), hitl.policy.show().rules, hitl.sessions.messages("agent")

    before = snapshot()
    async with inbox(main, size=(80, 40), timing=UNGUARDED) as person:
        state, view = person.app.state, person.app.view

        async def start_at(event):
            view.close_composer()
            view.searching, view.page, state.confirmation = False, None, None
            for about in state.drafts.unsent():
                state.drafts.drop(about)
            await view.turn_to("questions" if event else "sessions")
            state.event_list.filter(Filters(settled=True))
            assert state.cursor.select(event.id if event else "session agent")
            view.moved()
            await person.drawn()

        await person.sees("Sessions 1")
        openings = {allowed.id: "A", failed.id: "d", None: "psrxmt\r"}
        for event in (*asked, allowed, failed, None):
            own = openings.get(event and event.id, "a1rxm\r")
            for opening in (*own, "q", chance.choice(WORDS), UP):
                await start_at(event)
                text = stray_text(chance, opening)
                if gap := chance.choice((AT_ONCE, AT_ONCE, 0.2, 1, 1, 1, None)):
                    await person.press(*(NAMES.get(key, key) for key in text), gap=gap)
                else:
                    await person.paste(text)
                assert snapshot() == before, (event and event.title, text, gap)
                assert not person.app._exit, (event and event.title, text, gap)

        await start_at(asked[0])
        await person.press("a", "-", SEND, "a", "j", "k", SEND)
        assert snapshot() == before
        await start_at(asked[0])
        await person.press("a", SEND)
    assert hitl.show(asked[0].id).outcome == "approved"


@in_loop
async def test_a_sentence_at_a_free_text_question_is_its_answer(main, hitl):
    first, second, third = (hitl.ask(f"{title}?", provider="local") for title in "ABC")

    async with inbox(main, first) as person:
        state = person.app.state
        await person.sees("type to answer", "↑↓ move", "r reject", "x cancel", "m ask back")
        for opening in (*"uxmeqajnsS1/", "r ", "rr"):
            for gap in (AT_ONCE, PAUSE):
                await person.press(*f"{opening}o", "escape", gap=gap)
                assert state.drafts.unsent() == {first.id: f"{opening}o"}
                state.drafts.drop(first.id)
        await person.press("escape", *"remove", "escape")
        await person.paste(" the prefix")
        await person.press(SEND)
        assert hitl.show(first.id).answer == "remove the prefix"

        await person.press("n", *"no", "escape", "r")
        await person.sees("It is: no", "Press ctrl+s to reject: B?")
        await person.drawn()
        await person.press(SEND)
        assert (hitl.show(second.id).outcome, hitl.show(second.id).note) == ("rejected", "no")
        await person.press("n")
        await person.reads(third)
        await person.press("x", SEND)
        assert hitl.show(third.id).status == "cancelled" and not state.drafts.unsent()


@in_loop
async def test_a_note_follows_a_pick_and_becomes_the_reason_of_a_rejection(main, hitl):
    noted, refused = (hitl.ask(f"{title}?", confirm=True, provider="local") for title in "AB")
    plain = hitl.create("Plain?", kind="approval")

    async with inbox(main, noted) as person:
        await person.press("a")
        await person.sees("ctrl+s approve  enter note")
        await person.press("enter", *"just ok", SEND)
        await person.press("a", SEND)
        await person.sees("Nothing was sent. This is already answered. Press n for the next.")
        await person.press("n")
        await person.reads(refused)
        await person.press("a", "enter", *"no, don't", "escape", "r", "escape", "r", "!", "escape")
        await person.press("r", SEND)
        await person.press("n")
        await person.reads(plain)
        await person.press("a", "enter", *"ok", SEND)
        assert not person.app.state.drafts.unsent()
    said = [hitl.show(event.id) for event in (noted, refused, plain)]
    assert [(event.outcome, event.note) for event in said] == [
        ("approved", "just ok"),
        ("rejected", "no, don't!"),
        ("approved", "ok"),
    ]
