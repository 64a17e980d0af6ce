"""`create`, `list`, `show` and `update`: their text, folders and ids."""

import re
from pathlib import Path

import pytest

from ace_hitl import AmbiguousError, ConflictError, InvalidInputError, NotFoundError

from support.commands import header, rewrite
from support.scratch import FULL


def test_create_and_show_print_the_ruby_tools_lines(main):
    created = main.run(
        *("create", "Use v1.2 of API/client: café, or wait for the next one?", "-k", "decision"),
        *("-Q", " First? ", "-Q", " ", "-Q", "Second?", "-T", "api, ,auth", "-m", "maybe"),
    )
    event_id = re.match(r"HITL event created: ([0-9a-z]{6}) ", created.out)[1]
    name = f"{event_id}-use-v12-of-apiclient-caf-or"
    path = main.store / "_maybe" / name / f"{name}-wait-for.hitl.s.md"

    assert created.out.endswith(f"the next one? (_maybe)\n  Path: {path}\n")
    assert main.run("show", event_id).out.splitlines() == [
        f"ID: {event_id}",
        "Title: Use v1.2 of API/client: café, or wait for the next one?",
        "Status: pending",
        "Kind: decision",
        "Tags: api, auth",
        "Questions: First? | Second?",
        "Answer: (none)",
        f"Path: {path}",
    ]
    assert main.run("show", event_id, "--content", "--path").out == f"{path}\n"
    assert main.run("show", event_id, "--content").out == path.read_text()
    assert main.git("status", "--porcelain") == ""


def test_list_filters_and_counts(main, hitl):
    assert main.run("list").out == "No HITL events found\n\nHITL Events: • 0 total\n"
    first = hitl.create("First", tags=["a", "b"])
    second = hitl.answer(hitl.create("Second", kind="decision").id, "This")
    held = hitl.update(hitl.create("Held", tags=["c"]).id, set={"status": "on-hold"})
    old = hitl.update(hitl.create("Old").id, move_to="archive")

    assert main.run("list").out == (
        f"○   {first.id}  First [a, b]\n✓   {second.id}  Second\n○   {held.id}  Held [c]\n\n"
        "HITL Events: ○ 1 | ✓ 1 | on-hold 1 • 3 of 4 — next 3 | archive 1\n"
    )
    assert f"○   {old.id}  Old (archive)\n" in main.run("list", "-i", "_archive").out
    filters = {
        ("--in", "all"): "First Second Held Old",
        ("--status", "pending"): "First",
        ("--kind", "decision"): "Second",
        ("--tags", "b,c"): "First Held",
    }
    for options, titles in filters.items():
        assert [event["title"] for event in main.json("list", *options)] == titles.split()


def test_lists_sort_by_creation_within_one_second(hitl):
    made = [hitl.create(f"Number {n}").id for n in range(12)]
    assert [event.id for event in hitl.list()] == made


def test_a_terminal_also_gets_branch_age_and_presence_under_scope_all(main):
    agent = main.worktree("feature")
    waited, left = agent.create("Waited"), agent.create("Left")
    agent.start_waiting(waited["id"])

    shown = main.on_terminal("list")

    assert re.search(r"Waited\x1b\[2m  feature · \d+s · waiting", shown)
    assert re.search(r"Left\x1b\[2m  feature · \d+s · not waiting", shown)
    assert f"\x1b[2m{left['id']}\x1b[0m" in shown
    assert "feature" not in agent.on_terminal("list") + main.run("list").out


def test_control_characters_never_reach_a_terminal(main):
    text = "a\x1b]0;title\x07\x9b2J\u202eb"
    event = main.ask(text, "--body", text, "-T", text, "--choice", f"go={text}")
    readings = [("list",), ("pending",), ("duty",), ("states",), ("log",), ("list", "--json")]
    shown = "".join(main.on_terminal(*reading) for reading in readings)
    main.run("update", event["id"], "--answer", f"go {text}")
    for reading in (("show",), ("show", "--content"), ("wait",), ("consume",)):
        shown += main.on_terminal(*reading, event["id"])

    assert shown.count("\\u001b]0;title") >= 10
    assert not set("\x07\x9b\u202e") & set(shown)
    assert main.show(event["id"])["title"] == text


def test_creates_at_once_in_two_worktrees_give_an_event_each(main):
    trees, count = (main, main.worktree("agent")), 50 if FULL else 12
    makers = [trees[n % 2].start("create", "Same title", "--json") for n in range(count)]
    ids = {maker.finish().json["id"] for maker in makers}
    assert len(ids) == count
    assert {event["id"] for event in main.json("list")} == ids
    assert len(main.json("log")) == count


def test_an_event_is_found_by_its_id_an_ending_or_its_request_id(hitl):
    event = hitl.ask("Which?", provider="local")
    for ref in (f" {event.id.upper()} ", event.id[-1], event.request_id):
        assert hitl.show(ref).id == event.id
    for ref in (f"{event.id}0", event.request_id[:-8] + "0" * 8, "../x"):
        with pytest.raises(NotFoundError):
            hitl.show(ref)

    endings = [event.id[-1]]
    while len(set(endings)) == len(endings):
        endings.append(hitl.create("Another").id[-1])
    with pytest.raises(AmbiguousError, match=r"Candidates: /.*md, /.*md"):
        hitl.show(endings[-1])


