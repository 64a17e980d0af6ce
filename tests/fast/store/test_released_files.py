"""A store that the release wrote opens whole. See `tests/released/generate.py`."""

import os
import sqlite3
from contextlib import closing

import pytest

from ace_hitl import ConflictError, Hitl

from released.continuing import continue_open_events
from released.packing import PLACE, moved, unpack
from released.views import Shown, shown
from support.commands import rewrite


@pytest.fixture
def old(main):
    unpack(moved("files.txt", main.path.parent), main.path)
    return Shown("files-shown.jsonl", main.path.parent)


def test_all_that_it_showed_is_still_shown(main, hitl, old):
    assert old.lost_from_listing(hitl) == []
    assert old.lost_from_views(hitl) == []
    assert [finding.kind for finding in hitl.doctor()] == ["untrusted"]
    main.run("trust", "--yes")
    assert main.json("doctor") == []


def test_its_index_is_not_believed(main, hitl, old):
    """A copy has new change times, so the rows are first made to fit, as they would in place."""
    with closing(sqlite3.connect(main.store / ".state/.index", isolation_level=None)) as db:
        [(origin,)] = db.execute("SELECT origin FROM made_for")
        here = origin.replace(PLACE.encode(), bytes(main.path.parent))
        db.execute("UPDATE made_for SET origin = ?", (here,))
        rows = db.execute("SELECT shelf, name, file FROM events").fetchall()
        for shelf, name, file in rows:
            status = os.stat(main.store / shelf / name / file)
            for table in ("events", "texts"):
                db.execute(
                    f"UPDATE {table} SET version = ?, state = NULL WHERE name = ?",
                    (status.st_ctime_ns + status.st_size, name),
                )
        db.execute("UPDATE texts SET json = replace(json, 'normal', 'stale')")

    listed = {event["id"]: event for event in main.json("list", "--in", "all")}

    assert len(rows) == 3
    for _, name, _ in rows:
        assert listed[name[:6]] == shown(hitl, "show", name[:6]) | {"left_to_asker": False}


def test_an_effect_that_was_open_runs_once(main, home, old):
    event = old.events["Open effect"]

    main.run("update", event["id"], "--answer", "approve", "--expect", event["digest"])

    for command in ("wait", "consume", "wait"):
        assert main.json(command, event["id"])["effect"]["output"] == "done\n"
    main.run("update", event["id"], "--answer", "approve", code=None)
    main.run("wait", old.ids["Succeeded effect"])
    main.run("wait", old.ids["Skipped effect"], code=7)
    assert (home / "runs").read_text() == "ran\n"


def test_what_guarded_an_approval_still_does(hitl, home, old):
    rewrite(hitl.show(old.ids["Open effect"]).path, "echo done", "echo other")

    for title in ("Open effect", "Open pin"):
        with pytest.raises(ConflictError) as refusal:
            hitl.answer(old.ids[title], "approve")
        assert refusal.value.code == "changed"
    assert not (home / "runs").exists()


def test_the_rest_goes_on(main, hitl, old):
    hitl.trust.agree()
    continue_open_events(old.ids, Hitl(main.path, session="s-1"), hitl)
