"""Withdrawing a message, and a session's marks, on both kinds of server."""

import pytest

from ace_hitl import ConflictError, Hitl


def test_a_message_on_its_way_to_a_client_cannot_be_withdrawn(team):
    agent = team.machine("builder").hitl(session="s-1")
    operator = team.machine("on-call", "operator").hitl()
    agent.sessions.ping()
    wrong, kept = (operator.sessions.tell("s-1", text) for text in ("Push it", "Test it"))
    operator.sessions.withdraw("s-1", wrong.id)

    def before_the_receipt(delivery):
        assert [message.id for message in delivery.messages] == [kept.id]
        with pytest.raises(ConflictError, match="already"):
            operator.sessions.withdraw("s-1", kept.id)

    assert agent.sessions.inbox(deliver=before_the_receipt).messages
    reply = agent.sessions.reply("Done")
    assert operator.sessions.show("s-1").unseen_reply == reply.id
    operator.sessions.mark_seen("s-1", reply.id)
    assert operator.sessions.show("s-1").unseen_reply is None
    colleague = team.machine("ann", "operator").hitl().sessions.show("s-1")
    assert (colleague.unseen_reply, colleague.reply_seen_by) == (reply.id, ("on-call",))

    ref = agent.threads.send(subject="Fix it", agent="lead").id
    agent.threads.claim(ref, agent="ada")
    asked = agent.threads.update(ref, "blocked", "Drop it?", agent="ada", to="human").question_id
    operator.threads.reply(ref, "No", question=asked)
    assert operator.show(asked).outcome == "rejected"

    again = agent.threads.update(ref, "blocked", "Keep it?", agent="ada", to="human").question_id
    team.machine("bob", "operator").hitl().threads.show(ref)
    with pytest.raises(ConflictError, match="may not have seen"):
        operator.threads.reply(ref, "Yes")
    operator.threads.show(ref)
    operator.threads.reply(ref, "Yes")
    assert operator.show(again).answer == "Yes"


def test_an_import_brings_the_marks_and_its_repeat_brings_back_nothing_withdrawn(main, team):
    here, there = Hitl(main.path, session="s-1").sessions, team.machine("ann", "operator").hitl()
    here.mark_read([here.report("Built").id])
    here.mark_seen("s-1", here.reply("Done").id)
    told, task = (here.tell(session, "Push it") for session in ("s-1", None))

    main.run("import", "--database", team.database)
    there.sessions.withdraw("s-1", told.id)
    there.sessions.withdraw(None, task.id)
    here.tell("s-1", "Test it")
    main.run("import", "--database", team.database)

    assert [message.text for message in there.sessions.messages("s-1")] == ["Done", "Test it"]
    assert there.sessions.tasks() == [] and not there.sessions.show("s-1").unseen_reply
    assert [report.read for report in there.sessions.reports()] == [True]
