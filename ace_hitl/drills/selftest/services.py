"""The scenarios that test no way of answering: alerts, agents, and their set-up."""

import os
import shutil
from collections.abc import Callable
from typing import NamedTuple

from ace_hitl.drills.progress import Line
from ace_hitl.drills.selftest.harness import Harness, SkipError, UnmetError, new_code, require
from ace_hitl.model.alerts import Notice
from ace_hitl.model.errors import ConflictError
from ace_hitl.model.sessions import ENDED, Session
from ace_hitl.model.values import Input

_PROMPT = "This is a self-test of ace-hitl. Use no tools. Reply with only this number: {code}"
_UNEXPECTED = (
    "The agent asks something, though it was told to use no tools. Reject that anywhere, "
    "such as:\n\n    ace-hitl update {id} --answer reject"
)
_QUOTED = 300


class Integrations(NamedTuple):
    """From the command: the sending of an alert, and the faults that `slack check` finds."""

    send: Callable[[str, Notice], str | None]
    slack_faults: Callable[[], list[str]]


def slack_check(harness: Harness, integrations: Integrations) -> str:
    """The tokens may be only in the bridge's shell."""
    has_token = os.environ.get("SLACK_BOT_TOKEN") or os.environ.get("SLACK_APP_TOKEN")
    faults = integrations.slack_faults() if has_token else []
    if not harness.hitl.has_bridge():
        faults.append("No bridge serves this repository. Start one: ace-hitl slack")
    if faults:
        unfit = UnmetError(" ".join(faults))
        unfit.closes_face = True
        raise unfit
    checked = "`slack check` finds no fault" if has_token else "this shell has no token to check"
    return f"A bridge runs, and {checked}."


def alert(harness: Harness, integrations: Integrations) -> str:
    sent = harness.hitl.send_codes(integrations.send, new_code)
    if faults := [f"{trial.target}: {trial.reason}" for trial, _ in sent if not trial.sent]:
        raise UnmetError(" ".join(faults))
    codes = {f"code{number}": pair for number, pair in enumerate(sent, 1)}
    options = " ".join(f"--input {name}=CODE" for name in codes)
    event = harness.ask_and_wait(
        "Each notification target was just sent a code. Give each, anywhere, such as:\n\n"
        f"    ace-hitl update {{id}} {options}",
        inputs=[Input(name, trial.target, required=True) for name, (trial, _) in codes.items()],
    )
    for name, (trial, code) in codes.items():
        require(f"The code of {trial.target}", event.values.get(name), code)
    return f"{event.answered_by} read each target's code."


def plugged_in(harness: Harness) -> str:
    """Only the settings: nothing here runs the agent's host."""
    host_setups = harness.hitl.host_setups()
    faults = [
        f"{setup.host} has outdated entries. Fix: ace-hitl init --agent {setup.host}"
        for setup in host_setups
        if "outdated" in (setup.hooks, setup.mcp_server)
    ]
    gaps = (each for each in harness.hitl.doctor(scope="current") if each.kind == "uncovered")
    faults += [f"{gap.message}. Fix: ace-hitl doctor --fix" for gap in gaps]
    if not shutil.which("ace-hitl"):
        faults.append("The settings run `ace-hitl`, which is not on the PATH.")
    if faults:
        raise UnmetError(" ".join(faults))
    states = (f"{p.host}: hooks {p.hooks}, MCP server {p.mcp_server}" for p in host_setups)
    return f"{'; '.join(states)}."


class ManagedAgent:
    def __init__(self, harness: Harness):
        self._harness, self._sessions, self._id = harness, harness.hitl.sessions, ""
        self._asked: set[str] = set()

    def start(self) -> str:
        if self._sessions.tasks():
            raise SkipError("A task waits for the next session, and this one would take it.")
        code, agent = new_code(), self._harness.options.agent
        try:
            self._id = self._sessions.start(_PROMPT.format(code=code), agent=agent, wait=False).id
        except ConflictError as error:
            raise SkipError(str(error)) from None
        self._harness.sessions.append(self._id)
        self._await_reply(code)
        return f"Session {self._id} replied to its prompt."

    def steer(self) -> str:
        self._harness.until(lambda: self._session().status == "idle", "The end of its turn")
        code = new_code()
        self._sessions.tell(self._id, _PROMPT.format(code=code))
        self._await_reply(code)
        return "It was idle, and replied to an instruction."

    def stop(self) -> str:
        require("Its status", self._sessions.stop(self._id).status, "stopped")
        return "It has stopped."

    def _await_reply(self, code: str) -> None:
        def has_replied() -> bool:
            # In this order: once it has taken the prompt and is idle, it has said all.
            has_taken = not self._session().unread
            has_finished = has_taken and self._session().status == "idle"
            messages = self._sessions.messages(self._id)
            asked_at = max(at for at, each in enumerate(messages) if each.kind == "instruction")
            said = "".join(each.text for each in messages[asked_at:] if each.kind == "reply")
            if has_finished and code not in said:
                raise UnmetError(f"Its turn ended without {code}. {self._explanation(said)}")
            return code in said

        harness = self._harness
        harness.terminal.write(
            Line("progress", f"{harness.title}. Session {self._id} has its prompt.")
        )
        harness.until(has_replied, f"A reply with {code}")

    def _explanation(self, said: str) -> str:
        if reports := [each.text for each in self._sessions.reports() if each.sender == self._id]:
            return reports[-1]
        return f"It said: {said[-_QUOTED:]}" if said else "It said nothing."

    def _session(self) -> Session:
        """A question of the agent's blocks it, so each is announced, and archived at the end."""
        session = self._sessions.show(self._id)
        if session.status in (*ENDED, "cleared"):
            detail = session.managed and session.managed.detail
            raise UnmetError(f"Its status is {session.status}. {detail or ''}".strip())
        for event_id in sorted({*session.waiting_on} - self._asked):
            self._asked.add(event_id)
            event = self._harness.track(self._harness.hitl.show(event_id))
            self._harness.instruct(event, _UNEXPECTED)
        return session
