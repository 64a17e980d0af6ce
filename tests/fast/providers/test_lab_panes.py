"""The `lab` provider's refs and nudges, against a stand-in for herdr."""

import json
import re
import shlex

import pytest

from ace_hitl import UnsupportedOperationError
from ace_hitl.providers.lab import LabProvider

from support.commands import COMMAND, TIMEOUT_S, eventually, header, rewrite, script
from support.terminal import spawn

LAB = {"HERDR_SESSION": "lab", "HERDR_PANE": "w1:p2"}


@pytest.fixture
def prompts(tmp_path, bin_dir):
    """Puts a herdr on PATH, and gives its calls: the server's socket, then the arguments."""
    log = tmp_path / "herdr.log"
    log.touch()
    script(bin_dir / "herdr", f'(IFS="|"; echo "$HERDR_SOCKET_PATH|$*") >> "{log}"')
    return lambda: [line.split("|") for line in log.read_text().splitlines()]


def line_for(event):
    return f"HITL event {event['id']} has an answer. Read it with: ace-hitl wait {event['id']}"


def test_an_ask_prints_three_lines_and_stores_its_ref(main, hitl):
    asked = main.run("ask", "Go?", "--work", "W685", env=LAB)

    [event] = hitl.list()
    assert re.fullmatch(r"hitl-[0-9a-f]{16}", event.request_id)
    assert asked.out == (
        f"HITL event: {event.id}\n"
        "Provider: lab (ref lab/w1:p2, ace.hitl.ref/v1)\n"
        f"Lab request: {event.request_id}\n"
    )
    expected = {
        "provider": "lab",
        "ref_schema": "ace.hitl.ref/v1",
        "ref_session": "lab",
        "ref_pane": "w1:p2",
        "lab_request_id": event.request_id,
        "lab_request_state": "created",
        "lab_request_effect": "none",
    }
    assert {key: header(event.path).get(key) for key in expected} == expected


@pytest.mark.parametrize(
    "env",
    [
        {},
        {"HERDR_SESSION": "lab"},
        {"HERDR_PANE_ID": "w1:p2"},
        LAB | {"HERDR_SESSION": "a b"},
        LAB | {"HERDR_PANE": "--help"},
        LAB | {"HERDR_PANE": "p" * 129},
        LAB | {"HERDR_SOCKET_PATH": "relative.sock"},
    ],
)
def test_without_a_valid_ref_nothing_is_written(main, env):
    error = main.run("ask", "Go?", "--json", env=env, code=2).error

    assert error["code"] == "invalid_ref"
    assert re.search(r"HERDR_.*--provider local.*ace-hitl init", error["message"])
    assert [path.name for path in main.path.iterdir()] == [".git"]
    assert not (main.path / ".git/ace-hitl").exists()


def test_the_nudge_is_one_fixed_line_sent_once_to_the_askers_server(main, hitl, prompts, tmp_path):
    event = main.json("ask", "Go?", env=LAB)
    answerers = {"HERDR_SOCKET_PATH": f"{tmp_path}/other.sock"}

    for _ in range(2):
        assert main.run("deliver", event["id"], stdin="$(touch x)", env=answerers).err == ""

    assert prompts() == [["", "--session", "lab", "agent", "prompt", "w1:p2", line_for(event)]]
    assert hitl.log(event["id"])[-1].name == "hitl.event.nudged"


def test_the_variables_that_herdr_really_sets_are_enough(main, prompts, tmp_path):
    socket = f"{tmp_path}/herdr.sock"
    event = main.json("ask", "Go?", env={"HERDR_PANE_ID": "wA:pB", "HERDR_SOCKET_PATH": socket})

    main.run("update", event["id"], "--answer", "go")

    assert header(event["path"])["ref_session"] == "default"
    assert prompts() == [[socket, "agent", "prompt", "wA:pB", line_for(event)]]


def test_only_an_asker_whose_waiter_is_dead_is_nudged(main, hitl, prompts):
    attended, deserted = (main.json("ask", "Go?", env=LAB) for _ in range(2))
    waiter, killed = (main.start("wait", event["id"]) for event in (attended, deserted))
    eventually(lambda: all(event.waiting for event in hitl.pending()))
    killed.kill()

    for event in (attended, deserted):
        main.run("deliver", event["id"], stdin="go")

    waiter.finish()
    assert [call[-1] for call in prompts()] == [line_for(deserted)]


def test_an_agent_is_nudged_only_while_it_is_there(main, prompts, monkeypatch):
    for name, value in LAB.items():
        monkeypatch.setenv(name, value)
    ask = shlex.join([COMMAND, "ask", "Go?", "--json"])
    agent = ["-c", f"{ask} > first; {ask} > second; echo asked; read line"]
    with spawn("sh", agent, cwd=main.path, timeout=TIMEOUT_S) as pane:
        pane.expect("asked")
        first, second = (json.loads((main.path / n).read_text()) for n in ("first", "second"))
        main.run("deliver", first["id"], stdin="go")

    assert "is not in pane w1:p2" in main.run("deliver", second["id"], stdin="go").err
    assert [call[-1] for call in prompts()] == [line_for(first)]


def test_an_edited_ref_is_not_passed_to_herdr(main, prompts):
    event = main.json("ask", "Go?", env=LAB)
    rewrite(event["path"], "w1:p2", "--help")

    assert "no proof that pane" in main.run("deliver", event["id"], stdin="go").err
    assert prompts() == []


def test_the_answer_stands_when_herdr_refuses(main, hitl, bin_dir):
    script(bin_dir / "herdr", "echo agent_blocked >&2; exit 1")
    event = main.json("ask", "Go?", env=LAB)

    assert "agent_blocked" in main.run("deliver", event["id"], stdin="go").err
    assert hitl.show(event["id"]).answer == "go"
    assert hitl.log(event["id"])[-1].name == "hitl.event.nudge_failed"


def test_without_herdr_the_nudge_is_unsupported_and_the_answer_stands(main, hitl):
    asked = main.json("ask", "Go?", env=LAB)

    assert "herdr is not on PATH" in main.run("deliver", asked["id"], stdin="go").err

    event = hitl.show(asked["id"])
    assert event.answer == "go"
    with pytest.raises(UnsupportedOperationError):
        LabProvider().deliver(event.request.ref, event)
