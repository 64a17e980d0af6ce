"""A person answers a blocked worker in its thread."""

import pytest

from ace_hitl import ConflictError, Content, DeclinedError, NotPermittedError
from ace_hitl.lifecycle import blockers
from ace_hitl.lifecycle.core import Change


@pytest.fixture
def blocked(hitl):
    ref = hitl.threads.send(to="ada", subject="Fix it").id
    hitl.threads.claim(ref, agent="ada")
    hitl.threads.update(ref, "blocked", "Which API?", agent="ada")
    return ref, hitl.threads.show(ref).question_id


def answers(hitl, ref):
    return [said for said in hitl.threads.show(ref).messages if said.kind == "answer"]


def test_the_question_is_answered_and_the_worker_gets_it_once(main, hitl, blocked):
    ref, asked = blocked
    main.run("thread", "reply", ref, "--summary=Version 2", "--body=It pages", "--payload-json=[2]")

    question = hitl.show(asked)
    assert (question.status, question.answer) == ("answered", "Version 2\n\nIt pages\n\n[2]")
    assert question.collected_at and not question.cancelled_by
    with hitl._workspace.main.open() as lifecycle:  # As a worker does that looked just before.
        blockers.relay(lifecycle, hitl._workspace.call(), question)
    received = hitl.threads.wait_reply(ref, agent="ada").message
    assert answers(hitl, ref) == [received]
    assert (received.summary, received.body, received.payload_json) == (
        "Version 2",
        "It pages",
        "[2]",
    )
    with pytest.raises(ConflictError):
        hitl.answer(asked, "Version 3", amend=True)


@pytest.mark.parametrize(
    "said",
    [Content(body="No. Keep it"), Content("About that", "Not yet"), Content("No", "No rush")],
)
def test_a_no_is_an_answer_and_no_approval(hitl, blocked, said):
    ref, asked = blocked
    hitl.threads.reply(ref, said)
    question = hitl.show(asked)
    assert (question.status, question.outcome) == ("answered", "rejected")
    assert said.body in f"{question.answer}{question.note}"
    with pytest.raises(DeclinedError):
        hitl.threads.wait_reply(ref, agent="ada")


def test_pasted_code_keeps_its_indent(hitl, blocked):
    ref, asked = blocked
    hitl.threads.reply(ref, Content(body="    if ready:\n        go()"))
    assert hitl.show(asked).answer == "    if ready:\n        go()"


def test_an_answer_that_is_cut_off_before_its_message_still_arrives(hitl, blocked, monkeypatch):
    ref, _ = blocked

    def killed(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Change, "post", killed)
        hitl.threads.reply(ref, "Version 2")
    assert hitl.threads.wait_reply(ref, agent="ada").message.body == "Version 2"
    assert len(answers(hitl, ref)) == 1


def test_an_agent_neither_answers_for_a_person_nor_cancels_in_their_name(main, hitl, blocked):
    ref, asked = blocked
    with pytest.raises(NotPermittedError):
        type(hitl)(main.path, session="ada").threads.reply(ref, "Yes", agent="human")
    hitl.threads.reply(ref, "Version 2", agent="lead")
    question = hitl.show(asked)
    assert (question.answer, question.cancelled_by) == (None, "ace-hitl")
    assert question.cancel_reason == "lead answered it in its thread"


@pytest.fixture
def asked_again(hitl, blocked):
    """The worker has put another question in place of the one that the person read."""
    ref, first = blocked
    return ref, first, hitl.threads.update(ref, "blocked", "Drop it?", agent="ada").question_id


def test_a_reply_does_not_answer_even_a_first_question_unseen(hitl):
    ref = hitl.threads.send(to="ada", subject="Fix it").id
    hitl.threads.claim(ref, agent="ada")
    hitl.threads.show(ref)
    asked = hitl.threads.update(ref, "blocked", "Drop it?", agent="ada").question_id
    hitl.threads.show(ref, peek=True)
    for reply in (hitl.threads.reply, hitl.answer):
        with pytest.raises(ConflictError, match="Drop it"):
            reply(ref, "Yes, start with the tests")
    assert hitl.show(asked).open


def test_a_reply_never_goes_to_a_question_that_came_meanwhile(main, hitl, asked_again):
    ref, first, second = asked_again
    assert hitl.show(first).cancel_reason == "ada asked another question in its place"
    for meant in (first, "none", None):
        for kind in ("answer", "control"):
            with pytest.raises(ConflictError, match="Drop it") as refused:
                hitl.threads.reply(ref, "Yes", kind=kind, question=meant)
            assert refused.value.code == "question_changed"
    with pytest.raises(ConflictError, match=f"ace-hitl answer {second}"):
        hitl.answer(ref, "Yes")
    with pytest.raises(ConflictError):
        hitl.threads.send("Yes", thread=ref, kind="answer")
    assert hitl.show(second).open and not answers(hitl, ref)

    main.run("thread", "reply", ref, "Keep it", "--question", second)
    assert hitl.show(second).answer == "Keep it"
    with pytest.raises(ConflictError, match="no longer asks"):
        hitl.threads.reply(ref, "Yes", question=second)


@pytest.mark.parametrize("reading", ["show {}", "thread show {}", "thread watch --agent=human"])
def test_a_reply_that_names_no_question_goes_to_the_one_just_read(main, hitl, asked_again, reading):
    ref, _, second = asked_again
    main.run("thread", "show", ref, "--agent=lead")
    main.run("thread", "reply", ref, "Yes", code=4)
    assert "Drop it?" in main.run(*reading.format(ref).split()).out
    main.run("thread", "reply", ref, "Yes")
    assert hitl.show(second).answer == "Yes"
