"""Gates that a person answers, from another process."""

import json

import pytest

from ace_hitl import InvalidAnswerError

from support.commands import eventually, script
from support.drills import Drill, choices, everything_written, gate, shell, statuses

CHECKS = [shell("true", "Check")]


def test_a_whole_drill_runs_in_order_and_reports_who_answered(main):
    steps = {
        "setup": [shell("echo setup >> order")],
        "gates": [gate(selector="#status", expectText="Hello")],
        "checks": [shell("echo check >> order; echo fine", expectText="fine")],
        "teardown": [shell("echo teardown >> order")],
    }
    drill = Drill(main, steps, "--app", "shop", "--json", "--report", "out/report.md")

    event = drill.next_gate()
    assert (event.title, event.tags) == ("shop: Sign in", ("drill",))
    assert "With no --url, the drill cannot watch for 'Hello' in `#status`" in event.context
    eventually(lambda: drill.hitl.show(event.id).waiting)
    drill.tell("echo app >> order; echo Hello")
    drill.prints(f"ace-hitl answer {event.id}")
    answered = main.json("update", event.id, "--answer", "continue")
    report = drill.finish()

    assert (main.path / "order").read_text().split() == ["setup", "app", "check", "teardown"]
    assert " ".join(statuses(report)) == "setup-1 spawn gate-1 check-1 cleanup teardown-1"
    assert report["summary"] == {"passed": 6, "failed": 0, "skipped": 0}
    [entry] = report["script"]["gates"]
    assert (entry["satisfiedBy"], entry["selectedChoice"]) == ("manual_continue", None)
    assert (entry["responder"], entry["respondedVia"]) == (answered["answered_by"], "cli")
    assert entry["durationMs"] > 0
    assert drill.result.json == report
    asides = [json.loads(line) for line in drill.result.err.splitlines()]
    assert [aside["waiting"]["id"] for aside in asides if "waiting" in aside] == [event.id]
    assert (main.path / "out/report.md").read_text().startswith("# Drill shop: passed\n")


def test_retry_asks_again_within_the_same_deadline_and_skip_goes_on(main):
    offered = choices("continue", "retry", "skip")
    drill = Drill(main, {"gates": [gate(choices=offered), gate(choices=offered)]}, app=())

    first, second = drill.pass_gate("retry"), drill.pass_gate("continue")
    drill.pass_gate("skip")
    report = drill.finish()

    assert second.title == "Sign in (attempt 2)"
    assert abs((second.expires_at - first.expires_at).total_seconds()) < 5
    passed, skipped = report["script"]["gates"]
    attempts = [(attempt["eventId"], attempt["outcome"]) for attempt in passed["attempts"]]
    assert attempts == [(first.id, "retry"), (second.id, "continue")]
    assert (passed["satisfiedBy"], skipped["status"]) == ("choice", "skipped")
    assert report["status"] == "passed"


@pytest.mark.parametrize(
    ("answer", "code", "failure"),
    [("fail it broke", 7, "declined"), ("no, it broke", 7, "declined"), (None, 6, "cancelled")],
)
def test_a_person_can_stop_a_drill(main, answer, code, failure):
    gates = [gate(choices=choices("continue", "fail")), gate()]
    drill = Drill(main, {"gates": gates, "checks": CHECKS})

    event = drill.next_gate()
    drill.hitl.answer(event.id, answer) if answer else drill.hitl.cancel(event.id, reason="Later")
    report = drill.finish(code)

    assert list(statuses(report).values())[1:4] == ["failed", "skipped", "skipped"]
    assert (report["status"], report["failure"]["code"]) == ("failed", failure)
    assert ("it broke" if answer else "Later") in report["failure"]["message"]
    assert drill.torn_down


def test_a_choice_with_no_outcome_means_what_its_id_says(main):
    offered = [{"id": name, "label": f"Pick {name}"} for name in ("done", "skip", "no", "stop")]
    offered.append({"id": "cancel", "label": "I pressed Cancel", "outcome": "continue"})
    gates = [gate(choices=offered)] * 6
    drill = Drill(main, {"gates": gates, "continueOnFailure": True}, app=())

    for answer in ("done", "cancel", "skip", "no", "stop"):
        drill.pass_gate(answer)

    assert " ".join(statuses(drill.finish(7)).values()) == (
        "passed passed skipped failed failed skipped passed"
    )


def test_a_note_reaches_the_report_and_a_condition_passes_no_gate(main):
    only = gate(inputs=[{"id": "pin", "label": "PIN"}])
    drill = Drill(main, {"gates": [only, gate()]}, app=())

    first = drill.next_gate()
    with pytest.raises(InvalidAnswerError):
        drill.hitl.answer(first.id, "continue once it is green")
    drill.hitl.answer(first.id, choices="continue", inputs={"pin": "hunter2"}, note="It was slow")
    drill.hitl.answer(drill.next_gate().id, choices="reject", note="hunter2 is wrong")
    report = drill.finish(7)

    notes = [entry["note"] for entry in report["script"]["gates"]]
    assert notes == ["It was slow", "[REDACTED] is wrong"]
    assert all(drill.result.out.count(f"Note: {note}") >= 1 for note in notes)