def test_moves(main, hitl):
    event = hitl.create("Which?")
    for name, shelf in (("maybe", "_maybe"), ("a/b", "a/b"), ("_later", "_later"), ("ROOT", "")):
        output = main.run("update", event.id, "-m", name).out
        assert output.endswith(f"Which? -> {shelf if shelf.startswith('_') else 'root'}\n")
        assert Path(hitl.show(event.id).path).parents[1] == main.store / shelf
    for name in ("all", "../out", "/tmp/x", ".state/x", "a//b", f"{event.id}-which/in"):
        with pytest.raises(InvalidInputError):
            hitl.update(event.id, move_to=name)


def test_an_event_that_was_moved_by_hand_is_still_found(main, hitl):
    folder = Path(hitl.create("Which?").path).parent
    folder.rename(main.below(".ace-local/hitl/_later").path / folder.name)
    assert hitl.answer(folder.name[:6], "This").folder == "later"


def test_a_link_cannot_lead_a_move_out_of_the_store(main, hitl, tmp_path):
    event = hitl.create("Which?")
    (tmp_path / "outside").mkdir()
    (main.store / "_out").symlink_to(tmp_path / "outside")

    assert "is a link" in main.run("update", event.id, "-m", "out", code=1).err
    assert not list((tmp_path / "outside").iterdir())


@pytest.mark.parametrize(
    ("created", "partition"),
    [
        ("2026-03-30", "8r/v"),
        ("2026-12-25", "8z/y"),
        ("2027-01-01", "8z/z"),
        ("2028-02-29", "9e/v"),
    ],
)
def test_the_archive_is_split_by_week(main, hitl, created, partition):
    folder = main.below(".ace-local/hitl/8qt000-old").path
    (folder / "8qt000-old.hitl.s.md").write_text(f"---\ncreated_at: {created}\n---\n## Answer\n")

    moved = hitl.update("8qt000", answer="This", move_to="archive")

    assert Path(moved.path).parents[1] == main.store / "_archive" / partition


def test_an_open_request_cannot_be_archived(main, hitl):
    event = hitl.ask("Which?", provider="local")
    for name in ("archive", "_archive/mine"):
        with pytest.raises(ConflictError, match="open request"):
            hitl.update(event.id, move_to=name)
    assert hitl.update(event.id, answer="This", move_to="archive").folder == "archive"


def test_set_add_and_remove(main):
    event = main.create("Which?", "-T", "a,b")
    sets = ("n=2", "x=1.5", "ok=true", "q='7'", "zip=012", "e=", "l=[a, 'b, c']", "r=1", "r=2")

    updated = main.json(
        *("update", event["id"], *(word for pair in sets for word in ("--set", pair))),
        *("--set", "review.owner=legal", "--add", "tags=[b,c]", "--remove", "tags=a"),
    )

    expected = {"n": 2, "x": 1.5, "ok": True, "q": "7", "zip": "012", "e": ""}
    expected |= {"l": ["a", "b, c"], "r": [1, 2], "review": {"owner": "legal"}}
    assert (updated["metadata"], updated["tags"]) == (expected, ["b", "c"])
    assert expected.items() <= header(event["path"]).items()
    assert "non-array" in main.run("update", event["id"], "--remove", "n=2", code=2).err


def test_set_cannot_settle_reopen_or_change_an_effect(main, hitl):
    event = main.ask("Run?", "--effect-arg", "true")
    before = Path(event["path"]).read_bytes()
    pairs = ("status=answered", "Status=Cancelled", "answered=true", "effect.argv=[rm]", "id=x")
    for pair in (*pairs, "choices=[]", "lab_request_state=consumed", "questions=[Other?]"):
        main.run("update", event["id"], "--set", "fine=1", "--set", pair, code=2)
    assert Path(event["path"]).read_bytes() == before

    assert hitl.update(event["id"], set={"status": "on-hold"}).open
    assert [held.status for held in hitl.pending()] == ["on-hold"]
    hitl.answer(event["id"], "reject")
    for pair in ("status=pending", "answered=false"):
        main.run("update", event["id"], "--set", pair, code=4)


def test_a_refused_part_of_an_update_leaves_all_undone(hitl):
    event = hitl.ask("Deploy?", confirm=True, provider="local")
    for refused in ({"answer": "hmm", "move_to": "later"}, {"answer": "y", "move_to": ".."}):
        with pytest.raises(InvalidInputError):
            hitl.update(event.id, set={"a": 1}, **refused)
    assert hitl.show(event.id) == event


def test_a_crash_between_the_record_and_the_markdown_is_mended_by_the_next_reader(hitl):
    event = hitl.create("Which?")
    before = Path(event.path).read_bytes()
    hitl.answer(event.id, "This")
    after = Path(event.path).read_bytes()
    Path(event.path).write_bytes(before)

    assert hitl.show(event.id).answer == "This"
    assert Path(event.path).read_bytes() == after


def test_a_newer_format_is_refused_by_name(main):
    event = main.create()
    rewrite(event["path"], "format_version: 1", "format_version: 2")
    assert "upgrade" in main.run("update", event["id"], "--answer", "x", code=1).err


def test_set_rewords_only_an_open_question_that_approves_nothing(hitl):
    approval, question = hitl.create("Drop staging?", kind="approval"), hitl.create("Wich?")
    for edit in ({"title": "Drop production?"}, {"kind": "decision"}):
        with pytest.raises(InvalidInputError, match="Cancel it and ask again"):
            hitl.update(approval.id, set=edit)

    hitl.update(question.id, set={"title": "Which?", "questions": ["A?"]})
    assert hitl.answer(question.id, "yes").questions == ("A?",)
    with pytest.raises(ConflictError):
        hitl.update(question.id, set={"questions": ["B?"]})
    promoted = hitl.update(hitl.create("Go?").id, set={"kind": "approval"})
    assert hitl.answer(promoted.id, "yes").outcome == "approved"
