"""In each face and in both stores, a paste keeps the indent of its first line."""

from ace_hitl import Input

from support.commands import eventually
from support.inbox import SEND, in_loop, inbox

CODE = "    if ready:\n        go()"
FORM = {"inputs": [Input("patch", kind="multiline")], "provider": "local"}


def test_at_the_prompts_and_through_a_teams_server(team):
    agent, person = team.machine("builder").hitl(), team.machine("ada", "operator")
    free, form = agent.ask("Which?", provider="local"), agent.ask("Patch?", **FORM)

    person.run("deliver", free.id, stdin=CODE)
    person.run("answer", form.id, stdin=f"{CODE}\n\n")

    assert (agent.wait(free.id).answer, agent.wait(form.id).values) == (CODE, {"patch": CODE})


@in_loop
async def test_in_the_terminal_inbox(main, hitl):
    event = hitl.ask("Which?", provider="local")

    async with inbox(main, event) as person:
        await person.paste(CODE)
        await person.press(SEND)

    assert hitl.show(event.id).answer == CODE


def test_in_a_dialog_and_in_a_mention(slack, main, hitl):
    slack.start_bridge(main)
    typed, said = (hitl.ask(title, provider="local") for title in ("Typed?", "Said?"))

    slack.owner.click(slack.find("Typed?"), "Answer…")
    slack.owner.dialog().submit({"Answer": CODE})
    slack.owner.mention(f"\n{CODE}", slack.find("Said?"))

    assert [eventually(lambda e=e: hitl.show(e.id).answer) for e in (typed, said)] == [CODE] * 2
