"""Reads what people, and the Ruby tool, wrote in the Markdown into the record.

While an event is open, the Markdown may settle it. After that the record outranks the Markdown.
"""

from datetime import UTC, datetime
from typing import TYPE_CHECKING, NamedTuple, cast

from ace_hitl.lifecycle import secrets
from ace_hitl.lifecycle.judging import Rules, digest, judge, recorded, require_approver, tampering
from ace_hitl.model.answers import Meaning, outcome_of_text, read_answer
from ace_hitl.model.choices import allows, read_picked
from ace_hitl.model.errors import ConflictError, InvalidInputError, NotPermittedError
from ace_hitl.model.ids import ruby_id_time
from ace_hitl.model.masking import could_be_masked_as
from ace_hitl.model.notes import GivenAnswer, split_note
from ace_hitl.model.questions import is_guarded
from ace_hitl.model.record import (
    UNCONFINED_FACES,
    Answer,
    Cancellation,
    Dispatch,
    EffectResult,
    Record,
    Stamp,
)
from ace_hitl.model.times import read_time
from ace_hitl.model.values import (
    ESCALATED_STATES,
    EXPIRED,
    NO_REASON,
    PROCEEDING,
    REPORT,
    EffectState,
    Outcome,
    RefusedEdit,
)
from ace_hitl.store.codec import is_report
from ace_hitl.store.document import Document
from ace_hitl.store.protocol import Stored
from ace_hitl.store.yaml.values import truth

if TYPE_CHECKING:
    from ace_hitl.model.mail import Post

FACE = "file"
_ONLY_BY_COMMAND = "An edit cannot end a thread. Use `ace-hitl thread done`, `fail` or `cancel`."
CANCELLED = ("cancelled", "canceled")


class Reading(NamedTuple):
    """`record` includes any hand edit; `problem` says why one could not be taken."""

    stored: Stored
    record: Record
    problem: str | None = None


def written_status(document: Document) -> str:
    application = document.fields.get("application")  # Where the Ruby tool records a cancel.
    is_rubys = isinstance(application, dict) and "format_version" not in document.fields
    if is_rubys and cast(dict[str, object], application).get("state") == "cancelled":
        return "cancelled"
    return (document.string("status") or "pending").strip().lower()


def looks_edited(stored: Stored, rules: Rules) -> bool:
    """Whether the document says something that matters and that may be only half saved."""
    record = stored.record
    if stored.stray or not stored.document.body.has_answer_heading:
        return True
    if record and record.phase != "created":
        return _differs(stored, record)
    return (
        _claims_answer(stored, rules)
        or written_status(stored.document) in CANCELLED
        or bool(record and (tampering(stored, record) or secrets.was_typed(stored, record)))
    )


def absorb(stored: Stored, rules: Rules) -> Reading:
    """Also applies a deadline, which an edit that was saved in time still beats."""
    record = _with_outcome(stored, stored.record) if stored.record else _adopted(stored)
    if stored.question.secret and not record.sensitive:
        record = _as_secret(stored, record)
    if rules.hand_edits and record.sensitive and record.phase == "created" and not record.markdown:
        stored = secrets.screened_without_copy(stored, record)
        record = record if stored.record else _adopted(stored)
    if is_report(stored.document) and not record.answer:
        return Reading(stored, record._replace(cancellation=Cancellation(REPORT, record.asked)))
    if stored.last_post and record.phase == "created":
        record = _with_ending(record, stored.last_post)
    deadline = record.expires_at if record.phase == "created" else None
    if deadline is None or datetime.now(UTC) < deadline:
        return _absorbed(stored, record, rules)
    was_settled = not stored.record and not {"answered_at", "cancelled_at"}.isdisjoint(
        stored.document.fields
    )
    if was_settled or stored.modified_at < deadline:
        reading = _absorbed(stored, record, rules)
        if reading.record.phase != "created":
            return reading
    expired = record._replace(cancellation=Cancellation(EXPIRED, Stamp(None, "deadline", deadline)))
    return Reading(stored, keep_differing(stored, expired))


