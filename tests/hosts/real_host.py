"""What the three hosts' harnesses share: the set-up, a headless run and a terminal."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from hosts.mock_model import HOST_TIMEOUT_S, Call
from support.commands import Result
from support.policy import write_policy

PROGRAMS = Path(__file__).with_name("node_modules") / ".bin"
_REPEAT_S = 1


def until(look, failure=lambda: "the awaited state never came"):
    deadline = time.monotonic() + HOST_TIMEOUT_S
    while not (value := look()):
        assert time.monotonic() < deadline, failure()
        time.sleep(0.05)
    return value


def the_question(hitl):
    """The one open event, once its asker waits for it."""
    [event] = until(lambda: [event for event in hitl.pending(scope="all") if event.waiting])
    return event


def processes_in(tree):
    """The command lines that run in this worktree, as a host's hooks and servers do."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (process / "cwd").readlink() == tree.path:
                found.append((process / "cmdline").read_text().replace("\0", " "))
    return found


class Host:
    """A pinned host with its mock model. Leaving the `with` block ends all that it started."""

    name: str
    hooks_file: str
    ticks_per_second = 1
    # Events for which the host refuses a higher limit.
    hurried = ()
    # The options that make a headless run wait for a slow MCP server.
    awaiting_servers = ()

    def __init__(self, model, main, tree, home):
        self.model, self.main, self.tree, self.home = model, main, tree, home
        self.program = PROGRAMS / self.name
        assert self.program.exists(), "make test-hosts installs the hosts"
        self.faults = home / "hook-faults.log"
        self.env = {"ACE_HITL_HOOK_SLACK": "30", "ACE_HITL_HOOK_LOG": str(self.faults)}
        self._cleanup = ExitStack()
        self._cleanup.enter_context(model)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    def plug_in(self, *options):
        """`init` in the main checkout, and then what the host itself asks of a user."""
        if "--approvals" in options and not (self.main.path / ".ace/hitl/policy.yml").exists():
            write_policy(self.main.path, "# Everything asks.\n", trusted=False)
        self.main.run("init", "--agent", self.name, *options)
        for tree in (self.main, self.tree):
            self._raise_limits(tree.path / self.hooks_file)
        self.trust()

    def trust(self):
        raise NotImplementedError

    def allow_our_command(self):
        """Lets the model run `ace-hitl ask` in its shell, where that needs the user's leave."""

    def _raise_limits(self, path):
        """On a busy machine, the host would cut off a hook that is merely slow."""
        if not path.exists():
            return
        settings = json.loads(path.read_text())
        for groups in (on for event, on in settings["hooks"].items() if event not in self.hurried):
            for hook in (hook for group in groups for hook in group["hooks"]):
                hook["timeout"] = max(hook["timeout"], HOST_TIMEOUT_S * self.ticks_per_second)
        path.write_text(json.dumps(settings))

    @staticmethod
    def tool(name, **arguments):
        return Call(name, arguments, "ace-hitl")

    def spawn(self, *arguments, stdin=subprocess.DEVNULL):
        process = subprocess.Popen(
            [self.program, *arguments],
            cwd=self.tree.path,
            env=os.environ | self.env,
            start_new_session=True,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        self._cleanup.enter_context(process)
        run = Headless(process)
        self._cleanup.callback(run.end)
        return run

    def on_terminal(self, *arguments):
        terminal = Terminal([self.program, *arguments], self.tree.path, os.environ | self.env)
        self._cleanup.callback(terminal.close)
        return terminal


class Headless:
    """A run in the background."""

    def __init__(self, process):
        self.process = process

    def finish(self):
        out, err = self.process.communicate(timeout=HOST_TIMEOUT_S)
        return Result(self.process.returncode, out, err).expect(0)

    def end(self):
        # The whole group, as the npm command is only a launcher.
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)


class Terminal:
    """A host's own interface, in a private tmux server, which draws the screen for us."""

    def __init__(self, command, folder, env):
        # Not in the test's folder, whose path may be too long for a socket.
        self._folder = tempfile.mkdtemp(prefix="hitl-", dir="/tmp")
        self._command = ["tmux", "-u", "-f", os.devnull, "-S", f"{self._folder}/tmux"]
        self._env = env
        keep_last_screen = ["set-option", "-g", "remain-on-exit", "on", ";"]
        size = ["-x", "160", "-y", "60"]
        # With no pane to type into, only the hooks can bring news.
        command = ["env", "-u", "TMUX", "-u", "TMUX_PANE", *command]
        self._tmux(*keep_last_screen, "new-session", "-d", *size, "-c", folder, *command)

    def _tmux(self, *arguments):
        return subprocess.check_output([*self._command, *arguments], env=self._env, text=True)

    @property
    def screen(self):
        return self._tmux("capture-pane", "-p", "-J")

    def wait_for(self, text):
        until(lambda: text in self.screen, lambda: f"{text!r} never showed:\n{self.screen}")

    def press(self, *keys):
        """Keys go by tmux's names, such as `Enter`, `Escape` and `C-c`."""
        self._tmux("send-keys", *keys)

    def submit(self, line):
        """Types a short line that is not yet on the screen, and Enter once the host has it."""
        self.press("-l", "--", line)
        self.wait_for(line)
        # Straight after text, Gemini takes an Enter for a pasted line break.
        self.press("End", "Enter")

    def answer(self, dialog, key):
        """Closes the dialog that shows this text. It ignores keys at first, so the key repeats."""
        self.wait_for(dialog)
        pressed = time.monotonic() - _REPEAT_S

        def is_closed():
            nonlocal pressed
            if dialog not in self.screen:
                return True
            if time.monotonic() - pressed >= _REPEAT_S:
                self.press(key)
                pressed = time.monotonic()
            return False

        until(is_closed, lambda: f"{key} never closed:\n{self.screen}")

    def close(self):
        print(self.screen)  # Pytest shows it if the test has failed.
        pid, dead = self._tmux("display-message", "-p", "#{pane_pid} #{pane_dead}").split()
        if dead == "0":
            with suppress(ProcessLookupError):
                os.killpg(int(pid), signal.SIGKILL)
        self._tmux("kill-server")
        shutil.rmtree(self._folder)
