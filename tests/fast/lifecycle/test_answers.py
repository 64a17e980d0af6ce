"""What an answer means, and that the first one wins."""

from pathlib import Path

import pytest

from ace_hitl import Choice, ConflictError, InvalidAnswerError, InvalidInputError

from support.commands import header, rewrite

AGENT = {"CLAUDE_CODE_SESSION_ID": "agent-1"}


def confirmation(hitl):
    return hitl.ask("Deploy?", confirm=True, provider="local")


def test_only_plain_words_approve(hitl):
    for typed in (
        "approve",
        "APPROVE",
        "approve note: looks good",
        "1",
        "yes",
        "Y",
        "approved",
        " y\r\n",
    ):
        answered = hitl.answer(confirmation(hitl).id, typed)
        assert (answered.choice, answered.outcome) == ("approve", "approved"), typed


def test_a_rejection_word_first_rejects(hitl):
    for typed in (
        "reject",
        "2",
        "no",
        "N",
        "deny",
        "Rejected: too risky",
        "No, not today",
        "**No**—risky",
    ):
        answered = hitl.answer(confirmation(hitl).id, typed)
        assert (answered.choice, answered.outcome) == ("reject", "rejected"), typed


def test_doubt_leaves_the_event_pending_and_lists_the_choices(hitl):
    event = confirmation(hitl)
    doubts = ("Yes, but not today", "Approve? Not yet", "1 sec", "yes please", "approved by Bo")
    for typed in (*doubts, "approve, maybe", "ok", "3", "0", "not sure", "approves"):
        with pytest.raises(InvalidAnswerError, match=r"1\) approve, 2\) reject"):
            hitl.answer(event.id, typed)
    assert hitl.show(event.id).status == "pending"


@pytest.mark.parametrize(
    ("ids", "typed", "meaning"),
    [
        ("redis pg", "PG because we run it", ("pg", "continue")),
        ("redis pg", "1", ("redis", "continue")),
        ("redis pg", "no, neither", (None, "rejected")),
        ("redis pg", "yes", None),
        ("redis deny", "2", ("deny", "rejected")),
        ("yes no", "y", ("yes", "approved")),
        ("yes no", "yes but not today", None),
        ("no-op go", "no-op", ("no-op", "continue")),
        ("2 1", "1", ("1", "continue")),
        ("10 20", "1", None),
        ("10 20", "10 minutes more", None),
    ],
)
def test_choices_of_ones_own(hitl, ids, typed, meaning):
    event = hitl.ask("Which?", choices=ids.split(), provider="local")
    if meaning is None:
        with pytest.raises(InvalidAnswerError):
            hitl.answer(event.id, typed)
    else:
        answered = hitl.answer(event.id, typed)
        assert (answered.choice, answered.outcome) == meaning


def test_bad_choices_are_refused_before_anything_is_written(main, hitl):
    for choices in (["two words"], ["a", "A"], [Choice("", "label")]):
        with pytest.raises(InvalidInputError):
            hitl.ask("Which?", choices=choices, provider="local")
    with pytest.raises(InvalidInputError, match="--confirm"):
        hitl.ask("Which?", choices=["a"], confirm=True, provider="local")
    assert not main.store.exists()


def test_flags_give_choices_and_context(main):
    (main.path / "plan.md").write_bytes(b"\xef\xbb\xbfStep one\r\n\r\n## Answer\r\nnot this\r\n")
    event = main.ask(
        "Which?", "--choice", "a=One = first", "--choice", "b", "--body-file", "plan.md"
    )

    assert [(c["id"], c["label"]) for c in event["choices"]] == [("a", "One = first"), ("b", None)]
    assert (event["context"], event["answer"]) == ("Step one\n\n## Answer\nnot this", None)
    approval = main.ask("Sure?", "--kind", "approval")
    assert [choice["id"] for choice in approval["choices"]] == ["approve", "reject"]


def test_a_later_answer_is_refused_with_who_won_and_its_text(main):
    event = main.create()
    won = main.json("update", event["id"], "--answer", "first")

    refused = main.run("deliver", event["id"], "--json", stdin="second thoughts", code=4)

    assert refused.error["code"] == "already_answered"
    assert f"by {won['answered_by']} (cli)" in refused.error["message"]
    assert "second thoughts" in refused.error["message"]
    assert refused.out == ""
    assert main.json("log", event["id"])[-1]["details"]["answer"] == "second thoughts"


def test_the_same_answer_again_succeeds_and_does_nothing(hitl):
    event = hitl.answer(confirmation(hitl).id, "approve")
    before = Path(event.path).read_bytes(), hitl.log()

    assert hitl.answer(event.id, "approve") == hitl.answer(event.id, "yes") == event
    assert (Path(event.path).read_bytes(), hitl.log()) == before
    with pytest.raises(ConflictError):
        hitl.answer(event.id, "approve with a new condition")


def test_among_racing_answers_and_cancels_exactly_one_wins(main):
    event = main.create()
    rivals = [main.start("update", event["id"], "--answer", f"rival {n}") for n in range(8)]
    rivals.append(main.start("cancel", event["id"]))

    codes = [rival.finish(None).code for rival in rivals]

    assert sorted(codes) == [0] + [4] * 8
    winner = codes.index(0)
    assert main.show(event["id"])["answer"] == (f"rival {winner}" if winner < 8 else None)


