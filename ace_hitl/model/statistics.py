"""How long agents have waited on people, and how often policy spared them that."""

from collections.abc import Iterable
from datetime import datetime, timedelta, timezone
from statistics import median
from typing import NamedTuple

from ace_hitl.model.errors import InvalidInputError
from ace_hitl.model.values import Action, Event
from ace_hitl.model.verdicts import POLICY


class WaitingDay(NamedTuple):
    """The questions that were settled on a date, each timed from its ask."""

    date: str
    settled: int
    median_s: float | None
    longest_s: float | None
    total_s: float


class WaitingTimes(NamedTuple):
    """`days` has every day, oldest first."""

    days: tuple[WaitingDay, ...]
    open: int
    longest_open_s: float | None


class AskingDay(NamedTuple):
    """The actions of a date that policy allowed, denied, or left to a person."""

    date: str
    allowed: int
    denied: int
    asked: int
    asks_per_100: float | None


class Decided(NamedTuple):
    """An action that policy allowed or denied, by `rule`."""

    at: datetime
    decision: str
    title: str
    action: Action
    rule: str | None
    session: str | None
    worktree: str | None


class Decisions(NamedTuple):
    """Newest first. If there are more, `next` is the time to go on from."""

    decisions: tuple[Decided, ...]
    next: datetime | None


def check_days(days: int, utc_offset: int) -> None:
    if not (1 <= days <= 366 and abs(utc_offset) < 24 * 60):
        raise InvalidInputError("Give 1 to 366 days, and an offset of less than a day.")


def waiting_times(
    settled: Iterable[Event], open_since: list[datetime], now: datetime, days: int, utc_offset: int
) -> WaitingTimes:
    zone = timezone(timedelta(minutes=utc_offset))
    today = now.astimezone(zone).date()
    waits = {today - timedelta(days=ago): list[float]() for ago in reversed(range(days))}
    for event in settled:
        ended = event.answered_at or event.cancelled_at
        if ended and event.answered_via != POLICY and abs((now - ended).days) <= days + 1:
            waits.get(ended.astimezone(zone).date(), []).append(_between(event.created_at, ended))
    return WaitingTimes(
        tuple(_day(date.isoformat(), seconds) for date, seconds in waits.items()),
        len(open_since),
        _between(min(open_since), now) if open_since else None,
    )


def _between(start: datetime, end: datetime) -> float:
    return round(max(0.0, (end - start).total_seconds()), 3)


def _day(date: str, seconds: list[float]) -> WaitingDay:
    if not seconds:
        return WaitingDay(date, 0, None, None, 0.0)
    middle, total = round(median(seconds), 3), round(sum(seconds), 3)
    return WaitingDay(date, len(seconds), middle, max(seconds), total)
