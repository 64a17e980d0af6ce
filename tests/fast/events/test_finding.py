"""What a list or a search leaves out does not pass for nothing at all."""

import json

import pytest

from ace_hitl import Hitl

LOCAL = {"provider": "local"}


@pytest.mark.parametrize(
    "command",
    ["list --status pending", "pending", "states", "duty", "answer", "reports", "session list"],
)
def test_an_empty_list_of_one_worktree_says_so(main, command):
    result = main.worktree("agent").run(*command.split())

    assert "only this worktree" in result.err and "--scope all" in result.err
    assert "--scope" not in result.out


def test_no_other_list_speaks_of_its_scope(main):
    tree = main.worktree("agent")
    assert main.run("list").err == tree.run("list", "--scope", "current").err == ""
    tree.create()
    assert tree.run("list").err == ""


def test_a_search_finds_the_words_on_a_row(main, hitl):
    bill = Hitl(main.path, session="bill-1")
    yes = hitl.answer(bill.ask("One?", confirm=True, **LOCAL).id, "approve")
    no, old, dropped = (hitl.ask(title, confirm=True, **LOCAL) for title in ("A?", "B?", "C?"))
    hitl.answer(no.id, "reject")
    hitl.answer(old.id, "approve")
    path = main.store / ".state" / old.id / "record.json"
    record = json.loads(path.read_text())
    record["answer"]["stamp"]["at"] = "2020-01-01T00:00:00+00:00"
    path.write_text(json.dumps(record))
    hitl.cancel(dropped.id)
    late = hitl.ask("D?", expires=0.000001, **LOCAL)

    for words, event in {
        "bill-1": yes,
        "Approved one": yes,
        "rejected": no,
        "lapsed": old,
        "cancelled c?": dropped,
        "expired": late,
    }.items():
        assert [row.id for row in hitl.summaries(search=words)] == [event.id], words
