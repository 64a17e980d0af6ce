"""An event as a person must see it before answering."""

from ace_hitl.lifecycle import proofs
from ace_hitl.lifecycle.approvals import with_can_amend
from ace_hitl.lifecycle.core import Lifecycle
from ace_hitl.lifecycle.hand_edits import Reading
from ace_hitl.lifecycle.judging import (
    changes_since_ask,
    lasting_obstacle,
    obstacle_for,
    obstacle_to_applying,
)
from ace_hitl.lifecycle.view import cannot_approve, view
from ace_hitl.model.changes import problem_of
from ace_hitl.model.record import Call
from ace_hitl.model.values import Event


def inspected(
    lifecycle: Lifecycle, call: Call, reading: Reading, *, with_changes: bool = True
) -> Event:
    """Unlike a listing, this also looks at pins, a proposal's diff and an effect's worktree."""
    (stored, record, _), event = reading, view(reading)
    if event.is_proposal:
        from ace_hitl.lifecycle.proposals import with_changed_files

        event = with_changed_files(lifecycle, event)
    if event.effect and event.effect.state in ("declared", "due"):
        event = event._replace(left_to_asker=proofs.is_left_to_asker(lifecycle, stored, record))
    if event.outcome == "approved" and not event.lapsed:
        event = event._replace(cannot_apply=obstacle_to_applying(stored, record, lifecycle.rules))
    if not event.open:
        problem = event.problem or proofs.lack_of_proof(lifecycle, stored, record)
        return with_can_amend(
            event._replace(problem=problem), call, stored, record, lifecycle.rules
        )
    event = event._replace(cannot_answer=obstacle_for(call, stored, record, lifecycle.rules))
    obstacle = lasting_obstacle(stored, record, lifecycle.rules)
    if obstacle := obstacle or proofs.rewriting(lifecycle, stored, record):
        why = cannot_approve(obstacle)
        return event._replace(problem=event.problem or why, cannot_approve=why)
    changes = changes_since_ask(stored, record, lifecycle.rules) if with_changes else None
    # With no record, nothing is known to be wrong: only the approval needs the person's word.
    problem = event.problem or (problem_of(changes) if stored.record else None)
    return event._replace(changes=changes, problem=problem)
