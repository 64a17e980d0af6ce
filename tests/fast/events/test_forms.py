"""Choices with outcomes, multiple selection and inputs."""

import json
import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ace_hitl import (
    Choice,
    ConflictError,
    DeclinedError,
    Effect,
    Input,
    InvalidAnswerError,
    InvalidInputError,
)
from ace_hitl.store.files import layout

from support.commands import PROJECT, answer_by_hand, header, rewrite

FORM = re.search(r"(?s)```yaml\n(.*?)```", (PROJECT / "docs/reference/questions.md").read_text())[1]
CHOICES = (Choice("ship", outcome="approved"), Choice("stop", outcome="abort"))
INPUTS = (
    Input("ticket", "Change ticket", required=True),
    Input("share", kind="number"),
    Input("announce", kind="boolean"),
    Input("notes", kind="multiline"),
)


@pytest.fixture
def ask(hitl):
    return lambda **form: hitl.ask("Release?", provider="local", **form)


def test_the_manuals_form_is_asked_and_answered_by_flags(main):
    event = main.ask("Release?", "--form", "-", stdin=FORM)
    shown = main.run("show", event["id"]).out
    assert "1) ship (Ship it) [approved, recommended], 2) again" in shown
    assert r"Input: ticket (Change ticket) [text, required, matches OPS-\d+]" in shown

    bad = ("--input", "ticket=OPS-12x", "--input", "share=1,5", "--input", "announce=maybe")
    error = main.run("update", event["id"], "--choice", "ship", *bad, code=2).err
    assert r"ticket must match OPS-\d+; share must be a number" in error
    assert "announce must be yes or no" in error
    assert main.show(event["id"])["status"] == "pending"

    good = ("--input", "ticket=OPS-12", "--input", "share=2.5", "--input", "notes=a=b\n## Answer")
    main.run("update", event["id"], "--choice", "SHIP", "--note", "looks good", *good)
    taken = main.run("consume", event["id"]).json
    assert (taken["choice"], taken["outcome"]) == ("ship", "approved")
    assert taken["values"] == {"ticket": "OPS-12", "share": 2.5, "notes": "a=b\n## Answer"}
    assert taken["answer"] == "ship\nticket: OPS-12\nshare: 2.5\nnotes: a=b\n  ## Answer"
    assert taken["note"] == "looks good"


def test_json_and_yaml_give_one_form_however_they_were_saved(main):
    form = {"choices": ["no", {"id": "012", "label": "Go 🚀"}], "inputs": [{"id": "on"}]}
    texts = {
        "tabs.json": "\ufeff" + json.dumps(form, indent="\t").replace("\n", "\r\n"),
        "bare.yml": "choices:\n- no\n- id: 012\n  label: Go 🚀\ninputs: [{id: on, kind: Text}]",
    }
    for name, text in texts.items():
        (main.path / name).write_bytes(text.encode())
    first, second = (main.ask("Go?", "--form", name) for name in texts)

    assert [(c["id"], c["label"]) for c in first["choices"]] == [("no", None), ("012", "Go 🚀")]
    assert first["digest"] == second["digest"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("inputs:\n  - id: a\n    requird: true", "f:3: inputs[0].requird: is not a known key"),
        ('{"choices": [\n{"id": "a", "outcome": "x"}]}', "f:2: choices[0].outcome: 'x' is not one"),
        ('{"choices": ["a",\n]}', "invalid JSON"),
        ("choices: a", "f:1: choices: must be a list"),
        ("inputs: [{label: A}]", "inputs[0].id: is required"),
        ("inputs: [{id: a, pattern: '('}]", "f:1: inputs[0]: The pattern of 'a' is no"),
        ("choices: [{id: 'no', outcome: continue}]", "'no' always declines"),
        ("choices:\n- a\n- A", "f:3: choices[1]: The choice 'A' is given twice"),
        ("", "a form needs `choices` or `inputs`"),
    ],
)
def test_a_bad_form_is_refused_with_its_place(main, hitl, text, message):
    (main.path / "f").write_text(text)
    assert message in main.run("ask", "Go?", "--provider=local", "--form=f", code=2).err
    assert hitl.list() == []


