"""An effect runs at most once, as it was approved, and a person is told of any doubt."""

import os
import shutil
import signal
from pathlib import Path

import pytest

from ace_hitl import ConflictError, Effect, HitlError, InvalidInputError

from support.commands import (
    answer_by_hand,
    backup_of,
    effect,
    eventually,
    header,
    rewrite,
    script,
    shell_effect,
)

COUNT = shell_effect("echo ran >> runs")
# Says who its runner is, then holds on until the test lets it go.
HOLD = shell_effect("echo $PPID $$ > t; mv t pids; until [ -e go ]; do sleep 0.02; done; echo done")


def runs(tree):
    path = tree.path / "runs"
    return len(path.read_text().splitlines()) if path.exists() else 0


def held_pids(tree):
    eventually((tree.path / "pids").exists)
    return [int(pid) for pid in (tree.path / "pids").read_text().split()]


def escalated(tree):
    return {row["ace_hitl_id"]: row["effect"] for row in tree.run("duty").json["escalated"]}


def approve(tree, event, **how):
    return tree.json("update", event["id"], "--answer", "approve", **how)["effect"]


def test_it_runs_once_however_many_answer_and_wait(main):
    event = main.ask("Run?", *COUNT)
    waiters = [main.start_waiting(event["id"], "--json") for _ in range(2)]
    answerers = [main.start("update", event["id"], "--answer", "approve") for _ in range(4)]

    for answerer in answerers:
        answerer.finish()

    assert [waiter.finish().json["effect"]["state"] for waiter in waiters] == ["succeeded"] * 2
    main.run("consume", event["id"])
    assert runs(main) == 1
    assert (header(event["path"])["effect_state"], escalated(main)) == ("succeeded", {})


def test_a_rejection_runs_nothing_and_is_no_failure(main):
    confirmed = main.ask("Run?", *COUNT)
    free = main.ask("Name?", *shell_effect("echo ran >> runs", "{answer}"))
    assert [choice["id"] for choice in confirmed["choices"]] == ["approve", "reject"]
    assert free["choices"] == []

    for event in (confirmed, free):
        main.run("deliver", event["id"], stdin="No")
        assert main.json("wait", event["id"], code=7)["effect"]["state"] == "skipped"
    assert (runs(main), escalated(main)) == (0, {})


def test_the_answer_is_one_argument_and_stdin_and_never_shell_code(main):
    answer = "$(touch pwned); `id` 'a b' {answer} żółć"
    event = main.ask("Name?", *shell_effect('printf "%s|" "$@"; cat', "<{answer}>", "$HOME"))

    main.run("deliver", event["id"], stdin=answer, env={"LC_ALL": "C"})

    assert main.json("wait", event["id"])["effect"]["output"] == f"<{answer}>|$HOME|{answer}\n"
    assert not (main.path / "pwned").exists()


def test_the_answerer_runs_it_in_the_askers_folder_with_few_variables(main):
    agent = main.worktree("agent").below("service")
    event = agent.ask("Run?", *effect("env"), "--effect-env", "TOKEN")
    where = agent.ask("Run?", *shell_effect("pwd"))
    waiter = agent.start_waiting(event["id"], "--json", env={"TOKEN": "the agent's"})

    approve(main, event, env={"TOKEN": "the operator's", "OTHER": "private"})

    output = waiter.finish().json["effect"]["output"]
    variables = dict(line.split("=", 1) for line in output.splitlines())
    assert sorted(variables) == ["HOME", "LANG", "PATH", "TMPDIR", "TOKEN"]
    assert variables["TOKEN"] == "the operator's"
    assert approve(main, where)["output"] == f"{agent.path}\n"


def test_the_program_is_fixed_at_the_ask(main, tmp_path):
    event = main.ask("Run?", *effect("true"))
    (tmp_path / "other").mkdir()
    script(tmp_path / "other/true", "exit 3")

    assert event["effect"]["argv"] == [shutil.which("true")]
    assert approve(main, event, env={"PATH": str(tmp_path / "other")})["state"] == "succeeded"


def test_effect_on_says_which_choices_run_it(main):
    choices = ("--choice", "staging", "--choice", "later", "--choice", "no")
    echo = effect("printf", "{answer}")
    asking = ("ask", "Where?", "--provider", "local", *choices, *echo)
    for triggers in ((), ("--effect-on", "prod"), ("--effect-on", "no")):
        assert "--effect-on" in main.run(*asking, *triggers, code=2).err
    chosen, other = (main.json(*asking, "--effect-on", "staging") for _ in range(2))

    assert main.json("update", chosen["id"], "--answer", "1")["effect"]["output"] == "staging"
    main.run("update", other["id"], "--answer", "later")
    assert main.json("wait", other["id"])["effect"]["state"] == "skipped"


