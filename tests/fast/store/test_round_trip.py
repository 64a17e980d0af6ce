"""Any text comes back as it went in, from the record and from the Markdown alone."""

import re
from pathlib import Path

import pytest
import yaml
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from ace_hitl import Choice, Effect

from support.scratch import FULL

TRAPS = [
    *("no", "null", "~", "012345", "1.10", "12:30", "2026-02-03", "<<", "=", "true"),
    *(" #2", ": ", ", ", "- ", "? ", "*a", "&a", "!a", "[", "]", "{", "}", '"', "'", "|"),
    *("\\", "\\1", "\\n", "\n", "\n\n", "\r", "\r\n", "\t", "  ", "\x1b", "\x85", "\u2028"),
    *("\ufeff", "é", "🙂", "\n---\n", "\n...\n", "\n# ", "\n- ", "\nstatus: answered\n"),
    *("\n## Answer\n", "\n\\## Answer\n", "\n## context\n", "\n## Refused edits\n", "-->"),
    *("\n<!-- To answer:", "(pending human input)"),
    "\n## Resume Dispatch\n\nWork resumed at 1 via x\n",
]
pieces = st.sampled_from(TRAPS) | st.text(
    st.characters(codec="utf-8", exclude_characters="\0"), max_size=4
)
raw_texts = st.lists(pieces, max_size=6).map("".join)
# Prose is trimmed and gets LF line ends on its way in.
texts = raw_texts.map(lambda text: re.sub("\r+\n", "\n", text).strip()).filter(bool)
several = st.lists(texts, max_size=3).map(tuple)
values = st.recursive(
    raw_texts | st.booleans() | st.integers(-(10**12), 10**12) | st.sampled_from([0.5, -2.25]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=5,
)
quick = settings(
    max_examples=200 if FULL else 15, suppress_health_check=[HealthCheck.function_scoped_fixture]
)


@pytest.fixture(autouse=True)
def no_wait_for_stillness(monkeypatch):
    """No editor saves here, and each example would wait for one."""
    monkeypatch.setattr("ace_hitl.store.files.layout.QUIET_S", 0)


def header(event):
    return yaml.safe_load(Path(event.path).read_bytes().decode().split("\n---\n")[0])


def readings(main, hitl, event):
    """The event as returned, as read again, and as read with no record."""
    again = hitl.show(event.id)
    (main.store / ".state" / event.id / "record.json").unlink()
    return event, again, hitl.show(event.id)


@quick
@given(title=texts, questions=several, tags=several, resume=texts, answer=texts)
def test_an_event_and_its_answer(main, hitl, title, questions, tags, resume, answer):
    made = hitl.create(title, questions=questions, tags=tags, resume=resume)
    assert (made.status, made.draft, made.problem) == ("pending", None, None)

    for event in readings(main, hitl, hitl.answer(made.id, answer)):
        assert (event.title, event.questions, event.tags) == (title, questions, tags)
        assert (event.resume_instructions, event.answer, event.refused) == (resume, answer, ())
    written = header(event)
    assert (written["id"], written["title"], written["tags"]) == (made.id, title, [*tags])
    assert written["questions"] == [*questions]


@quick
@given(question=texts, body=texts, label=texts, arguments=st.lists(raw_texts.filter(str.strip)))
def test_a_request_with_its_form_and_effect(main, hitl, question, body, label, arguments):
    choices = (Choice("go", label), Choice("no"))
    effect = Effect(("true", *arguments), on=("go",))
    asked = hitl.ask(question, body=body, choices=choices, effect=effect, provider="local")

    for event in readings(main, hitl, asked):
        assert (event.questions, event.context, event.choices) == ((question,), body, choices)
        assert [*event.effect.argv[1:]] == arguments
        assert (event.digest, event.draft, event.problem) == (asked.digest, None, None)
    assert header(event)["effect"]["argv"][1:] == arguments
    assert header(event)["choices"] == [{"id": "go", "label": label}, {"id": "no"}]


@quick
@given(first=values, second=values, questions=several)
@example(first=[{}], second=[[], ""], questions=())
def test_set_values(main, hitl, first, second, questions):
    made = hitl.create("Paint", questions=["Red?\n\nOr green?"])
    hitl.update(made.id, set={"x": first, "z.a": first})
    changed = hitl.update(made.id, set={"x": second, "z.b": second, "questions": questions})

    expected = {"x": second, "z": {"a": first, "b": second}}
    for event in readings(main, hitl, changed):
        assert (event.metadata, event.questions, event.draft) == (expected, questions, None)
    assert {key: header(event)[key] for key in expected} == expected


@quick
@given(reason=texts)
def test_a_cancel_reason(main, hitl, reason):
    cancelled = hitl.cancel(hitl.create("Paint").id, reason=reason)

    for event in readings(main, hitl, cancelled):
        assert (event.status, event.cancel_reason) == ("cancelled", reason)
    assert header(event)["cancel_reason"] == reason
