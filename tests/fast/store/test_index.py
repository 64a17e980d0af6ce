"""The index is a cache: whatever happens to it, a listing says what the files say."""

import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

import ace_hitl
from ace_hitl import Effect, Hitl
from ace_hitl.store.files.layout import QUIET_S
from ace_hitl.store.yaml.parse import parse_mapping
from ace_hitl.store.yaml.read import read_entries

from support.commands import answer_by_hand, backup_of, eventually, rewrite
from support.scratch import FULL

pytestmark = pytest.mark.on_disk  # A disk reuses inode numbers, which a cache must survive.

FILE = "---\nid: {0}\ntitle: Old {0}\nstatus: pending\ncreated_at: 2026-03-30\n---\n\n## Answer\n\n"


def add_ruby_events(shelf, numbers):
    for event_id in (f"8q{number:04}" for number in numbers):
        (shelf / f"{event_id}-old").mkdir(parents=True)
        (shelf / f"{event_id}-old/{event_id}-old.hitl.s.md").write_text(FILE.format(event_id))


@pytest.fixture(autouse=True)
def short_rest(monkeypatch):
    monkeypatch.setattr("ace_hitl.store.files.layout.QUIET_S", 0.05)


@pytest.fixture
def files_read(monkeypatch):
    """The event files that this process opens."""
    opened, real_open = [], os.open

    def spy(path, *arguments, **named):
        if str(path).endswith(".hitl.s.md"):
            opened.append(Path(path).name[:6])
        return real_open(path, *arguments, **named)

    monkeypatch.setattr(os, "open", spy)
    return opened


@pytest.fixture
def warm(main, hitl, files_read):
    """Lists until all comes from the index."""
    add_ruby_events(main.store, range(60))
    add_ruby_events(main.store / "_archive/8q/v", range(60, 80))

    def from_index():
        files_read.clear()
        hitl.list(folder="all")
        hitl.summaries(folder="all")
        return not files_read

    return lambda: eventually(from_index)


def agrees_with_the_files(hitl):
    rows, listed = hitl.summaries(folder="all"), hitl.list(folder="all")
    assert listed == [hitl.show(event.id) for event in listed]
    shared = set(rows[0]._fields) & {*listed[0]._fields, "open"}
    for row, event in zip(rows, listed, strict=True):
        assert all(getattr(row, name) == getattr(event, name) for name in shared), row
    assert sum(hitl.counts().values()) == len(listed)
    return {row.id: row for row in rows}


def test_a_small_store_gets_no_index(main, hitl):
    add_ruby_events(main.store, range(3))
    assert len(hitl.list()) == 3
    assert not (main.store / ".state/.index").exists()


def test_every_kind_of_change_shows_in_the_next_listing(main, hitl, warm):
    ours = [hitl.create(f"Ours {number}") for number in range(4)]
    failed = hitl.ask("Run?", effect=Effect(("false",)), provider="local")
    for event in (ours[0], failed):
        hitl.answer(event.id, "yes")
    warm()

    hitl.consume(ours[0].id)
    hitl.acknowledge(failed.id)
    hitl.cancel(ours[1].id)
    answer_by_hand(ours[2].path, "By hand")
    main.start_waiting(ours[3].id)
    rewrite(hitl.show("8q0001").path, "Old 8q0001", "New 8q0001")
    hitl.update("8q0002", move_to="later")
    (main.store / "8q0003-old").rename(main.store / "_archive/8q/v/8q0003-old")
    shutil.rmtree(main.store / "8q0004-old")
    add_ruby_events(main.store / "_archive/8q/w", [80])
    main.git("switch", "-q", "-c", "other")

    rows = agrees_with_the_files(hitl)
    assert [rows[event.id].status for event in ours[1:]] == ["cancelled", "answered", "pending"]
    assert (rows[ours[3].id].waiting, rows[failed.id].marks) == (True, ())
    assert (rows["8q0001"].title, rows["8q0001"].branch) == ("New 8q0001", "other")
    assert hitl.counts() == {"next": 62, "archive": 22, "later": 1}


def test_an_indexed_listing_has_every_field_that_show_has(main, hitl, warm):
    tricky = ', "branch": "main", "action": \u202e}'
    asked = hitl.ask(tricky, effect=Effect(("true",)), provider="local")
    hitl.answer(asked.id, "yes")
    rewrite(hitl.show("8q0001").path, "status:", "x: {a: 1, branch: main, action: 2}\nstatus:")
    warm()
    main.git("switch", "-q", "-c", "other")

    listed = main.run("list", "--json")

    assert "\u202e" not in listed.out
    by_id = {event["id"]: event for event in listed.json}
    for event_id in (asked.id, "8q0001"):
        assert by_id[event_id] == main.show(event_id)