def test_a_mismatch_is_escalated_and_can_be_amended(main):
    event = main.ask("Version?", *COUNT, "--effect-match", r"v\d+")

    main.run("deliver", event["id"], stdin="v12 please")

    assert (escalated(main)[event["id"]]["state"], runs(main)) == ("mismatch", 0)
    main.run("deliver", event["id"], "--amend", stdin="v12")
    assert (escalated(main), runs(main)) == ({}, 1)
    main.run("deliver", event["id"], "--amend", stdin="v13", code=4)


def test_a_pattern_that_never_ends_is_a_mismatch(main):
    event = main.ask("Word?", *COUNT, "--effect-match", "(a+)+b")
    result = main.run("deliver", event["id"], stdin="a" * 60).json["effect"]
    assert (result["state"], runs(main)) == ("mismatch", 0)
    assert "simplify" in result["detail"]


def test_a_failure_stays_in_duty_archived_or_not_until_acknowledged(main):
    event = main.ask("Run?", *shell_effect("echo ran >> runs; echo broke >&2; exit 3"))
    main.run("update", event["id"], "--answer", "approve", "--move-to", "archive")

    failed = main.run("wait", event["id"], code=8)

    assert "failed (exit status 3)" in failed.out
    assert "Effect output: broke" in failed.out
    assert escalated(main)[event["id"]]["exit_status"] == 3
    main.run("duty", "--ack", event["request_id"])
    main.run("consume", event["id"], code=8)
    assert (escalated(main), runs(main)) == ({}, 1)
    main.run("duty", "--ack", main.create()["id"], code=4)