def _as_secret(stored: Stored, record: Record) -> Record:
    """File format 1 began by ignoring `secret: true` in a file of the Ruby tool's."""
    earlier = digest(stored._replace(question=stored.question._replace(secret=False)))
    if "format_version" in stored.document.fields or record.digest != earlier:
        return record
    return record._replace(sensitive=True, guarded=True, digest=digest(stored))


def _with_outcome(stored: Stored, record: Record) -> Record:
    """File format 1 began with a no in words, and a choice such as cancel, as approvals. One that
    nobody has used declines now."""
    answer, question = record.answer, stored.question
    is_used = record.collected or record.dispatch or record.result or stored.effect_start
    if not answer or is_used or answer.outcome not in (None, "continue"):
        return record
    if answer.outcome:
        chosen = (c.effective_outcome for c in question.choices if c.id in answer.chosen)
        outcome: Outcome | None = next((each for each in chosen if each not in PROCEEDING), None)
    else:
        is_text = not (question.inputs or record.sensitive)
        outcome = outcome_of_text(answer.text, question) if is_text else None
    if outcome in (None, *PROCEEDING):
        return record
    return record._replace(answer=answer._replace(outcome=outcome))


def _with_ending(record: Record, post: "Post") -> Record:
    """A thread ends with its last post, and the record follows."""
    status = post.thread and post.thread.status
    stamp = Stamp(post.sender, "thread", post.created_at)
    if status == "cancelled":
        return record._replace(cancellation=Cancellation(post.summary or NO_REASON, stamp))
    if status == "done" or status == "failed":
        return record._replace(answer=Answer(post.summary or status, None, status, stamp))
    return record


def _absorbed(stored: Stored, record: Record, rules: Rules) -> Reading:
    if not stored.still or (stored.record and not rules.hand_edits):
        return Reading(stored, record)
    if record.phase != "created":
        return Reading(stored, keep_differing(stored, record))
    if stored.is_thread:
        ends = written_status(stored.document) in ("answered", *CANCELLED)
        return Reading(stored, record, _ONLY_BY_COMMAND if ends else None)
    if written_status(stored.document) in CANCELLED:
        reason = stored.document.string("cancel_reason") or "cancelled in its file"
        cancellation = Cancellation(reason, _stamp(stored, "cancelled"))
        return Reading(stored, keep_differing(stored, record._replace(cancellation=cancellation)))
    if secrets.was_typed(stored, record) and not secrets.left_by_ruby(stored):
        return Reading(stored, _with_refused(record, secrets.removal_notice(stored.id)))
    if not _claims_answer(stored, rules):
        return Reading(stored, record)
    try:
        return Reading(stored, _answered(stored, record, rules))
    except (InvalidInputError, NotPermittedError) as error:
        return Reading(stored, record, str(error))
    except ConflictError as error:
        held = "\nThe answer in the file is held, and counts if the change is undone."
        return Reading(stored, record, f"{str(error).splitlines()[0]}{held}")


def keep_differing(stored: Stored, record: Record) -> Record:
    """Take text that is not the answer into the record, before the file is put right."""
    if secrets.was_typed(stored, record):
        record = _with_refused(record, secrets.removal_notice(stored.id))
    if not _differs(stored, record):
        return record
    return _with_refused(record, secrets.harmless_text(stored, record))


def _with_refused(record: Record, text: str | None) -> Record:
    if not text or any(text == old.text for old in record.refused):
        return record
    return record._replace(refused=(*record.refused, RefusedEdit(text, datetime.now(UTC))))


def _differs(stored: Stored, record: Record) -> bool:
    body = stored.document.body
    written = record.answer.written if record.answer else ""
    if not body.answer or body.holds_answer(written):
        return False
    is_masked = record.answer and record.answer.masked  # Then the file may only lag.
    return not (is_masked and could_be_masked_as(body.answer, written))


