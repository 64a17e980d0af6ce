"""What becomes of a managed agent's questions when it ends."""

import json
import os
import signal

from support.acp import agents, parent  # noqa: F401
from support.commands import eventually

# ruff: noqa: F811


def asking(question):
    return f"!tool ask {json.dumps({'question': question, 'wait': False})}"


def test_a_crash_keeps_the_questions_for_the_restart(hitl, agents):
    first = hitl.sessions.start("hi").id
    agents.reaches(first, "idle")
    hitl.sessions.tell(first, "\n".join([*map(asking, ("Early?", "Late?", "Never?")), "!run ls"]))
    eventually(lambda: len(hitl.sessions.show(first).waiting_on) == 4)
    early, late, never, request = hitl.sessions.show(first).waiting_on
    os.kill(agents.received()[0]["pid"], signal.SIGKILL)

    assert agents.reaches(first, "crashed").waiting_on == (early, late, never)
    assert hitl.show(request).cancelled_by == "ace-hitl"
    hitl.answer(early, "While it was down")
    second = hitl.sessions.restart(first).id
    opening = agents.reply_with(second, "While it was down")
    assert f'question {late} ("Late?"), which is still open' in opening
    assert hitl.sessions.clear(first).waiting_on == ()
    assert hitl.sessions.show(second).waiting_on == (late, never)

    os.kill(parent(parent(agents.received()[1]["pid"])), signal.SIGKILL)  # Its runner.
    agents.reaches(second, "crashed")
    third = hitl.sessions.restart(second).id
    agents.reply_with(third, "still open")
    hitl.answer(late, "After two restarts")
    assert "While it was down" not in agents.reply_with(third, "After two restarts")
    assert type(hitl)(hitl.worktree, session=third).sessions.owns(hitl.show(never))

    hitl.sessions.stop(third)
    assert hitl.show(never).cancelled_by == hitl.show(late).answered_by
    assert hitl.show(never).cancel_reason == f"session {third} was stopped"


def test_the_restart_of_a_running_agent_keeps_its_questions_too(hitl, agents):
    first = hitl.sessions.start("hi").id
    agents.reaches(first, "idle")
    hitl.sessions.tell(first, "\n".join([asking("Keep it?"), asking("Else?"), "!run ls"]))
    eventually(lambda: len(hitl.sessions.show(first).waiting_on) == 3)
    kept, other, request = hitl.sessions.show(first).waiting_on

    second = hitl.sessions.restart(first).id
    assert hitl.show(request).cancelled_by == "ace-hitl"
    agents.reply_with(second, "still open")
    hitl.answer(kept, "No. Drop it")
    assert "was declined" in agents.reply_with(second, "Drop it")
    hitl.sessions.clear(second)
    assert hitl.show(other).cancel_reason == f"session {second} was cleared"