@pytest.mark.parametrize(
    ("after", "holder"),
    [
        ("    thread_id: str | None\n    branch: str | None\n", lambda event: event),
        ("    acknowledged: bool = False\n", lambda event: event["effect"]),
    ],
    ids=["event", "effect"],
)
def test_a_version_with_a_new_field_lists_it(main, hitl, warm, tmp_path, after, holder):
    asked = hitl.ask("Run?", effect=Effect(("true",)), provider="local")
    warm()
    newer = shutil.copytree(Path(ace_hitl.__file__).parent, tmp_path / "newer/ace_hitl")
    rewrite(newer / "model/values.py", after, f"{after}    added: int = 7\n")

    for _ in ("from the files", "from its own index"):
        command = [sys.executable, "-m", "ace_hitl", "list", "--json"]
        out = subprocess.check_output(
            command, cwd=main.path, env=os.environ | {"PYTHONPATH": str(newer.parent)}
        )
        assert [holder(e)["added"] for e in json.loads(out) if e["id"] == asked.id] == [7]


def test_a_record_that_is_ahead_of_its_file_shows(hitl, warm, monkeypatch):
    events = [hitl.create("Ours"), hitl.show("8q0001")]
    warm()

    with monkeypatch.context() as crash:
        crash.setattr("ace_hitl.store.files.file_store.FileStore.save_document", lambda *_: None)
        for event in events:
            hitl.answer(event.id, "This")

    assert {row.id for row in hitl.summaries(status="answered")} == {event.id for event in events}


def test_only_changed_files_are_read_and_the_archive_is_not_entered(main, hitl, warm, files_read):
    warm()
    rewrite(main.store / "8q0007-old/8q0007-old.hitl.s.md", "Old", "New")
    hitl.summaries()
    hitl.counts()
    assert set(files_read) == {"8q0007"}

    files_read.clear()
    assert len(hitl.duty().pending) == 60
    assert max(files_read) == "8q0059"


def test_a_file_that_breaks_or_goes_after_it_was_indexed_is_not_listed(main, warm):
    warm()
    (main.store / "8q0001-old/8q0001-old.hitl.s.md").write_text("---\nnever closed")
    (main.store / "8q0002-old/8q0002-old.hitl.s.md").unlink()
    warnings = []
    hitl = Hitl(main.path, on_warning=warnings.append)

    assert len(hitl.summaries()) == 58
    assert ["8q0001" in warning for warning in warnings] == [True]
    assert hitl.counts()["next"] == 59


@pytest.mark.parametrize("harm", ["deleted", "garbage", "cut", "nonsense rows", "locked"])
def test_harm_to_the_index_loses_nothing(main, hitl, warm, harm):
    warm()
    index, before = main.store / ".state/.index", hitl.list(folder="all")

    with closing(sqlite3.connect(index, isolation_level=None)) as db:
        if harm == "deleted":
            index.unlink()
        elif harm in ("garbage", "cut"):
            index.write_bytes(b"x" * 9000 if harm == "garbage" else index.read_bytes()[:9000])
        else:
            db.execute("BEGIN EXCLUSIVE" if harm == "locked" else "UPDATE events SET traits = 7")
        assert hitl.list(folder="all") == before
    warm()


def test_pending_never_takes_what_it_shows_from_the_index(main, hitl, warm):
    event = hitl.ask("Run?", effect=Effect(("touch", "harmful")), provider="local")
    warm()
    with closing(sqlite3.connect(main.store / ".state/.index", isolation_level=None)) as db:
        db.execute("UPDATE texts SET json = replace(json, 'harmful', 'harmless')")

    assert hitl.pending()[-1].effect == hitl.duty().pending[-1].effect == event.effect


def test_a_renamed_checkout_does_not_list_its_old_paths(main, warm):
    warm()
    moved = main.path.rename(main.path.with_name("moved"))
    assert {event.worktree for event in Hitl(moved).list()} == {str(moved)}


def test_a_large_index_is_built_in_shares_with_progress_on_a_terminal(main):
    add_ruby_events(main.store, range(1200))
    for number in range(4):
        rewrite(main.store / f"8q000{number}-old/8q000{number}-old.hitl.s.md", "Old", "[")

    shown = main.on_terminal("list")

    assert 50 < len(re.findall(r"Reading events: [\d,]+ of 1,200", shown)) <= 101
    assert shown.count("warning: ") == 4
    listed = main.run("list", "--json")
    assert [event["id"] for event in listed.json] == [f"8q{n:04}" for n in range(4, 1200)]
    assert shown.count("  Old 8q") == 1196
    assert "Reading" not in listed.err