@pytest.mark.parametrize(
    ("stdin", "cause"),
    [
        (b"", "empty"),
        (b" \r\n\t", "empty"),
        (b"caf\xe9", "not UTF-8"),
        (b"a\0b", "NUL"),
        (b"x" * (1024 * 1024 + 1), "1 MiB"),
    ],
    ids=["empty", "blank", "latin-1", "nul", "large"],
)
def test_an_unusable_answer_leaves_the_event_pending(main, hitl, stdin, cause):
    event = hitl.create("Which?")
    assert cause in main.run("deliver", event.id, stdin=stdin, code=2).err
    assert hitl.show(event.id).open


def test_text_stays_text_under_any_locale(main):
    text = "C:\\new\\1dir żółć\n---\n## Answer\n012345"
    ascii_locale = {"LC_ALL": "C"}
    event = main.json("create", "no", "-Q", "Use #1 or #2?", "-Q", "12:30", env=ascii_locale)
    main.run("deliver", event["id"], stdin="\ufeff" + text.replace("\n", "\r\n"), env=ascii_locale)

    assert f"Answer: {text}\n" in main.run("wait", event["id"], env=ascii_locale).out
    fields = header(event["path"])
    assert (fields["id"], fields["title"]) == (event["id"], "no")
    assert fields["questions"] == ["Use #1 or #2?", "12:30"]


def test_amend_replaces_an_answer_until_a_wait_has_returned_it(main):
    event = main.create()
    main.run("update", event["id"], "--answer", "tpyo")

    amended = main.json("update", event["id"], "--answer", "typo", "--amend")

    assert (amended["answer"], amended["refused"]) == ("typo", [])
    assert "tpyo" not in Path(event["path"]).read_text()
    main.run("wait", event["id"])
    late = main.run("update", event["id"], "--answer", "late", "--amend", code=4)
    assert "already has it" in late.err


def test_expect_refuses_an_approval_of_something_else_but_not_a_rejection(main):
    event = main.ask("Deploy?", "--confirm")

    refused = main.run("deliver", event["id"], "--expect", "0" * 32, "--json", stdin="y", code=4)
    assert refused.error["code"] == "changed"
    main.run("update", event["id"], "--answer", "y", "--expect", "", code=2)
    assert main.json("update", event["id"], "--answer", "no", "--expect", "0" * 32)["outcome"] == (
        "rejected"
    )
    other = main.ask("Deploy?", "--confirm")
    main.run("update", other["id"], "--answer", "y", "--expect", other["digest"])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('["Deploy staging?"]', '["Deploy prod?"]'),
        ('title: "Deploy staging?"', "title: Fix a typo"),
        ("- Deploy staging?", "- Deploy prod?"),
        ("All tests pass.", "Most tests pass."),
        ("choices:\n  - {id: approve}\n  - {id: reject}\n", ""),
    ],
    ids=["header", "title", "bullet", "context", "choices"],
)
def test_a_change_since_the_ask_refuses_approval_and_allows_rejection(hitl, old, new):
    event = hitl.ask("Deploy staging?", confirm=True, body="All tests pass.", provider="local")
    rewrite(event.path, old, new)

    with pytest.raises(ConflictError, match="changed since it was asked"):
        hitl.answer(event.id, "approve")
    assert "changed since it was asked" in hitl.show(event.id).problem
    assert hitl.answer(event.id, "no, it was changed").outcome == "rejected"


def test_notes_in_the_file_do_not_stand_in_the_way(hitl):
    event = hitl.ask("Deploy?", confirm=True, body="All tests pass.", provider="local")
    rewrite(event.path, "## Answer", "## Notes\n\nAsked the team.\n\n## Answer")
    question = hitl.create("Wich one?")
    rewrite(question.path, "Wich", "Which")

    assert hitl.answer(event.id, "approve").outcome == "approved"
    assert "Asked the team." in hitl.content(event.id)
    assert hitl.answer(question.id, "This one").title == "Which one?"


def test_an_answer_from_the_askers_own_session_is_marked(main):
    main.configure("allow_self_answer: true\n")
    own, other = (main.ask("Sure?", "--confirm", env=AGENT) for _ in range(2))

    assert main.json("update", own["id"], "--answer", "y", env=AGENT)["self_answered"] is True
    assert main.json("update", other["id"], "--answer", "y")["self_answered"] is False
    assert "asker's own session" in main.run("show", own["id"]).out


def test_only_the_main_checkout_can_allow_self_answers(main):
    linked = main.worktree("agent")
    linked.configure("allow_self_answer: true\n")
    event = linked.ask("Sure?", "--confirm", env=AGENT)

    refused = linked.run("update", event["id"], "--answer", "y", env=AGENT, code=9)

    assert "ignored in a linked worktree" in refused.err
    assert f"a terminal of your own in this repository, and run `ace-hitl answer {event['id']}" in (
        refused.err
    )
    assert main.json("update", event["id"], "--answer", "y")["outcome"] == "approved"
