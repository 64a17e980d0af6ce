"""What must not cost more in a large repository. Costs are counted, never timed."""

import json
import os
import tracemalloc
from datetime import UTC, datetime, timedelta

import pytest

from ace_hitl import Hitl
from ace_hitl.agents.hooks.call import Call
from ace_hitl.agents.hooks.delivery import deliver

START = datetime(2026, 1, 1, tzinfo=UTC)


def write_log(main, seconds):
    def line(second):
        at = f"{START + timedelta(seconds=second):%Y-%m-%dT%H:%M:%S.%fZ}"
        step = {"at": at, "name": "hitl.tool.called", "id": f"s{second}", "title": None}
        step |= {"request_id": None, "by": "ada", "face": "mcp", "worktree": None, "open": False}
        return json.dumps(step | {"details": {"tool": "x" * 200}}) + "\n"

    path = main.path / ".git/ace-hitl/audit.jsonl"
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(map(line, seconds)))


def seconds_of(steps):
    return [int(step["id"][1:] if isinstance(step, dict) else step.id[1:]) for step in steps]


def test_the_log_streams_in_order_and_drops_a_repeat_however_late(main):
    write_log(main, [1, 0, 1, *range(2, 2500), 0, 2499])
    assert seconds_of(main.json("log")) == [*range(2500)]


def test_the_log_is_streamed_in_constant_memory(main, hitl):
    peaks = []
    for count in (2000, 4000):
        write_log(main, range(count))
        tracemalloc.start()
        assert sum(1 for _ in hitl.iter_log()) == count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.3 * peaks[0]


def test_its_first_line_and_its_last_few_are_read_without_the_rest(main, hitl, monkeypatch):
    write_log(main, range(10_000))
    parsed, loads = [], json.loads
    monkeypatch.setattr(json, "loads", lambda line: parsed.append(1) or loads(line))
    assert next(hitl.iter_log()).id == "s0"
    assert seconds_of(hitl.log(limit=2)) == [9998, 9999]
    assert seconds_of(hitl.log(since=START + timedelta(seconds=9999))) == [9999]
    assert len(parsed) < 3000


def test_since_and_limit(main, hitl):
    write_log(main, [0, 61, 60, 62, 62])
    since = ("--since", "2026-01-01 00:01")
    assert seconds_of(main.json("log", *since)) == [60, 61, 62]
    assert seconds_of(main.json("log", *since, "--limit", "2")) == [61, 62]
    event = hitl.cancel(hitl.create("Now").id)
    assert [step["id"] for step in main.json("log", "--since", "1h")] == [event.id] * 2
    assert [step.name for step in hitl.log(event.id, limit=1)] == ["hitl.event.cancelled"]
    assert main.json("log", "--since", "2999-01-01") == []
    assert "Examples: 90m" in main.run("log", "--since", "lately", code=2).err


@pytest.fixture
def cost(monkeypatch):
    """Of a function: the files that it opens or looks at, and the names that it lists."""

    def of(function):
        calls = []

        def counting(real):
            def counted(*arguments, **named):
                calls.append(1)
                result = real(*arguments, **named)
                calls.extend(result if isinstance(result, list) else ())
                return result

            return counted

        with monkeypatch.context() as patch:
            for name in ("open", "stat", "lstat", "listdir", "scandir"):
                patch.setattr(os, name, counting(getattr(os, name)))
            function()
        return len(calls)

    return of


def start(tree, session):
    said = []
    fields = {"session_id": session, "cwd": str(tree.path), "hook_event_name": "SessionStart"}
    deliver(Call("claude", json.dumps(fields).encode()), said.append)
    return str(said)


def test_a_ping_and_a_first_hook_do_not_grow_with_the_repository(main, hitl, cost):
    agent, costs = Hitl(main.path, session="agent"), []
    asked = agent.ask("Go?", provider="local")
    for size in ("small", "large"):
        for number in range(16):
            Hitl(main.path, session=f"{size}-{number}").sessions.ping()
        for number in range(3):
            main.worktree(f"{size}-{number}")
            hitl.create("Which?")
            hitl.threads.send("Review it", subject="Review", agent="lead")
        start(main, f"warm-{size}")
        pings = (agent.sessions.ping, Hitl(main.path, session=f"new-{size}").sessions.ping)
        costs.append([*map(cost, pings), cost(lambda size=size: start(main, f"hook-{size}"))])
    assert all(large <= small for small, large in zip(*costs, strict=True)), costs
    assert agent.sessions.ping().waiting_on == (asked.id,)


def test_a_session_is_still_found_in_another_worktree_and_in_a_thread(main, hitl):
    other = main.worktree("other")
    for name in ("older", "newer"):
        Hitl(other.path, session=name).sessions.ping()
    for path in (main.path / ".git/ace-hitl/names").iterdir():
        if not path.name.startswith("session-newer"):
            path.unlink()  # As an earlier release left it.
    for name in ("older", "newer"):
        assert Hitl(main.path, session=name).sessions.ping().worktree == str(other.path)
    thread = hitl.threads.send("Review it", subject="Review", agent="lead")
    hitl.threads.claim(thread.id, agent="worker")
    assert thread.id in start(other, "worker")
