"""A lost reply, a server that is away or that lies, and a runner that dies."""

import os
import signal

import pytest

from ace_hitl import Clipboard, Effect, EscalatedError, HitlError, NoAnswerError

from support.commands import eventually, script, shell_effect
from support.postgres import dump, sql
from support.retries import proxy


def recording(name):
    return Effect(("sh", "-c", f"cat >> {name}"))


def test_every_first_reply_is_lost_and_nothing_else_is(either_team):
    agent, person = either_team.machine("builder"), either_team.machine("on-call", "operator")
    seen = []

    def every_other(verb, reply):
        seen.append(verb)
        return None if len(seen) % 2 else reply

    with proxy(either_team.server, every_other) as lossy:
        own, hitl = agent.hitl(lossy, session="s-1"), person.hitl(lossy)
        plain, secret = own.ask("Go?", confirm=True, key="k"), own.ask("Code?", secret=True)
        acting = own.ask("Sign in?", secret=True, effect=recording("runs"))
        assert [event.id for event in hitl.list()] == [plain.id, secret.id, acting.id]
        hitl.threads.reply(plain.id, "Why?")
        received = []
        for _ in range(2):
            with pytest.raises(NoAnswerError):
                own.wait(plain.id, timeout=0.01, on_messages=lambda _, said: received.extend(said))
        assert [message.summary for message in received] == ["Why?"]

        for event, text in ((plain, "approve"), (secret, "424242"), (acting, "171717")):
            hitl.answer(event.id, text)
        assert own.wait(plain.id, first=True).outcome == "approved"
        assert own.consume(secret.id).answer == "424242"
        assert own.consume(acting.id).effect.state == "succeeded"
        assert (agent.path / "runs").read_text() == "171717\n"
        assert own.cancel(own.create("Never mind").id).status == "cancelled"

        hitl.sessions.tell("s-1", "Stop.")
        assert [message.text for message in own.sessions.inbox().messages] == ["Stop."]
        assert own.sessions.inbox().messages == ()
        threads = [hitl.threads.send(subject=name, agent="lead").id for name in ("One", "Two")]
        assert own.threads.claim(agent="worker").id == threads[0]
        assert [thread.status for thread in hitl.threads.list()] == ["claimed", "pending"]
        assert "answer_refused" not in str(hitl.log())


def test_a_wait_rides_out_restarts_and_other_commands_give_up_clearly(either_team):
    agent, person = either_team.machine("builder"), either_team.machine("on-call", "operator")
    server, event = either_team.server, agent.hitl().ask("Go?", confirm=True)
    waiter = agent.start("wait", event.id)
    for how in (signal.SIGKILL, signal.SIGTERM):
        eventually(lambda: person.hitl().show(event.id).waiting)
        server.stop(how)
        if how == signal.SIGTERM:
            hasty = {"ACE_HITL_RETRY_FOR": "0.05"}
            assert (
                agent.run("ask", "Go?", "--json", env=hasty, code=1).error["code"] == "unreachable"
            )
            assert "Do not proceed" in agent.run("wait", event.id, "--timeout", 0.05, code=5).err
        server.start()
    person.hitl().answer(event.id, "approve")
    waiter.finish(0)


