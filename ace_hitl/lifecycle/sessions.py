"""Changes to a session's record: heartbeats, pauses, and the count of a silence."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Literal, NamedTuple

from ace_hitl.lifecycle import mail, steering
from ace_hitl.lifecycle.core import Lifecycle
from ace_hitl.model.errors import NotFoundError
from ace_hitl.model.masking import masked
from ace_hitl.model.record import Call
from ace_hitl.model.sessions import SessionRecord, Step, StoredSession
from ace_hitl.model.values import Ref


class Heartbeat(NamedTuple):
    """New values for these fields of a session's record. None leaves one as it was."""

    provider: str | None = None
    ref: Ref | None = None
    message: str | None = None
    progress: tuple[Step, ...] | None = None
    process: str | None = None
    mode: str | None = None


def new_record(call: Call, session_id: str) -> SessionRecord:
    record = SessionRecord(session_id, call.user, call.worktree, call.stamp().at)
    return record._replace(protocol=call.face, branch=call.branch)


def record_heartbeat(
    lifecycle: Lifecycle,
    call: Call,
    session_id: str,
    beat: Heartbeat,
    *,
    idle: bool | None,
    tells_pause: bool,
    ends_wait: bool,
) -> StoredSession:
    """One that tells nothing new costs no durable write. An `idle` of None stays as it was.

    With `tells_pause`, the agent is about to be told of any pause. One that `ends_wait` cannot tell
    its own wait from another.
    """
    sessions = lifecycle.store.sessions()
    steps = beat.progress and tuple(s._replace(label=masked(s.label)) for s in beat.progress)
    beat = beat._replace(message=beat.message and masked(beat.message), progress=steps)
    with sessions.lock(session_id):
        known = sessions.read(session_id)
        before = known and known.record
        idle = bool(known and known.idle) if idle is None else idle
        record = before or new_record(call, session_id)
        record = record._replace(
            **{field: value for field, value in beat._asdict().items() if value is not None},
            in_wait=record.in_wait if ends_wait else bool(known and known.waiting),
            knows_pause=record.knows_pause or (record.paused and tells_pause),
            # A managed agent that was cleared may still speak as it dies.
            cleared=record.cleared and record.managed is not None,
            idle=False,
            exited=False,
            nudges=0,
            nudged_at=None,
            escalated_at=None,
        )
        if record != before:
            sessions.save(record)
        sessions.touch(session_id, idle)
    if not before or before.cleared != record.cleared:
        mail.log(lifecycle, call, "session.started", session_id)
    return StoredSession(record, call.stamp().at, False, idle)


def change(
    lifecycle: Lifecycle, session_id: str, changed: Callable[[StoredSession], SessionRecord]
) -> tuple[SessionRecord, SessionRecord]:
    sessions = lifecycle.store.sessions()
    with sessions.lock(session_id):
        if not (stored := sessions.read(session_id)):
            raise NotFoundError(f"Session '{session_id}' not found")
        if (record := changed(stored)) != stored.record:
            sessions.save(record)
    return stored.record, record


def set_paused(lifecycle: Lifecycle, call: Call, session_id: str, paused: bool) -> bool:
    """False if it already was so."""
    before, after = change(lifecycle, session_id, lambda s: s.record._replace(paused=paused))
    if before != after:
        if not paused:
            lifecycle.store.sessions().touch(session_id, idle=None)  # Its silence was ordered.
        lifecycle.store.wake(mail.inbox_of(session_id))
        mail.log(lifecycle, call, f"session.{'paused' if paused else 'resumed'}", session_id)
    return before != after


def note_told(lifecycle: Lifecycle, session_id: str, paused: bool) -> None:
    change(lifecycle, session_id, lambda s: s.record._replace(knows_pause=paused))


def note_other_waits(lifecycle: Lifecycle, session_id: str) -> None:
    change(lifecycle, session_id, lambda s: s.record._replace(in_wait=s.waiting))


def set_successor(lifecycle: Lifecycle, session_id: str, successor: str) -> None:
    change(lifecycle, session_id, lambda s: s.record._replace(heir=successor))


def clear(lifecycle: Lifecycle, call: Call, session_id: str) -> None:
    before, after = change(
        lifecycle, session_id, lambda s: s.record._replace(cleared=True, paused=False)
    )
    if before != after:
        mail.log(lifecycle, call, "session.cleared", session_id)
    steering.mask_history(lifecycle, session_id)


def end(lifecycle: Lifecycle, call: Call, session_id: str, *, leaves_work: bool) -> None:
    """Its host has gone. Hosts start sessions all day, so one with no history leaves no trace."""
    store = lifecycle.store
    mailboxes = (mail.inbox_of(session_id), mail.checkpoints_of(session_id))
    if leaves_work or any(store.mailbox(name).count() for name in mailboxes):
        change(
            lifecycle,
            session_id,
            lambda s: s.record._replace(
                process=None, provider=None, cleared=not leaves_work, exited=True
            ),
        )
        store.sessions().touch(session_id, idle=True)
        steering.mask_history(lifecycle, session_id)
    else:
        with store.sessions().lock(session_id):
            store.sessions().remove(session_id)
    mail.log(lifecycle, call, "session.ended", session_id)


class StallRules(NamedTuple):
    after_s: float
    nudge_every_s: float
    most_nudges: int


def count_stall(
    lifecycle: Lifecycle, call: Call, session_id: str, seen_at: datetime, rules: StallRules
) -> Literal["nudged", "escalated"] | None:
    """The next step for a session that has been stalled since `seen_at`, if one is due.

    It is counted before it is taken, so any number of faces take it at most once between them.
    """

    def counted(stored: StoredSession) -> SessionRecord:
        record, now = stored.record, datetime.now(UTC)
        pause = timedelta(seconds=rules.nudge_every_s)
        is_due = not record.nudged_at or now - record.nudged_at >= pause
        if stored.seen_at != seen_at or record.escalated_at or not is_due:
            return record
        if record.nudges < rules.most_nudges:
            return record._replace(nudges=record.nudges + 1, nudged_at=now)
        return record._replace(escalated_at=now)

    before, after = change(lifecycle, session_id, counted)
    if before == after:
        return None
    step: Literal["nudged", "escalated"] = "escalated" if after.escalated_at else "nudged"
    mail.log(lifecycle, call, f"session.{step}", session_id, nudges=after.nudges)
    return step
