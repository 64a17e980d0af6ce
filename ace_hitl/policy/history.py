"""What policy has decided, and how often it left an action to a person, from the audit log."""

from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, timezone
from heapq import nlargest
from itertools import islice

from ace_hitl.model.errors import InvalidInputError
from ace_hitl.model.masking import masked_step
from ace_hitl.model.plain import from_plain
from ace_hitl.model.statistics import AskingDay, Decided, Decisions, check_days
from ace_hitl.model.values import Action, LogEntry
from ace_hitl.model.verdicts import title_of
from ace_hitl.workspace.workspace import Workspace

_ALLOWED, _DENIED, _CREATED = "hitl.policy.allowed", "hitl.policy.denied", "hitl.event.created"
_MOST_DECISIONS = 1000
_OUT_OF_ORDER = 100
"""A step is logged a moment after its time, so about this many newer ones may come before it."""


def asking_days(workspace: Workspace, days: int, utc_offset: int) -> list[AskingDay]:
    check_days(days, utc_offset)
    zone = timezone(timedelta(minutes=utc_offset))
    today = datetime.now(zone).replace(hour=0, minute=0, second=0, microsecond=0)
    starts = [today - timedelta(days=ago) for ago in reversed(range(days))]
    counts = Counter(
        (step.at.astimezone(zone).date(), step.name)
        for step in _steps(workspace, starts[0], _ALLOWED, _DENIED, _CREATED)
        if _counts(step)
    )
    found = []
    for date in (start.date() for start in starts):
        allowed, denied, asked = (counts[date, name] for name in (_ALLOWED, _DENIED, _CREATED))
        rate = round(100 * asked / total, 1) if (total := allowed + denied + asked) else None
        found.append(AskingDay(date.isoformat(), allowed, denied, asked, rate))
    return found


def _counts(step: LogEntry) -> bool:
    action = step.details.get("action")
    if step.name == _CREATED:  # A proposal that policy answers has an event too.
        return bool(step.open and action)
    # `policy check` only tries a line, and leaves no step where it would ask.
    return step.face != "cli" or (isinstance(action, dict) and bool(action.get("targets")))


def decisions(
    workspace: Workspace, days: int, before: datetime | None, limit: int, only_denied: bool
) -> Decisions:
    check_days(days, 0)
    if not 1 <= limit <= _MOST_DECISIONS:
        raise InvalidInputError(f"The limit is a number of decisions, 1 to {_MOST_DECISIONS:,}.")
    before = before and before.replace(tzinfo=before.tzinfo or UTC)
    names = (_DENIED,) if only_denied else (_ALLOWED, _DENIED)
    steps = _steps(workspace, datetime.now(UTC) - timedelta(days=days), *names)
    earlier = (step for step in steps if not before or step.at < before)
    found = nlargest(limit + 1, islice(earlier, limit + _OUT_OF_ORDER), key=lambda step: step.at)
    following = found[limit - 1].at if found[limit:] else None
    return Decisions(tuple(map(_decided, found[:limit])), following)


def _steps(workspace: Workspace, since: datetime, *names: str) -> Iterator[LogEntry]:
    """Each once: a crash may have copied a spool twice."""
    seen: set[int] = set()
    for step in workspace.stores.steps_back(since, names):
        if (key := hash(step[:3])) not in seen:
            seen.add(key)
            yield step


def _decided(step: LogEntry) -> Decided:
    """An earlier release logged credentials as they were."""
    details = masked_step(step).details
    try:
        action = from_plain(Action, details.get("action"))
    except (TypeError, ValueError):
        action = Action(tool="an action that cannot be read")
    rule, session = (str(details.get(name) or "") or None for name in ("rule", "session"))
    decision = "allow" if step.name == _ALLOWED else "deny"
    return Decided(step.at, decision, title_of(action), action, rule, session, step.worktree)
