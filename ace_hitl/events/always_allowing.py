"""Approves an action, and saves the rules that were on offer with it. Every face comes here.

The rules are checked before the answer and saved after it, and only by the answer that won.
"""

from collections.abc import Iterable
from typing import get_args

from ace_hitl.events.settling import Reply, settle
from ace_hitl.events.showing import show
from ace_hitl.model.choices import APPROVE
from ace_hitl.model.errors import ConflictError, HitlError, InvalidInputError, NotPermittedError
from ace_hitl.model.plain import several
from ace_hitl.model.text import among
from ace_hitl.model.transitions import require
from ace_hitl.model.values import Event, Reach
from ace_hitl.model.verdicts import AlwaysAllowed
from ace_hitl.policy import allowing, files, reviewing
from ace_hitl.workspace.store_handle import StoreHandle
from ace_hitl.workspace.verbs import verb
from ace_hitl.workspace.workspace import Workspace

_DEED = "approve an action and always allow it"


def approve(
    workspace: Workspace,
    ref: str,
    rules: Iterable[str],
    reach: str,
    expect: str | None,
    note: str,
    scope: str | None,
) -> AlwaysAllowed:
    files.require_person(workspace, _DEED)  # A server cannot see its client's variables.
    return _approved(workspace, ref, several(rules), reach, expect, note, scope)


@verb("policy.approve_always", "admin", writes=True)
def _approved(
    workspace: Workspace,
    ref: str,
    rules: tuple[str, ...],
    reach: str,
    expect: str | None,
    note: str,
    scope: str | None,
) -> AlwaysAllowed:
    files.require_person(workspace, _DEED)
    [reach] = among((reach,), get_args(Reach), "reach")
    operation = workspace.call().operation
    workspace = workspace.derive(caller=workspace.caller._replace(operation=operation))
    event = show(workspace, ref, scope, with_changes=True)
    handle, _ = workspace.stores.find(event.id, "all")
    if _was_approved_by(handle, event.id, operation):  # It is sent again after a lost reply.
        if file := reviewing.file_with(handle, event, rules):
            return AlwaysAllowed(event, rules, reach, file)
        _require_offered(reviewing.judged_again(handle, event), rules, reach)
    else:
        _require_approvable(event, expect)
        _require_offered(event, rules, reach)
        # The digest holds the answer to the very action that the offers were made for.
        event = settle(handle, event.id, Reply("", event.digest, choices=(APPROVE,), note=note))
    if not _was_approved_by(handle, event.id, operation):
        raise ConflictError(
            f"{event.answered_by} ({event.answered_via}) approved it first, so no rule was saved.",
            code="already_answered",
            event=event,
        )
    try:
        session = event.session if reach == "session" else None
        user = reach == "everywhere"
        change = allowing.allow(workspace, rules, user=user, session=session, ref=event.id)
    except (HitlError, OSError) as error:
        return AlwaysAllowed(event, rules, reach, failure=str(error))
    return AlwaysAllowed(event, rules, reach, change.file)


def _was_approved_by(handle: StoreHandle, event_id: str, operation: str) -> bool:
    with handle.open() as lifecycle:
        answer = (record := lifecycle.store.record(event_id)) and record.answer
    return bool(answer and answer.outcome == "approved" and answer.stamp.operation == operation)


def _require_approvable(event: Event, expect: str | None) -> None:
    require(event, "answer")
    if event.cannot_answer:
        raise NotPermittedError(event.cannot_answer, event=event)
    if event.cannot_approve or expect not in (None, event.digest):
        why = event.cannot_approve or f"{event.id} has changed since it was shown. Read it again."
        raise ConflictError(why, code="changed", event=event)


def _require_offered(event: Event, rules: tuple[str, ...], reach: str) -> None:
    explanation = event.explanation
    if not (explanation and explanation.offers):
        why = f" {explanation.no_offer}" if explanation and explanation.no_offer else ""
        raise InvalidInputError(f"No rule is on offer for {event.id}, so nothing was sent.{why}")
    if reach not in explanation.reaches:
        raise InvalidInputError(
            f"The rules for {event.id} cannot have the reach '{reach}', so nothing was sent. "
            f"Allowed: {', '.join(explanation.reaches)}"
        )
    if set(rules) != set(explanation.offers):
        raise ConflictError(
            f"Those are not the rules on offer for {event.id}, so nothing was sent. On offer now: "
            f"{'; '.join(explanation.offers)}",
            code="other_offers",
            event=event,
        )
