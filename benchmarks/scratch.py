"""One scratch folder for the whole run.

Removing a large store can take minutes and slows the disk for a while after. So it comes last,
when every figure has been printed.
"""

import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.report import progress


@contextmanager
def scratch_folder() -> Iterator[Path]:
    root = Path(tempfile.mkdtemp(prefix="ace-hitl-bench-")).resolve()
    try:
        yield root
    finally:
        progress(f"removing {root}")
        _remove(root)


def _remove(root: Path) -> None:
    # Events go in parallel, because a disk mounted with `discard` waits on each freed block.
    events = ("(", "-path", "./*/.state/*", "-o", "-path", "./*/hitl/*-*", ")")
    found = subprocess.run(
        ["find", ".", *events, "-prune", "-print0"], cwd=root, capture_output=True
    )
    subprocess.run(["xargs", "-0", "-P8", "-n200", "rm", "-rf"], cwd=root, input=found.stdout)
    subprocess.run(["rm", "-rf", root], check=True)
