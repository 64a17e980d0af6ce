"""Which alerts each target is owed, and when. The caller keeps the ledger and the clock.

An alert is recorded when it is first seen, and counts as sent only after it went out.
So a crash can repeat a message, and cannot lose one.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from ace_hitl.model.alerts import Alert, Stage

_LONGEST_BURST = 10
"""In windows, so that steady asking cannot put a message off for ever."""
_PAUSES_S = (1.0, 3.0, 0.0, 60.0, 600.0)
"""After each failure. The try after the last pause is the last one."""
_TRIES_WITHOUT_FACE = 3
"""The rest are kept for a running face, which may have the network that an asker lacked."""
_MEMORY_S = 86400
"""An event that is out of sight, as in the middle of an edit, must not come back as a new one."""


class Plan(NamedTuple):
    """Alerts from before `since` are old. A time of zero turns its stage off."""

    first: tuple[str, ...]
    second: tuple[str, ...]
    since: float
    window_s: float
    remind_after_s: float
    escalate_after_s: float


class Owed(NamedTuple):
    """An alert for one target. `at` is when it arose, or after a failure when to try again."""

    target: str
    stage: Stage
    at: float
    tries: int = 0
    needs_face: bool = False


class Entry(NamedTuple):
    """`ahead` has the stages still to come, which count from `told_at`."""

    key: str
    ahead: tuple[Stage, ...] = ()
    debts: tuple[Owed, ...] = ()
    told_at: float | None = None
    gone_at: float | None = None


class Batch(NamedTuple):
    due: float
    target: str
    stage: Stage
    keys: tuple[str, ...]


Ledger = Mapping[str, Entry]


def advance(
    ledger: Ledger,
    alerts: Mapping[str, Alert],
    muted: Collection[str],
    plan: Plan,
    now: float,
    *,
    from_face: bool,
) -> Ledger:
    """With the `alerts` that there are now. Only a call `from_face` brings a later stage."""
    entries = {
        key: entry._replace(gone_at=entry.gone_at or now)
        for key, entry in ledger.items()
        if now - (entry.gone_at or now) < _MEMORY_S
    }
    for key, alert in alerts.items():
        if key not in ledger and alert.at.timestamp() < plan.since:
            continue
        entry = ledger.get(key) or _entered(alert, plan, now)
        entry = Entry(key) if key in muted else entry._replace(gone_at=None)
        entries[key] = _with_later_stages(entry, plan, now) if from_face else entry
    return entries


def _entered(alert: Alert, plan: Plan, now: float) -> Entry:
    ahead: tuple[Stage, ...] = ("reminder", "escalation") if alert.kind == "question" else ()
    return Entry(alert.key, ahead, tuple(Owed(target, "first", now) for target in plan.first))


def _with_later_stages(entry: Entry, plan: Plan, now: float) -> Entry:
    debts = [owed._replace(needs_face=False) if owed.at <= now else owed for owed in entry.debts]
    is_owed = any(owed.target in plan.first for owed in debts)
    told_at, ahead = entry.told_at or (None if is_owed else now), list(entry.ahead)
    for stage in entry.ahead if told_at else ():
        targets, after_s = {
            "reminder": (plan.first, plan.remind_after_s),
            "escalation": (plan.second, plan.escalate_after_s),
        }[stage]
        if targets and 0 < after_s <= now - (told_at or now):
            ahead.remove(stage)
            debts += [Owed(target, stage, now) for target in targets]
    return entry._replace(ahead=tuple(ahead), debts=tuple(debts), told_at=told_at)


def batches(ledger: Ledger, plan: Plan, now: float) -> Iterator[Batch]:
    """One for each message that is owed, whether or not it is due yet."""
    groups = defaultdict[tuple[str, Stage], dict[str, Owed]](dict)
    for entry in ledger.values():
        for owed in () if entry.gone_at else entry.debts:
            if owed.target in plan.first + plan.second and not owed.needs_face:
                groups[owed.target, owed.stage][entry.key] = owed
    for (target, stage), debts in groups.items():
        if fresh := [owed.at for owed in debts.values() if not owed.tries]:
            due = min(max(fresh) + plan.window_s, min(fresh) + _LONGEST_BURST * plan.window_s)
        else:
            due = min(owed.at for owed in debts.values())
        # Further off than any wait can be, so the clock has been set back.
        is_lost = due > now + max(plan.window_s, *_PAUSES_S)
        yield Batch(now if is_lost else due, target, stage, tuple(debts))


def settle(ledger: Ledger, batch: Batch, now: float, *, sent: bool) -> Ledger:
    entries = dict(ledger)
    for entry in (ledger[key] for key in batch.keys if key in ledger):
        debts = []
        for owed in entry.debts:
            if (owed.target, owed.stage) != (batch.target, batch.stage):
                debts.append(owed)
            elif not sent and owed.tries < len(_PAUSES_S):
                at, tries = now + _PAUSES_S[owed.tries], owed.tries + 1
                needs_face = tries >= _TRIES_WITHOUT_FACE
                debts.append(owed._replace(at=at, tries=tries, needs_face=needs_face))
        entries[entry.key] = entry._replace(debts=tuple(debts), told_at=entry.told_at or now)
    return entries
