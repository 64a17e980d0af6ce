"""`doctor`: what it finds, what `--fix` mends, and above all what it leaves alone."""

import fcntl
import os
import shutil
import threading
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest

from ace_hitl import Hitl

from support.commands import backup_of, rewrite, shell_effect
from support.ruby_files import answered, put, ruby_text

DEAD = 2**22 + 1  # Above the highest pid of Linux and of macOS.
HOUR, DAY = 3600, 86400


def aged(path, seconds=HOUR):
    then = time.time() - seconds
    os.utime(path, (then, then))
    return path


def left(folder, name=f".tmp-{DEAD}-0a1b2c3d", text="half", age=HOUR):
    (folder / name).write_text(text)
    return aged(folder / name, age)


def snapshot(*folders):
    paths = [path for folder in folders for path in (folder, *folder.rglob("*"))]
    return {path: (path.lstat().st_ctime_ns, path.lstat().st_size) for path in paths}


def brief(findings):
    return {(finding.kind, Path(finding.path), finding.fixed) for finding in findings}


def test_a_healthy_store_passes_and_is_not_written_to(main, hitl):
    assert main.run("doctor").out == "Nothing is wrong.\n"
    assert main.json("doctor", "--fix") == []
    assert not main.store.exists()
    for number in range(60):
        put(main, ruby_text(), f"8p2d{number:02}")
    stale = hitl.create("Saved over")
    text = Path(stale.path).read_text()
    hitl.answer(stale.id, "Yes")
    Path(stale.path).write_text(text)
    hitl.overseer_send("Hello")
    main.start_waiting(hitl.create("Waited").id)
    (main.store / ".audit.jsonl").write_text("spooled\n")
    (main.store / ".state/.index").write_text("damaged")
    before = snapshot(main.path)

    assert main.json("doctor") == []
    assert snapshot(main.path) == before
    assert main.json("doctor", "--fix") == []
    assert not (main.store / ".state/.index").exists()


def test_a_busy_store_gives_no_finding(main, hitl):
    done = []

    def work():
        worker = Hitl(main.path)
        for _ in range(25):
            event = worker.create("Busy")
            worker.update(event.id, move_to="later")
            worker.update(event.id, answer="Yes", move_to="archive")
            done.append(worker.wait(event.id).answer)

    thread = threading.Thread(target=work)
    thread.start()
    findings = []
    while thread.is_alive():
        findings += hitl.doctor(fix=True)

    assert (findings, done) == ([], ["Yes"] * 25)


def test_broken_files_are_named_with_their_line_and_never_touched(main, hitl):
    event, other = hitl.update(hitl.create("Old").id, move_to="archive"), hitl.create("Other")
    rewrite(event.path, "kind: clarification", "kind: a: b")
    copy = left(Path(event.path).parent)
    records = [main.store / ".state" / each.id / "record.json" for each in (event, other)]
    for record in records:
        record.write_text("{\n\n!")
    hitl.overseer_send("Hello")
    [message] = (main.store / ".mail/overseer").glob("*.md")
    message.write_bytes(b"---\n\xff\n---\n")
    before = snapshot(main.store)

    found = main.json("doctor", "--fix", code=1)

    assert {(f["kind"], Path(f["path"]), f["line"], f["id"]) for f in found} == {
        ("broken", Path(event.path), 4, event.id),
        ("broken", records[0], 3, event.id),
        ("broken", records[1], 3, other.id),
        ("broken", message, 2, None),
        ("temporary", copy, None, event.id),
    }
    assert snapshot(main.store) == before
    assert f"broken: {event.path}:4: invalid YAML" in main.run("doctor", code=1).out


def test_what_dead_writers_left_is_removed_everywhere(main, hitl):
    event = hitl.answer(hitl.create("Which?").id, "This")
    hitl.overseer_send("Hello")
    state, folder = main.store / ".state" / event.id, Path(event.path).parent
    folders = (main.store, state.parent, state, folder, main.store / ".mail/overseer")
    paths = [left(each) for each in (*folders, main.path / ".git/ace-hitl/open")]
    paths += [left(state, f"{role}-1-00", age=0) for role in ("waiter", "runner")]
    paths.append(left(folder, f"{Path(event.path).name}.tmp.{DEAD}", hitl.content(event.id)))
    staging = state / f".tmp-{DEAD}-ffffffff"
    staging.mkdir()
    left(staging, "event.hitl.s.md")
    paths.append(aged(staging))

    assert "To fix 10: ace-hitl doctor --fix" in main.run("doctor", code=1).out
    assert all(path.exists() for path in paths)
    assert brief(hitl.doctor(fix=True)) == {("temporary", path, True) for path in paths}
    assert not any(path.exists() for path in paths)
    assert hitl.show(event.id) == event


