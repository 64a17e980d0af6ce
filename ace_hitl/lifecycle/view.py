"""An event as callers see it: the document's question with the record's history."""

from datetime import UTC, datetime

from ace_hitl.lifecycle import secrets
from ace_hitl.lifecycle.approvals import can_be_amended, has_lapsed, lapses_at
from ace_hitl.lifecycle.hand_edits import CANCELLED, Reading, written_status
from ace_hitl.lifecycle.judging import (
    WORKTREE_GONE,
    approvers_of,
    attachments_of,
    digest,
    tampering,
)
from ace_hitl.model.choices import allows, labels_of
from ace_hitl.model.folders import folder_of
from ace_hitl.model.record import Record, is_elsewhere
from ace_hitl.model.times import read_time
from ace_hitl.model.values import (
    ASKER,
    RECORDED,
    Effect,
    Event,
    Explanation,
    Mark,
    Summary,
    ThreadState,
    ThreadStatus,
)
from ace_hitl.store.codec import metadata
from ace_hitl.store.protocol import Stored
from ace_hitl.store.yaml.values import typed

RUNNER_GONE = "it started, and its runner is gone"
_RUBY_POLL_S = 600
_REPORT_WITHIN_S = 60


def view(reading: Reading) -> Event:
    stored, record, _ = reading
    question, document = stored.question, stored.document
    answer, cancellation = record.answer, record.cancellation
    is_open = record.phase == "created"
    cancelled = cancellation.stamp if cancellation and not cancellation.is_report else None
    steps = (record.asked, answer and answer.stamp, cancellation and cancellation.stamp)
    return Event(
        id=stored.id,
        title=question.title,
        kind=question.kind,
        status=_status(stored, record),
        state=record.phase,
        tags=question.tags,
        questions=question.questions,
        context=question.context,
        choices=question.choices,
        answer=answer.text if answer else None,
        choice=answer.choice if answer else None,
        outcome=answer.outcome if answer else None,
        folder=folder_of(stored.shelf),
        path=stored.path,
        worktree=stored.worktree,
        branch=stored.branch,
        created_at=record.asked.at,
        updated_at=max(step.at for step in (*steps, record.consumed) if step),
        digest=digest(stored),
        requester=record.asked.by or stored.owner,
        request_id=document.string("lab_request_id"),
        request=question.request,
        effect=question.effect if is_open else effect_of(stored, record),
        pins=question.pins if is_open else record.pins,
        resume_instructions=question.resume_instructions,
        answered_at=answer.stamp.at if answer else None,
        answered_by=answer.stamp.by if answer else None,
        answered_via=answer.stamp.face if answer else None,
        self_answered=bool(answer and answer.from_asker),
        cancelled_at=cancelled.at if cancelled else None,
        cancelled_by=cancelled.by if cancelled else None,
        cancel_reason=cancellation.reason if cancellation else None,
        collected_at=record.collected.at if record.collected else None,
        consumed_at=record.consumed.at if record.consumed else None,
        waiting=_is_waiting(stored),
        draft=secrets.harmless_text(stored, record) if is_open else None,
        refused=record.refused,
        problem=_problem(reading),
        metadata=metadata(document),
        multiple=question.multiple,
        inputs=question.inputs,
        secret=secrets.as_asked(stored, record).secret,
        clipboard=question.clipboard,
        attachments=question.attachments and attachments_of(stored),
        priority=question.priority,
        expires_at=record.expires_at,
        session=_session(stored, record),
        selected=answer.chosen if answer else (),
        values=answer.values if answer else {},
        message_count=stored.last_post.number if stored.last_post else 0,
        thread=thread_state(stored, record),
        thread_id=question.thread_id,
        action=question.action,
        approvers=approvers_of(stored) if is_open else question.approvers,
        note=answer.note if answer else None,
        binding=record.baseline.binding if record.baseline else None,
        accepted_changes=answer.accepted if answer else None,
        lapses_at=lapses_at(stored, record),
        secret_expired=secrets.has_expired(stored, record),
        worktree_gone=stored.worktree_gone,
        can_amend=can_be_amended(stored, record),
        answer_masked=bool(answer and answer.masked),
        explanation=_explanation(stored, record),
    )


def _explanation(stored: Stored, record: Record) -> Explanation | None:
    """Offers are never taken from a file, and masking has moved the places in its command."""
    if not (kept := record.explanation) or not stored.question.action:
        return None
    concerns = tuple(
        each._replace(span=None) if record.masked or len(each.span or ()) != 2 else each
        for each in kept.concerns
    )
    return Explanation(kept.reason, concerns, kept.no_offer, home=kept.home)


def thread_state(stored: Stored, record: Record) -> ThreadState | None:
    """An event's ordinary verbs can end a thread too, with no post."""
    state = stored.last_post and stored.last_post.thread
    if not state or record.phase == "created":
        return state
    failed = record.answer and record.answer.outcome == "failed"
    status: ThreadStatus = "failed" if failed else "done" if record.answer else "cancelled"
    return state._replace(status=status, lease_until=None, question_id=None)


