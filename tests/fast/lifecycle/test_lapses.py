"""An approval is fresh, and no copy of one counts."""

import json
import os
import shutil
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from ace_hitl import ConflictError, Effect, Hitl

from support.commands import answer_by_hand
from support.file_store import build_index, refuse_locks
from support.inbox import in_loop, inbox

DIFF = "--- /dev/null\n+++ b/new\n@@ -0,0 +1 @@\n+text\n"


@pytest.fixture
def ask(hitl):
    return lambda **terms: hitl.ask("Go?", provider="local", **terms)


@pytest.fixture
def age(main, hitl):
    """Moves an event's answer, and any deadline, so many hours into the past."""

    def move(event, hours):
        hitl.show(event.id)
        path = main.store / ".state" / event.id / "record.json"
        record = json.loads(path.read_text())
        for holder, key in ((record["answer"]["stamp"], "at"), (record, "expires_at")):
            if key in holder:
                moment = datetime.fromisoformat(holder[key]) - timedelta(hours=hours)
                holder[key] = moment.isoformat()
        path.write_text(json.dumps(record))
        return event

    return move


def assert_lapsed(use, event):
    with pytest.raises(ConflictError, match="lapsed unused") as refusal:
        use(event.id)
    assert refusal.value.code == "lapsed"


def test_an_unused_approval_lapses_after_a_day(main, hitl, ask, age):
    fresh, stale = (hitl.answer(ask(confirm=True).id, "approve") for _ in range(2))
    assert timedelta(hours=23) < stale.lapses_at - datetime.now(UTC) <= timedelta(days=1)

    assert hitl.wait(age(fresh, 23).id).lapses_at is None
    assert "Do not proceed" in main.run("wait", age(stale, 25).id, code=4).err
    assert_lapsed(hitl.consume, stale)
    assert "Lapsed: " in main.run("show", stale.id).out


def test_a_deadline_takes_the_place_of_the_day(hitl, ask, age):
    soon, late = (hitl.answer(ask(confirm=True, expires=h * 3600).id, "y") for h in (1, 72))
    assert_lapsed(hitl.wait, age(soon, 2))
    with pytest.raises(ConflictError, match="past its deadline"):
        hitl.answer(soon.id, "y", amend=True)
    hitl.wait(age(late, 48).id)


def test_a_lapsed_approval_runs_applies_and_resumes_nothing(main, hitl, ask, age):
    due = ask(effect=Effect(("touch", "ran")))
    answer_by_hand(due.path, "approve")
    proposal = hitl.answer(hitl.propose(DIFF).id, "approve")
    hitl.wait(proposal.id)
    resumable = hitl.answer(hitl.create("Go?", kind="approval", resume="touch ran").id, "yes")

    assert_lapsed(hitl.wait, age(due, 90 * 24))
    assert_lapsed(hitl.apply, age(proposal, 25))
    assert_lapsed(hitl.resume, age(resumable, 25))
    assert not {"ran", "new"} & {path.name for path in main.path.iterdir()}
    assert (hitl.show(due.id).effect.state, hitl.duty().escalated) == ("skipped", [])

    with pytest.raises(ConflictError, match="--amend can give it anew"):
        hitl.answer(due.id, "approve")
    assert hitl.answer(due.id, "approve", amend=True).effect.state == "succeeded"


def test_a_decision_and_an_approval_that_was_used_can_be_read_for_ever(hitl, ask, age):
    used = hitl.wait(hitl.answer(ask(confirm=True).id, "approve").id)
    ran = hitl.answer(ask(effect=Effect(("true",))).id, "approve")
    decided = hitl.answer(ask(choices=["redis", "pg"]).id, "pg"), hitl.answer(ask().id, "Port 80")
    for event in (used, ran, *decided):
        assert hitl.wait(age(event, 90 * 24).id).answer == event.answer


def test_a_key_does_not_find_a_lapsed_approval(hitl, ask, age):
    stale = age(hitl.answer(ask(confirm=True, key="deploy").id, "approve"), 25)
    assert ask(confirm=True, key="deploy").id != stale.id


