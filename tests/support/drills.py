"""Runs drills as a user would, around an app that does what a test tells it."""

import json
import os
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

from ace_hitl import Hitl

from support.commands import PROJECT, TIMEOUT_S, Result, eventually

EXAMPLE = PROJECT / "workflows/drills/device-code"
# Runs each line that it is sent, as shell code.
SHELL_APP = ("sh", "-c", 'exec 3< orders; while read -r order <&3; do eval "$order"; done')
TEARDOWN = [{"name": "Tidy", "run": "touch", "args": ["torn-down"]}]


def gate(name="Sign in", **fields):
    return {"name": name, "instructions": f"Please: {name}", **fields}


def choices(*outcomes):
    return [{"id": name, "label": name.title(), "outcome": name} for name in outcomes]


def shell(code, name="Step", **fields):
    return {"name": name, "run": "sh", "args": ["-c", code], **fields}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def server(port):
    """Shell code that serves the current folder."""
    return f"{sys.executable} -S -m http.server --bind 127.0.0.1 {port}"


def is_alive(pid):
    state = subprocess.run(["/bin/ps", "-o", "stat=", "-p", str(pid)], capture_output=True).stdout
    return state.strip()[:1] not in (b"", b"Z")


def statuses(report):
    return {phase["id"].removeprefix("script-"): phase["status"] for phase in report["phases"]}


class Drill:
    """A drill in the background. `script` is its content, or the path of one."""

    def __init__(self, tree, script, *options, app=SHELL_APP, **how):
        self.tree, self.hitl = tree, Hitl(tree.path)
        if isinstance(script, dict):
            (tree.path / "drill.json").write_text(json.dumps({"teardown": TEARDOWN} | script))
            script = "drill.json"
        with suppress(FileExistsError):
            os.mkfifo(tree.path / "orders")
        self._orders = os.open(tree.path / "orders", os.O_RDWR)
        self._known = {event.id for event in self.hitl.list()}
        self._told = 0
        arguments = ("--script", script, "--report", "report.json", *options, "--", *app)
        self.process = tree.start("drill", "run", *arguments, **how).process
        self._said = bytearray()
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def _listen(self):
        with suppress(ValueError):
            while chunk := self.process.stderr.read1():
                self._said += chunk

    def prints(self, text):
        eventually(lambda: text.encode() in self._said)

    def next_gate(self):
        def look():
            ended = self.process.poll() is not None
            new = [event for event in self.hitl.list() if event.id not in self._known]
            assert new or not ended, self._said.decode()
            return new

        event = eventually(look)[0]
        self._known.add(event.id)
        return event

    def order(self, code):
        os.write(self._orders, f"{code}\n".encode())

    def tell(self, code):
        """Returns once the app has done it."""
        self._told += 1
        self.order(f"{code}\n: > told-{self._told}")
        eventually((self.tree.path / f"told-{self._told}").exists)
        (self.tree.path / f"told-{self._told}").unlink()

    def pid(self, name):
        """One that was written to the file `name`."""
        path = self.tree.path / name
        return int(eventually(lambda: path.exists() and path.read_text().strip()))

    def pass_gate(self, answer="continue"):
        return self.hitl.answer(self.next_gate().id, answer)

    def finish(self, code=0):
        self.process.wait(TIMEOUT_S)
        self._listener.join(TIMEOUT_S)
        os.close(self._orders)
        self.result = Result(self.process.returncode, self.process.stdout.read(), self._said)
        self.result.expect(code)
        report = json.loads((self.tree.path / "report.json").read_text())
        assert report["exitCode"] == code
        assert not self.hitl.pending()
        assert not (report["app"]["pid"] and is_alive(report["app"]["pid"]))
        return report

    @property
    def torn_down(self):
        return (self.tree.path / "torn-down").exists()


def everything_written(tree, but=()):
    files = (path for path in Path(tree.path).rglob("*") if path.is_file() and path.name not in but)
    return "".join(path.read_text(errors="replace") for path in files)
