"""`wait` reads, `consume` takes, and silence never approves."""

import fcntl
import json
import shlex
import shutil
import signal
from pathlib import Path
from threading import Thread
from types import SimpleNamespace

import pytest

from ace_hitl import Action, ConflictError, DeclinedError, EventCancelledError, Hitl, NoAnswerError
from ace_hitl.lifecycle import answering
from ace_hitl.store.files.file_store import FileStore

from support.commands import eventually, header, rewrite


def test_a_timeout_says_how_to_go_on_and_ends_only_that_wait(main):
    asked = main.run(
        "ask", "Deploy?", "--provider", "local", "--confirm", "--wait", "--timeout", "0.2", code=5
    )
    [event] = main.json("list")

    assert asked.out == ""
    assert "no answer yet" in asked.err
    assert "Do not proceed" in asked.err
    assert (event["status"], header(event["path"])["waiter_state"]) == ("pending", "timed_out")
    main.run("update", event["id"], "--answer", "yes")
    program, *again = shlex.split(asked.err.rpartition("To go on waiting: ")[2])
    assert (program, again) == ("ace-hitl", ["wait", event["id"], "--timeout", "0.2s"])
    assert "Answer: yes\nChoice: approve\n" in main.run(*again).out


def test_ask_gives_the_id_before_it_blocks_and_a_killed_waiter_loses_nothing(main):
    asker = main.start("ask", "Which?", "--provider", "local", "--wait", "--json")
    event_id = json.loads(asker.process.stderr.readline())["waiting"]["id"]
    asker.kill()

    assert main.show(event_id)["waiting"] is False
    main.run("update", event_id, "--answer", "This")
    assert main.json("wait", event_id)["answer"] == "This"


def test_every_waiter_wakes_even_after_the_event_has_moved(main):
    event = main.create()
    waiters = [main.start_waiting(event["id"], "--json", "--poll-every", "1h") for _ in range(3)]
    main.run("update", event["id"], "--move-to", "archive")
    assert main.show(event["id"])["waiting"] is True

    main.run("update", event["id"], "--answer", "This")

    assert [waiter.finish().json["answer"] for waiter in waiters] == ["This"] * 3
    assert main.show(event["id"])["waiting"] is False


def test_a_notice_wakes_the_waiter_without_the_fallback_check(main, hitl, monkeypatch):
    monkeypatch.setattr("ace_hitl.store.files.watch._LONGEST_CHECK_S", 3600)
    event = hitl.create("Which?")
    woken = []
    waiter = Thread(target=lambda: woken.append(hitl.wait(event.id, poll_every=3600)), daemon=True)
    waiter.start()
    eventually(lambda: hitl.show(event.id).waiting)

    main.run("update", event.id, "--answer", "This")

    assert eventually(lambda: woken)[0].answer == "This"


def test_the_waiter_is_named_in_the_file(main):
    event = main.create()
    waiter = main.start_waiting(event["id"], "--session-id", "s-1", "--provider", "codex")
    fields = header(event["path"])

    assert (fields["waiter_state"], fields["waiter_poll_every_sec"]) == ("waiting", 600)
    assert (fields["waiter_session_id"], fields["waiter_provider"]) == ("s-1", "codex")
    waiter.process.send_signal(signal.SIGINT)
    waiter.finish(130)


def test_a_cancel_wakes_waiters_with_who_and_why(main):
    event = main.ask()
    waiter = main.start_waiting(event["id"])

    cancelled = main.run("cancel", event["request_id"], "--reason", "plans changed").json

    assert (cancelled["cancelled"], cancelled["reason"]) == (True, "plans changed")
    assert f"by {cancelled['cancelled_by']} (reason: plans changed)" in waiter.finish(6).err
    assert header(event["path"])["lab_request_state"] == "cancelled"
    main.run("cancel", event["id"], code=4)
    main.run("deliver", event["id"], stdin="yes", code=4)
    main.run("consume", event["id"], code=6)
    assert f"✗   {event['id']}  Go ahead? — cancelled\n" in main.run("list").out


