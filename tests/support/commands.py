"""Drives the installed command in real git worktrees, as a user would."""

import fcntl
import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import yaml

from ace_hitl import Hitl, HitlError
from ace_hitl.policy.trust import survey
from ace_hitl.system.worktrees import checkout_of

PROJECT = Path(__file__).parents[2]
COMMAND = str(Path(sys.executable).with_name("ace-hitl"))
TIMEOUT_S = 30


def eventually(look):
    """The first true value that `look` gives. The limit only keeps a failure from hanging."""
    deadline = time.monotonic() + TIMEOUT_S
    while not (value := look()):
        assert time.monotonic() < deadline, "the awaited state never came"
        time.sleep(0.02)
    return value


def header(path):
    """The header as a strict, independent YAML reader sees it."""
    return yaml.safe_load(Path(path).read_text(encoding="utf-8").split("\n---\n")[0])


def rewrite(path, old, new):
    path = Path(path)
    text = path.read_bytes().decode()
    assert old in text
    path.write_bytes(text.replace(old, new).encode())


def answer_by_hand(path, answer):
    path = Path(path)
    text = path.read_text(encoding="utf-8").replace("status: pending", "status: answered")
    path.write_text(f"{text}{answer}\n", encoding="utf-8")


def trust(folder):
    """As `ace-hitl trust --yes` there, but with no line in the log."""
    folder = os.path.realpath(folder)
    with suppress(HitlError):  # Some tests break a file on purpose.
        if (found := survey(folder, checkout_of(folder))).review.grants:
            found.record()


def backup_of(tree):
    """Of a main checkout's store."""
    return tree.path / ".git/ace-hitl-backups/main@.ace-local%-hitl/store"


def script(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def effect(*argv):
    return [word for argument in argv for word in ("--effect-arg", str(argument))]


def shell_effect(code, *arguments):
    return effect("sh", "-c", code, "sh", *arguments)


class Result:
    def __init__(self, code, out, err):
        self.code, self.out, self.err = code, out.decode(), err.decode()
        assert "Traceback" not in self.err, self.err

    @property
    def json(self):
        assert self.out.count("\n") == 1, (self.out, self.err)
        return json.loads(self.out)

    @property
    def error(self):
        return json.loads(self.err.splitlines()[-1])["error"]

    def expect(self, code):
        assert code is None or self.code == code, (self.code, self.out, self.err)
        return self


class Running:
    """A command in the background."""

    def __init__(self, process):
        self.process = process

    def finish(self, code=0, stdin=None):
        out, err = self.process.communicate(stdin, timeout=TIMEOUT_S)
        return Result(self.process.returncode, out, err).expect(code)

    def kill(self):
        self.process.kill()
        self.process.communicate()


class Tree:
    """A worktree to run commands in. `code` is the exit code to expect; None takes any."""

    def __init__(self, path, started):
        self.path, self._started = Path(path), started
        self.store = self.path / ".ace-local/hitl"

    def git(self, *arguments):
        done = subprocess.run(["git", *arguments], cwd=self.path, check=True, capture_output=True)
        return done.stdout.decode()

    def worktree(self, name):
        self.git("worktree", "add", "-q", "-b", name, f"../{name}")
        return Tree(self.path.parent / name, self._started)

    def below(self, relative):
        (self.path / relative).mkdir(parents=True, exist_ok=True)
        return Tree(self.path / relative, self._started)

    def configure(self, text, trusted=True):
        (self.path / ".ace/hitl").mkdir(parents=True, exist_ok=True)
        (self.path / ".ace/hitl/config.yml").write_bytes(text.encode())
        if trusted:
            trust(self.path)

    def start(self, *arguments, env=None, **popen):
        process = subprocess.Popen(
            [COMMAND, *map(str, arguments)],
            cwd=self.path,
            env=os.environ | (env or {}),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            **popen,
        )
        self._started.append(process)
        return Running(process)

    def run(self, *arguments, stdin="", env=None, code=0):
        data = stdin.encode() if isinstance(stdin, str) else stdin
        return self.start(*arguments, env=env).finish(code, data)

    def json(self, *arguments, **how):
        return self.run(*arguments, "--json", **how).json

    def create(self, title="Which one?", *options):
        return self.json("create", title, *options)

    def ask(self, question="Go ahead?", *options, **how):
        return self.json("ask", question, "--provider", "local", *options, **how)

    def show(self, ref):
        return self.json("show", ref)

    def start_waiting(self, ref, *options, command="wait", **how):
        """Returns once the waiter has written all that it writes before it blocks."""
        event = Hitl(self.path).show(ref)
        path = Path(event.path)
        waiter = self.start(command, ref, *options, **how)
        eventually(lambda: f"\nwaiter_pid: {waiter.process.pid}" in path.read_text())
        # Its log lines follow the file, under the same lock.
        store = next(folder for folder in path.parents if (folder / ".state").is_dir())
        with (store / ".state" / event.id / "lock").open() as lock:
            fcntl.flock(lock, fcntl.LOCK_SH)
        # And its backup follows those, unless it is confined.
        unsaved = store / ".state/.unsaved"
        eventually(lambda: (unsaved / "confined").exists() or not any(unsaved.glob(f"{event.id}*")))
        return waiter

    def on_terminal(self, *arguments):
        """What a person sees, with LF line ends."""
        import pexpect

        shown = pexpect.run(f"{COMMAND} {' '.join(arguments)}", cwd=self.path, timeout=TIMEOUT_S)
        return shown.decode().replace("\r\n", "\n")


def age_answer(tree, event_id):
    path = tree.store / ".state" / event_id / "record.json"
    record = json.loads(path.read_text())
    record["answer"]["stamp"]["at"] = (datetime.now(UTC) - timedelta(minutes=10)).isoformat()
    path.write_text(json.dumps(record))
