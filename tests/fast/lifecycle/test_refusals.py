"""A no is never an approval, and a condition is never taken for a yes."""

import json
from pathlib import Path

import pytest

from ace_hitl import Choice, DeclinedError, Effect, Input, InvalidAnswerError

from support.commands import answer_by_hand, effect, shell_effect

REFUSALS = (
    *("no", "NO!", "n", "nope", "Don't", "don\u2019t.", "Dont", "not yet", "Not now, thanks"),
    *("leave it alone", "Forget it.", "never mind", "hang on a sec"),
    *("no thanks", "**No**", "stop", "wait", "Hold on", "Sorry, no", "please don't", "👎"),
    *("No, do not tag anything", "no do not", "no I disagree", "No - use Postgres", "No\nIt broke"),
    *("Do not drop it", "Don't deploy today", "wait for CI", "Never push there", "reject too big"),
    *("Yes. Actually, no", "yes\nactually no", "v1.4\nActually no", "OK, do not tag anything"),
    *("Cancel the release", "stop the deploy", "wait a minute", "Not at the moment", "(no)"),
    *("I can't approve this", "thanks, but no thanks", "Don\u00b4t", "👎🏻", "Sure, but not yet"),
    *("yeah no", "Uh, no", "hell no", "NOOO", "nono", "ok wait no", "I'd rather you didn't"),
    *("we still need it, don't", "yes but not until the backup is done", "abort mission"),
    *("not tonight", "Not safe", "No need", "no sorry wrong branch"),
)
ANSWERS = (
    *("no cache needed", "node 20", "no-cache", "nothing else", "note the port", "n/a", "no.1"),
    *("leave it at 5", "never mind the warning"),
    *("No problem", "no preference", "don't care", "stop the old worker first", "stop.sh"),
    *("Redis, not Postgres", "yes", "Yes, and don't forget the docs", "see note: 3"),
    *("Redis, but don't cache sessions", "1. yes\n2. no", "cancel button in red", "noon"),
)
SIGN_IN = (Input("token", "Deploy token", required=True, sensitive=True), Input("region"))
WHY = "Deploy token: I have none"


@pytest.fixture
def ask(hitl):
    return lambda **terms: hitl.ask("Go?", provider="local", **terms)


def goes_ahead(hitl, event, **how):
    try:
        return bool(hitl.wait(event.id, **how))
    except DeclinedError as declined:
        assert declined.event.answer
        return False


def test_a_plain_no_in_words_is_no_approval_and_is_still_handed_over(hitl):
    for text in (*REFUSALS, *ANSWERS):
        event = hitl.answer(hitl.create("Which?").id, text)
        assert goes_ahead(hitl, event) is (text in ANSWERS), text
        assert hitl.wait(event.id, any_answer=True).answer == text


def test_the_commands_tell_both_sides(main):
    event = main.ask("Deploy?")
    assert "declines" in main.run("update", event["id"], "--answer", "not yet").out

    assert "Answer: not yet" in main.run("wait", event["id"], code=7).out
    assert main.json("wait", event["id"], "--any-answer")["answer"] == "not yet"
    assert main.run("consume", event["id"], "--any-answer").json["answer"] == "not yet"


def test_the_answerer_is_told_when_a_negation_was_no_plain_no(main):
    said = main.run("update", main.ask("Drop it?")["id"], "--answer", "I'm not keen").out
    assert "not a plain no, so the asker goes ahead" in said


def test_any_answer_lets_no_rejection_through(hitl, ask):
    for terms in ({"confirm": True}, {"effect": Effect(("touch", "{answer}"))}):
        assert not goes_ahead(hitl, hitl.answer(ask(**terms).id, "no"), any_answer=True)


def test_a_no_is_not_put_into_an_effect(main, hitl, ask):
    tag = Effect(("touch", "tag-{answer}"))
    hitl.answer(ask(effect=tag).id, "No, do not tag anything")
    hitl.answer(ask(effect=tag, inputs=[Input("tag")]).id, inputs={"tag": "Don't"})
    hitl.answer(ask(effect=tag).id, "node 20")
    assert hitl.answer(ask(effect=tag).id, "v1 note: thanks").note == "thanks"
    event = ask(effect=tag)
    for text in ("approve but only after the backup", "no need to tag", "Hm, I'm not sure"):
        with pytest.raises(InvalidAnswerError, match="unclear"):
            hitl.answer(event.id, text)
    assert {path.name for path in main.path.glob("tag-*")} == {"tag-node 20", "tag-v1"}
    assert not goes_ahead(hitl, hitl.answer(ask(inputs=[Input("tag")]).id, "No, do not"))