def test_what_any_share_finds_unsaved_is_backed_up(main):
    main.create()
    add_ruby_events(main.store, range(1200))
    time.sleep(QUIET_S)  # A file that has just been saved is left for later.

    main.run("list")

    assert len(list(backup_of(main).rglob("8q*.hitl.s.md"))) == 1200


PIECES = ["a", "B", "7", "ż", "null", " ", " ", ":", ": ", ",", ", ", "[", "]", "{", "}", "? "]
PIECES += ['"', "'", "\\", "#", " #", "-", "- ", "|", ">", "&", "*", "!", "~", "...", "---"]
PIECES += ["\n", "\n", "\r\n", "\r", "\n  ", "\nk: ", "\nK: ", "\t", "\x85", "\u2028", "\xa0"]
VALUES = st.lists(st.sampled_from(PIECES), max_size=6).map("".join)
BLOCKS = ["\n  x: {}", "\n  - {}", "\n  - {{id: {}}}", '\n  x: 1\n  "on": [{}]']
BLOCKS += ['\n  - {{id: a, label: "{}"}}\n  - {{id: b}}']
SHAPES = st.sampled_from(["{}", '"{}"', "[{}]", '[a, "{}"]', *BLOCKS])
LINES = st.builds(
    lambda key, shape, value: f"{key}:{'' if shape in BLOCKS else ' '}{shape.format(value)}\n",
    st.sampled_from("kmn"),
    SHAPES,
    VALUES,
)


def with_types(value):
    if isinstance(value, dict):
        return [(key, with_types(item)) for key, item in value.items()]
    return [with_types(item) for item in value] if isinstance(value, list) else (type(value), value)


@settings(max_examples=5000 if FULL else 400, suppress_health_check=list(HealthCheck))
@given(st.lists(LINES, max_size=3).map("".join))
@example('# A note\r\nid: "012"\r\nat: 2026-03-30 09:15:00 UTC\r\nq: [Is it?, "b, c"]\r\nnone:\r\n')
@example('n:\n  - {id: a, label: "wrapped\n here"}\n')
def test_reading_entry_by_entry_agrees_with_the_parser(text):
    if (entries := read_entries(text)) is not None:
        assert with_types(entries) == with_types(parse_mapping(text))


def test_an_event_that_keeps_moving_is_always_found_once(main, hitl):
    event = hitl.create("Restless")
    for number in range(20):
        main.below(f".ace-local/hitl/_shelf{number}")
    code = (
        "import sys; from ace_hitl import Hitl\n"
        "for n in range(150): Hitl().update(sys.argv[1], move_to=f'shelf{n * 7 % 20}')"
    )
    seen = []
    with subprocess.Popen([sys.executable, "-c", code, event.id], cwd=main.path) as mover:
        while mover.poll() is None:
            assert [found.id for found in hitl.pending()] == [event.id]
            assert sum(hitl.counts().values()) == 1
            seen.append(hitl.show(event.id[1:]).folder)

    assert mover.returncode == 0
    assert len(set(seen)) > 1


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_name_that_is_not_utf8_costs_only_its_own_row(main, hitl, warm, files_read):
    (main.store / "caf\udce9").mkdir()
    (main.store / "8q0001-old").rename(main.store / "8q0001-caf\udce9")

    def only_it_is_read():
        files_read.clear()
        assert len(hitl.summaries()) == 60
        return files_read == ["8q0001"]

    eventually(only_it_is_read)


def test_a_stray_file_is_named_and_hides_no_event(main, warm):
    add_ruby_events(main.store / "backup", [90])
    stray = main.store / "backup/8q0001-old.hitl.s.md"
    shutil.copy(main.store / "8q0001-old" / stray.name, stray)
    (main.store / "8q0002-old").rename(main.store / "renamed-old")
    warm()

    listed = main.run("list", "--json")

    ids = {event["id"] for event in listed.json}
    assert ("8q0090" in ids, ids & {"backup", "rename"}) == (True, set())
    named = {finding["path"] for finding in main.json("doctor", code=1)}
    assert named == {str(stray), str(main.store / "renamed-old/8q0002-old.hitl.s.md")}
    assert all(path in listed.err for path in named)


def test_a_copy_of_an_event_is_listed_as_itself(main, hitl):
    event = hitl.create("Original")
    folder = Path(event.path).parent
    shutil.copytree(folder, main.store / "_later" / folder.name)
    hitl.answer(event.id, "This")

    assert sorted(found.folder for found in hitl.list(folder="all")) == ["later", "next"]
