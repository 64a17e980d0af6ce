"""Whoever regrets an answer is told of `--amend`, for as long as that would work."""

from ace_hitl import Hitl

from support.inbox import in_loop, inbox

LOCAL = {"provider": "local"}


def test_each_refusal_names_the_way_to_take_an_approval_back(main, hitl):
    event = hitl.answer(hitl.ask("Deploy?", confirm=True, **LOCAL).id, "approve")
    way = ("update", event.id, "--choice", "reject", "--amend")

    for verb, *rest in (["cancel"], ["update", "--answer", "no"], ["answer"], ["edit"]):
        assert f"ace-hitl {' '.join(way)}" in main.run(verb, event.id, *rest, code=4).err

    main.run(*way)
    assert "--answer TEXT --amend" in main.run("cancel", event.id, code=4).err
    main.run("wait", event.id, code=7)
    assert "--amend" not in main.run("cancel", event.id, code=4).err


def test_nobody_is_offered_an_amend_that_would_be_refused(main, hitl):
    main.configure("allow_self_answer: false")
    agent, person = Hitl(main.path, session="bill-1"), Hitl(main.path)
    approval = person.answer(agent.ask("Deploy?", confirm=True, **LOCAL).id, "approve")
    secret = person.answer(agent.ask("Token?", secret=True, **LOCAL).id, "hunter2")

    assert person.show(approval.id).can_take_back
    assert not agent.show(approval.id).can_amend
    assert not person.show(secret.id).can_amend
    agent.wait(approval.id)
    assert not person.show(approval.id).can_amend


@in_loop
async def test_the_terminal_names_the_command_on_the_receipt(main, hitl):
    event = hitl.ask("Deploy?", confirm=True, **LOCAL)

    async with inbox(main, event, size=(160, 40)) as person:
        await person.sees("a approve")
        hitl.answer(event.id, "approve")
        await person.sees(f"To take it back: ace-hitl update {event.id}")