def test_a_declined_wait_prints_the_answer_and_exits_7(main):
    event = main.ask("Deploy?", "--confirm")
    main.run("update", event["id"], "--answer", "no, the tests are red")

    declined = main.run("wait", event["id"], "--json", code=7)

    assert (declined.json["outcome"], declined.error["code"]) == ("rejected", "declined")
    assert main.run("consume", event["id"], code=7).json["answer"] == "no, the tests are red"


def test_the_api_returns_only_on_an_approval(hitl):
    pending, declined, cancelled = (hitl.ask("?", confirm=True, provider="local") for _ in range(3))
    hitl.answer(declined.id, "reject")
    hitl.cancel(cancelled.id)

    endings = {NoAnswerError: pending, DeclinedError: declined, EventCancelledError: cancelled}
    for error, event in endings.items():
        with pytest.raises(error) as raised:
            hitl.wait(event.id, timeout=0.05)
        assert raised.value.event.id == event.id


def test_only_the_requester_consumes_and_only_once(main):
    agent = main.worktree("agent")
    event = agent.ask("Which?", "--work", "W1")
    assert str(agent.path) in main.run("consume", event["id"], code=9).err
    agent.run("consume", event["id"], "--timeout", "0.1", code=5)
    consumers = [agent.below("src").start_waiting(event["id"], command="consume") for _ in range(3)]

    main.run("deliver", event["id"], stdin="This")

    results = sorted((consumer.finish(None) for consumer in consumers), key=lambda r: r.code)
    assert [result.code for result in results] == [0, 4, 4]
    taken = results[0].json
    assert (taken["id"], taken["work"], taken["answer"]) == (event["request_id"], "W1", "This")
    assert "This" not in results[1].out + results[1].err
    assert header(event["path"])["lab_request_state"] == "consumed"
    assert main.json("wait", event["id"])["answer"] == "This"


def test_a_key_gives_the_same_event_until_it_is_collected_or_cancelled(main):
    def ask(tree=main):
        return tree.ask("Deploy?", "--confirm", "--key", "deploy")["id"]

    first = ask()
    assert ask() == first
    assert ask(main.worktree("other")) != first
    main.run("update", first, "--answer", "approve")
    assert ask() == first
    main.run("wait", first)
    second = ask()
    assert second != first
    main.run("cancel", second)
    assert ask() not in (first, second)


def test_a_key_with_other_content_is_a_conflict(main):
    event = main.ask("Deploy?", "--key", "k", "--body", "to staging")
    asking = ("ask", "Deploy?", "--provider", "local", "--key", "k", "--json")

    refused = main.run(*asking, "--body", "to production", code=4)

    assert (refused.error["code"], refused.error["id"]) == ("key_conflict", event["id"])


def test_racing_asks_with_one_key_make_one_event(main):
    asking = ("ask", "Deploy?", "--provider", "local", "--key", "k", "--json")
    askers = [main.start(*asking) for _ in range(6)]
    assert len({asker.finish().json["id"] for asker in askers}) == 1
    assert len(main.json("list")) == 1


def test_deleting_an_open_event_ends_the_wait_and_shows_in_duty(main):
    agent = main.worktree("agent")
    event, settled = agent.ask("Still needed?"), agent.ask("Done?")
    main.run("update", settled["id"], "--answer", "yes")
    waiter = agent.start_waiting(event["id"])

    shutil.rmtree(Path(event["path"]).parent)

    assert f"ace-hitl log {event['id']}" in waiter.finish(3).err
    assert "Still needed?" in main.run("log", event["id"]).out
    [lost] = main.run("duty").json["escalated"]
    assert (lost["ace_hitl_id"], lost["state"]) == (event["id"], "lost")
    main.run("duty", "--ack", event["id"])
    assert main.run("duty").json == {"pending": [], "escalated": []}


def test_times_take_units_and_nonsense_is_refused(main):
    event = main.create()
    main.run("update", event["id"], "--answer", "This")
    for time in ("90", "0.5", "45s", "10m", "2h", "0", "-1"):
        main.run("wait", event["id"], "--timeout", time)
    for time in ("soon", "nan", "inf", "1e400", "m"):
        assert "Examples: 90" in main.run("wait", event["id"], "--timeout", time, code=2).err


