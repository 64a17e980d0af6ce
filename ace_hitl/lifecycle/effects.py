"""Claiming, finishing and acknowledging an effect. Running it is the caller's part.

The mark is on disk before the command starts and can be made only once. A crash can therefore
leave an effect in doubt, which a person then sees in `duty`, but can never run it twice.
"""

from datetime import datetime

from ace_hitl.lifecycle import proofs
from ace_hitl.lifecycle.approvals import change_since_approval
from ace_hitl.lifecycle.core import Change, Lifecycle
from ace_hitl.model.errors import BrokenFileError, ConflictError
from ace_hitl.model.record import Call, EffectResult
from ace_hitl.model.values import Event

REWRITTEN = "its files were rewritten after the approval"


def claim(
    lifecycle: Lifecycle,
    call: Call,
    event_id: str,
    answered_at: datetime | None,
    obstacle: EffectResult | None = None,
    run_digest: str | None = None,
) -> bool:
    """True if the caller, and nobody else ever, may now start the effect.

    `answered_at` names the answer that the caller has checked, since an amend may replace it.
    An `obstacle` that the caller found is recorded as the result instead. `run_digest` is of the
    files that it has read.
    """
    with lifecycle.changing(call, event_id) as change:
        event, start = change.event, change.stored.effect_start
        if not (event.effect and event.effect.unfinished) or event.answered_at != answered_at:
            return False
        if start:
            return start.operation == call.operation
        reason = lifecycle.store.exposure(event_id)
        reason = reason or change_since_approval(change.stored, change.record, lifecycle.rules)
        if run_digest and run_digest != proofs.run_digest_of(change.stored, change.record):
            reason = reason or REWRITTEN
        if result := EffectResult("blocked", detail=reason) if reason else obstacle:
            _record(change, result)
            return False
        stamp = call.stamp()
        if not lifecycle.store.mark_effect(event_id, stamp):
            return False
        change.stored = change.stored._replace(effect_start=stamp)
        change.note("effect_started", argv=event.effect.argv, cwd=event.effect.cwd)
        change.commit()
        return True


def finish(lifecycle: Lifecycle, call: Call, event_id: str, result: EffectResult) -> None:
    try:
        with lifecycle.changing(call, event_id) as change:
            if not change.record.result:
                _record(change, result)
    except BrokenFileError:
        # Somebody broke the Markdown while the command ran. Its result must not go with it.
        with lifecycle.store.lock(event_id):
            if (record := lifecycle.store.record(event_id)) and not record.result:
                lifecycle.store.save_record(event_id, record._replace(result=result))


def finish_claimed(lifecycle: Lifecycle, call: Call, event_id: str, result: EffectResult) -> None:
    """For a runner elsewhere, which may speak only of the start that its own operation made."""
    start = lifecycle.store.read(event_id).effect_start
    if not (start and start.operation == call.operation):
        raise ConflictError(
            f"The effect of HITL event '{event_id}' was not started by this runner."
        )
    finish(lifecycle, call, event_id, result)


def _record(change: Change, result: EffectResult) -> None:
    change.record = change.record._replace(result=result)
    change.note(
        "effect_finished", state=result.state, exit_status=result.exit_status, detail=result.detail
    )
    change.commit()


def acknowledge(lifecycle: Lifecycle, call: Call, event_id: str) -> Event:
    with lifecycle.changing(call, event_id) as change:
        effect = change.event.effect
        if not (effect and effect.escalated):
            raise ConflictError(
                f"HITL event '{event_id}' has no escalated effect to acknowledge. "
                "An open event leaves duty when it is answered or cancelled.",
                code="not_escalated",
            )
        if not effect.acknowledged:
            result = EffectResult(effect.state, effect.exit_status, effect.output, effect.detail)
            change.record = change.record._replace(result=result, acknowledged=call.stamp())
            change.note("acknowledged", state=effect.state)
        return change.commit()
