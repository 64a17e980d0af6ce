"""Ways round `answer` on a team server: none gives a caller more than its token does."""

import getpass

import pytest

from ace_hitl import ConflictError, DeclinedError, Hitl, NotPermittedError
from ace_hitl.people.shared.conversations import who


def test_a_reply_in_a_thread_takes_a_persons_place_only_with_the_right_to_answer(team):
    lead, worker = (team.machine(name).hitl().threads for name in ("lead", "worker"))
    admin, other = team.machine("ann", "admin"), team.machine("bob", "operator").hitl()
    thread = lead.send("Fix it", subject="Login", to="worker").id
    worker.claim(thread)
    worker.update(thread, "blocked", "May I drop the table?", to="human")
    admin.run("project", "set", "default", "--approver", "ann")
    [question] = [event for event in other.pending() if event.thread_id]

    with pytest.raises(NotPermittedError, match="cannot answer in their place"):
        lead.reply(thread, "Yes")
    with pytest.raises(NotPermittedError, match="cannot answer in their place"):
        worker.send("Yes", thread=thread, agent="lead", kind="answer")
    with pytest.raises(NotPermittedError, match="cannot speak as 'Ann'"):
        lead.reply(thread, "Yes", agent="Ann", kind="control")
    for kind in ("answer", "control", "result"):
        with pytest.raises(NotPermittedError, match="Only ann may answer"):
            other.threads.reply(thread, "Yes", kind=kind)
    tries = [step for step in other.log(question.id) if step.name.endswith("answer_refused")]
    assert [step.details["answer"] for step in tries] == ["Yes"] * 3
    other.threads.reply(thread, "Ann is at lunch", kind="progress")
    lead.reply(thread, "It has a backup", kind="progress")
    worker.reply(thread, "It is empty")
    assert other.show(question.id).open

    admin.hitl().threads.reply(thread, "No", question=question.id)
    with pytest.raises(DeclinedError) as declined:
        worker.wait_reply(thread)
    assert declined.value.wake.message.summary == "No"
    assert not other.show(question.id).open


def test_a_repeated_import_brings_no_approval_past_the_approvers(team, main):
    files, admin = Hitl(main.path), team.machine("ann", "admin")
    on_server = admin.hitl()

    def imported(code):
        done = main.run("import", env=admin.variables, code=code)
        return done.out + done.err

    free, forged, amended, rejected = (
        files.ask("Deploy?", confirm=True, provider="local", approvers=names).id
        for names in ([], *[[getpass.getuser(), "ann"]] * 3)
    )
    imported(0)
    on_server.answer(amended, "reject")
    files.answer(amended, "reject")
    for event_id in (free, forged, amended):
        files.answer(event_id, "approve", amend=event_id == amended)
    files.answer(rejected, "reject")

    said = imported(1)
    assert f"{free} now has the answer" in said
    assert said.count("files cannot show who did") == 2
    outcomes = [on_server.show(each).outcome for each in (free, forged, amended, rejected)]
    assert outcomes == ["approved", None, "rejected", "rejected"]
    on_server.answer(forged, "approve")
    assert forged not in imported(1)


def test_an_asker_is_told_of_useless_approvers_and_cannot_mislead(team):
    warnings, admin = [], team.machine("ann", "admin")
    builder = team.machine("builder").hitl(session="s-1", on_warning=warnings.append)
    own = [builder.ask("Go?", approvers=[name]).id for name in ("Ann", "builder")]
    admin.run("project", "set", "default", "--approver", "ann")
    own.append(builder.ask("Go?", approvers=["bob"]).id)
    assert len(warnings) == 2
    assert f"No approver of {own[1]} has an operator's token" in warnings[0]
    assert f"do not include bob. Only ann may answer {own[2]}" in warnings[1]

    posing = team.machine("tester").hitl({"ACE_HITL_MACHINE": "builder"}, session="s-1")
    assert who(posing.ask("Go?")) == "tester · s-1"
    assert [*admin.hitl().sessions.show("s-1").waiting_on] == own

    made = builder.update(builder.create("Lunch").id, set={"title": "Lunch?"})
    admin.hitl().answer(made.id, "Yes")
    with pytest.raises(ConflictError, match="its title must stay"):
        builder.update(made.id, set={"Title": "Drop the table?"})
