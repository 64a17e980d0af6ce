"""The self-test's result, and its two spellings: a table, and lines for a narrow screen."""

import re
from collections import Counter
from datetime import datetime
from typing import NamedTuple

from ace_hitl.model.text import one_line, visible
from ace_hitl.model.times import iso

_STATUSES = ("pass", "fail", "skip")
_MARKUP = re.compile(r"[\\|<\[*]")


class Row(NamedTuple):
    face: str
    scenario: str
    status: str
    detail: str
    event_id: str | None = None


class Outcome(NamedTuple):
    """`files` are where it was saved, and `posted` says whether it went out as a report."""

    status: str
    exit_code: int
    worktree: str
    started_at: datetime
    counts: dict[str, int]
    rows: list[Row]
    posted: bool = False
    files: tuple[str, ...] = ()


def counts_of(rows: list[Row]) -> dict[str, int]:
    counted = Counter(row.status for row in rows)
    return {status: counted[status] for status in _STATUSES}


def verdict(outcome: Outcome) -> str:
    counts = ", ".join(f"{count} {status}" for status, count in outcome.counts.items())
    return f"Self-test: {outcome.status.replace('_', ' ')} ({counts})"


def markdown(outcome: Outcome) -> str:
    heading = ("Interface", "Scenario", "Result")
    cells = [heading, *(row[:3] for row in outcome.rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, (("-" * widths[0]), ("-" * widths[1]), ("-" * widths[2])))
    details = ["Detail", "------", *(_MARKUP.sub(r"\\\g<0>", _flat(r)) for r in outcome.rows)]
    lines = (
        f"| {' | '.join(map(str.ljust, short, widths))} | {detail} |"
        for short, detail in zip(cells, details, strict=True)
    )
    place = f"In {visible(outcome.worktree)}, at {iso(outcome.started_at)}."
    return "\n".join([f"# {verdict(outcome)}", "", place, "", *lines])


def line(row: Row, *, whole: bool = True) -> str:
    said = f"{row.status.upper()}  {row.face}: {row.scenario}"
    return f"{said}. {_flat(row)}" if whole else said


def lines(outcome: Outcome) -> str:
    """Failures come first, as a notification shows only the beginning."""
    rows = sorted(outcome.rows, key=lambda row: row.status != "fail")
    return "\n".join([verdict(outcome), *(line(row, whole=row.status != "pass") for row in rows)])


def _flat(row: Row) -> str:
    return visible(one_line(row.detail))
