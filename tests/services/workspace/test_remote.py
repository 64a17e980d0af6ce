"""The same commands and API against a server, on files and on PostgreSQL."""

import shutil

import pytest

from ace_hitl import (
    ConflictError,
    Content,
    DeclinedError,
    Effect,
    Input,
    InvalidAnswerError,
    NoAnswerError,
    Step,
)

from support.commands import eventually, shell_effect


def test_the_loop(either_team):
    agent, person = either_team.machine("builder"), either_team.machine("on-call", "operator")
    runs, hitl = agent.path / "runs", person.hitl()
    (agent.path / "plan.bin").write_bytes(b"\0\xff plan")
    options = (*shell_effect('echo "$PWD" >> runs; echo ran'), "--attach", "plan.bin")
    event = agent.json("ask", "Deploy? \N{ROCKET}", *options)
    assert (event["path"], event["branch"]) == (None, "work")
    assert event["worktree"] == f"builder:{agent.path}"
    assert hitl.attachment(event["id"][2:], "plan.bin") == b"\0\xff plan"
    assert [(row.id, row.path, row.branch) for row in hitl.list()] == [(event["id"], None, "work")]
    assert hitl.list(scope="current") == []
    with pytest.raises(InvalidAnswerError, match="approve"):
        hitl.answer(event["request_id"], "maybe")

    assert person.json("update", event["id"], "--answer", "approve")["effect"]["state"] == "due"
    assert (
        "waits for the requester" in person.run("wait", event["id"], "--timeout", 0.1, code=5).err
    )
    assert not runs.exists()
    assert agent.json("wait", event["id"])["effect"]["output"] == "ran\n"
    assert agent.hitl().consume(event["id"]).state == "consumed"
    assert runs.read_text() == f"{agent.path}\n"
    assert not [*agent.store.rglob("*.md"), *agent.store.rglob("*.json")]
    steps = [step.name.rpartition(".")[2] for step in hitl.log(event["id"][1:])]
    assert [step for step in steps if not step.startswith("wait_")] == [
        *("created", "answered", "effect_started", "effect_finished", "collected", "consumed")
    ]

    asked = agent.hitl().ask("Ship?", confirm=True, key="ship")
    waiter = agent.start("ask", "Ship?", "--confirm", "--key", "ship", "--wait")
    eventually(lambda: hitl.show(asked.id).waiting)
    hitl.threads.reply(asked.id, "Which version?")
    assert "Which version?" in waiter.finish(5).out
    agent.hitl().threads.reply(asked.id, "Two.", agent="asker")
    hitl.answer(asked.id, "no")
    with pytest.raises(DeclinedError):
        agent.hitl().wait(asked.id, on_messages=lambda *_: pytest.fail("It came twice."))
    assert hitl.archive(0).failed == []
    assert (hitl.counts(), hitl.duty().pending) == ({"archive": 2}, [])
    assert sum(day.settled for day in hitl.waiting_times().days) == 2


def test_a_change_in_the_askers_worktree_is_shown_and_can_be_accepted(either_team):
    agent, person = either_team.machine("builder"), either_team.machine("on-call", "operator")
    (agent.path / "app").write_text("one")
    agent.git("add", "app")
    seen = agent.json("ask", "Deploy?", *shell_effect("cat app"))["id"]
    waiter = agent.start("wait", seen, "--json")
    eventually(lambda: person.show(seen)["waiting"])
    (agent.path / "app").write_text("two")
    eventually(lambda: person.show(seen)["changes"])

    assert "asked: app" in person.run("update", seen, "--answer", "approve", code=4).err
    accepting = ("--accept-changes", person.show(seen)["changes"]["digest"])
    person.run("update", seen, "--answer", "approve", "--note", "fine", *accepting)
    ended = waiter.finish().json
    assert (ended["answer"], ended["note"], ended["effect"]["output"]) == ("approve", "fine", "two")


def test_a_copy_of_the_askers_worktree_leaves_the_effect_to_the_original(team):
    agent, person = team.machine("builder"), team.machine("on-call", "operator")
    event_id = agent.json("ask", "Deploy?", *shell_effect("echo ran >> runs"))["id"]
    person.hitl().answer(event_id, "approve")
    copy = agent.below("../copy")
    shutil.copytree(agent.path, copy.path, dirs_exist_ok=True)

    waiter = copy.start("wait", event_id, env=agent.variables)

    assert b"does not run here" in waiter.process.stderr.readline()
    assert not (agent.path / "runs").exists()
    agent.run("wait", event_id)
    waiter.finish()
    assert (agent.path / "runs").read_text() == "ran\n"


