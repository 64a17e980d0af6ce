"""What was left open goes on after an upgrade, in the same way on files and on a server."""

import pytest

from ace_hitl import ConflictError, DeclinedError, EscalatedError


def continue_open_events(ids, agent, person):
    assert agent.ask("Open key", confirm=True, key="ship").id == ids["Open key"]
    commands = ("git status", "git push --force", "make")
    assert [agent.policy.check(each).decision for each in commands] == ["allow", "deny", "ask"]
    assert [event.title for event in person.duty().escalated] == ["Failed effect"]
    with pytest.raises(EscalatedError):
        agent.wait(ids["Failed effect"])
    with pytest.raises(DeclinedError):
        agent.wait(ids["Rejected"])
    with pytest.raises(ConflictError):
        agent.consume(ids["Archived"])
    assert agent.wait(ids["Answered free text"]).answer == "Redis.\n\nWith two lines."

    replies = {
        "Open free text": {"text": "Redis."},
        "Open choices": {"choices": "green"},
        "Open form": {"inputs": {"replicas": 2}},
        **{
            title: {"choices": "approve"}
            for title in ("Open attachment", "Open deadline", "Open action", "Asked back")
        },
    }
    for title, reply in replies.items():
        person.answer(ids[title], **reply)
        assert agent.consume(ids[title]).state == "consumed"
    person.answer(ids["Open secret"], "hunter2")
    assert agent.consume(ids["Open secret"]).answer == "hunter2"
    assert person.answer(ids["Open proposal"], "approve").outcome == "approved"

    assert [message.text for message in agent.sessions.inbox().messages] == ["Still unread."]
    assert agent.threads.claim(agent="other").id == ids["Open thread"]
    [blocker] = [event for event in person.pending() if event.thread_id]
    person.answer(blocker.id, "Left.")
    assert agent.threads.wait_reply(ids["Blocked thread"], agent="worker").message.body == "Left."
