"""Joins two copies of an event. Nothing that has happened to the target's is undone."""

from ace_hitl.model.bundles import EventBundle
from ace_hitl.model.errors import ConflictError
from ace_hitl.model.folders import ARCHIVE, NEXT, folder_of
from ace_hitl.model.masking import masked_answer, masked_effect
from ace_hitl.model.record import Answer, Record, is_elsewhere
from ace_hitl.transfer.effect_ownership import resumption_in

_RECEIPTS = ("returned", "collected", "consumed", "result", "acknowledged", "dispatch", "applied")


def require_same_question(held: Record, given: Record) -> None:
    def asked(record: Record) -> object:
        effect = masked_effect(record.effect)  # One side may have masked it.
        # A Ruby file's record is made from its Markdown, so it has no operation to tell it by.
        return record.asked.operation or record.digest, record.asked.at, effect, record.pins

    if asked(held) != asked(given):
        raise ConflictError("the target has another question under this id")


def merged(held: EventBundle, given: EventBundle) -> EventBundle:
    """Raises ConflictError if they disagree."""
    record = merged_record(held.record, given.record)
    ours, theirs = ([post.id for post in each.mail.posts] for each in (held, given))
    if ours[: len(theirs)] != theirs[: len(ours)]:
        raise ConflictError("each side has messages that the other lacks")
    if given.handed_over and is_elsewhere(record.worktree):
        record = record._replace(asked=given.record.asked, worktree=given.record.worktree)
    joined = held._replace(record=record, mark=held.mark or given.mark, mail=given.mail)
    if _progress(record) - _progress(given.record) or len(ours) > len(theirs):
        gains = _progress(record) != _progress(held.record)
        return joined._replace(flagged=held.flagged or (gains and given.flagged))
    if _depth(given.shelf) > _depth(held.shelf):
        joined = joined._replace(shelf=given.shelf)
    # Each side masks its own text.
    is_masked = any(r.masked or (r.answer and r.answer.masked) for r in (record, given.record))
    if given.text != held.text and given.modified_at > held.modified_at and not is_masked:
        if not is_elsewhere(record.worktree) and resumption_in(given) != resumption_in(held):
            raise ConflictError("the two sides resume its agent in different ways")
        if not record.guarded:  # It may have been reworded.
            record = record._replace(digest=given.record.digest, guarded=given.record.guarded)
        record = record._replace(markdown=record.markdown and given.text)
        joined = joined._replace(text=given.text, record=record)
    return joined._replace(flagged=given.flagged)


def merged_record(held: Record, given: Record) -> Record:
    receipts = {name: getattr(held, name) or getattr(given, name) for name in _RECEIPTS}
    if given.dispatch and held.dispatch and held.dispatch.state != "dispatched":
        receipts["dispatch"] = max(held.dispatch, given.dispatch, key=lambda each: each.stamp.at)
    if given.result and held.result and held.result.state == "unknown" and not held.acknowledged:
        receipts["result"] = given.result  # It ran on the other side.
    answer, cancellation = _answer(held, given), held.cancellation or given.cancellation
    if answer and cancellation:
        raise ConflictError("it is answered on one side and cancelled on the other")
    known = {edit.text for edit in held.refused}
    return held._replace(
        answer=answer,
        cancellation=cancellation,
        refused=(*held.refused, *(edit for edit in given.refused if edit.text not in known)),
        applying=None if receipts["applied"] else held.applying,
        **receipts,
    )


def _answer(held: Record, given: Record) -> Answer | None:
    ours, theirs = held.answer, given.answer
    if not (ours and theirs) or _meaning(ours) == _meaning(theirs):
        return ours or theirs
    is_masked = ours.masked or theirs.masked  # Each side masks its own.
    if is_masked and _meaning(masked_answer(ours)) == _meaning(masked_answer(theirs)):
        return ours
    for earlier, first, second in ((held, ours, theirs), (given, theirs, ours)):
        is_used = earlier.returned or earlier.collected or earlier.result
        if second.amends and second.stamp.at > first.stamp.at and not is_used:
            return second
    raise ConflictError("the two sides have different answers")


def _meaning(answer: Answer) -> object:
    return answer.text, answer.chosen, answer.outcome, answer.values, answer.note


def _progress(record: Record) -> set[str]:
    steps = {name for name in (*_RECEIPTS, "cancellation") if getattr(record, name)}
    return steps | ({repr(_meaning(masked_answer(record.answer)))} if record.answer else set())


def _depth(shelf: str) -> int:
    """A move leaves no time behind, so an event only ever goes towards the archive."""
    return {NEXT: 0, ARCHIVE: 2}.get(folder_of(shelf), 1)
