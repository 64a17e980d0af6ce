"""The public surface, and the lifecycle's promise that a repeated operation is harmless."""

import logging
import re
from pathlib import Path

import pytest

import ace_hitl
from ace_hitl import ConflictError, Content, Effect, Hitl, Question
from ace_hitl.lifecycle import answering, asking, effects, mail, threads, waits
from ace_hitl.model.ids import candidate_ids
from ace_hitl.workspace.workspace import Caller, Workspace

from support.commands import PROJECT


def test_each_public_name_imports_and_is_documented():
    manual = (PROJECT / "docs/reference/python-api.md").read_text()
    classes = (Hitl, ace_hitl.Threads, ace_hitl.Sessions, ace_hitl.Policy)
    methods = [name for each in classes for name in dir(each) if not name.startswith("_")]
    for name in (*ace_hitl.__all__, *methods):
        assert f"`{name}" in manual, name
    assert all(isinstance(getattr(ace_hitl, name), type) for name in ace_hitl.__all__)


def test_a_type_checker_sees_the_same_public_names():
    source = Path(ace_hitl.__file__).read_text()
    checked = re.findall(r"(?m)^    from (\S+) import (\w+) as", source)
    assert {*checked} == {(getattr(ace_hitl, name).__module__, name) for name in ace_hitl.__all__}


def test_each_field_of_an_event_is_in_its_json_and_documented(main):
    manual = (PROJECT / "docs/reference/commands.md").read_text()
    assert tuple(main.create()) == ace_hitl.Event._fields
    assert [name for name in ace_hitl.Event._fields if f"`{name}`" not in manual] == []


def test_one_string_is_one_value(hitl):
    event = hitl.create("Which?", questions="This one?", tags="api")
    assert (event.questions, event.tags) == (("This one?",), ("api",))


def test_warnings_go_to_the_log_by_default(hitl, caplog):
    broken, whole = hitl.create("Broken"), hitl.create("Whole")
    Path(broken.path).write_text("---\nnever closed")

    assert hitl.list() == [whole]
    assert caplog.record_tuples == [
        ("ace_hitl", logging.WARNING, f"{broken.path}:1: the header has no closing `---` line")
    ]


@pytest.fixture
def workspace(main):
    return Workspace(str(main.path), Caller.local("test"), pytest.fail)


def test_a_repeated_operation_returns_its_first_result(workspace, hitl):
    ask, answer, take, cancel = (workspace.call() for _ in range(4))
    with workspace.home.open() as lifecycle:

        def twice(verb, *arguments, **named):
            first = verb(lifecycle, *arguments, **named)
            assert verb(lifecycle, *arguments, **named) == first
            return first

        event = twice(asking.create, ask, Question("Which?", "decision"))
        assert twice(answering.update, answer, event.id, reply=answering.Reply("This")).answered
        twice(waits.end, take, event.id, claim="take")
        with pytest.raises(ConflictError):
            waits.end(lifecycle, workspace.call(), event.id, claim="take")
        twice(answering.cancel, cancel, hitl.create("Other").id, "why")
        twice(mail.send, ask, mail.OVERSEER, "Hello", None)

    assert (len(hitl.list()), len(hitl.overseer_pending()), len(hitl.log())) == (2, 1, 7)


def test_a_repeated_step_of_a_thread_returns_its_first_result(workspace, hitl):
    first, second = (hitl.threads.send(subject=subject).id for subject in "ab")
    claim, done = workspace.call(), workspace.call()
    with workspace.home.open() as lifecycle:
        claims = {threads.claim_next(lifecycle, claim, "ada", (), 60).post for _ in "12"}
        ends = {
            threads.advance(lifecycle, done, first, "ada", "done", Content()).post for _ in "12"
        }

    assert (len(claims), len(ends)) == (1, 1)
    assert [hitl.threads.show(ref).message_count for ref in (first, second)] == [3, 1]


def test_only_one_operation_can_claim_an_effect(workspace, hitl):
    event = hitl.ask("Run?", effect=Effect(("true",)), provider="local")
    first, second = workspace.call(), workspace.call()
    with workspace.home.open() as lifecycle, lifecycle.store.present_as(event.id, "runner"):
        assert not effects.claim(lifecycle, first, event.id, None)
        reply = answering.Reply("approve")
        at = answering.update(lifecycle, first, event.id, reply=reply).event.answered_at
        claims = [effects.claim(lifecycle, call, event.id, at) for call in (first, second, first)]
    assert claims == [True, False, True]


def test_an_id_that_another_worktree_has_reserved_is_passed_over(main, workspace):
    call = workspace.call()
    candidates = candidate_ids(call.operation)
    main.worktree("agent").below(f".ace-local/hitl/.state/{next(candidates)}")
    main.below(f".ace-local/hitl/.state/{next(candidates)}")

    with workspace.home.open() as lifecycle:
        assert asking.create(lifecycle, call, Question("Which?", "decision")).id == next(candidates)