@pytest.mark.parametrize("outcome", ["retry", "skip", "fail", "abort", "rejected"])
def test_only_approved_and_continue_are_an_approval(hitl, ask, outcome):
    event = ask(choices=["go", Choice("other", outcome=outcome)], inputs=INPUTS)
    hitl.answer(event.id, choices="other", inputs={"share": "half typed"})

    with pytest.raises(DeclinedError) as ending:
        hitl.wait(event.id)
    assert (ending.value.event.outcome, ending.value.exit_code) == (outcome, 7)
    assert header(event.path)["answer_outcome"] == outcome


def test_no_declining_choice_can_run_an_effect(hitl, ask):
    choices = [*CHOICES, Choice("again", outcome="retry"), Choice("no", outcome="skip")]
    for name in ("stop", "no"):
        with pytest.raises(InvalidInputError, match="none that declines"):
            ask(choices=choices, effect=Effect(("true",), on=(name,)))

    retried = ask(choices=choices, effect=Effect(("true",), on=("again",)))
    assert hitl.answer(retried.id, "again").effect.state == "succeeded"
    aborted = ask(choices=CHOICES, effect=Effect(("true",)))
    assert (aborted.effect.on, hitl.answer(aborted.id, "2").effect.state) == (("ship",), "skipped")


def test_a_recommendation_is_shown_and_decides_nothing(main):
    event = main.ask("Deploy?", "--confirm", "--recommend", "reject")
    assert (event["kind"], [c["recommended"] for c in event["choices"]]) == (
        "approval",
        [False, True],
    )
    main.run("deliver", event["id"], stdin="\n", code=2)
    assert "Choices: 1) a" in main.run("ask", "?", "--choice=a", "--recommend=b", code=2).err


def test_several_choices(hitl, ask):
    choices = ["api", "web", "db", "reject"]
    effect = Effect(("sh", "-c", 'echo "$1"', "sh", "{answer}"), on=("db",))
    event = ask(choices=choices, multiple=True, effect=effect)
    for doubtful in ("api and db", "api, reject", "1 sec", "api db?"):
        with pytest.raises(InvalidAnswerError):
            hitl.answer(event.id, doubtful)

    answered = hitl.answer(event.id, "3, API\nnote: not web")
    assert (answered.selected, answered.choice) == (("api", "db"), None)
    assert answered.effect.output == "api,db\n"
    assert hitl.answer(event.id, "not web", choices=["api", "db"]) == answered
    with pytest.raises(ConflictError):
        hitl.answer(event.id, "not web", choices=["api", "web"])
    with pytest.raises(InvalidAnswerError, match="takes one choice"):
        hitl.answer(ask(choices=choices).id, choices=["api", "db"])


@pytest.mark.parametrize(
    "typed",
    [
        "ship\nticket: no\nshare: 012\nannounce: yes\nnotes: one\n\n  two: 2",
        "1\r\n\r\n- Change Ticket = no\r\n- SHARE:12\r\nannounce: Y\r\nnotes:\r\none\r\n\r\ntwo: 2",
    ],
)
def test_a_form_answered_in_its_file(hitl, ask, typed):
    event = ask(choices=CHOICES, inputs=INPUTS)
    answer_by_hand(event.path, typed)
    values = hitl.wait(event.id).values
    assert values == {"ticket": "no", "share": 12, "announce": True, "notes": "one\n\ntwo: 2"}


