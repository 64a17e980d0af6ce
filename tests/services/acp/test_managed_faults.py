"""Managed sessions with an agent that misbehaves, or on a machine that does."""

import resource
from functools import partial

import pytest

from ace_hitl import HitlError

from support.acp import agents, is_alive, parent  # noqa: F401
from support.commands import eventually

# ruff: noqa: F811


def test_a_turn_that_outlasts_a_pause_is_reported_and_gets_the_resume(hitl, agents, tmp_path):
    session = hitl.sessions.start(f"!hold {tmp_path}/go").id
    eventually(agents.prompts)
    hitl.sessions.pause(session)
    [report] = eventually(hitl.sessions.reports)
    assert "may still be at work" in report.text
    hitl.sessions.resume(session)
    (tmp_path / "go").touch()
    assert "Go on with your work" in agents.reply_with(session, "heard: ")


def test_requests_that_queue_are_not_asked_after_a_stop(main, hitl, agents):
    # The loader's warning on the runner's stderr is no failure.
    started = main.json("session", "start", "!crowd 40", env={"LD_PRELOAD": "/missing.so"})
    eventually(lambda: len(hitl.list()) == 32)
    hitl.sessions.stop(started["id"])
    assert [event.status for event in hitl.list()] == ["cancelled"] * 32


def test_output_that_never_ends_or_has_ended(main, hitl, agents):
    endless, closed = (hitl.sessions.start(text, wait=False).id for text in ("!endless", "!close"))
    main.configure("agents: {junk: [yes]}\nstartup_timeout: 0.5")
    junk = hitl.sessions.start("hi", agent="junk", wait=False).id
    assert "a line of over 64 MiB" in agents.reaches(endless, "crashed").managed.detail
    assert "closed its input or its output" in agents.reaches(closed, "crashed").managed.detail
    assert "did not finish the handshake" in agents.reaches(junk, "failed").managed.detail


def test_a_full_disk_loses_no_message_and_prevents_no_stop(main, hitl, agents):
    session = hitl.sessions.start("hi").id
    agents.reaches(session, "idle")
    agent = agents.received()[0]["pid"]
    room = partial(resource.prlimit, parent(parent(agent)), resource.RLIMIT_FSIZE)
    room((0, resource.RLIM_INFINITY))
    hitl.sessions.tell(session, "kept")
    assert main.json("session", "show", session)["unread"] == 1
    room((resource.RLIM_INFINITY,) * 2)
    agents.reply_with(session, "kept")
    assert agents.prompts() == ["hi", "kept"]

    full = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (0, 0))
    assert "was killed" in main.start("session", "stop", session, preexec_fn=full).finish(1).err
    eventually(lambda: not is_alive(agent))
    assert "crashed" in main.start("session", "list", preexec_fn=full).finish().out


def test_a_restart_keeps_its_task_and_a_full_inbox(hitl, agents):
    hitl.sessions.tell(None, "the task")
    session = hitl.sessions.start("!work").id
    eventually(agents.prompts)
    for _ in range(200):
        hitl.sessions.tell(session, "unread")
    with pytest.raises(HitlError, match="has not taken"):
        hitl.sessions.tell(session, "one too many")
    hitl.sessions.restart(session)
    first, second = eventually(lambda: agents.prompts()[1:] and agents.prompts())
    assert first.endswith("the task") and second == first + "\n\nunread" * 200
