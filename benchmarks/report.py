"""Rows of results, as Markdown."""

import os
import platform
import re
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.installs import DBOS_VERSION, NAH_VERSION
from benchmarks.rig import BenchError

NOT_APPLICABLE, SKIPPED = "n/a", "skipped"


class Row(NamedTuple):
    name: str
    ours: str
    target: str = ""
    holds: bool | None = None
    dbos: str = NOT_APPLICABLE
    other: str = NOT_APPLICABLE
    nah: str = NOT_APPLICABLE


def progress(text: str) -> None:
    print(f"bench: {text}", file=sys.stderr, flush=True)


def peer_cell(measure: Callable[[], object]) -> str:
    """A peer's failure is shown in its cell, and does not cost the product its figures."""
    try:
        return str(measure())
    except BenchError as error:
        progress(str(error))
        return "failed"


def table(title: str, rows: Sequence[Row]) -> str:
    marks = {True: "yes", False: "**no**", None: ""}
    columns = {
        "": [row.name for row in rows],
        "ace-hitl": [row.ours for row in rows],
        "Target": [row.target for row in rows],
        "Holds": [marks[row.holds] for row in rows],
    }
    peers = {
        f"DBOS {DBOS_VERSION}": [row.dbos for row in rows],
        f"nah {NAH_VERSION}": [row.nah for row in rows],
        "Other ace-hitl": [row.other for row in rows],
    }
    columns |= {name: cells for name, cells in peers.items() if set(cells) != {NOT_APPLICABLE}}
    lines = [list(columns), ["---"] * len(columns), *zip(*columns.values(), strict=True)]
    return f"### {title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def verdict(rows: Sequence[Row]) -> str:
    judged = [row.holds for row in rows if row.holds is not None]
    return f"{sum(judged)} of {len(judged)} targets hold."


def hardware() -> str:
    model = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (
        f"Hardware: {len(os.sched_getaffinity(0))} cores of "
        f"{model[1] if model else platform.machine()}, {memory:.0f} GiB, {_file_system()}, "
        f"Linux {platform.release()}, Python {platform.python_version()}."
    )


def _file_system() -> str:
    scratch = Path(tempfile.gettempdir()).resolve()
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    kinds = {mount[1]: mount[2] for mount in mounts if scratch.is_relative_to(mount[1])}
    return kinds[max(kinds, key=len)]
