"""Each task is completed once, whoever dies or dawdles while holding it."""

from support.scratch import FULL
from support.torture.drain import check_a_drain


def test_8_workers_complete_each_task_once(main):
    check_a_drain(main, tasks=1000 if FULL else 100, workers=8, kills=12)
