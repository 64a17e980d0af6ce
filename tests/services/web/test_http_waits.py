"""Long polls: for an answer, a session's messages and a thread's."""

import os
import signal
from pathlib import Path

import pytest

from ace_hitl import Effect

from support.commands import answer_by_hand, eventually
from support.server import Server, ask, code_of


@pytest.fixture
def server(main):
    with Server(main) as running:
        yield running


def waiting(server, hitl, event, verb="wait", **body):
    poll = server.poll(f"/events/{event}/{verb}", {"timeout": 600, **body})
    eventually(lambda: hitl.show(event).waiting)
    return poll


def test_only_an_approval_is_200(main, hitl, server):
    def ending(settle, event=None):
        event = event or ask(server, confirm=True)
        poll = waiting(server, hitl, event)
        settle(event)
        status, body = poll.finish()
        assert body.get("error", {"event": body})["event"]["id"] == event
        return status, body.get("error", {}).get("code")

    assert ending(lambda e: main.run("update", e, "--answer", "approve")) == (200, None)
    assert ending(lambda e: answer_by_hand(hitl.show(e).path, "yes")) == (200, None)
    assert ending(lambda e: hitl.answer(e, "reject")) == (412, "declined")
    assert ending(hitl.cancel) == (410, "cancelled")
    failing = hitl.ask("Run?", effect=Effect(("false",)), provider="local").id
    assert ending(lambda e: hitl.answer(e, "approve"), failing) == (424, "escalated")
    expiring = ask(server, expires=0.5)
    assert code_of(server.api.post(f"/events/{expiring}/wait")) == (410, "cancelled")
    silent = ask(server)
    late = server.api.post(f"/events/{silent}/wait", json={"timeout": 0.05})
    assert code_of(late) == (408, "no_answer")
    assert late.json()["error"]["event"]["status"] == hitl.show(silent).status == "pending"

    poll = waiting(server, hitl, silent)
    server.api.post(f"/threads/{silent}/reply", json={"body": "Which one?"})
    status, body = poll.finish()
    assert (status, body["error"]["code"]) == (428, "message")
    assert [message["body"] for message in body["error"]["messages"]] == ["Which one?"]
    server.api.post(f"/threads/{silent}/reply", json={"body": "The first", "agent": "asker"})
    server.api.post(f"/threads/{silent}/reply", json={"body": "Be careful"})
    hitl.answer(silent, "Go")
    done = server.api.post(f"/events/{silent}/wait").json()
    assert (done["answer"], [m["body"] for m in done["messages"]]) == ("Go", ["Be careful"])

    keyed = ask(server, confirm=True, key="once")
    hitl.answer(keyed, "yes")
    twice = [server.api.post(f"/events/{keyed}/wait", json={"first": True}) for _ in "12"]
    assert [each.status_code for each in twice] == [200, 409]

    due = hitl.ask("Run?", effect=Effect(("touch", "ran")), provider="local")
    answer_by_hand(due.path, "approve")
    eventually(lambda: hitl.show(due.id).effect.state == "due")
    assert server.api.post(f"/events/{due.id}/wait", json={"timeout": 0.3}).status_code == 408
    assert not (main.path / "ran").exists()


def test_a_client_that_leaves_takes_nothing_and_neither_does_a_stop(main, hitl, server):
    event = ask(server)
    waiting(server, hitl, event, "consume").disconnect()
    eventually(lambda: not hitl.show(event).waiting)
    hitl.answer(event, "Blue")
    assert hitl.show(event).collected_at is None
    assert server.api.post(f"/events/{event}/consume").json()["answer"] == "Blue"

    server.api.post("/sessions/s/ping")
    poll = server.poll("/sessions/s/inbox", {"timeout": 600})
    eventually(lambda: hitl.sessions.show("s").hears == "now")
    poll.disconnect()
    eventually(lambda: hitl.sessions.show("s").hears != "now")
    hitl.sessions.tell("s", "Still here")
    assert hitl.sessions.show("s").unread == 1

    event = ask(server)
    poll = waiting(server, hitl, event)
    with server.stream() as frames:
        next(frames)
        server.running.process.send_signal(signal.SIGINT)
        assert all(name != "snapshot" for name, _ in frames)
    status, body = poll.finish()
    assert (status, body["error"]["code"]) == (503, "stopping")
    assert server.stop(0).err == ""
    assert (hitl.show(event).open, hitl.show(event).waiting) == (True, False)
    server.start()
    hitl.answer(event, "Red")
    assert server.api.post(f"/events/{event}/wait").json()["answer"] == "Red"


@pytest.mark.skipif(not os.path.isdir("/proc/self/task"), reason="it reads /proc")
def test_a_crowd_shares_one_watcher(hitl, server):
    events = [hitl.create(f"Number {number}").id for number in range(100)]
    polls = [server.poll(f"/events/{event}/wait", {"timeout": 600}) for event in events]
    eventually(lambda: all(row.waiting for row in hitl.summaries()))
    process = Path(f"/proc/{server.running.process.pid}")
    assert len([*(process / "task").iterdir()]) < 40
    assert sum("inotify" in os.path.realpath(fd) for fd in (process / "fd").iterdir()) <= 1
    for event in events:
        hitl.answer(event, f"For {event}")
    assert [poll.finish()[1]["answer"] for poll in polls] == [f"For {event}" for event in events]


