"""The checks can fail: each catches a copy of the package that lacks what it guards."""

import re
import shutil

import pytest

from support.torture import SOURCE, scenarios
from support.torture.drain import check_a_drain
from support.torture.races import (
    Racers,
    check_one_claim_wins,
    check_one_taker_gets_each_message,
    check_one_wins_in_the_worst_order,
)
from support.torture.sweep import Sweep
from support.torture.syncs import check_an_answer_lasts

LOCK = r"fcntl\.flock(?=\(\w+, fcntl\.LOCK_EX\))"


@pytest.fixture
def without(tmp_path):
    """Gives a copy of the package in which the calls that match a pattern do nothing."""

    def mutate(call):
        # The backup's own lock stays, or the mutant would fail in another way.
        nothing = "(lambda *_, **__: None)"
        if call == LOCK:
            nothing = f"(fcntl.flock if '-backups/' in path else {nothing})"
        copy = tmp_path / "mutant"
        shutil.copytree(SOURCE / "ace_hitl", copy / "ace_hitl")
        changed = 0
        for path in copy.rglob("*.py"):
            text, count = re.subn(call, nothing, path.read_text())
            if count:
                path.write_text(text)
                changed += count
        assert changed, f"nothing matches {call}"
        return copy

    return mutate


def test_without_the_lock_several_racers_win(main, without):
    mutant = without(LOCK)
    with pytest.raises(AssertionError, match="not one winner"):
        check_one_wins_in_the_worst_order(main, mutant)


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        (r"os\.f(data)?sync(?=\()", "not synced before it got its name"),
        (r"(?<!def )(disk\.)?sync_folder(?=\()", "not synced in their folders"),
    ],
    ids=["any", "of folders"],
)
def test_without_a_sync_an_answer_would_not_last(main, without, call, complaint):
    mutant = without(call)
    with pytest.raises(AssertionError, match=complaint):
        check_an_answer_lasts(main, mutant)


def test_without_the_mark_an_effect_runs_twice(main, without):
    sweep = Sweep(main, scenarios.Deliver(), "runner", without(r"os\.link(?=\()"))
    saves = (call for call in sweep.calls if call.paths[-1].endswith("/record.json"))
    last_save = [call for call in saves if call.paths[-1].startswith(str(main.store))][-1]

    with pytest.raises(AssertionError, match="the effect ran twice"):
        sweep.inject(last_save, "kill")


def test_without_the_lease_check_a_former_holder_finishes(main, without):
    mutant = without(r"threads\.require_holder(?=\()")
    with pytest.raises(AssertionError, match="finished by one who had lost the lease"):
        check_a_drain(main, tasks=6, workers=2, kills=0, source=mutant)


@pytest.mark.parametrize(
    ("call", "check", "complaint"),
    [
        (r"threads\.require_free(?=\()", check_one_claim_wins, "not one winner"),
        (LOCK, check_one_taker_gets_each_message, "not one taker"),
    ],
    ids=["claims", "takers"],
)
def test_without_their_guard_several_claims_or_takers_win(main, without, call, check, complaint):
    mutant = without(call)
    with Racers(3, mutant) as racers, pytest.raises(AssertionError, match=complaint):
        check(main, racers, 3, hold=True)
