"""agent-intercom's nine tools, by its names and arguments. Their docstrings are read by a model."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Literal

from pydantic import BaseModel

from ace_hitl.agents.mcp import intercom_results as results
from ace_hitl.agents.mcp.calls import Call
from ace_hitl.agents.mcp.default import Progress, Risk
from ace_hitl.agents.mcp.intercom_results import Result, resumption
from ace_hitl.agents.mcp.questions import (
    SERVER_POLL_S,
    SHORTEST_WAIT_S,
    WaitInterruptedError,
    ask_once,
    ask_permission,
    await_outcome,
    forget,
)
from ace_hitl.agents.mcp.results import non_empty
from ace_hitl.agents.wording import text_of
from ace_hitl.api.agents import abandoned_questions, is_dead_generated_session
from ace_hitl.model.errors import ConflictError, HitlError, NoAnswerError
from ace_hitl.model.sessions import Delivery, Recovery
from ace_hitl.model.values import RISKS, Action, Choice
from ace_hitl.model.verdicts import Verdict

INSTRUCTIONS = """\
These tools reach your operator, who may take minutes or hours. transmit, standby, check_clearance \
and auto_check may return status `pending`: do not proceed, and make the same call again, as often \
as it takes. Pending, timeout and error never mean yes. Call ping between steps, and follow \
its pending_steering."""

_APPROVAL_S, _PROMPT_S = 3600, 1800
_STOP = Choice("stop", "Stop working", "abort")
_DECISIONS = (Choice("continue", "Go on"), Choice("refine", "Go on as my note says"), _STOP)
_RESUMPTIONS = (Choice("resume", "Go on, as my note says if there is one"), _STOP)
_PAUSED = "The operator has paused this session. Do no more work: call standby."


class Circumstances(BaseModel):
    file_path: str | None = None
    risk_level: str | None = None


class Snippet(BaseModel):
    label: str = ""
    language: str = ""
    content: str


class _KeepQueuedError(Exception):
    """Leaves steering for `ping`."""


def ping(
    call: Call, status_message: str | None = None, progress_snapshot: list[Progress] | None = None
) -> Result:
    """Show that you are alive, and take the operator's steering messages. Each is given once."""
    sessions, steps = call.hitl.sessions, progress_snapshot
    sessions.ping(status_message, progress=None if steps is None else [s.step for s in steps])

    def acknowledged(delivery: Delivery) -> Result:
        steering = [*map(text_of, delivery.messages)]
        return {
            "acknowledged": True,
            "session_id": delivery.session,
            "stall_detection_enabled": sessions.detects_stalls,
            "pending_steering": steering + [_PAUSED] * delivery.paused,
        }

    return _from_inbox(call, acknowledged)


def _from_inbox(call: Call, render: Callable[[Delivery], Result]) -> Result:
    """Messages leave the inbox only once the result has gone to the client."""

    def deliver(delivery: Delivery) -> None:
        call.respond(render(delivery))

    return render(call.hitl.sessions.inbox(deliver=deliver))


def broadcast(
    call: Call,
    message: str,
    level: Literal["info", "success", "warning", "error"] = "info",
    thread_ts: str | None = None,
) -> Result:
    """Send the operator a status message that needs no answer."""
    sent = call.hitl.sessions.report(message, level=level)
    return {"posted": sent.announced, "ts": sent.id if sent.announced else None}


def transmit(
    call: Call,
    prompt_text: str,
    prompt_type: Literal[
        "continuation", "clarification", "error_recovery", "resource_warning"
    ] = "continuation",
    elapsed_seconds: int | None = None,
    actions_taken: int | None = None,
) -> Result:
    """Ask the operator whether to go on. The decision is continue, refine (with an instruction) or
    stop. On status pending there is no decision yet: make the same call again."""
    counts = {"Seconds elapsed": elapsed_seconds, "Actions taken": actions_taken}
    make = partial(
        call.hitl.ask,
        prompt_text,
        body="\n".join(f"{name}: {count}" for name, count in counts.items() if count is not None),
        tags=[prompt_type],
        choices=_DECISIONS,
        expires=_PROMPT_S,
        needs_pane=False,
    )
    event_id = ask_once(call, make, "transmit", prompt_text.strip(), prompt_type)
    return await_outcome(call, event_id, results.decision)


def standby(call: Call, message: str | None = None, timeout_seconds: int = 0) -> Result:
    """Wait until the operator resumes you, perhaps with an instruction; "stop" means stop. A
    timeout of 0 means none. On status pending, make the same call again."""
    message = (message or "").strip() or "The agent is standing by for instructions."
    make = partial(
        call.hitl.ask,
        message,
        tags=["standby"],
        choices=_RESUMPTIONS,
        expires=timeout_seconds,
        needs_pane=False,
    )
    event_id = ask_once(call, make, "standby", message)
    with suppress(WaitInterruptedError):
        return await_outcome(
            call, event_id, resumption, interrupted=_SteeringWatcher(call).is_steered
        )
    try:
        call.hitl.cancel(event_id, reason="the session was resumed")
    except ConflictError:
        return await_outcome(call, event_id, resumption)  # An answer was first, and may say stop.
    forget(call, event_id)
    return _from_inbox(call, _resumed)