def test_a_no_is_not_taken_for_a_secret_nor_stored_in_case_it_was_one(hitl, ask):
    declined = hitl.answer(ask(secret=True).id, "No, I have none")
    assert declined.declined
    assert "none" not in Path(declined.path).read_text().partition("## Answer")[2]
    phrase = hitl.answer(ask(secret=True).id, "never tell a soul")
    assert hitl.consume(phrase.id).answer == "never tell a soul"


@pytest.mark.parametrize("word", ["cancel", "abort", "Stop", "decline", "skip"])
def test_an_id_declines_alike_as_an_option_and_in_a_form(main, hitl, word):
    by_option = main.ask("Go?", "--choice", "deploy", "--choice", word)
    by_form = main.ask("Go?", "--form", "-", stdin=json.dumps({"choices": ["deploy", word]}))
    first, second = (hitl.answer(event["id"], word) for event in (by_option, by_form))

    assert first.outcome == second.outcome
    assert not goes_ahead(hitl, first)


def test_a_label_or_an_id_that_is_a_no_declines(hitl, ask):
    labels = {"No, keep it": False, "Don't deploy": False, "No cache": True, "Never": True}
    named = {Choice("b", label): goes for label, goes in labels.items()}
    for choice, goes in (named | {Choice("do-not-deploy"): False, Choice("hold"): False}).items():
        event = hitl.answer(ask(choices=["go", choice]).id, choices=choice.id)
        assert goes_ahead(hitl, event) is goes, choice
        assert goes_ahead(hitl, event, any_answer=True)


def test_only_a_clear_yes_to_a_created_approval_runs_its_command(main):
    told = {
        "Do not drop it": "That is a no",
        "yes, after the backup": "not a clear yes",
        "approve?": "not a clear yes",
        "Yes, go ahead.": "That is a clear yes",
    }
    for text, verdict in told.items():
        event = main.create("Drop it?", "--kind", "approval", "--resume", "echo ran >> runs")
        assert verdict in main.run("update", event["id"], "--answer", text, "--resume").out
        is_yes = verdict == "That is a clear yes"
        assert (main.path / "runs").exists() is is_yes
        assert text in main.run("wait", event["id"], code=0 if is_yes else 7).out


def test_text_after_an_approval_is_refused_as_unclear(hitl, ask):
    approvals = {
        "approve": (ask(effect=Effect(("true",))), hitl.create("Go?", kind="approval")),
        "deploy": (ask(choices=["deploy", "cancel"]), ask(choices=["deploy", "no"], multiple=True)),
    }
    for word, events in approvals.items():
        for event in events:
            for rest in (" but use --force-with-lease", "\nActually no", " if CI is green note: x"):
                with pytest.raises(InvalidAnswerError, match="still pending"):
                    hitl.answer(event.id, word + rest)
            assert hitl.show(event.id).open


def test_an_answer_option_is_not_a_note_beside_an_approval(main):
    event = main.ask("Go?", "--confirm")
    given = ("update", event["id"], "--choice", "approve")
    assert "--note" in main.run(*given, "--answer", "only after the backup", code=2).err
    assert main.json(*given, "--note", "thanks")["note"] == "thanks"


def test_a_mere_selection_still_takes_words_after_it(hitl, ask):
    event = hitl.answer(ask(choices=["redis", "pg"]).id, "pg as we run it")
    assert (event.choice, event.answer) == ("pg", "pg as we run it")


def test_a_note_never_picks_a_choice(hitl, ask):
    event = ask(confirm=True)
    for said in ({"note": "Approve only after the backup"}, {"text": "note: approve"}):
        with pytest.raises(InvalidAnswerError, match="A note alone is no answer"):
            hitl.answer(event.id, **said)


def test_an_approval_whose_note_is_a_no_is_refused(hitl, ask):
    event = ask(confirm=True)
    with pytest.raises(InvalidAnswerError, match="its note says no"):
        hitl.answer(event.id, choices="approve", note="NO not before the backup")
    assert hitl.answer(event.id, choices="approve", note="no rush").outcome == "approved"


