"""The nudge on a real tmux server of the test's own: it reaches the asker, and nothing else."""

import shlex

import pytest

from ace_hitl import Hitl

from support.commands import COMMAND, eventually, header, rewrite, script
from support.tmux import ASK, ASK_AND_PUBLISH, PANE, SHELL


def answer(main, event):
    """The warnings of an answer that succeeds."""
    return main.run("update", event["id"], "--answer", "$(touch ran); go").err


def test_an_agent_in_a_pane_gets_one_fixed_line(main, tmux):
    event = tmux.start_agent()

    assert answer(main, event) == ""
    assert answer(main, event) == ""

    assert tmux.received() == (
        f"HITL event {event['id']} has an answer. Read it with: ace-hitl wait {event['id']}\n"
    )
    assert tmux("list-buffers") == ""
    stored = header(event["path"])
    assert (stored["provider"], stored["ref_pane"]) == ("tmux", PANE)


def test_a_message_for_the_asker_gets_a_fixed_line_too(main, tmux):
    ref = tmux.start_agent()["id"]
    assert main.run("thread", "reply", ref, "$(touch ran) Why?").err == ""
    assert tmux.received() == f"HITL event {ref} has a message. Read it with: ace-hitl wait {ref}\n"


def test_a_session_is_nudged_when_told_resumed_or_stalled_but_not_while_paused(main, tmux):
    tmux.agent = tmux.agent.replace(ASK, f"{COMMAND} session ping --session s1 --json")
    tmux.start_agent()

    for step in ("tell s1 $(reboot)", "session pause s1", "tell s1 Later", "session resume s1"):
        assert main.run(*step.split()).err == ""
    main.configure("stall_after: 0.001")
    assert eventually(Hitl(main.path).sessions.tend)[0].nudges == 1

    line = "HITL has news for this session. Read it with: ace-hitl session inbox --session s1\n"
    assert tmux.received() == line * 3
    tmux.type("quit")
    tmux.await_program("bash")
    assert "was not nudged" in main.run("tell", "s1", "Hello").err


def test_nothing_is_typed_while_a_waiter_is_alive(main, hitl, tmux):
    event = tmux.start_agent()
    waiter = main.start("wait", event["id"])
    eventually(lambda: hitl.show(event["id"]).waiting)

    assert answer(main, event) == ""

    waiter.finish()
    assert tmux.received() == ""


def test_nothing_is_typed_once_the_shell_is_back(main, tmux):
    event = tmux.start_agent()
    tmux.type("quit")
    tmux.await_program("bash")

    assert "not in tmux pane %0" in answer(main, event)
    assert "HITL" not in tmux.screen()


def test_nothing_is_typed_once_the_agents_wrapper_has_become_a_shell(main, tmux):
    tmux.start(shlex.join(["sh", "-c", f"{tmux.agent}; exec {SHELL}"]))
    event = tmux.asked()
    tmux.type("quit")
    tmux.await_program("bash")

    assert "not in tmux pane %0" in answer(main, event)
    assert "HITL" not in tmux.screen()


def test_nothing_is_typed_into_a_shell_that_asked(main, tmux):
    tmux.start()
    tmux.type(f"id=$({ASK_AND_PUBLISH})")

    assert "not in tmux pane %0" in answer(main, tmux.asked())
    assert "HITL" not in tmux.screen()


def test_nothing_is_typed_for_an_outsider_that_inherited_the_panes_variables(main, tmux):
    tmux.start_agent()
    inherited = {"TMUX": f"{tmux.socket},1,0", "TMUX_PANE": PANE}
    event = main.json("ask", "From elsewhere?", "--provider", "tmux", env=inherited)

    assert "not in tmux pane %0" in answer(main, event)
    assert tmux.received() == ""


def test_nothing_is_typed_into_a_new_servers_pane_of_the_same_id(main, tmux):
    event = tmux.start_agent()
    tmux.stop()
    successor = tmux.start_agent()

    assert header(successor["path"])["ref_pane"] == header(event["path"])["ref_pane"]
    assert "not in tmux pane %0" in answer(main, event)
    assert tmux.received() == ""


@pytest.mark.parametrize(
    ("enter", "leave", "reason"),
    [
        ("copy-mode", "copy-mode -q", "is in copy mode"),
        ("select-pane -d", "select-pane -e", "has its input off"),
        ("set -w synchronize-panes on", "set -w synchronize-panes off", "is synchronised"),
    ],
)
def test_nothing_is_typed_where_keys_would_go_astray(main, tmux, enter, leave, reason):
    event = tmux.start_agent()
    tmux("split-window", "-d", "cat")
    tmux(*enter.split())

    assert f"tmux pane %0 {reason}" in answer(main, event)

    tmux(*leave.split())
    assert tmux.received() == ""
    assert tmux("list-buffers") == ""


def test_a_failed_paste_leaves_no_buffer(main, tmux, bin_dir):
    event = tmux.start_agent()
    real = (bin_dir / "tmux").resolve()
    (bin_dir / "tmux").unlink()
    script(bin_dir / "tmux", f'[ "$3" != paste-buffer ] && exec {real} "$@"')

    assert "tmux paste-buffer failed" in answer(main, event)
    assert tmux("list-buffers") == ""
    assert tmux.received() == ""


def test_the_answer_stands_when_the_server_is_gone(main, tmux):
    event = tmux.start_agent()
    tmux.stop()

    assert "The answer stands, but the asker was not nudged" in answer(main, event)
    assert main.show(event["id"])["status"] == "answered"
    assert not tmux.socket.exists()


def test_an_edited_ref_reaches_no_other_pane(main, tmux):
    event = tmux.start_agent()
    tmux("split-window", "-d", "cat")
    rewrite(event["path"], PANE, "%1")

    assert "no proof that pane %1" in answer(main, event)


def test_a_pane_that_tmux_does_not_have_stops_the_ask(main, tmux):
    tmux.start()
    env = {"TMUX": f"{tmux.socket},1,0", "TMUX_PANE": "%7"}

    refused = main.run("ask", "Go?", "--provider", "tmux", "--json", env=env, code=2)

    assert refused.error["code"] == "invalid_ref"
    assert not main.store.exists()