def test_a_key_belongs_to_its_branch(main, hitl, ask):
    first = hitl.answer(ask(confirm=True, key="deploy").id, "approve")
    main.git("switch", "-qc", "other")
    assert ask(confirm=True, key="deploy").open
    main.git("switch", "-q", "--detach")
    detached = hitl.answer(ask(confirm=True, key="deploy").id, "approve")
    assert ask(confirm=True, key="deploy").id == detached.id != first.id
    main.git("commit", "-qm", "More", "--allow-empty")
    assert ask(confirm=True, key="deploy").open
    main.git("switch", "-q", "main")
    assert ask(confirm=True, key="deploy").id == first.id


def test_a_sessions_news_gives_no_approval_on_a_lapsed_approval(main, hitl, age):
    agent = Hitl(main.path, session="agent")
    age(hitl.answer(agent.ask("Go?", confirm=True, provider="local").id, "approve"), 25)
    [event] = agent.sessions.news().events
    assert "lapsed unused" in event.problem


def test_a_list_says_lapsed_even_from_its_index(main, hitl, ask, age):
    stale, used = (hitl.answer(ask(confirm=True).id, "approve") for _ in range(2))
    age(stale, 25)
    build_index(main)
    age(hitl.wait(used.id), 25)

    assert f"✗   {stale.id}  Go? — lapsed\n✓   {used.id}  Go?\n" in main.run("list").out


@in_loop
async def test_the_inbox_lists_a_lapsed_approval_as_that(main, hitl, ask, age):
    age(hitl.answer(ask(confirm=True).id, "approve"), 25)
    async with inbox(main) as person:
        await person.press("s")
        await person.until(lambda: person.app.state.event_list.rows and " lapsed" in person.screen)
        assert " approved" not in person.screen


@pytest.fixture
def approvals(main, hitl, ask):
    """One for each way to use an answer."""
    (main.path / "plan").write_text("Drop nothing")
    asked = {
        "wait": ask(confirm=True, key="deploy", pins=["plan"]),
        "consume": ask(),
        "resume": hitl.create("Go?", kind="approval", resume=": > ran"),
        "apply": hitl.propose(DIFF),
    }
    return {verb: hitl.answer(event.id, "approve").id for verb, event in asked.items()}


@pytest.mark.parametrize("original", ["stays", "is gone", "has no inode on record"])
def test_a_copy_cannot_use_an_answer_again(main, hitl, approvals, original):
    if original == "has no inode on record":
        for path in main.store.glob(".state/*/record.json"):
            path.write_text(json.dumps(json.loads(path.read_text()) | {"inode": None}))
    subprocess.run(["cp", "-a", main.path, path := main.path.with_name("copy")], check=True)
    for verb, event_id in approvals.items():
        getattr(hitl, verb)(event_id)
    if original == "is gone":
        shutil.rmtree(main.path)

    copy = Hitl(path)
    for verb, event_id in approvals.items():
        with pytest.raises(ConflictError, match="this is a copy"):
            getattr(copy, verb)(event_id)
    assert not {"ran", "new"} & set(os.listdir(path))
    assert copy.wait(approvals["consume"]).answer == "approve"
    again = copy.ask("Go?", confirm=True, key="deploy", pins=["plan"], provider="local")
    assert again.open and copy.consume(copy.answer(again.id, "approve").id)


def test_a_renamed_repository_keeps_its_answers(main, approvals):
    renamed = Hitl(path := main.path.rename(main.path.with_name("renamed")))
    for verb, event_id in approvals.items():
        getattr(renamed, verb)(event_id)
    assert {"ran", "new"} <= set(os.listdir(path))
    (path / "plan").write_text("Drop all")
    with pytest.raises(ConflictError, match="renamed/plan"):
        renamed.wait(approvals["wait"])


def test_a_moved_worktree_keeps_its_approval(main, hitl):
    event_id = main.worktree("side").ask("Go?", "--confirm")["id"]
    hitl.answer(event_id, "approve")
    main.git("worktree", "move", "../side", "../moved")
    assert Hitl(main.path.with_name("moved")).consume(event_id).outcome == "approved"


def test_a_waiter_that_cannot_write_gets_no_lapsed_approval(hitl, ask, age, monkeypatch):
    stale = age(hitl.answer(ask(confirm=True).id, "approve"), 25)

    refuse_locks(monkeypatch)
    assert_lapsed(hitl.wait, stale)