def test_only_what_was_declared_here_runs_and_only_once(team):
    agent, person = team.machine("builder"), team.machine("on-call", "operator")
    own, hitl, runs = agent.hitl(), person.hitl(), agent.path / "runs"

    def approved(**options):
        return hitl.answer(own.ask("Go?", **options).id, "approve").id

    def lying(_, reply):
        return reply.replace("cat >> runs", "cat >> other")

    with proxy(team.server, lying) as liar, pytest.raises(EscalatedError, match="not the effect"):
        deceived = agent.hitl(liar)
        deceived.wait(hitl.answer(deceived.ask("Go?", effect=recording("runs")).id, "y").id)

    pinned = script(agent.path / "deploy", "echo >> runs")
    changed, unchecked = approved(effect=Effect(("./deploy",))), approved(confirm=True, pins=pinned)
    script(pinned, "echo >> other")
    waiter = agent.start("wait", changed)
    assert "pinned file changed" in eventually(lambda: hitl.show(changed).changes).lines[0]
    hitl.answer(changed, "reject")
    waiter.finish(7)
    with pytest.raises(HitlError, match="pinned file changed"):
        own.wait(unchecked)

    event_id = approved(effect=recording("runs"))
    twin = team.machine("twin", token=agent.variables["ACE_HITL_TOKEN"])
    assert (
        "not declared in this worktree" in twin.run("wait", event_id, "--timeout", 0.2, code=5).err
    )
    assert not [*agent.path.glob("[ro]*"), *twin.path.glob("[ro]*")]

    [backup] = sql(team.database, "SELECT record, document FROM events WHERE id = %s", event_id)
    waiters = [agent.start("wait", event_id) for _ in range(3)]
    assert [waiter.finish().code for waiter in waiters] == [0, 0, 0]
    restore = "UPDATE events SET record = %s, document = %s, mark = NULL WHERE id = %s"
    sql(team.database, restore, *backup, event_id)
    with pytest.raises(EscalatedError, match="may have run"):
        own.wait(event_id)
    assert event_id in person.run("duty").out
    assert runs.read_text() == "approve\n"


def test_a_killed_runner_leaves_doubt_and_a_result_outlasts_an_outage(team):
    agent, person = team.machine("builder"), team.machine("on-call", "operator")
    hitl = person.hitl()
    killing = agent.json("ask", "Go?", *shell_effect("echo >> runs; kill -9 $PPID"))["id"]
    hitl.answer(killing, "approve")
    for _ in range(2):
        assert "runner is gone" in agent.run("wait", killing, code=8).err
    assert [event.id for event in hitl.duty().escalated] == [killing]

    gated = "echo $PPID > runner; echo >> runs; cat gate; echo Done"
    os.mkfifo(agent.path / "gate")
    slow = hitl.answer(agent.json("ask", "Go?", *shell_effect(gated))["id"], "approve").id
    waiter = agent.start("wait", slow)
    with open(agent.path / "gate", "w"):
        assert hitl.show(slow).effect.state == "running"
        waiter.kill()
        team.server.stop(signal.SIGKILL)
    eventually(lambda: [*agent.store.rglob("result.json")])
    os.kill(int((agent.path / "runner").read_text()), signal.SIGKILL)
    team.server.start()
    assert agent.json("wait", slow)["effect"]["output"] == "Done\n"
    assert (agent.path / "runs").read_text() == "\n\n"


def test_the_database_holds_no_secret_and_no_token(team, home):
    agent, person = team.machine("builder"), team.machine("on-call", "operator")
    own, hitl = agent.hitl(), person.hitl()
    one, other = (own.ask("One-time code?", secret=True).id for _ in range(2))
    handing = own.ask("Sign in", clipboard=Clipboard("Device code", "WXYZ-9876")).id
    hitl.answer(one, "tiger-424242"), hitl.answer(other, "zebra-171717")

    dumped = dump(team.database)
    assert b"One-time code?" in dumped
    key = (home / ".ace/hitl/secret-key").read_text().strip()
    for hidden in ("tiger-424242", "WXYZ-9876", key, agent.variables["ACE_HITL_TOKEN"]):
        assert hidden.encode() not in dumped and hidden.encode().hex().encode() not in dumped
    assert hitl.clipboard(handing) == "WXYZ-9876"
    with pytest.raises(HitlError, match="Only its requester"):
        hitl.consume(one)

    swap = "UPDATE events SET secret = (SELECT secret FROM events WHERE id = %s) WHERE id = %s"
    sql(team.database, swap, one, other)
    with pytest.raises(HitlError, match="another key"):
        own.consume(other)
    assert own.consume(one).answer == "tiger-424242"
    assert sql(team.database, "SELECT id FROM events WHERE secret IS NOT NULL") == [(other,)]
