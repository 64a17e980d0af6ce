"""The default tools, through the Python SDK's client, with the command line as the operator."""

import json
import signal
import threading
from pathlib import Path

import pytest

from ace_hitl import Hitl

from support.commands import eventually
from support.mcp import allow, awaited, finish, new_file, serving


def answered(tree, call, *answer):
    tree.run("update", awaited(tree), *answer)
    return finish(call)


def test_the_tools_are_few_typed_and_cannot_answer(main):
    with serving(main) as agent:
        tools = agent.tools()
        names = ["ask", "wait", "cancel", "report", "ping", "propose", "apply", "check_command"]
        assert list(tools) == names
        assert all(tool.description and tool.output_schema for tool in tools.values())
        assert "never a yes" in agent.client.instructions
        assert "Unknown arguments: answer" in agent.error("ask", question="Go?", answer="approve")
        assert "sensitive" in agent.error("ask", question="Key?", inputs=[{"sensitive": True}])
        assert "Question required" in agent.error("ask", question=" ")
        assert "Drop it" in agent.error("ask", question="Go?", confirm=True, choices=["a", "b"])
        assert "[not_found] HITL event 'zzzzzz'" in agent.error("wait", id="zzzzzz")
    assert main.json("list") == []


def test_each_kind_of_answer_comes_back_with_no_pane(main):
    main.configure("provider: tmux\n")
    with serving(main) as agent:
        got = answered(main, agent.start("ask", question="Name?"), "--answer", "no")
        assert (got["status"], got["answer"]) == ("declined", "no")
        got = answered(main, agent.start("ask", question="Go?", confirm=True), "--answer", "yes")
        assert (got["status"], got["choices"]) == ("approved", ["approve"])
        call = agent.start("ask", question="Go?", confirm=True)
        got = answered(main, call, "--answer", "reject not today")
        assert (got["status"], got["answer"]) == ("declined", "reject not today")

        call = agent.start(
            "ask",
            question="Which?",
            body="012345",
            choices=["red", {"id": "blue", "label": "Blue", "recommended": True}],
            inputs=[{"id": "count", "kind": "number", "required": True}],
        )
        assert main.show(awaited(main))["context"] == "012345"
        got = answered(main, call, "--choice", "blue", "--input", "count=3")
        assert (got["choices"], got["values"]) == (["blue"], {"count": 3})

        call = agent.start("ask", question="Store?", body=None, choices=["Use SQLite", "Use files"])
        assert answered(main, call, "--answer", "2")["choices"] == ["use-files"]

        call = agent.start("ask", question="Now?", confirm=True)
        main.run("cancel", awaited(main), "--reason", "moot")
        assert (finish(call)["status"], finish(call)["reason"]) == ("cancelled", "moot")
        got = agent.call("ask", question="Soon?", confirm=True, expires_seconds=0.2)
        assert got["status"] == "expired"
        assert "Do not proceed" in got["next"]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_a_slow_answer_is_pending_with_progress_and_arrives_on_the_next_call(main, hitl, mode):
    progress = []

    async def note(number, _total, message):
        progress.append((number, message))

    with serving(main, "--longest-call", "0.4", mode=mode) as agent:
        first = agent.call("ask", question="Go?", confirm=True, on_progress=note)
        assert first["status"] == "pending"
        assert f'Do not proceed. Call wait with id "{first["id"]}"' in first["next"]
        assert eventually(lambda: progress)[0][0] == 1
        assert [number for number, _ in progress] == sorted({number for number, _ in progress})
        assert agent.call("ask", question="Go?", confirm=True) == first
        hitl.answer(first["id"], "approve")
        assert agent.call("wait", id=first["id"])["status"] == "approved"
        assert agent.call("wait", id=first["id"])["status"] == "already_given"

        second = agent.call("ask", question="Go?", confirm=True, wait=False)
        assert (second["status"], len(hitl.list())) == ("pending", 2)
        hitl.cancel(second["id"])
        assert agent.call("ask", question="Go?", confirm=True)["status"] == "cancelled"

        third = agent.call("ask", question="Go?", confirm=True, wait=False)
        hitl.answer(third["id"], "approve")
        [late] = agent.call("ping")["questions"]
        assert (late["id"], late["status"], late["question"]) == (third["id"], "approved", "Go?")
        assert agent.call("ping")["questions"] == []


