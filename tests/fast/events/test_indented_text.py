"""Pasted text reaches the asker with the indent of its first line."""

import pytest

from ace_hitl import Hitl, Input

from support.commands import answer_by_hand

CODE = "    if ready:\n        go()\n\n    done()"
PATCH = Input("patch", kind="multiline")


@pytest.fixture
def ask(hitl):
    return lambda **form: hitl.ask("Which?", provider="local", **form)


def test_an_answer_a_value_a_note_and_a_message_keep_it(main, hitl, ask):
    free, sole, secret = ask(), ask(inputs=[PATCH]), ask(secret=True)
    form = ask(confirm=True, inputs=[PATCH, Input("ticket")])

    main.run("deliver", free.id, stdin=f" \n{CODE}\n\n")
    hitl.answer(sole.id, "\tone line ")
    hitl.answer(secret.id, f"{CODE}\n")
    given = ("--input", f"patch={CODE}", "--input", "ticket= OPS-1 ", "--note", CODE)
    main.run("update", form.id, "--choice", "approve", *given)

    assert main.json("wait", free.id)["answer"] == CODE
    assert hitl.wait(sole.id).values == {"patch": "\tone line"}
    assert hitl.consume(secret.id).answer == CODE
    answered = hitl.wait(form.id)
    assert (answered.values, answered.note) == ({"patch": CODE, "ticket": "OPS-1"}, CODE)
    assert not answered.refused
    Hitl(main.path, session="agent").sessions.ping("Working")
    assert hitl.sessions.tell("agent", f"{CODE}\n").text == CODE


def test_the_file_spells_it_so_that_it_reads_the_same(hitl, ask):
    first, second, free = (*(ask(confirm=True, inputs=[PATCH]) for _ in "12"), ask())
    path = hitl.answer(first.id, choices="approve", inputs={"patch": CODE}, note=CODE).path
    with open(path) as file:
        answer_by_hand(second.path, file.read().rpartition("## Answer\n")[2])
    answer_by_hand(free.path, CODE)

    copy = hitl.show(second.id)
    assert (copy.values, copy.note, hitl.show(free.id).answer) == ({"patch": CODE}, CODE, CODE)


def test_an_indent_changes_no_meaning(hitl, ask):
    def answered(text, **form):
        return hitl.answer(ask(**form).id, text)

    assert answered("  Redis ").answer == "Redis"
    assert answered("  No.\n  Leave it.").outcome == "rejected"
    assert answered("  approve\nnote: fine", confirm=True).outcome == "approved"
    named = answered("  patch:   a\n  b", inputs=[PATCH])
    assert named.values == {"patch": "a\nb"}
