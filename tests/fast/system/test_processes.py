"""Reading processes, from /proc on Linux and from `ps` elsewhere."""

import os
import subprocess

import pexpect
import pytest

from ace_hitl.system import processes


@pytest.mark.skipif(
    not (os.path.isdir("/proc/self") and os.path.exists("/bin/ps")), reason="needs both"
)
def test_ps_agrees_with_proc():
    with pexpect.spawn("sh", ["-c", "echo ready; read line"]) as child:
        child.expect("ready")
        by_ps, by_proc = processes._from_ps(child.pid), processes._from_proc(child.pid)

        assert (by_proc.parent, by_proc.foreground) == (os.getpid(), child.pid)
        assert by_ps._replace(started="") == by_proc._replace(started="")
        assert by_ps.name == processes._from_ps(child.pid).name

    with subprocess.Popen(["true"]) as zombie:
        os.waitid(os.P_PID, zombie.pid, os.WEXITED | os.WNOWAIT)
        assert processes._from_ps(zombie.pid) is processes._from_proc(zombie.pid) is None
    assert processes._from_ps(zombie.pid) is processes._from_proc(zombie.pid) is None


def test_a_reused_pid_is_another_process():
    assert processes.is_alive(processes._read(os.getpid()).name)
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
