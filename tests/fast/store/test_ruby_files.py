"""Files as the Ruby tool leaves them: each reads as it was typed, and survives a write."""

from datetime import UTC, datetime
from pathlib import Path

import pytest
import yaml

from ace_hitl import AmbiguousError, ConflictError

from support.ruby_files import answered, put, ruby_text


def text_of(event):
    return Path(event.path).read_bytes().decode()


def lost_lines(before, event):
    after = text_of(event).split("\n")
    return [line for line in before.split("\n") if line not in after]


def strict_header(event):
    return yaml.safe_load(text_of(event).split("\n---\n")[0])


@pytest.mark.parametrize(
    "question",
    [
        "Oats, millet or both?",
        "Note: squirrels",
        "yes",
        "020",
        "null",
        '"Organic"',
        "Two\nlines",
        "Two\n\nparagraphs",
        "Indented\n  below",
    ],
)
def test_a_question_that_yaml_misreads_is_read_as_typed_and_its_line_stays(main, hitl, question):
    text = ruby_text(questions=[question, "And when"])
    put(main, text)

    assert hitl.show("8p2dv0").questions == (question, "And when")
    event = hitl.update("8p2dv0", answer="Both", move_to="archive")

    assert (event.questions, event.answer) == ((question, "And when"), "Both")
    assert lost_lines(text, event) == ["status: pending", "answered: false"]


@pytest.mark.parametrize(
    "question",
    [
        "Pole #1 or #2?",
        "Keep seeds[0] too",
        "a] b",
        "*all",
        "`oats` or not",
        "@robin",
        "- oats",
        '"Red" or "green"',
        "\x1b[31mred",
        "Pick #1:\n- oats\n- millet",
        "Above #1\n\n---\n\nbelow",
        "Plan\n# Costs\nlow",
    ],
)
def test_a_question_that_breaks_the_header_is_read_as_typed_and_mended(main, hitl, question):
    text = ruby_text(questions=[question, "And when"], tags=["garden"])
    put(main, text)

    assert hitl.show("8p2dv0").questions == (question, "And when")
    event = hitl.update("8p2dv0", answer="Both", move_to="archive")

    assert (event.questions, event.tags) == ((question, "And when"), ("garden",))
    assert strict_header(event)["questions"] == [question, "And when"]
    assert "format_version" not in strict_header(event)
    assert text_of(event).endswith(text[text.index("---\n\n# Bird") :] + "Both\n")


@pytest.mark.parametrize("tag", ["*all", "#1", "@me", "a: b", "no", "020", "[x]", "~", "a\n# b"])
def test_an_unquoted_tag_is_text(main, hitl, tag):
    put(main, ruby_text(tags=["garden", tag]))

    assert hitl.answer("8p2dv0", "Both").tags == ("garden", tag)
    assert [event.id for event in hitl.list(tags=[tag])] == ["8p2dv0"]


@pytest.mark.parametrize(
    ("typed", "written"),
    [
        ("- oats", "- oats"),
        ("a\x07b", "a\x07b"),
        ("a\rb", "a\rb"),
        ("1_000", "1_000"),
        ("a: \x1b", '"a: \x1b"'),
        ('C:\\new "x"', r'"C:\\new \"x\""'),
        ("cd shed\nmake", '"cd shed\nmake"'),
        ("a\n---\nb", '"a\n---\nb"'),
    ],
)
def test_a_title_and_a_resume_command_are_read_as_typed(main, hitl, typed, written):
    put(main, ruby_text(typed, written_title=written, more=f"resume_instructions: {written}\n"))

    for event in (hitl.show("8p2dv0"), hitl.answer("8p2dv0", "Both")):
        assert (event.title, event.resume_instructions) == (typed, typed)


def test_questions_that_a_rewrite_changed_in_the_header_come_from_the_body(main, hitl):
    typed = ("yes", "Oats,millet")
    text = ruby_text(questions=typed).replace("[yes, Oats,millet]", "[true, Oats, millet]")
    put(main, text)

    assert hitl.show("8p2dv0").questions == typed


def test_a_question_added_to_the_header_alone_counts(main, hitl):
    put(main, ruby_text(questions=["Oats"]).replace("[Oats]", "[Oats, Millet]"))

    assert hitl.show("8p2dv0").questions == ("Oats", "Millet")


def test_the_placeholder_bullet_is_no_question(main, hitl):
    put(main, ruby_text(questions=[]))

    assert hitl.show("8p2dv0").questions == ()
    event = hitl.update("8p2dv0", add={"questions": "Oats?"})
    assert "## Questions\n\n- Oats?\n\n## Answer" in text_of(event)


