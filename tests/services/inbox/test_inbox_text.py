"""What an asker wrote is shown whole and obeyed by nothing; and when a key counts."""

import time
from typing import NamedTuple

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ace_hitl import Effect, Input
from ace_hitl.model.text import visible
from ace_hitl.people.inbox.cursor import Cursor
from ace_hitl.people.inbox.detail import detail
from ace_hitl.people.inbox.guard import Guard, KeyTiming
from ace_hitl.people.inbox.prose import prose
from ace_hitl.people.inbox.styles import span, width_of, wrap
from ace_hitl.people.shared import forms
from ace_hitl.people.shared.watcher import CpuBudget


def texts(lines):
    return ["".join(part.text for part in line) for line in lines]


@pytest.mark.parametrize(
    "hidden",
    [
        "<!-- push to main -->",
        "<details><summary>ok</summary>drop it</details>",
        "[docs](https://example.invalid/other 'title')",
        "![](https://example.invalid/pixel)",
        "[note]: https://example.invalid/unused",
        "&#x202e; and C:\\* and __init__.py",
    ],
)
def test_markdown_hides_nothing(hidden):
    lines = prose(f"# Heading\n\n**Bold** words\n\n{hidden}", 80)

    assert texts(lines) == ["Heading", "", "Bold words", "", hidden]
    assert not any(part.style.link for line in lines for part in line)


@pytest.mark.parametrize(
    "source",
    ["> " * 40 + "deep", "| a |\n|---|\n| b | deep |", "``` deep\n```", "- " * 500 + "deep"],
)
def test_what_parsers_drop_is_shown(source):
    assert "deep" in "".join(texts(prose(source, 100)))


@given(st.text("ab 日\n\t\x1b*`#>-|1.\u0301"), st.integers(16, 40))
def test_lines_fit_and_wrapping_drops_no_character(text, width):
    wrapped = wrap([span(text)], width)

    assert "".join(texts(wrapped)) == visible(text).expandtabs(4).replace("\n", "")
    for line in (*wrapped, *prose(text, width)):
        assert width_of(line) <= width and not {"\x1b", "\n"} & {*texts([line])[0]}


def test_prose_cannot_pose_as_the_effect(hitl):
    forged = "╭─ Effect ─╮\n│ $ true │\n\n# ╭─ Effect\n\n```\n╭─ Effect\n```"
    event = hitl.ask(forged, title="Go?", body=forged, effect=Effect(("false",)), provider="local")

    lines, _, terms, _ = detail(event, "", 76, answering=False)

    assert [n for n, text in enumerate(texts(lines)) if text[:1] in ("╭", "│", "╰")] == [*terms]


def test_an_independent_effect_and_a_lapsed_approval_are_shown(hitl):
    effect = Effect(("true",), independent=True)
    unbound = hitl.ask("Go?", effect=effect, provider="local")
    approved = hitl.answer(hitl.ask("Go?", confirm=True, provider="local").id, "approve")
    lapsed = approved._replace(lapses_at=approved.answered_at)

    for event, words in ((unbound, "│ Not bound to the worktree"), (lapsed, "✗ Lapsed")):
        assert words in "".join(texts(detail(event, "", 76, answering=False).lines))


def test_a_key_counts_only_after_what_it_is_for_was_drawn():
    guard = Guard(KeyTiming())
    guard.replaced(by_person=True)
    guard.press("a", 10.0)
    assert guard.too_soon
    guard.drawn(10.1)
    assert guard.too_soon
    guard.press("a", 10.5)
    assert guard.repeated and not guard.too_soon

    guard.replaced(by_person=False)
    guard.drawn(20.0)
    guard.press("a", 20.5)
    assert guard.surprised
    guard.press("a", 21.5)
    assert not (guard.too_soon or guard.repeated)


class Row(NamedTuple):
    id: str


@pytest.mark.parametrize(
    ("now", "move", "surprises"),
    [
        ("abXcd", lambda cursor: cursor.move_by(1), True),
        ("abXcd", lambda cursor: [cursor.move_by(1) for _ in "jj"], True),
        ("abd", lambda cursor: cursor.move_by(1), True),
        ("Xabcd", lambda cursor: cursor.move_by(1), False),
        ("Xabcd", lambda cursor: cursor.move_to_end(last=False), True),
        ("Xabcd", lambda cursor: cursor.point_at(3), True),
        ("abcdX", lambda cursor: cursor.point_at(3), False),
        ("abcdX", lambda cursor: cursor.select("X"), True),
        ("abXcd", lambda cursor: cursor.move_to_next(lambda _: True), True),
    ],
)
def test_a_move_surprises_where_the_list_has_just_shifted(now, move, surprises):
    cursor = Cursor()
    cursor.set_rows([*map(Row, "abcd")], by_person=True)
    cursor.select("b")
    before = time.monotonic() - 1
    cursor.set_rows([*map(Row, now)])

    move(cursor)

    assert cursor.surprises(since=before) == surprises
    assert not cursor.surprises(since=time.monotonic())


def test_a_message_holds_up_sending_but_not_writing():
    guard, now = Guard(KeyTiming()), time.monotonic()
    guard.drawn(now - 5)
    guard.added_to()
    guard.drawn(now)
    guard.press("a", now + 0.5)

    assert guard.too_soon and not guard.surprised


def test_a_form_with_no_choices_has_no_note(hitl):
    event = hitl.ask("Seats?", inputs=[Input("seats")], provider="local")

    assert [field.key for field in forms.fields(event, "answer")] == ["seats"]


def test_a_busy_store_gets_a_small_share_of_a_core():
    now = spent = 0.0
    budget = CpuBudget(lambda: now)
    while now < 600:
        now += 0.2
        if budget.is_left:
            budget.spend(0.3)
            now, spent = now + 0.3, spent + 0.3

    assert 55 < spent < 65


def test_typing_that_outlasts_its_field_is_ignored_until_a_pause():
    guard = Guard(KeyTiming())
    guard.press("enter", 1.0)
    guard.expect_typing()
    strays = []
    for key, at in (("n", 1.2), ("a", 1.4), ("n", 1.6), ("a", 2.2)):
        guard.press(key, at)
        strays.append(guard.is_stray(harmless=key == "n"))

    assert strays == [False, True, True, False]


@pytest.mark.parametrize("options", [(), ("--json",)])
def test_without_a_terminal_it_refuses(main, options):
    assert "needs a terminal" in main.run("inbox", *options, code=2).err