def test_a_marked_note_is_kept_apart_whichever_way_it_comes(main, hitl):
    note = "Thanks\nticket: 7"
    ways = (
        lambda event: main.run("update", event["id"], "--answer", "approve", "--note", note),
        lambda event: main.run("deliver", event["id"], stdin=f"approve note: {note}"),
        lambda event: answer_by_hand(event["path"], f"approve, Note: {note}"),
    )
    for answer in ways:
        answer(event := main.ask("Go?", *shell_effect("cat")))
        ended = hitl.wait(event["id"])
        assert (ended.answer, ended.note, ended.refused) == ("approve", note, ())
        assert ended.effect.output == "approve\n"
    assert "Answer: approve\nNote: Thanks\n    ticket: 7" in main.run("wait", event["id"]).out
    (main.store / ".state" / event["id"] / "record.json").unlink()
    assert hitl.show(event["id"]).note == note


def test_a_reason_is_not_read_as_an_input(hitl, ask):
    form = {"confirm": True, "inputs": SIGN_IN}
    ways = (
        lambda event: hitl.update(event.id, choices="reject", note=WHY),
        lambda event: hitl.answer(event.id, WHY, choices="reject"),
        lambda event: hitl.answer(event.id, f"reject note: {WHY}"),
        lambda event: answer_by_hand(event.path, f"reject\nnote: {WHY}"),
    )
    for terms in (form, {"inputs": SIGN_IN[:1]}, {"secret": True}):
        for answer in ways:
            answer(event := ask(**terms))
            shown = hitl.show(event.id)
            assert (shown.outcome, shown.note, shown.values) == ("rejected", WHY, {})


def test_a_note_lets_no_secret_into_the_file(hitl, ask):
    event = ask(confirm=True, inputs=SIGN_IN)
    for text in ("approve note: token: s3cret", "approve note: hi\ntokn: s3cret"):
        with pytest.raises(InvalidAnswerError):
            hitl.answer(event.id, text)

    answered = hitl.answer(event.id, "approve note: hi\ntoken: s3cret\nregion: eu")
    assert (answered.note, answered.values["region"]) == ("hi", "eu")
    assert "s3cret" not in Path(event.path).read_text()


def labelled(*labels):
    return [Choice(f"c{number}", label) for number, label in enumerate(labels)]


@pytest.mark.parametrize(
    ("choices", "typed", "meant"),
    [
        (labelled("2", "4", "8"), "2", "c0"),
        (labelled("2: the fewest", "4: enough"), "2", "c0"),
        (labelled("Redis", "No cache"), "no  cache", "c1"),
        (labelled("Redis", "No cache"), "No cache note: for now", "c1"),
        (labelled("2", "4", "8"), "3", None),
        (labelled("2 workers", "4 workers"), "2", None),
        (labelled("Redis", "No cache"), "No cache please", None),
        (labelled("Same", "same"), "same", None),
        ([Choice("a", "b"), Choice("b", "a")], "a", None),
    ],
)
def test_an_exact_label_is_its_option_and_a_clash_is_refused(hitl, ask, choices, typed, meant):
    event = ask(choices=choices)
    if meant:
        answered = hitl.answer(event.id, typed)
        assert (answered.choice, answered.outcome) == (meant, "continue")
    else:
        with pytest.raises(InvalidAnswerError):
            hitl.answer(event.id, typed)
        assert hitl.answer(event.id, choices=choices[0].id).choice == choices[0].id


@pytest.mark.parametrize(
    ("options", "given", "stored"),
    [
        ((), "v1", "No, do not"),
        (("--choice", "v1", "--choice", "cancel", "--effect-on", "v1"), "v1", "cancel"),
    ],
)
def test_an_unused_no_that_was_stored_as_an_approval_is_none(main, hitl, options, given, stored):
    event = main.ask("Tag?", *options, *effect("touch", "tag-{answer}"))
    answer_by_hand(event["path"], given)
    assert hitl.show(event["id"]).effect.state == "due"
    path = main.store / ".state" / event["id"] / "record.json"
    record = json.loads(path.read_text())
    record["answer"] = json.loads(json.dumps(record["answer"]).replace(f'"{given}"', f'"{stored}"'))
    path.write_text(json.dumps(record))

    assert not goes_ahead(hitl, hitl.show(event["id"]))
    assert not [*main.path.glob("tag-*")]