def test_one_approval_goes_to_one_call_and_one_session(main, hitl):
    with serving(main, env={"ACE_SESSION_ID": "from-variable"}) as agent:
        same = {"question": "Go?", "confirm": True}
        twins = [agent.start("ask", **same) for _ in range(2)]
        event_id = awaited(main)
        eventually(lambda: sum(e.name.endswith("wait_started") for e in hitl.log(event_id)) == 2)
        other = agent.call("ask", **same, wait=False, meta={"threadId": "from-meta"})
        assert [event.session for event in hitl.list()] == ["from-variable", "from-meta"]
        hitl.answer(event_id, "approve")
        assert sorted(finish(call)["status"] for call in twins) == ["already_given", "approved"]

        assert "not a question of this session" in agent.error("cancel", id=other["id"])
        got = agent.call("cancel", id=other["id"], meta={"threadId": "from-meta"})
        assert got["status"] == hitl.show(other["id"]).status == "cancelled"


def test_a_cancelled_call_loses_no_answer_and_no_steering(main, hitl):
    with serving(main, "--session", "s") as agent:
        call = agent.start("ask", question="Go?", confirm=True)
        event_id = awaited(main)
        call.cancel()
        eventually(lambda: not hitl.show(event_id).waiting)
        assert hitl.answer(event_id, "approve").collected_at is None
        got = agent.call("ask", question="Go?", confirm=True)
        assert (got["id"], got["status"]) == (event_id, "approved")

    listening = threading.Event()

    async def note(*_):
        listening.set()

    with serving(main, "--session", "s", "--longest-call", "4") as agent:
        call = agent.start("ping", wait=True, on_progress=note)
        assert listening.wait(30)
        call.cancel()
        agent.call("report", text="The server has now read the cancellation.")
        hitl.sessions.tell("s", "Use the cache.")
        assert [m["text"] for m in agent.call("ping")["messages"]] == ["Use the cache."]


def raw_ask(tree, *options):
    """A server in the midst of a call, whose process the test controls."""
    server = tree.start("mcp", *options)
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}}
    hello["clientInfo"] = {"name": "raw", "version": "1"}
    ask = {"name": "ask", "arguments": {"question": "Go?", "confirm": True}}
    for message in (
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": ask},
    ):
        server.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        server.process.stdin.flush()
    return server, awaited(tree)


@pytest.mark.parametrize("options", [(), ("--session", "s")])
def test_a_restarted_server_picks_up_the_same_question(main, hitl, options):
    server, event_id = raw_ask(main, *options)
    server.kill()
    hitl.answer(event_id, "approve")
    with serving(main, *options) as agent:
        got = agent.call("ask", question="Go?", confirm=True)
        assert (got["id"], got["status"]) == (event_id, "approved")


def test_a_waiting_server_ends_with_its_input_or_an_interrupt(main, hitl):
    server, event_id = raw_ask(main, "--longest-call", "1h")
    with serving(main) as neighbour:
        got = neighbour.call("ask", question="Go?", confirm=True, wait=False)
        assert got["id"] != event_id
        neighbour.call("cancel", id=got["id"])
    assert all(json.loads(line) for line in server.finish().out.splitlines())
    server, again = raw_ask(main, "--longest-call", "1h")
    server.process.send_signal(signal.SIGINT)
    assert server.process.wait(30) == -signal.SIGINT
    assert again == event_id
    assert hitl.show(event_id).open


def test_many_waits_hold_up_no_other_call(main, hitl):
    with serving(main) as agent:
        calls = [agent.start("ask", question=f"Number {n}?") for n in range(45)]
        eventually(lambda: sum(row.waiting for row in hitl.summaries()) == len(calls))
        assert agent.call("ping")["next"] == "Nothing is new."
        for row in hitl.summaries():
            hitl.answer(row.id, row.title)
        assert [finish(call)["answer"] for call in calls] == [f"Number {n}?" for n in range(45)]


def test_a_person_asks_back_steers_and_pauses(main, hitl):
    with serving(main, "--session", "s") as agent:
        call = agent.start("ask", question="Drop the table?", confirm=True)
        event_id = awaited(main)
        main.run("thread", "reply", event_id, "--from", "human", "--body", "Which table?")
        assert (finish(call)["status"], finish(call)["messages"]) == (
            "asked_back",
            ["Which table?"],
        )
        call = agent.start("wait", id=event_id, reply="The old one.")
        awaited(main)
        assert hitl.threads.show(event_id).messages[-1].body == "The old one."
        main.run("tell", "s", "Back it up first.")
        assert "Call ping" in answered(main, call, "--answer", "approve")["notice"]

        received = agent.call(
            "ping", message="Dropping", progress=[{"label": "a", "status": "done"}]
        )
        assert [message["text"] for message in received["messages"]] == ["Back it up first."]
        assert agent.call("ping", reply="Done.")["messages"] == []
        assert [m.state for m in hitl.sessions.messages("s")] == ["replied", "delivered"]
        assert hitl.sessions.show("s").progress == (("a", "done"),)

        hitl.sessions.pause("s")
        assert "paused" in agent.call("report", text="Dropped.", level="success")["notice"]
        assert agent.call("ping")["paused"]
        call = agent.start("ping", wait=True)
        hitl.sessions.resume("s")
        assert (finish(call)["paused"], finish(call)["next"]) == (False, "You have been resumed.")
    assert [(r.level, r.text) for r in hitl.sessions.reports()] == [("success", "Dropped.")]


