"""Real processes, let go together, lose nothing and never both win."""

from pathlib import Path

import pytest
from services.torture import FULL
from services.torture.races import (
    Rivals,
    check_one_claim_wins,
    check_one_taker_gets_each_message,
    check_one_wins_in_the_worst_order,
    require_one_winner,
    settling,
    step,
)

ROUNDS = 50 if FULL else 5


def failures(results):
    return [result for result in results if "error" in result]


def test_200_asks_from_10_worktrees_give_200_events(main, hitl):
    trees = [main.worktree(f"agent-{number}") for number in range(10)] * 2
    asked = [
        (tree, [f"Question {rival}.{number}?" for number in range(10)])
        for rival, tree in enumerate(trees)
    ]
    jobs = [(tree, [step("ask", q, provider="local") for q in titles]) for tree, titles in asked]

    with Rivals(20) as rivals:
        results = rivals.race(jobs)

    assert failures(results) == []
    ids, events = sorted(result["id"] for result in results), hitl.pending()
    assert len(set(ids)) == 200
    assert sorted(event.id for event in events) == sorted(entry.id for entry in hitl.log()) == ids
    expected = {(str(tree.path), title) for tree, titles in asked for title in titles}
    assert {(event.worktree, event.title) for event in events} == expected


def test_asks_with_one_key_give_one_event(main, hitl):
    with Rivals(8) as rivals:
        for number in range(ROUNDS):
            asking = step("ask", "Go?", key=f"key {number}", provider="local")
            results = rivals.race([(main, [asking])] * 8)

            assert failures(results) == []
            assert len({result["id"] for result in results}) == 1
    assert len(hitl.pending()) == ROUNDS


@pytest.mark.parametrize("editors", [0, 2], ids=["alone", "with stale saves"])
def test_one_of_20_answers_cancels_and_moves_wins(main, hitl, editors):
    with Rivals(20 + editors) as rivals:
        for turn in range(ROUNDS):
            event = hitl.ask("Which one?", provider="local")
            stale = step("save_stale", str(main.store), event.id, Path(event.path).read_text())
            steps = [settling(event.id, number) for number in range(14)]
            steps += [step("update", event.id, move_to=f"shelf{n}") for n in range(6)]
            # The first to leave the barrier tends to win, so they take turns.
            steps = steps[turn % 20 :] + steps[: turn % 20]

            results = rivals.race([(main, [s]) for s in steps] + [(main, [stale] * 40)] * editors)

            assert failures(result for result in results if result["verb"] == "update") == []
            require_one_winner(main, event.id, results)
            assert hitl.show(event.id).folder.startswith("shelf")
    assert hitl.pending() == []


def test_one_wins_even_in_the_worst_order(main):
    check_one_wins_in_the_worst_order(main)


@pytest.mark.parametrize("editors", [0, 2], ids=["alone", "with stale saves"])
def test_one_of_many_consumers_gets_the_answer(main, hitl, editors):
    with Rivals(11 + editors) as rivals:
        for _ in range(ROUNDS):
            event = hitl.ask("Which one?", provider="local")
            stale = step("save_stale", str(main.store), event.id, Path(event.path).read_text())
            jobs = [(main, [step("consume", event.id)])] * 10
            jobs += [(main, [step("answer", event.id, "this one")])]

            results = rivals.race(jobs + [(main, [stale] * 40)] * editors)

            endings = [result.get("error") or result["said"] for result in results[:10]]
            assert sorted(endings) == ["already_consumed"] * 9 + ["this one"], failures(results)
            require_one_winner(main, event.id, results)
            assert hitl.show(event.id).state == "consumed"


@pytest.mark.parametrize("check", [check_one_claim_wins, check_one_taker_gets_each_message])
def test_one_of_8_claims_or_takers_wins(main, check):
    with Rivals(8) as rivals:
        for _ in range(ROUNDS):
            check(main, rivals, 8)
        check(main, rivals, 8, hold=True)


def test_one_of_8_new_sessions_gets_a_task(main, hitl):
    with Rivals(8) as rivals:
        for turn in range(ROUNDS):
            hitl.sessions.tell(None, f"Task {turn}")

            results = rivals.race([(main, [step("take", f"s{turn}-{n}")]) for n in range(8)])

            assert [text for result in results for text in result["said"]] == [f"Task {turn}"]
