"""Deadlines and priorities."""

import json
import os
import time
from datetime import UTC, datetime

import pytest

from ace_hitl import ConflictError, Effect

from support.commands import answer_by_hand, header, rewrite
from support.file_store import build_index, let_files_settle


def move_deadline(tree, event_id, moment):
    path = tree.store / ".state" / event_id / "record.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"expires_at": moment.isoformat()}))


def test_a_waiter_wakes_at_the_deadline(main):
    ended = main.run(
        "ask", "Go?", "--provider=local", "--confirm", "--expires=0.5", "--wait", "--json", code=6
    )
    event = ended.json
    assert (event["status"], event["cancel_reason"]) == ("cancelled", "expired")
    assert event["cancelled_at"] == event["expires_at"]
    assert header(event["path"])["cancel_reason"] == "expired"
    assert [step["name"] for step in main.json("log")].count("hitl.event.cancelled") == 1


def test_whoever_looks_next_applies_it_and_an_edit_cannot_move_it(main, hitl):
    event = hitl.ask("Go?", effect=Effect(("touch", "ran")), expires=600, provider="local")
    move_deadline(main, event.id, datetime.now(UTC))
    rewrite(event.path, 'expires_at: "2', 'expires_at: "3')

    with pytest.raises(ConflictError, match="reason: expired"):
        hitl.answer(event.id, "approve")
    assert (hitl.pending(), hitl.show(event.id).effect.state) == ([], "skipped")
    assert not (main.path / "ran").exists()


def test_the_index_does_not_keep_an_expired_event_open(main, hitl):
    build_index(main)
    event = hitl.ask("Go?", expires=1.5, provider="local")
    let_files_settle()
    hitl.summaries()
    time.sleep(max(0, event.expires_at.timestamp() - time.time()))
    assert [row.status for row in hitl.summaries()] == ["cancelled"]


@pytest.mark.parametrize(("saved_s", "status"), [(-1, "answered"), (1, "cancelled")])
def test_a_hand_edit_counts_if_it_was_saved_in_time(main, hitl, saved_s, status):
    event = hitl.ask("Go?", confirm=True, expires=600, provider="local")
    deadline = time.time() - 5
    answer_by_hand(event.path, "approve")
    os.utime(event.path, (deadline, deadline + saved_s))
    move_deadline(main, event.id, datetime.fromtimestamp(deadline, UTC))

    shown = hitl.show(event.id)
    assert (shown.status, [edit.text for edit in shown.refused]) == (
        status,
        ["approve"][: saved_s > 0],
    )


def test_a_repeated_ask_keeps_the_first_deadline(hitl):
    first, second = (hitl.ask("Go?", key="k", expires=s, provider="local") for s in (600, 900))
    assert (first.id, first.expires_at) == (second.id, second.expires_at)


def test_priorities(main, hitl):
    event, other = main.ask("Go?", "--confirm", "--priority", "High"), hitl.create("Other")
    assert [row["id"] for row in main.json("list", "--priority", "high")] == [event["id"]]
    assert "Go? — high priority" in main.on_terminal("list").replace("\x1b[0m", "")
    assert "Allowed: low, normal" in main.run("create", "x", "--priority", "top", code=2).err

    assert hitl.update(event["id"], set={"priority": "urgent"}).priority == "urgent"
    assert hitl.answer(event["id"], "approve", expect=event["digest"]).outcome == "approved"
    own = hitl.update(other.id, set={"priority": 3})
    assert (own.priority, own.metadata["priority"]) == ("normal", 3)
