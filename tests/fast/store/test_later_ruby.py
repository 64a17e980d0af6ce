"""Files of the Ruby tool from 0.19 on, in the shape that its source gives them."""

import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

from ace_hitl import ConflictError, EventCancelledError, InvalidAnswerError
from ace_hitl.model.receipts import receipt_steps

CODE = "made-up-code"
QUESTION = """---
id: 8xs001
title: Code?
type: question
kind: clarification
status: pending
tags: []
questions: [The code?]
answered: false
secret: true
created_at: 2026-10-30 09:00:00
---

# Code?

## Questions

- The code?

## Answer

"""
REPORT = """---
id: 8xs001
title: Build failed
type: report
result: error
status: recorded
tags: []
task: t-1
created_at: 2026-10-30 09:00:00
---

# Build failed

## Report

Result: error

- The linker ran out of memory
"""
ID = "8xs001"


@pytest.fixture
def write(main, monkeypatch):
    monkeypatch.setattr("ace_hitl.store.files.layout.QUIET_S", 0)

    def write(text):
        path = main.store / f"{ID}-x/{ID}-x.hitl.s.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    return write


def holders(tree):
    files = filter(Path.is_file, tree.path.rglob("*"))
    return [path.name for path in files if CODE.encode() in path.read_bytes()]


@pytest.mark.parametrize("has_old_record", [False, True])
def test_the_answer_to_a_secret_question_is_a_secret(main, hitl, write, has_old_record):
    if has_old_record:
        path = write(QUESTION.replace("secret: true\n", ""))
        hitl.update(ID, add={"tags": "seen"})
        path.write_text(path.read_text().replace("answered:", "secret: true\nanswered:"))
    else:
        write(QUESTION)
    with pytest.raises(InvalidAnswerError, match="cannot be given as an argument"):
        hitl.update(ID, answer=CODE)

    assert hitl.answer(ID, CODE).answer == "[REDACTED]"

    assert holders(main) == ["secret"]
    assert (hitl.consume(ID).answer, holders(main)) == (CODE, [])


@pytest.mark.parametrize("is_fresh", [True, False])
def test_one_that_ruby_stored_is_hidden_and_leaves_the_file_at_our_first_write(
    main, hitl, write, is_fresh
):
    at = datetime.now(UTC).isoformat() if is_fresh else "2020-01-01T09:01:00Z"
    text = QUESTION.replace("status: pending", "status: answered")
    path = write(text.replace("answered: false", f"answered: true\nanswered_at: '{at}'") + CODE)

    assert CODE not in repr((hitl.list(), hitl.show(ID), hitl.content(ID)))
    assert (hitl.pending(), holders(main)) == ([], [path.name])

    if is_fresh:
        assert hitl.consume(ID).answer == CODE
    else:
        with pytest.raises(EventCancelledError, match="has expired"):
            hitl.consume(ID)
    assert holders(main) == []


def test_a_report_is_shown_and_awaits_nothing(main, hitl, write):
    path = write(REPORT)

    event = hitl.show(ID)

    assert (event.kind, event.status, event.open, event.problem) == (
        "report",
        "recorded",
        False,
        None,
    )
    assert (hitl.pending(), hitl.duty().pending) == ([], [])
    assert [step.words for step in receipt_steps(event, None)] == ["Report"]
    shown = main.run("show", ID).out
    assert "linker ran out" in shown and "Cancelled" not in shown
    assert f"•   {ID}  Build failed — report\n" in main.run("list").out
    with pytest.raises(ConflictError, match="is a report"):
        hitl.answer(ID, "ok")
    assert path.read_text() == REPORT
    with pytest.raises(EventCancelledError, match="is a report"):
        hitl.wait(ID)
    archived = hitl.update(ID, move_to="archive")
    assert (archived.status, "## Answer" in Path(archived.path).read_text()) == ("recorded", False)
    assert "cancelled" not in json.dumps([step.name for step in hitl.log(ID)])


def test_a_question_that_a_user_labelled_as_a_report_stays_open(hitl, write):
    write(QUESTION.replace("type: question", "type: report"))
    assert hitl.show(ID).open


def test_one_that_ruby_cancelled_is_cancelled(hitl, write):
    write(QUESTION.replace("secret: true", "application:\n  state: cancelled"))
    assert hitl.show(ID).state == "cancelled"


@pytest.mark.parametrize("after", ["# Code?", "- The code?", "## Questions\n", "tags: []\ncode:"])
def test_one_that_is_typed_elsewhere_leaves_the_file_at_our_first_write(main, hitl, write, after):
    write(QUESTION.replace(after.removesuffix("\ncode:"), f"{after} {CODE}"))
    assert CODE not in repr((hitl.list(), hitl.show(ID), hitl.content(ID)))
    hitl.answer(ID, "another")
    assert (holders(main), hitl.consume(ID).answer) == ([], "another")
