"""What the operator is told of a session: that it is gone, has replied, or has mail queued."""

import sys
import time
from subprocess import PIPE, Popen

import pytest

from ace_hitl import ConflictError, Hitl, NotFoundError
from ace_hitl.lifecycle import steering

from support.commands import COMMAND, eventually
from support.hooks import Host


def test_an_agent_whose_wait_was_killed_is_gone_until_it_waits_again(main, hitl):
    asked = Hitl(main.path, session="s-1").ask("Go?", provider="local")
    assert not hitl.sessions.show("s-1").gone
    waiter = main.start_waiting(asked.id, "--session", "s-1")
    assert not hitl.sessions.show("s-1").gone
    waiter.kill()

    assert main.run("session", "list").out.startswith("s-1  gone  ")
    assert hitl.sessions.show("s-1").waiting_on == (asked.id,)
    main.start_waiting(asked.id, "--session", "s-1")
    assert not hitl.sessions.show("s-1").gone


@pytest.mark.parametrize("ending", ["answer", "cancel"])
def test_the_end_of_its_question_revives_no_killed_agent(main, hitl, ending):
    agent = Hitl(main.path, session="s-1")
    asked = agent.ask("Go?", provider="local")
    main.start_waiting(asked.id, "--session", "s-1").kill()
    hitl.answer(asked.id, "Blue") if ending == "answer" else hitl.cancel(asked.id)
    assert hitl.sessions.show("s-1").shown_status == "gone"
    main.run("wait", asked.id, "--session", "s-1", code=0 if ending == "answer" else 6)
    assert hitl.sessions.show("s-1").shown_status == "active"


def test_a_wait_that_is_killed_after_another_has_ended_leaves_it_gone(main, hitl):
    agent = Hitl(main.path, session="s-1")
    asked = [agent.ask(text, provider="local") for text in ("One?", "Two?")]
    first, second = (main.start_waiting(each.id, "--session", "s-1") for each in asked)
    time.sleep(1)  # A header has whole seconds.
    hitl.answer(asked[1].id, "Blue")
    second.finish()
    assert not hitl.sessions.show("s-1").gone
    first.kill()
    assert hitl.sessions.show("s-1").gone
    agent.sessions.ping()
    assert not hitl.sessions.show("s-1").gone


def test_a_silent_asker_is_gone_unless_it_has_ended_its_turn(main):
    agent = Hitl(main.path, session="s-1")
    agent.ask("Go?", provider="local")
    main.configure("stall_after: 0.001")
    eventually(lambda: Hitl(main.path).sessions.show("s-1").gone)
    agent.sessions.ping(idle=True)
    assert not main.json("session", "show", "s-1")["gone"]


def test_an_agent_with_hooks_is_gone_with_its_process(main, hitl, started):
    host = Host(main)
    code = "import subprocess as s, sys, time; s.run(sys.argv[1:]); print('ran'); time.sleep(600)"
    argv = [sys.executable, "-uc", code, COMMAND, "hook", "claude"]
    started.append(agent := Popen(argv, stdin=PIPE, stdout=PIPE))
    agent.stdin.write(host.stdin("SessionStart"))
    agent.stdin.close()
    assert b"ran\n" in iter(agent.stdout.readline, b"")
    asked = host.ask()
    assert not hitl.sessions.show("s-1").gone

    agent.kill()
    agent.wait()
    assert hitl.sessions.show("s-1").gone
    host("SessionStart")
    assert not hitl.sessions.show("s-1").gone
    host("SessionEnd")
    assert hitl.sessions.show("s-1").gone and hitl.show(asked.id).open


def test_an_instruction_is_withdrawn_only_while_it_is_queued(main, hitl):
    agent = Hitl(main.path, session="s-1").sessions
    agent.ping()
    kept, wrong = (hitl.sessions.tell("s-1", text) for text in ("Test it", "Push it"))
    assert "2 queued" in main.run("session", "list").out
    main.run("tell", "s-1", "--withdraw", wrong.id)

    assert [message.id for message in agent.inbox().messages] == [kept.id]
    assert "already" in main.run("tell", "s-1", "--withdraw", kept.id, code=4).err
    for other in (wrong.id, agent.reply("Done").id, "../x"):
        with pytest.raises(NotFoundError):
            hitl.sessions.withdraw("s-1", other)
    main.run("tell", "s-1", "Text", "--withdraw", kept.id, code=2)
    assert [step.id for step in hitl.log() if step.name == "hitl.message.withdrawn"] == [wrong.id]


