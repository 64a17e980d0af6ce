"""What acts outside an agent's sandbox takes nothing on the store's word.

A confined agent can write every file of its store: an answer, a record, a digest that fits. So two
facts about an event are noted where it cannot write. One is its digest when it was first seen from
outside, and no other can be approved. The other is that an action was approved, which the process
that took the answer notes before it saves the record. A crash in between leaves only a proof of
what the person did say.

An effect runs on live files, which an agent at work can change after any check. So its answerer
starts it only if its asker left a proof, as one that is confined cannot, or if the person says so.
The runner is then handed a digest of what was approved. Any other effect is due, and runs in the
asker's own wait: no hook or server runs one that is merely due.
"""

from ace_hitl.lifecycle.core import Change, Lifecycle
from ace_hitl.lifecycle.judging import digest, written_digest
from ace_hitl.model.answers import Secret
from ace_hitl.model.choices import CONFIRM
from ace_hitl.model.errors import ConflictError
from ace_hitl.model.ids import hex_of
from ace_hitl.model.plain import to_json
from ace_hitl.model.record import UNCONFINED_FACES, Call, Record, is_elsewhere
from ace_hitl.model.values import DECLINING, Event
from ace_hitl.store.protocol import Stored


def _fingerprint(stored: Stored, record: Record) -> str:
    """Empty if it would run and allow nothing, so that it may be reworded."""
    question = stored.question
    if not (question.effect or question.action or question.resume_instructions):
        return ""
    return _with_baseline(digest(stored), record)


def _with_baseline(question_digest: str, record: Record) -> str:
    if not (baseline := record.baseline):
        return question_digest
    state = (baseline.binding, baseline.files, baseline.sources)
    return f"{question_digest}:{hex_of(to_json(state))}"


def _is_as_seen(first: str | None, fingerprint: str, record: Record) -> bool:
    """A lost record takes its baseline along, which the person is told and must accept."""
    is_lost = not record.asked.operation
    return first is None or fingerprint == (first.partition(":")[0] if is_lost else first)


def run_digest_of(stored: Stored, record: Record, secret: Secret | None = None) -> str:
    """Of all that decides what an effect runs."""
    declared = (record.effect, record.pins, record.worktree, record.baseline)
    return hex_of(to_json([digest(stored), declared, record.answer, secret]))


def note_action(lifecycle: Lifecycle, event_id: str, record: Record) -> None:
    """Before its event is in the store, where it could be changed at once."""
    if kept := lifecycle.proof_store:
        kept.tidy()
        kept.put(f"{event_id}.seen", record.digest)
        if record.answer and record.answer.outcome == "approved":
            kept.put(f"{event_id}.approved", record.digest, sync=True)


def note_effect(lifecycle: Lifecycle, event_id: str, record: Record) -> None:
    """That its asker is not confined."""
    if not (kept := lifecycle.proof_store) or is_elsewhere(record.worktree):
        return
    kept.tidy()
    if not kept.put(f"{event_id}.asked", _with_baseline(record.digest, record)):
        lifecycle.warn(
            "This seems to be a sandbox, as ~/.ace/hitl/proofs cannot be written. So the effect "
            f"runs in here, once it is approved and you wait for it: ace-hitl wait {event_id}"
        )


def is_left_to_asker(lifecycle: Lifecycle, stored: Stored, record: Record) -> bool:
    """Whether it has an effect here whose asker may be confined."""
    if not ((kept := lifecycle.proof_store) and record.effect) or is_elsewhere(record.worktree):
        return False
    asked = kept.get(f"{stored.id}.asked")
    fingerprint = _with_baseline(written_digest(stored), record)
    return asked is None or not _is_as_seen(asked, fingerprint, record)


def rewriting(lifecycle: Lifecycle, stored: Stored, record: Record) -> str | None:
    """Says so, if it is not as it was first seen. This counts as seeing it."""
    if not (kept := lifecycle.proof_store):
        return None
    name, fingerprint = f"{stored.id}.seen", _fingerprint(stored, record)
    if (first := kept.get(name)) is None and kept.put(name, fingerprint):
        kept.tidy()
    is_same = _is_as_seen(first, fingerprint, record)
    return None if is_same else "its files were rewritten after it was first seen"


def note_plain_question(lifecycle: Lifecycle, stored: Stored, record: Record) -> None:
    """If it runs and allows nothing. This replaces a fingerprint that was noted since."""
    is_judged = record.answer and record.answer.outcome not in DECLINING
    if (kept := lifecycle.proof_store) and is_judged and not _fingerprint(stored, record):
        kept.put(f"{stored.id}.seen", "")
        kept.tidy()


