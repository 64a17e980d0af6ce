"""Reading processes, from /proc on Linux and from `ps` elsewhere."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from ace_hitl.system import processes

from support.commands import eventually
from support.terminal import spawn


@pytest.mark.skipif(
    not (os.path.isdir("/proc/self") and os.path.exists("/bin/ps")), reason="needs both"
)
def test_ps_agrees_with_proc(monkeypatch):
    def without_proc(read, *arguments):
        with monkeypatch.context() as patch:
            patch.setattr(processes, "HAS_PROC", False)
            return read(*arguments)

    with spawn("sh", ["-c", "echo ready; read line"]) as child:
        child.expect("ready")
        by_ps, by_proc = without_proc(processes.find, child.pid), processes.find(child.pid)

        assert (by_proc.parent, by_proc.foreground) == (os.getpid(), child.pid)
        for fact in ("pid", "parent", "group", "foreground", "command"):
            assert getattr(by_ps, fact) == getattr(by_proc, fact)
        assert by_ps.name in [each.name for each in without_proc(processes.every)]

    with subprocess.Popen(["true"]) as zombie:
        os.waitid(os.P_PID, zombie.pid, os.WEXITED | os.WNOWAIT)
        assert not (without_proc(processes.find, zombie.pid) or processes.find(zombie.pid))
    assert not (without_proc(processes.find, zombie.pid) or processes.find(zombie.pid))


@pytest.mark.skipif(not processes.HAS_PROC, reason="only Linux shows it as a zombie")
def test_one_that_has_lost_only_its_first_thread_is_alive():
    code = "import ctypes, os, threading; threading.Thread(target=os.read, args=(0, 1)).start()"
    argv = [sys.executable, "-c", f"{code}; ctypes.CDLL(None).pthread_exit(0)"]
    with subprocess.Popen(argv, stdin=subprocess.PIPE) as child:
        eventually(lambda: ") Z " in Path(f"/proc/{child.pid}/stat").read_text())
        assert processes.is_alive(processes.find(child.pid).name)


def test_a_reused_pid_is_another_process():
    assert processes.is_alive(processes.own_name())
    assert not processes.is_alive(f"{os.getpid()}@0")


@pytest.mark.parametrize(
    ("command", "is_prompt"),
    [
        ("-zsh", True),
        ("/usr/bin/fish -l", True),
        ("bash --rcfile /etc/rc -i", True),
        ("sh", True),
        ("bash -lc agent --resume", False),
        ("/bin/sh ./agent.sh", False),
        ("ssh", False),
        ("agent", False),
    ],
)
def test_a_shell_with_nothing_to_run_is_a_prompt(command, is_prompt):
    assert processes.Process(1, 0, 1, 1, "0", command).is_prompt is is_prompt
