"""Listing many events, and listing a few beside a large archive."""

import json
import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from benchmarks.dbos_store import dbos_cells
from benchmarks.report import NOT_APPLICABLE, Row
from benchmarks.rig import Rig
from benchmarks.stores import RUBY, Repository, Template, Templates, rows_in
from benchmarks.timing import Call, other_cell, peak_mib, timed

TEXT_F, JSON_F, NO_CACHE_F, ARCHIVE_F = 3, 4.5, 20, 2
OPEN = 100
GROWTH = 1.25
"""The same rows should cost the same. This leaves room for noise."""


def measure_flat(rig: Rig) -> list[Row]:
    dbos = dbos_cells(rig, rig.scale.listed, "list", "json")
    return _flat(rig, "our", Templates(rig).mixed, dbos) + _flat(rig, "Ruby", RUBY, {})


def _flat(rig: Rig, maker: str, templates: Sequence[Template], dbos: dict[str, str]) -> list[Row]:
    size, repository = rig.scale.listed, Repository(rig, maker)
    repository.add(templates, size)
    repository.settle()
    top, name = repository.top, f"list {size:,}, {maker} files"
    text = Call(("list",), lambda output: rows_in(output) == size)
    as_json = Call(("list", "--json"), lambda output: len(json.loads(output)) == size)

    def uncached() -> Call:
        repository.drop_cache()
        return text

    hitl, scale = (rig.hitl,), rig.scale
    rows = [
        timed(rig, top, hitl, text.again, scale.rounds).row(name, TEXT_F),
        timed(rig, top, hitl, as_json.again, scale.rounds).row(f"{name}, JSON", JSON_F),
        timed(rig, top, hitl, uncached, scale.slow_rounds).row(f"{name}, no cache", NO_CACHE_F),
    ]
    repository.drop_cache()
    other = other_cell(rig, top, size, ("list",), text.again)
    other_json = other_cell(rig, top, size, ("list", "--json"), as_json.again)
    # A program that wrote no index has just been timed without one.
    cached = repository.drop_cache()
    other_uncached = other_cell(rig, top, size, ("list",), uncached) if cached else other
    return [
        rows[0]._replace(dbos=dbos.get("list", NOT_APPLICABLE), other=other),
        rows[1]._replace(dbos=dbos.get("json", NOT_APPLICABLE), other=other_json),
        rows[2]._replace(other=other_uncached),
    ]


def measure_archive(rig: Rig) -> list[Row]:
    templates, repository = Templates(rig), Repository(rig, "archive", rig.scale.worktrees)
    repository.add(templates.open, OPEN)
    few, many = rig.scale.archived
    rows, costs = [], {}
    for archived in (few, many):
        repository.add(templates.archived, archived + OPEN - len(repository.ids))
        repository.settle()
        for command, call in _views(archived).items():
            top = repository.top
            timing = timed(rig, top, (rig.hitl,), call.again, rig.scale.rounds)
            peak = peak_mib(rig, top, rig.hitl, command)
            costs[command, archived] = timing.ratio, peak
            name = f"{command}, {OPEN} open, {archived:,} archived, {rig.scale.worktrees} worktrees"
            other = other_cell(rig, top, archived, (command,), call.again)
            row = timing.row(name, ARCHIVE_F)
            rows.append(row._replace(ours=f"{timing}, {peak:.1f} MiB", other=other))
    for command in _views(many):
        time, memory = (
            b / a for a, b in zip(costs[command, few], costs[command, many], strict=True)
        )
        name = f"{command}, from {few:,} to {many:,} archived"
        growth = f"time x{time:.2f}, memory x{memory:.2f}"
        rows.append(Row(name, growth, f"x{GROWTH}", max(time, memory) <= GROWTH))
    return rows


def measure_log(rig: Rig) -> list[Row]:
    top, size = rig.repository("log"), rig.scale.log_mb
    rig.run(top, rig.hitl, "create", "Which database?")
    small = peak_mib(rig, top, rig.hitl, "log")
    path = top / ".git/ace-hitl/audit.jsonl"
    line = path.read_text()
    count, now = size * 10**6 // len(line), datetime.now(UTC)
    moments = (now - timedelta(minutes=count - number) for number in range(count))
    at = json.loads(line)["at"]
    path.write_text("".join(line.replace(at, f"{m:%Y-%m-%dT%H:%M:%S.%fZ}") for m in moments))

    def lines(least: int, most: int, *arguments: str) -> Call:
        return Call(arguments, lambda output: least <= output.count("\n") <= most)

    runs = {
        "log into head -1": (("sh", "-c"), lines(1, 1, '"$0" log | head -1', rig.hitl)),
        "log --limit 20": ((rig.hitl,), lines(20, 20, "log", "--limit", "20")),
        "log --since 1h": ((rig.hitl,), lines(1, 60, "log", "--since", "1h")),
    }
    rows = [
        Row(f"{name}, {size} MB", str(timed(rig, top, program, call.again, rig.scale.rounds)))
        for name, (program, call) in runs.items()
    ]
    whole = timed(rig, top, (rig.hitl,), lines(count, count, "log").again, 1)
    peak = peak_mib(rig, top, rig.hitl, "log")
    memory = f"{peak:.1f} MiB, against {small:.1f} MiB for one line"
    return [*rows, Row(f"log, all {count:,} steps", f"{whole}, {memory}")]


def _views(archived: int) -> dict[str, Call]:
    def listed(output: str) -> bool:
        # The footer is the part that has to know about the archive.
        return rows_in(output) == OPEN and bool(re.search(rf"archive {archived}\b", output))

    def on_duty(output: str) -> bool:
        duty = json.loads(output)
        return len(duty["pending"]) == OPEN and not duty["escalated"]

    return {
        "list": Call(("list",), listed),
        "pending": Call(("pending",), lambda output: len(json.loads(output)) == OPEN),
        "duty": Call(("duty",), on_duty),
    }
