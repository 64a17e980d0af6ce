"""As in a sandbox on macOS: no /proc, a `ps` that may not run, and a ceiling on open files."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.commands import COMMAND, TIMEOUT_S, Result, Running, eventually
from support.drills import is_alive, shell
from support.hooks import Host
from support.sandbox import BWRAP
from support.server import Server

NO_PS = ["--dev-bind", "/", "/", "--tmpfs", "/proc"]
NO_PS += ["--ro-bind", os.devnull, os.path.realpath("/bin/ps")]
CEILING = """
import resource

real, hard = resource.setrlimit, resource.getrlimit(resource.RLIMIT_NOFILE)[1]
real(resource.RLIMIT_NOFILE, (256, hard))

def setrlimit(which, limits):
    if limits[0] > {}:
        raise ValueError("current limit exceeds maximum limit")
    real(which, limits)

resource.setrlimit = setrlimit
"""
# An agent that runs one hook for each line of its input, and prints the hook's status.
AGENT = """
import subprocess, sys
for line in sys.stdin:
    options, _, given = line.partition("|")
    hook = subprocess.run([*sys.argv[1:], *options.split()], input=given.encode())
    print(hook.returncode, flush=True)
"""


def without_ps(tree, *arguments, code=0):
    argv = [BWRAP, *NO_PS, COMMAND, *arguments]
    done = subprocess.run(argv, cwd=tree.path, capture_output=True, timeout=TIMEOUT_S)
    return Result(done.returncode, done.stdout, done.stderr).expect(code)


def test_a_drill_runs_and_stops_its_programs_without_ps(main):
    app = "sleep 60 & echo $! > helper; echo ready; wait"
    steps = {"ready": {"expectText": "ready"}, "checks": [shell("true")]}
    (main.path / "drill.json").write_text(json.dumps(steps))

    without_ps(main, "drill", "run", "--script", "drill.json", "--", "sh", "-c", app)

    assert not is_alive(int((main.path / "helper").read_text()))


def test_an_agent_without_ps_is_woken_and_its_end_is_seen(main, hitl, started):
    def arrival():
        inside = without_ps(main, "session", "list", "--json").json
        return [session["hears"] for session in (*inside, *main.json("session", "list"))]

    host, pipes = Host(main), dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    argv = [BWRAP, *NO_PS, sys.executable, "-c", AGENT, COMMAND, "hook", "claude"]
    started.append(agent := subprocess.Popen(argv, env=os.environ | host.env, bufsize=0, **pipes))
    agent.stdin.write(b"|%s\n--wake|%s\n" % (host.stdin("Stop"), host.stdin("Stop")))
    eventually(lambda: arrival() == ["now", "now"])

    hitl.sessions.tell("s-1", "Wake up")

    assert [agent.stdout.readline() for _ in range(2)] == [b"0\n", b"2\n"]
    Running(agent).finish()
    assert {"now", "after_tool"}.isdisjoint(arrival())


@pytest.mark.parametrize("ceiling", [0, 1024])
def test_a_server_takes_as_many_files_as_it_may(main, hitl, tmp_path, ceiling):
    (tmp_path / "sitecustomize.py").write_text(CEILING.format(ceiling))
    events = [hitl.ask(f"Number {number}?", provider="local") for number in range(2)]

    with Server(main, env={"PYTHONPATH": str(tmp_path)}) as server:
        limits = Path(f"/proc/{server.running.process.pid}/limits").read_text()
        files = int(limits.partition("Max open files")[2].split()[0])
        assert ceiling / 2 < files <= max(ceiling, 256)
        for event in events:
            server.poll(f"/events/{event.id}/wait", {"timeout": 600})
        eventually(lambda: all(hitl.show(event.id).waiting for event in events))