def test_the_session_that_runs_a_drill_cannot_pass_its_gates(main):
    agent = {"ACE_SESSION_ID": "agent"}
    drill = Drill(main, {"gates": [gate()]}, app=(), env=agent)

    event = drill.next_gate()
    main.run("update", event.id, "--answer", "continue", env=agent, code=9)
    main.run("update", event.id, "--answer", "continue")

    assert drill.finish()["script"]["gates"][0]["selfAnswered"] is False


def test_a_script_may_go_on_after_a_failed_gate_but_not_after_an_abort(main):
    gates = [gate(timeoutMs=1), *[gate(choices=choices("continue", "fail", "abort"))] * 4]
    drill = Drill(main, {"gates": gates, "checks": CHECKS, "continueOnFailure": True}, app=())

    unanswered = drill.next_gate()
    for answer in ("fail", "continue", "abort"):
        drill.pass_gate(answer)
    report = drill.finish(5)

    assert " ".join(statuses(report).values()) == (
        "failed failed passed failed skipped skipped passed"
    )
    assert report["status"] == "timed_out"
    assert drill.hitl.show(unanswered.id).cancel_reason == "expired"


def test_a_gate_that_only_watching_meets_cannot_be_passed_by_hand(main):
    drill = Drill(main, {"gates": [gate(expectText="Done", manualContinue=False)]})

    event = drill.next_gate()
    assert [choice.outcome for choice in event.choices] == ["fail"]
    for answer in ("continue", "yes", "approve"):
        with pytest.raises(InvalidAnswerError):
            drill.hitl.answer(event.id, answer)
    drill.hitl.answer(event.id, "fail")

    drill.finish(7)


def test_sensitive_values_appear_nowhere_even_if_programs_echo_them(main, bin_dir):
    for name in ("pbcopy", "wl-copy", "xclip", "xsel"):
        script(bin_dir / name, f"cat > {bin_dir}/copied")
    fields = [
        {"id": "pin", "label": "PIN", "required": True},
        {"id": "note", "label": "Note", "kind": "multilineText", "sensitive": False},
    ]
    clipboard = {"label": "Device code", "value": "WXYZ-9876"}
    only = gate(instructions="Enter WXYZ-9876", inputs=fields, clipboard=clipboard)
    steps = {"gates": [only], "teardown": [shell("echo hunter2 WXYZ-9876 >&2; exit 3")]}
    drill = Drill(main, steps, "--report", "report.md", env={"DISPLAY": ":none"})

    event = drill.next_gate()
    drill.tell("echo code WXYZ-9876, pin hunter2")
    main.run("update", event.id, "--choice", "continue", code=2)
    while_open = everything_written(main, but=["drill.json", "secret", "clipboard"])
    drill.hitl.answer(event.id, "continue", inputs={"pin": "hunter2", "note": "a|b\n<c> *d*"})
    report = drill.finish(1)

    assert (bin_dir / "copied").read_text() == "WXYZ-9876"
    everything = everything_written(main, but=["drill.json"]) + drill.result.out + drill.result.err
    assert "hunter2" not in everything
    assert "WXYZ" not in everything + while_open
    assert "| code [REDACTED], pin [REDACTED]\n" in drill.result.err
    [entry] = report["script"]["gates"]
    assert [field["value"] for field in entry["inputs"]] == ["[REDACTED]", "a|b\n<c> *d*"]
    assert (entry["clipboard"]["status"], entry["clipboard"]["value"]) == ("copied", "[REDACTED]")
    assert r"| PIN: [REDACTED]; Note: a\|b \<c\> \*d\* |" in drill.result.out
    assert (main.path / "report.md").read_text() == drill.result.out


def test_output_is_withheld_after_a_secret_that_the_drill_was_not_given(main):
    only = gate(choices=choices("continue", "fail"), inputs=[{"id": "pin", "label": "PIN"}])
    drill = Drill(main, {"gates": [only], "teardown": [shell("echo hunter2; false")]})

    event = drill.next_gate()
    drill.tell("echo hunter2 is wrong")
    drill.hitl.answer(event.id, "fail", inputs={"pin": "hunter2"})
    report = drill.finish(7)

    assert report["command"]["output"] == "[REDACTED]"
    assert "hunter2" not in drill.result.err + report["script"]["teardown"][0]["stdout"]


def test_a_clipboard_that_fails_or_is_not_wanted_is_reported(main):
    clipboards = [
        {"label": "Code", "value": "hush-1"},
        {"label": "Name", "value": "plain", "sensitive": False, "copy": "manualOnly"},
        {"label": "Key", "value": "hush-2", "copy": "disabled"},
    ]
    drill = Drill(main, {"gates": [gate(clipboard=one) for one in clipboards]}, app=())

    events = [drill.pass_gate() for _ in clipboards]
    entries = [entry["clipboard"] for entry in drill.finish()["script"]["gates"]]

    assert [entry["status"] for entry in entries] == ["failed", "manual_only", "disabled"]
    assert [bool(event.clipboard) for event in events] == [True, True, False]
    assert "Code could not be copied" in drill.result.err
    assert "It is plain" in drill.result.err
    assert "hush" not in drill.result.err + json.dumps(entries)