def note_answer(
    lifecycle: Lifecycle, change: Change, outside_sandbox: bool, hurries: bool
) -> str | None:
    """Refuses all but a no to an event that was rewritten. Gives the run digest of an effect that
    its answerer may start. One who `hurries` to wake a waiter calls `note_plain_question`
    afterwards."""
    stored, record, kept = change.stored, change.record, lifecycle.proof_store
    if not (kept and record.answer):
        return None
    is_blank = hurries and not (_fingerprint(stored, record) or kept.get(f"{stored.id}.seen"))
    is_harmless = is_blank or record.answer.outcome in DECLINING
    if not is_harmless and (cause := rewriting(lifecycle, stored, record)):
        raise ConflictError(
            f"HITL event '{stored.id}' cannot take this answer: {cause}. Reject it, and have it "
            "asked again.",
            code="changed",
        )
    name, question = f"{stored.id}.approved", stored.question
    if question.action and question.choices == CONFIRM and record.answer.outcome == "approved":
        is_kept = kept.put(name, _fingerprint(stored, record), sync=True)
        if not is_kept and record.asked.face in UNCONFINED_FACES:
            lifecycle.warn(
                "No proof of this approval could be left in ~/.ace/hitl/proofs, so no hook or MCP "
                "server will take it. Approve it from outside the sandbox."
            )
    elif kept.get(name):
        kept.put(name, "", sync=True)
    if is_left_to_asker(lifecycle, stored, record):
        if not (outside_sandbox and change.event.effect and change.event.effect.unfinished):
            return None
        change.note("outside_sandbox")
    is_here = record.effect and not is_elsewhere(record.worktree)
    return run_digest_of(stored, record, change.secret) if is_here else None


def is_proven(
    lifecycle: Lifecycle, stored: Stored, record: Record, unused_by: Call | None = None
) -> bool:
    """With `unused_by`, an approval that any other call has used does not count."""
    if not (kept := lifecycle.proof_store):
        return True
    fingerprint = _fingerprint(stored, record)
    if not _is_as_seen(kept.get(f"{stored.id}.seen"), fingerprint, record):
        return False
    if not stored.question.action:
        return True
    asked, written = digest(stored), written_digest(stored)
    if asked != written and kept.get(f"{stored.id}.masked") != f"{asked} {written}":
        return False
    approved, _, used_by = (kept.get(f"{stored.id}.approved") or "").partition(" ")
    return approved == fingerprint and (not unused_by or used_by in ("", unused_by.operation))


def holds_for(lifecycle: Lifecycle, event: Event, unused_by: Call | None = None) -> bool:
    """Of an event that was read earlier."""
    stored, record, _ = lifecycle.read(event.id)
    return digest(stored) == event.digest and is_proven(lifecycle, stored, record, unused_by)


def require_proof(lifecycle: Lifecycle, change: Change, call: Call, *, unused: bool) -> None:
    """A command is as confined as whoever runs it, so it needs none."""
    if call.face in UNCONFINED_FACES and not is_proven(
        lifecycle, change.stored, change.record, call if unused else None
    ):
        raise unproven(change.event)


def use_up(lifecycle: Lifecycle, event_id: str, call: Call) -> None:
    kept, name = lifecycle.proof_store, f"{event_id}.approved"
    if kept and (approved := kept.get(name)) and " " not in approved:
        kept.put(name, f"{approved} {call.operation}", sync=True)


def lack_of_proof(lifecycle: Lifecycle, stored: Stored, record: Record) -> str | None:
    """For a person who looks at an approval that its asker has yet to use."""
    is_approved = stored.question.action and record.answer and record.answer.outcome == "approved"
    is_awaited = record.asked.face in UNCONFINED_FACES and not record.collected
    if not (is_approved and is_awaited) or is_proven(lifecycle, stored, record):
        return None
    return (
        "There is no proof that a person gave this approval, so its asker is not given it. If it "
        f"is yours: {_confirming(stored.id)}"
    )


def _confirming(event_id: str) -> str:
    return f"ace-hitl update {event_id} --answer approve --amend"


def unproven(event: Event) -> ConflictError:
    return ConflictError(
        f"HITL event '{event.id}' reads as approved, but there is no proof that a person approved "
        "it as it stands, or that approval was used. Do not proceed. Ask again, or have the person "
        f"confirm it in a terminal of their own: {_confirming(event.id)}",
        code="changed",
        event=event,
    )
