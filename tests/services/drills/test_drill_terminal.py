"""Gates answered in the drill's own terminal."""

import io
import json

import pexpect
import pytest

from support.commands import COMMAND, TIMEOUT_S, eventually
from support.drills import TEARDOWN, choices, gate, is_alive
from support.terminal import spawn


@pytest.fixture
def start(main):
    terminals = []

    def start(*gates):
        (main.path / "drill.json").write_text(json.dumps({"gates": gates, "teardown": TEARDOWN}))
        command = f"{COMMAND} drill run --script drill.json --report report.json -- sleep 60"
        terminal = spawn(command, cwd=main.path, timeout=TIMEOUT_S, encoding="utf-8")
        terminal.logfile_read = io.StringIO()
        terminals.append(terminal)
        return terminal

    yield start
    for terminal in terminals:
        terminal.close(force=True)


def report_of(main):
    eventually((main.path / "report.json").exists)
    report = json.loads((main.path / "report.json").read_text())
    assert (main.path / "torn-down").exists()
    assert not is_alive(report["app"]["pid"])
    return report


def exit_code(terminal):
    terminal.expect(pexpect.EOF)
    return terminal.wait()


def test_enter_continues_and_inputs_are_asked_for(main, start):
    fields = [
        {"id": "pin", "label": "PIN", "required": True},
        {"id": "note", "label": "Note", "kind": "multilineText", "sensitive": False},
    ]
    terminal = start(gate(), gate(choices=choices("retry", "continue"), inputs=fields))

    for prompt, typed in [
        ("Choice: ", ""),
        ("Choice: ", "1"),
        ("Choice: ", ""),
        ("PIN (hidden): ", ""),
        ("PIN (hidden): ", "hunter2"),
        ("optional): ", "one\ntwo\n"),
    ]:
        terminal.expect_exact(prompt)
        terminal.sendline(typed)

    assert exit_code(terminal) == 0
    plain, form = report_of(main)["script"]["gates"]
    assert (plain["satisfiedBy"], plain["respondedVia"]) == ("manual_continue", "drill")
    assert [attempt["outcome"] for attempt in form["attempts"]] == ["retry", "continue"]
    assert [field["value"] for field in form["inputs"]] == ["[REDACTED]", "one\ntwo"]
    assert "hunter2" not in terminal.logfile_read.getvalue()


def test_enter_is_no_answer_without_manual_continue_and_another_face_can_answer(main, hitl, start):
    terminal = start(gate(choices=choices("continue", "skip"), manualContinue=False))

    terminal.expect_exact("Choice: ")
    terminal.sendline("")
    terminal.expect_exact("Choice: ")
    terminal.sendeof()
    terminal.expect_exact("Waiting for HITL event")
    [event] = hitl.pending()
    hitl.answer(event.id, "skip")

    assert exit_code(terminal) == 0
    assert report_of(main)["script"]["gates"][0]["status"] == "skipped"


def test_an_enter_for_a_gate_that_was_just_met_does_not_pass_the_next(main, hitl, start):
    terminal = start(gate(file="done"), gate("Touch the key"))
    terminal.delaybeforesend = None
    terminal.expect_exact("Choice: ")
    (main.path / "done").touch()

    terminal.expect_exact("is dropped")
    terminal.sendline("")

    terminal.expect_exact("Choice: ")
    terminal.sendline(":reject")
    assert exit_code(terminal) == 7


def test_a_watch_ends_the_prompt(main, start):
    terminal = start(gate(file="done"))

    terminal.expect_exact("Choice: ")
    (main.path / "done").touch()

    assert exit_code(terminal) == 0


def test_ctrl_c_at_a_hidden_prompt_cleans_up_and_restores_the_terminal(main, hitl, start):
    terminal = start(gate(inputs=[{"id": "pin", "label": "PIN"}]))

    terminal.expect_exact("Choice: ")
    terminal.sendline("")
    terminal.expect_exact("PIN")
    terminal.sendintr()
    terminal.expect_exact("# Drill: interrupted")

    assert terminal.getecho()
    assert exit_code(terminal) == 130
    assert report_of(main)["status"] == "interrupted"
    assert not hitl.pending()


def test_a_closed_terminal_still_gets_teardown_and_a_report(main, hitl, start):
    terminal = start(gate(inputs=[{"id": "pin", "label": "PIN"}]))

    terminal.expect_exact("Choice: ")
    terminal.sendline("")
    terminal.expect_exact("PIN")
    terminal.ptyproc.fileobj.close()

    assert report_of(main)["status"] == "interrupted"
    assert terminal.wait() == 130
    assert not hitl.pending()
