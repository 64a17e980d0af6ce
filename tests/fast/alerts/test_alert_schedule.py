"""When messages go out, on a clock that the test turns."""

from datetime import UTC, datetime

from hypothesis import given, settings
from hypothesis import strategies as st

from ace_hitl.model.alerts import Alert
from ace_hitl.model.schedule import Plan, advance, batches, settle

START = 1_000_000
PLAN = Plan(("phone",), ("boss",), START, 3, 900, 3600)


def run(asks, seconds, *, face=False, works=True, hidden=lambda second: False):
    """The second, target, stage and size of each try. `asks` has the second of each question."""
    ledger, tries = {}, []
    for second in seconds:
        now = START + second
        made = (
            Alert("question", str(n), datetime.fromtimestamp(START + at, UTC), "?", "normal", "")
            for n, at in enumerate(asks)
            if at <= second and not hidden(second)
        )
        ledger = advance(ledger, {a.key: a for a in made}, (), PLAN, now, from_face=face)
        for batch in list(batches(ledger, PLAN, now)):
            if batch.due <= now:
                tries.append((second, batch.target, batch.stage, len(batch.keys)))
                ledger = settle(ledger, batch, now, sent=works)
    return tries


def test_asks_that_follow_each_other_within_the_window_are_one_message():
    assert run(range(0, 20, 2), range(60)) == [(21, "phone", "first", 10)]


def test_steady_asking_cannot_put_a_message_off_for_ever():
    assert run(range(70), range(70)) == [(30, "phone", "first", 31), (61, "phone", "first", 31)]


def test_later_stages_come_once_in_one_message_each_and_only_with_a_face():
    seconds = [*range(10), *range(900, 920), *range(3600, 3620), 9000, 9010]
    assert run([0, 2], seconds) == [(5, "phone", "first", 2)]
    assert run([0, 2], seconds, face=True) == [
        (5, "phone", "first", 2),
        (908, "phone", "reminder", 2),
        (3608, "boss", "escalation", 2),
    ]


def test_tries_are_bounded_and_half_of_them_are_kept_for_a_face():
    assert [second for second, *_ in run([0], range(900), works=False)] == [3, 4, 7]
    tries = run([0], range(900), face=True, works=False)
    assert [second for second, *_ in tries] == [3, 4, 7, 8, 68, 668]


def test_an_event_that_was_out_of_sight_for_a_while_is_not_new():
    assert run([0], range(60), hidden=lambda second: 10 < second < 20) == [(3, "phone", "first", 1)]


@settings(max_examples=30)
@given(st.lists(st.integers(-20, 60), max_size=20))
def test_each_new_question_is_sent_exactly_once_and_no_old_one(asks):
    assert sum(size for *_, size in run(asks, range(70))) == sum(at >= 0 for at in asks)
