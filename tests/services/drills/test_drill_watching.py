"""Gates that are met by watching, and all that must not meet them."""

import os
import re
import sys
import urllib.request

import pytest

from ace_hitl.drills import matching
from ace_hitl.drills.capture import KEPT_CHARS, Capture
from ace_hitl.drills.redaction import Secrets

from support.drills import EXAMPLE, Drill, gate, shell, statuses

BRIEFLY = {"timeoutMs": 300, "continueOnFailure": True}


def met_by(report):
    return [entry["satisfiedBy"] for entry in report["script"]["gates"]]


def test_output_meets_a_gate_with_no_answer_and_is_shown_escaped(main):
    drill = Drill(main, {"gates": [gate(expectText="Signed in")]})

    event = drill.next_gate()
    drill.order(r"printf '\033]0;title\007\033[32mSigned\033[0m in\r\n'")
    report = drill.finish()

    assert met_by(report) == ["output_text"]
    assert drill.hitl.show(event.id).cancel_reason.startswith("Met by watching for 'Signed in'")
    assert "| \\u001b]0;title\\u0007Signed in\n" in drill.result.err


def test_output_counts_once_and_only_after_the_step_before(main):
    gates = [
        gate("Before ready", expectText="early", **BRIEFLY),
        gate("By hand"),
        gate("Before that answer", expectText="stale", **BRIEFLY),
        gate("First of two", expectText="touch"),
        gate("Printed along with the first", expectText="touch"),
        gate("Both are used up", expectText="touch", **BRIEFLY),
    ]
    drill = Drill(main, {"ready": {"expectText": "up"}, "gates": gates})

    drill.order("echo early; echo up")
    drill.next_gate()
    by_hand = drill.next_gate()
    drill.order("echo stale")
    drill.prints("| stale")
    drill.hitl.answer(by_hand.id, "continue")
    drill.next_gate()
    drill.next_gate()
    drill.order("echo touch touch")

    watched = "output_text"
    assert met_by(drill.finish(5)) == [None, "manual_continue", None, watched, watched, None]


def test_an_app_may_print_its_last_line_and_exit_well(main):
    steps = {"gates": [gate(expectText="Done")], "checks": [shell("true")]}
    # Python holds back what it prints to a pipe, so this also proves that it gets a terminal.
    app = "import os; print('Done'); os._exit(0)"
    report = Drill(main, steps, "--expect-text", "Done", app=(sys.executable, "-c", app)).finish()

    assert report["summary"]["skipped"] == 0
    assert report["command"]["exitCode"] == 0


def test_a_file_meets_a_gate_only_with_what_is_new_in_it(main):
    (main.path / "log").write_text("token=abc Signed in\n")
    (main.path / "flag").touch()
    gates = [
        gate("From an earlier run", file="log", expectText="Signed in", **BRIEFLY),
        gate("There all along", file="flag", **BRIEFLY),
        gate(file="log", expectText="Signed in"),
        gate(file="flag"),
        gate("Used up", file="log", expectText="Signed in", **BRIEFLY),
        gate("Before that gate ended", file="log", expectText="Welcome", **BRIEFLY),
    ]
    checks = [{"name": "Any of it", "file": "log", "expectText": "token"}]
    drill = Drill(main, {"gates": gates, "checks": checks})

    drill.order("echo starting >> log")
    for _ in range(3):
        drill.next_gate()
    drill.order("echo Signed in. Welcome >> log; echo 1 > flag")
    report = drill.finish(5)

    assert met_by(report) == [None, None, "file_text", "file_text", None, None]
    assert statuses(report)["check-1"] == "passed"
    assert "token=abc" not in str(report)


def test_a_command_meets_a_gate_only_if_it_succeeds(main):
    gates = [
        gate(**shell("echo Signed in; exit 1"), expectText="Signed in", **BRIEFLY),
        gate(**shell("echo Signed in; sleep 600"), expectText="Signed in", **BRIEFLY),
        gate(run="no-such-program", **BRIEFLY),
        gate(**shell("cat state"), expectText="Signed in"),
    ]
    (main.path / "state").write_text("Signed out")
    drill = Drill(main, {"gates": gates}, "--interval-ms", "100", app=())

    for _ in gates:
        drill.next_gate()
    (main.path / "state").write_text("Signed in")
    report = drill.finish(5)

    assert met_by(report) == [None, None, None, "command_output"]
    assert report["script"]["gates"][3]["observedText"] == "Signed in"


def test_a_negated_text_meets_no_gate_and_passes_no_check(main):
    awaited = {"expectText": "Signed in"}
    sources = ({}, {"file": "log"}, shell("cat log"))
    script = {
        "gates": [gate(**source, **awaited, **BRIEFLY) for source in sources],
        "checks": [
            {"name": "Output", **awaited, "timeoutMs": 300},
            {"name": "File", "file": "log", **awaited, "timeoutMs": 300},
            shell("cat log", **awaited),
        ],
        "ready": {"expectText": "up"},
    }
    app = ("sh", "-c", r"echo Not Signed in > log; printf 'up\nNot Signed in\n'; sleep 600")

    report = Drill(main, script, app=app).finish(5)

    assert met_by(report) == [None] * 3
    checks = [phase for phase in report["phases"] if "check" in phase["id"]]
    assert [phase["status"] for phase in checks] == ["failed"] * 3
    assert all("with a negation" in phase["message"] for phase in checks)


