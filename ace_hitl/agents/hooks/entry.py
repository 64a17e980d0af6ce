"""`ace-hitl hook HOST`, which runs before Click is imported and uses its host's exit codes.

To a host, exit 2 means "block", and a hook that is cut off has no opinion. So every fault ends
here, with exit 0 and in time: in silence for a delivery, and with a refusal for an approval.
"""

import os
import signal
import sys

from ace_hitl import hook_cache
from ace_hitl.agents import session_folder
from ace_hitl.agents.hooks import decisions
from ace_hitl.agents.hooks.call import END, FAIL, PERMISSION, START, STOP, Call, write_out
from ace_hitl.model.text import MAX_JSON_LINE_BYTES, too_large

# What is left of 1.5 s is for starting Python.
_DELIVERY_S, _RECEIPTS_S = 1.0, 0.25
_WITHDRAWAL_S = 3.0
_FAULT = "ace-hitl could not ask for an approval."
# With no opinion, Gemini CLI in yolo mode would run the tool.
_REFUSALS = {"gemini": {"decision": "deny", "reason": _FAULT}}


def main(arguments: list[str]) -> int:
    """`arguments` are the host and the options."""
    host, *options = arguments
    if os.isatty(0):
        print(f"{host} runs this, with JSON on stdin. See: ace-hitl hook --help", file=sys.stderr)
        return 1
    hook = _Hook(host, options)
    try:
        return hook.run()
    except BaseException as error:
        hook.give_up(error)
        return 0
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def _note_folder(call: Call) -> None:
    if call.host != "claude":
        return
    if not call.is_subagent:
        has_moved = call.cwd != call.start and call.stage != END
        session_folder.note(call.session, call.cwd if has_moved else None)
    elif call.is_our_tool and (tool_call := call.text("tool_use_id")):
        session_folder.note(call.session, call.cwd if call.stage == PERMISSION else None, tool_call)


class _Hook:
    def __init__(self, host: str, options: list[str]):
        self._host, self._options = host, options
        self._approvals = "--approvals" in options
        self._refusal: object = _REFUSALS.get(host) if self._approvals else None
        self._time_factor = 1.0

    def run(self) -> int:
        signal.signal(signal.SIGALRM, self._time_is_up)
        if (slack := os.environ.get("ACE_HITL_HOOK_SLACK", "")).isdecimal():
            self._time_factor = min(max(1, int(slack)), 1000)
        self._set_time_limit(_DELIVERY_S)
        data = sys.stdin.buffer.read(MAX_JSON_LINE_BYTES + 1)
        if len(data) > MAX_JSON_LINE_BYTES:
            raise too_large("host's JSON", MAX_JSON_LINE_BYTES)
        if os.environ.get("ACE_HITL_MANAGED", "0") not in ("", "0"):
            return 0
        call = Call(self._host, data)
        if call.stage == PERMISSION:
            if self._approvals:
                self._approve(call)
            else:
                _note_folder(call)
            return 0
        self._refusal = None
        call.require_session()
        if "--wake" in self._options:
            return self._wake(call)
        _note_folder(call)
        if call.stage and not self._has_nothing_to_deliver(call):
            from ace_hitl.agents.hooks.delivery import deliver

            deliver(call, self._send)
        return 0

    def _has_nothing_to_deliver(self, call: Call) -> bool:
        starts, stops = call.stage == START, call.stage == STOP
        return call.stage not in (FAIL, END) and any(
            hook_cache.passes(folder, call.session, idle=call.ends_idle, starts=starts, stops=stops)
            for folder in dict.fromkeys((call.start, call.cwd))
        )

    def _approve(self, call: Call) -> None:
        self._set_time_limit(_WITHDRAWAL_S)
        self._refusal = decisions.undecided(call, _FAULT)
        call.require_session()
        from ace_hitl.agents.hooks import approvals

        timeout = self._timeout()
        signal.setitimer(signal.ITIMER_REAL, timeout + _WITHDRAWAL_S * self._time_factor)
        approvals.approve(call, timeout, self._send)

    def _timeout(self) -> float:
        from ace_hitl.model.times import APPROVAL_WAIT_S, positive_or, read_duration

        words = [part for option in self._options for part in option.split("=", 1)]
        if "--timeout" not in words:
            return APPROVAL_WAIT_S
        return positive_or(read_duration(words[words.index("--timeout") + 1]), APPROVAL_WAIT_S)

    def _wake(self, call: Call) -> int:
        if call.stage not in (START, STOP, FAIL) or hook_cache.has_listener(
            call.start, call.session
        ):
            return 0
        signal.setitimer(signal.ITIMER_REAL, 0)
        from ace_hitl.agents.hooks.waking import wake

        return wake(call)

    def _send(self, output: object) -> None:
        self._refusal = None
        signal.setitimer(signal.ITIMER_REAL, signal.getitimer(signal.ITIMER_REAL)[0] + _RECEIPTS_S)
        if output:
            write_out(output)

    def _set_time_limit(self, seconds: float) -> None:
        signal.setitimer(signal.ITIMER_REAL, seconds * self._time_factor)

    def _time_is_up(self, *_: object) -> None:
        """The store is designed to survive a kill, and unwinding could block again."""
        self.give_up(TimeoutError("the hook ran out of time"))
        os._exit(0)

    def give_up(self, error: BaseException) -> None:
        refusal, self._refusal = self._refusal, None
        try:
            if refusal:
                write_out(refusal)
            if path := os.environ.get("ACE_HITL_HOOK_LOG"):
                import traceback

                fd = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
                with open(fd, "a", encoding="utf-8") as log:
                    traceback.print_exception(error, file=log)
        except OSError:
            pass  # There is nobody left to tell.
