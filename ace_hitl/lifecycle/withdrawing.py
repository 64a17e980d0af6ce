"""Takes back an answer that must not be used: its worktree changed, or its store was restored."""

from datetime import datetime

from ace_hitl.lifecycle.core import Change, Lifecycle
from ace_hitl.lifecycle.posting import drafted
from ace_hitl.model.changes import difference
from ace_hitl.model.mail import Content
from ace_hitl.model.record import Call, Cancellation, EffectResult, Record
from ace_hitl.model.values import ASKER, HUMAN, Changes, Event
from ace_hitl.store.document import Document

_OF_THE_ANSWER = (
    *("answered_at", "answered_by", "answered_via", "answered_by_asker"),
    *("answer_choice", "answer_outcome", "effect_state"),
)
_RESTORED = "the server's database was restored from a backup"


def reopen(
    lifecycle: Lifecycle,
    call: Call,
    event_id: str,
    answered_at: datetime | None,
    changes: Changes | None,
) -> Event | None:
    """For a runner elsewhere, which has found `changes` that the approval did not accept. None if
    that approval no longer stands, or its effect may have started."""
    with lifecycle.changing(call, event_id) as change:
        event = change.event
        reason = difference(changes, event.accepted_changes)
        is_due = event.effect and event.effect.state == "due"
        if not (reason and is_due and event.answered_at == answered_at):
            return None
        # The Markdown goes first. Left behind by a crash, its answer would pass for a hand edit.
        document = _unanswered(change.stored.document)
        lifecycle.store.save_document(change.stored, document)
        record = change.record._replace(answer=None, reported=changes, reopened_at=call.stamp().at)
        record = record._replace(markdown=record.markdown and document.text)
        lifecycle.store.save_record(event_id, record)
        change = Change(lifecycle, call, event_id)
        text = (
            f"{event.answered_by} approved this, but nothing has run: {reason}. "
            "Approve it as it is now, or reject it."
        )
        own = call.part(f"reopened/{answered_at}")
        change.note("reopened", reason=reason, approved_by=event.answered_by)
        change.post(drafted(own, ASKER, HUMAN, "question", Content(body=text)))
        return change.commit()


def _unanswered(document: Document) -> Document:
    fields: dict[str, object] = {"status": "pending", "answered": False}
    fields |= {key: None for key in _OF_THE_ANSWER if key in document.fields}
    fields |= {"lab_request_state": "created"} if "lab_request_state" in document.fields else {}
    document = document.with_fields(fields)
    return document.with_body(document.body.with_answer(None))


def may_be_unused(record: Record) -> bool:
    """By the record alone. Only of such an event is `is_in_doubt` asked."""
    is_over = record.cancellation or record.consumed or record.applied or record.applying
    return not (is_over or record.result)


def is_in_doubt(event: Event) -> bool:
    """In a backup: whether it may have been answered, or its answer used, since then."""
    if event.thread or event.declined or event.lapsed or event.state == "cancelled":
        return False
    if event.effect and not event.open and event.effect.state != "skipped":
        return event.effect.state == "due"
    return not event.collected_at or event.is_proposal


def void(lifecycle: Lifecycle, call: Call, event_id: str) -> Event:
    """After a restore, for one that `is_in_doubt`."""
    with lifecycle.changing(call, event_id) as change:
        event = change.event
        if event.effect and event.effect.state == "due":
            result = EffectResult("unknown", detail=f"{_RESTORED}, so it may have run")
            change.record = change.record._replace(result=result)
            change.note("effect_finished", state=result.state, detail=result.detail)
            return change.commit()
        since = "it may have been answered" if event.open else "its answer may have been used"
        reason = f"{_RESTORED}, and {since} since. If it is still needed, ask again"
        if event.effect and event.open:
            reason += ", but first see whether its effect has run"
        if not event.open:
            change.edit(_unanswered(change.stored.document), essential=True)
            change.note("answer_withdrawn", approved_by=event.answered_by)
        cancellation = Cancellation(reason, call.stamp())
        change.record = change.record._replace(
            answer=None, returned=None, collected=None, cancellation=cancellation
        )
        return change.commit()