def test_a_session_is_told_takes_and_replies(main, hitl, server):
    api, at = server.api, "/sessions/team%2Fcc:1"

    def tell(text):
        return api.post(f"{at}/messages", json={"text": text})

    def states():
        return [m["state"] for m in api.get(f"{at}/messages").json() if m["kind"] != "reply"]

    def texts(delivery):
        return [message["text"] for message in delivery["messages"]]

    assert code_of(tell("Anyone?")) == (404, "not_found")
    assert api.post(f"{at}/ping", json={"message": "Porting"}).json()["id"] == "team/cc:1"
    first, _, _ = (tell(text).json() for text in "abc")
    assert api.get(at).json()["unread"] == 3
    assert texts(api.get(f"{at}/inbox").json()) == [*"abc"]
    assert states() == ["queued"] * 3
    assert texts(api.post(f"{at}/inbox").json()) == [*"abc"]
    assert texts(api.post(f"{at}/inbox").json()) == []
    api.post(f"{at}/replies", json={"text": "Only a", "reply_to": first["id"]})
    assert states() == ["replied", "delivered", "delivered"]
    assert api.post(f"{at}/replies", json={"text": "The rest"}).status_code == 201
    assert states() == ["replied"] * 3
    unprompted = api.post(f"{at}/replies", json={"text": "Hm", "require_awaiting": True})
    assert unprompted.status_code == 204
    assert api.post(f"{at}/replies", json={"text": "Hm"}).status_code == 201

    tell("Already there")
    assert texts(api.post(f"{at}/inbox", json={"timeout": 600}).json()) == ["Already there"]
    assert code_of(api.post(f"{at}/inbox", json={"timeout": 0.05})) == (408, "no_answer")

    def woken_by(*command):
        poll = server.poll(f"{at}/inbox", {"timeout": 600})
        eventually(lambda: api.get(at).json()["hears"] == "now")
        main.run(*command)
        return poll.finish()[1]

    assert texts(woken_by("tell", "team/cc:1", "Later")) == ["Later"]
    assert woken_by("session", "pause", "team/cc:1")["paused"]
    assert not api.post(f"{at}/resume").json()["paused"]

    flood = [server.poll(f"{at}/messages", {"text": "Again"}) for _ in range(40)]
    assert {poll.finish()[0] for poll in flood} == {201, 429}
    assert api.post("/tasks", json={"text": "Tidy up"}).status_code == 201
    assert [t["text"] for t in api.post("/sessions/next/recover").json()["tasks"]] == ["Tidy up"]


def test_work_goes_round_between_agents(main, server):
    api, worker = server.api, {"agent": "worker"}
    assert code_of(api.post("/work/claim", json=worker)) == (404, "no_matching_work")
    watch = server.poll("/work/wait", {**worker, "statuses": ["pending"], "timeout": 600})
    new = {"agent": "lead", "to": "worker", "subject": "Port it", "summary": "All of it"}
    thread = api.post("/threads", json=new).json()["id"]
    assert watch.finish()[1]["thread"]["id"] == thread
    assert [each["id"] for each in api.get("/work", params=worker).json()] == [thread]
    assert api.post("/work/claim", json=worker).json()["lease"]["holder"] == "worker"
    at = f"/threads/{thread}"
    assert code_of(api.post(f"{at}/claim", json={"agent": "rival"})) == (409, "lease_conflict")
    api.post(f"{at}/update", json={**worker, "status": "blocked", "summary": "Which parser?"})
    poll = server.poll(f"{at}/wait", {**worker, "timeout": 600})
    main.run("thread", "reply", thread, "--agent", "lead", "--summary", "The new one")
    assert poll.finish()[1]["message"]["summary"] == "The new one"
    again = api.post(f"{at}/wait", json={**worker, "timeout": 0.05})
    assert code_of(again) == (408, "no_matching_work")
    assert api.post(f"{at}/done", json={**worker, "summary": "Ported"}).json()["status"] == "done"
    assert api.post(f"{at}/read", json={"agent": "lead"}).json()["unread"]
    assert api.get(at, params={"agent": "lead"}).json()["unread"] == 0


def test_a_persons_no_in_a_thread_is_412(hitl, server):
    ref = hitl.threads.claim(hitl.threads.send(agent="lead", subject="Fix it").id, agent="ada").id
    hitl.threads.update(ref, "blocked", "Drop it?", agent="ada", to="human")
    server.api.get(f"/threads/{ref}")
    hitl.answer(ref, "not yet")

    refused = server.api.post(f"/threads/{ref}/wait", json={"agent": "ada"})
    assert code_of(refused) == (412, "declined")
    assert refused.json()["error"]["wake"]["message"]["body"] == "not yet"
    taken = server.api.post(f"/threads/{ref}/wait", json={"any_answer": True})
    assert taken.json()["message"]["body"] == "not yet"