def check_clearance(
    call: Call,
    title: str,
    diff: str,
    file_path: str,
    description: str | None = None,
    risk_level: Risk = "low",
    snippets: Sequence[Snippet] = (),
) -> Result:
    """Ask for approval of a change to one file: a unified diff, or a new file's whole text. Once
    approved, check_diff writes it. On status pending, make the same call again."""
    shown = [f"{each.label}\n\n````{each.language}\n{each.content}\n````" for each in snippets]
    make = partial(
        call.hitl.propose,
        diff,
        path=file_path,
        risk=risk_level,
        title=title,
        body="\n\n".join([description or "", *shown]),
        expires=_APPROVAL_S,
    )
    event_id = ask_once(call, make, "check_clearance", diff, file_path, risk_level)
    return await_outcome(call, event_id, results.clearance)


def check_diff(call: Call, request_id: str, force: bool = False) -> Result:
    """Write the change that check_clearance got approved, once. force accepts a file that has
    changed since, if the diff still applies."""
    event, files = call.hitl.apply(request_id, force=force)
    forget(call, event.id)
    written = [{"path": file.path, "bytes": file.bytes} for file in files]
    return {"status": "applied", "files_written": written}


def auto_check(
    call: Call, tool_name: str, kind: str | None = None, context: Circumstances | None = None
) -> Result:
    """Check a tool or a command line against the policy. With kind terminal_command, one that the
    policy does not decide goes to the operator: on status pending, make the same call again. Other
    kinds, such as file_operation, return at once."""
    context = context or Circumstances()
    risk = context.risk_level or "low"
    risk = risk if risk in RISKS else "critical"
    if kind == "terminal_command":
        verdict = ask_permission(call, Action(tool_name, risk=risk), expires=_APPROVAL_S)
    else:
        verdict = _check_policy(call, tool_name, kind, context.file_path, risk)
    if isinstance(verdict, str):
        return await_outcome(call, verdict, results.command_approval)
    if verdict.decision == "allow":
        return {"auto_approved": True, "matched_rule": verdict.rule}
    return {"auto_approved": False, "matched_rule": None, "reason": verdict.reason}


def _check_policy(call: Call, name: str, kind: str | None, path: str | None, risk: str) -> Verdict:
    """A tool that is not plainly a reader is held to the rules for writing."""
    policy, action = call.hitl.policy, Action(tool=name, risk=risk)
    if path and name.lower() in ("read", "read_file"):
        return policy.check(action._replace(reads=(path,)))
    if path:
        return policy.check(action._replace(writes=(path,)))
    if len(name.split()) == 1 and ((verdict := policy.check(action)).decision != "ask" or kind):
        return verdict
    return policy.check(Action(name, risk=risk))


def switch_freq(call: Call, mode: Literal["remote", "local", "hybrid"]) -> Result:
    """Set where the operator is reached: remote, local or hybrid."""
    return {"previous_mode": call.hitl.sessions.set_mode(mode), "current_mode": mode}


def reboot(call: Call, session_id: str | None = None) -> Result:
    """Call this on starting. It gives the queued tasks, once, and what an interrupted session left
    open. To hear the answer to a pending request, repeat the call that made it."""
    session = session_id or _interrupted(call)
    kept = list[Result]()

    def deliver(found: Recovery) -> None:
        if not found.tasks and found.session.id == call.session:
            kept.append(results.recovered(found._replace(messages=())))
            raise _KeepQueuedError
        call.respond(results.recovered(found))

    with suppress(_KeepQueuedError):
        return results.recovered(call.hitl.sessions.recover(session, deliver=deliver))
    return kept[0]


def _interrupted(call: Call) -> str | None:
    """The latest session that ended with its server, and left something."""
    sessions = call.hitl.sessions
    own = sessions.show()
    if own.id != call.shared.own_session or own.unread or own.waiting_on:
        return None
    askers = {event.session for event in abandoned_questions(call.hitl)}
    ended = (each for each in sessions.list(scope="current") if is_dead_generated_session(each.id))
    left = [each for each in ended if each.unread or each.id in askers]
    return max(left, key=lambda each: each.last_seen_at).id if left else None


class _SteeringWatcher:
    """An instruction or a resume, sent to the session, also ends a standby."""

    def __init__(self, call: Call):
        self._hitl, self._mark, self._was_paused = call.hitl, "", False
        self._is_steered, self._next_check = False, 0.0

    def is_steered(self) -> bool:
        """Once true, always: a wait on a server asks again after it has disconnected."""
        if not self._is_steered and time.monotonic() >= self._next_check:
            with suppress(HitlError), self._hitl.retrying_for(0):  # The wait reports any fault.
                self._is_steered = self._check()
            if self._hitl.server_url:
                self._next_check = time.monotonic() + SERVER_POLL_S
        return self._is_steered

    def _check(self) -> bool:
        if self._mark == (mark := self._hitl.change_mark()):
            return False
        try:
            # Only a wait tells of a resume that came before this call.
            waiting = self._hitl.sessions.inbox(peek=True, wait=True, timeout=SHORTEST_WAIT_S)
            is_steered = not waiting.messages or bool(_instructions(waiting))
        except NoAnswerError:
            waiting, is_steered = self._hitl.sessions.inbox(peek=True), False
        self._mark = mark
        was_paused, self._was_paused = self._was_paused, waiting.paused
        return not waiting.paused and (was_paused or is_steered)


def _resumed(delivery: Delivery) -> Result:
    return {"status": "resumed", **non_empty({"instruction": _instructions(delivery)})}


def _instructions(delivery: Delivery) -> str:
    """A nudge comes from a timer, and so must not resume anything."""
    return "\n\n".join(text_of(each) for each in delivery.messages if each.kind != "nudge")


TOOLS = (
    ping,
    broadcast,
    transmit,
    standby,
    check_clearance,
    check_diff,
    auto_check,
    switch_freq,
    reboot,
)
