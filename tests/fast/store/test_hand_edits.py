"""Answers written in the file or in a copy of it, and editors that save late."""

import os
from pathlib import Path

import pytest

from support.commands import answer_by_hand, eventually, header, rewrite, script


def append(path, text):
    with open(path, "a") as file:
        file.write(text)


def test_text_alone_is_a_draft_until_the_status_is_set(main):
    event = main.create()
    assert "set `status: answered`" in Path(event["path"]).read_text()
    append(event["path"], "Use the sec")

    main.run("wait", event["id"], "--timeout", "0.8", code=5)
    assert "draft" in main.run("list").out
    assert "Answer: (none)\nDraft (not sent): Use the sec\n" in main.run("show", event["id"]).out

    answer_by_hand(event["path"], "ond.")
    answered = main.json("wait", event["id"])
    assert (answered["answer"], answered["answered_via"]) == ("Use the second.", "file")
    assert header(event["path"])["answered"] is True


@pytest.mark.parametrize("how", ["truncate", "rename over", "rename away first"])
def test_any_way_of_saving_wakes_the_waiter(main, how):
    event = main.create()
    waiter = main.start_waiting(event["id"], "--json")
    path = Path(event["path"])
    text = path.read_text().replace("status: pending", "status: answered") + "This\n"
    (path.parent / f".{path.name}.swp").write_bytes(b"\0swap")

    if how == "rename away first":
        path.rename(f"{path}~")
    target = path.with_name("new") if how == "rename over" else path
    target.write_text(text)
    target.rename(path)

    assert waiter.finish().json["answer"] == "This"


def test_answer_on_save_sends_free_text_but_never_an_approval(main):
    main.configure("answer_on_save: true\n")
    question, approval = main.create(), main.ask("Deploy?", "--confirm")
    append(question["path"], "This\n")
    append(approval["path"], "approve\n")

    assert main.json("wait", question["id"])["answer"] == "This"
    assert main.show(approval["id"])["status"] == "pending"


def test_a_hand_edit_passes_the_same_validation(main):
    doubtful, empty = main.ask("Deploy?", "--confirm"), main.create()
    waiter = main.start_waiting(doubtful["id"])
    answer_by_hand(doubtful["path"], "Yes, but not today")
    answer_by_hand(empty["path"], "")

    assert b"names no choice" in waiter.process.stderr.readline()
    assert [(event["status"], bool(event["problem"])) for event in main.json("list")] == [
        ("pending", True)
    ] * 2
    rewrite(doubtful["path"], "Yes, but not today", "no, not today")
    waiter.finish(7)


def test_a_hand_edit_that_came_first_wins(main):
    event = main.create()
    answer_by_hand(event["path"], "by hand")
    assert "(file)" in main.run("update", event["id"], "--answer", "later", code=4).err
    assert main.show(event["id"])["answer"] == "by hand"


def test_a_draft_is_kept_when_another_answer_wins(main):
    event = main.create()
    append(event["path"], "A long and careful thought\n")

    answered = main.json("update", event["id"], "--answer", "Quick")

    assert [edit["text"] for edit in answered["refused"]] == ["A long and careful thought"]
    text = Path(event["path"]).read_text()
    assert text.endswith("> A long and careful thought\n\n## Answer\n\nQuick\n")


def test_a_stale_save_cannot_reopen_an_event_or_turn_a_rejection(main):
    event = main.ask("Deploy?", "--confirm")
    path = Path(event["path"])
    stale = path.read_text()
    main.run("update", event["id"], "--answer", "reject, do not approve")

    path.write_text(stale)
    assert main.run("pending").json == []
    assert header(path)["status"] == "answered"
    path.write_text(stale)
    answer_by_hand(path, "approve")

    assert main.json("wait", event["id"], code=7)["answer"] == "reject, do not approve"
    assert "Refused edit: approve\n" in main.run("show", event["id"]).out
    assert path.read_text().endswith("> approve\n\n## Answer\n\nreject, do not approve\n")
    names = [step["name"] for step in main.json("log", event["id"])]
    assert names.count("hitl.event.answer_refused") == names.count("hitl.event.answered") == 1


def test_a_stale_save_cannot_answer_a_cancelled_event(main):
    event = main.create()
    stale = Path(event["path"]).read_text()
    main.run("cancel", event["id"])
    Path(event["path"]).write_text(stale)
    answer_by_hand(event["path"], "too late")

    cancelled = main.json("wait", event["id"], code=6)

    assert (cancelled["answer"], cancelled["refused"][0]["text"]) == (None, "too late")


