"""Hooks, the pinned app, and the clean-up after every kind of ending."""

import os
import signal
import socket
import sys
from pathlib import Path

import pytest

from support.commands import eventually
from support.drills import TEARDOWN, Drill, free_port, gate, is_alive, server, shell, statuses

ON_LINUX = pytest.mark.skipif(sys.platform != "linux", reason="only Linux lets orphans be adopted")


def test_a_failed_setup_starts_nothing_and_teardown_honours_always(main):
    (main.path / "sub").mkdir()
    steps = {
        "setup": [
            {"name": "No shell", "run": "printf", "args": ["%s", "$HOME; *"]},
            shell("pwd; yes | head -c 300000 >&2; exit 3", cwd="sub"),
            shell("true"),
        ],
        "gates": [gate()],
        "teardown": [
            {"name": "Missing", "run": "no-such-program"},
            shell("true"),
            TEARDOWN[0] | {"always": True},
        ],
    }
    drill = Drill(main, steps)
    report = drill.finish(1)

    assert " ".join(statuses(report).values()) == (
        "passed failed skipped skipped skipped skipped failed skipped passed"
    )
    literal, failed, _ = report["script"]["setup"]
    assert literal["stdout"] == "$HOME; *"
    assert (failed["exitCode"], failed["stdout"]) == (3, f"{main.path}/sub\n")
    assert 65_536 <= len(failed["stderr"]) < 65_600
    assert report["failure"]["phase"] == "script-setup-2"
    assert drill.torn_down


def test_a_hook_may_leave_a_service_running_unless_it_runs_out_of_time(main):
    service = shell("sleep 60 & echo $! > service")
    slow = shell("sleep 60 & echo $! > helper; wait", timeoutMs=1000)
    teardown = [shell("kill $(cat service)")]
    drill = Drill(main, {"setup": [service, slow], "teardown": teardown}, app=())
    report = drill.finish(1)

    assert list(statuses(report).values()) == ["passed", "failed", "passed"]
    assert report["status"] == "timed_out"
    assert not is_alive(drill.pid("helper"))


def test_every_check_runs_and_a_failed_one_fails_the_drill(main):
    checks = [
        shell("echo one", expectText="two"),
        {"name": "File", "file": "missing", "timeoutMs": 50},
        shell("true"),
    ]
    report = Drill(main, {"checks": checks}).finish(1)

    assert [entry["status"] for entry in report["script"]["checks"]] == ["failed"] * 2 + ["passed"]


@pytest.mark.parametrize(
    ("app", "status", "cause"),
    [
        (["no-such-program"], "error", "'no-such-program' could not start: No such file"),
        (["sh", "-c", "echo up; exit 4"], "failed", "The app exited with status 4."),
        (["sleep", "60"], "timed_out", "Waited 1s in vain for 'ready' in the app's output."),
    ],
)
def test_an_app_that_never_gets_ready(main, app, status, cause):
    steps = {"ready": {"expectText": "ready"}, "gates": [gate()]}
    limit = "1" if status == "timed_out" else "60"
    drill = Drill(main, steps, "--timeout-seconds", limit, app=app)
    report = drill.finish(1)

    assert (report["status"], statuses(report)["gate-1"]) == (status, "skipped")
    assert cause in drill.result.err
    assert drill.torn_down


@pytest.mark.parametrize("ending", ["exit 0", "sleep 60 & kill -9 $$"])
def test_the_apps_death_withdraws_the_gate(main, ending):
    drill = Drill(main, {"gates": [gate(expectText="Hi"), gate()], "continueOnFailure": True})

    event = drill.next_gate()
    drill.order(ending)
    report = drill.finish(1)

    assert drill.hitl.show(event.id).cancel_reason.startswith("The app ")
    assert (report["failure"]["code"], statuses(report)["gate-2"]) == ("app_lost", "skipped")
    assert drill.torn_down


def test_a_server_that_its_supervisor_restarts_is_not_the_pinned_one(main):
    port = free_port()
    drill = Drill(main, {"gates": [gate()]}, "--url", f"http://127.0.0.1:{port}/")

    drill.order(f"{server(port)} & echo $! > server")
    event = drill.next_gate()
    drill.order(f"kill $!; wait; {server(port)} &")
    report = drill.finish(1)

    assert report["app"]["serverPids"] == [drill.pid("server")]
    assert "which served --url, has ended" in drill.hitl.show(event.id).cancel_reason


