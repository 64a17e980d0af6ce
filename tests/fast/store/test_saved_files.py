"""Event files as people and their editors save them."""

import re
from datetime import UTC, datetime
from pathlib import Path

import pytest

from ace_hitl import BrokenFileError, Hitl, InvalidInputError

CLEAN = """\
---
id: "{id}"
title: Paint the café
kind: decision
status: pending
tags: [walls, doors]
questions: ["Red, or green?"]
answered: false
created_at: 2026-02-03 09:15:00 UTC
format_version: 1
---

# Paint the café

## Questions

- Red, or green?

## Answer

"""
CREATED = datetime(2026, 2, 3, 9, 15, tzinfo=UTC)
MIB = 1024 * 1024


def swap(old, new):
    def change(text):
        assert old in text
        return text.replace(old, new)

    return change


def dated(spelling):
    return swap("2026-02-03 09:15:00 UTC", spelling)


SAVES = {
    "as written": lambda text: text,
    "CRLF": swap("\n", "\r\n"),
    "mixed line ends": lambda text: text.replace("\n", "\r\n", 4),
    "BOM": lambda text: "\ufeff" + text,
    "BOM and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "no final newline": str.rstrip,
    "blank lines above": lambda text: "\n  \n" + text,
    "trailing spaces": swap("\n", "  \n"),
    "trailing spaces after a slip": lambda text: swap('"Red, or green?"]', "Red #1] ")(text),
    "lower-case heading": swap("## Answer", "## answer"),
    "heading with a colon": swap("## Answer", "##Answer:"),
    "capitals": lambda text: re.sub(r"status: (\w)", lambda s: f"Status: {s[1].upper()}", text),
    "tags without brackets": swap("[walls, doors]", "walls, doors"),
    "tags as a block": swap(" [walls, doors]", "\n- walls\n- doors"),
    "wrapped title": swap("title: Paint the café", 'title: "Paint the\n  café"'),
    "quoted date": dated("'2026-02-03 09:15:00 UTC'"),
    "ISO date": dated("2026-02-03T09:15:00.000Z"),
    "date with an offset": dated("2026-02-03 10:15:00 +01:00"),
    "date with slashes": dated("2026/02/03 09:15:00"),
    "date as in mail": dated("Tue, 03 Feb 2026 09:15:00 GMT"),
    "date with its month first": dated("February 3, 2026 09:15"),
    "date without seconds": dated("2026-02-03 09:15"),
}