def test_a_cancel_in_the_file_is_a_cancel(main):
    event = main.create()
    rewrite(event["path"], "status: pending", "status: cancelled")
    assert "cancelled in its file" in main.run("wait", event["id"], code=6).err


def test_a_wait_rides_out_a_broken_file(main):
    event = main.create()
    waiter = main.start_waiting(event["id"], "--json")

    rewrite(event["path"], "tags: []", "tags: [half")
    assert f"{event['path']}:6" in waiter.process.stderr.readline().decode()
    rewrite(event["path"], "tags: [half", "tags: [whole]")
    answer_by_hand(event["path"], "This")

    assert waiter.finish().json["tags"] == ["whole"]


def test_a_file_broken_right_after_a_write_does_not_fail_that_step(main, hitl, monkeypatch):
    event, rename = hitl.create("Which?"), os.rename

    def rename_and_break(source, target, **folders):
        rename(source, target, **folders)
        if target == Path(event.path).name and "tags: []" in Path(event.path).read_text():
            rewrite(event.path, "tags: []", "tags: [half")

    with monkeypatch.context() as patch:
        patch.setattr(os, "rename", rename_and_break)
        assert hitl.answer(event.id, "This").answer == "This"

    rewrite(event.path, "tags: [half", "tags: []")
    assert main.json("wait", event.id)["answer"] == "This"


@pytest.fixture
def edit(main, tmp_path):
    def run(event, editor_code, code):
        editor = script(tmp_path / "my editor", f"shift\n{editor_code}")
        return main.run("edit", event["id"], env={"VISUAL": f"'{editor}' --wait"}, code=code)

    return run


def kept_copy(result):
    return Path(result.err.rpartition("kept in ")[2].strip()).read_text()


def test_edit_sends_the_answer_of_a_copy_and_removes_the_copy(main, edit, tmp_path):
    event = main.create()
    edit(event, f'test "$1" != "{event["path"]}" && echo "This one" >> "$1"', 0)

    answered = main.show(event["id"])
    assert (answered["answer"], answered["answered_via"]) == ("This one", "editor")
    assert not list(tmp_path.glob("ace-hitl-*"))
    edit(event, "touch opened", 4)
    assert not (main.path / "opened").exists()


def test_edit_sends_nothing_unless_the_copy_is_saved_and_the_editor_content(main, edit):
    event = main.ask("Deploy?", "--confirm")
    append(event["path"], "approve\n")

    assert "nothing was sent" in edit(event, "true", 5).err
    assert "approve\nlater" in kept_copy(edit(event, 'echo later >> "$1"; exit 1', 1))
    assert main.show(event["id"])["status"] == "pending"


def test_edit_keeps_what_was_typed_when_it_is_refused(main, edit, tmp_path):
    event = main.ask("Deploy?", "--confirm")
    assert "maybe later" in kept_copy(edit(event, 'echo "maybe later" >> "$1"', 2))

    code = 'echo approve >> "$1"; touch opened; until [ -e go ]; do sleep 0.02; done'
    editing = main.start("edit", event["id"], env={"EDITOR": str(script(tmp_path / "slow", code))})
    eventually((main.path / "opened").exists)
    main.run("update", event["id"], "--answer", "reject")
    (main.path / "go").touch()

    assert kept_copy(editing.finish(4)).endswith("approve\n")


@pytest.mark.parametrize(
    ("old", "new", "code", "status"),
    [
        ("status: pending", "status: cancelled", 0, "cancelled"),
        ("status: pending", "status: on-hold", 5, "pending"),
        ("- Deploy?", "- Deploy next week?", 2, "pending"),
    ],
)
def test_edit_never_approves_against_what_else_the_copy_says(main, edit, old, new, code, status):
    event = main.ask("Deploy?", "--effect-arg", "touch", "--effect-arg", "deployed")
    typed = Path(event["path"]).read_text().replace(old, new) + "approve later\n"
    (main.path / "typed").write_text(typed)

    assert kept_copy(edit(event, 'cat typed > "$1"', code)) == typed
    assert main.show(event["id"])["status"] == status
    assert not (main.path / "deployed").exists()


def test_two_answer_sections_approve_nothing(hitl):
    event = hitl.ask("Deploy?", confirm=True, provider="local")
    answer_by_hand(event.path, "approve\n\n## Answer\n\nreject")

    shown = hitl.show(event.id)

    assert shown.open
    assert "second `## Answer`" in shown.problem
