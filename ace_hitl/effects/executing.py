"""Runs an effect's command, and gives its result."""

import os
import re
import signal
import subprocess
import threading
from contextlib import suppress
from typing import IO

from ace_hitl.model.answers import PLACEHOLDER
from ace_hitl.model.plain import to_json
from ace_hitl.model.record import EffectResult
from ace_hitl.model.times import spell_duration
from ace_hitl.model.values import Effect, Event
from ace_hitl.system import privileges

_PASSED_ON = ("HOME", "USER", "PATH", "LANG", "TMPDIR", "SSH_AUTH_SOCK")
_OUTPUT_BYTES = 16 * 1024
_MATCH_LIMIT_S = 1.0
_GRACE_S = 2.0


def _placed(event: Event) -> str:
    """What `{answer}` stands for: the choices, the value of a sole input, or else the text."""
    if event.selected:
        return ",".join(event.selected)
    if len(event.inputs) == len(event.values) == 1:
        [value] = event.values.values()
        return value if isinstance(value, str) else to_json(value)
    return event.answer or ""


def obstacle_to(effect: Effect, answer: str) -> EffectResult | None:
    if not os.path.isdir(str(effect.cwd)):
        return EffectResult("blocked", detail=f"its folder {effect.cwd} is gone")
    if effect.match is None:
        return None
    signal.signal(signal.SIGALRM, _give_up)
    signal.setitimer(signal.ITIMER_REAL, _MATCH_LIMIT_S)
    try:
        matched = re.fullmatch(effect.match, answer)
        signal.setitimer(signal.ITIMER_REAL, 0)
    except TimeoutError:
        return EffectResult("mismatch", detail="--effect-match took over a second; simplify it")
    detail = f"the answer does not match {effect.match}"
    return None if matched else EffectResult("mismatch", detail=detail)


def _give_up(*_: object) -> None:
    raise TimeoutError


def execute(effect: Effect, event: Event, answer: str, *, keep_output: bool) -> EffectResult:
    variables, value = privileges.environment(), _placed(event)
    env = {name: variables[name] for name in _PASSED_ON if name in variables}
    env |= {name: os.environ[name] for name in effect.env if name in os.environ}
    program, *arguments = effect.argv
    try:
        process = subprocess.Popen(
            # As bytes, because the runner's locale may be unable to spell the text.
            [program, *(argument.replace(PLACEHOLDER, value).encode() for argument in arguments)],
            cwd=effect.cwd,
            env=env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            bufsize=0,
            process_group=0,
        )
    except OSError as error:
        return EffectResult("failed", detail=f"it could not start: {error}")
    output = bytearray()
    threading.Thread(target=_feed, args=(process.stdin, answer), daemon=True).start()
    reader = threading.Thread(target=_keep_tail, args=(process.stdout, output), daemon=True)
    reader.start()
    try:
        status = process.wait(effect.timeout_s)
        result = EffectResult("failed" if status else "succeeded", status)
    except subprocess.TimeoutExpired:
        _end_group(process)
        result = EffectResult("timed_out", detail=f"it ran past {spell_duration(effect.timeout_s)}")
    if not keep_output:
        return result
    # A child that it left in the background may hold the pipe open for ever.
    reader.join(0.5)
    cut = "[earlier output was cut]\n" if len(output) > _OUTPUT_BYTES else ""
    return result._replace(output=cut + output[-_OUTPUT_BYTES:].decode(errors="replace"))


def _feed(pipe: IO[bytes], answer: str) -> None:
    data = memoryview(f"{answer}\n".encode())
    with suppress(BrokenPipeError), pipe:
        while data:
            data = data[pipe.write(data) :]


def _keep_tail(pipe: IO[bytes], output: bytearray) -> None:
    while chunk := pipe.read(65536):
        output += chunk
        del output[: -_OUTPUT_BYTES - 1]


def _end_group(process: "subprocess.Popen[bytes]") -> None:
    for signal_number in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal_number)
        with suppress(subprocess.TimeoutExpired):
            process.wait(_GRACE_S)