def put(tree, event_id, content):
    path = tree.store / f"{event_id}-paint" / f"{event_id}-paint.hitl.s.md"
    path.parent.mkdir(parents=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def put_each(tree, changes, text=CLEAN):
    """All are written before any is read, so they share one wait for stillness."""
    ids = {f"ab{number:04}": name for number, name in enumerate(changes)}
    for event_id, name in ids.items():
        put(tree, event_id, changes[name](text.format(id=event_id)))
    return ids


def text_of(event):
    return Path(event.path).read_bytes().decode()


def gist(event):
    asked = (event.title, event.tags, event.questions, event.created_at)
    assert asked == ("Paint the café", ("walls", "doors"), ("Red, or green?",), CREATED), event.id
    return event.status, event.answer


def test_an_open_event_reads_and_takes_an_answer_however_it_was_saved(main, hitl):
    ids = put_each(main, SAVES)

    listed = {ids[event.id]: gist(event) for event in hitl.list()}
    done = {name: gist(hitl.answer(event_id, "Green\nmatt")) for event_id, name in ids.items()}

    assert listed == dict.fromkeys(SAVES, ("pending", None))
    assert done == dict.fromkeys(SAVES, ("answered", "Green\nmatt"))


def test_a_hand_answer_counts_however_it_was_saved(main, hitl):
    ids = put_each(main, SAVES, CLEAN.replace("pending", "answered") + "Green\n")

    listed = {ids[event.id]: gist(event) for event in hitl.list()}

    assert listed == dict.fromkeys(SAVES, ("answered", "Green"))


def test_an_editors_habits_do_not_change_what_is_approved(main, hitl):
    names = ("CRLF", "BOM", "no final newline", "trailing spaces", "lower-case heading", "capitals")
    for name in names:
        event = hitl.ask("Go?\n\nNow?", title=name, confirm=True, body="a\n b", provider="local")
        text = text_of(event).replace("status: pending", "status: answered") + "approve\n"
        Path(event.path).write_bytes(SAVES[name](text).encode())

    outcomes = {event.title: event.outcome for event in hitl.list()}

    assert outcomes == dict.fromkeys(names, "approved")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_write_changes_only_the_lines_that_it_must(main, hitl, newline):
    extras = "# Ask Kim first\nzip: 012345\nat: 12:30  # sharp\n\nnote: |\n  one\n  two\nkind:"
    text = "\ufeff" + CLEAN.format(id="ab0000").replace("kind:", extras)
    text = text.replace("pending", "pending # for now").replace("## Answer", "Prose.\n\n## Answer")
    put(main, "ab0000", text.replace("\n", newline))

    event = hitl.update("ab0000", add={"tags": "trim"}, answer="Green\nmatt", move_to="done")

    stamps = (
        f'answered_at: "{event.answered_at:%Y-%m-%d %H:%M:%S} UTC"\n'
        f"answered_by: {event.answered_by}\nanswered_via: api\n"
    )
    for old, new in {
        "pending": "answered",
        "false": "true",
        "doors": "doors, trim",
        "format_version: 1\n": f"format_version: 1\n{stamps}",
    }.items():
        text = text.replace(old, new)
    assert text_of(event) == f"{text}Green\nmatt\n".replace("\n", newline)
    assert event.metadata == {"zip": "012345", "at": "12:30", "note": "one\ntwo\n"}


@pytest.mark.parametrize(
    ("before", "edit", "after"),
    [
        ("x: {a: 1, b: 012}", {"set": {"x.c": 2}}, "x:\n  a: 1\n  b: 012\n  c: 2"),
        ("x: {}", {"add": {"x.a": 1}}, "x:\n  a: [1]"),
        ("x:\n    a: 1 # one\n# end", {"set": {"x.b": 2}}, "x:\n    a: 1 # one\n    b: 2\n# end"),
        ("x: # none yet", {"set": {"x": "a"}}, "x: a # none yet"),
        ("x: >\n  old\n\nz: 1", {"set": {"x": "a"}}, "x: a\n\nz: 1"),
        ("x:\n- a # one\n- b # two", {"add": {"x": "c"}}, "x:\n- a # one\n- b # two\n- c"),
        ("x:\n  - a\n  - b", {"add": {"x": "b"}}, "x:\n  - a\n  - b"),
        ("x:\n- 'a #1' # one\n- b # two", {"remove": {"x": "b"}}, '# one\n# two\nx:\n  - "a #1"'),
    ],
)
def test_a_field_edit_keeps_the_entries_and_comments_around_it(main, hitl, before, edit, after):
    text = CLEAN.format(id="ab0000")
    put(main, "ab0000", text.replace("kind:", f"{before}\nkind:"))

    assert text_of(hitl.update("ab0000", **edit)) == text.replace("kind:", f"{after}\nkind:")


def test_new_questions_replace_the_bullets_and_keep_the_prose(main, hitl):
    text = CLEAN.format(id="ab0000")
    put(main, "ab0000", text.replace("- Red, or green?", "Intro.\n\n- Red,\n\n  or green?\n\nEnd."))

    event = hitl.update("ab0000", set={"questions": ["Blue?", "Matt?"]})

    assert "## Questions\n\nIntro.\n\n- Blue?\n- Matt?\n\nEnd.\n\n## Answer" in text_of(event)


def after_kind(lines):
    return swap("kind: decision", f"kind: decision\n{lines}")


# Each fault, with the line and the words that must name it.
FAULTS = {
    "empty": (lambda _: "", 1, "empty"),
    "text above the header": (lambda text: "Hello\n" + text, 1, "must open with"),
    "CR line ends": (swap("\n", "\r"), 1, "LF or CRLF"),
    "no closing line": (swap("1\n---", "1"), 1, "no closing"),
    "no space after a colon": (swap("status: ", "status:"), 5, "invalid YAML"),
    "tab": (after_kind("\tx: 1"), 5, "invalid YAML"),
    "open quote": (swap("title: ", 'title: "'), 3, "invalid YAML"),
    "open list": (swap("doors]", "doors"), 6, "invalid YAML"),
    "missing comma": (swap('green?"]', 'green?" "Matt?"]'), 7, "invalid YAML"),
    "slip between two lists": (swap("answered:", "x: a: b\nz: [1]\nanswered:"), 8, "invalid YAML"),
    "merge conflict": (after_kind("<<<<<<< HEAD\nx: 1\n=======\nx: 2"), 5, "invalid YAML"),
    "repeated key": (after_kind("Status: answered"), 6, "twice"),
    "alias": (after_kind("x: &x a\nz: *x"), 5, "aliases"),
    "object tag": (after_kind("x: !ruby/object a"), 5, "tags"),
    "nesting": (after_kind("x: " + "[" * 5000 + "]" * 5000), 5, "nesting"),
    "list for a title": (swap("title: Paint the café", "title: [a]"), 3, "must be text"),
    "newer format": (swap("version: 1", "version: 2"), 10, "upgrade"),
    "Latin-1": (lambda text: text.encode("latin-1"), 3, "UTF-8"),
    "UTF-16": (lambda text: text.encode("utf-16"), 1, "UTF-8"),
    "size": (lambda text: text + "x" * 4 * MIB, None, "4 MiB"),
}


def test_a_broken_file_is_named_hides_no_other_and_is_never_overwritten(main):
    warnings = []
    hitl = Hitl(main.path, on_warning=warnings.append)
    sound = hitl.create("Sound")
    ids = put_each(main, {name: fault[0] for name, fault in FAULTS.items()})

    assert [event.id for event in hitl.list()] == [sound.id]
    assert len(warnings) == len(FAULTS)

    for event_id, name in ids.items():
        _, line, words = FAULTS[name]
        [path] = main.store.glob(f"{event_id}-*/*.md")
        before = path.read_bytes()
        with pytest.raises(BrokenFileError, match=words) as raised:
            hitl.update(event_id, answer="Green", move_to="archive")
        assert str(raised.value).startswith(f"{path}:{line}: " if line else f"{path}"), name
        assert str(raised.value) in warnings
        assert path.read_bytes() == before


def test_a_value_that_could_not_be_read_back_is_refused(main, hitl):
    event = hitl.create("Paint")
    before, deep = text_of(event), []
    for _ in range(40):
        deep = [deep]

    with pytest.raises(InvalidInputError, match="nesting"):
        hitl.update(event.id, set={"x": deep})

    assert text_of(event) == before


def test_long_runs_of_blanks_are_read(main):
    """A pattern that backtracks over these would need hours."""
    text = CLEAN.format(id="ab0000").replace("kind:", "resumed_at: x\nkind:")
    text = text.replace("## Questions", "## Answer" + " " * MIB + "x\n## Questions")
    put(main, "ab0000", text + "\n" * MIB + "Green\n")

    assert main.show("ab0000")["draft"] == "Green"


@pytest.mark.parametrize("name", ["CRLF", "BOM", "no final newline", "trailing spaces"])
def test_settings_answers_and_bodies_read_however_they_were_saved(main, name):
    saved = SAVES[name]
    main.configure(saved("root_dir: .café\nprovider: local\n"))
    (main.path / "body.md").write_bytes(saved("Café plan\n").encode())

    event = main.json("ask", "Go?", "--confirm", "--body-file", "body.md")
    main.run("deliver", event["id"], stdin=saved("approve\n"))

    assert Path(event["path"]).parents[1] == main.path / ".café"
    assert (event["context"], main.show(event["id"])["answer"]) == ("Café plan", "approve")


def test_a_date_with_two_readings_is_named_and_not_guessed(main, hitl):
    path = main.below(".ace-local/hitl/8qt000-old").path / "8qt000-old.hitl.s.md"
    path.write_text("---\ntitle: Old\ncreated_at: 01/02/2026\n---\n\n## Answer\n")

    event = hitl.show("8qt000")

    assert event.problem.startswith(f"{path}:3: `created_at` '01/02/2026' is not a clear date")
    assert str(event.created_at.date()) == "2026-03-30"  # From its id.
