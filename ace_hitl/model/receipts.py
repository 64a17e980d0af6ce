"""What has become of a settled event, step by step, in the same words for every face."""

from datetime import datetime
from typing import TYPE_CHECKING, Literal, NamedTuple

from ace_hitl.model import describe
from ace_hitl.model.endings import receipt, spell_ending
from ace_hitl.model.proposals import ApplyState
from ace_hitl.model.values import NO_REASON, Effect, Event

if TYPE_CHECKING:
    from ace_hitl.model.rules import PolicyChange


class Step(NamedTuple):
    """`said` and `note` are a person's text, and `output` a program's."""

    sign: Literal["done", "declined", "awaited", "held", "running", "failed"]
    words: str
    details: str = ""
    at: datetime | None = None
    said: str | None = None
    output: str | None = None
    note: str | None = None


def receipt_steps(event: Event, applied: ApplyState | None) -> list[Step]:
    """`applied` is None unless the event is a proposal."""
    if event.open:
        return []
    if event.is_report:
        return [Step("done", "Report", "· it awaits no answer", event.created_at)]
    if event.state == "cancelled":
        if event.expired:
            return [Step("declined", "Expired", at=event.cancelled_at)]
        by = f"by {event.cancelled_by}" if event.cancelled_by else ""
        reason = None if event.cancel_reason == NO_REASON else event.cancel_reason
        return [Step("declined", "Cancelled", by, event.cancelled_at, reason)]
    if event.thread:  # Nobody collects its result.
        return [_answer(event)._replace(words=event.thread.status.capitalize())]
    taken = _application(event, applied) if applied and not event.declined else _collection(event)
    if event.cannot_apply:
        taken = Step("failed", "Cannot be applied", f"· {event.cannot_apply}")
    if event.lapsed:
        taken = Step("declined", "Lapsed", "· nobody used this approval in time", event.lapses_at)
    accepted = event.accepted_changes.lines if event.accepted_changes else ()
    known = [Step("done", "Approved knowing that", line) for line in accepted]
    return [_answer(event), *known, taken, *([_effect(event.effect)] if event.effect else [])]


def _answer(event: Event) -> Step:
    by = f"by {event.answered_by} via {event.answered_via}" if event.answered_by else ""
    return Step(
        "declined" if event.declined else "done",
        spell_ending(event),
        by + (", from the asker's own session" if event.self_answered else ""),
        event.answered_at,
        _said(event),
        note=event.note,
    )


def _said(event: Event) -> str | None:
    if not describe.has_chosen_label(event):
        return None if event.answer in ("approve", "reject") else event.answer
    chosen, ids = describe.chosen(event), ",".join(event.selected)
    says_more = (event.answer or ids).replace(", ", ",").casefold() != ids.casefold()
    return f"{chosen}\n{event.answer}" if says_more else chosen


def _collection(event: Event) -> Step:
    if event.secret_expired:
        return Step("declined", "Expired", "· nobody took the secret in time")
    if event.consumed_at:
        return Step("done", "Consumed", "by the asker", event.consumed_at)
    if event.took_secret and not (event.effect or event.declined):
        return Step("awaited", "The secret is not taken yet")
    if event.collected_at:
        return Step("done", "Collected", "by the asker", event.collected_at)
    return Step("awaited", "Not collected yet")


def _effect(effect: Effect) -> Step:
    output = (effect.output or "").rstrip().replace("\r\n", "\n")
    step = Step("awaited", f"Effect {receipt(effect)}", output=output)
    if effect.escalated:
        note = "acknowledged" if effect.acknowledged else "it will not run again"
        return step._replace(sign="failed", details=f"· {note}")
    if effect.state == "due":
        return step._replace(sign="held", details="· the asker's wait or consume will run it")
    if effect.state == "running":
        return step._replace(sign="running")
    return step._replace(sign="done") if effect.state == "succeeded" else step


def _application(event: Event, state: ApplyState) -> Step:
    if state == "applied":
        return Step("done", "Applied", "by the asker", event.consumed_at)
    if state == "unfinished":
        return Step("failed", "An apply has begun and not ended", "· the next one puts that right")
    if event.consumed_at:
        return Step("held", "Not applied", "· the asker consumed the approval")
    return Step("awaited", "Not applied yet")


def one_line_receipt(event: Event) -> str:
    if not event.answer:
        return f"✗ Cancelled {event.id}."
    said: str | None = event.outcome
    if event.outcome == "continue":
        said = describe.chosen(event)
    elif describe.has_chosen_label(event):
        said = f"{describe.chosen(event)}, {event.outcome}"
    outcome = f": {said}" if said else ""
    if event.collected_at and not (event.took_secret and not event.consumed_at):
        asker = "The asker has it."
    elif event.waiting:
        asker = "The asker is waking."
    elif event.worktree_gone:
        asker = "The asker's worktree is gone, so it may never be collected."
    else:
        asker = "The asker is not waiting, and gets it at its next wait."
    return "\n".join([f"✓ Answered {event.id}{outcome}. {asker}", *describe.taken_as(event)])


def rule_offer(event: Event, rule: str) -> str:
    return f"To allow {rule} from now on: ace-hitl policy save {event.id}"


def rule_saved(change: "PolicyChange") -> str:
    rules = ", ".join(rule.name for rule in (*change.added, *change.present))
    return f"Saved {rules} in {change.file}"
