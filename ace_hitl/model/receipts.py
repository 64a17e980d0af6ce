"""What has become of an event, in the same words for every face.

The inboxes and Slack show `receipt_steps`. Commands print lines, which are made of the same parts.
"""

from datetime import datetime
from typing import TYPE_CHECKING, Literal, NamedTuple

from ace_hitl.model.choices import labels_of
from ace_hitl.model.describe import labelled
from ace_hitl.model.endings import receipt, spell_ending
from ace_hitl.model.phrases import has_negation
from ace_hitl.model.text import one_line
from ace_hitl.model.times import iso
from ace_hitl.model.values import MASKED_NOTICE, Effect, Event

if TYPE_CHECKING:
    from ace_hitl.model.proposals import ApplyState
    from ace_hitl.model.rules import PolicyChange

MESSAGE_DELIVERED = "Sent. The asker has it, and the question stays open."
_NOT_WAITING = "The asker is not waiting, and gets it at its next wait."
_LAPSED = "nobody used this approval in time"
_UNTAKEN = "nobody took the secret in time"
SAVED_REACH = "in this repository, for every agent"
"""Of the rule that is offered after an approval."""


class Step(NamedTuple):
    """`said` and `note` are a person's text, and `output` a program's."""

    sign: Literal["done", "declined", "awaited", "held", "running", "failed"]
    words: str
    details: str = ""
    at: datetime | None = None
    said: str | None = None
    output: str | None = None
    note: str | None = None


def receipt_steps(event: Event, applied: "ApplyState | None") -> list[Step]:
    """`applied` is None unless the event is a proposal."""
    if event.open:
        return []
    if event.is_report:
        return [Step("done", "Report", "· it awaits no answer", event.created_at)]
    if event.state == "cancelled":
        if event.expired:
            return [Step("declined", "Expired", at=event.cancelled_at)]
        by = f"by {event.cancelled_by}" if event.cancelled_by else ""
        return [Step("declined", "Cancelled", by, event.cancelled_at, event.given_reason)]
    if event.thread:  # Nobody collects its result.
        return [_answer(event)._replace(words=event.thread.status.capitalize())]
    taken = _application(event, applied) if applied and not event.declined else _collection(event)
    if event.cannot_apply:
        taken = Step("failed", "Cannot be applied", f"· {event.cannot_apply}")
    if event.lapsed:
        taken = Step("declined", "Lapsed", f"· {_LAPSED}", event.lapses_at)
    accepted = event.accepted_changes.lines if event.accepted_changes else ()
    known = [Step("done", "Approved knowing that", line) for line in accepted]
    return [_answer(event), *known, taken, *([_effect(event.effect)] if event.effect else [])]


def _answer(event: Event) -> Step:
    return Step(
        "declined" if event.declined else "done",
        spell_ending(event),
        f"by {_answered_by(event)}" if event.answered_by else "",
        event.answered_at,
        _said(event),
        note=event.note,
    )


def _answered_by(event: Event, when: str = "") -> str:
    own = ", from the asker's own session" * event.self_answered
    return f"{event.answered_by} via {event.answered_via}{when}{own}"


def _said(event: Event) -> str | None:
    if not has_chosen_label(event):
        return None if event.answer in ("approve", "reject") else event.answer
    labels, ids = chosen(event), ",".join(event.selected)
    says_more = (event.answer or ids).replace(", ", ",").casefold() != ids.casefold()
    return f"{labels}\n{event.answer}" if says_more else labels


def _collection(event: Event) -> Step:
    if event.secret_expired:
        return Step("declined", "Expired", f"· {_UNTAKEN}")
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
    if follows := _what_follows(effect):
        return step._replace(sign="failed" if effect.escalated else "held", details=f"· {follows}")
    if effect.state == "running":
        return step._replace(sign="running")
    return step._replace(sign="done") if effect.state == "succeeded" else step


