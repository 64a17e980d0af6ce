"""Each task is completed once, whoever dies or dawdles while holding it."""

from services.torture.drain import check_a_drain


def test_8_workers_complete_each_of_1000_tasks_once(main):
    check_a_drain(main, tasks=1000, workers=8, kills=12)