def test_a_timeout_ends_the_whole_process_group(main):
    os.mkfifo(main.path / "pipe")
    code = "(trap '' TERM; echo up; sleep 600) > pipe & wait"
    event = main.ask("Run?", *shell_effect(code), "--effect-timeout-s", "2")

    with open(os.open(main.path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb", 0) as pipe:
        assert approve(main, event)["state"] == "timed_out"
        assert pipe.read(3) == b"up\n"
        eventually(lambda: pipe.read(1) == b"")  # No writer is left alive.
    assert event["id"] in escalated(main)


def test_output_is_bounded_and_keeps_its_end(main):
    event = main.ask("Run?", *shell_effect("yes | head -c 3000000; printf 'end \\377'"))
    output = approve(main, event)["output"]
    assert output.startswith("[earlier output was cut]")
    assert output.endswith("y\nend \ufffd")
    assert len(output) < 17 * 1024


def test_it_outlives_the_answerer_and_the_wait_ends_only_after_it(main):
    event = main.ask("Run?", *HOLD)
    answerer = main.start("update", event["id"], "--answer", "approve", start_new_session=True)
    held_pids(main)

    os.killpg(answerer.process.pid, signal.SIGHUP)
    answerer.finish(-signal.SIGHUP)

    assert "has not ended yet" in main.run("wait", event["id"], "--timeout", "0.1", code=5).err
    main.run("update", event["id"], "--add", "tags=unlocked")
    waiter = main.start_waiting(event["id"], "--json")
    (main.path / "go").touch()
    assert waiter.finish().json["effect"]["output"] == "done\n"


def test_a_runner_that_dies_leaves_it_unknown_and_never_run_again(main):
    event = main.ask("Run?", *HOLD)
    waiter = main.start_waiting(event["id"], "--json")
    answerer = main.start("update", event["id"], "--answer", "approve")

    for pid in held_pids(main):
        os.kill(pid, signal.SIGKILL)

    answerer.finish()
    assert waiter.finish(8).json["effect"]["state"] == "unknown"
    (main.path / "pids").unlink()
    main.run("update", event["id"], "--answer", "approve")
    main.run("consume", event["id"], code=8)
    assert escalated(main)[event["id"]]["state"] == "unknown"
    assert not (main.path / "pids").exists()


def test_after_a_hand_edit_only_the_requesters_wait_runs_it(main):
    agent = main.worktree("agent")
    event = agent.ask("Run?", *COUNT)
    answer_by_hand(event["path"], "approve")

    assert main.show(event["id"])["effect"]["state"] == "due"
    for reading in ("list", "pending", "states", "duty"):
        agent.run(reading)
    assert "waits for the requester" in main.run("wait", event["id"], "--timeout", ".2", code=5).err
    assert runs(agent) == 0
    assert agent.run("consume", event["id"]).json["effect"]["state"] == "succeeded"
    assert runs(agent) == 1


def test_losing_the_record_never_runs_it_again(main):
    event = main.ask("Run?", *COUNT)
    pending = Path(event["path"]).read_text()
    approve(main, event)
    for folder in (main.store / ".state", backup_of(main).parent):
        shutil.rmtree(folder)
    assert main.json("wait", event["id"])["effect"]["state"] == "succeeded"

    for folder in (main.store / ".state", backup_of(main).parent):
        shutil.rmtree(folder)
    Path(event["path"]).write_text(pending)
    answer_by_hand(event["path"], "approve")

    assert main.json("wait", event["id"], code=8)["effect"]["state"] == "unknown"
    assert runs(main) == 1


def test_an_edited_effect_cannot_be_approved(main):
    event = main.ask("Run?", *effect("touch", "harmless"))
    rewrite(event["path"], "harmless", "harmful")

    main.run("deliver", event["id"], stdin="approve", code=4)
    answer_by_hand(event["path"], "approve")

    assert (
        "changed since it was asked" in main.run("wait", event["id"], "--timeout", "1", code=5).err
    )
    assert not list(main.path.glob("harm*"))


@pytest.mark.parametrize(
    "argv",
    [
        ["./job"],
        ["sh", "job"],
        ["env", "A=b", "./job"],
        ["sh", "-c", "true && ./job prod"],
        ["true"],
    ],
    ids=" ".join,
)
def test_a_changed_script_or_pin_refuses_the_approval(main, hitl, argv):
    job = script(main.path / "job", "true")
    pins = ["job"] if argv == ["true"] else []
    event = hitl.ask("Run?", effect=Effect(argv), pins=pins, provider="local")
    script(job, "echo ran >> runs")

    with pytest.raises(ConflictError, match=f"pinned file changed.*{job}"):
        hitl.answer(event.id, "approve")
    assert str(job) in hitl.show(event.id).problem
    assert hitl.answer(event.id, "reject").effect.state == "skipped"


def test_data_files_and_installed_programs_are_not_pinned(main):
    (main.path / "runs").touch()
    assert main.ask("Run?", *shell_effect('echo ran >> "$1"', "runs"))["pins"] == []


def test_pins_are_checked_again_just_before_the_start(main):
    job = script(main.path / "job", "true")
    event = main.ask("Run?", *effect(job))
    answer_by_hand(event["path"], "approve")
    assert main.show(event["id"])["effect"]["state"] == "due"

    script(job, "echo ran >> runs")

    assert main.json("wait", event["id"], code=8)["effect"]["state"] == "blocked"
    assert runs(main) == 0


def test_it_runs_in_its_folder_or_not_at_all(main):
    folder = main.below("gone").path
    event = main.ask("Run?", *effect("touch", main.path / "runs"), "--effect-cwd", folder)
    folder.rmdir()

    assert f"{folder} is gone" in main.run("update", event["id"], "--answer", "y", code=4).err
    assert main.show(event["id"])["changes"] is None, "there is nothing to accept"
    assert not (main.path / "runs").exists()


@pytest.mark.parametrize("part", ["file", "folder", "store", "state"])
def test_nothing_runs_from_an_event_that_others_can_write(main, part):
    event = main.ask("Run?", *COUNT)
    file = Path(event["path"])
    state = main.store / ".state" / event["id"]
    path = {"file": file, "folder": file.parent, "store": main.store, "state": state}[part]
    path.chmod(path.stat().st_mode | 0o002)

    result = approve(main, event)

    assert (result["state"], runs(main)) == ("blocked", 0)
    assert f"other users can write {path}" in result["detail"]


def test_a_loose_umask_does_not_expose_an_event(main):
    os.umask(0)
    assert approve(main, main.ask("Run?", *COUNT))["state"] == "succeeded"


def test_show_gives_the_whole_effect_with_nothing_hidden(main):
    event = main.ask("Run?", *effect("printf", "a b", "safe\r\x1b[2K\nrm \u202e", "x" * 3000))
    line = rf"Effect: {shutil.which('printf')} 'a b' $'safe\r\x1b[2K\nrm \u202e' {'x' * 3000}"

    assert f"\n{line}\n" in main.run("show", event["id"]).out
    assert f"{line}\n" in main.on_terminal("pending")


@pytest.mark.parametrize(
    ("declared", "cause"),
    [
        (Effect(()), "--effect-arg"),
        (Effect(("true", " ")), "not all blank"),
        (Effect(("make deploy",)), "its own --effect-arg"),
        (Effect(("{answer}",)), "cannot come from"),
        (Effect(("true",), cwd="missing"), "--effect-cwd"),
        (Effect(("true",), match="("), "no regular expression"),
        (Effect(("true",), match="[[:alpha:]]+"), "Python's syntax"),
        (Effect(("true",), match="(?a)(?u)x"), "Python's syntax"),
        (Effect(("true",), timeout_s=1e6), "at most 24h"),
        (Effect(("true",), env=("TOKEN=secret",)), "without a value"),
    ],
)
def test_a_bad_effect_is_refused_before_anything_is_written(main, hitl, declared, cause):
    with pytest.raises(InvalidInputError, match=cause):
        hitl.ask("Run?", effect=declared, provider="local")
    assert not main.store.exists()


def test_a_runner_that_is_always_killed_before_the_start_ends_the_wait(main, hitl, monkeypatch):
    event = main.ask("Run?", *COUNT)
    answer_by_hand(event["path"], "approve")

    with monkeypatch.context() as doomed:
        doomed.setattr("sys.executable", str(script(main.path / "python", "kill -9 $$")))
        with pytest.raises(HitlError, match="keeps being killed"):
            hitl.consume(event["id"])

    assert (hitl.consume(event["id"]).effect.state, runs(main)) == ("succeeded", 1)
