"""Managed sessions of `scripted_agent.py`, whose docstring lists what a prompt can make it do.

Import the fixture `agents` by name. It writes the setting `agents` into the scratch HOME, so the
main checkout's settings stay free for the test, and it ends every session afterwards.
"""

import json
import shutil
import sys
from pathlib import Path

import pytest

from ace_hitl import Hitl

from support.commands import PROJECT, eventually

SCRIPTED = PROJECT / "tests/support/scripted_agent.py"
SDK = PROJECT / "tests/services/node/node_modules/@agentclientprotocol/sdk"
NODE = shutil.which("node") or "node"


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def parent(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])


class Agents:
    """`scripted` is the default, and `example` is the TypeScript SDK's. `mute`, `dead`, `locked`
    and `future` spoil the handshake."""

    def __init__(self, home, main):
        self.log, self._main = home / "agent.jsonl", main
        self._settings = home / ".ace/hitl/config.yml"
        self._settings.parent.mkdir(parents=True, exist_ok=True)
        scripted = [sys.executable, "-I", "-S", str(SCRIPTED), str(self.log)]
        named = {"scripted": scripted}
        named |= {mode: [*scripted, mode] for mode in ("mute", "dead", "locked", "future")}
        named |= {name: [*scripted, name] for name in ("codex-acp", "gemini-cli")}
        named["example"] = [NODE, str(SDK / "dist/examples/agent.js")]
        self.add_settings(f"agents: {json.dumps(named)}")

    def add_settings(self, text):
        """To the user's file."""
        with self._settings.open("a") as file:
            file.write(f"{text}\n")

    @property
    def sessions(self):
        return Hitl(self._main.path).sessions

    def received(self, method=None):
        """What the scripted agents logged: with no `method`, how each was started."""
        lines = self.log.read_text().split("\n")[:-1] if self.log.exists() else []
        entries = map(json.loads, lines)
        return [e for e in entries if (e.get("method") == method if method else "cwd" in e)]

    def prompts(self):
        return [entry["params"]["prompt"][0]["text"] for entry in self.received("session/prompt")]

    def said(self, session):
        return [said.text for said in self.sessions.messages(session) if said.kind == "reply"]

    def reply_with(self, session, part):
        """The first thing that the agent says with `part` in it."""
        return eventually(lambda: next((text for text in self.said(session) if part in text), None))

    def reaches(self, session, status):
        return eventually(lambda: (now := self.sessions.show(session)).status == status and now)

    def question(self, session):
        """Its first open question, once there is one."""
        asked = eventually(lambda: self.sessions.show(session).waiting_on)
        return Hitl(self._main.path).show(asked[0], scope="all")

    def clear_all(self):
        for session in self.sessions.list(scope="all"):
            if session.managed:
                self.sessions.clear(session.id)


@pytest.fixture
def agents(home, main):
    made = Agents(home, main)
    yield made
    made.clear_all()