def test_a_change_that_is_found_after_the_approval_is_put_to_the_person(either_team):
    agent, hitl = either_team.machine("builder"), either_team.machine("on-call", "operator").hitl()
    app, runs, session = agent.path / "app", agent.path / "runs", {"ACE_SESSION_ID": "s-1"}
    app.write_text("one")
    agent.git("add", "app")
    ref = agent.json("ask", "Deploy?", *shell_effect("cat app >> runs"), env=session)["id"]

    def open_again():
        event = eventually(lambda: (now := hitl.show(ref)).open and now.waiting and now)
        assert [each.id for each in hitl.duty().pending] == [ref] and not runs.exists()
        assert (event.status, event.answered_by, event.draft) == ("pending", None, None)
        return event

    app.write_text("two")
    hitl.answer(ref, "approve")
    waiter = agent.start("wait", ref, env=session)
    changes = open_again().changes
    assert changes.lines == ("files changed since it was asked: app",)
    with pytest.raises(ConflictError, match="asked: app"):
        hitl.answer(ref, "approve")

    # What was accepted is undone, unseen.
    waiter.kill()
    hitl.answer(ref, "approve", accept_changes=changes.digest)
    app.write_text("one")
    waiter = agent.start("wait", ref, env=session)
    assert open_again().changes is None
    assert "back as it was asked" in hitl.threads.show(ref).messages[-1].body

    app.write_text("three")
    changes = eventually(lambda: hitl.show(ref).changes)
    hitl.answer(ref, "approve", accept_changes=changes.digest)
    assert "this wait goes on" in waiter.finish().err
    assert runs.read_text() == "three"
    steps = [e for e in hitl.log(ref) if e.name.endswith(("answered", "reopened"))]
    assert [e.name[11:] for e in steps] == ["answered", "reopened"] * 2 + ["answered"]
    assert steps[-1].details["accepted_changes"]

    ref = agent.hitl().ask("Code?", secret=True, effect=Effect(("sh", "-c", "cat > code"))).id
    app.write_text("four")
    hitl.answer(ref, "made-up-first")
    waiter = agent.start("wait", ref)
    event = eventually(lambda: (now := hitl.show(ref)).open and now)
    assert event.refused == () and "made-up" not in str(hitl.log(ref))
    hitl.answer(ref, "made-up-second", accept_changes=event.changes.digest)
    waiter.finish()
    assert (agent.path / "code").read_text() == "made-up-second\n"


def test_a_key_on_a_server_belongs_to_its_branch_and_its_approval_lapses(either_team):
    agent, person = either_team.machine("builder"), either_team.machine("on-call", "operator")
    own, hitl = agent.hitl(), person.hitl()
    first = own.ask("Ship?", confirm=True, key="ship", expires=5)
    hitl.answer(first.id, "approve")
    agent.git("switch", "-qc", "other")
    assert own.ask("Ship?", confirm=True, key="ship").open

    eventually(lambda: hitl.show(first.id).lapsed)
    assert "lapsed unused" in agent.run("wait", first.id, code=4).err


def test_secrets_sessions_and_threads(either_team):
    agent, person = either_team.machine("builder"), either_team.machine("on-call", "operator")
    own, hitl = agent.hitl(session="s-1"), person.hitl()
    event = own.ask("Sign in", inputs=[Input("code", sensitive=True), Input("n", kind="number")])
    hitl.answer(event.id, inputs={"code": "424242", "n": 3})
    with agent.start("consume", event.id).process as unread:
        unread.stdout.close()
        assert "was not taken" in unread.stderr.read().decode()
    assert own.consume(event.id).values == {"code": "424242", "n": 3}
    assert "424242" not in str([hitl.log(), hitl.show(event.id), hitl.content(event.id)])

    assert own.sessions.ping("Testing", progress=[Step("Build", "done")]).branch == "work"
    waiter = agent.start("session", "inbox", "--wait", "--session", "s-1")
    eventually(lambda: hitl.sessions.show("s-").hears == "now")
    hitl.sessions.tell("s-1", "Stop at noon.")
    assert "Stop at noon." in waiter.finish().out
    hitl.sessions.tell("s-1", "And then lunch.")
    with pytest.raises(ZeroDivisionError):
        own.sessions.news(deliver=lambda _: 1 / 0)
    assert [message.text for message in own.sessions.news().messages] == ["And then lunch."]
    assert own.sessions.news().empty
    assert own.sessions.recover().session.id == "s-1"
    own.sessions.report("Half way.")
    assert [(r.text, r.worktree) for r in hitl.sessions.reports()] == [
        ("Half way.", event.worktree)
    ]

    thread = hitl.threads.send(Content("Fix it", "Body"), subject="Login", to="worker")
    assert own.threads.claim(agent="worker").id == thread.id
    own.threads.update(thread.id, "blocked", "Which way?", agent="worker", to="human")
    [question] = hitl.pending()
    hitl.answer(question.id, "Left.")
    assert own.threads.wait_reply(thread.id, agent="worker").message.body == "Left."
    with pytest.raises(NoAnswerError):
        own.threads.wait_reply(thread.id, agent="worker", timeout=0.05)
    assert own.threads.done(thread.id, "Fixed", agent="worker").status == "done"


def test_a_question_file_is_read_at_the_askers(either_team):
    agent = either_team.machine("builder")
    (agent.path / "plan.txt").write_text("Plan")
    text = "---\ntitle: 012345\nattach: plan.txt\nprovider: local\n---\nWhy\n"
    event = agent.json("ask", "--file", "-", stdin=text)
    assert (event["title"], event["context"], len(event["attachments"])) == ("012345", "Why", 1)