@pytest.mark.parametrize(
    ("wanted", "text", "counts"),
    [
        ("Signed in", "Not Signed in", False),
        ("Signed in", "NOT \x1b[1mSigned in", False),
        ("Signed in", "Not\nSigned in", False),
        ("signed in", "Unsigned in", False),
        ("signed in", "un-signed in", False),
        ("signed in", "You are not yet signed in", False),
        ("signed in", "You aren\u2019t currently signed in.", False),
        ("signed in", "No longer signed in", False),
        ("sign in", "Failed to sign in", False),
        ("Signed in", "Signed in: no\n", False),
        ("Signed in", "Signed in: no: the token has expired", False),
        ("Signed in", "Signed in failed: wrong password", False),
        ("Sign in", "Sign in failed with status 401", False),
        ("Sign in", "Sign in failed: 0x80070005", False),
        ("12 passed", "12 passed failed: 0", True),
        ("signedIn", '{"signedIn": false, "user": null}', False),
        ("READY", "NOT_READY", False),
        ("0 failed", "10 failed", False),
        ("ada", "Signed in as adam", False),
        ("ada", "Signed in as ada", True),
        ("Not Signed in", "Not Signed in", True),
        ("Signed in", "Not Signed in\nSigned in as Ada", True),
        ("Signed in", "Not Signed in\r\x1b[2KSigned in", True),
        ("Signed in", "No token. Signed in", True),
        ("Signed in", "Remember me? no\nSigned in", True),
        ("Signed in", '{"log": "Notice\\nSigned in"}', True),
        ("Built", "make --no-cache Built: no errors", True),
        ("http://127.0.0.1:", "INFO Listening on http://127.0.0.1:8000", True),
        ("ログイン", "太郎でログインしました", True),
    ],
)
def test_a_text_counts_as_whole_words_that_are_not_negated(wanted, text, counts):
    capture = Capture([wanted])
    for byte in text.encode():
        os.write(capture.writer, bytes([byte]))
        capture.since()
    capture.start()

    assert bool(capture.occurrences(wanted)) == counts
    assert (matching.find(wanted.encode(), text.encode()) >= 0) == counts
    assert matching.is_in_page(wanted, text) == counts


def test_text_is_found_across_reads_and_after_a_flood():
    capture = Capture(["naïve text"])
    writer = os.dup(capture.writer)
    capture.start()
    for byte in "na\x1b[1mïve text".encode():
        os.write(writer, bytes([byte]))
        capture.since()
    with open(writer, "wb") as stream:
        stream.write(b"." * 3 * KEPT_CHARS)

    assert capture.text == "." * KEPT_CHARS
    assert [found[:2] for found in capture.occurrences("naïve text")] == [(0, 10)]


def test_no_cut_or_spelling_gives_part_of_a_secret_away():
    secrets = Secrets()
    for value in ('p@ss "word"', "line one\nline two", "ok"):
        secrets.add(value)

    echoed = 'p%40ss+%22word%22 p@ss \\"word\\" line two; ok hook'
    assert secrets.hide(echoed) == "[REDACTED] [REDACTED] [REDACTED]; [REDACTED] hook"
    assert secrets.hide_in_tail('a p@ss "word" z', 6).endswith("\n[REDACTED] z")
    assert secrets.settled_length("Enter p@s") == len("Enter ")


def test_the_example_runs_as_it_is(main):
    app = (sys.executable, "-S", EXAMPLE / "app.py")
    drill = Drill(main, EXAMPLE / "drill.yml", app=app)

    url, code = re.search(
        r"Open (\S+) and enter the code (\S+)", drill.next_gate().context
    ).groups()
    urllib.request.urlopen(url, f"user=Ada&code={code}".encode()).close()
    main.run("update", drill.next_gate().id, "--choice", "seen", "--input", "note=Hello, Ada")
    report = drill.finish()

    assert met_by(report) == ["output_text", "choice"]
    assert report["summary"] == {"passed": 6, "failed": 0, "skipped": 0}


def test_a_rewritten_file_meets_a_gate_only_with_a_new_line(main):
    (main.path / "log").write_text("first\nSigned in (yesterday)\n")
    awaited = {"file": "log", "expectText": "Signed in"}
    script = {
        "gates": [gate(**awaited, timeoutMs=1000), gate(**awaited)],
        "continueOnFailure": True,
    }
    drill = Drill(main, script)

    drill.next_gate()
    drill.tell("echo 'Signed in (yesterday)' > new; mv new log")
    drill.next_gate()
    drill.tell("echo 'Signed in (today)' > new; mv new log")

    assert met_by(drill.finish(5)) == [None, "file_text"]
