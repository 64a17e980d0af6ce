"""How a step can end, and what each ending means for the drill."""

from collections.abc import Mapping
from enum import Enum
from typing import NamedTuple


class Ending(Enum):
    """Each has its error code, the drill's status and the exit code."""

    PASSED = ("passed", "passed", 0)
    SKIPPED = ("skipped", "passed", 0)
    FAILED = ("failed", "failed", 1)
    BROKE = ("error", "error", 1)
    TOO_SLOW = ("timed_out", "timed_out", 1)
    APP_LOST = ("app_lost", "failed", 1)
    NO_ANSWER = ("no_answer", "timed_out", 5)
    CANCELLED = ("cancelled", "failed", 6)
    DECLINED = ("declined", "failed", 7)
    ABORTED = ("aborted", "failed", 7)
    INTERRUPTED = ("interrupted", "interrupted", 130)

    def __init__(self, code: str, drill_status: str, exit_code: int):
        self.code, self.drill_status, self.exit_code = code, drill_status, exit_code

    @property
    def is_failure(self) -> bool:
        return self.exit_code != 0

    @property
    def stops_drill(self) -> bool:
        """Even if the script asks to go on."""
        return self in (Ending.APP_LOST, Ending.ABORTED, Ending.INTERRUPTED)

    @property
    def step_status(self) -> str:
        return "failed" if self.is_failure else self.code


class Result(NamedTuple):
    """`details` are fields of the report, not yet redacted."""

    ending: Ending
    message: str
    details: Mapping[str, object] = {}


class Phase(NamedTuple):
    """A step that has ended. `section` is its list in the script, if it has one."""

    id: str
    kind: str
    name: str
    section: str | None
    duration_ms: int
    result: Result