def _what_follows(effect: Effect) -> str:
    if effect.escalated:
        escalated = "escalated to ace-hitl duty, and it will not run again"
        return "acknowledged" if effect.acknowledged else escalated
    return "the asker's wait or consume will run it" * (effect.state == "due")


def _application(event: Event, state: "ApplyState") -> Step:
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
        said = chosen(event)
    elif has_chosen_label(event):
        said = f"{chosen(event)}, {event.outcome}"
    outcome = f": {said}" if said else ""
    if event.collected_at and not (event.took_secret and not event.consumed_at):
        asker = "The asker has it."
    elif event.waiting:
        asker = "The asker is waking."
    elif event.worktree_gone:
        asker = "The asker's worktree is gone, so it may never be collected."
    else:
        asker = _NOT_WAITING
    return "\n".join([f"✓ Answered {event.id}{outcome}. {asker}", *taken_as(event)])


def message_sent(event: Event) -> str:
    """For a person who has just asked back."""
    if event.waiting:
        return MESSAGE_DELIVERED
    if event.worktree_gone:
        return "Kept, but the asker's worktree is gone, so it may never be read."
    return "Sent. The question stays open." if event.thread_id else f"Sent. {_NOT_WAITING}"


def rule_offer(event: Event, rule: str) -> str:
    return f"To allow {rule} from now on, {SAVED_REACH}: ace-hitl policy save {event.id}"


def rule_saved(change: "PolicyChange") -> str:
    rules = ", ".join(rule.name for rule in (*change.added, *change.present))
    return f"Saved {rules} in {change.file}"


def verdict(event: Event) -> str | None:
    """For whoever has just answered in words, where it is not obvious how they were taken."""
    if event.choices or event.thread:
        return None
    if not event.outcome:
        is_doubtful = event.request and not event.inputs and has_negation(event.answer or "")
        return "That is not a plain no, so the asker goes ahead with it." if is_doubtful else None
    if not event.declined:
        return "That is a clear yes, so it approves."
    if spell_ending(event) == "Rejected":
        return "That is a no, so it declines. The asker gets your answer."
    return "That is not a clear yes, so it declines. The asker gets your answer."


def taken_as(event: Event) -> list[str]:
    """What a command tells the answerer at once."""
    return [*filter(None, [verdict(event)]), *effect_result(event)]


def decision(event: Event) -> list[str]:
    """What the answer's own text does not make plain."""
    ids = ", ".join(event.selected)
    lines = [f"Choice: {ids}"] if ids and ids != event.answer else []
    if event.outcome not in (None, "approved", "rejected", "continue", "done"):
        lines.append(f"Outcome: {event.outcome}")
    if event.note:
        lines.append(labelled("Note", event.note))
    if event.answer_masked:
        lines.append(MASKED_NOTICE)
    if event.secret_expired:
        lines.append(f"Expired: {_UNTAKEN}")
    if event.lapses_at and event.lapsed:
        lines.append(f"Lapsed: at {iso(event.lapses_at)}, as {_LAPSED}")
    return lines


def effect_result(event: Event) -> list[str]:
    effect = event.effect
    if not effect or effect.state == "declared":
        return []
    step = _effect(effect)
    result = "; ".join(filter(None, (receipt(effect), _what_follows(effect))))
    output = [labelled("Effect output", step.output)] if step.output else []
    return [labelled("Effect result", result), *output]


def answerer(event: Event) -> str:
    when = f" at {iso(event.answered_at)}" if event.answered_at else ""
    return f"Answered by: {_answered_by(event, when)}"


def chosen(event: Event) -> str:
    """A label keeps its id beside it, since the id is what decides."""
    labels = map(one_line, labels_of(event.selected, event.choices))
    return ", ".join(
        label if label.casefold() == name.casefold() else f"{label} ({name})"
        for name, label in zip(event.selected, labels, strict=True)
    )


def has_chosen_label(event: Event) -> bool:
    return labels_of(event.selected, event.choices) != event.selected