def _claims_answer(stored: Stored, rules: Rules) -> bool:
    document, question = stored.document, stored.question
    if written_status(stored.document) == "answered" or truth(document.fields.get("answered")):
        return True
    approves = question.choices or question.effect or question.inputs or question.kind == "approval"
    return rules.answer_on_save and not (approves or question.secret) and bool(document.body.answer)


def _answered(stored: Stored, record: Record, rules: Rules) -> Record:
    typed, stamp = GivenAnswer(stored.document.body.answer or ""), _stamp(stored, "answered")
    if stored.record:
        require_approver(stored, stored.owner)
        if (meaning := judge(stored, record, typed, rules)).secret:
            raise InvalidInputError(secrets.right_way(stored.id))
        needs_proof = stored.question.action and record.asked.face in UNCONFINED_FACES
        if needs_proof and meaning.outcome == "approved":
            raise InvalidInputError(
                "An edit cannot approve this, as its agent could have made it. Use an inbox, or: "
                f"ace-hitl answer {stored.id}"
            )
        return record._replace(answer=recorded(meaning, stamp))
    said = stored.document.string
    answer = _written_answer(stored, typed, stamp)
    answer = answer._replace(masked=truth(said("answer_masked")) is True)
    consumed = said("lab_request_state") == "consumed"
    dispatched = said("resume_dispatch_status") == "dispatched"
    return record._replace(
        answer=answer,
        collected=stamp if consumed or said("waiter_state") in ("answered", "resumed") else None,
        consumed=stamp if consumed else None,
        dispatch=Dispatch("dispatched", stamp) if dispatched else None,
        result=_written_result(stored, answer),
    )


def _written_answer(stored: Stored, typed: GivenAnswer, stamp: Stamp) -> Answer:
    """Of an event with no record. One that was settled stays so, even if its text is unclear."""
    said = stored.document.string
    choices = tuple(filter(None, (said("answer_choice") or "").split(", ")))
    if said("answer_outcome") == "rejected" and typed.text:
        text, note = split_note(typed.text)
        return Answer(
            text or typed.text, said("answer_choice"), "rejected", stamp, note=note or None
        )
    try:
        return recorded(read_answer(typed, stored.question), stamp)
    except InvalidInputError:
        if not (typed.text and said("answered_at")):
            raise
    if choices:
        selected, outcome = read_picked(choices, stored.question)
        return recorded(Meaning(typed.text, outcome, selected), stamp)
    return Answer(typed.text, None, "rejected", stamp)


def _written_result(stored: Stored, answer: Answer) -> EffectResult | None:
    """With the record, the mark is gone too: nothing can show that the effect has not run."""
    effect = stored.question.effect
    if not effect or not allows(effect, answer.chosen, answer.outcome):
        return None
    state = stored.document.string("effect_state")
    if state == "succeeded" or state in ESCALATED_STATES:
        return EffectResult(cast(EffectState, state))
    return EffectResult("unknown", detail="its record is missing, so it may have run")


def _adopted(stored: Stored) -> Record:
    """The record of an event that has none: the Markdown stands."""
    document, question = stored.document, stored.question
    at = read_time(document.string("created_at")) or ruby_id_time(stored.id) or stored.modified_at
    return Record(
        asked=Stamp(stored.owner, FACE, at),
        digest=digest(stored),
        guarded=is_guarded(question),
        effect=question.effect,
        pins=question.pins,
        session=document.string("requester_session_id"),
        sensitive=question.sensitive,
        expires_at=question.expires_at,
    )


def _stamp(stored: Stored, step: str) -> Stamp:
    said = stored.document.string
    if not stored.record and (at := read_time(said(f"{step}_at"))):
        return Stamp(said(f"{step}_by"), said(f"{step}_via") or FACE, at)
    return Stamp(stored.owner, FACE, stored.modified_at)