def test_a_wiped_header_falls_back_on_the_body_and_the_id(main, hitl):
    body = ruby_text(questions=["Pole #1?"]).split("\n---\n")[1]
    put(main, f"---\nwaiter_state: timed_out\n---\n{body}")

    event = hitl.answer("8p2dv0", "Yes")

    assert (event.title, event.kind, event.questions) == (
        "Bird feeder",
        "clarification",
        ("Pole #1?",),
    )
    assert event.created_at == datetime(2026, 2, 3, 9, 14, 26, tzinfo=UTC)


@pytest.mark.parametrize(
    "saved", [lambda text: "\ufeff" + text, lambda text: text.replace("\n", "\r\n")]
)
def test_a_header_under_a_second_one_still_counts(main, hitl, saved):
    buried = saved(ruby_text(tags=["garden"], more="step: '020'\n"))
    put(main, f"---\nstatus: on-hold\n---\n\n{buried}")

    assert hitl.show("8p2dv0").status == "on-hold"
    event = hitl.answer("8p2dv0", "Both")

    assert (event.kind, event.tags, event.metadata["step"]) == ("decision", ("garden",), "020")
    assert (event.status, event.answer) == ("answered", "Both")


def test_an_answer_runs_to_the_end_and_stands(main, hitl):
    answer = "Millet.\n\n## Why\n\n- cheap\n\n---\n\n## Answer\n\nReally."
    text = answered(ruby_text(), answer)
    put(main, text)

    with pytest.raises(ConflictError):
        hitl.answer("8p2dv0", "Oats")
    event = hitl.update("8p2dv0", move_to="archive")

    assert (event.answer, text_of(event)) == (answer, text)
    assert Path(event.path).parents[1] == main.store / "_archive/8p/w"


def test_resume_notes_are_not_part_of_the_answer(main, hitl):
    note = "\n\n## Resume Dispatch\n\nWork resumed at 2026-02-10T08:01:00Z via command (x)."
    keys = '\nresume_dispatch_status: dispatched\nresumed_at: "2026-02-10T08:01:00Z"'
    text = answered(ruby_text(more="resume_instructions: make\n"), "Millet" + note * 2, keys)
    put(main, text)

    assert hitl.show("8p2dv0").answer == "Millet"
    assert hitl.resume("8p2dv0").status == "repeated"
    assert text_of(hitl.update("8p2dv0", move_to="later")) == text


def test_listing_finds_every_shelf_and_changes_no_event(main, hitl):
    shelves = {"": "next", "next": "next", "all": "next", "_root": "root", "_archive": "archive"}
    for number, shelf in enumerate(shelves):
        put(main, ruby_text(questions=["Pole #1?"]), f"8p2dv{number}", shelf)

    def snapshot():
        paths = (path for path in main.store.rglob("*") if "/hitl/." not in str(path))
        return {path: path.is_file() and path.read_bytes() for path in paths}

    before = snapshot()

    assert [event.folder for event in hitl.list(folder="all")] == [*shelves.values()]
    assert hitl.show("v4").id == "8p2dv4"
    assert snapshot() == before


def test_keys_that_we_reserve_are_the_users_own_in_a_ruby_file(main, hitl):
    put(main, ruby_text(more="effect: none\nchoices: [a, b]\nprovider: acme\n"))

    event = hitl.answer("8p2dv0", "Anything")

    assert (event.effect, event.choices, event.request) == (None, (), None)
    assert event.metadata == {"effect": "none", "choices": ["a", "b"], "provider": "acme"}


def test_a_duplicate_id_is_ambiguous_until_a_folder_is_renamed(main, hitl):
    put(main, ruby_text())
    twin = put(main, ruby_text("Bird bath"), shelf="_maybe").parent

    with pytest.raises(AmbiguousError, match="rename"):
        hitl.answer("8p2dv0", "Both")
    twin.rename(twin.with_name("8p2dv1-feeder"))

    assert hitl.answer("8p2dv1", "Both").title == "Bird bath"
    assert hitl.show("8p2dv0").open


def test_field_edits_type_their_values_as_ruby_does(main):
    put(main, ruby_text(tags=["garden", "old"]))
    sets = ["a=1", "b=1.5", "c=true", "d=[x, 2]", 'e="7"', "f=", "g.h=i", "j=1", "j=2", "k=012"]
    options = [word for pair in sets for word in ("--set", pair)]

    event = main.json("update", "dv0", *options, "--add", "tags=x,y", "--remove", "tags=old")

    assert event["tags"] == ["garden", "x", "y"]
    assert event["metadata"] == {
        "a": 1,
        "b": 1.5,
        "c": True,
        "d": ["x", 2],
        "e": "7",
        "f": "",
        "g": {"h": "i"},
        "j": [1, 2],
        "k": "012",
    }
