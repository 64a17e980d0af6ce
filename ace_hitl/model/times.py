"""How moments and durations are spelled."""

import math
from datetime import UTC, datetime

from ace_hitl.model.errors import InvalidInputError

_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
DEFAULT_POLL_S = 600
DEFAULT_WAIT_S = 4 * 3600
APPROVAL_WAIT_S = 540
"""How long a hook waits for an approval. Its host's limit is set from this."""
LONGEST_S = 10 * 365 * 86400


def iso(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def ruby_time(moment: datetime) -> str:
    """The spelling of `created_at` and `answered_at`."""
    return moment.astimezone(UTC).strftime("%Y-%m-%d %H:%M:%S UTC")


def read_time(text: str | None) -> datetime | None:
    """Read ISO 8601 in any spelling, or a date that names its month. No zone means UTC.

    `01/02/2026` has two readings, and so gets none.
    """
    spelled = (text or "").upper().removesuffix("UTC").removesuffix("GMT").strip()
    try:
        if spelled[:4].isdecimal():
            moment = datetime.fromisoformat(spelled.replace("/", "-"))
        elif any(map(str.isalpha, spelled)):
            from email.utils import parsedate_to_datetime

            moment = parsedate_to_datetime(spelled if ":" in spelled else f"{spelled} 00:00")
        else:
            return None
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None


def read_duration(text: str) -> float:
    spelled = text.strip().lower()
    unit = _UNIT_SECONDS.get(spelled[-1:])
    try:
        seconds = float(spelled[:-1]) * unit if unit else float(spelled)
    except ValueError:
        seconds = math.nan
    if not abs(seconds) <= LONGEST_S:
        raise InvalidInputError(f"Invalid time '{text}'. Examples: 90, 0.5, 45s, 10m, 2h, 30d")
    return seconds


def spell_duration(seconds: float) -> str:
    """A spelling that `read_duration` reads back."""
    for unit in "hm":
        if seconds and seconds % _UNIT_SECONDS[unit] == 0:
            return f"{seconds / _UNIT_SECONDS[unit]:.0f}{unit}"
    return f"{seconds:.10g}s"


def positive_or(seconds: float | None, default: float) -> float:
    """Zero or less selects the default, as in the Ruby tool."""
    return seconds if seconds is not None and seconds > 0 else default