def _session(stored: Stored, record: Record) -> str | None:
    return record.session or stored.document.string("requester_session_id")


def summary(reading: Reading, text: str | None) -> Summary:
    """What `view` would say of these fields, at a third of its cost. `text` is its JSON."""
    stored, record, _ = reading
    question, effect = stored.question, effect_of(stored, record)
    is_open = record.phase == "created"
    marks: dict[Mark, object] = {
        "draft": is_open and secrets.harmless_text(stored, record),
        "problem": _problem(reading),
        "refused": record.refused,
        "escalated": effect and effect.needs_person,
        "self_answered": record.answer and record.answer.from_asker,
    }
    post = stored.last_post
    if post and is_open and not post.thread:
        marks["asked_back" if post.to == ASKER else "replied"] = True
    answer, cancellation = record.answer, record.cancellation
    ending = answer or (cancellation if cancellation and not cancellation.is_report else None)
    return Summary(
        record.asked.at,
        stored.id,
        question.title,
        _status(stored, record),
        question.kind,
        question.tags,
        tuple([mark for mark, applies in marks.items() if applies]),
        is_open,
        record.answer.outcome if record.answer else None,
        question.priority,
        record.asked.by or stored.owner,
        _session(stored, record),
        post.number if post else 0,
        thread_state(stored, record) if post else None,
        folder_of(stored.shelf),
        stored.path,
        stored.worktree,
        stored.branch,
        _is_waiting(stored),
        text,
        lapses_at(stored, record),
        secret_expired=record.sensitive and secrets.has_expired(stored, record),
        settled_at=ending.stamp.at if ending else None,
        expired=record.expired,
        chosen=labels_of(answer.chosen, question.choices) if answer and answer.chosen else (),
        answered_by=answer.stamp.by if answer else None,
        worktree_gone=stored.worktree_gone,
        approvers=approvers_of(stored) if is_open else (),
        stake=record.explanation.stake if record.explanation and is_open else None,
    )


def _problem(reading: Reading) -> str | None:
    stored, record, problem = reading
    if problem or not (change := tampering(stored, record)):
        # Before an event is settled, only a secret is refused and kept as a notice.
        notice = record.refused[-1].text if record.refused and record.phase == "created" else None
        return problem or notice or _unreadable_date(stored)
    if record.phase == "created":
        return cannot_approve(change)
    return f"This is not what was settled: {change}."


def _unreadable_date(stored: Stored) -> str | None:
    """Only where no record has the date. It orders lists and picks the archive's week."""
    written = None if stored.record else stored.document.string("created_at")
    if not written or read_time(written):
        return None
    cause = f"'{written}' is not a clear date, so it is not used. Write it as 2026-04-02 12:30"
    return str(stored.document.fault("created_at", cause).at(str(stored.path)))


def cannot_approve(change: str) -> str:
    return f"It can only be rejected or cancelled: {change}."


def _status(stored: Stored, record: Record) -> str:
    if record.cancellation and record.cancellation.is_report:
        return RECORDED
    if record.phase != "created":
        return "answered" if record.answer else "cancelled"
    if written_status(stored.document) in ("pending", "answered", *CANCELLED):
        return "pending"
    return str(stored.document.string("status"))


def effect_of(stored: Stored, record: Record) -> Effect | None:
    """The effect as it was asked, with what has become of it."""
    effect, answer = record.effect, record.answer
    if effect is None or record.phase == "created":
        return effect
    effect = effect._replace(acknowledged=record.acknowledged is not None)
    if result := record.result:
        return effect._replace(**result._asdict())
    if not answer or not allows(effect, answer.chosen, answer.outcome):
        return effect._replace(state="skipped")
    if has_lapsed(stored, record):
        return effect._replace(state="skipped", detail="its approval lapsed")
    if record.masked:
        return effect._replace(state="skipped")
    if "runner" in stored.present:
        return effect._replace(state="running")
    if stored.effect_start:
        # Nobody here can see a runner on another machine, so it has until its timeout.
        age_s = (datetime.now(UTC) - stored.effect_start.at).total_seconds()
        if is_elsewhere(record.worktree) and age_s < effect.timeout_s + _REPORT_WITHIN_S:
            return effect._replace(state="running")
        return effect._replace(state="unknown", detail=RUNNER_GONE)
    if stored.worktree_gone:
        return effect._replace(state="blocked", detail=WORKTREE_GONE)
    return effect._replace(state="due")


def _is_waiting(stored: Stored) -> bool:
    """The Ruby tool's waiter holds no lock, only a lease in the header. Ours adds `waiter_pid`."""
    document = stored.document
    if "waiter" in stored.present:
        return True
    if document.string("waiter_state") != "waiting" or "waiter_pid" in document.fields:
        return False
    seen = read_time(document.string("waiter_last_seen_at"))
    interval = typed(document.fields.get("waiter_poll_every_sec"))
    lease_s = 2 * (interval if isinstance(interval, int) and interval > 0 else _RUBY_POLL_S)
    return seen is not None and (datetime.now(UTC) - seen).total_seconds() <= lease_s
