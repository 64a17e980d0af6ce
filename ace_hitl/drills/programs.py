"""Runs a program to its end: a hook, a check, or one try of a watched command."""

import time
from collections.abc import Callable

from ace_hitl.drills.capture import Capture
from ace_hitl.drills.matching import near_miss
from ace_hitl.drills.results import Ending, Result
from ace_hitl.model.team import CREDENTIAL_VARIABLES
from ace_hitl.model.times import spell_duration
from ace_hitl.system.process_tree.child import Child, Program, StartError

TICK_S = 0.05
WITHHELD = CREDENTIAL_VARIABLES
"""Kept from every program that a drill starts, as their output goes into reports and events."""


def run_program(
    program: Program, timeout_ms: int, give_up: Callable[[], bool], expected: str | None = None
) -> tuple[Result, str]:
    """Its result and output. It passes on exit status 0, with `expected` in either stream.

    What a program leaves in the background lives on, as a database that setup starts must. One
    that runs out of time, or is given up, is stopped with all that it started.
    """
    streams = [Capture([expected] if expected else []) for _ in range(2)]
    details: dict[str, object] = {
        "command": program.argv[0],
        "args": program.argv[1:],
        "cwd": program.cwd,
        "timeoutMs": timeout_ms,
        "exitCode": None,
        "timedOut": False,
    }
    try:
        child = Child(
            program, stdout=streams[0].writer, stderr=streams[1].writer, withheld=WITHHELD
        )
    except StartError as error:
        return Result(Ending.BROKE, str(error), details | {"stdout": "", "stderr": ""}), ""
    finally:
        for stream in streams:
            stream.start()
    ending, message = _await_end(child, timeout_ms, give_up)
    if ending is Ending.PASSED and expected and not any(s.occurrences(expected) for s in streams):
        ending, message = Ending.FAILED, f"Its output does not have '{expected}'."
        if any(expected in stream.text for stream in streams):
            message = f"In its output, {near_miss(expected)}."
    stdout, stderr = (stream.text for stream in streams)
    details |= {"exitCode": child.status, "timedOut": ending is Ending.TOO_SLOW}
    details |= {"stdout": stdout, "stderr": stderr}
    return Result(ending, message, details), stdout + stderr


def _await_end(child: Child, timeout_ms: int, give_up: Callable[[], bool]) -> tuple[Ending, str]:
    deadline = time.monotonic() + timeout_ms / 1000
    while not child.ended.wait(min(TICK_S, deadline - time.monotonic())):
        if give_up():
            child.stop()
            return Ending.INTERRUPTED, "It was interrupted."
        if time.monotonic() >= deadline:
            child.stop()
            return Ending.TOO_SLOW, f"It ran past {spell_duration(timeout_ms / 1000)}."
    if child.status is None:
        child.stop()
    else:
        child.release()
    return Ending.PASSED if child.status == 0 else Ending.FAILED, f"It {child.ending}."
