"""A real tmux server of the test's own, with an agent that asks from its pane."""

import json
import shlex
import shutil
import subprocess
import sys

import pytest

from support.commands import COMMAND, eventually

# Like a real agent, it runs its tools with no terminal, and reads lines from its own.
AGENT = """\
import os, subprocess, sys
with open("../asking", "w") as out:
    subprocess.run(sys.argv[1:], stdout=out, check=True, start_new_session=True)
os.rename("../asking", "../asked")
while (line := sys.stdin.readline()) not in ("", "quit\\n"):
    with open("../received", "a") as received:
        received.write(line)
"""
ASK = shlex.join([COMMAND, "ask", "Go ahead?", "--provider", "auto", "--json"])
ASK_AND_PUBLISH = f"{ASK} > ../asking; mv ../asking ../asked"
SHELL = "bash --norc --noprofile"
PANE = "%0"


class Tmux:
    def __init__(self, folder, main):
        self.folder, self.main, self.socket = folder, main, folder / "tmux"
        (folder / "agent.py").write_text(AGENT)
        self.agent = f"{shlex.join([sys.executable, str(folder / 'agent.py')])} {ASK}"

    def __call__(self, *arguments, check=True):
        argv = ["tmux", "-S", self.socket, "-f", "/dev/null", *arguments]
        done = subprocess.run(argv, check=check, capture_output=True, text=True)
        return done.stdout.strip()

    def start(self, command=SHELL):
        self("new-session", "-d", "-x", "400", "-c", self.main.path, "sh", "-c", f"exec {command}")

    def stop(self):
        self("kill-server", check=False)
        self.socket.unlink(missing_ok=True)

    def type(self, line):
        self("send-keys", "-t", PANE, "-l", line, ";", "send-keys", "-t", PANE, "Enter")

    def asked(self):
        path = self.folder / "asked"
        eventually(path.exists)
        event = json.loads(path.read_text())
        path.unlink()
        return event

    def start_agent(self):
        self.start()
        self.type(self.agent)
        return self.asked()

    def received(self):
        """All that the agent has read. A last line of ours shows that nothing is under way."""
        path = self.folder / "received"
        self.type("over")
        eventually(lambda: path.exists() and path.read_text().endswith("over\n"))
        return path.read_text().removesuffix("over\n")

    def await_program(self, name):
        eventually(lambda: self("display", "-p", "-t", PANE, "#{pane_current_command}") == name)

    def screen(self):
        """What the pane shows, once the terminal has echoed all that was sent to it."""
        self.type("# over")
        return eventually(lambda: "# over" in (text := self("capture-pane", "-p")) and text)


@pytest.fixture
def tmux(tmp_path, main, monkeypatch):
    assert shutil.which("tmux"), "These tests need tmux. Install it."
    monkeypatch.setenv("HISTFILE", "")  # Or a dying shell writes into HOME as it is removed.
    server = Tmux(tmp_path, main)
    yield server
    server.stop()
