"""`update --resume` reaches an agent that is not waiting, once. The agents here are stand-ins."""

import os
import signal
from pathlib import Path

import pytest

from support.commands import eventually, header, rewrite, script

COUNT = ("--resume", "echo ran >> runs")
HOLD = "touch began; until [ -e go ] || [ ! -e began ]; do sleep 0.02; done"


def resume(tree, event, answer="Go on", code=0):
    return tree.run("update", event["id"], "--answer", answer, "--resume", code=code)


def assigned(tree, provider, *options):
    sessions = tree.below(".ace-local/assign/a1/sessions").path
    (sessions / "020-session.yml").write_text(f"provider: {provider}\nmodel: m\nsession_id: s-20\n")
    (sessions / "030-session.yml").write_text("provider: other\nsession_id: s-30\n")
    return tree.create("Which?", "--assignment", "a1@x", "--step", "020.01", *options)


def test_a_command_is_printed_and_runs_once_in_the_events_worktree(main):
    agent = main.worktree("agent")
    event = agent.below("src").create("Which?", *COUNT)
    rivals = [main.start("update", event["id"], "--answer", "Go on", "--resume") for _ in range(4)]

    outputs = [rival.finish().out for rival in rivals]

    assert (agent.path / "runs").read_text() == "ran\n"
    [dispatched] = [output for output in outputs if "skipped" not in output]
    assert dispatched.splitlines()[1:] == [
        f"Running: bash -lc 'echo ran >> runs'  (in {agent.path})",
        "Resume dispatched: mode=command details=resume_instructions",
        "HITL event archived after successful dispatch.",
    ]
    shown = main.show(event["id"])
    assert (shown["folder"], shown["answer"], shown["refused"]) == ("archive", "Go on", [])
    assert header(shown["path"])["resume_dispatch_status"] == "dispatched"
    assert "Go on\n\n## Resume Dispatch\n\nWork resumed at" in Path(shown["path"]).read_text()


@pytest.mark.parametrize(
    ("provider", "arguments"), [("Codex", "exec resume s-20"), ("claude", "-p --resume s-20")]
)
def test_a_session_gets_the_answer_on_stdin_even_a_rejection(main, bin_dir, provider, arguments):
    script(bin_dir / provider.lower(), 'echo "$@" > called; cat >> called')
    event = assigned(main, provider, *COUNT)

    output = resume(main, event, "No, stop").out

    called = (main.path / "called").read_text()
    assert called.startswith(f"{arguments}\nHITL event answer received.\nid: {event['id']}\n")
    assert "step: 020.01\n" in called
    assert "\nanswer:\nNo, stop\n" in called
    assert f"mode=session details={provider}:s-20" in output
    assert not (main.path / "runs").exists()


def test_a_failed_session_falls_back_to_the_command(main, bin_dir):
    script(bin_dir / "codex", "echo expired; exit 1")
    resumed = resume(main, assigned(main, "codex", *COUNT))
    assert "mode=command" in resumed.out
    assert "expired" in resumed.err


@pytest.mark.parametrize("answer", ["no", "Reject: too risky", "No, leave it"])
def test_no_command_runs_after_a_rejection(main, answer):
    assert "was not run" in resume(main, main.create("Which?", *COUNT), answer).out
    assert not (main.path / "runs").exists()


def test_a_slash_command_is_shown_and_an_absolute_path_is_run(main):
    slash = assigned(main, "codex", "--resume", "/as-drive a1; touch runs")
    program = main.create("Which?", "--resume", script(main.path / "job", "touch done"))

    assert "Give it to the agent: /as-drive a1; touch runs" in resume(main, slash).out
    resume(main, program)
    assert ((main.path / "runs").exists(), (main.path / "done").exists()) == (False, True)


def test_a_live_waiter_gets_the_answer_instead_but_a_dead_one_does_not_count(main):
    live, dead = main.create("Live", *COUNT), main.create("Dead", *COUNT)
    waiter = main.start_waiting(live["id"])
    main.start_waiting(dead["id"]).kill()

    assert "Resume dispatch skipped" in resume(main, live).out
    assert "Resume: echo ran >> runs\n" in waiter.finish().out
    assert not (main.path / "runs").exists()
    assert "Resume dispatched" in resume(main, dead).out


def test_with_nothing_to_resume_it_says_so(main):
    event = main.create()
    assert "without an answer" in main.run("update", event["id"], "--resume", code=5).err
    assert "Nothing to resume" in resume(main, event).out
    assert main.json("update", event["id"], "--resume")["resume"]["status"] == "nothing"


def test_a_failure_keeps_the_answer_and_can_be_tried_again(main):
    event = main.create("Which?", "--resume", "test -e fixed || { echo broke; exit 1; }")

    assert "Resume command failed: broke" in resume(main, event, code=1).err

    fields = header(event["path"])
    assert (fields["status"], fields["resume_dispatch_status"]) == ("answered", "failed")
    (main.path / "fixed").touch()
    assert "Resume dispatched" in main.run("update", event["id"], "--resume").out


def test_a_command_that_changed_after_the_answer_is_not_run(main):
    event = main.create("Which?", "--resume", "touch harmless")
    main.run("update", event["id"], "--answer", "Go on")
    main.run("update", event["id"], "--set", "resume_instructions=touch harmful", code=2)
    rewrite(event["path"], "harmless", "harmful")

    main.run("update", event["id"], "--resume", code=4)

    assert not list(main.path.glob("harm*"))


def test_a_command_may_leave_an_agent_in_the_background(main):
    event = main.create("Which?", "--resume", f"({HOLD}) &")
    try:
        assert "Resume dispatched" in resume(main, event).out
    finally:
        (main.path / "go").touch()


@pytest.mark.parametrize(
    ("ending", "then"), [(signal.SIGINT, "Resume dispatched"), (signal.SIGKILL, "may have run")]
)
def test_a_dispatch_that_is_cut_off_is_not_passed_off_as_done(main, ending, then):
    event = main.create("Which?", "--resume", HOLD)
    first = main.start("update", event["id"], "--answer", "Go", "--resume", start_new_session=True)
    eventually((main.path / "began").exists)

    os.killpg(first.process.pid, ending)
    first.finish(None)

    (main.path / "go").touch()
    assert then in main.run("update", event["id"], "--resume").out
