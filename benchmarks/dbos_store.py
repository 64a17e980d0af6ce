"""A DBOS database of a given size, and the times of its one-shot commands."""

import sqlite3
import uuid
from contextlib import closing

from benchmarks.report import NOT_APPLICABLE, SKIPPED, peer_cell
from benchmarks.rig import Rig
from benchmarks.timing import Call, timed


def dbos_cells(rig: Rig, size: int, *commands: str) -> dict[str, str]:
    """The table's cell for each command of workers/dbos_peer.py, with `size` workflows stored."""
    program = rig.dbos
    if not program or size > rig.scale.peer_limit:
        return dict.fromkeys(commands, SKIPPED if program else NOT_APPLICABLE)
    cwd = rig.folder(f"dbos-{size}")
    first = rig.run(cwd, *program, "start").output.strip()
    ids = _copy(str(cwd / "dbos.sqlite"), first, size - 1)
    calls = {
        "start": lambda: Call(("start",), lambda output: len(output.strip()) == len(first)),
        "status": lambda: Call(("status", ids.pop()), lambda output: "PENDING" in output),
        "send": lambda: Call(("send", ids.pop()), lambda output: "sent" in output),
        "list": lambda: Call(("list",), lambda output: output.count("PENDING") == size),
        "json": lambda: Call(("json",), lambda output: output.count('"PENDING"') == size),
    }

    def cell(command: str) -> str:
        return peer_cell(lambda: timed(rig, cwd, program, calls[command], rig.scale.slow_rounds))

    return {command: cell(command) for command in commands}


def _copy(database: str, original: str, count: int) -> list[str]:
    """Repeats one real workflow's rows, in every table that has any."""
    ids = [str(uuid.uuid4()) for _ in range(count)]
    with closing(sqlite3.connect(database)) as db, db:
        for (table,) in db.execute("SELECT name FROM sqlite_master WHERE type='table'").fetchall():
            columns = [f'"{row[1]}"' for row in db.execute(f"PRAGMA table_info({table})")]
            if '"workflow_uuid"' in columns:
                values = ", ".join(columns).replace('"workflow_uuid"', "?")
                db.executemany(
                    f"INSERT INTO {table} SELECT {values} FROM {table} WHERE workflow_uuid = ?",
                    [(new, original) for new in ids],
                )
    return ids