@pytest.mark.parametrize(
    ("text", "inputs", "message"),
    [
        ("ship", {}, "ticket is required"),
        ("ship", {"ticket": " "}, "ticket is required"),
        ("", {"ticket": "A"}, "names no choice"),
        ("ship", {"tikcet": "A"}, "'tikcet' is no input"),
        ("ship\nshaer: 5\nticket: A", {}, "line 2 names no input"),
        ("ship\nticket: A\nthanks", {}, "line 3 names no input"),
        ("ship\nticket: A", {"ticket": "B"}, "ticket is given twice"),
        ("ship", {"ticket": "A\nB"}, "ticket takes one line"),
        ("ship", {"ticket": "A", "share": "1e999"}, "share must be a number"),
        ("ship", {"ticket": "A", "share": "nan"}, "share must be a number"),
    ],
)
def test_an_invalid_answer_says_why_and_leaves_it_pending(hitl, ask, text, inputs, message):
    event = ask(choices=CHOICES, inputs=INPUTS)
    with pytest.raises(InvalidAnswerError, match=message):
        hitl.answer(event.id, text, inputs=inputs)
    assert hitl.show(event.id).open


def test_a_sole_input_takes_a_bare_value(hitl, ask):
    assert hitl.answer(ask(inputs=[INPUTS[2]]).id, "no").values == {"announce": False}
    assert hitl.answer(ask(inputs=[INPUTS[1]]).id, "no").outcome == "rejected"
    event = ask(inputs=[INPUTS[1]], effect=Effect(("printf", "<%s>", "{answer}")))
    assert hitl.answer(event.id, "42").effect.output == "<42>"


def test_in_a_form_an_id_that_names_an_outcome_has_it(main):
    event = main.ask("Go?", "--form", "-", stdin="choices: [continue, {id: Skip}, abort]")
    assert [choice["outcome"] for choice in event["choices"]] == [None, "skip", "abort"]


def test_without_choices_a_no_declines_and_a_note_alone_is_no_answer(hitl, ask):
    event = ask(inputs=INPUTS[1:], effect=Effect(("touch", "{answer}")))
    with pytest.raises(InvalidAnswerError, match="no input is given"):
        hitl.answer(event.id, "Soon")
    assert hitl.answer(event.id, "No, not this\nshare: 5").effect.state == "skipped"


def test_any_event_can_be_rejected_with_a_reason_even_after_it_changed(main, hitl, ask):
    form, free = ask(inputs=INPUTS), hitl.create("Which?")
    rewrite(form.path, "required: true", "required: false")
    with pytest.raises(ConflictError, match="changed since"):
        hitl.answer(form.id, inputs={"share": 1})

    for event in (form, free):
        main.run("update", event.id, "--choice", "reject", "--answer", "wrong branch")
        assert "Answer: reject\nNote: wrong branch" in main.run("wait", event.id, code=7).out
    (main.store / ".state" / free.id / "record.json").unlink()
    assert hitl.show(free.id).outcome == "rejected"


def test_a_pattern_that_would_run_for_ever_refuses_the_value(hitl, ask):
    event = ask(inputs=[Input("word", pattern="(a+)+")])
    with pytest.raises(InvalidAnswerError) as refusal:
        hitl.answer(event.id, "a" * 60 + "b")
    assert refusal.value.faults == {"word": "took over a second to check against (a+)+"}


PIECES = st.sampled_from(["ticket: x", "## Answer", "---", "  ", "\t", "\n", "no", "\\", "é", "#2"])


@settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(PIECES, max_size=8).map("".join).filter(str.strip))
def test_a_value_stays_text_with_and_without_the_record(main, hitl, ask, monkeypatch, notes):
    monkeypatch.setattr(layout, "QUIET_S", 0)
    event = ask(choices=CHOICES, inputs=INPUTS)
    expected = {"ticket": "012345", "notes": re.sub(r"\A\s*\n", "", notes).rstrip()}
    answered = hitl.answer(event.id, choices="ship", inputs={"notes": notes, "ticket": "012345"})
    (main.store / ".state" / event.id / "record.json").unlink()
    assert answered.values == hitl.show(event.id).values == expected
