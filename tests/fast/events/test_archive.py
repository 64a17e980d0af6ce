"""`archive`: which events it moves, and which it leaves."""

import os
from datetime import UTC, datetime
from pathlib import Path

import pytest

from ace_hitl import Hitl, InvalidInputError

from support.commands import answer_by_hand, effect
from support.ruby_files import answered, put, ruby_text

OLD = answered(ruby_text("Old"), "Oats").replace("2026-", "2025-")


def titles(events):
    return [event.title for event in events]


def test_age_counts_from_the_last_change_of_state(main, hitl):
    path = put(main, OLD, shelf="_later")
    put(main, OLD.replace("Old", "Consumed today"), "8p2dv1")
    hitl.consume("8p2dv1")
    put(main, ruby_text("Open").replace("2026-", "2025-"), "8p2dv2")
    hitl.cancel(hitl.create("Cancelled today").id)

    assert main.run("archive", "--older-than", "30d", "--dry-run").out == (
        "8p2dv0  Old\nWould archive: 1\n"
    )
    assert path.read_text() == OLD
    [moved] = main.json("archive", "--older-than", "30d")["archived"]
    assert Path(moved["path"]).parents[1] == main.store / "_archive/8d/w"
    assert hitl.log("8p2dv0")[-1].name == "hitl.event.archived"
    assert titles(hitl.archive(0).archived) == ["Consumed today", "Cancelled today"]
    assert main.run("archive", "--older-than", "0").out == "Archived: 0\n"
    assert titles(hitl.list()) == ["Open"]


def test_the_age_must_be_given_and_not_negative(main, hitl):
    assert "0 for every settled event" in main.run("archive", code=2).err
    with pytest.raises(InvalidInputError, match="0 or more"):
        hitl.archive(-1)


def test_a_due_effect_or_a_living_waiter_keeps_an_event(main, hitl):
    due = main.ask("Due", *effect("touch", main.path / "ran"))
    answer_by_hand(due["path"], "approve")
    lease = f'\nwaiter_state: waiting\nwaiter_last_seen_at: "{datetime.now(UTC).isoformat()}"'
    put(main, answered(ruby_text("Waited"), "Oats", lease))
    failed = main.ask("Failed", *effect("false"))
    hitl.answer(failed["id"], "approve")

    assert titles(hitl.archive(0).archived) == ["Failed"]
    assert hitl.show(due["id"]).effect.state == "due"
    assert titles(hitl.duty().escalated) == ["Failed"]


def test_one_bad_event_stops_no_other_and_scope_is_kept(main, hitl):
    agent = main.worktree("agent")
    broken = put(main, "---\n", "8p2dv1")
    twins = [put(main, OLD), put(main, OLD, shelf="_later")]
    put(main, OLD, "8p2dv2")
    put(agent, OLD, "8p2dv3")

    result = main.run("archive", "--older-than", "1d", "--scope", "current", code=1)

    assert result.out == "8p2dv2  Old\nArchived: 1. Failed: 2\n"
    assert all(str(path) in result.err and path.exists() for path in (broken, *twins))
    assert not (main.store / ".state/8p2dv0").exists()
    assert [event.id for event in hitl.archive(0).archived] == ["8p2dv3"]


def test_a_shelf_is_not_read_again_for_each_of_rubys_events(main, monkeypatch):
    for number in range(20):
        put(main, OLD, f"8p2d{number:02}")
    scanned, received, scandir = [], [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: scanned.append(Path(path)) or scandir(path))

    result = Hitl(main.path, on_progress=lambda *step: received.append(step)).archive(0)

    assert len(result.archived) == 20
    assert 0 < scanned.count(main.store) <= 5  # Its first backup walks it too.
    assert received[-1] == ("Archiving", 20, 20)