def test_a_temporary_file_that_may_be_in_use_or_hold_an_answer_stays(main, hitl):
    event, locked = hitl.create("Which?"), hitl.create("Locked")
    folder = Path(event.path).parent
    unnoticed = [
        left(folder, age=0),  # Its writer may live in another container.
        left(folder, f".tmp-{os.getpid()}-00000000"),
        left(Path(locked.path).parent),
    ]
    reported = [
        left(folder, f".tmp-{os.getpid()}-11111111", age=2 * DAY),
        left(folder, f"{Path(event.path).name}.tmp.{DEAD}", hitl.content(event.id) + "Oats\n"),
    ]

    with (main.store / ".state" / locked.id / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert brief(hitl.doctor(fix=True)) == {("temporary", path, False) for path in reported}
    assert all(path.exists() for path in unnoticed + reported)


def test_a_state_folder_with_no_event_goes_unless_it_holds_a_decision(main, hitl):
    made = [hitl.create(title) for title in ("Open", "Answered", "Cancelled", "Marked")]
    hitl.answer(made[1].id, "Yes")
    hitl.cancel(made[2].id)
    states = main.store / ".state"
    stamp = '{"format_version": 1, "by": "x", "face": "cli", "at": "2026-01-01T00:00:00Z"}'
    (states / made[3].id / "effect-started").write_text(stamp)
    for event in made:
        shutil.rmtree(Path(event.path).parent)
    shutil.rmtree(backup_of(main).parent)
    for name in ("unborn", "coming", "paused"):
        (states / name).mkdir()
    left(states / "unborn")
    left(states / "paused", f".tmp-{os.getpid()}-00000000")
    aged(states / "unborn")
    aged(states / "paused")
    moved = hitl.create("Moved by hand")
    (main.store / "_later").mkdir()
    shutil.move(Path(moved.path).parent, main.store / "_later")

    assert brief(hitl.doctor(fix=True)) == {
        ("orphan", states / "unborn", True),
        *(("orphan", states / event.id, event.title == "Open") for event in made),
    }
    kept = {"coming", "paused", moved.id, *(event.id for event in made[1:])}
    assert {path.name for path in states.glob("[!.]*")} == kept


def test_a_doubtful_effect_is_reported_until_a_person_acknowledges_it(main, hitl):
    runs = main.path / "runs"
    event = main.ask("Go?", *shell_effect('echo ran >> "$1"; kill -9 $PPID', runs))
    main.run("update", event["id"], "--answer", "approve", "--move-to", "archive", code=None)

    for _ in range(2):
        [finding] = [f for f in main.json("doctor", "--fix", code=1) if not f["fixed"]]
        assert (finding["kind"], finding["fixable"]) == ("doubtful", False)
        assert finding["message"].endswith(f"ace-hitl duty --ack {event['id']}")
    hitl.acknowledge(event["id"])
    assert hitl.doctor() == []
    assert runs.read_text() == "ran\n"


def test_duplicate_ids_get_fresh_ones_in_one_store_and_across_worktrees(main, hitl):
    agent = main.worktree("agent")
    kept = put(main, ruby_text("First"))
    put(main, answered(ruby_text("Second"), "Oats"), shelf="_archive/8p/v")
    put(agent, "---\n---\n\n# Wiped\n\n## Answer\n\n")
    before = {event.title: event for event in hitl.list(folder="all")}
    assert [finding.fixable for finding in hitl.doctor()] == [True, True]
    assert agent.json("doctor") == []

    found = main.json("doctor", "--fix")

    assert kept.read_text() == ruby_text("First")
    assert hitl.show("8p2dv0").title == "First"
    for finding, title in zip(found, ("Second", "Wiped"), strict=True):
        event, old = hitl.show(finding["new_id"]), before[title]
        assert finding["message"].endswith(f"Its id 8p2dv0 is now {event.id}")
        assert (event.title, event.answer, event.folder) == (title, old.answer, old.folder)
        assert event.created_at == old.created_at
        assert Path(event.path).name == f"{event.id}-feeder.hitl.s.md"
        assert hitl.log(event.id)[-1].details == {"old_id": "8p2dv0"}
        assert f'\nid: "{event.id}"\n' in Path(event.path).read_text()
    assert hitl.doctor() == []


@pytest.mark.parametrize("tie", ["a record", "a waiter", "cannot be read"])
def test_a_duplicate_keeps_its_id_while_anything_relies_on_it(main, hitl, tie):
    now = datetime.now(UTC).isoformat()
    more = {
        "a waiter": f'waiter_state: waiting\nwaiter_last_seen_at: "{now}"\n',
        "cannot be read": "a: b: c\n",
    }
    put(main, ruby_text("First", more=more.get(tie, "")), shelf="_later")
    if tie == "a record":
        hitl.answer("8p2dv0", "Oats")
    second = put(main, ruby_text("Second"))

    [finding] = [finding for finding in hitl.doctor(fix=True) if finding.kind == "duplicate"]

    assert tie in finding.message
    assert not finding.fixable
    assert tie != "a record" or finding.path == str(second.parent)
    assert len([*main.store.rglob("8p2dv0-feeder.hitl.s.md")]) == 2


def test_progress_counts_every_event_and_names_are_safe_to_show(main):
    put(main, ruby_text())
    put(main, "---\n", "8p2dv1", shelf="_a\x1b[2Jb")
    received = []

    Hitl(main.path, on_progress=lambda *step: received.append(step)).doctor()

    assert received == [("Checking events", 1, 2), ("Checking events", 2, 2)]
    assert "_a\\u001b[2Jb" in main.run("doctor", code=1).out


def test_fix_keeps_the_record_that_guards_an_approval(main, hitl, tmp_path):
    event = hitl.ask("Run?", confirm=True, provider="local")
    folder = Path(event.path).parent
    folder.rename(tmp_path / "away")

    assert [(found.kind, found.fixed) for found in hitl.doctor(fix=True)] == [("orphan", False)]
    assert (main.store / ".state" / event.id / "record.json").exists()