def test_a_task_is_withdrawn_even_from_the_session_that_has_reserved_it(main, hitl):
    free, first, second, kept = (hitl.sessions.tell(None, text) for text in "abcd")
    hitl.sessions.withdraw(None, free.id)
    agent = Hitl(main.worktree("side").path, session="s-1").sessions
    assert agent.ping().unread == 3
    hitl.sessions.withdraw(None, first.id)
    hitl.sessions.withdraw("s-1", second.id)

    assert [message.text for message in agent.inbox().messages] == ["d"]
    assert hitl.sessions.tasks() == []
    with pytest.raises(ConflictError):
        hitl.sessions.withdraw(None, kept.id)


def test_a_reply_is_marked_until_a_person_has_seen_it(main, hitl):
    agent = Hitl(main.path, session="s-1").sessions
    first, second = agent.reply("One"), agent.reply("Two")
    hitl.sessions.tell("s-1", "Meanwhile")
    hitl.sessions.mark_seen("s-1", first.id)
    main.run("session", "show", "--session", "s-1")
    assert hitl.sessions.show("s-1").unseen_reply == second.id
    assert "new reply" in main.run("session", "show", "s-1").out
    assert hitl.sessions.show("s-1").unseen_reply is None


def test_a_removed_worktrees_undelivered_message_is_listed_until_it_is_cleared(main, hitl):
    for name in ("told", "untold", "moved"):
        type(hitl)(main.worktree(name).path, session=name).sessions.ping()
        if name != "untold":
            hitl.sessions.tell(name, f"Do not push, {name}")
        main.git("worktree", "remove", "--force", f"../{name}")
    type(hitl)(main.path, session="moved").sessions.ping()

    listed = [(s.id, s.shown_status, s.undelivered) for s in hitl.sessions.list()]
    assert listed == [
        ("told", "ended", ("Do not push, told",)),
        ("moved", "active", ("Do not push, moved",)),
    ]
    assert 'Never delivered: "Do not push, told"' in main.run("session", "list").out
    main.run("session", "clear", "told")
    assert [session.id for session in hitl.sessions.list()] == ["moved"]


def test_a_long_message_that_was_never_delivered_can_be_read_whole(main, hitl):
    text = "Do not push. " * 100 + "\n    and keep this"
    type(hitl)(main.worktree("told").path, session="told").sessions.ping()
    hitl.sessions.tell("told", text)
    main.git("worktree", "remove", "--force", "../told")

    assert hitl.sessions.list()[0].undelivered == (text,)
    with pytest.raises(NotFoundError, match="and keep this"):
        hitl.sessions.show("told")


def test_a_credential_that_was_never_delivered_is_masked_when_its_session_is_cleared(main, hitl):
    token = "ghp_" + "a1B2" * 9
    type(hitl)(main.worktree("told").path, session="told").sessions.ping()
    hitl.sessions.tell("told", f"Push with {token}")
    main.git("worktree", "remove", "--force", "../told")

    def holders():
        files = (path for path in main.path.rglob("*") if path.is_file())
        return [path for path in files if token.encode() in path.read_bytes()]

    assert holders()
    main.run("session", "clear", "told")
    assert holders() == []


@pytest.mark.parametrize("look", ["list", "duty"])
def test_a_credential_never_delivered_is_masked_after_30_days(main, hitl, look, monkeypatch):
    token = "ghp_" + "a1B2" * 9
    for name, tree in {"live": main, "cleared": main, "removed": main.worktree("told")}.items():
        Hitl(tree.path, session=name).sessions.ping()
        hitl.sessions.tell(name, f"Push with {token}")
    hitl.sessions.clear("cleared")
    hitl.sessions.tell(None, f"Deploy with {token}")
    hitl.overseer_send(f"I used {token}")
    main.git("worktree", "remove", "--force", "../told")

    def holders_after_look():
        hitl.sessions.list() if look == "list" else hitl.duty()
        files = (path for path in main.path.rglob("*") if path.is_file())
        return {path.parent.name for path in files if token.encode() in path.read_bytes()}

    assert len(holders_after_look()) == 5
    monkeypatch.setattr(steering, "UNREAD_LIFETIME_S", 0)
    assert holders_after_look() == set()
    received = Host(main, session="live").context()
    assert "Push with ghp_[REDACTED]" in received and "no longer kept" in received