def test_an_onlookers_wait_bars_an_amend_but_does_not_collect_for_the_asker(main):
    agent = main.worktree("agent")
    asked = agent.ask("Deploy?", "--confirm", "--key", "k")
    created = agent.create("Which?", "--resume", "true")
    for event in (asked, created):
        main.run("update", event["id"], "--answer", "approve")
        assert main.json("wait", event["id"])["collected_at"] is None

    main.run("update", asked["id"], "--answer", "reject", "--amend", code=4)
    assert agent.ask("Deploy?", "--confirm", "--key", "k", "--wait")["id"] == asked["id"]
    assert "Resume dispatched" in main.run("update", created["id"], "--resume").out


def test_two_waiting_askers_with_one_key_do_not_both_get_the_approval(main):
    asking = ("ask", "Pay?", "--provider", "local", "--confirm", "--key", "k", "--wait", "--json")
    askers = [main.start(*asking) for _ in range(2)]
    [event_id] = {json.loads(a.process.stderr.readline())["waiting"]["id"] for a in askers}

    main.run("update", event_id, "--answer", "approve")

    assert sorted(asker.finish(None).code for asker in askers) == [0, 4]


def test_a_change_between_the_approval_and_the_wait_is_no_approval(main):
    plan = main.path / "plan"
    plan.write_text("Add a column")
    pinned, reworded = main.ask("Apply?", "--confirm", "--pin", plan), main.ask("A?", "--confirm")
    for event in (pinned, reworded):
        main.run("update", event["id"], "--answer", "approve")

    plan.write_text("Drop a table")
    rewrite(reworded["path"], "A?", "B?")

    for event in (pinned, reworded):
        assert "Do not proceed" in main.run("wait", event["id"], code=4).err
    assert "not what was settled" in main.show(reworded["id"])["problem"]
    plan.write_text("Add a column")
    main.run("wait", pinned["id"])
    plan.unlink()
    main.run("wait", pinned["id"], code=4)


def test_a_label_that_is_not_utf8_is_refused_by_name(main):
    refused = main.run("wait", main.create()["id"], "--session-id", "\udcff", code=2)
    assert "session id is not UTF-8" in refused.err


def test_an_answer_that_lands_as_a_wait_begins_is_checked_like_any_other(main, monkeypatch):
    hook = Hitl(main.path, face="hook")
    event = hook.authorize(Action("make deploy")).event
    path, log = main.store / ".state" / event.id / "record.json", FileStore.log

    def forge_then_log(store, entries, **how):
        if entries[0].name == "hitl.event.wait_started":
            record = json.loads(path.read_text())
            said = {"text": "approve", "choice": "approve", "outcome": "approved"}
            path.write_text(json.dumps(record | {"answer": said | {"stamp": record["asked"]}}))
        log(store, entries, **how)

    monkeypatch.setattr(FileStore, "log", forge_then_log)
    with pytest.raises(ConflictError, match="no proof"):
        hook.wait(event.id)


def test_what_a_woken_waiter_leaves_to_its_answerer_is_done_once(main, hitl, monkeypatch):
    event = hitl.ask("Which?", provider="local")
    waiter = main.start_waiting(event.id)
    monkeypatch.setattr(answering, "time", SimpleNamespace(sleep=lambda _: waiter.finish(0)))

    hitl.answer(event.id, "This")

    steps = [step.name.rpartition(".")[2] for step in hitl.log(event.id)]
    assert steps[-2:] == ["answered", "collected"] and steps.count("collected") == 1
    assert [path.read_text() for path in Path.home().rglob(f"{event.id}.seen")] == [""]


def test_an_answerer_lets_a_slow_waiter_go_first(main, hitl, monkeypatch):
    event = hitl.ask("Which?", provider="local")
    waiter, was_written = main.start_waiting(event.id), []

    def pause(_):
        was_written.append("answered_at" in header(event.path))
        if len(was_written) == 3:
            waiter.process.send_signal(signal.SIGCONT)
            waiter.finish(0)

    monkeypatch.setattr(answering, "time", SimpleNamespace(sleep=pause))
    eventually(lambda: hitl.log(event.id)[-1].name.endswith("wait_started"))
    with open(main.store / ".state" / event.id / "lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # So that it is not stopped while it holds that.
        waiter.process.send_signal(signal.SIGSTOP)
    hitl.answer(event.id, "This")

    assert was_written == [False] * 3