def test_a_change_is_proposed_and_applied_once(main, hitl):
    with serving(main) as agent:
        proposal = {"diff": new_file("a.txt", "one"), "title": "Add a", "risk": "high"}
        event_id = agent.call("propose", **proposal, wait=False)["id"]
        assert "[no_answer]" in agent.error("apply", id=event_id)
        got = answered(main, agent.start("propose", **proposal), "--answer", "approve")
        assert (got["id"], got["status"]) == (event_id, "approved")
        assert not (main.path / "a.txt").exists()
        files = agent.call("apply", id=event_id)["files"]
        assert files == [{"path": "a.txt", "change": "added", "bytes": 4}]
        assert (main.path / "a.txt").read_text() == "one\n"
        assert "[already_consumed]" in agent.error("apply", id=event_id)
        assert "[invalid_diff]" in agent.error("propose", diff="Just words.")


def test_policy_answers_a_command_first_and_a_person_the_rest(main, hitl):
    allow(main, "allow:\n  - git status\ndeny:\n  - git push\n")
    with serving(main) as agent:
        got = agent.call("check_command", command="git status -s")
        assert (got["status"], got["rule"]) == ("approved", "command:git status")
        assert agent.call("check_command", command="git push")["status"] == "declined"
        assert hitl.list() == []
        line = {"command": "git status && make"}
        event_id = agent.call("check_command", **line, wait=False)["id"]
        got = answered(main, agent.start("check_command", **line), "--answer", "approve")
        assert (got["id"], got["status"]) == (event_id, "approved")

        event_id = agent.call("check_command", **line, wait=False)["id"]
        allow(main, "deny:\n  - make\n")
        assert agent.call("check_command", **line)["status"] == "declined"
        assert hitl.show(event_id).status == "cancelled"

        (main.path / ".ace/hitl/policy.yml").write_text("allow: [rm]\n")
        event_id = agent.call("check_command", command="rm x", wait=False)["id"]
        assert "ace-hitl trust" in hitl.show(event_id).explanation.reason


def test_another_session_cannot_wait_for_an_approval(main, hitl):
    with serving(main, "--session", "a") as agent:
        theirs = Hitl(main.path, session="b").ask("Drop it?", confirm=True, provider="local")
        hitl.answer(theirs.id, "approve")
        assert "not a question of this session" in agent.error("wait", id=theirs.id)
    assert not hitl.show(theirs.id).collected_at


def test_a_line_past_the_limit_is_refused_and_the_server_goes_on(main):
    server = main.start("mcp")
    wire, replies = server.process.stdin, map(json.loads, server.process.stdout)

    def send(head, mebibytes=0):
        wire.writelines([head.encode(), *[b"x" * 2**20] * mebibytes])
        wire.flush()

    def refused():
        reply = next(replies)
        assert "over the limit of 64 MiB" in reply["error"]["message"]
        return reply["id"]

    send('{"jsonrpc": "2.0", "id": 1, "method": "ping", "params": {"id": 9, "a": "', 65)
    assert refused() == 1  # Before its line has ended.
    send("", 500)
    send('"}}\n{"method": "ping", "params": {"id": 9, "a": "', 65)
    send('"}, "jsonrpc": "2.0", "id": "two"}\n{"jsonrpc": "2.0", "id": 3, "method": "ping"}\n')
    assert (refused(), refused()) == (None, "two")
    assert next(replies) == {"jsonrpc": "2.0", "id": 3, "result": {}}
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    assert int(status.partition("VmHWM:")[2].split()[0]) < 400 * 1024
    server.finish()


def test_the_server_follows_its_worktree_when_git_moves_it(main, hitl):
    with serving(main.worktree("side")) as agent:
        main.git("worktree", "move", "side", "../renamed")
        finish(agent.start("report", text="Still here"))
    assert [Path(each.worktree).name for each in hitl.sessions.reports()] == ["renamed"]