def test_a_stranger_on_the_apps_port_fails_the_drill_and_is_left_alone(main):
    port = free_port()
    app = f"""
import http.server, signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
with http.server.HTTPServer(("127.0.0.1", {port}), http.server.SimpleHTTPRequestHandler) as server:
    print(__import__("os").getpid(), file=open("server", "w"), flush=True)
    server.handle_request()
    signal.sigwait([signal.SIGUSR1])
print("closed")
signal.pause()
"""
    options = ("--url", f"http://127.0.0.1:{port}/")
    drill = Drill(main, {"gates": [gate()]}, *options, app=(sys.executable, "-S", "-c", app))

    drill.next_gate()
    os.kill(drill.pid("server"), signal.SIGUSR1)
    drill.prints("| closed")
    with socket.create_server(("127.0.0.1", port)):
        assert "The app was replaced" in drill.finish(1)["failure"]["message"]
        again = Drill(main, {"gates": [gate()]}, *options).finish(1)
    assert f"Port {port} is in use" in again["failure"]["message"]


@ON_LINUX
def test_the_whole_tree_is_stopped_even_a_daemon_that_ignores_sigterm(main):
    daemon = (
        "import os, signal; os.fork() and os._exit(0); os.setsid(); "
        "signal.signal(15, signal.SIG_IGN); print(os.getpid(), flush=True); signal.pause()"
    )
    drill = Drill(main, {"gates": [gate()]})

    drill.order(f"env -i {sys.executable} -S -c '{daemon}' > daemon; sleep 60 & echo $! > child")
    pids = [drill.pid("daemon"), drill.pid("child")]
    drill.pass_gate()
    drill.finish()

    assert not any(map(is_alive, pids))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_withdraws_the_gate_and_leaves_teardown_and_a_report(main, number):
    drill = Drill(
        main, {"gates": [gate(), gate()]}, start_new_session=True, preexec_fn=heed_signals
    )

    event = drill.next_gate()
    os.killpg(drill.process.pid, number)
    report = drill.finish(130)

    assert list(statuses(report).values()) == ["passed", "failed", "skipped", "passed", "passed"]
    assert report["status"] == "interrupted"
    assert number.name in drill.hitl.show(event.id).cancel_reason
    assert drill.torn_down


def heed_signals():
    """The tests themselves may be running under nohup, or in the background."""
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


def test_ctrl_c_ends_a_setup_hook_and_a_second_one_a_teardown_hook(main):
    steps = {
        "setup": [shell("echo $$ > setup; exec sleep 60")],
        "teardown": [shell("echo $$ > teardown; exec sleep 60"), TEARDOWN[0] | {"always": True}],
    }
    drill = Drill(main, steps, app=(), preexec_fn=heed_signals)

    for name in ("setup", "teardown"):
        pid = drill.pid(name)
        drill.process.send_signal(signal.SIGINT)
        eventually(lambda pid=pid: not is_alive(pid))

    assert list(statuses(drill.finish(130)).values()) == ["failed", "failed", "passed"]


def test_a_killed_drill_takes_its_app_along_and_leaves_no_old_report(main):
    (main.path / "report.json").write_text('{"status": "passed"}')
    drill = Drill(main, {"gates": [gate()]})

    drill.order("sleep 60 & echo $! > child")
    child, event = drill.pid("child"), drill.next_gate()
    drill.process.kill()

    eventually(lambda: not is_alive(child))
    assert event.expires_at
    assert not (main.path / "report.json").exists()


def test_a_gate_that_is_deleted_fails(main):
    drill = Drill(main, {"gates": [gate()]})

    event = drill.next_gate()
    eventually(lambda: "waiter_pid" in drill.hitl.content(event.id))
    Path(event.path).parent.rename(main.path / "elsewhere")

    assert drill.finish(1)["status"] == "error"
    assert drill.torn_down


def test_an_app_that_floods_its_output_delays_nothing_and_fills_no_log(main):
    drill = Drill(main, {"gates": [gate(expectText="needle")]})

    drill.order("yes hay | head -c 1000000; echo needle; yes")
    report = drill.finish()

    assert len(drill.result.err) < 30_000
    assert len(report["command"]["output"]) < 66_000
